//! The natives that look at the stack: caller lookup, `StackWalker` and stack trace elements.

use std::ops::ControlFlow;

use super::invoke::{bind_method, target_method};
use super::table::{Unused, natives};
use crate::memory::{KnownField, Object};
use crate::model::{Class, Method};
use crate::state::error::UNSUPPORTED_OPERATION;
use crate::state::{JavaFrame, Local, Result, Thread, Thrown, Value, throw};

static MEMBER: KnownField = KnownField::new("java/lang/StackFrameInfo", "memberName");
static BCI: KnownField = KnownField::new("java/lang/StackFrameInfo", "bci");

/// The bits of a walk's mode.
const CLASSES_ONLY: i64 = 0x2;
const FINDS_CALLER: i64 = 0x4;
const SHOWS_HIDDEN: i64 = 0x20;
const WITH_LOCALS: i64 = 0x100;

const WALKER: &str = "java/lang/StackStreamFactory$AbstractStackWalker";

natives! {
    "jdk/internal/reflect/Reflection" => {
        "getCallerClass"(thread) => first_frame(thread, 2, |method| !is_call_machinery(method));
    }
    "java/lang/SecurityManager" => {
        "getClassContext"(thread, _: Unused) => {
            let methods = all_frames(thread).into_iter().skip(1).map(|frame| frame.method);
            thread.mirror_array(methods.filter(|method| !is_call_machinery(method)).map(|method| method.class))?
        };
    }
    "java/lang/StackTraceElement" => {
        "initStackTraceElements"(thread, elements: Local, throwable: Local) => describe_all(thread, elements, throwable)?;
        "initStackTraceElement"(thread, element: Local, info: Local) => {
            let (method, bci) = (target_method(member_of(info.get(thread))?)?, info.get(thread).field(&BCI).get::<i32>() as u16);
            thread.describe_frame(element, JavaFrame { method, bci })?
        };
    }
    "java/lang/StackStreamFactory" => {
        "checkStackWalkModes"(_) => true;
    }
    WALKER => {
        "callStackWalk"(thread, walker: Local, mode: i64, skip: i32, count: i32, start: i32, buffer: Local) => {
            begin_walk(thread, walker, skip, Batch { mode, count, start, buffer })?
        };
        "fetchStackFrames"(thread, _: Unused, mode: i64, anchor: i64, count: i32, start: i32, buffer: Local) => {
            // SAFETY: the JDK passes back the anchor of a walk in progress on this thread.
            Batch { mode, count, start, buffer }.fill(thread, unsafe { &mut *(anchor as *mut Remaining) })?
        };
    }
}

/// Whether a frame only passes a call on, for reflection or for a method handle.
fn is_call_machinery(method: &Method) -> bool {
    let is_accessor = |class: &Class| class.loader.is_boot() && class.name == "jdk/internal/reflect/MethodAccessorImpl";
    method.hints.lambda_form
        || method.name == "invoke" && method.class.name == "java/lang/reflect/Method"
        || method.class.ancestry().any(is_accessor)
}

/// The class of the first method that is `wanted`, after the innermost `skip`.
fn first_frame(thread: &Thread, mut skip: usize, wanted: impl Fn(&Method) -> bool) -> Option<&'static Class> {
    let mut found = None;
    thread.walk(|frame| {
        found = (skip == 0 && wanted(frame.method)).then_some(frame.method.class);
        skip = skip.saturating_sub(1);
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    found
}

fn all_frames(thread: &Thread) -> Vec<JavaFrame> {
    let mut frames = Vec::new();
    thread.walk(|frame| {
        frames.push(frame);
        ControlFlow::Continue(())
    });
    frames
}

/// The loader of the innermost method that is not the JDK's.
pub(super) fn latest_user_loader(thread: &Thread) -> Option<Local> {
    let is_users = |method: &Method| {
        let loader = method.class.loader.object.map(|loader| loader.get(thread).class().name);
        !matches!(
            loader,
            None | Some(
                "jdk/internal/loader/ClassLoaders$PlatformClassLoader" | "jdk/internal/reflect/DelegatingClassLoader"
            )
        )
    };
    thread.loader_object(first_frame(thread, 0, is_users)?.loader)
}

fn describe_all(thread: &mut Thread, elements: Local, throwable: Local) -> Result<()> {
    thread.backtrace_of(throwable).into_iter().zip(0..).try_for_each(|(frame, index)| {
        thread.scope(|thread| {
            let element = elements.get(thread).checked_element(index)?.reference().ok_or_else(Thrown::null_pointer)?;
            thread.describe_frame(element.keep(), frame)
        })
    })
}

fn member_of(info: Object) -> Result<Object> {
    info.field(&MEMBER).reference().ok_or_else(Thrown::null_pointer)
}

/// The frames that a walk has not handed out yet.
type Remaining = std::vec::IntoIter<JavaFrame>;

struct Batch {
    mode: i64,
    count: i32,
    start: i32,
    buffer: Local,
}

impl Batch {
    /// Gives the index after the last frame.
    fn fill(&self, thread: &Thread, frames: &mut Remaining) -> Result<i32> {
        let mut end = self.start;
        for JavaFrame { method, bci } in frames.take(self.count as usize) {
            let place = self.buffer.get(thread).checked_element(end)?;
            if self.mode & CLASSES_ONLY != 0 {
                place.set_local(thread.mirror(method.class));
            } else {
                let info = place.reference().ok_or_else(Thrown::null_pointer)?;
                bind_method(thread, member_of(info)?.keep(), method, method.class, false);
                info.field(&BCI).set(i32::from(bci));
            }
            end += 1;
        }
        Ok(end)
    }
}

fn begin_walk(thread: &mut Thread, walker: Local, skip: i32, batch: Batch) -> Result<Value> {
    if batch.mode & WITH_LOCALS != 0 {
        return throw(UNSUPPORTED_OPERATION, "LiveStackFrame");
    }
    let is_walker = |class: &'static Class| {
        class.name == "java/lang/StackWalker" || class.ancestry().any(|class| class.name == WALKER)
    };
    let shows_hidden = batch.mode & (SHOWS_HIDDEN | FINDS_CALLER) == SHOWS_HIDDEN;
    let frames = all_frames(thread).into_iter().skip_while(|frame| is_walker(frame.method.class)).skip(skip as usize);
    let mut frames = Vec::from_iter(frames.filter(|frame| shows_hidden || !frame.method.hints.hidden)).into_iter();
    let end = batch.fill(thread, &mut frames)?;
    let arguments = [(&raw mut frames as i64).into(), skip.into(), batch.count.into(), batch.start.into(), end.into()];
    thread.send(walker, "doStackWalk", "(JIIII)Ljava/lang/Object;", &arguments)
}
