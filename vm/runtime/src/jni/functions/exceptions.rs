//! The pending exception.

use super::functions;
use crate::jni::entry::{Handle, Utf, new_local};
use crate::jni::invocation::FAILED;
use crate::jni::system_v::AnyResult;
use crate::state::{Result, Thread, Thrown};

functions! {
    // Throw
    [13] => |env, exception: Handle| env.enter(|thread| Err::<(), _>(thread.rethrow(exception.require(thread)?.keep())));
    // ThrowNew
    [14] => |env, class: Handle, message: Utf| env.enter_or(FAILED.into(), |thread| throw_new(thread, class, message));
    // ExceptionOccurred
    [15] => |env| env.attend(|thread| {
        // SAFETY: the word is a root.
        AnyResult::new(new_local(unsafe { thread.object(thread.state.exception.get() as u64) }).0 as u64)
    });
    // ExceptionDescribe
    [16] => |env| env.attend(|thread| thread.scope(describe));
    // ExceptionClear
    [17] => |env| env.attend(|thread| AnyResult::new(thread.state.exception.take().min(1) as u64));
    // FatalError
    [18] => |_, message: Utf| {
        crate::notice!("FATAL ERROR in native method: {}", message.text().unwrap_or_default());
        std::process::abort()
    };
    // ExceptionCheck
    [228] => |env| env.attend(|thread| AnyResult::new((thread.state.exception.get() != 0).into()));
}

/// Leaves the exception pending, and succeeds.
fn throw_new(thread: &mut Thread, class: Handle, message: Utf) -> Result<()> {
    let exception = thread.instantiate(class.class(thread)?)?;
    match message.units().map(|units| thread.new_string_of_units(&units)).transpose()? {
        Some(message) => thread.send(exception, "<init>", "(Ljava/lang/String;)V", &[message.into()])?,
        None => thread.send(exception, "<init>", "()V", &[])?,
    };
    thread.rethrow(exception);
    Ok(())
}

fn describe(thread: &mut Thread) -> AnyResult {
    if thread.state.exception.get() != 0 {
        let exception = thread.catch(Thrown::Pending);
        if thread.send(exception, "printStackTrace", "()V", &[]).is_err() {
            thread.state.exception.set(0);
        }
    }
    AnyResult::default()
}
