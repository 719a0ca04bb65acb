//! Finding a class by name, through a loader (JVMS 5.3).

use std::borrow::Cow;

use heapsmith_classfile::BasicType;
use heapsmith_classfile::descriptor::{self, class_name_in};

use super::{Definition, boot_path};
use crate::model::{Class, Loader, package_of};
use crate::state::error::{CLASS_NOT_FOUND, NO_CLASS_DEF_FOUND};
use crate::state::{Result, Thread, Thrown};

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
                vm.appended_packages
                    .lock()
                    .entry(package_of(name).into())
                    .or_insert_with(|| place.display().to_string());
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
}
