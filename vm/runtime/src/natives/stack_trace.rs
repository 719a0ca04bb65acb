//! Stack traces, and the natives that ask who has called them.

use std::ops::ControlFlow;

use super::table::{Unused, natives};
use crate::loading::{backtrace_in, backtrace_of};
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
        "getCallerClass"(thread) => first_class(thread, 2, |method| !method.passes_calls_on());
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

/// The class of the first method that is `wanted`, after the innermost `skip`.
fn first_class(thread: &Thread, mut skip: usize, wanted: impl Fn(&Method) -> bool) -> Option<&'static Class> {
    let mut found = None;
    thread.walk(|frame| {
        found = (skip == 0 && wanted(frame.method)).then_some(frame.method.class);
        skip = skip.saturating_sub(1);
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    found
}

/// The loader of the innermost method that is not the JDK's.
fn latest_user_loader(thread: &Thread) -> Option<Local> {
    let is_users = |method: &Method| {
        let loader = method.class.loader.object.map(|loader| loader.get(thread).class().name);
        !matches!(
            loader,
            None | Some(
                "jdk/internal/loader/ClassLoaders$PlatformClassLoader" | "jdk/internal/reflect/DelegatingClassLoader"
            )
        )
    };
    thread.loader_object(first_class(thread, 0, is_users)?.loader)
}

fn describe_all(thread: &mut Thread, elements: Local, frames: Vec<JavaFrame>) -> Result<()> {
    frames.into_iter().zip(0..).try_for_each(|(frame, index)| {
        thread.scope(|thread| {
            let element = elements.get(thread).checked_element(index)?.reference().ok_or_else(Thrown::null_pointer)?;
            thread.describe_frame(element.keep(), frame)
        })
    })
}
