//! Immix (Blackburn and McKinley, 2008): bump allocation into free lines, and marking that evacuates sparse blocks.
//!
//! A sweep frees whole lines. Small objects fill the holes of partly used blocks in address order, and a larger one
//! that misses the hole in hand goes to a free block. A little headroom is held back, into which the next marking copies
//! the objects of the sparsest blocks for as long as it lasts; the others are marked where they are.

use std::collections::VecDeque;

use heapsmith_heap_layout::{Address, MarkWord, ObjectRef};

use super::mark_sweep::MarkSweep;
use crate::collector::MatureSpace;
use crate::memory::{Bitmap, Region};
use crate::spaces::Request;
use crate::tracing::{Format, Style, Young};
use crate::{Effort, Pause, Settings};

const LINE: usize = 128;
const BLOCK: usize = 32 << 10;
/// A larger object is never moved.
const LARGE_OBJECT: usize = 8 << 10;
/// The headroom is this part of the space.
const HEADROOM_FRACTION: usize = 40;
/// Blocks are evacuated only while those that are less than half full waste this part of the space.
const WASTE_FRACTION: usize = 16;

struct Immix {
    /// Its lists hold only the runs of free memory that include a whole block.
    blocks: MarkSweep,
    /// The other runs of free lines.
    holes: VecDeque<Region>,
    headroom: Vec<Region>,
    /// Of those two.
    hole_bytes: usize,
    headroom_bytes: usize,
    /// Whether the program may need the headroom itself.
    is_tight: bool,
    /// For each block, whether the next marking evacuates it. Empty if it evacuates none.
    condemned: Vec<bool>,
}

pub fn build(settings: &Settings, heap: Region) -> Box<dyn MatureSpace> {
    let (blocks, (holes, headroom, condemned)) = (MarkSweep::new(settings, heap), Default::default());
    Box::new(Immix { blocks, holes, headroom, hole_bytes: 0, headroom_bytes: 0, is_tight: false, condemned })
}

impl Immix {
    /// Takes from the first hole that is large enough among the next `reach`. A small object gives up those before it.
    fn take_hole(&mut self, request: Request, reach: usize) -> Option<Region> {
        let mut index = self.holes.iter().take(reach).position(|hole| hole.size() >= request.size)?;
        if request.size <= LARGE_OBJECT {
            self.hole_bytes -= self.holes.drain(..std::mem::take(&mut index)).map(Region::size).sum::<usize>();
        }
        let hole = &mut self.holes[index];
        let region = hole.take(request.up_to.min(hole.size()));
        // SAFETY: the rest of a hole.
        unsafe { hole.make_gap() };
        self.hole_bytes -= region.size();
        self.holes.pop_front_if(|hole| hole.is_empty());
        Some(region)
    }

    fn take_blocks(&mut self, request: Request, limit: Address) -> Option<Region> {
        let region = self.blocks.allocate(request, limit)?;
        while !self.is_tight
            && self.headroom_bytes + BLOCK <= self.extent().size() / HEADROOM_FRACTION
            && let Some(block) = self.blocks.allocate(Request::exactly(BLOCK), limit)
        {
            // SAFETY: it was free.
            unsafe { block.make_gap() };
            self.headroom.push(block);
            self.headroom_bytes += BLOCK;
        }
        Some(region)
    }

    fn forget_free_memory(&mut self) {
        self.holes.clear();
        self.headroom.clear();
        (self.hole_bytes, self.headroom_bytes) = (0, 0);
    }

    /// Returns the live bytes.
    fn mark(&mut self, pause: &mut Pause, nursery: Option<&mut Young>) -> usize {
        if self.condemned.is_empty() {
            return self.blocks.marks.mark(pause);
        }
        let (bottom, condemned, headroom) = (self.extent().start, &self.condemned, &mut self.headroom);
        let mut evacuation = Defragmentation { bottom, condemned, headroom, filled: Vec::new() };
        let live = self.blocks.marks.mark_alone(pause, &mut evacuation);
        pause.work.copied += evacuation.filled.iter().map(|region| region.size()).sum::<usize>();
        if let Some(young) = nursery {
            young.arrivals = evacuation.filled;
        }
        live
    }

    fn sweep(&mut self, pause: &Pause, extent: Region) {
        self.forget_free_memory();
        let MarkSweep { space, marks, .. } = &mut self.blocks;
        space.reset(extent.end);
        for run in marks.live.clear_runs(&mut { extent }) {
            let is_last = run.end == extent.end;
            let lines = if is_last { run } else { run.whole(LINE) };
            // SAFETY: nothing in the run is marked.
            unsafe {
                pause.poison(run);
                if lines.is_empty() {
                    run.make_gap();
                    continue;
                }
                for part in [Region { end: lines.start, ..run }, lines, Region { start: lines.end, ..run }] {
                    part.make_gap();
                }
                if is_last || !lines.whole(BLOCK).is_empty() {
                    space.append(lines);
                } else {
                    self.holes.push_back(lines);
                    self.hole_bytes += lines.size();
                }
            }
        }
    }

