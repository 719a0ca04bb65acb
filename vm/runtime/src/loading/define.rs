//! Deriving a class from a class file (JVMS 5.3.5).

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering};

use heapsmith_classfile::{ClassFile, access};
use heapsmith_gc::ReferenceFields;
use heapsmith_heap_layout::{FieldLayout, Shape, Strength};

use super::members::{DeclaredFields, declared_methods};
use super::{dispatch_tables, subtyping};
use crate::events::ClassStep;
use crate::memory::CLASS_DATA;
use crate::model::{Class, Global, Link, Loader, Metaspace, Module, package_of};
use crate::state::error::*;
use crate::state::{Local, Thread};

pub const PLATFORM_LOADER: &str = "jdk/internal/loader/ClassLoaders$PlatformClassLoader";
const MIN_VERSION: u16 = 45;
/// From version 56 on, the minor version is zero, or this for a class that uses preview features.
const PREVIEW: u16 = 0xffff;

pub struct Definition<'a> {
    pub loader: &'static Loader,
    pub bytes: Cow<'static, [u8]>,
    /// The name that the class must have, or for a hidden class the name to give it.
    pub name: Option<&'a str>,
    pub hidden: bool,
    /// A hidden class that may be unloaded before its loader is.
    pub weak: bool,
    /// Whether the JDK's annotations for the VM count, though the loader is not the boot loader.
    pub trusted: bool,
    /// Of a hidden class that joins a nest.
    pub nest_host: Option<&'static Class>,
    pub protection_domain: Option<Local>,
    pub class_data: Option<Local>,
}

