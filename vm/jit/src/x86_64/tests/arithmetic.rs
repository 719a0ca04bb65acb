//! Operations on numbers agree with Rust's, on awkward values, with operands in registers and as constants.

use bumpalo::Bump;

use super::machine::{Machine, finish, start, with_locals};
use crate::ir::{Binary, Condition, Graph, Operation, Reason, Terminator, Type, Unary, Value};

const INTEGERS: [i64; 14] =
    [0, 1, -1, 2, 3, 9, 31, 33, -128, 1000, i32::MIN as i64, i32::MAX as i64, i64::MIN, 0x1234_5678_9abc_def1];
const FLOATS: [f64; 9] = [0.0, -0.0, 1.5, -2.25, 3e9, -1e19, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
const NUMBERS: [Type; 4] = [Type::Int, Type::Long, Type::Float, Type::Double];

/// Bits as a `Constant` holds them.
fn samples(ty: Type) -> Vec<i64> {
    match ty {
        Type::Int | Type::Long => INTEGERS.iter().map(|&bits| normal(ty, bits)).collect(),
        _ => FLOATS.iter().map(|&value| float_bits(ty, value)).collect(),
    }
}

fn normal(ty: Type, bits: i64) -> i64 {
    match ty {
        Type::Int => (bits as i32).into(),
        Type::Long => bits,
        _ => float_bits(ty, float_value(ty, bits)),
    }
}

fn float_value(ty: Type, bits: i64) -> f64 {
    if ty == Type::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

fn float_bits(ty: Type, value: f64) -> i64 {
    let value = if value.is_nan() { f64::NAN } else { value };
    if ty == Type::Float { (value as f32).to_bits().into() } else { value.to_bits() as i64 }
}

/// Checks the graph that `build` completes from two inputs against `model`, which skips a pair by giving `None`.
fn check(ty: Type, result: Type, build: impl Fn(&mut Graph, Value, Value), model: impl Fn(i64, i64) -> Option<i64>) {
    let (machine, arena) = (Machine::plain(), Bump::new());
    let constants = samples(ty).into_iter().flat_map(|bits| [[Some(bits), None], [None, Some(bits)]]);
    for fixed in constants.chain([[None, None]]) {
        let (mut graph, parameters) = start(&arena, &[ty, ty], result);
        let [left, right] = [0, 1].map(|side| fixed[side].map_or(parameters[side], |bits| graph.constant(ty, bits)));
        build(&mut graph, left, right);
        let code = machine.compile(&graph);
        let [lefts, rights] = fixed.map(|bits| bits.map_or_else(|| samples(ty), |bits| vec![bits]));
        for (a, b) in lefts.iter().flat_map(|&a| rights.iter().map(move |&b| (a, b))) {
            let Some(expected) = model(a, b) else { continue };
            let slots =
                if matches!(ty, Type::Long | Type::Double) { [a, 0, b] } else { [a ^ 77 << 32, b ^ 99 << 32, 0] };
            let actual = machine.call(code, &slots.map(|bits| bits as u64)).value as i64;
            assert_eq!(normal(result, actual), normal(result, expected), "{a:#x}, {b:#x} in\n{graph}");
        }
    }
}

fn check_node(ty: Type, result: Type, operation: Operation<'static>, model: impl Fn(i64, i64) -> Option<i64>) {
    let arity = if matches!(operation, Operation::Unary(_)) { 1 } else { 2 };
    let build = |graph: &mut Graph, left, right| {
        let value = graph.append(Graph::ENTRY, operation, result, &[left, right][..arity]);
        finish(graph, Graph::ENTRY, value);
    };
    check(ty, result, build, model);
}

#[test]
fn integer_operations_wrap_as_in_java() {
    use Binary::*;
    for ty in [Type::Int, Type::Long] {
        let is_int = ty == Type::Int;
        for operation in [Add, Subtract, Multiply, Divide, Remainder, And, Or, Xor] {
            check_node(ty, ty, Operation::Binary(operation), |a, b| match operation {
                Add => Some(a.wrapping_add(b)),
                Subtract => Some(a.wrapping_sub(b)),
                Multiply => Some(a.wrapping_mul(b)),
                Divide => (b != 0).then(|| a.wrapping_div(b)),
                Remainder => (b != 0).then(|| a.wrapping_rem(b)),
                And => Some(a & b),
                Or => Some(a | b),
                _ => Some(a ^ b),
            });
        }
        for operation in [ShiftLeft, ShiftRight, UnsignedShiftRight, RotateLeft] {
            check_node(ty, ty, Operation::Binary(operation), |a, b| {
                let count = b as u32 & if is_int { 31 } else { 63 };
                Some(match operation {
                    ShiftLeft => a << count,
                    ShiftRight => a >> count,
                    UnsignedShiftRight if is_int => (a as u32 >> count).into(),
                    UnsignedShiftRight => (a as u64 >> count) as i64,
                    _ if is_int => (a as u32).rotate_left(count).into(),
                    _ => a.rotate_left(count),
                })
            });
        }
    }
    let high = |a, b| Some(((i128::from(a) * i128::from(b)) >> 64) as i64);
    check_node(Type::Long, Type::Long, Operation::Binary(MultiplyHigh), high);
}

#[test]
fn floating_point_operations_follow_ieee() {
    use Binary::*;
    for ty in [Type::Float, Type::Double] {
        for (index, operation) in [Add, Subtract, Multiply, Divide, Remainder].into_iter().enumerate() {
            check_node(ty, ty, Operation::Binary(operation), |a, b| {
                let (a, b) = (float_value(ty, a), float_value(ty, b));
                Some(float_bits(ty, [a + b, a - b, a * b, a / b, a % b][index]))
            });
        }
        for (index, operation) in [Unary::Negate, Unary::Absolute, Unary::SquareRoot].into_iter().enumerate() {
            let model = |a: f64| [-a, a.abs(), a.sqrt()][index];
            check_node(ty, ty, Operation::Unary(operation), |a, _| Some(float_bits(ty, model(float_value(ty, a)))));
        }
    }
}

#[test]
fn conversions_saturate_and_make_nan_zero() {
    for (from, to) in NUMBERS.into_iter().flat_map(|from| NUMBERS.map(|to| (from, to))).filter(|(a, b)| a != b) {
        check_node(from, to, Operation::Unary(Unary::Convert), |a, _| {
            Some(match (from, to) {
                (Type::Int | Type::Long, Type::Int | Type::Long) => a,
                (Type::Int | Type::Long, Type::Float) => float_bits(to, (a as f32).into()),
                (Type::Int | Type::Long, _) => float_bits(to, a as f64),
                (_, Type::Int) => (float_value(from, a) as i32).into(),
                (_, Type::Long) => float_value(from, a) as i64,
                _ => float_bits(to, float_value(from, a)),
            })
        });
    }
}

#[test]
fn bit_operations_see_only_their_width() {
    use Type::{Int, Long};
    type Model = fn(i64) -> i64;
    let cases: [(Unary, Type, Type, Model); 11] = [
        (Unary::ZeroExtend, Int, Long, |a| (a as u32).into()),
        (Unary::ToByte, Int, Int, |a| (a as i8).into()),
        (Unary::ToChar, Int, Int, |a| (a as u16).into()),
        (Unary::ToShort, Int, Int, |a| (a as i16).into()),
        (Unary::Negate, Long, Long, i64::wrapping_neg),
        (Unary::LeadingZeros, Int, Int, |a| (a as u32).leading_zeros().into()),
        (Unary::TrailingZeros, Long, Int, |a| a.trailing_zeros().into()),
        (Unary::BitCount, Int, Int, |a| (a as u32).count_ones().into()),
        (Unary::ReverseBytes, Int, Int, |a| (a as u32).swap_bytes().into()),
        (Unary::ReverseBytes, Long, Long, i64::swap_bytes),
        (Unary::Reinterpret, Long, Type::Double, |a| a),
    ];
    for (operation, from, to, model) in cases {
        check_node(from, to, Operation::Unary(operation), |a, _| Some(model(a)));
    }
}

fn order(ty: Type, a: i64, b: i64, unsigned: bool) -> Option<i64> {
    let ordering = match ty {
        Type::Float | Type::Double => float_value(ty, a).partial_cmp(&float_value(ty, b)),
        _ if unsigned => Some((a as u64).cmp(&(b as u64))),
        _ => Some(a.cmp(&b)),
    };
    ordering.map(|ordering| ordering as i64)
}

#[test]
fn three_way_comparisons_place_nan_as_asked() {
    for (ty, nan_is_greater) in NUMBERS[1..].iter().flat_map(|&ty| [(ty, false), (ty, true)]) {
        let model = |a, b| order(ty, a, b, false).or(Some(if nan_is_greater { 1 } else { -1 }));
        check_node(ty, Type::Int, Operation::Compare { nan_is_greater }, model);
    }
}

#[test]
fn branches_selects_and_guards_agree_on_every_condition() {
    use Condition::*;
    let conditions: [(Condition, &[i64], bool); 10] = [
        (Equal, &[0], false),
        (NotEqual, &[-1, 1], true),
        (Less, &[-1], false),
        (LessOrEqual, &[-1, 0], false),
        (Greater, &[1], false),
        (GreaterOrEqual, &[0, 1], false),
        (Below, &[-1], true),
        (BelowOrEqual, &[-1, 0], true),
        (Above, &[1], true),
        (AboveOrEqual, &[0, 1], true),
    ];
    for (ty, (condition, orders, unsigned)) in NUMBERS.into_iter().flat_map(|ty| conditions.map(|case| (ty, case))) {
        let holds = |a, b| order(ty, a, b, unsigned).map_or(unsigned, |order| orders.contains(&order));
        let model = |a, b| Some(i64::from(holds(a, b)));
        let branch = |graph: &mut Graph, left, right| {
            let [not_taken, taken] = [0, 1].map(|result| {
                let (block, result) = (graph.add_block(0.5), graph.constant(Type::Int, result));
                finish(graph, block, result);
                block
            });
            graph.terminate(
                Graph::ENTRY,
                Terminator::Branch { condition, left, right, taken, not_taken, probability: 0.5 },
            );
        };
        check(ty, Type::Int, branch, model);
        let guard = |graph: &mut Graph, left, right| {
            let guard =
                graph.append(Graph::ENTRY, Operation::Guard(condition, Reason::RangeCheck), Type::Void, &[left, right]);
            with_locals(graph, guard, &[]);
            let one = graph.constant(Type::Int, 1);
            finish(graph, Graph::ENTRY, one);
        };
        check(ty, Type::Int, guard, model);
        for (result, yes, no) in [(Type::Int, 1, 0), (Type::Int, 0, 1), (Type::Long, 5, -7), (Type::Double, 5, 7)] {
            let select = |graph: &mut Graph, left, right| {
                let [yes, no] = [yes, no].map(|bits| graph.constant(result, bits));
                let value = graph.append(Graph::ENTRY, Operation::Select(condition), result, &[left, right, yes, no]);
                finish(graph, Graph::ENTRY, value);
            };
            check(ty, result, select, |a, b| Some(if holds(a, b) { yes } else { no }));
        }
    }
}

#[test]
fn switches_find_dense_sparse_and_missing_keys() {
    let keys: Vec<i32> =
        [i32::MIN, -128].into_iter().chain((-1..40).filter(|key| key % 3 != 0)).chain([i32::MAX]).collect();
    for keys in [&keys[..], &keys[2..20], &keys[..3]] {
        let build = |graph: &mut Graph, key, _| {
            let [default, targets @ ..] = [0, 1, 2, 3].map(|result| {
                let (block, result) = (graph.add_block(0.25), graph.constant(Type::Int, result));
                finish(graph, block, result);
                block
            });
            let cases = graph.list(keys.iter().enumerate().map(|(index, &key)| (key, targets[index % 3])));
            graph.terminate(Graph::ENTRY, Terminator::Switch { key, cases, default });
        };
        let model =
            |key, _| Some(keys.iter().position(|&case| i64::from(case) == key).map_or(0, |at| at as i64 % 3 + 1));
        check(Type::Int, Type::Int, build, model);
    }
}
