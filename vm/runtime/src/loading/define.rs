//! Deriving a class from a class file (JVMS 5.3.5).

use std::sync::atomic::Ordering;

use heapsmith_classfile::ClassFile;
use heapsmith_gc::ReferenceFields;
use heapsmith_heap_layout::{FieldLayout, Shape, Strength};

use super::candidate::{Candidate, Definition};
use super::members::{DeclaredFields, declared_methods};
use super::{dispatch_tables, subtyping};
use crate::events::ClassStep;
use crate::memory::CLASS_DATA;
use crate::model::{Class, Link, Loader, Metaspace, Module, package_of};
use crate::state::Thread;
use crate::state::error::*;

pub(super) fn shape_table_full() -> Thrown {
    Thrown::new(OUT_OF_MEMORY, SHAPE_TABLE_IS_FULL)
}

impl Thread {
    pub(super) fn module_of_class(&self, loader: &'static Loader, name: &str) -> &'static Module {
        if loader.is_boot() && self.vm.java_base.object.if_set().is_none() {
            return self.vm.java_base;
        }
        loader.packages.lock().get(package_of(name)).copied().unwrap_or(&loader.unnamed_module)
    }

    /// Leaves a local that keeps the class loaded.
    pub fn define(&mut self, mut definition: Definition) -> Result<&'static Class> {
        self.check_native_stack()?;
        if !definition.loader.is_boot() || definition.hidden {
            self.make_room_for_metadata()?;
        }
        let candidate = self.examine(&mut definition)?;
        if !definition.weak {
            return self.define_in(definition.loader.metaspace, &definition, candidate);
        }
        let metaspace = self.new_metaspace();
        self.define_in(metaspace, &definition, candidate).inspect_err(|_| metaspace.abandon())
    }

    fn define_in(
        &mut self,
        metaspace: &'static Metaspace,
        definition: &Definition,
        candidate: Box<Candidate>,
    ) -> Result<&'static Class> {
        // SAFETY: nothing keeps them until the candidate has moved to the metaspace.
        let (loader, (file, name)) = (definition.loader, unsafe { candidate.parts() }?);
        if let Some(known) = loader.loaded(name) {
            return self.on_duplicate(known, loader);
        }
        let key = (std::ptr::from_ref(loader) as usize, name);
        if self.defining.borrow().contains(&key) {
            return throw(CLASS_CIRCULARITY, name);
        }
        self.defining.borrow_mut().push(key);
        let supertypes = self.load_supertypes(loader, file, name);
        self.defining.borrow_mut().pop();
        let (superclass, interfaces) = supertypes?;

        let fields = self.lay_out_fields(definition, file, name, superclass)?;
        let (has_finalizer, strength) = (has_finalizer(file, superclass)?, strength_of(name, loader, superclass));
        let runs = fields.instance.reference_runs(strength.map(|_| self.vm.reference_fields.referent));
        let shape = Shape::instance(fields.instance.instance_size(), runs, strength).ok_or_else(shape_table_full)?;
        let class = Class {
            access: file.access,
            hidden: definition.hidden,
            metaspace,
            file,
            superclass,
            has_finalizer,
            ..Class::outline(name, loader, self.module_of_class(loader, name), shape, fields.instance.clone())
        };
        let checked = self
            .check_supertypes(&class, &interfaces)
            .and_then(|()| dispatch_tables::check_overriding(&class))
            .and_then(|()| self.check_constraints(&class));
        // SAFETY: nothing has seen the shape.
        checked.inspect_err(|_| unsafe { shape.release() })?;

