//! Finding a class by name, through a loader (JVMS 5.3).

use std::borrow::Cow;

use heapsmith_classfile::BasicType;
use heapsmith_classfile::descriptor::{self, class_name_in};

use super::{Definition, boot_path};
use crate::model::{Class, Loader};
use crate::state::error::{CLASS_NOT_FOUND, NO_CLASS_DEF_FOUND, NO_SUCH_METHOD};
use crate::state::{Local, Result, Thread, Thrown, Value};

impl Thread {
    /// `None` if the boot loader has no such class. Another loader says so by ClassNotFoundException.
    pub fn find_class(&mut self, loader: &'static Loader, name: &str) -> Result<Option<&'static Class>> {
        if let Some(component) = name.strip_prefix('[') {
            if !descriptor::is_field_descriptor(name) {
                return Ok(None);
            }
            let component = match BasicType::of(component) {
                BasicType::Reference => self.find_class(loader, class_name_in(component))?,
                primitive => Some(self.vm.core.primitive(primitive)),
            };
            return component.map(|component| self.array_of(component)).transpose();
        }
        match loader.loaded(name) {
            Some(class) => Ok(Some(class)),
            None if loader.is_boot() => self.find_boot_class(name),
            None => self.scope(|thread| thread.ask_loader(loader, name)),
        }
    }

    fn find_boot_class(&mut self, name: &str) -> Result<Option<&'static Class>> {
        let (vm, loader) = (self.vm, self.vm.boot_loader);
        let module = self.module_of_class(loader, name).name.as_deref();
        let file = format!("{name}.class");
        let bytes: Cow<[u8]> = match (boot_path::read(&vm.options, module, &file), module) {
            (Some((bytes, _)), Some(_)) => bytes.into(),
            (Some((bytes, place)), None) => {
                let package = name.rsplit_once('/').map_or("", |(package, _)| package);
                vm.appended_packages.lock().entry(package.into()).or_insert_with(|| place.display().to_string());
                bytes.into()
            }
            (None, Some(module)) if let Some(bytes) = vm.image.resource(module, &file)? => bytes.into(),
            (None, _) => return Ok(None),
        };
        self.scope(|thread| thread.define(Definition { name: Some(name), ..Definition::new(loader, bytes) })).map(Some)
    }

    fn ask_loader(&mut self, loader: &'static Loader, name: &str) -> Result<Option<&'static Class>> {
        let object = self.loader_object(loader).expect("not the boot loader");
        let dotted = self.new_string(&name.replace('/', "."))?;
        let mirror = self.send(object, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;", &[dotted.into()])?;
        let class = mirror.reference().map(|mirror| mirror.get(self).mirrored()).filter(|class| class.name == name);
        class
            .map(|class| self.depend_on(loader.metaspace, class).and_then(|()| self.record_class(loader, class)))
            .transpose()
    }

    /// A missing class is a NoClassDefFoundError.
    pub fn load_class(&mut self, loader: &'static Loader, name: &str) -> Result<&'static Class> {
        match self.find_class(loader, name) {
            Ok(class) => class.ok_or_else(|| Thrown::new(NO_CLASS_DEF_FOUND, name)),
            Err(thrown) => self.scope(|thread| {
                let cause = thread.catch(thrown);
                if !thread.is_a(cause, CLASS_NOT_FOUND) {
                    return Err(thread.rethrow(cause));
                }
                let error = thread.catch(Thrown::new(NO_CLASS_DEF_FOUND, name));
                thread.set_cause(error, cause);
                Err(thread.rethrow(error))
            }),
        }
    }

    /// The type that a field descriptor, or `V`, names.
    pub fn load_type(&mut self, loader: &'static Loader, descriptor: &str) -> Result<&'static Class> {
        match BasicType::of(descriptor) {
            BasicType::Reference => self.load_class(loader, class_name_in(descriptor)),
            primitive => Ok(self.vm.core.primitive(primitive)),
        }
    }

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

    /// An array of the boot class `element`, with what `make` gives for each item.
    pub fn array_from<T, E: Into<Option<Local>>>(
        &mut self,
        element: &str,
        items: impl IntoIterator<Item = T>,
        mut make: impl FnMut(&mut Thread, T) -> Result<E>,
    ) -> Result<Local> {
        let items = Vec::from_iter(items);
        let element = self.load_class(self.vm.boot_loader, element)?;
        let class = self.array_of(element)?;
        let array = self.new_array(class, items.len() as i32)?;
        for (index, item) in items.into_iter().enumerate() {
            self.scope(|thread| make(thread, item).map(|value| array.get(thread).element(index).set_local(value)))?;
        }
        Ok(array)
    }

    pub fn mirror_array(&mut self, classes: impl IntoIterator<Item = &'static Class>) -> Result<Local> {
        self.array_from("java/lang/Class", classes, |thread, class| Ok(thread.mirror(class)))
    }

    /// The mirrors of the types that these descriptors name.
    pub fn type_array<'a>(&mut self, loader: &'static Loader, types: impl Iterator<Item = &'a str>) -> Result<Local> {
        let classes: Result<Vec<_>> = types.map(|descriptor| self.load_type(loader, descriptor)).collect();
        self.mirror_array(classes?)
    }

    pub fn string_array(&mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Local> {
        self.array_from("java/lang/String", texts, |thread, text| thread.new_string(text.as_ref()))
    }
}
