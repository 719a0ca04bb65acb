//! Methods.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicUsize};

use heapsmith_classfile::{Attributes, BasicType, Kind, Signature, access};

use super::{Body, Class};

/// How a call finds the method that runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    /// It is this method: static, private, a constructor, or final and in no vtable.
    Direct,
    /// An index in the receiver's vtable.
    Virtual(u32),
    /// An index in the receiver's itable block for this method's interface.
    Interface(u32),
}

/// What happens when a method is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Behaviour {
    Bytecode,
    Native,
    Abstract,
    /// Stands in an itable for several default methods of which none is the most specific.
    ConflictingDefaults,
    /// Stands in an itable for an implementation that is not public.
    NotPublic,
    /// Calls `form.vmentry` of the method handle that is its receiver.
    InvokeBasic,
    /// Calls the target of the `MemberName` that is its last argument, with the others.
    LinkTo {
        dispatches: bool,
    },
}

/// The JDK's annotations for the VM. They count only in trusted classes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    /// Left out of stack traces.
    pub hidden: bool,
    pub lambda_form: bool,
    pub caller_sensitive: bool,
    pub force_inline: bool,
    pub dont_inline: bool,
    /// Not an annotation: `runtime.trace` names the method.
    pub traced: bool,
    /// Not an annotation: the oracle hears when its frames begin and end.
    pub watched: bool,
}

#[repr(C)]
pub struct Method {
    /// What compiled code calls. Always the first word.
    pub entry: AtomicUsize,
    /// Not zero while there is compiled code. The word's meaning is the compiled tier's own.
    pub compiled: AtomicUsize,
    /// The interpreter's first operation, or zero before decoding and for a method without bytecode.
    pub start: AtomicUsize,
    /// The interpreter slots of a frame. Before decoding, those of the arguments.
    pub frame_slots: AtomicU32,
    /// Interpreted calls. Both counters wrap, and lose counts in a race.
    pub calls: AtomicU32,
    /// Interpreted trips through loop headers.
    pub loop_trips: AtomicU32,
    /// The half-life, counted from the start of the VM, in which those two were last decayed.
    pub counted_in: AtomicU16,
    /// A hash of the name and descriptor.
    pub selector: u32,
    /// The receiver included.
    pub argument_slots: u16,
    pub access: u16,
    pub result: BasicType,
    pub behaviour: Behaviour,
    pub hints: Hints,
    pub dispatch: Dispatch,
    pub class: &'static Class,
    pub name: &'static str,
    pub descriptor: &'static str,
    pub attributes: Attributes<'static>,
    /// Made on the first call.
    pub body: OnceLock<&'static Body>,
    /// The address of the `Native` that a native method is bound to, or zero.
    pub native: AtomicUsize,
}

pub fn selector(name: &str, descriptor: &str) -> u32 {
    rustc_hash::FxBuildHasher.hash_one((name, descriptor)) as u32
}

impl Method {
    /// A method with direct dispatch and no attributes, or `None` if the descriptor is malformed.
    pub fn new(
        class: &'static Class,
        name: &'static str,
        descriptor: &'static str,
        access: u16,
        behaviour: Behaviour,
        entry: usize,
    ) -> Option<Method> {
        let signature = Signature::parse(descriptor)?;
        let argument_slots =
            u8::try_from(signature.parameter_slots + usize::from(access & access::STATIC == 0)).ok()?;
        Some(Method {
            entry: AtomicUsize::new(entry),
            compiled: AtomicUsize::new(0),
            start: AtomicUsize::new(0),
            frame_slots: AtomicU32::new(argument_slots.into()),
            calls: AtomicU32::new(0),
            loop_trips: AtomicU32::new(0),
            counted_in: AtomicU16::new(0),
            selector: selector(name, descriptor),
            argument_slots: argument_slots.into(),
            access,
            result: signature.result_type(),
            behaviour,
            hints: Hints::default(),
            dispatch: Dispatch::Direct,
            class,
            name,
            descriptor,
            attributes: Attributes::default(),
            body: OnceLock::new(),
            native: AtomicUsize::new(0),
        })
    }

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    /// # Safety
    /// `address` came from [`Method::address`].
    #[inline(always)]
    pub unsafe fn from_address(address: usize) -> &'static Method {
        // SAFETY: the caller's promise.
        unsafe { &*(address as *const Method) }
    }

    /// Whether any of these access flags is set.
    #[inline]
    pub fn has(&self, flags: u16) -> bool {
        self.access & flags != 0
    }

    pub fn is_static(&self) -> bool {
        self.has(access::STATIC)
    }

    pub fn is_synchronized(&self) -> bool {
        self.has(access::SYNCHRONIZED)
    }

    pub fn is_constructor(&self) -> bool {
        self.name == "<init>"
    }

    /// Whether it can override a method, or be overridden unless it is final.
    pub fn is_virtual(&self) -> bool {
        !self.has(access::STATIC | access::PRIVATE) && !self.name.starts_with('<')
    }

    #[inline]
    pub fn matches(&self, other: &Method) -> bool {
        self.selector == other.selector && self.name == other.name && self.descriptor == other.descriptor
    }

    /// Whether its frames only pass a call on, for reflection or for a method handle.
    pub fn passes_calls_on(&self) -> bool {
        let is_accessor =
            |class: &Class| class.loader.is_boot() && class.name == "jdk/internal/reflect/MethodAccessorImpl";
        self.hints.lambda_form
            || self.name == "invoke" && self.class.name == "java/lang/reflect/Method"
            || self.class.ancestry().any(is_accessor)
    }

    pub fn signature(&self) -> Signature<'static> {
        Signature::parse(self.descriptor).expect("checked when the method was made")
    }

    /// The receiver's, if there is one, and the parameters'.
    pub fn argument_kinds(&self) -> impl Iterator<Item = Kind> + use<> {
        (!self.is_static()).then_some(Kind::Reference).into_iter().chain(self.signature().parameter_kinds())
    }

    pub fn line_number(&self, bci: u16) -> Option<u16> {
        self.body.get()?.code.line_number(&self.class.file.pool, bci)
    }
}

impl PartialEq for Method {
    fn eq(&self, other: &Method) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}{}", self.class, self.name, self.descriptor)
    }
}