impl Definition<'_> {
    pub fn new(loader: &'static Loader, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        let trusted = loader.is_boot();
        Definition {
            loader,
            bytes: bytes.into(),
            name: None,
            hidden: false,
            weak: false,
            trusted,
            nest_host: None,
            protection_domain: None,
            class_data: None,
        }
    }
}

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
    pub fn define(&mut self, definition: Definition) -> Result<&'static Class> {
        self.check_native_stack()?;
        if !definition.loader.is_boot() || definition.hidden {
            self.make_room_for_metadata()?;
        }
        if !definition.weak {
            return self.define_in(definition.loader.metaspace, &definition);
        }
        let metaspace = self.new_metaspace();
        self.define_in(metaspace, &definition).inspect_err(|_| metaspace.abandon())
    }

    fn define_in(&mut self, metaspace: &'static Metaspace, definition: &Definition) -> Result<&'static Class> {
        let loader = definition.loader;
        let in_file = |error| {
            Thrown::new(CLASS_FORMAT, format!("{error} in class file {}", definition.name.unwrap_or("<Unknown>")))
        };
        let bytes = match definition.bytes {
            Cow::Borrowed(mapped) => mapped,
            Cow::Owned(ref bytes) => metaspace.arena.keep_all(bytes.iter().copied()),
        };
        let file = metaspace.arena.keep(ClassFile::parse(bytes).map_err(in_file)?);
        metaspace.arena.charge(file.pool.size());
        self.check_version(file)?;
        if self.distrusts(loader) {
            file.check_format().map_err(in_file)?;
        }
        let name = checked_name(file, definition, metaspace)?;

        self.check_package(loader, name)?;

        let key = (std::ptr::from_ref(loader) as usize, name);
        if self.defining.borrow().contains(&key) {
            return throw(CLASS_CIRCULARITY, name);
        }
        self.defining.borrow_mut().push(key);
        let supertypes = self.load_supertypes(loader, file, name);
        self.defining.borrow_mut().pop();
        let (superclass, interfaces) = supertypes?;

        let class = self.derive(definition, metaspace, file, name, superclass, interfaces)?;
        self.publish(class, definition)
    }

    fn check_version(&self, file: &ClassFile) -> Result<()> {
        let (major, minor, release) = (file.major_version, file.minor_version, self.vm.release);
        let (feature, newest) = (release.feature, release.class_version());
        let advice = match (major, minor) {
            _ if major > newest => format!(
                "JDK {feature} runs versions up to {newest}.0; compile it with --release {feature}, or use a newer JDK"
            ),
            (MIN_VERSION..56, _) | (56.., 0) => return Ok(()),
            (_, PREVIEW) if major == newest && self.vm.options.enable_preview => return Ok(()),
            (_, PREVIEW) if major == newest => "it uses preview features; run it with --enable-preview".into(),
            _ => format!("JDK {feature} does not know that version"),
        };
        throw(
            "java/lang/UnsupportedClassVersionError",
            format!("{} has class file version {major}.{minor}: {advice}", file.name()?),
        )
    }

    /// The VM relies on a name in these packages meaning one class everywhere. Java checks only a name that it is told.
    fn check_package(&self, loader: &Loader, name: &str) -> Result<()> {
        let is_platform = |object: Global| object.get(self).class().name == PLATFORM_LOADER;
        if name.starts_with("java/") && !loader.object.is_none_or(is_platform) {
            let (loader, package) = (self.describe_loader(loader), package_of(name).replace('/', "."));
            return throw(
                "java/lang/SecurityException",
                format!("loader {loader} may not define a class in {package}"),
            );
        }
        Ok(())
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

    fn derive(
        &mut self,
        definition: &Definition,
        metaspace: &'static Metaspace,
        file: &'static ClassFile,
        name: &'static str,
        superclass: Option<&'static Class>,
        interfaces: Vec<&'static Class>,
    ) -> Result<&'static Class> {
        let (vm, loader) = (self.vm, definition.loader);
        let honours_contended = definition.trusted || !vm.options.runtime.restrict_contended;
        let empty = FieldLayout::with_packing(self.layout, vm.heap.settings().layout.fields);
        let fields = DeclaredFields::lay_out(empty, honours_contended, file, definition, superclass)?;
        if name == "java/lang/ref/Reference" && loader.is_boot() {
            let [referent, next, discovered] = ["referent", "next", "discovered"].map(|name| fields.offset_of(name));
            vm.reference_fields.set(ReferenceFields { referent, next, discovered });
        }
        let strength = strength_of(name, loader, superclass);
        let runs = fields.instance.reference_runs(strength.map(|_| vm.reference_fields.referent));
        let shape = Shape::instance(fields.instance.instance_size(), runs, strength).ok_or_else(shape_table_full)?;

        let mut all_interfaces = superclass.map_or(Vec::new(), |superclass| superclass.all_interfaces.to_vec());
        for interface in interfaces.iter().flat_map(|direct| std::iter::once(direct).chain(direct.all_interfaces)) {
            if !all_interfaces.contains(interface) {
                all_interfaces.push(interface);
            }
        }
        let class = metaspace.arena.keep(Class {
            access: file.access,
            hidden: definition.hidden,
            metaspace,
            file,
            superclass,
            interfaces: metaspace.arena.keep_all(interfaces),
            all_interfaces: metaspace.arena.keep_all(all_interfaces),
            has_finalizer: has_finalizer(file, superclass)?,
            statics_shape: fields.statics_shape()?,
            ..Class::outline(name, loader, self.module_of_class(loader, name), shape, fields.instance.clone())
        });
        metaspace.shapes.lock().extend([class.shape].into_iter().chain(class.statics_shape));
        shape.vm.bias_epoch.store(vm.options.runtime.biased_locking.into(), Ordering::Relaxed);
        subtyping::link(class, superclass, class.all_interfaces);
        self.check_supertypes(class)?;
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
        dispatch_tables::link(class, methods, entry)?;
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
            if known != class && class.loader.is_boot() {
                return Ok(known);
            } else if known != class {
                let loader = self.describe_loader(class.loader);
                return throw(LINKAGE, format!("loader {loader} attempted duplicate class definition for {class}."));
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

fn checked_name(
    file: &'static ClassFile,
    definition: &Definition,
    metaspace: &'static Metaspace,
) -> Result<&'static str> {
    static HIDDEN_CLASSES: AtomicU64 = AtomicU64::new(1);
    let name = file.name()?;
    if file.access & access::MODULE != 0 && file.major_version >= 53 {
        return throw(NO_CLASS_DEF_FOUND, format!("{name} is not a class because access_flag ACC_MODULE is set"));
    }
    match definition.name {
        _ if definition.hidden => {
            let number = HIDDEN_CLASSES.fetch_add(1, Ordering::Relaxed);
            Ok(metaspace.arena.keep_str(&format!("{}+{number:#018x}", definition.name.unwrap_or(name))))
        }
        Some(wanted) if wanted != name => throw(NO_CLASS_DEF_FOUND, format!("{name} (wrong name: {wanted})")),
        _ => Ok(name),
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
