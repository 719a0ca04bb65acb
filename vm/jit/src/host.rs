//! All that the compiler may ask of its VM.
//!
//! One host serves one compilation. Its answers never make the VM load, link or run anything.

use heapsmith_classfile::{BasicType, Code, ConstantPool, Kind, Signature, access};
use heapsmith_heap_layout::{Layout, Storage};

use crate::Counting;
pub use crate::ir::Site;
use crate::ir::{
    Access, Callee, Contents, FieldSlot, Location, MethodId, ObjectHandle, Operation, Order, Reason, ShapeId, Type,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Literal {
    /// Of an `Int` or a `Float`, only the lower half counts.
    Bits(i64),
    Object(ObjectHandle),
}

/// How a method's calls have been marked by the class library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InliningHint {
    None,
    Always,
    Never,
}

#[derive(Clone, Copy)]
pub struct MethodInfo {
    pub class: ShapeId,
    /// With slashes.
    pub class_name: &'static str,
    pub name: &'static str,
    pub descriptor: &'static str,
    pub access: u16,
    /// Whether it belongs to the class library's boot loader, so that its name says what it does.
    pub trusted: bool,
    pub hint: InliningHint,
    /// `None` for a method that has no bytecode, or has never run.
    pub code: Option<&'static Code<'static>>,
    pub pool: &'static ConstantPool<'static>,
    /// How a call that names it finds the method that runs.
    pub dispatch: Callee,
}

impl MethodInfo {
    pub fn has(&self, flags: u16) -> bool {
        self.access & flags != 0
    }

    pub fn signature(&self) -> Signature<'static> {
        Signature::parse(self.descriptor).expect("a loaded method's descriptor is valid")
    }

    /// The receiver's, if there is one, and the parameters'.
    pub fn argument_kinds(&self) -> impl Iterator<Item = Kind> + use<> {
        let receiver = (!self.has(access::STATIC)).then_some(Kind::Reference);
        receiver.into_iter().chain(self.signature().parameter_kinds())
    }

    pub fn result_type(&self) -> Type {
        self.signature().result_type().kind().map_or(Type::Void, Type::from)
    }

    /// `Class.method:line`, or `Class.method@bci` if there are no line numbers.
    pub fn place(&self, bci: u16) -> String {
        match self.code.and_then(|code| code.line_number(self.pool, bci)) {
            Some(line) => format!("{}:{line}", self.full_name()),
            None => format!("{}@{bci}", self.full_name()),
        }
    }

    /// As logs show it.
    pub fn full_name(&self) -> String {
        format!("{}.{}", self.class_name.replace('/', "."), self.name)
    }
}

#[derive(Clone, Copy)]
pub struct ClassInfo {
    pub name: &'static str,
    pub is_interface: bool,
    pub is_primitive: bool,
    /// Whether it can have no subtype but itself.
    pub is_leaf: bool,
    /// Whether it is a class that `new` accepts.
    pub is_concrete: bool,
    pub is_initialised: bool,
    pub has_finalizer: bool,
    /// The class and the type of an array's elements.
    pub element: Option<(ShapeId, BasicType)>,
    /// The class of its arrays, if that has been made.
    pub array: Option<ShapeId>,
    pub mirror: ObjectHandle,
}

#[derive(Clone, Copy)]
pub struct FieldInfo {
    pub holder: ShapeId,
    pub descriptor: &'static str,
    pub offset: u32,
    pub storage: Storage,
    /// The object that holds it, if it is static.
    pub statics: Option<ObjectHandle>,
    pub is_final: bool,
    /// Whether it is an instance field that nothing changes after its constructor, not even reflection.
    pub is_immutable: bool,
    pub is_volatile: bool,
    /// Whether it is the referent of a `java.lang.ref.Reference`.
    pub is_referent: bool,
}

impl FieldInfo {
    pub fn access(&self) -> Access {
        let location = match self {
            FieldInfo { is_referent: true, .. } => Location::Referent,
            FieldInfo { is_immutable: true, .. } => Location::Immutable,
            _ => Location::Field(self.holder.bits() as u32),
        };
        let order = if self.is_volatile { Order::Volatile } else { Order::Plain };
        Access { order, ..Access::at(self.offset as i32, self.storage, location) }
    }

    pub fn slot(&self) -> FieldSlot {
        FieldSlot { offset: self.offset, storage: self.storage }
    }
}

