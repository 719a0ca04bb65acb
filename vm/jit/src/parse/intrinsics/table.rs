//! Which methods are intrinsics, and how each is expanded.

use super::Intrinsic::{self, AlwaysExpand, Expand, Inline};
use super::handles::Binding;
use crate::host::MethodInfo;
use crate::ir::{Binary, Condition, Rounding, Unary};

/// A name, the start of a descriptor, and the expansion. An empty name stands for all the others.
type Methods = &'static [(&'static str, &'static str, Intrinsic)];

const MATH: Methods = &[
    ("sqrt", "", Expand(|parser, call| parser.give_unary(Unary::SquareRoot, call))),
    ("abs", "(F", Expand(|parser, call| parser.give_unary(Unary::Absolute, call))),
    ("abs", "(D", Expand(|parser, call| parser.give_unary(Unary::Absolute, call))),
    ("abs", "", Expand(|parser, call| parser.integer_absolute(call[0]))),
    ("min", "(I", Expand(|parser, call| parser.extreme(Condition::Less, call))),
    ("min", "(J", Expand(|parser, call| parser.extreme(Condition::Less, call))),
    ("min", "", Expand(|parser, call| parser.give_binary(Binary::Minimum, call))),
    ("max", "(I", Expand(|parser, call| parser.extreme(Condition::Greater, call))),
    ("max", "(J", Expand(|parser, call| parser.extreme(Condition::Greater, call))),
    ("max", "", Expand(|parser, call| parser.float_maximum(call))),
    ("rint", "", Expand(|parser, call| parser.give_unary(Unary::Round(Rounding::NearestEven), call))),
    ("floor", "", Expand(|parser, call| parser.give_unary(Unary::Round(Rounding::Down), call))),
    ("ceil", "", Expand(|parser, call| parser.give_unary(Unary::Round(Rounding::Up), call))),
    ("multiplyHigh", "", Expand(|parser, call| parser.give_binary(Binary::MultiplyHigh, call))),
];

const BOX: Intrinsic = Expand(|parser, call| parser.box_value(call));
const HASH: Intrinsic = Expand(|parser, call| parser.identity_hash(call[0]));
const REINTERPRET: Intrinsic = Expand(|parser, call| parser.give_unary(Unary::Reinterpret, call));

const INTEGERS: Methods = &[
    ("valueOf", "(I)", BOX),
    ("valueOf", "(J)", BOX),
    ("numberOfLeadingZeros", "", Expand(|parser, call| parser.give_unary(Unary::LeadingZeros, call))),
    ("numberOfTrailingZeros", "", Expand(|parser, call| parser.give_unary(Unary::TrailingZeros, call))),
    ("bitCount", "", Expand(|parser, call| parser.give_unary(Unary::BitCount, call))),
    ("reverseBytes", "", Expand(|parser, call| parser.give_unary(Unary::ReverseBytes, call))),
    ("rotateLeft", "", Expand(|parser, call| parser.give_binary(Binary::RotateLeft, call))),
];

