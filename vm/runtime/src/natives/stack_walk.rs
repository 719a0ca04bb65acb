//! `StackWalker`.
//!
//! Up to JDK 21 a frame is described by a `MemberName`, and a batch is a number of frames. In JDK 25, whose natives
//! take an int as the mode, it is described by a `ResolvedMethodName`, and a batch is the rest of a buffer.

use super::invoke::{bind_method, member_flags};
use super::table::{Unused, natives};
use crate::loading::MEMBER_TARGET;
use crate::memory::{KnownField, Object};
use crate::model::{Class, Method};
use crate::state::error::UNSUPPORTED_OPERATION;
use crate::state::{JavaFrame, Local, Result, Thread, Thrown, Value, throw};

const INFO: &str = "java/lang/StackFrameInfo";
const RESOLVED_METHOD: &str = "java/lang/invoke/ResolvedMethodName";
const WALKER: &str = "java/lang/StackStreamFactory$AbstractStackWalker";

static MEMBER: KnownField = KnownField::new(INFO, "memberName");
static BCI: KnownField = KnownField::new(INFO, "bci");
static NAME: KnownField = KnownField::new(INFO, "name");
static TYPE: KnownField = KnownField::new(INFO, "type");
static CLASS_OR_METHOD: KnownField = KnownField::new("java/lang/ClassFrameInfo", "classOrMemberName");
static FLAGS: KnownField = KnownField::new("java/lang/ClassFrameInfo", "flags");
static RESOLVED_HOLDER: KnownField = KnownField::new(RESOLVED_METHOD, "vmholder");
static RESOLVED_TARGET: KnownField = KnownField::new(RESOLVED_METHOD, "vmtarget");

/// The bits of a walk's mode.
const CLASSES_ONLY: i32 = 0x2;
const FINDS_CALLER: i32 = 0x4;
const SHOWS_HIDDEN: i32 = 0x20;
const WITH_LOCALS: i32 = 0x100;

/// The flags of a `ClassFrameInfo` that are the method's.
const MEMBER_FLAGS: i32 = 0xff_ffff;
const HIDDEN_MEMBER: i32 = 0x40_0000;

natives! {
    "java/lang/StackStreamFactory" => {
        "checkStackWalkModes"(_) => true;
    }
    WALKER => {
        "callStackWalk"(thread, walker: Local, mode: i64, skip: i32, count: i32, start: i32, buffer: Local) => {
            Batch::of_members(mode, count, start, buffer).begin(thread, walker, skip)?
        };
        "callStackWalk"(thread, walker: Local, mode: i64, skip: i32, _: Unused, _: Unused, count: i32, start: i32, buffer: Local) => {
            Batch::of_members(mode, count, start, buffer).begin(thread, walker, skip)?
        };
        "callStackWalk"(thread, walker: Local, mode: i32, skip: i32, _: Unused, _: Unused, end: i32, start: i32, buffer: Local) => {
            Batch::of_resolved_methods(mode, end, start, buffer).begin(thread, walker, skip)?
        };
        "fetchStackFrames"(thread, _: Unused, mode: i64, anchor: i64, count: i32, start: i32, buffer: Local) => {
            start + Batch::of_members(mode, count, start, buffer).fill(thread, anchor)?
        };
        "fetchStackFrames"(thread, _: Unused, mode: i32, anchor: i64, _: i32, end: i32, start: i32, buffer: Local) => {
            Batch::of_resolved_methods(mode, end, start, buffer).fill(thread, anchor)?
        };
    }
    INFO => {
        "expandStackFrameInfo"(thread, info: Local) => {
            let method = frame_of(info.get(thread))?.method;
            super::invoke::name_method(thread, info, [&NAME, &TYPE], method)?
        };
    }
    "java/lang/StackTraceElement" => {
        "initStackTraceElement"(thread, element: Local, info: Local) => thread.describe_frame(element, frame_of(info.get(thread))?)?;
    }
}

fn frame_of(info: Object) -> Result<JavaFrame> {
    let has_member = info.class().superclass.is_some_and(|superclass| superclass.superclass.is_none());
    let (holder, target) = if has_member { (&MEMBER, &MEMBER_TARGET) } else { (&CLASS_OR_METHOD, &RESOLVED_TARGET) };
    let address = info.field(holder).reference().ok_or_else(Thrown::null_pointer)?.field(target).get::<i64>();
    // SAFETY: `Batch::fill` wrote it.
    let method = unsafe { Method::from_address(address as usize) };
    Ok(JavaFrame { method, bci: info.field(&BCI).get::<i32>() as u16 })
}

