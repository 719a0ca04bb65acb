//! Who has allocated what: by samples for a record, and exactly for the census.

use heapsmith_heap_layout::{ObjectRef, Shape};
use heapsmith_jit::ir::{Counter, MethodId};

use crate::events::Event;
use crate::model::{Behaviour, Class};
use crate::state::Thread;
use crate::state::census::Maker;

impl Thread {
    /// An allocation is slow if it ends a buffer, which is as likely as the object is large. Samples grow rarer as a
    /// thread allocates more, so that they cost next to nothing.
    pub(super) fn sample(&self, shape: &'static Shape, length: usize) {
        const INTERVALS: std::ops::RangeInclusive<u64> = 16 << 10..=16 << 20;
        let size = self.layout.size_for(shape, length);
        let (total, last) = (self.state.mutator.allocated_bytes() + size as u64, self.sampled_bytes.get());
        if total < last + (last / 256).clamp(*INTERVALS.start(), *INTERVALS.end())
            || size > self.vm.heap.settings().heap.max_bytes()
        {
            return;
        }
        self.sampled_bytes.set(total);
        let frame = self.find_frame(|method| !method.hints.hidden);
        let site = frame.map_or_else(|| "the VM".into(), |frame| frame.to_string());
        self.vm.emit(|| Event::AllocationSample {
            site,
            class: Class::of(shape).to_string(),
            size,
            weight: total - last,
        });
    }

    /// Adds a new object to the census, at the innermost frame that has bytecode.
    #[cold]
    pub fn count(&self, object: ObjectRef, mut maker: Maker) {
        let frame = self.find_frame(|method| {
            let has_bytecode = method.behaviour == Behaviour::Bytecode;
            if maker == Maker::Vm && !has_bytecode && !method.hints.hidden {
                maker = Maker::Native(MethodId(method.address()));
            }
            has_bytecode
        });
        let site = frame.map(|frame| (frame.method, frame.bci));
        // SAFETY: the object has just been made.
        let (new, bytes) = unsafe { (self.object_at(object), self.layout.size_of(object)) };
        let class = new.class();
        let counters = self.vm.census.counters(site.as_slice(), class, maker);
        for (counter, amount) in [(Counter::Executed, 1), (Counter::Heap, 1), (Counter::HeapBytes, bytes as u64)] {
            counters.add(counter, amount);
        }
        if let Some(oracle) = &self.vm.oracle {
            oracle.watch(self, object, Some(counters));
            if new.holds_statics() || class.name == "java/lang/Class" {
                oracle.hold(object);
            }
        }
    }
}
