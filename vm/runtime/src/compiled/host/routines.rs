//! The hidden native methods that compiled code calls to throw, to link and to make arrays of arrays.

use std::sync::OnceLock;

use heapsmith_classfile::access;
use heapsmith_jit::host::Routine;

use crate::interpreter::cannot_cast;
use crate::memory::Object;
use crate::model::{Behaviour, Hints, Method};
use crate::state::{Result, Thread, Thrown, Vm};

type Body = fn(&mut Thread, &[u64]) -> Result<u64>;

const TAKES_OBJECT: &str = "(Ljava/lang/Object;)V";

fn definition(routine: Routine) -> (&'static str, &'static str, Body) {
    match routine {
        Routine::Throw => {
            ("throw", TAKES_OBJECT, |thread, slots| Err(thread.rethrow(argument(thread, slots[0]).keep())))
        }
        Routine::ThrowNullPointer => ("throwNullPointer", "()V", |_, _| Err(Thrown::null_pointer())),
        Routine::ThrowIndexOutOfBounds => ("throwIndexOutOfBounds", "(II)V", |_, slots| {
            Err(Thrown::out_of_bounds(slots[0] as i32, slots[1] as u32 as usize))
        }),
        Routine::ThrowDivisionByZero => ("throwDivisionByZero", "()V", |_, _| Err(Thrown::division_by_zero())),
        Routine::ThrowClassCast => ("throwClassCast", "(Ljava/lang/Object;Ljava/lang/Class;)V", |thread, slots| {
            Err(cannot_cast(thread, argument(thread, slots[0]).class(), argument(thread, slots[1]).mirrored()))
        }),
        Routine::ThrowArrayStore => ("throwArrayStore", TAKES_OBJECT, |thread, slots| {
            Err(Thrown::cannot_store(argument(thread, slots[0]).class()))
        }),
        Routine::ThrowNegativeLength => {
            ("throwNegativeLength", "(I)V", |_, slots| Err(Thrown::negative_length(slots[0] as i32)))
        }
        Routine::Link => ("link", "(JI)V", link),
        Routine::NewMultiArray => ("newMultiArray", "(Ljava/lang/Class;[I)Ljava/lang/Object;", |thread, slots| {
            let (class, lengths) =
                (argument(thread, slots[0]).mirrored(), argument(thread, slots[1]).elements().to_vec());
            thread.new_multi_array(class, &lengths).map(|array| array.get(thread).to_slot())
        }),
    }
}

fn argument(thread: &Thread, slot: u64) -> Object<'_> {
    // SAFETY: each routine passes only the slots that its descriptor declares as references.
    unsafe { thread.object(slot) }.expect("compiled code passes no null to a routine")
}

fn link(thread: &mut Thread, slots: &[u64]) -> Result<u64> {
    // SAFETY: compiled code passes the method that it was made from.
    let (method, bci) = (unsafe { Method::from_address(slots[0] as usize) }, slots[2] as u16);
    let body = method.body.get().expect("a compiled method has been decoded");
    let site = body.site(bci).expect("a linked instruction has a site");
    thread.prepare_site(method, site, &body.code.instruction_at(bci)?.0).map(|_| 0)
}

pub fn method(vm: &'static Vm, routine: Routine) -> &'static Method {
    const COUNT: usize = Routine::NewMultiArray as usize + 1;
    static METHODS: [OnceLock<Method>; COUNT] = [const { OnceLock::new() }; COUNT];
    METHODS[routine as usize].get_or_init(|| {
        let ((name, descriptor, body), flags) = (definition(routine), access::STATIC | access::NATIVE);
        let method =
            Method::new(vm.core.object, name, descriptor, flags, Behaviour::Native, vm.tier.interpreter_entry());
        let method =
            Method { hints: Hints { hidden: true, ..Hints::default() }, ..method.expect("the descriptor is valid") };
        method.bind(Box::new(body));
        method
    })
}
