//! Linking method handles, call sites and dynamic constants (JVMS 5.4.3.5 and 5.4.3.6).
//!
//! `java.lang.invoke` does the work and generates the adapters. The VM asks it, and supplies the primitives that the
//! adapters call.

use heapsmith_classfile::{BasicType, Constant, Signature, access};

use crate::memory::{KnownField, Object};
use crate::model::{Behaviour, Class, Link, Method};
use crate::state::error::CLASS_FORMAT;
use crate::state::{Local, Result, Thread, Thrown, Value, Vm};

const NATIVES: &str = "java/lang/invoke/MethodHandleNatives";
const REF_INVOKE_VIRTUAL: i32 = 5;

/// The address of a resolved `MemberName`'s method or field.
pub static MEMBER_TARGET: KnownField = KnownField::new("java/lang/invoke/MemberName", "vmtarget");
pub static FORM_OF_HANDLE: KnownField = KnownField::new("java/lang/invoke/MethodHandle", "form");
pub static ENTRY_OF_FORM: KnownField = KnownField::new("java/lang/invoke/LambdaForm", "vmentry");

/// # Safety
/// `member` is a `MemberName` that has been resolved to a method.
#[inline]
pub unsafe fn target_method(member: Object) -> &'static Method {
    // SAFETY: the caller's promise.
    unsafe { Method::from_address(member.field(&MEMBER_TARGET).get::<i64>() as usize) }
}

/// JVMS 2.9.3.
pub fn is_signature_polymorphic(class: &Class, name: &str) -> bool {
    let flags = access::NATIVE | access::VARARGS;
    matches!(class.name, "java/lang/invoke/MethodHandle" | "java/lang/invoke/VarHandle")
        && class.loader.is_boot()
        && class.methods.iter().any(|method| method.name == name && method.access & flags == flags)
}

