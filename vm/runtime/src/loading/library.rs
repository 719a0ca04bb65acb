//! Using the class library from Rust, by the names of its classes and members.

use crate::model::Class;
use crate::state::error::NO_SUCH_METHOD;
use crate::state::{Local, Result, Thread, Thrown, Value};

impl Thread {
    /// A class of the boot loader, initialised.
    pub fn boot_class(&mut self, name: &str) -> Result<&'static Class> {
        let class = self.load_class(self.vm.boot_loader, name)?;
        self.initialise(class).map(|()| class)
    }

    /// Calls a static method of a boot class by name.
    pub fn call_static(&mut self, class: &str, name: &str, descriptor: &str, arguments: &[Value]) -> Result<Value> {
        let method = self.boot_class(class)?.declared_method(name, descriptor);
        self.call(method.ok_or_else(|| Thrown::new(NO_SUCH_METHOD, format!("{class}.{name}{descriptor}")))?, arguments)
    }

    /// Makes an instance of a boot class with the constructor that has this descriptor.
    pub fn construct(&mut self, class: &str, descriptor: &str, arguments: &[Value]) -> Result<Local> {
        let class = self.boot_class(class)?;
        let object = self.new_object(class)?;
        self.send(object, "<init>", descriptor, arguments).map(|_| object)
    }

    pub fn set_static(&mut self, class: &str, name: &str, descriptor: &str, value: Value) -> Result<()> {
        let class = self.boot_class(class)?;
        let field = self.resolve_field(None, class, name, descriptor)?;
        self.write(self.static_field(field), field.basic_type, value);
        Ok(())
    }

    /// The application's class loader.
    pub fn system_loader(&mut self) -> Result<Local> {
        self.call_static("java/lang/ClassLoader", "getSystemClassLoader", "()Ljava/lang/ClassLoader;", &[])?.object()
    }
}
