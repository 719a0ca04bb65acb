//! Classes, interfaces, arrays and primitive types.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};

use heapsmith_classfile::{BasicType, ClassFile, InnerClass, access};
use heapsmith_heap_layout::{FieldLayout, Shape, VmWords};
use once_cell::race::OnceRef;
use parking_lot::Mutex;

use super::{Field, Global, Late, Link, Loader, Metaspace, Method, Module};

#[derive(Clone, Copy)]
pub enum ClassKind {
    /// A class or an interface.
    Instance,
    Array {
        component: &'static Class,
    },
    Primitive(BasicType),
}

/// JVMS 5.5.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Initialisation {
    NotStarted,
    Running,
    Failed,
    Done,
}

pub struct Class {
    /// With slashes, as in a class file. A hidden class's name ends in `+0x` and a number.
    pub name: &'static str,
    pub kind: ClassKind,
    pub access: u16,
    pub hidden: bool,
    pub loader: &'static Loader,
    /// Its loader's, or for a hidden class perhaps its own.
    pub metaspace: &'static Metaspace,
    pub module: &'static Module,
    /// Empty for arrays and primitive types.
    pub file: &'static ClassFile<'static>,
    /// `Object` for an interface or an array.
    pub superclass: Option<&'static Class>,
    pub interfaces: &'static [&'static Class],
    /// Direct and inherited, each once.
    pub all_interfaces: &'static [&'static Class],
    /// Every class has one, even if it has no instances, because subtype tests use it.
    pub shape: &'static Shape,
    pub field_layout: FieldLayout,
    /// That of `statics`, which passes for a plain `Object`.
    pub statics_shape: Option<&'static Shape>,
    pub has_finalizer: bool,

    /// Those that it declares, in the file's order, and then the injected ones.
    pub fields: Late<&'static [Field]>,
    pub methods: Late<&'static [Method]>,
    /// The virtual methods.
    pub vtable: Late<&'static [&'static Method]>,
    /// The `java.lang.Class`.
    pub mirror: Late<Global>,
    /// The object that holds the static fields, if there are any.
    pub statics: Late<Global>,

    /// What each entry of the constant pool has resolved to.
    pub links: OnceLock<Box<[OnceRef<'static, Link>]>>,
    pub modifiers: OnceLock<u16>,
    pub nest_host: OnceLock<&'static Class>,
    pub array_class: OnceLock<&'static Class>,
    /// The direct subclasses, or an interface's direct implementors and subinterfaces.
    pub subtypes: Mutex<Vec<&'static Class>>,
    /// How many pauses it has taken to revoke biases of its instances.
    pub revocations: AtomicU32,
    pub linked: AtomicBool,
    pub initialisation: AtomicU8,
    /// The address of the thread that runs the initialiser.
    pub initialiser: AtomicUsize,
    /// What its initialisation threw, in words.
    pub failure: OnceRef<'static, String>,
}

/// Of a name with slashes.
pub fn package_of(class_name: &str) -> &str {
    class_name.rsplit_once('/').map_or("", |(package, _)| package)
}

impl Class {
    /// A class with no supertypes, members or file, for the caller to fill in.
    pub fn outline(
        name: &'static str,
        loader: &'static Loader,
        module: &'static Module,
        shape: &'static Shape,
        field_layout: FieldLayout,
    ) -> Class {
        static NO_FILE: LazyLock<ClassFile> = LazyLock::new(ClassFile::default);
        Class {
            name,
            kind: ClassKind::Instance,
            access: access::PUBLIC | access::FINAL | access::ABSTRACT,
            hidden: false,
            loader,
            metaspace: loader.metaspace,
            module,
            file: &NO_FILE,
            superclass: None,
            interfaces: &[],
            all_interfaces: &[],
            shape,
            field_layout,
            has_finalizer: false,
            fields: Late::new(),
            methods: Late::new(),
            vtable: Late::new(),
            mirror: Late::new(),
            statics: Late::new(),
            statics_shape: None,
            links: Default::default(),
            modifiers: Default::default(),
            nest_host: Default::default(),
            array_class: Default::default(),
            subtypes: Default::default(),
            revocations: Default::default(),
            linked: Default::default(),
            initialisation: Default::default(),
            initialiser: Default::default(),
            failure: Default::default(),
        }
    }

