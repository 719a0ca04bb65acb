//! Java exceptions as Rust errors.
//!
//! Raising one takes no thread and allocates nothing on the heap: the exception object is made by whoever hands it to
//! Java code.

use heapsmith_classfile::FormatError;

use crate::model::Class;

pub type Result<T> = std::result::Result<T, Thrown>;

/// An exception whose object does not exist yet.
#[derive(Debug)]
pub struct Raised {
    pub class: &'static str,
    pub message: Option<String>,
}

#[derive(Debug)]
pub enum Thrown {
    /// The object is in the thread's `exception`.
    Pending,
    Raised(Box<Raised>),
}

impl Thrown {
    #[cold]
    pub fn new(class: &'static str, message: impl Into<String>) -> Thrown {
        Thrown::Raised(Box::new(Raised { class, message: Some(message.into()) }))
    }

    /// With no message.
    #[cold]
    pub fn plain(class: &'static str) -> Thrown {
        Thrown::Raised(Box::new(Raised { class, message: None }))
    }

    #[cold]
    pub fn null_pointer() -> Thrown {
        Thrown::plain(NULL_POINTER)
    }

    #[cold]
    pub fn out_of_bounds(index: i32, length: usize) -> Thrown {
        Thrown::new(ARRAY_INDEX, format!("Index {index} out of bounds for length {length}"))
    }

    #[cold]
    pub fn division_by_zero() -> Thrown {
        Thrown::new("java/lang/ArithmeticException", "/ by zero")
    }

    #[cold]
    pub fn negative_length(length: i32) -> Thrown {
        Thrown::new("java/lang/NegativeArraySizeException", length.to_string())
    }

    /// An array cannot hold an instance of this class.
    #[cold]
    pub fn cannot_store(class: &Class) -> Thrown {
        Thrown::new(ARRAY_STORE, class.to_string())
    }

    #[cold]
    pub fn does_not_implement(class: &Class, interface: &Class) -> Thrown {
        Thrown::new(
            INCOMPATIBLE_CLASS_CHANGE,
            format!("Class {class} does not implement the requested interface {interface}"),
        )
    }
}

pub fn throw<T>(class: &'static str, message: impl Into<String>) -> Result<T> {
    Err(Thrown::new(class, message))
}

impl From<FormatError> for Thrown {
    fn from(error: FormatError) -> Thrown {
        Thrown::new(CLASS_FORMAT, error.0)
    }
}

impl From<heapsmith_gc::OutOfMemory> for Thrown {
    fn from(_: heapsmith_gc::OutOfMemory) -> Thrown {
        Thrown::new(OUT_OF_MEMORY, HEAP_IS_FULL)
    }
}

pub const HEAP_IS_FULL: &str = "Java heap space";
pub const SHAPE_TABLE_IS_FULL: &str = "Compressed class space";
pub const METASPACE_IS_FULL: &str = "Metaspace";

pub const ABSTRACT_METHOD: &str = "java/lang/AbstractMethodError";
pub const ARRAY_INDEX: &str = "java/lang/ArrayIndexOutOfBoundsException";
pub const ARRAY_STORE: &str = "java/lang/ArrayStoreException";
pub const CLASS_CAST: &str = "java/lang/ClassCastException";
pub const CLASS_CIRCULARITY: &str = "java/lang/ClassCircularityError";
pub const CLASS_FORMAT: &str = "java/lang/ClassFormatError";
pub const CLASS_NOT_FOUND: &str = "java/lang/ClassNotFoundException";
pub const CLONE_NOT_SUPPORTED: &str = "java/lang/CloneNotSupportedException";
pub const ILLEGAL_ACCESS: &str = "java/lang/IllegalAccessError";
pub const ILLEGAL_ARGUMENT: &str = "java/lang/IllegalArgumentException";
pub const ILLEGAL_MONITOR_STATE: &str = "java/lang/IllegalMonitorStateException";
pub const INCOMPATIBLE_CLASS_CHANGE: &str = "java/lang/IncompatibleClassChangeError";
pub const INSTANTIATION_ERROR: &str = "java/lang/InstantiationError";
pub const INTERNAL: &str = "java/lang/InternalError";
pub const INTERRUPTED: &str = "java/lang/InterruptedException";
pub const LINKAGE: &str = "java/lang/LinkageError";
pub const NO_CLASS_DEF_FOUND: &str = "java/lang/NoClassDefFoundError";
pub const NO_SUCH_FIELD: &str = "java/lang/NoSuchFieldError";
pub const NO_SUCH_METHOD: &str = "java/lang/NoSuchMethodError";
pub const NULL_POINTER: &str = "java/lang/NullPointerException";
pub const OUT_OF_MEMORY: &str = "java/lang/OutOfMemoryError";
pub const STACK_OVERFLOW: &str = "java/lang/StackOverflowError";
pub const UNSATISFIED_LINK: &str = "java/lang/UnsatisfiedLinkError";
pub const UNSUPPORTED_OPERATION: &str = "java/lang/UnsupportedOperationException";
pub const VERIFY: &str = "java/lang/VerifyError";
