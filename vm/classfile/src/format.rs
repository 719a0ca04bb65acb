//! Format checking (JVMS 4.8): all that makes a class file well formed and that parsing did not need to look at.

use std::collections::HashSet;

use crate::access::*;
use crate::descriptor::{class_name_in, is_field_descriptor};
use crate::{Attributes, BasicType, ClassFile, Constant, Member, Result, Signature, malformed};

const VISIBILITY: u16 = PUBLIC | PRIVATE | PROTECTED;

/// The attributes of which there may be only one, each with the first version in which it means anything.
const SINGLE: [(&str, u16); 13] = [
    ("BootstrapMethods", 51),
    ("Code", 45),
    ("ConstantValue", 45),
    ("EnclosingMethod", 49),
    ("Exceptions", 45),
    ("InnerClasses", 45),
    ("NestHost", 55),
    ("NestMembers", 55),
    ("PermittedSubclasses", 61),
    ("Record", 60),
    ("Signature", 49),
    ("SourceFile", 45),
    ("StackMapTable", 50),
];

fn require(holds: bool, cause: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { malformed(cause()) }
}

fn is_field_name(name: &str) -> bool {
    !name.is_empty() && !name.bytes().any(|byte| matches!(byte, b'.' | b';' | b'[' | b'/'))
}

fn is_method_name(name: &str) -> bool {
    is_field_name(name) && (!name.contains(['<', '>']) || matches!(name, "<init>" | "<clinit>"))
}

fn is_class_name(name: &str) -> bool {
    name.split('/').all(is_field_name)
}

fn names_legal_class(descriptor: &str) -> bool {
    is_class_name(class_name_in(descriptor.trim_start_matches('[')))
}

fn check_field(name: &str, descriptor: &str) -> Result<()> {
    require(is_field_name(name), || format!("Illegal field name \"{name}\""))?;
    require(is_field_descriptor(descriptor) && names_legal_class(descriptor), || {
        format!("Field \"{name}\" has illegal signature \"{descriptor}\"")
    })
}

fn check_method<'a>(name: &str, descriptor: &'a str) -> Result<Signature<'a>> {
    require(is_method_name(name), || format!("Illegal method name \"{name}\""))?;
    let signature = Signature::parse(descriptor).filter(|signature| signature.result == "V" || !name.starts_with('<'));
    let signature =
        signature.filter(|signature| signature.parameters().chain([signature.result]).all(names_legal_class));
    signature.map_or_else(|| malformed(format!("Method \"{name}\" has illegal signature \"{descriptor}\"")), Ok)
}