/// What an instruction's symbolic reference has resolved to.
#[derive(Clone, Copy)]
pub enum Link {
    /// For an instruction that allocates an array, the class of the array.
    Class(ShapeId),
    Field(FieldInfo),
    Method(MethodId),
    /// A static call with the instruction's arguments and then the appendix.
    Adapter {
        target: MethodId,
        appendix: Option<ObjectHandle>,
    },
    Literal(Literal),
}

/// The classes that a call, a type test or an array store has met.
#[derive(Clone, Debug, Default)]
pub struct TypeProfile {
    /// The commonest first.
    pub classes: Vec<(ShapeId, u32)>,
    pub others: u32,
    pub null_seen: bool,
}

/// Static methods of the VM that compiled code calls. Their frames appear in no stack trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// Takes an exception, and throws it.
    Throw,
    ThrowNullPointer,
    /// Takes the index and the length.
    ThrowIndexOutOfBounds,
    ThrowDivisionByZero,
    /// Takes the object and the wanted class's mirror.
    ThrowClassCast,
    /// Takes the element.
    ThrowArrayStore,
    /// Takes the length.
    ThrowNegativeLength,
    /// Takes a method and a bytecode index. Resolves that instruction, and initialises the class that it needs.
    Link,
    /// Takes the array class's mirror and an `int[]` of lengths, and gives the array.
    NewMultiArray,
}

/// Functions for `Operation::CallLeaf`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaf {
    /// Takes a shape and a method, and gives the method that a call selects, or zero if the class has none.
    SelectMethod,
    /// Takes an exception's shape, a method and the index of a class in its constant pool. Gives 0 unless the class has
    /// the name of one of the exception's.
    MayCatch,
    /// Takes the source, a byte offset in it, the target, a byte offset in it, and a count of bytes.
    CopyBytes,
    /// Takes an object, a byte offset in it, a count of bytes, and eight bytes to repeat over them.
    Fill,
    /// Takes the thread and the arguments of `System.arraycopy`. Gives 0, having done nothing, unless the arrays'
    /// classes and lengths alone show that the copy is legal.
    CopyElements,
    /// Takes the thread and an object. Gives a copy if it is an array for which there is room at once, and else null.
    CloneArray,
    /// Takes the thread, the elements' shape and a length. Gives an array if one can be made at once, and else null.
    NewArray,
    /// Takes two objects, each followed by a byte offset, and a count of bytes. Gives the index of the first byte that
    /// differs, or -1.
    Mismatch,
    /// Takes the thread, a `Host::type_record` and an object or null, which it adds to that profile.
    RecordType,
    /// These four are for the oracle, and take the thread. The frame begins.
    Enter,
    /// Takes the object that the frame returns or throws, or null.
    Leave,
    /// Takes a new object, and the address of its site's counters.
    Watch,
    /// Takes an object and the byte offset of a reference in it that is about to be written, or has just been.
    LookAt,
}

impl Leaf {
    /// A call of it, which is `pure` if it reads nothing that can change.
    pub(crate) fn operation(self, host: &dyn Host, pure: bool) -> Operation<'static> {
        let only_borrows = matches!(self, Leaf::CopyBytes | Leaf::Fill | Leaf::Mismatch);
        let takes_thread = !(only_borrows || matches!(self, Leaf::SelectMethod | Leaf::MayCatch));
        Operation::CallLeaf { address: host.leaf(self), takes_thread, pure, only_borrows }
    }
}

/// A leaf that does the work of a library method.
#[derive(Clone, Copy, Debug)]
pub enum Substitute {
    /// Has the method's arguments and result, which are numbers.
    Numeric { address: usize, pure: bool },
    /// Takes the thread and the method's arguments, and writes no reference. Gives the method's result as a
    /// `Long`, or [`Substitute::DECLINED`] if the method is to run instead. A method that gives an array gives the
    /// last one among its arguments.
    Tentative {
        address: usize,
        /// The call is worth making only if the argument at this index is at least so much.
        least: Option<(usize, i32)>,
    },
}

impl Substitute {
    pub const DECLINED: i64 = i32::MIN as i64 - 1;
}

/// The offsets of fields through which compiled code reaches the VM's records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offset {
    /// In a `java.lang.Class`, the address of the class's record.
    RecordOfMirror,
    /// In a class's record, the address of its shape.
    ShapeOfRecord,
    /// In a class's record, a byte that is not zero if instances need finalizing.
    FinalizerOfRecord,
    /// In a class's record, its 16 bits of access flags.
    AccessOfRecord,
    /// In a class's record, the address of its superclass's, which only `Object` and the primitive types lack.
    SuperclassOfRecord,
    /// In a class's record, a byte that is [`INITIALISED`] once the class is.
    StateOfRecord,
    /// In a `java.lang.Class`, that of an array's elements, or null.
    ComponentOfMirror,
    /// In a `Thread`, the array that caches its scoped values, or null.
    CacheOfThread,
    /// In a `MemberName`, the `MethodId`.
    TargetOfMember,
    /// In a `MethodHandle`, its `LambdaForm`.
    FormOfHandle,
    /// In a `LambdaForm`, the `MemberName` of its code.
    EntryOfForm,
}

