//! Stack traces. A throwable keeps its frames in a `long[]`, each a method's address above a bytecode index.
//! If some of their classes can be unloaded, that array comes first in an `Object[]` with those classes' mirrors.

use std::ops::ControlFlow;

use heapsmith_classfile::BasicType;
use heapsmith_heap_layout::ShapeKind;

use crate::memory::{KnownField, Object};
use crate::model::{Behaviour, Method};
use crate::state::{JavaFrame, Local, Result, Thread, ThreadData};

/// As HotSpot's `MaxJavaStackTraceDepth`.
const MAX_DEPTH: usize = 1024;
/// Marks the first frame if the exception arose in a hidden frame above it.
const BELOW_HIDDEN: i64 = i64::MIN;
const NATIVE_LINE: i32 = -2;
const UNKNOWN_LINE: i32 = -1;

static BACKTRACE: KnownField = KnownField::new("java/lang/Throwable", "backtrace");
static DEPTH: KnownField = KnownField::new("java/lang/Throwable", "depth");

const ELEMENT: &str = "java/lang/StackTraceElement";
static DECLARING_CLASS_OBJECT: KnownField = KnownField::new(ELEMENT, "declaringClassObject");
static DECLARING_CLASS: KnownField = KnownField::new(ELEMENT, "declaringClass");
static METHOD_NAME: KnownField = KnownField::new(ELEMENT, "methodName");
static FILE_NAME: KnownField = KnownField::new(ELEMENT, "fileName");
static LINE_NUMBER: KnownField = KnownField::new(ELEMENT, "lineNumber");
static CLASS_LOADER_NAME: KnownField = KnownField::new(ELEMENT, "classLoaderName");
static MODULE_NAME: KnownField = KnownField::new(ELEMENT, "moduleName");
static MODULE_VERSION: KnownField = KnownField::new(ELEMENT, "moduleVersion");
static LOADER_NAME: KnownField = KnownField::new("java/lang/ClassLoader", "name");

/// The frames that a stack trace of `thread` shows, after the innermost ones for which `skip` holds.
pub fn visible_frames(thread: &ThreadData, mut skip: impl FnMut(&Method) -> bool) -> Vec<JavaFrame> {
    let mut frames = Vec::new();
    thread.walk(|frame| {
        if !(frame.method.hints.hidden || frames.is_empty() && skip(frame.method)) {
            frames.push(frame);
        }
        if frames.len() < MAX_DEPTH { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    frames
}

fn words_of<'t>(backtrace: Object<'t>) -> &'t [i64] {
    match backtrace.shape().kind {
        ShapeKind::ReferenceArray => backtrace.element(0).reference().map_or(&[], Object::elements),
        _ => backtrace.elements(),
    }
}

fn unpack(word: i64) -> JavaFrame {
    // SAFETY: only `fill_in_stack_trace` writes the words, which Java code never sees.
    JavaFrame { method: unsafe { Method::from_address((word & !BELOW_HIDDEN) as usize >> 16) }, bci: word as u16 }
}

pub fn backtrace_in(backtrace: Object) -> Vec<JavaFrame> {
    words_of(backtrace).iter().copied().map(unpack).collect()
}

pub fn backtrace_of(throwable: Object) -> Vec<JavaFrame> {
    throwable.field(&BACKTRACE).reference().map(backtrace_in).unwrap_or_default()
}

impl Thread {
    /// Locals that keep the frames' classes loaded.
    pub fn keep_classes_of(&self, frames: &[JavaFrame]) -> Vec<Local> {
        let mut classes =
            Vec::from_iter(frames.iter().map(|frame| frame.method.class).filter(|class| !class.metaspace.permanent));
        classes.dedup();
        classes.into_iter().map(|class| self.mirror(class)).collect()
    }

    pub fn fill_in_stack_trace(&mut self, throwable: Local) -> Result<()> {
        let class = throwable.get(self).class();
        let makes_it =
            |method: &Method| matches!(method.name, "fillInStackTrace" | "<init>") && class.is_subtype_of(method.class);
        let pack = |frame: JavaFrame| (frame.method.address() as i64) << 16 | i64::from(frame.bci);
        let visible = visible_frames(self, makes_it);
        let mirrors = self.keep_classes_of(&visible);
        let mut frames: Vec<i64> = visible.into_iter().map(pack).collect();
        let is_vms = |method: &Method| method.hints.hidden && method.behaviour != Behaviour::Bytecode;
        let origin = self.find_frame(|method| !makes_it(method) && !is_vms(method));
        if let Some(first) = frames.first_mut().filter(|_| origin.is_some_and(|origin| origin.method.hints.hidden)) {
            *first |= BELOW_HIDDEN;
        }
        let mut backtrace = self.new_primitive_array(BasicType::Long, &frames)?;
        if !mirrors.is_empty() {
            backtrace =
                self.array_from("java/lang/Object", [backtrace].into_iter().chain(mirrors), |_, part| Ok(part))?;
        }
        throwable.get(self).field(&BACKTRACE).set_local(backtrace);
        throwable.get(self).field(&DEPTH).set(frames.len() as i32);
        Ok(())
    }

    /// Says what was null, if the VM raised this NullPointerException in a frame that its stack trace shows.
    pub fn null_message(&self, exception: Local) -> Option<String> {
        let backtrace = exception.get(self).field(&BACKTRACE).reference()?;
        let JavaFrame { method, bci } = unpack(*words_of(backtrace).first().filter(|&&word| word & BELOW_HIDDEN == 0)?);
        method.body.get()?.code.null_message(&method.class.file.pool, method.signature(), !method.is_static(), bci)
    }

    /// Fills in a `StackTraceElement`.
    pub fn describe_frame(&mut self, element: Local, JavaFrame { method, bci }: JavaFrame) -> Result<()> {
        let (class, module) = (method.class, method.class.module);
        let class_name = class.to_string();
        let texts = [
            (&DECLARING_CLASS, Some(class_name.as_str())),
            (&METHOD_NAME, Some(method.name)),
            (&FILE_NAME, class.source_file()),
            (&MODULE_NAME, module.name.as_deref()),
            (&MODULE_VERSION, module.version.if_set().map(String::as_str)),
        ];
        for (field, text) in texts {
            let string = text.map(|text| self.intern_text(text)).transpose()?;
            element.get(self).field(field).set_local(string);
        }
        let line = match method.behaviour {
            Behaviour::Native => NATIVE_LINE,
            _ => method.line_number(bci).map_or(UNKNOWN_LINE, i32::from),
        };
        let loader_name = class.loader.object.and_then(|loader| loader.get(self).field(&LOADER_NAME).reference());
        let element = element.get(self);
        element.field(&LINE_NUMBER).set(line);
        element.field(&CLASS_LOADER_NAME).set_reference(loader_name);
        element.field(&DECLARING_CLASS_OBJECT).set_local(self.mirror(class));
        Ok(())
    }

    /// A `StackTraceElement[]`.
    pub fn stack_trace(&mut self, frames: Vec<JavaFrame>) -> Result<Local> {
        let class = self.boot_class(ELEMENT)?;
        self.array_from(ELEMENT, frames, |thread, frame| {
            let element = thread.new_object(class)?;
            thread.describe_frame(element, frame).map(|()| element)
        })
    }
}