    #[inline(always)]
    pub fn of(shape: &Shape) -> &'static Class {
        // SAFETY: a shape gets its class before any object or profile names it.
        unsafe { Class::from_address(shape.vm.class.load(Ordering::Relaxed)) }
    }

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    /// # Safety
    /// `address` came from [`Class::address`].
    #[inline(always)]
    pub unsafe fn from_address(address: usize) -> &'static Class {
        // SAFETY: the caller's promise.
        unsafe { &*(address as *const Class) }
    }

    /// Whether any of these access flags is set.
    pub fn has(&self, flags: u16) -> bool {
        self.access & flags != 0
    }

    pub fn is_interface(&self) -> bool {
        self.has(access::INTERFACE)
    }

    /// Whether it is neither an array nor a primitive type.
    pub fn has_file(&self) -> bool {
        matches!(self.kind, ClassKind::Instance)
    }

    pub fn is_record(&self) -> bool {
        self.has(access::FINAL)
            && self.superclass.is_some_and(|superclass| superclass.name == "java/lang/Record")
            && self.attribute("Record").is_some()
    }

    pub fn attribute(&self, name: &str) -> Option<&'static [u8]> {
        self.file.attributes.find(&self.file.pool, name)
    }

    /// The type of a variable of this class.
    pub fn basic_type(&self) -> BasicType {
        match self.kind {
            ClassKind::Primitive(basic_type) => basic_type,
            _ => BasicType::Reference,
        }
    }

    pub fn component(&self) -> Option<&'static Class> {
        match self.kind {
            ClassKind::Array { component } => Some(component),
            _ => None,
        }
    }

    /// The class itself, or what an array holds in its last dimension.
    pub fn innermost(&'static self) -> &'static Class {
        self.component().map_or(self, Class::innermost)
    }

    pub fn descriptor(&self) -> String {
        match self.kind {
            ClassKind::Instance => format!("L{};", self.name),
            ClassKind::Array { .. } => self.name.into(),
            ClassKind::Primitive(basic_type) => basic_type.letter().into(),
        }
    }

    pub fn package(&self) -> &'static str {
        package_of(self.name)
    }

    pub fn shares_package_with(&self, other: &Class) -> bool {
        std::ptr::eq(self.loader, other.loader) && self.package() == other.package()
    }

    pub fn initialisation(&self) -> Initialisation {
        use Initialisation::*;
        [NotStarted, Running, Failed, Done][usize::from(self.initialisation.load(Ordering::Acquire) & 3)]
    }

    #[inline]
    pub fn is_initialised(&self) -> bool {
        self.initialisation() == Initialisation::Done
    }

    /// This class, and then each superclass.
    pub fn ancestry(&self) -> impl Iterator<Item = &Class> {
        std::iter::successors(Some(self), |class| class.superclass)
    }

    #[inline]
    pub fn is_subtype_of(&self, other: &Class) -> bool {
        Class::is_subshape(self.shape, other.shape)
    }

    #[inline(always)]
    pub fn is_subshape(shape: &Shape, of: &Shape) -> bool {
        let wanted = of.address().0 as u32;
        let index = of.vm.display_index.load(Ordering::Relaxed) as usize;
        if index < VmWords::DISPLAY_LENGTH {
            return shape.vm.display[index].load(Ordering::Relaxed) == wanted;
        }
        Class::secondary_supers(shape).any(|candidate| candidate == wanted)
    }

    pub fn secondary_supers(shape: &Shape) -> impl Iterator<Item = u32> {
        let list = shape.vm.secondary_supers.load(Ordering::Relaxed) as *const u32;
        // SAFETY: the list ends in a zero, and nothing after it is read.
        (0..).map(move |index| unsafe { *list.add(index) }).take_while(|&shape| shape != 0)
    }

    /// Where the resolution of a constant-pool entry is kept.
    pub fn link(&self, index: u16) -> Option<&OnceRef<'static, Link>> {
        let links = self.links.get_or_init(|| (0..self.file.pool.count()).map(|_| OnceRef::new()).collect());
        links.get(usize::from(index))
    }

    /// The entry for the class itself in its list of inner classes.
    pub fn as_inner_class(&self) -> Option<InnerClass> {
        let (entries, name) = (self.file.attributes.inner_classes(&self.file.pool).ok()?, Ok(self.name));
        entries.into_iter().find(|entry| self.file.pool.class_name(entry.inner) == name)
    }

    /// As `Class.getModifiers` gives them.
    pub fn modifiers(&self) -> u16 {
        const VISIBILITY: u16 = access::PUBLIC | access::PRIVATE | access::PROTECTED;
        *self.modifiers.get_or_init(|| match self.kind {
            ClassKind::Array { component } => component.modifiers() & VISIBILITY | access::ABSTRACT | access::FINAL,
            _ => self.as_inner_class().map_or(self.access, |entry| entry.access) & !access::SUPER & 0x7fff,
        })
    }

    pub fn source_file(&self) -> Option<&'static str> {
        let pool = &self.file.pool;
        pool.utf8(self.file.attributes.index(pool, "SourceFile").ok()??).ok()
    }
}

impl PartialEq for Class {
    fn eq(&self, other: &Class) -> bool {
        std::ptr::eq(self, other)
    }
}

/// As `Class.getName` gives it.
impl fmt::Display for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let dotted = self.name.replace('/', ".");
        match dotted.rsplit_once('+').filter(|_| self.hidden) {
            Some((name, suffix)) => write!(formatter, "{name}/{suffix}"),
            None => formatter.write_str(&dotted),
        }
    }
}