        candidate.move_to(metaspace);
        let class = self.derive(class, interfaces, fields, definition)?;
        self.publish(class, definition)
    }

    /// Threads may race to define a class of the boot loader.
    fn on_duplicate(&self, known: &'static Class, loader: &Loader) -> Result<&'static Class> {
        if loader.is_boot() {
            return Ok(known);
        }
        throw(
            LINKAGE,
            format!("loader {} attempted duplicate class definition for {known}.", self.describe_loader(loader)),
        )
    }

    fn load_supertypes(
        &mut self,
        loader: &'static Loader,
        file: &'static ClassFile,
        name: &str,
    ) -> Result<(Option<&'static Class>, Vec<&'static Class>)> {
        let mut load = |index| self.load_class(loader, file.pool.class_name(index)?);
        let interfaces = file.interfaces.iter().copied().map(&mut load).collect::<Result<_>>()?;
        let is_root = name == "java/lang/Object" && loader.is_boot();
        Ok(((!is_root).then(|| load(file.super_class)).transpose()?, interfaces))
    }

    fn lay_out_fields(
        &self,
        definition: &Definition,
        file: &'static ClassFile,
        name: &str,
        superclass: Option<&Class>,
    ) -> Result<DeclaredFields> {
        let honours_contended = definition.trusted || !self.vm.options.runtime.restrict_contended;
        let empty = FieldLayout::with_packing(self.layout, self.vm.heap.settings().layout.fields);
        let fields = DeclaredFields::lay_out(empty, honours_contended, file, definition, superclass)?;
        if name == "java/lang/ref/Reference" {
            let [referent, next, discovered] = ["referent", "next", "discovered"].map(|name| fields.offset_of(name));
            self.vm.reference_fields.set(ReferenceFields { referent, next, discovered });
        }
        Ok(fields)
    }

    /// Gives the class its place in its metaspace, its interfaces, its members and its tables.
    fn derive(
        &mut self,
        class: Class,
        interfaces: Vec<&'static Class>,
        fields: DeclaredFields,
        definition: &Definition,
    ) -> Result<&'static Class> {
        let (vm, &Class { metaspace, file, superclass, shape, .. }) = (self.vm, &class);
        let mut all_interfaces = superclass.map_or(Vec::new(), |superclass| superclass.all_interfaces.to_vec());
        for interface in interfaces.iter().flat_map(|direct| std::iter::once(direct).chain(direct.all_interfaces)) {
            if !all_interfaces.contains(interface) {
                all_interfaces.push(interface);
            }
        }
        let class = metaspace.arena.keep(Class {
            interfaces: metaspace.arena.keep_all(interfaces),
            all_interfaces: metaspace.arena.keep_all(all_interfaces),
            statics_shape: fields.statics_shape()?,
            ..class
        });
        metaspace.shapes.lock().extend([shape].into_iter().chain(class.statics_shape));
        shape.vm.bias_epoch.store(vm.options.runtime.biased_locking.into(), Ordering::Relaxed);
        subtyping::link(class, superclass, class.all_interfaces);
        class.fields.set(fields.into_fields(class));
        let entry = vm.tier.interpreter_entry();
        let mut methods = declared_methods(class, definition.trusted, entry)?;
        methods.iter_mut().for_each(|method| method.hints.watched = vm.oracle.is_some());
        if let Some((_, traced)) =
            vm.options.runtime.trace.rsplit_once('.').filter(|(owner, _)| *owner == class.to_string())
        {
            for method in methods.iter_mut().filter(|method| method.name == traced) {
                (method.hints.traced, method.hints.dont_inline) = (true, true);
            }
        }
        dispatch_tables::link(class, methods, entry);
        if definition.hidden {
            class
                .link(file.this_class)
                .expect("the name was read")
                .get_or_init(|| metaspace.arena.keep(Link::Class(class)));
            class.nest_host.get_or_init(|| definition.nest_host.unwrap_or(class));
        }
        Ok(class)
    }

    /// Makes the class known. If the boot loader has got one of this name meanwhile, that one is the result.
    fn publish(&mut self, class: &'static Class, definition: &Definition) -> Result<&'static Class> {
        if self.vm.core.if_set().is_some() {
            self.create_objects(class)?;
            definition.nest_host.map_or(Ok(()), |host| self.depend_on(class.metaspace, host))?;
            let mirror = class.mirror.get(self);
            mirror.protection_domain().set_local(definition.protection_domain);
            mirror.field(&CLASS_DATA).set_local(definition.class_data);
        }
        self.vm.classes.lock().push(class);
        for supertype in class.interfaces.iter().chain(class.superclass.filter(|_| !class.is_interface()).iter()) {
            supertype.subtypes.lock().push(class);
        }
        self.vm.tier.on_class_defined(self, class);
        if !class.hidden {
            let known = self.record_class(class.loader, class)?;
            if known != class {
                return self.on_duplicate(known, class.loader);
            }
            if let Some(loader) = self.loader_object(class.loader) {
                self.send(loader, "addClass", "(Ljava/lang/Class;)V", &[self.mirror(class).into()])?;
            }
        }
        self.announce(class, ClassStep::Loaded);
        if self.vm.options.runtime.verbose_class {
            let source = match &class.module.name {
                Some(module) if class.loader.is_boot() && !class.hidden => format!("jrt:/{module}"),
                _ => format!("loader {}", self.describe_loader(class.loader)),
            };
            self.vm.log_class("load", format_args!("{class} source: {source}"));
        }
        Ok(class)
    }

    /// Allocates the class's mirror, and the object that holds its static fields.
    pub fn create_objects(&mut self, class: &'static Class) -> Result<()> {
        self.create_mirror(class)?;
        if let Some(shape) = class.statics_shape {
            subtyping::disguise(shape, self.vm.core.object);
            let statics = self.allocate_local(shape, 0)?;
            class.statics.set(self.keep_in(class.metaspace, statics)?);
        }
        Ok(())
    }
}

fn strength_of(name: &str, loader: &Loader, superclass: Option<&Class>) -> Option<Strength> {
    match (name.strip_prefix("java/lang/ref/").filter(|_| loader.is_boot()), superclass?.shape.kind) {
        (Some("SoftReference"), _) => Some(Strength::Soft),
        (Some("WeakReference"), _) => Some(Strength::Weak),
        (Some("FinalReference"), _) => Some(Strength::Final),
        (Some("PhantomReference"), _) => Some(Strength::Phantom),
        (_, heapsmith_heap_layout::ShapeKind::Weak(inherited)) => Some(inherited),
        _ => None,
    }
}

/// Whether `finalize` does anything but return.
fn has_finalizer(file: &ClassFile, superclass: Option<&Class>) -> Result<bool> {
    const RETURN: u8 = 177;
    let pool = &file.pool;
    let declared = file
        .methods
        .iter()
        .find(|method| pool.utf8(method.name) == Ok("finalize") && pool.utf8(method.descriptor) == Ok("()V"));
    Ok(match declared {
        Some(method) => method.attributes.code(pool)?.is_none_or(|code| *code.bytes != [RETURN]),
        None => superclass.is_some_and(|superclass| superclass.has_finalizer),
    })
}
