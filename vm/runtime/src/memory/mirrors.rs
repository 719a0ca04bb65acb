//! The Java objects that stand for the VM's classes and loaders, and the fields that tie the two together.

use std::sync::atomic::{AtomicI64, Ordering};

use super::{KnownField, Object, Place};
use crate::model::{Class, ClassKind, Loader, Metaspace};
use crate::state::{Local, Result, Thread};

pub static CLASS_RECORD: KnownField = KnownField::new("java/lang/Class", "vmRecord");
static CLASS_LOADER: KnownField = KnownField::new("java/lang/Class", "classLoader");
pub static COMPONENT_TYPE: KnownField = KnownField::new("java/lang/Class", "componentType");
pub static CLASS_MODULE: KnownField = KnownField::new("java/lang/Class", "module");
pub static CLASS_DATA: KnownField = KnownField::new("java/lang/Class", "classData");
static PROTECTION_DOMAIN: KnownField = KnownField::new("java/lang/Class", "protectionDomain");
static MODIFIERS: KnownField = KnownField::new("java/lang/Class", "modifiers");
static IS_PRIMITIVE: KnownField = KnownField::new("java/lang/Class", "primitive");
pub static SIGNERS: KnownField = KnownField::new("java/lang/Class", "signers");
static LOADER_RECORD: KnownField = KnownField::new("java/lang/ClassLoader", "vmRecord");
static UNNAMED_MODULE: KnownField = KnownField::new("java/lang/ClassLoader", "unnamedModule");

/// The name and descriptor of each field that the VM adds to a boot class, unless the class declares it.
pub fn injected_fields(class: &str) -> &'static [(&'static str, &'static str)] {
    const OBJECT: &str = "Ljava/lang/Object;";
    match class {
        "java/lang/Class" => {
            &[("vmRecord", "J"), ("protectionDomain", OBJECT), ("signers", OBJECT), ("vmKept", OBJECT)]
        }
        "java/lang/ClassLoader" => &[("vmRecord", "J"), ("vmKept", OBJECT)],
        "java/lang/Module" => &[("vmRecord", "J")],
        "java/lang/Thread" => &[("vmScopedValueCache", OBJECT)],
        "java/lang/invoke/MutableCallSite" => &[("vmIsBound", "B"), ("vmBrokenBindings", "B")],
        "java/lang/invoke/MemberName" | "java/lang/invoke/ResolvedMethodName" => &[("vmtarget", "J")],
        _ => &[],
    }
}

impl<'t> Object<'t> {
    /// Of a `java.lang.Class`.
    pub fn protection_domain(self) -> Place<'t> {
        self.field(&PROTECTION_DOMAIN)
    }

    /// Whether this `java.lang.Class`, which may be dead, stands for a primitive type.
    pub fn mirrors_primitive(self) -> bool {
        let record = self.field(&CLASS_RECORD).get::<i64>() as usize;
        self.thread.vm.core.primitives.iter().any(|primitive| primitive.address() == record)
    }

    /// The class that this `java.lang.Class` stands for.
    #[inline]
    pub fn mirrored(self) -> &'static Class {
        assert!(self.class() == self.thread.vm.core.class, "{} is no Class", self.class());
        // SAFETY: a mirror gets its record before anyone sees it.
        unsafe { Class::from_address(self.field(&CLASS_RECORD).get::<i64>() as usize) }
    }
}

impl Thread {
    #[inline]
    pub fn mirror(&self, class: &Class) -> Local {
        class.mirror.get(self).keep()
    }

    /// Leaves a local that holds the mirror, and so keeps the class loaded.
    pub fn create_mirror(&mut self, class: &'static Class) -> Result<()> {
        let kept = self.new_object(self.vm.core.class)?;
        let mirror = kept.get(self);
        mirror.field(&CLASS_RECORD).set(class.address() as i64);
        mirror.field(&CLASS_LOADER).set_reference(class.loader.object.map(|loader| loader.get(self)));
        mirror.field(&CLASS_MODULE).set_reference(class.module.object.if_set().map(|module| module.get(self)));
        mirror.field(&COMPONENT_TYPE).set_reference(class.component().map(|component| component.mirror.get(self)));
        if self.vm.release.class_describes_itself {
            mirror.field(&MODIFIERS).set(class.modifiers());
            mirror.field(&IS_PRIMITIVE).set(matches!(class.kind, ClassKind::Primitive(_)));
        }
        if let Some(component) = class.component() {
            mirror.protection_domain().set_reference(component.mirror.get(self).protection_domain().reference());
        }
        let metaspace = class.metaspace;
        if metaspace.permanent || metaspace.anchor.if_set().is_some() {
            class.mirror.set(self.keep_in(metaspace, kept)?);
        } else {
            class.mirror.set(self.handle_in(metaspace, kept));
            metaspace.anchor.set(*class.mirror);
        }
        [class.shape].into_iter().chain(class.statics_shape).for_each(|shape| metaspace.hold_by(shape));
        class.shape.vm.mirror.store(class.mirror.address(), Ordering::Release);
        Ok(())
    }

    /// The record of a `java.lang.ClassLoader`, or of the boot loader for null.
    pub fn loader_of(&self, loader: Option<Local>) -> &'static Loader {
        let Some(loader) = loader.map(|loader| loader.get(self)) else { return self.vm.boot_loader };
        // SAFETY: the field is an aligned long that only this function writes.
        let word = unsafe { AtomicI64::from_ptr(loader.field(&LOADER_RECORD).address().as_ptr()) };
        if word.load(Ordering::Acquire) == 0 {
            let _one_at_a_time = self.vm.constraints.lock();
            if word.load(Ordering::Acquire) == 0 {
                let is_built_in = loader.class().loader.is_boot()
                    && loader.class().name.starts_with("jdk/internal/loader/ClassLoaders$");
                let metaspace = if is_built_in { Metaspace::new(true) } else { self.new_metaspace() };
                let handle = self.handle_in(metaspace, loader.keep());
                if !is_built_in {
                    metaspace.anchor.set(handle);
                }
                let record = Loader::new(Some(handle), metaspace);
                if let Some(module) = loader.field(&UNNAMED_MODULE).reference() {
                    record.unnamed_module.object.set(self.handle_in(metaspace, module.keep()));
                }
                word.store(std::ptr::from_ref(record) as i64, Ordering::Release);
            }
        }
        // SAFETY: the word was set above, by this thread or another.
        unsafe { &*(word.load(Ordering::Acquire) as *const Loader) }
    }

    pub fn loader_object(&self, loader: &Loader) -> Option<Local> {
        loader.object.map(|object| object.get(self).keep())
    }
}
