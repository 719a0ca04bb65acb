//! Boxing and unboxing, for reflection and for the arguments of bootstrap methods.

use heapsmith_classfile::BasicType;

use crate::model::{Class, Field};
use crate::state::{Local, Result, Thread, Value};

/// In the order of `BasicType`.
const BOXES: [&str; 8] = [
    "java/lang/Boolean",
    "java/lang/Character",
    "java/lang/Float",
    "java/lang/Double",
    "java/lang/Byte",
    "java/lang/Short",
    "java/lang/Integer",
    "java/lang/Long",
];

fn value_field(class: &Class) -> &'static Field {
    class.fields.iter().find(|field| !field.is_static()).expect("a box has one field")
}

impl Thread {
    /// A reference stays as it is, and void becomes null.
    pub fn boxed(&mut self, basic_type: BasicType, value: Value) -> Result<Option<Local>> {
        match value {
            Value::Void => Ok(None),
            Value::Reference(reference) => Ok(reference),
            Value::Single(_) | Value::Double(_) => {
                let class = self.boot_class(BOXES[basic_type as usize])?;
                let boxed = self.new_object(class)?;
                self.write(boxed.get(self).at(value_field(class)), basic_type, value);
                Ok(Some(boxed))
            }
        }
    }

    /// `None` if the object is no box.
    pub fn unbox(&self, boxed: Local) -> Option<(BasicType, Value)> {
        let class = boxed.get(self).class();
        let field = (class.loader.is_boot() && BOXES.contains(&class.name)).then(|| value_field(class))?;
        Some((field.basic_type, self.read(boxed.get(self).at(field), field.basic_type)))
    }
}
