//! Resolving symbolic references (JVMS 5.4.3). Threads may race to resolve one; the first result is kept.

use heapsmith_classfile::{Constant, Instruction, InvokeKind, access, descriptor};
use once_cell::race::OnceRef;

use super::access_control::{describe_pair, is_exempt};
use super::dynamic::{handle_primitive, is_signature_polymorphic};
use crate::model::{Class, Field, Link, Method, Site};
use crate::state::error::*;
use crate::state::{Thread, Value};

fn wrong_entry<T>(class: &Class, index: u16) -> Result<T> {
    throw(VERIFY, format!("Illegal type at constant pool entry {index} in class {class}"))
}

fn not_static_as_expected<T>(expected_static: bool, kind: &str, member: String) -> Result<T> {
    throw(
        INCOMPATIBLE_CLASS_CHANGE,
        format!("Expected {}static {kind} {member}", if expected_static { "" } else { "non-" }),
    )
}

impl Thread {
    /// What `cell` holds, or else what `resolve` gives. A LinkageError is kept as well.
    pub(super) fn link_once(
        &mut self,
        class: &'static Class,
        cell: &OnceRef<'static, Link>,
        resolve: impl FnOnce(&mut Thread) -> Result<Link>,
    ) -> Result<&'static Link> {
        let link = match cell.get() {
            Some(link) => link,
            None => {
                let link = self.scope(|thread| {
                    resolve(thread).or_else(|thrown| match thread.catch(thrown) {
                        error if thread.is_a(error, LINKAGE) => {
                            thread.keep_in(class.metaspace, error).map(Link::Failed)
                        }
                        other => Err(thread.rethrow(other)),
                    })
                })?;
                cell.get_or_init(|| class.metaspace.arena.keep(link))
            }
        };
        match link {
            Link::Failed(error) => Err(self.rethrow(error.get(self).keep())),
            _ => Ok(link),
        }
    }

    /// Any entry but a number, a text, a name or a call site.
    pub fn resolve(&mut self, class: &'static Class, index: u16) -> Result<&'static Link> {
        let pool = &class.file.pool;
        let Some(cell) = class.link(index) else { return wrong_entry(class, index) };
        self.link_once(class, cell, |thread| match pool.get(index) {
            Constant::Class(name) => {
                let resolved = thread.load_class(class.loader, pool.utf8(name)?)?;
                thread.check_class_access(class, resolved).map(|()| Link::Class(resolved))
            }
            Constant::String(text) => {
                let string = thread.intern_units(&pool.utf16(text)?)?;
                thread.keep_in(class.metaspace, string).map(|handle| Link::Object(Some(handle)))
            }
            Constant::Field { .. } => {
                let member = pool.member(index)?;
                let owner = thread.resolve_class(class, member.owner)?;
                thread.resolve_field(Some(class), owner, member.name, member.descriptor).map(Link::Field)
            }
            Constant::Method { interface, .. } => thread.resolve_method_entry(class, index, interface),
            Constant::MethodType(_) | Constant::MethodHandle { .. } | Constant::Dynamic { .. } => {
                thread.resolve_dynamic_constant(class, index)
            }
            _ => wrong_entry(class, index),
        })
    }

    pub fn resolve_class(&mut self, class: &'static Class, index: u16) -> Result<&'static Class> {
        class.file.pool.class_name(index)?;
        self.resolve(class, index).map(Link::class)
    }

    /// The value of a loadable constant.
    pub fn constant(&mut self, class: &'static Class, index: u16) -> Result<Value> {
        let kind = class.file.pool.loadable_kind(index)?;
        Ok(match class.file.pool.get(index) {
            Constant::Int(value) => value.into(),
            Constant::Float(value) => value.into(),
            Constant::Long(value) => value.into(),
            Constant::Double(value) => value.into(),
            _ => match *self.resolve(class, index)? {
                Link::Class(class) => self.mirror(class).into(),
                Link::Object(object) => object.map(|object| object.get(self).keep()).into(),
                Link::Primitive(slot) if kind.slots() == 2 => Value::Double(slot),
                Link::Primitive(slot) => Value::Single(slot),
                _ => unreachable!("the entry is loadable"),
            },
        })
    }

    /// With no `user`, access is not checked.
    pub fn resolve_field(
        &mut self,
        user: Option<&'static Class>,
        owner: &'static Class,
        name: &str,
        descriptor: &str,
    ) -> Result<&'static Field> {
        let field = owner.find_field(name, descriptor).ok_or_else(|| Thrown::new(NO_SUCH_FIELD, name))?;
        self.check_member_access(user, owner, field.class, field.access, || format!("field {}.{name}", field.class))?;
        user.map_or(Ok(()), |user| self.constrain(user, field.class, name, field.descriptor)).map(|()| field)
    }

    /// With no `user`, access is not checked.
    pub fn resolve_method(
        &mut self,
        user: Option<&'static Class>,
        owner: &'static Class,
        name: &str,
        descriptor: &str,
    ) -> Result<&'static Method> {
        let found = if name == "<init>" {
            owner.declared_method(name, descriptor)
        } else {
            owner.find_method(name, descriptor)
        };
        let method = found.ok_or_else(|| Thrown::new(NO_SUCH_METHOD, in_source_form(owner, name, descriptor)))?;
        let flags = if owner.component().is_some() && name == "clone" { access::PUBLIC } else { method.access };
        self.check_member_access(user, owner, method.class, flags, || {
            format!("method {}", in_source_form(method.class, name, descriptor))
        })?;
        user.map_or(Ok(()), |user| self.constrain(user, method.class, name, method.descriptor)).map(|()| method)
    }

    fn check_member_access(
        &mut self,
        user: Option<&'static Class>,
        referenced: &'static Class,
        owner: &'static Class,
        flags: u16,
        member: impl FnOnce() -> String,
    ) -> Result<()> {
        let Some(user) = user else { return Ok(()) };
        if self.may_access(user, referenced, owner, flags)? {
            return Ok(());
        }
        let level = match flags & (access::PRIVATE | access::PROTECTED) {
            access::PRIVATE => "private ",
            access::PROTECTED => "protected ",
            _ => "",
        };
        throw(
            ILLEGAL_ACCESS,
            format!("class {user} tried to access {level}{} {}", member(), describe_pair(self, user, owner)),
        )
    }

    fn resolve_method_entry(&mut self, class: &'static Class, index: u16, interface: bool) -> Result<Link> {
        let member = class.file.pool.member(index)?;
        let owner = self.resolve_class(class, member.owner)?;
        if owner.is_interface() != interface {
            let (found, expected) = if interface { ("class", "interface") } else { ("interface", "class") };
            return throw(INCOMPATIBLE_CLASS_CHANGE, format!("Found {found} {owner}, but {expected} was expected"));
        }
        if !is_signature_polymorphic(owner, member.name) {
            return self.resolve_method(Some(class), owner, member.name, member.descriptor).map(Link::Method);
        }
        match handle_primitive(self.vm, owner, member.name, member.descriptor) {
            Some(primitive) => {
                self.check_member_access(Some(class), owner, owner, primitive.access, || {
                    format!("method {primitive}")
                })?;
                Ok(Link::Method(primitive))
            }
            None => self.link_handle_call(class, owner, member.name, member.descriptor),
        }
    }

    /// Resolves an instruction, and initialises the class that it needs, if there is one. Gives both.
    pub fn prepare_site(
        &mut self,
        method: &'static Method,
        site: &'static Site,
        instruction: &Instruction,
    ) -> Result<(&'static Link, Option<&'static Class>)> {
        let link = self.scope(|thread| thread.resolve_site(method, site, instruction))?;
        let needs = match (instruction, *link) {
            (Instruction::New(_), Link::Class(class)) => Some(class),
            (_, Link::Field(field)) if field.is_static() => Some(field.class),
            (Instruction::Invoke(InvokeKind::Static, _), Link::Method(callee)) => Some(callee.class),
            _ => None,
        };
        needs.map_or(Ok(()), |class| self.initialise(class))?;
        Ok((link, needs))
    }

    /// Resolves what `instruction` of `method` refers to, with the checks that the instruction adds (JVMS 6.5).
    fn resolve_site(
        &mut self,
        method: &'static Method,
        site: &'static Site,
        instruction: &Instruction,
    ) -> Result<&'static Link> {
        use Instruction::*;
        let class = method.class;
        let keep = |link| class.metaspace.arena.keep(link);
        let link = match (site.link.get(), instruction) {
            (_, &Invoke(InvokeKind::Dynamic, index)) => {
                return self.link_once(class, &site.link, |thread| thread.link_call_site(class, index));
            }
            (Some(link), _) => link,
            (_, &Invoke(kind, index)) => self.resolve_call(class, kind, index)?,
            (_, &(GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index))) => {
                let link = self.resolve(class, index)?;
                let Link::Field(field) = link else { return wrong_entry(class, index) };
                check_field_use(method, field, instruction)?;
                link
            }
            (_, &New(index)) => match self.resolve_class(class, index)? {
                new if new.has(access::INTERFACE | access::ABSTRACT) => {
                    return throw(INSTANTIATION_ERROR, new.to_string());
                }
                _ => self.resolve(class, index)?,
            },
            (_, &NewReferenceArray(index)) => {
                let component = self.resolve_class(class, index)?;
                keep(Link::Class(self.array_of(component)?))
            }
            (_, &NewPrimitiveArray(element)) => keep(Link::Class(self.array_of(self.vm.core.primitive(element))?)),
            (_, &(LoadConstant(index) | CheckCast(index) | InstanceOf(index) | NewMultiArray { class: index, .. })) => {
                self.resolve(class, index)?
            }
            _ => unreachable!("{instruction:?} refers to nothing"),
        };
        Ok(site.link.get_or_init(|| link))
    }

    fn resolve_call(&mut self, class: &'static Class, kind: InvokeKind, index: u16) -> Result<&'static Link> {
        let link = self.resolve(class, index)?;
        let method = match *link {
            Link::Method(method) => method,
            Link::Adapter { .. } if kind == InvokeKind::Virtual => return Ok(link),
            _ => return wrong_entry(class, index),
        };
        if method.is_static() != (kind == InvokeKind::Static) {
            return not_static_as_expected(
                !method.is_static(),
                "method",
                in_source_form(method.class, method.name, method.descriptor),
            );
        }
        if kind != InvokeKind::Special || !method.is_virtual() || is_exempt(class) && !class.loader.is_boot() {
            return Ok(link);
        }
        // A call of a superclass's method starts its search at the direct superclass, whichever one it names.
        let named = self.resolve_class(class, class.file.pool.member(index)?.owner)?;
        let start = class.superclass.filter(|superclass| !named.is_interface() && superclass.is_subtype_of(named));
        let selected = start
            .and_then(|start| start.find_method(method.name, method.descriptor))
            .filter(|found| !found.is_static());
        Ok(selected
            .filter(|&selected| selected != method)
            .map_or(link, |selected| class.metaspace.arena.keep(Link::Method(selected))))
    }
}

