//! The loop that runs operations.
//!
//! The top frame's `pc` and `base` live in variables. `pc` is written back before anything that can walk the stack.
//!
//! It is one function, so that those stay in registers and each operation costs one indirect jump. The macros are its
//! vocabulary: first those about the frame, then those about the current operation, which mostly end by going on to the
//! next. In the `match` an operation either does so too, or gives the method that the code below it calls.

use std::sync::atomic::{Ordering, fence};

use heapsmith_classfile::BasicType;
use heapsmith_heap_layout::Shape;

use super::calls::{Entered, enter, lock_of};
use super::loop_header::{AfterTick, on_loop_tick};
use super::operation::{Opcode::*, Operation};
use super::program::JumpTable;
use super::quicken::quicken;
use super::slow_paths::{lock_slowly, new_counted, new_multi_array, tell_oracle};
use super::type_tests::{cannot_cast, test_type};
use super::unwind::unwind;
use crate::memory::Object;
use crate::model::{Class, Field, Global, Link, Method, Site};
use crate::state::{CompiledTier, Frame, FrameKind, Primitive, Result, Thread, Thrown};

const TICK: u32 = <dyn CompiledTier>::TICK;

/// Runs the top frame from its `pc`, until `outermost` returns or throws.
///
/// # Safety
/// The frames from the top to `outermost` are interpreted, and their slots have the kinds that their bytecode says.
pub unsafe fn execute(thread: &mut Thread, outermost: *mut Frame) -> Result<u64> {
    // SAFETY: the caller's promise, which unwinding keeps.
    unsafe {
        loop {
            match run(thread, outermost) {
                Ok(result) => return Ok(result),
                // Compiled code has taken over the outermost frame, and thrown.
                Err(thrown) if thread.stack.top.get() > outermost => return Err(thrown),
                Err(thrown) => unwind(thread, outermost, thrown)?,
            }
        }
    }
}

