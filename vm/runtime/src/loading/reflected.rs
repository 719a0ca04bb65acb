//! Between the VM's fields and methods and their `java.lang.reflect` objects, which name them by class and position.

use heapsmith_classfile::{Attributes, BasicType, access};

use crate::memory::{KnownField, Object};
use crate::model::{Class, Field, Method};
use crate::state::{Local, Result, Thread, Value, throw};

const FIELD: &str = "java/lang/reflect/Field";
const METHOD: &str = "java/lang/reflect/Method";
const CONSTRUCTOR: &str = "java/lang/reflect/Constructor";
const ANNOTATIONS: &str = "RuntimeVisibleAnnotations";

const fn identity(class: &'static str) -> [KnownField; 2] {
    [KnownField::new(class, "clazz"), KnownField::new(class, "slot")]
}

fn class_and_position(member: Object, [class, position]: &[KnownField; 2]) -> (&'static Class, usize) {
    (
        member.field(class).reference().expect("a member has a class").mirrored(),
        member.field(position).get::<i32>() as usize,
    )
}

pub fn field_of(field: Object) -> &'static Field {
    static IDENTITY: [KnownField; 2] = identity(FIELD);
    let (class, position) = class_and_position(field, &IDENTITY);
    &class.fields[position]
}

/// Of a `Method` or a `Constructor`.
pub fn method_of(executable: Object) -> &'static Method {
    static IDENTITIES: [[KnownField; 2]; 2] = [identity(METHOD), identity(CONSTRUCTOR)];
    let (class, position) =
        class_and_position(executable, &IDENTITIES[usize::from(executable.class().name == CONSTRUCTOR)]);
    &class.methods[position]
}

fn position<T>(all: &[T], member: &T) -> Value {
    (all.iter().position(|other| std::ptr::eq(other, member)).expect("its class declares it") as i32).into()
}

impl Thread {
    pub fn attribute_bytes(&mut self, class: &Class, attributes: Attributes, name: &str) -> Result<Option<Local>> {
        attributes
            .find(&class.file.pool, name)
            .map(|bytes| self.new_primitive_array(BasicType::Byte, bytes))
            .transpose()
    }

    pub fn generic_signature(&mut self, class: &Class, attributes: Attributes) -> Result<Option<Local>> {
        let pool = &class.file.pool;
        attributes.index(pool, "Signature")?.map(|index| self.new_string(pool.utf8(index)?)).transpose()
    }

    pub fn reflect_field(&mut self, field: &'static Field) -> Result<Local> {
        let class = field.class;
        let field_type = self.load_type(class.loader, field.descriptor)?;
        let arguments = [
            self.mirror(class).into(),
            self.intern_text(field.name)?.into(),
            self.mirror(field_type).into(),
            i32::from(field.access).into(),
            field.is_trusted_final().into(),
            position(&class.fields, field),
            self.generic_signature(class, field.attributes)?.into(),
            self.attribute_bytes(class, field.attributes, ANNOTATIONS)?.into(),
        ];
        self.construct(
            FIELD,
            "(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/Class;IZILjava/lang/String;[B)V",
            &arguments,
        )
    }

    /// A `Method` or a `Constructor`.
    pub fn reflect_method(&mut self, method: &'static Method) -> Result<Local> {
        let (class, attributes) = (method.class, method.attributes);
        let exceptions = attributes.indices(&class.file.pool, "Exceptions")?.unwrap_or_default();
        let exceptions: Result<Vec<_>> = exceptions.into_iter().map(|index| self.resolve_class(class, index)).collect();
        let mut arguments: Vec<Value> = vec![
            self.mirror(class).into(),
            self.type_array(class.loader, method.signature().parameters())?.into(),
            self.mirror_array(exceptions?)?.into(),
            i32::from(method.access).into(),
            position(&class.methods, method),
            self.generic_signature(class, attributes)?.into(),
            self.attribute_bytes(class, attributes, ANNOTATIONS)?.into(),
            self.attribute_bytes(class, attributes, "RuntimeVisibleParameterAnnotations")?.into(),
        ];
        if method.is_constructor() {
            return self.construct(
                CONSTRUCTOR,
                "(Ljava/lang/Class;[Ljava/lang/Class;[Ljava/lang/Class;IILjava/lang/String;[B[B)V",
                &arguments,
            );
        }
        let result = self.load_type(class.loader, method.signature().result)?;
        arguments.insert(2, self.mirror(result).into());
        arguments.insert(1, self.intern_text(method.name)?.into());
        arguments.push(self.attribute_bytes(class, attributes, "AnnotationDefault")?.into());
        let descriptor = "(Ljava/lang/Class;Ljava/lang/String;[Ljava/lang/Class;Ljava/lang/Class;[Ljava/lang/Class;IILjava/lang/String;[B[B[B)V";
        self.construct(METHOD, descriptor, &arguments)
    }

    /// An instance of a class that a program has chosen, with no constructor run.
    pub fn instantiate(&mut self, class: &'static Class) -> Result<Local> {
        if class.has(access::ABSTRACT | access::INTERFACE) {
            return throw("java/lang/InstantiationException", class.to_string());
        }
        if class == self.vm.core.class {
            return throw("java/lang/IllegalAccessException", class.to_string());
        }
        self.initialise(class)?;
        self.new_object(class)
    }
}
