//! New objects. The first values of fields are plain stores after the allocation, with no safepoint in between, and
//! only the words that they do not fill are cleared.

use heapsmith_heap_layout::Storage;

use super::Selector;
use super::arguments::temporary;
use crate::ir::{FieldSlot, ShapeId, Type, Value};
use crate::x86_64::lir::{Address, Allocation, Argument, Opcode};

const WORD: usize = 8;
/// A larger object is cleared by a loop.
const MAX_UNROLLED_SIZE: usize = 256;

impl<'a> Selector<'_, 'a> {
    pub(super) fn allocate(&mut self, value: Value) {
        let (target, graph) = (self.target, self.graph);
        let (shape, inputs) = (graph[value].allocated_class(), &graph[value].inputs);
        let known_length = if shape.0.is_array() { graph.bits(inputs[0]) } else { Some(0) };
        let size = known_length.map(|length| target.layout.size_for(shape.0, length as u32 as usize));
        let is_small = size.is_some_and(|size| size <= target.max_inline_size);
        let skips_barriers = is_small && target.fresh_objects_skip_barriers;
        let stores = graph[value].initial_values().filter(|&(_, first)| graph.bits(first) != Some(0));

        // A barrier may read what a slot held.
        let filled =
            stores.clone().map(|(slot, _)| slot).filter(|slot| skips_barriers || slot.storage != Storage::Reference);
        let needs_loop = shape.0.is_array() && size.is_none_or(|size| size > MAX_UNROLLED_SIZE);
        let cleared = target.allocate_cleared_array.as_ref().filter(|_| needs_loop);
        let gaps = match size {
            _ if target.allocates_zeroed || cleared.is_some() => Some(&[][..]),
            Some(size @ ..=MAX_UNROLLED_SIZE) => Some(self.gaps(shape, size, filled)),
            _ => None,
        };
        let plan = cleared.or(target.allocate.as_ref()).filter(|_| is_small || size.is_none());

        let object = self.variable(Type::Reference);
        let mut arguments = vec![
            temporary(object),
            known_length.map_or_else(|| self.read(inputs[0]), Argument::Immediate),
            match (size, gaps) {
                (Some(size), Some(_)) => Argument::Immediate(size as i64),
                _ => temporary(self.variable(Type::Long)),
            },
        ];
        arguments.extend(plan.map(|plan| self.plan_registers(plan, 1)).unwrap_or_default());
        let allocation = self.arena.alloc(Allocation { shape, size, gaps, plan });
        self.push_stopping(Opcode::Allocate(allocation), &arguments, value);
        self.variables[value.index()] = Some(object);
        self.fresh_object = skips_barriers.then_some(value);
        for (slot, first) in stores {
            let address = Address::at(object, slot.offset as usize, self.storage_width(slot.storage));
            self.write(value, address, slot.storage, first);
        }
    }

    /// The header is written in whole words, so the word in which it ends is never a gap.
    fn gaps(&self, shape: ShapeId, size: usize, filled: impl Iterator<Item = FieldSlot>) -> &'a [u32] {
        let layout = &self.target.layout;
        let header = layout.header_size() + if shape.0.is_array() { size_of::<u32>() } else { 0 };
        let mut bytes_filled = [0; MAX_UNROLLED_SIZE / WORD];
        filled.for_each(|slot| bytes_filled[slot.offset as usize / WORD] += slot.storage.size(layout));
        let gaps = (header.div_ceil(WORD)..size / WORD).filter(|&word| bytes_filled[word] < WORD);
        self.graph.list(gaps.map(|word| (word * WORD) as u32)).into_bump_slice()
    }
}