/// The primitive with this name, for this signature with every reference an `Object` and every small integer an int.
pub fn handle_primitive(vm: &Vm, class: &'static Class, name: &str, descriptor: &str) -> Option<&'static Method> {
    const PRIMITIVES: [(&str, u16, Behaviour); 5] = [
        ("invokeBasic", 0, Behaviour::InvokeBasic),
        ("linkToStatic", access::STATIC, Behaviour::LinkTo { dispatches: false }),
        ("linkToSpecial", access::STATIC, Behaviour::LinkTo { dispatches: false }),
        ("linkToVirtual", access::STATIC, Behaviour::LinkTo { dispatches: true }),
        ("linkToInterface", access::STATIC, Behaviour::LinkTo { dispatches: true }),
    ];
    let (name, flags, behaviour) =
        PRIMITIVES.into_iter().find(|primitive| primitive.0 == name && is_signature_polymorphic(class, name))?;
    let erase = |descriptor| match BasicType::of(descriptor) {
        BasicType::Reference => "Ljava/lang/Object;",
        BasicType::Boolean | BasicType::Byte | BasicType::Char | BasicType::Short => "I",
        _ => descriptor,
    };
    let signature = Signature::parse(descriptor)?;
    let key = (name, format!("({}){}", signature.parameters().map(erase).collect::<String>(), erase(signature.result)));
    let mut primitives = vm.handle_primitives.lock();
    if !primitives.contains_key(&key) {
        let (arena, flags) = (&vm.boot_loader.metaspace.arena, flags | access::NATIVE | access::FINAL);
        let method = Method::new(class, name, arena.keep_str(&key.1), flags, behaviour, vm.tier.interpreter_entry())?;
        primitives.insert(key.clone(), arena.keep(method));
    }
    Some(primitives[&key])
}

impl Thread {
    /// The `MethodType` of a descriptor, as `class` sees its types.
    pub fn method_type(&mut self, class: &'static Class, descriptor: &str) -> Result<Local> {
        let illegal =
            || Thrown::new(CLASS_FORMAT, format!("Illegal method signature \"{descriptor}\" in class {class}"));
        let signature = Signature::parse(descriptor).ok_or_else(illegal)?;
        let result = self.load_type(class.loader, signature.result)?;
        let parameters = self.type_array(class.loader, signature.parameters())?;
        let descriptor = "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;";
        let arguments = [self.mirror(result).into(), parameters.into()];
        self.call_static(NATIVES, "findMethodHandleType", descriptor, &arguments)?.object()
    }

    /// The name of a member, and its `MethodType` or the `Class` of its value.
    fn name_and_type(&mut self, class: &'static Class, name: &str, descriptor: &str) -> Result<[Value; 2]> {
        let member_type = if descriptor.starts_with('(') {
            self.method_type(class, descriptor)?
        } else {
            self.load_type(class.loader, descriptor).map(|value_type| self.mirror(value_type))?
        };
        Ok([self.intern_text(name)?.into(), member_type.into()])
    }

    /// A method type, a method handle, or a dynamically computed constant.
    pub(super) fn resolve_dynamic_constant(&mut self, class: &'static Class, index: u16) -> Result<Link> {
        let pool = &class.file.pool;
        let object = match pool.get(index) {
            Constant::MethodType(descriptor) => Some(self.method_type(class, pool.utf8(descriptor)?)?),
            Constant::MethodHandle { kind, member } => {
                let member = pool.member(member)?;
                let owner = self.resolve_class(class, member.owner)?;
                let [name, member_type] = self.name_and_type(class, member.name, member.descriptor)?;
                let arguments =
                    [self.mirror(class).into(), i32::from(kind).into(), self.mirror(owner).into(), name, member_type];
                let descriptor = "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;";
                self.call_static(NATIVES, "linkMethodHandleConstant", descriptor, &arguments)?.reference()
            }
            _ => {
                let arguments = self.bootstrap_arguments(class, index)?;
                let descriptor = format!("({})Ljava/lang/Object;", self.bootstrap_parameters());
                let object = self.call_static(NATIVES, "linkDynamicConstant", &descriptor, &arguments)?.reference();
                if BasicType::of(pool.member(index)?.descriptor) != BasicType::Reference {
                    let (_, value) = object.and_then(|boxed| self.unbox(boxed)).ok_or_else(Thrown::null_pointer)?;
                    return Ok(Link::Primitive(self.slot_of(value)));
                }
                object
            }
        };
        Ok(Link::Object(object.map(|object| self.keep_in(class.metaspace, object)).transpose()?))
    }

    /// The leading arguments of both upcalls that run a bootstrap method.
    fn bootstrap_arguments(&mut self, class: &'static Class, index: u16) -> Result<Vec<Value>> {
        self.check_native_stack()?;
        let pool = &class.file.pool;
        let member = pool.member(index)?;
        let missing =
            || Thrown::new(CLASS_FORMAT, format!("Missing bootstrap method {} in class {class}", member.owner));
        let bootstrap =
            *class.file.attributes.bootstrap_methods(pool)?.get(usize::from(member.owner)).ok_or_else(missing)?;
        let handle = self.constant(class, bootstrap.method_handle)?;
        let [name, member_type] = self.name_and_type(class, member.name, member.descriptor)?;
        let statics = self.array_from("java/lang/Object", bootstrap.arguments(), |thread, index| {
            let basic_type = match pool.get(index) {
                Constant::Int(_) => BasicType::Int,
                Constant::Float(_) => BasicType::Float,
                Constant::Long(_) => BasicType::Long,
                Constant::Double(_) => BasicType::Double,
                Constant::Dynamic { .. } => BasicType::of(pool.member(index)?.descriptor),
                _ => BasicType::Reference,
            };
            let value = thread.constant(class, index)?;
            thread.boxed(basic_type, value)
        })?;
        let index = self.vm.release.bootstrap_takes_index.then(|| i32::from(index).into());
        Ok([self.mirror(class).into()]
            .into_iter()
            .chain(index)
            .chain([handle, name, member_type, statics.into()])
            .collect())
    }

    fn bootstrap_parameters(&self) -> String {
        const OBJECT: &str = "Ljava/lang/Object;";
        format!("{OBJECT}{}{}", if self.vm.release.bootstrap_takes_index { "I" } else { "" }, OBJECT.repeat(4))
    }

    pub(super) fn link_call_site(&mut self, class: &'static Class, index: u16) -> Result<Link> {
        let arguments = self.bootstrap_arguments(class, index)?;
        self.link_adapter(class, "linkCallSite", &self.bootstrap_parameters(), arguments)
    }

    /// A call of `invoke`, `invokeExact` or one of a `VarHandle`'s accessors.
    pub(super) fn link_handle_call(
        &mut self,
        class: &'static Class,
        owner: &'static Class,
        name: &str,
        descriptor: &str,
    ) -> Result<Link> {
        let [name, method_type] = self.name_and_type(class, name, descriptor)?;
        let arguments =
            vec![self.mirror(class).into(), REF_INVOKE_VIRTUAL.into(), self.mirror(owner).into(), name, method_type];
        self.link_adapter(
            class,
            "linkMethod",
            "Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;",
            arguments,
        )
    }

    /// The upcall takes one more argument, an array in which it leaves the appendix.
    fn link_adapter(
        &mut self,
        class: &Class,
        upcall: &str,
        parameters: &str,
        mut arguments: Vec<Value>,
    ) -> Result<Link> {
        let appendix = self.array_from("java/lang/Object", [None], |_, null: Option<Local>| Ok(null))?;
        arguments.push(appendix.into());
        let descriptor = format!("({parameters}[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;");
        let member = self.call_static(NATIVES, upcall, &descriptor, &arguments)?.object()?;
        // SAFETY: the JDK returns a resolved method.
        let target = unsafe { target_method(member.get(self)) };
        self.initialise(target.class)?;
        self.depend_on(class.metaspace, target.class)?;
        let appendix = appendix.get(self).element(0).reference().map(Object::keep);
        Ok(Link::Adapter {
            target,
            appendix: appendix.map(|object| self.keep_in(class.metaspace, object)).transpose()?,
        })
    }
}
