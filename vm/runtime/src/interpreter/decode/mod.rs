//! From bytecode to register form.

mod outline;
mod translate;

use std::sync::atomic::{AtomicU32, Ordering};

use heapsmith_classfile::Instruction;

use self::outline::Outline;
use super::program::{Form, Program, stack_base};
use crate::model::{Body, Method, Site, SwitchTable};
use crate::state::error::{CLASS_FORMAT, VERIFY};
use crate::state::{Result, Thrown, throw};

/// The body of a method that has bytecode. Decodes it if this is the first time. Reaches no safepoint.
#[inline]
pub fn body_of(method: &'static Method) -> Result<&'static Body> {
    match method.body.get() {
        Some(body) if method.start.load(Ordering::Acquire) != 0 => Ok(body),
        _ => decode(method),
    }
}

fn outline_of(method: &Method, code: &heapsmith_classfile::Code) -> Result<Outline> {
    Outline::new(code, &method.class.file.pool).map_err(|error| Thrown::new(VERIFY, format!("{error} in {method}")))
}

#[cold]
fn decode(method: &'static Method) -> Result<&'static Body> {
    let arena = &method.class.metaspace.arena;
    let Some(code) = method.class.file.code(method.attributes)? else {
        return throw(CLASS_FORMAT, format!("Absent Code attribute in {method}"));
    };
    // One slot for a synchronized method's lock, and one for an appendix.
    if usize::from(code.max_locals) + usize::from(code.max_stack) + 2 > usize::from(u16::MAX) {
        return throw(VERIFY, format!("{method} has more than 65533 local and stack slots"));
    }
    if code.max_locals < method.argument_slots {
        return throw(CLASS_FORMAT, format!("Arguments can't fit into locals in {method}"));
    }
    let outline = outline_of(method, &code)?;
    let body = *method.body.get_or_init(|| {
        let sites = outline.steps.iter().filter(|step| has_site(&step.instruction)).map(|step| Site::new(step.bci));
        let switches = outline.steps.iter().filter_map(|step| match &step.instruction {
            Instruction::Switch(switch) => Some(SwitchTable {
                bci: step.bci,
                counts: (0..=switch.cases.len()).map(|_| AtomicU32::new(0)).collect(),
            }),
            _ => None,
        });
        arena.keep(Body::new(
            code,
            arena.keep_all(sites.collect::<Vec<_>>()),
            arena.keep_all(switches.collect::<Vec<_>>()),
        ))
    });
    let program = program_in(method, body, &outline, Form::Folded);
    let slots = stack_base(method, body) + usize::from(body.code.max_stack) + 1;
    method.frame_slots.store(slots as u32, Ordering::Relaxed);
    method.start.store(program.operations.as_ptr() as usize, Ordering::Release);
    Ok(body)
}

fn program_in(method: &'static Method, body: &'static Body, outline: &Outline, form: Form) -> &'static Program {
    body.programs[form as usize].get_or_init(|| {
        std::ptr::from_ref(method.class.metaspace.arena.keep(translate::translate(method, body, outline, form)))
            as usize
    });
    Program::of(body, form).expect("just made")
}

/// The form in which a frame can resume at any instruction.
pub(super) fn literal_program(method: &'static Method) -> Result<(&'static Body, &'static Program)> {
    let body = body_of(method)?;
    match Program::of(body, Form::Literal) {
        Some(program) => Ok((body, program)),
        None => Ok((body, program_in(method, body, &outline_of(method, &body.code)?, Form::Literal))),
    }
}

fn has_site(instruction: &Instruction) -> bool {
    use Instruction::*;
    match instruction {
        IfZero(..) | If(..) | Invoke(..) | LoadConstant(_) | CheckCast(_) | InstanceOf(_) => true,
        GetStatic(_) | PutStatic(_) | GetField(_) | PutField(_) => true,
        New(_) | NewPrimitiveArray(_) | NewReferenceArray(_) | NewMultiArray { .. } => true,
        ArrayStore(element) => *element == heapsmith_classfile::BasicType::Reference,
        _ => false,
    }
}
