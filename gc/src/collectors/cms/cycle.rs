//! The phases of a concurrent cycle.
//!
//! Marking covers the objects that were mature when it began. All that is allocated or promoted meanwhile is marked at
//! once, and the young objects are roots. The remark clears weak roots, so a cycle unloads classes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use heapsmith_heap_layout::{Address, Layout, ObjectRef, ShapeKind};

use super::barrier::MutationLog;
use crate::collector::{MatureSpace, Survivors};
use crate::collectors::mark_sweep::MarkSweep;
use crate::memory::{Bitmap, HUGE_PAGE, Region};
use crate::spaces::{Request, Sweep};
use crate::tracing::references::{self, Tracer};
use crate::tracing::{ALL_YOUNG, Format, Marker, Style, Worklist, each_object_in};
use crate::{MarkingBarrier, Pause, RootScope};

/// A step's budget is in bytes marked. Each of these costs about as much as marking so many.
const BYTES_PER_CHUNK_SWEPT: usize = 128;
const PRECLEANED_PER_BYTE: usize = 4;
const CLEARED_PER_BYTE: usize = 256;
/// How many chunks an allocation sweeps before it looks at the lists again.
const LAZY_SWEEP: usize = 256;

const TOUCHED_AHEAD: usize = 4 << 20;

enum Phase {
    Idle,
    Mark,
    /// Scans the cards that are dirty so far, in what is left of this region, to shorten the remark.
    Preclean(Region),
    /// Waits for the remark.
    Marked,
    /// With the region whose marks are to be cleared afterwards.
    Sweep(Sweep, Region),
    Reset(Region),
}

struct Below(Address);

impl Style for Below {
    #[inline(always)]
    fn covers(&self, object: ObjectRef) -> bool {
        object.address() < self.0
    }
}

type CycleMarker<'a> = Marker<'a, Layout, Below>;

pub struct Cycle {
    pub mature: MarkSweep,
    /// The world is stopped.
    pub is_held: bool,
    pub is_closed: bool,
    phase: Phase,
    log: Arc<MutationLog>,
    covered: Below,
    worklist: Worklist<ObjectRef>,
    /// Changes only in pauses.
    starts: Option<Arc<Bitmap>>,
    /// Allocated since the last pause, and filled perhaps with no barrier.
    fresh: Vec<Region>,
    /// Up to here, the space's memory has been touched or soon will be.
    touched: Address,
    untouched: Region,
    poisons: bool,
    marked: usize,
    /// The time worked in the present phase, and in those that have ended since the last pause.
    worked: Duration,
    ended: Vec<(&'static str, Duration)>,
    /// Since the last pause.
    cpu_time: Duration,
}

impl Cycle {
    pub fn new(mature: MarkSweep, log: Arc<MutationLog>) -> Cycle {
        Cycle {
            touched: mature.extent().start,
            untouched: Region::default(),
            mature,
            is_held: false,
            is_closed: false,
            phase: Phase::Idle,
            log,
            covered: Below(Address(0)),
            worklist: Worklist::default(),
            starts: None,
            fresh: Vec::new(),
            poisons: false,
            marked: 0,
            worked: Duration::ZERO,
            ended: Vec::new(),
            cpu_time: Duration::ZERO,
        }
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.phase, Phase::Idle)
    }

    fn is_marking(&self) -> bool {
        matches!(self.phase, Phase::Mark | Phase::Preclean(_) | Phase::Marked)
    }

    fn rescans(&self) -> bool {
        self.log.kind == MarkingBarrier::IncrementalUpdate
    }

    /// Sweeps on demand rather than extend the space.
    pub fn allocate(&mut self, request: Request, limit: Address) -> Option<Region> {
        while matches!(&self.phase, Phase::Sweep(sweep, _) if !sweep.is_done()) {
            match self.mature.allocate(request, self.mature.extent().end) {
                None => self.sweep(LAZY_SWEEP),
                region => return region,
            }
        }
        let region = self.mature.allocate(request, limit)?;
        if self.is_marking() {
            self.mature.marks.live.set_all(region);
            self.fresh.extend(self.rescans().then_some(region));
        }
        Some(region)
    }

    /// `rest` is not empty.
    pub fn give_back(&mut self, rest: Region) {
        if self.is_marking() {
            self.mature.marks.live.clear_all(rest);
        }
        self.mature.give_back(rest);
    }

