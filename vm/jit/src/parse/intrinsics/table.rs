//! Which methods are intrinsics.

use super::Intrinsic::{self, *};
use crate::host::MethodInfo;
use crate::ir::Unary::{Absolute, BitCount, LeadingZeros, Reinterpret, ReverseBytes, Round, SquareRoot, TrailingZeros};
use crate::ir::{self, Condition, Rounding};

/// A name, the start of a descriptor, and the expansion. An empty name stands for all the others.
type Methods = &'static [(&'static str, &'static str, Intrinsic)];

const MATH: Methods = &[
    ("sqrt", "", Unary(SquareRoot)),
    ("abs", "(F", Unary(Absolute)),
    ("abs", "(D", Unary(Absolute)),
    ("abs", "", IntegerAbsolute),
    ("min", "(I", Extreme(Condition::Less)),
    ("min", "(J", Extreme(Condition::Less)),
    ("max", "(I", Extreme(Condition::Greater)),
    ("max", "(J", Extreme(Condition::Greater)),
    ("min", "", Binary(ir::Binary::Minimum)),
    ("max", "", FloatMaximum),
    ("rint", "", Unary(Round(Rounding::NearestEven))),
    ("floor", "", Unary(Round(Rounding::Down))),
    ("ceil", "", Unary(Round(Rounding::Up))),
    ("multiplyHigh", "", Binary(ir::Binary::MultiplyHigh)),
];

const INTEGERS: Methods = &[
    ("valueOf", "(I)", Box),
    ("valueOf", "(J)", Box),
    ("numberOfLeadingZeros", "", Unary(LeadingZeros)),
    ("numberOfTrailingZeros", "", Unary(TrailingZeros)),
    ("bitCount", "", Unary(BitCount)),
    ("reverseBytes", "", Unary(ReverseBytes)),
    ("rotateLeft", "", Binary(ir::Binary::RotateLeft)),
];

const CLASSES: &[(&str, Methods)] = &[
    (
        "java/lang/Object",
        &[
            ("<init>", "", RegisterFinalizer),
            ("getClass", "", GetClass),
            ("hashCode", "", HashCode),
            ("clone", "", Clone),
        ],
    ),
    ("java/lang/Math", MATH),
    ("java/lang/StrictMath", MATH),
    ("java/lang/Integer", INTEGERS),
    ("java/lang/Long", INTEGERS),
    ("java/lang/Short", &[("valueOf", "(S)", Box)]),
    ("java/lang/Character", &[("valueOf", "(C)", Box)]),
    ("java/lang/Float", &[("floatToRawIntBits", "", Unary(Reinterpret)), ("intBitsToFloat", "", Unary(Reinterpret))]),
    (
        "java/lang/Double",
        &[("doubleToRawLongBits", "", Unary(Reinterpret)), ("longBitsToDouble", "", Unary(Reinterpret))],
    ),
    ("java/lang/System", &[("arraycopy", "", ArrayCopy), ("identityHashCode", "", HashCode)]),
    ("java/lang/Thread", &[("currentThread", "", CurrentThread)]),
    (
        "java/lang/Class",
        &[
            ("isInstance", "", IsInstance),
            ("isAssignableFrom", "", IsAssignableFrom),
            ("cast", "", Cast),
            ("isArray", "", IsArray),
            ("isInterface", "", IsInterface),
            ("isPrimitive", "", IsPrimitive),
            ("getSuperclass", "", GetSuperclass),
        ],
    ),
    ("java/lang/StringLatin1", &[("equals", "", StringEquals)]),
    ("java/lang/StringUTF16", &[("getChar", "", GetChar), ("putChar", "", PutChar)]),
    ("java/lang/ref/Reference", &[("refersTo0", "", RefersTo), ("reachabilityFence", "", KeepAlive)]),
    ("java/lang/reflect/Array", &[("newArray", "", NewArray)]),
    (
        "java/lang/invoke/MethodHandle",
        &[
            ("invokeBasic", "", InvokeBasic),
            ("linkToStatic", "", LinkTo { receiver: false, dispatches: false }),
            ("linkToSpecial", "", LinkTo { receiver: true, dispatches: false }),
            ("linkToVirtual", "", LinkTo { receiver: true, dispatches: true }),
            ("linkToInterface", "", LinkTo { receiver: true, dispatches: true }),
        ],
    ),
    (
        "java/lang/invoke/MethodHandleImpl",
        &[("isCompileConstant", "", IsConstant), ("profileBoolean", "", FirstArgument)],
    ),
    ("java/util/Arrays", &[("copyOf", "", Inline), ("fill", "", Fill)]),
    ("jdk/internal/reflect/Reflection", &[("getCallerClass", "", CallerClass)]),
    ("jdk/internal/util/Preconditions", &[("checkIndex", "", CheckIndex)]),
    ("jdk/internal/util/ArraysSupport", &[("vectorizedMismatch", "", Mismatch)]),
    (
        "jdk/internal/misc/Unsafe",
        &[
            ("fullFence", "", Fence { full: true }),
            ("loadFence", "", Fence { full: false }),
            ("storeFence", "", Fence { full: false }),
            ("allocateInstance", "", AllocateInstance),
            ("allocateUninitializedArray0", "", Inline),
            ("", "(Ljava/lang/Object;J", UnsafeAccess),
        ],
    ),
];

pub(super) fn find(method: &MethodInfo) -> Option<Intrinsic> {
    let (_, methods) = CLASSES.iter().find(|class| method.trusted && class.0 == method.class_name)?;
    let matches = |name: &str, start| (name.is_empty() || name == method.name) && method.descriptor.starts_with(start);
    methods.iter().find(|entry| matches(entry.0, entry.1)).map(|entry| entry.2)
}