fn check_field_use(method: &Method, field: &Field, instruction: &Instruction) -> Result<()> {
    let name = || format!("{}.{}", field.class, field.name);
    if field.is_static() != matches!(instruction, Instruction::GetStatic(_) | Instruction::PutStatic(_)) {
        return not_static_as_expected(!field.is_static(), "field", name());
    }
    // Before version 53, any method of the class could set its final fields.
    let initialiser = if field.is_static() { "<clinit>" } else { "<init>" };
    let may_set_final =
        field.class == method.class && (method.name == initialiser || method.class.file.major_version < 53);
    if field.is_final() && !may_set_final && matches!(instruction, Instruction::PutStatic(_) | Instruction::PutField(_))
    {
        return throw(ILLEGAL_ACCESS, format!("Update to final field {} attempted from {method}", name()));
    }
    Ok(())
}

/// A method as linkage errors quote it.
pub fn in_source_form(class: &Class, name: &str, descriptor: &str) -> String {
    let Some(signature) = heapsmith_classfile::Signature::parse(descriptor) else {
        return format!("'{class}.{name}{descriptor}'");
    };
    let parameters: Vec<_> = signature.parameters().map(descriptor::in_source_form).collect();
    format!("'{} {class}.{name}({})'", descriptor::in_source_form(signature.result), parameters.join(", "))
}