    /// Chooses the sparsest blocks, as many as the headroom can take the live bytes of.
    fn condemn_sparse_blocks(&mut self) {
        let (extent, live) = (self.extent(), &self.blocks.marks.live);
        let count = extent.size() / BLOCK;
        let occupancy = (0..count).map(|index| (live.count(Region::new(extent.start + index * BLOCK, BLOCK)), index));
        let mut sparse = Vec::from_iter(occupancy.filter(|(bytes, _)| (1..BLOCK / 2).contains(bytes)));
        self.condemned.clear();
        if sparse.iter().map(|(bytes, _)| BLOCK - bytes).sum::<usize>() > extent.size() / WASTE_FRACTION {
            sparse.sort_unstable();
            self.condemned.resize(count, false);
            let mut room = extent.size() / HEADROOM_FRACTION;
            for (bytes, index) in sparse {
                let Some(rest) = room.checked_sub(bytes) else { break };
                (room, self.condemned[index]) = (rest, true);
            }
        }
    }
}

impl MatureSpace for Immix {
    fn allocate(&mut self, request: Request, limit: Address) -> Option<Region> {
        if self.is_tight {
            self.headroom_bytes = 0;
            self.headroom.drain(..).for_each(|block| self.blocks.give_back(block));
        }
        self.take_hole(request, if request.size <= LINE { usize::MAX } else { 1 })
            .or_else(|| self.take_blocks(request, limit))
            .or_else(|| self.take_hole(request, usize::MAX))
    }

    fn give_back(&mut self, rest: Region) {
        if !(LINE..BLOCK).contains(&rest.size()) || rest.end == self.extent().end {
            return self.blocks.give_back(rest);
        }
        // SAFETY: nothing was allocated in it.
        unsafe { rest.make_gap() };
        self.holes.push_front(rest);
        self.hole_bytes += rest.size();
    }

    fn extent(&self) -> Region {
        self.blocks.extent()
    }

    fn used(&self) -> usize {
        self.blocks.used() - self.hole_bytes - self.headroom_bytes
    }

    fn side_table_bytes(&self, capacity: usize) -> usize {
        let holes = (self.holes.len() + self.headroom.len()) * size_of::<Region>();
        self.blocks.side_table_bytes(capacity) + holes + self.condemned.len()
    }

    fn collect(&mut self, pause: &mut Pause, mut nursery: Option<&mut Young>) {
        let extent = self.extent();
        let live = self.mark(pause, nursery.as_deref_mut());
        pause.phase("sweep", |pause| {
            self.sweep(pause, extent);
            self.condemn_sparse_blocks();
        });
        self.is_tight = pause.effort == Effort::Exhaustive || pause.wanted > BLOCK;
        let has_hole = self.holes.iter().any(|hole| hole.size() >= pause.wanted);
        let compacts = !has_hole && self.blocks.is_too_fragmented(pause.wanted, live, nursery.as_deref());
        if self.blocks.conclude(pause, extent, nursery, compacts) {
            self.forget_free_memory();
            self.condemned.clear();
        }
    }
}

struct Defragmentation<'a> {
    bottom: Address,
    condemned: &'a [bool],
    /// What is left of it.
    headroom: &'a mut Vec<Region>,
    filled: Vec<Region>,
}

impl Defragmentation<'_> {
    #[inline(always)]
    fn is_condemned(&self, object: ObjectRef) -> bool {
        self.condemned.get((object.address() - self.bottom) / BLOCK) == Some(&true)
    }

    fn place(&mut self, size: usize) -> Option<Address> {
        self.headroom.pop_if(|rest| rest.size() < size);
        let place = self.headroom.last_mut()?.take(size);
        place.append_to(&mut self.filled);
        Some(place.start)
    }
}

impl Style for Defragmentation<'_> {
    #[inline(always)]
    fn moved(&self, object: ObjectRef) -> Option<ObjectRef> {
        // SAFETY: every object starts with a mark word.
        self.is_condemned(object).then(|| unsafe { object.address().read::<MarkWord>() }.forwardee())?
    }

    #[inline(always)]
    fn try_to_move(&mut self, format: impl Format, live: &Bitmap, object: ObjectRef) -> Option<ObjectRef> {
        if !self.is_condemned(object) || live.is_set(object.address()) {
            return None;
        }
        // SAFETY: the object has not moved, and the headroom is free.
        unsafe {
            let (_, region) = format.inspect(object);
            let place = (region.size() <= LARGE_OBJECT).then(|| self.place(region.size()))??;
            region.copy_to(place);
            region.start.write(MarkWord::forwarding_to(place));
            ObjectRef::at(place)
        }
    }
}
