//! Local, global and weak handles, and direct buffers.

use super::functions;
use crate::jni::buffers::{buffer_address, buffer_capacity, new_direct_buffer};
use crate::jni::entry::{Handle, HandleKind, new_local};
use crate::jni::system_v::AnyResult;
use crate::memory::Object;
use crate::state::Thread;

functions! {
    // PushLocalFrame
    [19] => |env| env.enter(|thread| {
        push_frame(thread);
        Ok(())
    });
    // PopLocalFrame
    [20] => |env, result: Handle| env.attend(|thread| AnyResult::new(pop_frame(thread, result).0 as u64));
    // NewGlobalRef
    [21] => |env, handle: Handle| env.enter(|thread| Ok(new_handle(thread, handle, |object| HandleKind::Global(object.keep_globally()))));
    // NewWeakGlobalRef
    [226] => |env, handle: Handle| env.enter(|thread| {
        Ok(new_handle(thread, handle, |object| HandleKind::Weak(thread.vm.weak_globals.add(object.raw()))))
    });
    // DeleteGlobalRef, DeleteLocalRef, DeleteWeakGlobalRef
    [22, 23, 227] => |env, handle: Handle| env.attend(|thread| delete(thread, handle));
    // IsSameObject
    [24] => |env, first: Handle, second: Handle| env.enter(|thread| Ok(first.object(thread) == second.object(thread)));
    // NewLocalRef
    [25] => |env, handle: Handle| env.enter(|thread| Ok(handle.local(thread)));
    // EnsureLocalCapacity
    [26] => |_| AnyResult::default();
    // GetObjectRefType
    [232] => |_, handle: Handle| AnyResult::new(handle.0 as u64 & 3);
    // NewDirectByteBuffer
    [229] => |env, address: usize, capacity: i64| env.enter(|thread| new_direct_buffer(thread, address, capacity.try_into().unwrap_or(-1)));
    // GetDirectBufferAddress
    [230] => |env, buffer: Handle| env.enter(|thread| Ok(buffer.object(thread).map_or(0, buffer_address) as i64));
    // GetDirectBufferCapacity
    [231] => |env, buffer: Handle| env.enter(|thread| Ok(buffer.object(thread).map_or(-1, buffer_capacity)));
}

fn new_handle(thread: &Thread, handle: Handle, make: impl FnOnce(Object) -> HandleKind) -> i64 {
    Handle::new(handle.object(thread).map_or(HandleKind::Null, make)).0 as i64
}

fn push_frame(thread: &Thread) {
    thread.jni_frames.borrow_mut().push(thread.local_count());
}

fn pop_frame(thread: &Thread, result: Handle) -> Handle {
    let result = result.object(thread);
    if let Some(count) = thread.jni_frames.borrow_mut().pop() {
        thread.release_locals(count);
    }
    new_local(result)
}

fn delete(thread: &Thread, handle: Handle) -> AnyResult {
    match handle.kind() {
        HandleKind::Null => {}
        HandleKind::Local(local) => {
            thread.release_local(local, thread.jni_frames.borrow().last().copied().unwrap_or(0))
        }
        HandleKind::Global(global) => thread.vm.globals.remove(global),
        HandleKind::Weak(global) => thread.vm.weak_globals.remove(global),
    }
    AnyResult::default()
}
