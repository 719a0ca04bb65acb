//! Keeping classes alive, and unloading them (JLS 12.7).
//!
//! The pause that finds a metaspace dead removes every mention of it. The end of the next full trace frees it, because
//! until then a collector may still have to step over its dead objects.

use heapsmith_gc::{Cause, RootSlot, RootVisitor};
use heapsmith_heap_layout::{Address, Shape};

use super::KnownField;
use crate::model::{Arena, Class, Global, Metaspace};
use crate::state::error::{METASPACE_IS_FULL, OUT_OF_MEMORY, SHAPE_TABLE_IS_FULL};
use crate::state::{FrameKind, Local, Result, Thread, ThreadData, Vm, throw};

/// The head of a list of `{object, rest}` arrays.
static KEPT_BY_LOADER: KnownField = KnownField::new("java/lang/ClassLoader", "vmKept");
static KEPT_BY_CLASS: KnownField = KnownField::new("java/lang/Class", "vmKept");

/// The least metadata that may be added before a collection looks for dead classes.
const HEADROOM: usize = 16 << 20;
/// Such a collection costs in proportion to the heap, so it waits for this fraction of that too.
const HEAP_FRACTION: usize = 8;
/// Left to the boot loader, whose classes a program needs in order to deal with a refusal.
const SPARE_SHAPES: usize = 10_000;

impl Thread {
    /// A metaspace that is unloaded once its anchor, which is yet to be set, has died.
    pub fn new_metaspace(&self) -> &'static Metaspace {
        let metaspace = Metaspace::new(false);
        self.vm.metaspaces.lock().live.push(metaspace);
        metaspace
    }

    /// A handle that lasts as long as the metaspace, for an object that its anchor keeps alive already.
    pub fn handle_in(&self, metaspace: &Metaspace, object: Local) -> Global {
        if metaspace.permanent {
            return object.get(self).keep_globally();
        }
        let handle = self.vm.class_globals.add(object.get(self).raw());
        metaspace.handles.lock().push(handle);
        handle
    }

    /// Keeps an object alive for as long as the metaspace is, and gives a handle that lasts as long.
    pub fn keep_in(&mut self, metaspace: &Metaspace, object: Local) -> Result<Global> {
        if let Some(anchor) = metaspace.anchor.if_set() {
            let link = self.new_array(self.vm.core.object.array_class.get().expect("made at boot"), 2)?.get(self);
            let anchor = anchor.get(self);
            let head =
                anchor.field(if anchor.class() == self.vm.core.class { &KEPT_BY_CLASS } else { &KEPT_BY_LOADER });
            link.element(0).set_local(object);
            loop {
                let rest = head.reference();
                link.element(1).set_reference(rest);
                if head.compare_exchange_reference(rest, Some(link)) == rest {
                    break;
                }
            }
        }
        Ok(self.handle_in(metaspace, object))
    }

    /// Keeps a class loaded for as long as the metaspace is.
    pub fn depend_on(&mut self, metaspace: &Metaspace, class: &Class) -> Result<()> {
        if !class.metaspace.permanent && !std::ptr::eq(class.metaspace, metaspace) {
            self.keep_in(metaspace, self.mirror(class))?;
        }
        Ok(())
    }

    /// Collects if metadata has grown much, and fails if it has reached a limit.
    pub fn make_room_for_metadata(&mut self) -> Result<()> {
        let vm = self.vm;
        let shortage = || match vm.options.runtime.max_metaspace {
            Some(limit) if Arena::total() > limit.0 => Some(METASPACE_IS_FULL),
            _ => (Shape::room() < SPARE_SHAPES).then_some(SHAPE_TABLE_IS_FULL),
        };
        let has_grown = || {
            let surviving = vm.metaspaces.lock().surviving_bytes;
            let growth = Arena::unloadable().saturating_sub(surviving);
            growth > surviving.max(HEADROOM) && growth > vm.heap.usage().used / HEAP_FRACTION
        };
        if shortage().is_some() || has_grown() {
            // One to find the dead, and one to free them.
            (0..2).for_each(|_| vm.heap.collect(&self.as_host(), Cause::Metadata));
            self.settle_references();
            vm.metaspaces.lock().surviving_bytes = Arena::unloadable();
        }
        shortage().map_or(Ok(()), |what| throw(OUT_OF_MEMORY, what))
    }
}

/// Presents the anchors of the classes whose code the thread is running, as copies: the handles themselves are weak.
pub(super) fn visit_running_classes(thread: &ThreadData, visitor: &mut dyn RootVisitor) {
    let mut visit = |handle: Global| {
        let mut copy = handle.peek();
        // SAFETY: the variable holds a reference or null.
        unsafe { visitor.visit(RootSlot::Wide(Address(&raw mut copy as usize))) }
    };
    for frame in thread.stack.frames() {
        // SAFETY: the world is stopped, and each kind of frame is used as its documentation says.
        unsafe {
            match frame.kind {
                FrameKind::Anchor => thread.vm.tier.visit_handles(frame, &mut visit),
                _ if frame.method == 0 => {}
                _ => frame.method().class.metaspace.anchor.if_set().copied().into_iter().for_each(&mut visit),
            }
        }
    }
}

/// # Safety
/// The world is stopped, and a trace of the whole heap has just ended.
pub(super) unsafe fn unload_dead_classes(vm: &Vm, threads: &[&ThreadData]) {
    let mut metaspaces = vm.metaspaces.lock();
    for metaspace in std::mem::take(&mut metaspaces.unlinked) {
        metaspace.handles.lock().drain(..).for_each(|handle| vm.class_globals.remove(handle));
        // SAFETY: an earlier pause removed every mention of it, and its objects are gone. It came from a box.
        unsafe {
            metaspace.shapes.lock().drain(..).for_each(|shape| shape.release());
            drop(Box::from_raw(std::ptr::from_ref(metaspace).cast_mut()));
        }
    }
    metaspaces.unlinked = metaspaces.live.extract_if(.., |metaspace| metaspace.is_dead()).collect();
    // SAFETY: the caller's promise.
    unsafe { vm.tier.forget_dead(vm, threads, !metaspaces.unlinked.is_empty()) };
    if metaspaces.unlinked.is_empty() {
        return;
    }
    vm.constraints.lock().forget(|loader| loader.metaspace.is_dead());
    vm.census.close_dead_sites();
    forget_dead_modules(vm);
    let mut classes = vm.classes.lock();
    for class in classes.extract_if(.., |class| class.metaspace.is_dead()).filter(|class| class.component().is_none()) {
        metaspaces.unloaded_classes += 1;
        vm.log_class("unload", format_args!("unloading class {class}"));
    }
    for class in classes.iter() {
        class.subtypes.lock().retain(|subtype| !subtype.metaspace.is_dead());
        let sites = class.methods.iter().filter_map(|method| method.body.get()).flat_map(|body| body.sites);
        sites.for_each(|site| site.forget_types(|shape| Class::of(shape).metaspace.is_dead()));
    }
}

/// A module may read or export to any other, and does not keep it loaded.
fn forget_dead_modules(vm: &Vm) {
    let mut modules = vm.named_modules.lock();
    modules.retain(|module| !module.is_dead());
    for module in modules.iter() {
        module.reads.lock().retain(|audience| !audience.is_dead());
        module.exports.lock().values_mut().for_each(|audiences| audiences.retain(|audience| !audience.is_dead()));
    }
}