    /// The initial mark.
    pub fn start(&mut self, pause: &mut Pause, survivors: &Survivors) {
        self.report(pause);
        self.log.layout.get_or_init(|| pause.layout);
        (self.starts, self.poisons) = (Some(survivors.starts.clone()), pause.poisons);
        (self.covered, self.phase) = (Below(self.mature.extent().end), Phase::Mark);
        self.with_marker(|marker| {
            pause.update_roots(RootScope::All, ALL_YOUNG, |object| marker.keep(object));
            scan_survivors(marker, pause, survivors.region);
        });
    }

    /// At the end of any other nursery pause. Returns whether marking has ended, so that the live bytes are known.
    pub fn go_on(&mut self, pause: &mut Pause, survivors: &Survivors) -> bool {
        self.fresh.drain(..).for_each(|region| self.log.dirty(region));
        let remarks = matches!(self.phase, Phase::Marked);
        if remarks {
            pause.phase("remark", |pause| self.remark(pause, survivors));
        }
        self.report(pause);
        remarks
    }

    fn report(&mut self, pause: &mut Pause) {
        pause.concurrent_cpu_time += std::mem::take(&mut self.cpu_time);
        pause.concurrent_phases.append(&mut self.ended);
        pause.work.marked += std::mem::take(&mut self.marked);
    }

    fn remark(&mut self, pause: &mut Pause, survivors: &Survivors) {
        let (extent, rescans) = (self.mature.extent(), self.rescans());
        if rescans {
            self.rescan(extent);
        }
        self.with_marker(|marker| {
            // A snapshot needs the roots again too, for what the host has taken from weak ones.
            pause.update_roots(RootScope::All, ALL_YOUNG, |object| marker.keep(object));
            if rescans {
                scan_survivors(marker, pause, survivors.region);
            }
            keep_weak_roots_in_use(marker, pause);
            references::process(marker, pause);
            pause.update_weak_roots(RootScope::All, ALL_YOUNG, |object| marker.survivor(object));
        });
        self.stop_marking();
        survivors.starts.intersect(&self.mature.marks.live, extent);
        self.phase = Phase::Sweep(self.mature.space.start_sweep(&self.mature.marks.live), extent);
    }

    fn stop_marking(&mut self) {
        self.log.watch_below(Address(0));
        self.log.take_found();
        self.fresh.clear();
        self.worklist = Worklist::default();
    }

    /// Ends the cycle with nothing marked, for a full collection. Returns whether one was in progress.
    pub fn abandon(&mut self, pause: &mut Pause) -> bool {
        self.report(pause);
        self.stop_marking();
        let marked = match std::mem::replace(&mut self.phase, Phase::Idle) {
            Phase::Idle => return false,
            Phase::Sweep(_, marked) | Phase::Reset(marked) => marked,
            Phase::Mark | Phase::Preclean(_) | Phase::Marked => self.mature.extent(),
        };
        self.mature.marks.clear(&[marked]);
        self.worked = Duration::ZERO;
        true
    }

    /// Objects from `boundary` upwards are young.
    pub fn resume(&mut self, boundary: Address) {
        self.is_held = false;
        let end = self.mature.extent().end;
        let wanted = Address((end + TOUCHED_AHEAD).0.next_multiple_of(HUGE_PAGE)).min(boundary);
        if wanted > self.touched {
            self.untouched = Region { start: std::mem::replace(&mut self.touched, wanted), end: wanted };
        }
        if self.is_marking() {
            self.log.watch_below(if self.rescans() { boundary } else { self.covered.0 });
        }
    }

    /// The memory that the next promotions will need, and that of its marks, if they have not been touched yet.
    /// A page fault in a pause can take longer than all the rest of it.
    pub fn take_untouched(&mut self) -> Option<[Region; 2]> {
        let heap = std::mem::take(&mut self.untouched);
        (!heap.is_empty()).then(|| [heap, self.mature.marks.live.memory_for(heap)])
    }

    pub fn has_work(&self) -> bool {
        !self.is_idle() || !self.untouched.is_empty()
    }