/// The frames that a walk has not handed out yet.
type Remaining = std::vec::IntoIter<JavaFrame>;

struct Batch {
    mode: i32,
    count: i32,
    start: i32,
    buffer: Local,
    has_members: bool,
}

impl Batch {
    fn of_members(mode: i64, count: i32, start: i32, buffer: Local) -> Batch {
        Batch { mode: mode as i32, count, start, buffer, has_members: true }
    }

    fn of_resolved_methods(mode: i32, end: i32, start: i32, buffer: Local) -> Batch {
        Batch { mode, count: end - start, start, buffer, has_members: false }
    }

    fn begin(&self, thread: &mut Thread, walker: Local, skip: i32) -> Result<Value> {
        if self.mode & WITH_LOCALS != 0 {
            return throw(UNSUPPORTED_OPERATION, "heapsmith does not support LiveStackFrame");
        }
        let is_walker = |class: &'static Class| {
            class.name == "java/lang/StackWalker" || class.ancestry().any(|class| class.name == WALKER)
        };
        let shows_hidden = self.mode & (SHOWS_HIDDEN | FINDS_CALLER) == SHOWS_HIDDEN;
        let frames =
            thread.java_frames().into_iter().skip_while(|frame| is_walker(frame.method.class)).skip(skip as usize);
        let mut frames: Remaining =
            Vec::from_iter(frames.filter(|frame| shows_hidden || !frame.method.hints.hidden)).into_iter();
        let anchor = &raw mut frames as i64;
        let filled = self.fill(thread, anchor)?;
        let (count, end) =
            if self.has_members { (self.count, self.start + filled) } else { (filled, self.start + filled) };
        thread.send(
            walker,
            "doStackWalk",
            "(JIIII)Ljava/lang/Object;",
            &[anchor.into(), skip.into(), count.into(), self.start.into(), end.into()],
        )
    }

    /// Gives the number of frames.
    fn fill(&self, thread: &mut Thread, anchor: i64) -> Result<i32> {
        // SAFETY: the JDK passes back the anchor of a walk in progress on this thread.
        let frames = Vec::from_iter(unsafe { &mut *(anchor as *mut Remaining) }.take(self.count as usize));
        for (&frame, index) in frames.iter().zip(self.start..) {
            thread.scope(|thread| self.describe(thread, index, frame))?;
        }
        Ok(frames.len() as i32)
    }

    fn describe(&self, thread: &mut Thread, index: i32, JavaFrame { method, bci }: JavaFrame) -> Result<()> {
        let (place, mirror) = (self.buffer.get(thread).checked_element(index)?, thread.mirror(method.class));
        let classes_only = self.mode & CLASSES_ONLY != 0;
        if self.has_members && classes_only {
            place.set_local(mirror);
            return Ok(());
        }
        let info = place.reference().ok_or_else(Thrown::null_pointer)?.keep();
        if !classes_only {
            info.get(thread).field(&BCI).set(i32::from(bci));
        }
        if self.has_members {
            let member = info.get(thread).field(&MEMBER).reference().ok_or_else(Thrown::null_pointer)?;
            bind_method(thread, member.keep(), method, method.class, false);
            return Ok(());
        }
        let described = if classes_only { mirror } else { resolved_method(thread, method, mirror)? };
        let flags = info.get(thread).field(&FLAGS);
        flags.set(
            flags.get::<i32>() & !MEMBER_FLAGS
                | member_flags(method)
                | if method.hints.hidden { HIDDEN_MEMBER } else { 0 },
        );
        info.get(thread).field(&CLASS_OR_METHOD).set_local(described);
        Ok(())
    }
}

fn resolved_method(thread: &mut Thread, method: &Method, holder: Local) -> Result<Local> {
    let resolved = thread.construct(RESOLVED_METHOD, "()V", &[])?;
    resolved.get(thread).field(&RESOLVED_HOLDER).set_local(holder);
    resolved.get(thread).field(&RESOLVED_TARGET).set(method.address() as i64);
    Ok(resolved)
}
