//! Parsing loops: their phis and polls, and complete unrolling of those with a few trips known in advance.

use heapsmith_classfile::{Instruction, Kind};

use super::Parser;
use crate::emit::Reached;
use crate::ir::{Clobber, Operation, Site, Stamp, StateValue, Type};

const MOST_UNROLLED_TRIPS: usize = 8;
const MOST_UNROLLED_INSTRUCTIONS: usize = 256;
/// Of a loop that has not been profiled.
const USUAL_TRIPS: f32 = 8.0;

impl Parser<'_, '_, '_> {
    pub(super) fn parse_loop(&mut self, id: usize) -> Reached {
        let header = self.outline.flow.loops[id].header;
        self.enter(header, 0)?;
        for _ in 0..=MOST_UNROLLED_TRIPS {
            if !self.should_unroll(id) {
                break;
            }
            self.parse_trip(id);
            self.enter(header, 0)?;
        }

        let slots = self.varying_slots(&self.assigned_locals(id));
        self.append_before(Operation::Checkpoint, Type::Void, &[]);
        // What the loop allocates may come round to its start.
        self.emitter.allocates = true;
        let start = self.emitter.open_loop(self.estimate_trips(id), &[Clobber::Everything]);
        for &slot in &slots {
            let initial = self.frame.get(slot);
            let phi = self.emitter.loop_phi(initial, Stamp::of(self.emitter.ty(initial)));
            self.frame.slots[slot] = StateValue::Value(phi);
        }
        let locks = self.frame.locks.clone();
        self.parse_trip(id);

        self.enter(header, 0)?;
        self.merge_locks(&locks)?;
        self.append_before(Operation::Poll, Type::Void, &[]);
        let next: Vec<_> = slots.iter().map(|&slot| self.frame.get(slot)).collect();
        Err(self.emitter.close_loop(start, &next))
    }

    /// Parses the loop's blocks once, from the start of its header.
    fn parse_trip(&mut self, id: usize) {
        let span = &self.outline.flow.loops[id].span;
        let _ = self.parse_from(self.index);
        self.parse_blocks(span.start + 1..span.end);
    }

    fn instructions_of_loop(&self, id: usize) -> impl Iterator<Item = &Instruction> {
        let blocks = self.outline.flow.body(id).iter();
        blocks.flat_map(|&block| self.outline.instructions_of(block)).map(|instruction| &instruction.1)
    }

    fn assigned_locals(&self, id: usize) -> Vec<bool> {
        let mut assigned = vec![false; self.local_count()];
        for instruction in self.instructions_of_loop(id) {
            if let Instruction::Store(_, local) | Instruction::Increment(local, _) = *instruction {
                assigned[usize::from(local)] = true;
            }
        }
        assigned
    }

    /// Whether the next trip gets a copy of its own.
    fn should_unroll(&mut self, id: usize) -> bool {
        let settings = self.emitter.compilation.jit;
        if !(settings.loop_unrolling && settings.value_numbering && self.outline.flow.loops[id].is_innermost) {
            return false;
        }
        let Some(trips) = self.counted_trips().or_else(|| self.follows_new_objects(id).then_some(1)) else {
            return false;
        };
        trips <= MOST_UNROLLED_TRIPS
            && trips * self.instructions_of_loop(id).count() <= MOST_UNROLLED_INSTRUCTIONS
            && (trips == 0 || super::inlining::has_room(self.emitter))
    }

    /// The distance from a counter to the limit with which the header compares it, if both are known.
    fn counted_trips(&mut self) -> Option<usize> {
        use Instruction::{ArrayLength, If, Int, Load};
        let [(_, Load(Kind::Int, counter)), limit @ .., (_, If(Kind::Int, ..))] =
            self.outline.instructions_of(self.block)
        else {
            return None;
        };
        let limit = match *limit {
            [(_, Int(limit))] => limit.into(),
            [(_, Load(Kind::Int, limit))] => self.emitter.known(self.frame.get(limit.into()))?,
            [(_, Load(Kind::Reference, array)), (_, ArrayLength)] => {
                self.emitter.known_length(self.frame.get(array.into()))?
            }
            _ => return None,
        };
        Some(self.emitter.known(self.frame.get((*counter).into()))?.abs_diff(limit) as usize)
    }

    /// Whether the loop walks a linked structure and has come to an object that this code allocated. Objects that
    /// flow into one phi while all are alive would have to be real.
    fn follows_new_objects(&self, id: usize) -> bool {
        use Instruction::{GetField, Load, Store};
        let mut steps =
            self.outline.flow.body(id).iter().flat_map(|&block| self.outline.instructions_of(block).windows(3));
        steps.any(|step| match *step {
            [(_, Load(Kind::Reference, from)), (_, GetField(_)), (_, Store(Kind::Reference, to))] if from == to => {
                self.frame.slots[usize::from(from)]
                    .value()
                    .is_some_and(|object| self.emitter.graph[object].operation.allocates())
            }
            _ => false,
        })
    }

    /// The runs of the loop's busiest branch for each time that a branch has left the loop.
    fn estimate_trips(&self, id: usize) -> f32 {
        let flow = &self.outline.flow;
        let (mut busiest, mut exits) = (0.0f32, 0.0);
        for &block in flow.body(id) {
            let Some(&(bci, Instruction::If(.., target) | Instruction::IfZero(.., target))) =
                self.outline.instructions_of(block).last()
            else {
                continue;
            };
            let [taken, not_taken] = self.emitter.host.counts(Site { method: self.method, bci })[..] else { continue };
            let next = self.outline.instructions[self.outline.blocks[block].instructions.end].0;
            for (target, count) in [(target, taken), (next, not_taken)] {
                if !flow.contains(id, self.outline.successor(block, target)) {
                    exits += count as f32;
                }
            }
            if flow.enclosing(block).next() == Some(id) {
                busiest = busiest.max(taken as f32 + not_taken as f32);
            }
        }
        if busiest == 0.0 { USUAL_TRIPS } else { (busiest / exits.max(1.0)).max(1.0) }
    }
}