/// Stops at the first exception, and leaves the frame that threw it on top.
#[inline(never)]
#[allow(unsafe_op_in_unsafe_fn, reason = "every operation relies on the one promise that `execute` states")]
unsafe fn run(thread: &mut Thread, outermost: *mut Frame) -> Result<u64> {
    let data = thread.data();
    let (mut pc, mut base): (*const Operation, *mut u64);
    // It is at `pc`, except when it is `once`: what a `Link` stands for this time.
    let (mut current, mut once): (*const Operation, _);
    // The same thread, in a variable whose address is never taken, so that it stays in a register.
    let reader = Thread::from_data(data);

    macro_rules! frame {
        () => {
            (*data.stack.top.get())
        };
    }
    macro_rules! save {
        () => {
            frame!().pc = pc as usize
        };
    }
    macro_rules! reload {
        () => {
            (pc, base) = (frame!().pc as *const Operation, frame!().base)
        };
    }
    macro_rules! fail {
        ($thrown:expr) => {{
            std::hint::cold_path();
            save!();
            return Err($thrown);
        }};
    }
    macro_rules! slot {
        ($index:expr) => {
            *base.add($index as usize)
        };
    }
    macro_rules! get {
        ($type:ty, $index:expr) => {
            <$type>::from_slot(slot!($index))
        };
    }
    macro_rules! object {
        ($index:expr) => {
            match reader.object(slot!($index)) {
                Some(object) => object,
                None => fail!(Thrown::null_pointer()),
            }
        };
    }

    reload!();
    current = pc;
    loop {
        let operation = &*current;
        let (opcode, c) = operation.head();

        macro_rules! dispatch {
            () => {{
                current = pc;
                continue;
            }};
        }
        macro_rules! next {
            () => {{
                pc = pc.add(1);
                dispatch!()
            }};
        }
        macro_rules! set {
            ($value:expr) => {{
                slot!(operation.a) = Primitive::to_slot($value);
                next!()
            }};
        }
        macro_rules! set_slot {
            ($slot:expr) => {{
                slot!(operation.a) = $slot;
                next!()
            }};
        }
        macro_rules! site {
            () => {
                &*(operation.x() as *const Site)
            };
        }
        macro_rules! unary {
            ($type:ty, $function:expr) => {
                set!($function(get!($type, operation.b)))
            };
        }
        macro_rules! convert {
            ($from:ty, $to:ty) => {
                set!(get!($from, operation.b) as $to)
            };
        }
        macro_rules! binary {
            ($type:ty, $function:expr) => {
                set!($function(get!($type, operation.b), get!($type, c)))
            };
        }
        macro_rules! with_constant {
            ($function:expr) => {
                set!($function(get!(i32, operation.b), operation.x() as _))
            };
        }
        macro_rules! shift {
            ($type:ty, $function:expr) => {
                set!($function(get!($type, operation.b), slot!(c) as u32))
            };
        }
        macro_rules! divide {
            ($type:ty, $function:expr) => {{
                if get!($type, c) == 0 {
                    fail!(Thrown::division_by_zero());
                }
                binary!($type, $function)
            }};
        }
        macro_rules! compare {
            ($type:ty) => {
                set!(
                    get!($type, operation.b)
                        .partial_cmp(&get!($type, c))
                        .map_or(operation.x() as i32, |order| order as i32)
                )
            };
        }
        macro_rules! branch {
            ($condition:expr) => {{
                if $condition {
                    site!().record_branch(true);
                    pc = pc.byte_offset(c);
                    dispatch!()
                }
                site!().record_branch(false);
                next!()
            }};
        }
        macro_rules! if_int { ($relation:tt) => { branch!(get!(i32, operation.a) $relation get!(i32, operation.b)) }; }
        macro_rules! if_constant { ($relation:tt) => { branch!(get!(i32, operation.a) $relation (operation.b as i16).into()) }; }
        macro_rules! element {
            ($size:expr) => {{
                let (array, index) = (object!(operation.b), get!(i32, c));
                let length = data.layout.length_of(array.raw());
                if index as u32 as usize >= length {
                    fail!(Thrown::out_of_bounds(index, length));
                }
                array.offset(data.layout.array_base($size) + index as u32 as usize * $size)
            }};
        }
        macro_rules! load {
            ($type:ty) => {
                set!(element!(size_of::<$type>()).get::<$type>())
            };
        }
        macro_rules! store {
            ($type:ty) => {{
                element!(size_of::<$type>()).set(get!($type, operation.a));
                next!()
            }};
        }
        macro_rules! field {
            () => {
                object!(operation.b).offset(operation.x() as usize)
            };
        }
        macro_rules! put {
            ($place:expr, $basic_type:expr) => {{
                $place.store($basic_type, slot!(operation.a));
                if c != 0 {
                    fence(Ordering::SeqCst);
                }
                next!()
            }};
        }
        macro_rules! allocate {
            ($length:expr) => {{
                save!();
                set_slot!(thread.allocate(&*(operation.x() as *const Shape), $length)?.address().0 as u64)
            }};
        }
        macro_rules! leave {
            ($result:expr) => {{
                let (result, frame) = ($result, data.stack.top.get());
                data.stack.pop();
                if frame == outermost {
                    return Ok(result);
                }
                *base = result;
                reload!();
                next!()
            }};
        }

        let callee: &'static Method = match opcode {
            Link => {
                save!();
                once = Operation::new(quicken(thread, frame!().method(), operation, || slot!(operation.b))?);
                current = &raw const once;
                continue;
            }
            Trace => {
                save!();
                super::trace::trace(thread, &frame!());
                next!()
            }
            Enter | Leave => {
                tell_oracle(thread, opcode == Enter, if c != 0 { slot!(operation.b) } else { 0 });
                next!()
            }
            Move => set_slot!(slot!(operation.b)),
            Constant => set_slot!(operation.x()),
            Object => {
                set_slot!(Global::from_address(operation.x() as usize).peek().map_or(0, |raw| raw.address().0 as u64))
            }
            Shuffle => {
                shuffle(&raw mut slot!(operation.a), operation.b.into(), &operation.x().to_le_bytes()[..c as usize]);
                next!()
            }

            AddInt => binary!(i32, i32::wrapping_add),
            SubtractInt => binary!(i32, i32::wrapping_sub),
            MultiplyInt => binary!(i32, i32::wrapping_mul),
            DivideInt => divide!(i32, i32::wrapping_div),
            RemainderInt => divide!(i32, i32::wrapping_rem),
            ShiftLeftInt => shift!(i32, i32::wrapping_shl),
            ShiftRightInt => shift!(i32, i32::wrapping_shr),
            UnsignedShiftRightInt => shift!(i32, unsigned_shift_right),
            AndInt | AndLong => binary!(i64, std::ops::BitAnd::bitand),
            OrInt | OrLong => binary!(i64, std::ops::BitOr::bitor),
            XorInt | XorLong => binary!(i64, std::ops::BitXor::bitxor),
            AddLong => binary!(i64, i64::wrapping_add),
            SubtractLong => binary!(i64, i64::wrapping_sub),
            MultiplyLong => binary!(i64, i64::wrapping_mul),
            DivideLong => divide!(i64, i64::wrapping_div),
            RemainderLong => divide!(i64, i64::wrapping_rem),
            ShiftLeftLong => shift!(i64, i64::wrapping_shl),
            ShiftRightLong => shift!(i64, i64::wrapping_shr),
            UnsignedShiftRightLong => set_slot!(slot!(operation.b).wrapping_shr(slot!(c) as u32)),
            AddFloat => binary!(f32, std::ops::Add::add),
            SubtractFloat => binary!(f32, std::ops::Sub::sub),
            MultiplyFloat => binary!(f32, std::ops::Mul::mul),
            DivideFloat => binary!(f32, std::ops::Div::div),
            RemainderFloat => binary!(f32, std::ops::Rem::rem),
            AddDouble => binary!(f64, std::ops::Add::add),
            SubtractDouble => binary!(f64, std::ops::Sub::sub),
            MultiplyDouble => binary!(f64, std::ops::Mul::mul),
            DivideDouble => binary!(f64, std::ops::Div::div),
            RemainderDouble => binary!(f64, std::ops::Rem::rem),
            AddConstant => with_constant!(i32::wrapping_add),
            MultiplyConstant => with_constant!(i32::wrapping_mul),
            AndConstant => set_slot!(slot!(operation.b) & operation.x()),
            ShiftLeftConstant => with_constant!(i32::wrapping_shl),
            ShiftRightConstant => with_constant!(i32::wrapping_shr),
            UnsignedShiftRightConstant => with_constant!(unsigned_shift_right),
            NegateInt => unary!(i32, i32::wrapping_neg),
            NegateLong => unary!(i64, i64::wrapping_neg),
            NegateFloat => unary!(f32, std::ops::Neg::neg),
            NegateDouble => unary!(f64, std::ops::Neg::neg),
            IntToLong => convert!(i32, i64),
            IntToFloat => convert!(i32, f32),
            IntToDouble => convert!(i32, f64),
            IntToByte => convert!(i32, i8),
            IntToChar => convert!(i32, u16),
            IntToShort => convert!(i32, i16),
            LongToFloat => convert!(i64, f32),
            LongToDouble => convert!(i64, f64),
            FloatToInt => convert!(f32, i32),
            FloatToLong => convert!(f32, i64),
            FloatToDouble => convert!(f32, f64),
            DoubleToInt => convert!(f64, i32),
            DoubleToLong => convert!(f64, i64),
            DoubleToFloat => convert!(f64, f32),
            CompareLong => compare!(i64),
            CompareFloat => compare!(f32),
            CompareDouble => compare!(f64),

            IfEqual => if_int!(==),
            IfNotEqual => if_int!(!=),
            IfLess => if_int!(<),
            IfGreaterOrEqual => if_int!(>=),
            IfGreater => if_int!(>),
            IfLessOrEqual => if_int!(<=),
            IfEqualConstant => if_constant!(==),
            IfNotEqualConstant => if_constant!(!=),
            IfLessConstant => if_constant!(<),
            IfGreaterOrEqualConstant => if_constant!(>=),
            IfGreaterConstant => if_constant!(>),
            IfLessOrEqualConstant => if_constant!(<=),
            IfSame => branch!(slot!(operation.a) == slot!(operation.b)),
            IfNotSame => branch!(slot!(operation.a) != slot!(operation.b)),
            IfNull => branch!(slot!(operation.a) == 0),
            IfNotNull => branch!(slot!(operation.a) != 0),
            Goto => {
                pc = pc.byte_offset(c);
                dispatch!()
            }
            Switch => {
                pc = pc.byte_offset((*(operation.x() as *const JumpTable)).jump(get!(i32, operation.a)));
                dispatch!()
            }
            LoopHeader => {
                let counter = &frame!().method().loop_trips;
                let trips = counter.load(Ordering::Relaxed).wrapping_add(1);
                counter.store(trips, Ordering::Relaxed);
                if trips.is_multiple_of(TICK) {
                    save!();
                    match on_loop_tick(thread, operation.b != 0)? {
                        AfterTick::Unchanged => {}
                        AfterTick::Returned(result) => leave!(result),
                        AfterTick::Restored => {
                            reload!();
                            dispatch!()
                        }
                    }
                }
                next!()
            }
            Return => leave!(slot!(operation.b)),
            ReturnBoolean => leave!(slot!(operation.b) & 1),
            ReturnVoid => leave!(0),
            Throw => {
                data.state.exception.set(object!(operation.b).to_slot() as usize);
                fail!(Thrown::Pending)
            }

            LoadByte => load!(i8),
            LoadChar => load!(u16),
            LoadShort => load!(i16),
            Load32 => load!(i32),
            Load64 => load!(i64),
            LoadReference => set_slot!(element!(data.layout.reference_size()).load(BasicType::Reference)),
            StoreByte => {
                let place = element!(1);
                let value = get!(u8, operation.a);
                place.set(if value > 1 && object!(operation.b).class().name == "[Z" { value & 1 } else { value });
                next!()
            }
            Store16 => store!(u16),
            Store32 => store!(i32),
            Store64 => store!(i64),
            StoreReference => {
                let (place, value) = (element!(data.layout.reference_size()), reader.object(slot!(operation.a)));
                let element = object!(operation.b).shape().vm.element.load(Ordering::Relaxed) as usize as *const Shape;
                if let Some(value) = value.filter(|&value| !test_type(site!(), Some(value), &*element)) {
                    fail!(Thrown::cannot_store(value.class()));
                }
                if value.is_none() {
                    site!().record_null();
                }
                place.set_reference(value);
                next!()
            }
            ArrayLength => set!(data.layout.length_of(object!(operation.b).raw()) as i32),

            GetByte => set!(field!().get::<i8>()),
            GetChar => set!(field!().get::<u16>()),
            GetShort => set!(field!().get::<i16>()),
            Get32 => set!(field!().get::<i32>()),
            Get64 => set!(field!().get::<i64>()),
            GetReference => set_slot!(field!().load(BasicType::Reference)),
            GetReferent => set_slot!(field!().referent().map_or(0, Object::to_slot)),
            PutBoolean => put!(field!(), BasicType::Boolean),
            PutByte => put!(field!(), BasicType::Byte),
            Put16 => put!(field!(), BasicType::Short),
            Put32 => put!(field!(), BasicType::Int),
            Put64 => put!(field!(), BasicType::Long),
            PutReference => put!(field!(), BasicType::Reference),
            GetStatic => {
                let field = &*(operation.x() as *const Field);
                set_slot!(reader.static_field(field).load(field.basic_type))
            }
            PutStatic => {
                let field = &*(operation.x() as *const Field);
                put!(reader.static_field(field), field.basic_type)
            }

            CallStatic => Method::from_address(operation.x() as usize),
            CallDirect => {
                object!(operation.a);
                Method::from_address(operation.x() as usize)
            }
            ConstructObject if !object!(operation.a).class().has_finalizer => next!(),
            ConstructObject => Method::from_address(operation.x() as usize),
            CallVirtual => {
                let shape = object!(operation.a).shape();
                site!().record_type(shape);
                Class::vtable_entry(shape, c as usize)
            }
            CallInterface => {
                let (shape, method) = (object!(operation.a).shape(), site!().link.get().unwrap_unchecked().method());
                site!().record_type(shape);
                match Class::of(shape).select(method) {
                    Some(selected) => selected,
                    None => fail!(Thrown::does_not_implement(Class::of(shape), method.class)),
                }
            }
            CallAdapter => {
                let link = site!().link.get().unwrap_unchecked();
                if let Link::Adapter { appendix: Some(appendix), .. } = link {
                    slot!(c) = appendix.get(thread).to_slot();
                }
                link.method()
            }

            New => allocate!(0),
            NewArray => allocate!(get!(i32, operation.b)),
            NewCounted => {
                save!();
                let length = if c != 0 { get!(i32, operation.b) } else { 0 };
                set_slot!(new_counted(thread, &*(operation.x() as *const Shape), length)?)
            }
            NewMultiArray => {
                save!();
                let lengths = std::slice::from_raw_parts(&raw const slot!(operation.a), c as usize);
                set_slot!(new_multi_array(thread, Class::of(&*(operation.x() as *const Shape)), lengths)?)
            }
            CheckCast => {
                let (object, shape) =
                    (reader.object(slot!(operation.b)), &*((c as usize * Shape::SIZE) as *const Shape));
                if let (false, Some(object)) = (test_type(site!(), object, shape), object) {
                    fail!(cannot_cast(thread, object.class(), Class::of(shape)));
                }
                set_slot!(slot!(operation.b))
            }
            InstanceOf => {
                set!(test_type(
                    site!(),
                    reader.object(slot!(operation.b)),
                    &*((c as usize * Shape::SIZE) as *const Shape)
                ))
            }
            Lock | LockMethod => {
                let object =
                    if opcode == Lock { object!(operation.b) } else { lock_of(thread, frame!().method(), base) };
                slot!(operation.a) = object.to_slot();
                if !thread.try_lock(object) {
                    save!();
                    lock_slowly(thread, slot!(operation.a));
                }
                next!()
            }
            // On-stack replacement leaves a method's lock to the frame that it replaced.
            Unlock if c != 0 && slot!(operation.b) == 0 => next!(),
            Unlock => match thread.unlock(object!(operation.b)) {
                Ok(()) => next!(),
                Err(thrown) => fail!(thrown),
            },
        };

        save!();
        let arguments = base.add(operation.a.into());
        let (start, calls) = (callee.start.load(Ordering::Acquire), callee.calls.load(Ordering::Relaxed));
        if start != 0 && !calls.is_multiple_of(TICK) && callee.compiled.load(Ordering::Relaxed) == 0 {
            callee.calls.store(calls.wrapping_add(1), Ordering::Relaxed);
            let frame = Frame { method: callee.address(), pc: start, base: arguments, kind: FrameKind::Interpreted };
            data.stack.push(frame, callee.frame_slots.load(Ordering::Relaxed) as usize)?;
            (pc, base) = (start as *const Operation, arguments);
            dispatch!()
        }
        match enter(thread, callee, arguments)? {
            Entered::Interpreted => {
                reload!();
                dispatch!()
            }
            Entered::Returned(result) => {
                *arguments = result;
                next!()
            }
        }
    }
}

fn unsigned_shift_right(value: i32, count: u32) -> i32 {
    (value as u32).wrapping_shr(count) as i32
}

/// # Safety
/// There are slots for both the `taken` values and those of `order`.
unsafe fn shuffle(first: *mut u64, taken: usize, order: &[u8]) {
    let mut values = [0; 4];
    // SAFETY: the caller's promise.
    unsafe {
        (0..taken).for_each(|index| values[index] = *first.add(index));
        order.iter().enumerate().for_each(|(index, &from)| *first.add(index) = values[usize::from(from)]);
    }
}