pub const INITIALISED: u8 = 3;
pub const PLACEHOLDERS: usize = 4;

pub trait Host {
    fn layout(&self) -> Layout;
    /// Whether a mark word's hash bits may hold a bias instead.
    fn biases_locks(&self) -> bool;
    fn offset(&self, offset: Offset) -> i32;
    fn routine(&self, routine: Routine) -> MethodId;
    fn leaf(&self, leaf: Leaf) -> usize;

    fn method(&self, method: MethodId) -> MethodInfo;
    fn substitute(&self, method: MethodId) -> Option<Substitute>;
    /// Whether the search for a method's caller passes over its frames, as over those of reflection.
    fn passes_calls_on(&self, method: MethodId) -> bool;
    /// The bytes of machine code that the method has on its own, if it has been compiled.
    fn compiled_size(&self, method: MethodId) -> Option<usize>;
    /// What the method's machine code can hand over in a parcel.
    fn parcel_of(&self, method: MethodId) -> Option<Contents>;
    /// `None` if the instruction has not been resolved.
    fn link(&self, site: Site) -> Option<Link>;
    /// The class at this index of the method's constant pool, if it is known.
    fn catch_class(&self, method: MethodId, index: u16) -> Option<ShapeId>;

    /// How often the branch has been taken and not taken, or each case of the switch and then its default.
    fn counts(&self, site: Site) -> Vec<u32>;
    fn type_profile(&self, site: Site) -> TypeProfile;
    /// The address of the 32 bits that hold one of `counts`.
    fn counter(&self, site: Site, outcome: usize) -> usize;
    /// The address of what `type_profile` reads.
    fn type_record(&self, site: Site) -> usize;
    fn has_thrown(&self, site: Site) -> bool;
    /// Whether the exception handler that starts here has ever run.
    fn has_caught(&self, handler: Site) -> bool;
    /// Whether compiled code has given up here for this reason.
    fn has_trapped(&self, site: Site, reason: Reason) -> bool;

    fn class(&self, class: ShapeId) -> ClassInfo;
    /// `address` is that of a shape.
    fn class_at(&self, address: i64) -> ShapeId;
    /// The class that a field descriptor names in the code of `user`, if it is loaded.
    fn class_named(&self, user: ShapeId, descriptor: &str) -> Option<ShapeId>;
    fn is_subtype(&self, class: ShapeId, supertype: ShapeId) -> bool;
    /// Inherited ones included.
    fn instance_fields(&self, class: ShapeId) -> Vec<FieldInfo>;
    /// The method that a virtual or interface call runs on an instance of exactly this class.
    fn select(&self, receiver: ShapeId, callee: Callee) -> Option<MethodId>;
    /// The method that a virtual call runs on every loaded subclass, if there is one. The compiled code then depends on
    /// that staying true.
    fn select_by_hierarchy(&self, receiver: ShapeId, callee: Callee) -> Option<MethodId>;

    fn counting(&self) -> Counting;
    /// The address of the counters of an allocation. `context` is its instruction, and then the calls around it.
    fn counters(&self, context: &[Site], class: ShapeId) -> usize;

    /// One of [`PLACEHOLDERS`] different objects that no program can see. As with every answer, one object has one handle.
    fn placeholder(&self, index: usize) -> ObjectHandle;
    fn class_of(&self, object: ObjectHandle) -> ShapeId;
    /// The class that the object stands for, if it is a `java.lang.Class`.
    fn mirrored(&self, object: ObjectHandle) -> Option<ShapeId>;
    /// `None` if the object is no array.
    fn array_length(&self, object: ObjectHandle) -> Option<i32>;
    /// How often a method handle's test has been false and true so far, which the library counts in this array.
    fn outcomes(&self, counters: ObjectHandle) -> Option<[i32; 2]>;
    /// The value of a field or an element that will never change: a static final, a trusted final, or a `@Stable` one
    /// that has been set. Also a mutable call site's target, whose change then invalidates the code.
    fn read_constant(&self, object: ObjectHandle, offset: i32, storage: Storage) -> Option<Literal>;
}
