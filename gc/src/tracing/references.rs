//! Soft, weak, final and phantom references, as the specification of `java.lang.ref` orders them.
//!
//! A trace does not follow referents. It lists the references that it meets, and they are settled here once all that is
//! strongly reachable is known. A reference may be listed twice; settling it again changes nothing.

use heapsmith_heap_layout::{Address, ObjectRef, ShapeKind, Strength};

use crate::memory::prefetch;
use crate::{Effort, Pause, ReferenceFields};

/// How many references ahead of the one in hand are fetched.
const LOOKAHEAD: usize = 8;

/// A trace whose roots have all been presented.
pub trait Tracer {
    /// Where the object is now, if it has been reached or is not being collected.
    fn survivor(&self, object: ObjectRef) -> Option<ObjectRef>;

    /// Reaches the object and returns where it is now. What it refers to is reached by [`Tracer::finish`].
    fn keep(&mut self, object: ObjectRef) -> ObjectRef;

    /// Reaches all that can be reached, and returns the references that were met since the last call.
    fn finish(&mut self) -> Vec<ObjectRef>;
}

/// Finishes the trace, settles the references that it has met and meets meanwhile, and chains the cleared on the pending list.
pub fn process(tracer: &mut impl Tracer, pause: &mut Pause) {
    let mut discovered = tracer.finish();
    if discovered.is_empty() {
        return;
    }
    let fields = *pause.reference_fields.get_or_insert_with(|| pause.world.reference_fields());
    let pending = pause.world.pending_references();
    let mut processor = Processor { tracer, pause, fields, pending };
    let [mut weak, mut finals, mut phantom] = [const { Vec::new() }; 3];
    while !discovered.is_empty() {
        // What a retained referent reaches is alive too, so nothing is cleared until no more is found.
        while !discovered.is_empty() {
            for (index, &reference) in discovered.iter().enumerate() {
                discovered.get(index + LOOKAHEAD).inspect(|ahead| prefetch(ahead.address()));
                match processor.retain_or_classify(reference) {
                    Some(Strength::Soft | Strength::Weak) => weak.push(reference),
                    Some(Strength::Final) => finals.push(reference),
                    Some(Strength::Phantom) => phantom.push(reference),
                    None => {}
                }
            }
            discovered = processor.tracer.finish();
        }
        processor.clear_dead(&std::mem::take(&mut weak));
        processor.resurrect_dead(std::mem::take(&mut finals));
        discovered = processor.tracer.finish();
    }
    processor.clear_dead(&phantom);
}

/// Every reference given to it is a live object of a weak shape, in the place where the trace has left it.
struct Processor<'a, 'pause, T> {
    tracer: &'a mut T,
    pause: &'a mut Pause<'pause>,
    fields: ReferenceFields,
    pending: Address,
}

impl<T: Tracer> Processor<'_, '_, T> {
    /// Keeps the referent if this collection may not clear it. Otherwise returns the strength, if there is a referent.
    fn retain_or_classify(&mut self, reference: ObjectRef) -> Option<Strength> {
        let referent = self.get(reference, self.fields.referent)?;
        // SAFETY: the reference is a live object.
        let ShapeKind::Weak(strength) = unsafe { self.pause.layout.shape_of(reference) }.kind else {
            unreachable!("only weak shapes are discovered")
        };
        let retains = match strength {
            Strength::Soft => self.pause.effort != Effort::Exhaustive,
            Strength::Final => self.get(reference, self.fields.next).is_some(),
            Strength::Weak | Strength::Phantom => false,
        };
        if retains {
            self.keep_referent(reference, referent);
        }
        (!retains).then_some(strength)
    }

    fn clear_dead(&mut self, references: &[ObjectRef]) {
        for (index, &reference) in references.iter().enumerate() {
            references.get(index + 2 * LOOKAHEAD).inspect(|ahead| prefetch(ahead.address()));
            let ahead = references.get(index + LOOKAHEAD).and_then(|&ahead| self.get(ahead, self.fields.referent));
            ahead.inspect(|referent| prefetch(referent.address()));
            if self.dead_referent(reference).is_some() {
                let slot = reference.address() + self.fields.referent as usize;
                // SAFETY: a field of the reference.
                unsafe { self.pause.layout.store_reference(slot, None) };
                self.make_pending(reference);
            }
        }
    }

    /// All are judged before any is resurrected, so that objects which die together are finalized together.
    fn resurrect_dead(&mut self, mut references: Vec<ObjectRef>) {
        references.retain(|&reference| self.dead_referent(reference).is_some());
        for reference in references {
            let [referent, next] = [self.fields.referent, self.fields.next].map(|field| self.get(reference, field));
            if let (Some(referent), None) = (referent, next) {
                self.keep_referent(reference, referent);
                self.set(reference, self.fields.next, reference);
                self.make_pending(reference);
            }
        }
    }

    /// A referent that lives is brought up to date instead.
    fn dead_referent(&mut self, reference: ObjectRef) -> Option<ObjectRef> {
        let referent = self.get(reference, self.fields.referent)?;
        let Some(survivor) = self.tracer.survivor(referent) else { return Some(referent) };
        self.set(reference, self.fields.referent, survivor);
        None
    }

    fn keep_referent(&mut self, reference: ObjectRef, referent: ObjectRef) {
        let kept = self.tracer.keep(referent);
        self.set(reference, self.fields.referent, kept);
    }

    fn make_pending(&mut self, reference: ObjectRef) {
        self.pause.revive(reference);
        // SAFETY: the host's slot, which the trace has treated as a root.
        let head = unsafe { self.pending.as_ptr::<Option<ObjectRef>>().replace(Some(reference)) };
        if let Some(head) = head {
            self.set(reference, self.fields.discovered, head);
        }
    }

    fn get(&self, reference: ObjectRef, field: u32) -> Option<ObjectRef> {
        // SAFETY: a field of the reference.
        unsafe { self.pause.layout.load_reference(reference.address() + field as usize) }
    }

    fn set(&mut self, reference: ObjectRef, field: u32, value: ObjectRef) {
        // SAFETY: a field of the reference.
        unsafe { self.pause.write(reference, reference.address() + field as usize, value) }
    }
}
