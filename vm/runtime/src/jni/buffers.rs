//! Direct byte buffers.

use crate::memory::{KnownField, Object};
use crate::state::{Local, Result, Thread};

static ADDRESS: KnownField = KnownField::new("java/nio/Buffer", "address");
static CAPACITY: KnownField = KnownField::new("java/nio/Buffer", "capacity");

pub fn new_direct_buffer(thread: &mut Thread, address: usize, capacity: i32) -> Result<Local> {
    let (descriptor, capacity) = if thread.vm.release.buffer_capacity_is_long {
        ("(JJ)V", i64::from(capacity).into())
    } else {
        ("(JI)V", capacity.into())
    };
    thread.construct("java/nio/DirectByteBuffer", descriptor, &[(address as i64).into(), capacity])
}

fn is_direct(buffer: Object) -> bool {
    buffer.class().all_interfaces.iter().any(|interface| interface.name == "sun/nio/ch/DirectBuffer")
}

/// Zero if it is no direct buffer.
pub fn buffer_address(buffer: Object) -> usize {
    if is_direct(buffer) { buffer.field(&ADDRESS).get::<i64>() as usize } else { 0 }
}

/// -1 if it is no direct buffer.
pub fn buffer_capacity(buffer: Object) -> i64 {
    if is_direct(buffer) { buffer.field(&CAPACITY).get::<i32>().into() } else { -1 }
}
