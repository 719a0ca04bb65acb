//! Stack traces, and the natives that ask who has called them.

use super::table::{Unused, natives};
use crate::loading::{PLATFORM_LOADER, backtrace_in, backtrace_of};
use crate::model::{Class, Method};
use crate::state::{JavaFrame, Local, Result, Thread, Thrown};

natives! {
    "java/lang/Throwable" => {
        "fillInStackTrace"(thread, this: Local, _: i32) => thread.fill_in_stack_trace(this).map(|()| this)?;
    }
    "java/lang/NullPointerException" => {
        "getExtendedNPEMessage"(thread, this: Local) => thread.null_message(this);
    }
    "java/lang/StackTraceElement" => {
        "initStackTraceElements"(thread, elements: Local, throwable: Local) => describe_all(thread, elements, backtrace_of(throwable.get(thread)))?;
        "initStackTraceElements"(thread, elements: Local, backtrace: Local, _: i32) => describe_all(thread, elements, backtrace_in(backtrace.get(thread)))?;
    }
    "jdk/internal/reflect/Reflection" => {
        "getCallerClass"(thread) => caller_class(thread);
    }
    "jdk/internal/misc/VM" => {
        "latestUserDefinedLoader0"(thread) => latest_user_loader(thread);
    }
    "java/lang/SecurityManager" => {
        "getClassContext"(thread, _: Unused) => {
            let methods = thread.java_frames().into_iter().skip(1).map(|frame| frame.method);
            thread.mirror_array(methods.filter(|method| !method.passes_calls_on()).map(|method| method.class))?
        };
    }
}

/// That of the method which has called the one that asks.
fn caller_class(thread: &Thread) -> Option<&'static Class> {
    let mut depth = 0;
    let caller = thread.find_frame(|method| {
        depth += 1;
        depth > 2 && !method.passes_calls_on()
    });
    caller.map(|frame| frame.method.class)
}

/// The loader of the innermost method that is not the JDK's.
fn latest_user_loader(thread: &Thread) -> Option<Local> {
    let is_users = |method: &Method| {
        let loader = method.class.loader.object.map(|loader| loader.get(thread).class().name);
        !matches!(loader, None | Some(PLATFORM_LOADER | "jdk/internal/reflect/DelegatingClassLoader"))
    };
    thread.loader_object(thread.find_frame(is_users)?.method.class.loader)
}

fn describe_all(thread: &mut Thread, elements: Local, frames: Vec<JavaFrame>) -> Result<()> {
    frames.into_iter().zip(0..).try_for_each(|(frame, index)| {
        thread.scope(|thread| {
            let element = elements.get(thread).checked_element(index)?.reference().ok_or_else(Thrown::null_pointer)?;
            thread.describe_frame(element.keep(), frame)
        })
    })
}
