//! What stays the same for every compilation in a process.

use heapsmith_gc::snippet::FastPaths;
use heapsmith_heap_layout::Layout;

use super::convention::RegisterSets;
use super::snippet_plan::Plan;
use super::stubs::Stubs;
use crate::ir::MethodId;

/// A write barrier takes the object, the slot's address and the value.
pub(super) const OBJECT_ARGUMENT: usize = 0;
pub(super) const SLOT_ARGUMENT: usize = 1;

/// The machine, the heap and the VM for which code is made.
pub struct Target {
    pub(super) layout: Layout,
    pub(super) allocate: Option<Plan>,
    pub(super) allocate_cleared_array: Option<Plan>,
    pub(super) max_inline_size: usize,
    pub(super) allocates_zeroed: bool,
    pub(super) before_write: Option<Plan>,
    pub(super) after_write: Option<Plan>,
    pub(super) weak_read: Option<Plan>,
    pub(super) fresh_objects_skip_barriers: bool,
    /// Whether locks may be biased.
    pub biases_locks: bool,
    pub(super) stubs: Stubs,
    pub(super) missing_interface: MethodId,
    pub(super) registers: RegisterSets,
    /// Whether sites use `ThreadState::countdown`.
    pub counts_down: bool,
}

impl Target {
    /// An interface call goes to `missing_interface` if the receiver does not implement the interface. Its arguments
    /// are the receiver and the address of the interface's shape.
    ///
    /// The VM passes memory faults in compiled code to `Stubs::divert_fault`.
    pub fn new(layout: Layout, fast_paths: &FastPaths, stubs: Stubs, missing_interface: MethodId) -> Target {
        Target {
            layout,
            biases_locks: false,
            allocate: fast_paths.allocate.as_ref().and_then(|snippet| Plan::new(snippet, None)),
            allocate_cleared_array: fast_paths
                .allocate_cleared_array
                .as_ref()
                .and_then(|snippet| Plan::new(snippet, None)),
            max_inline_size: fast_paths.max_inline_size,
            allocates_zeroed: fast_paths.allocates_zeroed,
            before_write: Plan::new(&fast_paths.before_write, Some(SLOT_ARGUMENT)),
            after_write: Plan::new(&fast_paths.after_write, Some(SLOT_ARGUMENT)),
            weak_read: Plan::new(&fast_paths.weak_read, None),
            fresh_objects_skip_barriers: fast_paths.fresh_objects_skip_barriers,
            stubs,
            missing_interface,
            registers: RegisterSets::new(),
            counts_down: false,
        }
    }

    /// Whether this processor has the instructions of x86-64-v3 that compiled code uses.
    pub fn is_supported() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt")
    }
}
