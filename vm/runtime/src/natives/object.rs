//! `Object` and `String`.

use std::time::Duration;

use super::table::natives;
use crate::state::error::{CLONE_NOT_SUPPORTED, ILLEGAL_ARGUMENT};
use crate::state::{Local, Result, Thread, throw};

natives! {
    "java/lang/Object" => {
        "<init>"(thread, this: Local) => register_finalizer(thread, this)?;
        "getClass"(thread, this: Local) => this.get(thread).class();
        "hashCode"(thread, this: Local) => thread.identity_hash(this) as i32;
        "clone"(thread, this: Local) => clone(thread, this)?;
        "notify"(thread, this: Local) => thread.notify(this.get(thread), 1)?;
        "notifyAll"(thread, this: Local) => thread.notify(this.get(thread), usize::MAX)?;
        "wait" | "wait0"(thread, this: Local, millis: i64) => thread.wait(this, Some(timeout(millis)?).filter(|_| millis != 0))?;
    }
    "java/lang/String" => {
        "intern"(thread, this: Local) => thread.intern(this);
    }
}

pub(super) fn timeout(millis: i64) -> Result<Duration> {
    u64::try_from(millis).map(Duration::from_millis).or_else(|_| throw(ILLEGAL_ARGUMENT, "timeout value is negative"))
}

fn register_finalizer(thread: &mut Thread, object: Local) -> Result<()> {
    if object.get(thread).class().has_finalizer {
        object.get(thread).note_held();
        thread.call_static("java/lang/ref/Finalizer", "register", "(Ljava/lang/Object;)V", &[object.into()])?;
    }
    Ok(())
}

fn clone(thread: &mut Thread, original: Local) -> Result<Local> {
    let class = original.get(thread).class();
    let is_reference = matches!(class.shape.kind, heapsmith_heap_layout::ShapeKind::Weak(_));
    if is_reference || class.all_interfaces.iter().all(|interface| interface.name != "java/lang/Cloneable") {
        return throw(CLONE_NOT_SUPPORTED, class.to_string());
    }
    let copy = thread.clone_object(original)?;
    register_finalizer(thread, copy).map(|()| copy)
}