impl ClassFile<'_> {
    pub fn check_format(&self) -> Result<()> {
        let bootstraps = self.attributes.bootstrap_methods(&self.pool)?;
        (1..self.pool.count() as u16).try_for_each(|index| self.check_constant(index, bootstraps.len()))?;
        for bootstrap in bootstraps {
            let is_handle = matches!(self.pool.get(bootstrap.method_handle), Constant::MethodHandle { .. });
            require(is_handle, || format!("Bootstrap method index {} has bad constant type", bootstrap.method_handle))?;
            bootstrap.arguments().try_for_each(|index| self.pool.loadable_kind(index).map(drop))?;
        }
        self.check_header()?;
        self.check_members("field", &self.fields, Self::check_declared_field)?;
        self.check_members("method", &self.methods, Self::check_declared_method)?;
        self.check_attributes(self.attributes)
    }

    fn check_members(
        &self,
        kind: &str,
        members: &[Member],
        check: impl Fn(&Self, &Member, &str, &str) -> Result<()>,
    ) -> Result<()> {
        let mut seen = HashSet::with_capacity(members.len());
        members.iter().try_for_each(|member| {
            let (name, descriptor) = (self.pool.utf8(member.name)?, self.pool.utf8(member.descriptor)?);
            require(seen.insert((name, descriptor)), || {
                format!("Duplicate {kind} name \"{name}\" with signature \"{descriptor}\"")
            })?;
            self.check_attributes(member.attributes)?;
            check(self, member, name, descriptor)
        })
    }

    fn is_interface(&self) -> bool {
        self.access & INTERFACE != 0
    }

    fn check_constant(&self, index: u16, bootstraps: usize) -> Result<()> {
        let pool = &self.pool;
        let since = |version| {
            require(self.major_version >= version, || format!("Class file version does not support constant {index}"))
        };
        match pool.get(index) {
            Constant::Class(name) => {
                let name = pool.utf8(name)?;
                let is_legal = if name.starts_with('[') {
                    is_field_descriptor(name) && names_legal_class(name)
                } else {
                    is_class_name(name)
                };
                require(is_legal, || format!("Illegal class name \"{name}\""))
            }
            Constant::String(text) => pool.utf8(text).map(drop),
            Constant::NameAndType { .. } => pool.name_and_type(index).map(drop),
            Constant::Field { class, .. } => pool
                .class_name(class)
                .and(pool.member(index))
                .and_then(|field| check_field(field.name, field.descriptor)),
            Constant::Method { class, .. } => {
                let method = pool.class_name(class).and(pool.member(index))?;
                require(method.name != "<clinit>", || format!("Bad method name at constant pool index {index}"))?;
                check_method(method.name, method.descriptor).map(drop)
            }
            Constant::MethodType(descriptor) => since(51).and(check_method("type", pool.utf8(descriptor)?)).map(drop),
            Constant::MethodHandle { kind, member } => {
                let is_legal = match (kind, pool.get(member)) {
                    (1..=4, Constant::Field { .. }) => true,
                    (5 | 8, Constant::Method { interface: false, .. })
                    | (6 | 7, Constant::Method { .. })
                    | (9, Constant::Method { interface: true, .. }) => {
                        (pool.member(member)?.name == "<init>") == (kind == 8)
                    }
                    _ => false,
                };
                since(51).and(require(is_legal, || format!("Bad method handle at constant pool index {index}")))
            }
            ref entry @ (Constant::Dynamic { .. } | Constant::InvokeDynamic { .. }) => {
                let member = pool.member(index)?;
                require(usize::from(member.owner) < bootstraps, || {
                    format!("Missing bootstrap method {}", member.owner)
                })?;
                match entry {
                    Constant::Dynamic { .. } => since(55).and(check_field(member.name, member.descriptor)),
                    _ => since(51).and(check_method(member.name, member.descriptor)).map(drop),
                }
            }
            Constant::Module(_) | Constant::Package(_) => {
                require(self.access & MODULE != 0, || format!("Module constant {index} in a class"))
            }
            _ => Ok(()),
        }
    }

    fn check_class_modifiers(&self, flags: u16) -> Result<()> {
        let modern = self.major_version >= 49;
        let is_legal = match flags & INTERFACE != 0 {
            true => {
                flags & FINAL == 0
                    && (flags & ABSTRACT != 0 || self.major_version < 50)
                    && (!modern || flags & (SUPER | ENUM) == 0)
            }
            false => flags & (FINAL | ABSTRACT) != FINAL | ABSTRACT && (!modern || flags & ANNOTATION == 0),
        };
        require(is_legal, || format!("Illegal class modifiers {flags:#X}"))
    }

    fn check_header(&self) -> Result<()> {
        let (pool, flags) = (&self.pool, self.access);
        self.check_class_modifiers(flags)?;
        let is_root = self.super_class == 0 && (self.name()? == "java/lang/Object" || flags & MODULE != 0);
        let mut seen = HashSet::new();
        for &index in [self.this_class].iter().chain((!is_root).then_some(&self.super_class)).chain(&self.interfaces) {
            let name = pool.class_name(index)?;
            require(!name.starts_with('['), || format!("Bad class name \"{name}\""))?;
        }
        for name in self.interfaces.iter().flat_map(|&index| pool.class_name(index)) {
            require(seen.insert(name), || format!("Duplicate interface name \"{name}\""))?;
        }
        require(!self.is_interface() || pool.class_name(self.super_class)? == "java/lang/Object", || {
            "Interfaces must have java.lang.Object as superclass".into()
        })
    }

    fn check_declared_field(&self, field: &Member, name: &str, descriptor: &str) -> Result<()> {
        check_field(name, descriptor)?;
        let flags = field.access;
        let is_legal = match self.is_interface() {
            true => flags & (VISIBILITY | STATIC | FINAL | VOLATILE | TRANSIENT) == PUBLIC | STATIC | FINAL,
            false => (flags & VISIBILITY).count_ones() <= 1 && flags & (FINAL | VOLATILE) != FINAL | VOLATILE,
        };
        require(is_legal, || format!("Illegal field modifiers {flags:#X}"))?;
        let Some(value) = field.attributes.index(&self.pool, "ConstantValue")?.filter(|_| flags & STATIC != 0) else {
            return Ok(());
        };
        let fits = match self.pool.get(value) {
            Constant::String(_) => descriptor == "Ljava/lang/String;",
            Constant::Int(_) | Constant::Long(_) | Constant::Float(_) | Constant::Double(_) => {
                self.pool.loadable_kind(value).ok() == BasicType::of(descriptor).kind()
            }
            _ => false,
        };
        require(fits, || "Inconsistent constant value type".into())
    }

    fn check_declared_method(&self, method: &Member, name: &str, descriptor: &str) -> Result<()> {
        let signature = check_method(name, descriptor)?;
        let flags = if name == "<clinit>" { STATIC } else { method.access };
        let is_legal = match name {
            "<clinit>" => self.major_version < 51 || method.access & STATIC != 0 && descriptor == "()V",
            "<init>" => {
                !self.is_interface() && flags & (STATIC | FINAL | SYNCHRONIZED | NATIVE | ABSTRACT | BRIDGE) == 0
            }
            _ if self.is_interface() && self.major_version < 52 => flags & (PUBLIC | ABSTRACT) == PUBLIC | ABSTRACT,
            _ if self.is_interface() => {
                flags & (PROTECTED | FINAL | SYNCHRONIZED | NATIVE) == 0 && flags & VISIBILITY != 0
            }
            _ => true,
        };
        let abstract_excludes =
            PRIVATE | STATIC | FINAL | NATIVE | if self.major_version >= 49 { SYNCHRONIZED } else { 0 };
        let is_legal = is_legal
            && (flags & VISIBILITY).count_ones() <= 1
            && (flags & ABSTRACT == 0 || flags & abstract_excludes == 0);
        require(is_legal, || format!("Method {name} has illegal modifiers {:#X}", method.access))?;

        let slots = signature.parameter_slots + usize::from(flags & STATIC == 0);
        require(slots <= 255, || "Too many arguments in method signature".into())?;
        let code = method.attributes.code(&self.pool)?;
        let Some(code) = code else {
            return require(flags & (NATIVE | ABSTRACT) != 0, || {
                "Absent Code attribute in method that is not native or abstract".into()
            });
        };
        require(flags & (NATIVE | ABSTRACT) == 0, || "Code attribute in native or abstract methods".into())?;
        require(slots <= code.max_locals.into(), || "Arguments can't fit into locals".into())?;
        for handler in &code.handlers {
            let in_code = handler.start < handler.end
                && usize::from(handler.end) <= code.bytes.len()
                && usize::from(handler.handler) < code.bytes.len();
            require(in_code, || "Illegal exception table range".into())?;
            require(handler.catch_type == 0 || self.pool.class_name(handler.catch_type).is_ok(), || {
                "Catch type in exception table has bad constant type".into()
            })?;
        }
        let in_code = |&[start, _]: &[u16; 2]| usize::from(start) < code.bytes.len();
        require(code.rows(&self.pool, "LineNumberTable").all(|row| in_code(&row)), || {
            "Invalid pc in LineNumberTable".into()
        })?;
        self.check_attributes(code.attributes)
    }

    fn check_attributes(&self, attributes: Attributes) -> Result<()> {
        let (pool, mut seen) = (&self.pool, [false; SINGLE.len()]);
        let optional = |index, check: &dyn Fn(u16) -> Result<()>| if index == 0 { Ok(()) } else { check(index) };
        let (class, text) = (|index| pool.class_name(index).map(drop), |index| pool.utf8(index).map(drop));
        for (name, body) in attributes.iter() {
            let name = pool.utf8(name)?;
            if let Some(position) = SINGLE.iter().position(|single| single.0 == name) {
                if self.major_version < SINGLE[position].1 {
                    continue;
                }
                require(!std::mem::replace(&mut seen[position], true), || format!("Multiple '{name}' attributes"))?;
            }
            let has_rows_of = |size: usize| {
                let expected = body.first_chunk().map(|count| 2 + size * usize::from(u16::from_be_bytes(*count)));
                require(expected == Some(body.len()), || format!("Wrong {name} attribute length"))
            };
            match name {
                "SourceFile" | "Signature" => attributes.index(pool, name)?.into_iter().try_for_each(text)?,
                "NestHost" => attributes.index(pool, name)?.into_iter().try_for_each(class)?,
                "Exceptions" | "NestMembers" | "PermittedSubclasses" => {
                    attributes.indices(pool, name)?.into_iter().flatten().try_for_each(class)?
                }
                "InnerClasses" => attributes.inner_classes(pool)?.into_iter().try_for_each(|entry| {
                    require(entry.inner != entry.outer, || "Class is both outer and inner class".into())?;
                    self.check_class_modifiers(entry.access)?;
                    class(entry.inner).and(optional(entry.outer, &class)).and(optional(entry.name, &text))
                })?,
                "EnclosingMethod" => {
                    attributes.enclosing_method(pool)?.into_iter().try_for_each(|(outer, method)| {
                        class(outer).and(optional(method, &|index| pool.name_and_type(index).map(drop)))
                    })?
                }
                "Record" => attributes.record_components(pool)?.into_iter().flatten().try_for_each(|component| {
                    check_field(pool.utf8(component.name)?, pool.utf8(component.descriptor)?)
                })?,
                "LineNumberTable" => has_rows_of(4)?,
                "LocalVariableTable" => has_rows_of(10)?,
                _ => {}
            }
        }
        Ok(())
    }
}