#[rustfmt::skip]
const CLASSES: &[(&str, Methods)] = &[
    ("java/lang/Object", &[
        // Without this, every object would escape to its last constructor.
        ("<init>", "", AlwaysExpand(|parser, call| parser.skip_registration(call[0]))),
        ("getClass", "", Expand(|parser, call| parser.get_class(call[0]))),
        ("hashCode", "", HASH),
        ("clone", "", Expand(|parser, call| parser.clone_object(call[0]))),
    ]),
    ("java/lang/Math", MATH),
    ("java/lang/StrictMath", MATH),
    ("java/lang/Integer", INTEGERS),
    ("java/lang/Long", INTEGERS),
    ("java/lang/Short", &[("valueOf", "(S)", BOX)]),
    ("java/lang/Character", &[("valueOf", "(C)", BOX)]),
    ("java/lang/Float", &[("floatToRawIntBits", "", REINTERPRET), ("intBitsToFloat", "", REINTERPRET)]),
    ("java/lang/Double", &[("doubleToRawLongBits", "", REINTERPRET), ("longBitsToDouble", "", REINTERPRET)]),
    ("java/lang/System", &[
        ("arraycopy", "", Expand(|parser, call| parser.array_copy(call.arguments))),
        ("identityHashCode", "", HASH),
    ]),
    ("java/lang/Thread", &[
        ("currentThread", "", Expand(|parser, _| parser.current_thread())),
        ("scopedValueCache", "", Expand(|parser, _| parser.scoped_value_cache())),
    ]),
    ("java/lang/Class", &[
        ("isInstance", "", Expand(|parser, call| parser.is_instance(call[0], call[1]))),
        ("isAssignableFrom", "", Expand(|parser, call| parser.is_assignable_from(call[0], call[1]))),
        ("cast", "", Expand(|parser, call| parser.cast(call[0], call[1]))),
        ("isArray", "", Expand(|parser, call| parser.is_array(call[0]))),
        ("isInterface", "", Expand(|parser, call| parser.is_interface(call[0]))),
        ("isPrimitive", "", Expand(|parser, call| parser.is_primitive(call[0]))),
        ("getSuperclass", "", Expand(|parser, call| parser.get_superclass(call[0]))),
    ]),
    ("java/lang/StringLatin1", &[("equals", "", Expand(|parser, call| parser.string_equals(call[0], call[1])))]),
    ("java/lang/StringUTF16", &[
        ("getChar", "", Expand(|parser, call| parser.access_char(call[0], call[1], None))),
        ("putChar", "", Expand(|parser, call| parser.access_char(call[0], call[1], Some(call[2])))),
    ]),
    ("java/lang/ref/Reference", &[
        ("refersTo0", "", Expand(|parser, call| parser.refers_to(call.info.class, call[0], call[1]))),
        // Its bytecode does nothing.
        ("reachabilityFence", "", AlwaysExpand(|parser, call| parser.keep_alive(call[0]))),
    ]),
    ("java/lang/reflect/Array", &[("newArray", "", Expand(|parser, call| parser.new_array_of(call[0], call[1])))]),
    ("java/lang/invoke/MethodHandle", &[
        ("invokeBasic", "", Expand(|parser, call| parser.invoke_basic(call.info, call.arguments))),
        ("linkToStatic", "", Expand(|parser, call| parser.link_to(Binding::Static, call))),
        ("linkToSpecial", "", Expand(|parser, call| parser.link_to(Binding::Special, call))),
        ("linkToVirtual", "", Expand(|parser, call| parser.link_to(Binding::Dispatched, call))),
        ("linkToInterface", "", Expand(|parser, call| parser.link_to(Binding::Dispatched, call))),
    ]),
    ("java/lang/invoke/MethodHandleImpl", &[
        ("isCompileConstant", "", Expand(|parser, call| parser.is_constant(call[0]))),
        ("profileBoolean", "", Expand(|parser, call| parser.profiled_test(call[0], call[1]))),
    ]),
    ("java/math/BigInteger", &[("implMultiplyToLen", "", Expand(|parser, call| parser.multiply_magnitudes(call)))]),
    ("java/util/Arrays", &[
        ("copyOf", "", Inline),
        ("fill", "", Expand(|parser, call| parser.fill(call.info, call.arguments))),
    ]),
    ("jdk/internal/reflect/Reflection", &[("getCallerClass", "", Expand(|parser, _| parser.caller_class()))]),
    ("jdk/internal/util/Preconditions", &[
        ("checkIndex", "", Expand(|parser, call| parser.check_index(call[0], call[1]))),
    ]),
    ("jdk/internal/util/ArraysSupport", &[
        ("vectorizedMismatch", "", Expand(|parser, call| parser.mismatch(call.arguments))),
    ]),
    ("jdk/internal/misc/Unsafe", &[
        ("fullFence", "", Expand(|parser, _| parser.fence(true))),
        ("loadFence", "", Expand(|parser, _| parser.fence(false))),
        ("storeFence", "", Expand(|parser, _| parser.fence(false))),
        ("allocateInstance", "", Expand(|parser, call| parser.allocate_instance(call[1]))),
        ("allocateUninitializedArray0", "", Inline),
        ("", "(Ljava/lang/Object;J", Expand(|parser, call| parser.unsafe_access(call.info, call.arguments))),
    ]),
];

pub(super) fn find(method: &MethodInfo) -> Option<Intrinsic> {
    let (_, methods) = CLASSES.iter().find(|class| method.trusted && class.0 == method.class_name)?;
    let matches = |name: &str, start| (name.is_empty() || name == method.name) && method.descriptor.starts_with(start);
    methods.iter().find(|entry| matches(entry.0, entry.1)).map(|entry| entry.2)
}
