//! Faults in compiled code. That of an access through null becomes the slow path of its site, and that of an access to a
//! mapped file an InternalError. Any other is a crash, whose report wants to know the method and its callers.

use heapsmith_jit::abi::NativeFrame;
use heapsmith_jit::side_tables::SiteKind;
use heapsmith_jit::x86_64::instruction_length;

use super::frames::set_anchor;
use super::{compiler, crossings, registry};
use crate::state::{FrameKind, ThreadData};

const NULL_PAGE: usize = 4096;
/// How far above a leaf routine's fault its compiled caller is looked for.
const MOST_WORDS_OF_A_LEAF: usize = 512;
/// Passes for the return address that ends a walk.
static NO_CODE: usize = 0;

/// Says whether the fault at this address was a null check, and has been sent to its slow path.
///
/// # Safety
/// `context` is that of a memory fault on this thread.
pub unsafe fn divert_null_check(address: usize, context: &mut libc::ucontext_t) -> bool {
    let is_null_check = |address| {
        let site = registry::code_at(address).and_then(|code| code.site_at(address));
        site.is_some_and(|site| matches!(site.kind(), SiteKind::Trap(_)))
    };
    // SAFETY: the caller's promise.
    address < NULL_PAGE && unsafe { crossings::stubs().divert_fault(context, is_null_check) }
}

/// Says whether the instruction was one of `Unsafe`'s, compiled or native. If so it has been skipped, which leaves a number
/// undefined and no reference, and the thread throws as soon as it can.
///
/// # Safety
/// `context` is that of an access on this thread to a page that a mapped file no longer has.
pub unsafe fn skip_lost_access(context: &mut libc::ucontext_t) -> bool {
    const LONGEST_INSTRUCTION: usize = 15;
    let is_accessing = |thread: &&ThreadData| {
        thread.is_running()
            && thread.stack.frames().first().is_some_and(|frame| match frame.kind {
                FrameKind::Anchor => true,
                // SAFETY: such a frame has a method.
                FrameKind::Arguments => unsafe { frame.method() }.class.name == "jdk/internal/misc/Unsafe",
                _ => false,
            })
    };
    let Some(thread) = ThreadData::current().filter(is_accessing) else { return false };
    let instruction = &mut context.uc_mcontext.gregs[libc::REG_RIP as usize];
    // SAFETY: the instruction has been fetched, and more code or constants follow an access.
    let code = unsafe { std::slice::from_raw_parts(*instruction as *const u8, LONGEST_INSTRUCTION) };
    *instruction += instruction_length(code) as i64;
    thread.note_fault();
    true
}

/// Where a thread was when it crashed.
#[derive(Clone, Copy)]
pub struct Spot {
    pub instruction: usize,
    pub stack: usize,
}

impl Spot {
    pub fn here() -> Spot {
        Spot { instruction: Spot::here as *const () as usize, stack: crate::state::stack_pointer() & !7 }
    }
}

/// What compiled code, or the compiler on the current thread, was doing.
pub fn work_at(spot: Spot) -> Option<String> {
    let running = registry::code_at(spot.instruction)
        .map(|code| format!("{}, at offset {:#x}", code.owner.unit, spot.instruction - code.entry()));
    running.or_else(|| compiler::unit_in_hand().map(|unit| format!("{unit}, while compiling it")))
}

/// Makes the thread's frames walkable, if it was in compiled code or in a routine that such code calls without noting
/// its frame in the anchor. That frame is at no site, so the walk starts at its caller, and its unit is returned.
///
/// # Safety
/// The thread is the current one, was at that spot, and never continues from there. Since a return address is found by
/// its looks alone, the walk may fault.
pub unsafe fn anchor_at(thread: &ThreadData, spot: Spot) -> Option<String> {
    let anchor = thread.stack.frames().first().filter(|frame| frame.kind == FrameKind::Anchor)?;
    // SAFETY: the callers pass addresses in the part of the stack that is in use.
    let word_at = |slot: usize| unsafe { (slot as *const usize).read_volatile() };
    let waits_at_site =
        |slot| registry::code_at(word_at(slot)).is_some_and(|code| code.site_at(word_at(slot)).is_some());
    let running = registry::code_at(spot.instruction).map(|code| (spot.stack - size_of::<usize>(), code));
    // Until compiled code first enters the VM, an anchor has no frame in it, but zero or a method.
    if running.is_none() && anchor.method >= spot.stack && waits_at_site(anchor.method) {
        return None;
    }
    let mut slots = (spot.stack..).step_by(size_of::<usize>()).take(MOST_WORDS_OF_A_LEAF);
    let found = running.or_else(|| slots.find_map(|slot| Some((slot, registry::code_at(word_at(slot))?))));
    let frame = |slot: usize| NativeFrame { return_slot: slot as *const usize, registers: std::ptr::null_mut() };
    let caller = found.map_or(frame(&raw const NO_CODE as usize), |(slot, code)| frame(slot).caller(code.frame_size()));
    // SAFETY: the top frame is an anchor.
    unsafe { set_anchor(thread, caller) };
    found.map(|(_, code)| code.owner.unit.to_string())
}