    /// Does about `budget` bytes of work beside the program. Returns whether there was any.
    pub fn step(&mut self, budget: usize) -> bool {
        if self.is_held || matches!(self.phase, Phase::Idle | Phase::Marked) {
            return false;
        }
        let (start, cpu_start) = (Instant::now(), ThreadTime::now());
        let (name, next) = match self.phase {
            Phase::Idle | Phase::Marked => unreachable!("they have no steps"),
            Phase::Mark => {
                let next = if self.rescans() { Phase::Preclean(self.mature.extent()) } else { Phase::Marked };
                ("mark", self.mark(budget).then_some(next))
            }
            Phase::Preclean(mut rest) => {
                if self.mark(budget) && !rest.is_empty() {
                    self.rescan(take_blocks(&mut rest, budget * PRECLEANED_PER_BYTE));
                    self.phase = Phase::Preclean(rest);
                }
                ("preclean", (rest.is_empty() && self.worklist.is_empty()).then_some(Phase::Marked))
            }
            Phase::Sweep(_, marked) => {
                self.sweep(budget.div_ceil(BYTES_PER_CHUNK_SWEPT));
                (
                    "sweep",
                    matches!(&self.phase, Phase::Sweep(sweep, _) if sweep.is_done()).then_some(Phase::Reset(marked)),
                )
            }
            Phase::Reset(mut rest) => {
                self.mature.marks.clear(&[take_blocks(&mut rest, budget * CLEARED_PER_BYTE)]);
                self.phase = Phase::Reset(rest);
                ("reset", rest.is_empty().then_some(Phase::Idle))
            }
        };
        self.worked += start.elapsed();
        self.cpu_time += cpu_start.elapsed();
        if let Some(next) = next {
            self.phase = next;
            self.ended.push((name, std::mem::take(&mut self.worked)));
        }
        true
    }

    /// Returns whether nothing is left to mark.
    fn mark(&mut self, budget: usize) -> bool {
        // A slice of an array counts too, though it may lead to nothing new.
        let mut batches = budget.div_ceil(1024) + 1;
        self.with_marker(|marker| {
            marker.drain_while(|marker| {
                batches = batches.saturating_sub(1);
                marker.bytes < budget && batches > 0
            });
        });
        self.worklist.is_empty()
    }

    /// Scans the marked objects under the region's dirty cards.
    fn rescan(&mut self, region: Region) {
        let (cards, bottom) = (self.log.take_dirty(region), self.mature.extent().start);
        let (starts, live) = (self.starts.clone().expect("marking has begun"), self.mature.marks.live.clone());
        self.with_marker(|marker| {
            each_object_in(&cards, &starts, bottom, |object, card| {
                if live.is_set(object.address()) {
                    // SAFETY: a start bit marks an object that has not been swept.
                    unsafe {
                        let shape = marker.format.shape_of(object);
                        marker.worklist.discover_if_weak(object, shape);
                        shape.held().map(|held| marker.keep(held));
                        marker.format.scan(object, shape, |slots| marker.scan_slots(slots.overlap(card)));
                    }
                }
            });
        });
    }

    fn sweep(&mut self, chunks: usize) {
        let (MarkSweep { space, marks, .. }, poisons) = (&mut self.mature, self.poisons);
        if let Phase::Sweep(sweep, _) = &mut self.phase {
            // SAFETY: the remark finished the marking, and nothing has been allocated in what is left to sweep.
            unsafe {
                space.sweep(sweep, &marks.live, chunks, |freed| {
                    if poisons {
                        freed.poison()
                    }
                })
            };
        }
    }

    /// The marker has first been given what the barrier has found.
    fn with_marker(&mut self, work: impl FnOnce(&mut CycleMarker)) {
        let layout = *self.log.layout.get().expect("marking has begun");
        let mut marker =
            Marker::new(layout, &self.mature.marks.live, &mut self.covered, std::mem::take(&mut self.worklist));
        self.log.take_found().into_iter().for_each(|object| _ = marker.keep(object));
        work(&mut marker);
        self.marked += marker.bytes;
        self.worklist = marker.worklist;
    }
}

/// Takes at least `size` bytes, in whole blocks of the bitmap, or all that there is.
fn take_blocks(region: &mut Region, size: usize) -> Region {
    region.take(size.next_multiple_of(Bitmap::BLOCK).min(region.size()))
}

fn keep_weak_roots_in_use(marker: &mut CycleMarker, pause: &mut Pause) {
    let mut marked = None;
    marker.drain_while(|_| true);
    while marked.replace(marker.bytes) != Some(marker.bytes) {
        for object in pause.world.weak_roots_in_use(&|object| marker.survivor(object).is_some()) {
            marker.keep(object);
        }
        marker.drain_while(|_| true);
    }
}

/// `survivors` is where all the young objects are.
fn scan_survivors(marker: &mut CycleMarker, pause: &Pause, survivors: Region) {
    let layout = pause.layout;
    // SAFETY: the world is stopped, and they have just been evacuated.
    unsafe {
        survivors.walk(&layout, |object| {
            let shape = layout.shape_of(object);
            shape.held().map(|held| marker.keep(held));
            layout.scan(object, shape, |slots| marker.scan_slots(slots));
            if let ShapeKind::Weak(_) = shape.kind {
                let referent = object.address() + pause.world.reference_fields().referent as usize;
                marker.scan_slots(Region::new(referent, layout.reference_size()));
            }
        });
    }
}
