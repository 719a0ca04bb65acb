//! What has become of the objects of each allocation site, in a run that counts them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use heapsmith_jit::Tier;
use heapsmith_jit::ir::Counter;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::model::{Class, Method};
use crate::options::{AllocationRow, Verdict};

/// Compiled code adds to the words at its address.
#[repr(C)]
pub struct Counters {
    words: [AtomicU64; Counter::LocksElided as usize + 1],
    /// Without its counts.
    row: Mutex<AllocationRow>,
}

impl Counters {
    /// # Safety
    /// `address` is zero or came from [`Counters::address`].
    pub unsafe fn at(address: usize) -> Option<&'static Counters> {
        // SAFETY: the caller's promise; counters are never freed.
        unsafe { (address as *const Counters).as_ref() }
    }

    pub fn address(&'static self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    pub fn add(&self, counter: Counter, amount: u64) {
        self.words[counter as usize].fetch_add(amount, Relaxed);
    }

    pub fn set_verdict(&self, verdict: Verdict) {
        self.row.lock().verdict = verdict;
    }
}

/// An instruction and the calls around it, the class that it makes, and the tier that has compiled it.
type Key = (Vec<(usize, u16)>, usize, Option<Tier>);

#[derive(Default)]
pub struct Census(Mutex<FxHashMap<Key, &'static Counters>>);

/// In the form of the setting `escape.exclude`.
pub fn place(method: &Method, bci: u16) -> String {
    let position = method.line_number(bci).map_or_else(|| format!("@{bci}"), |line| format!(":{line}"));
    format!("{}.{}{position}", method.class.name.replace('/', "."), method.name)
}

impl Census {
    /// `context` is the instruction, and then the calls into which it is inlined.
    pub fn counters(&self, context: &[(&Method, u16)], class: &Class, tier: Option<Tier>) -> &'static Counters {
        let key = (context.iter().map(|&(method, bci)| (method.address(), bci)).collect(), class.address(), tier);
        self.0.lock().entry(key).or_insert_with(|| {
            let mut places = context.iter().map(|&(method, bci)| place(method, bci));
            let row = AllocationRow {
                site: places.next().unwrap_or_default(),
                class: class.to_string(),
                inlined_into: places.collect(),
                tier: match tier {
                    None => "interpreted",
                    Some(Tier::Quick) => "quick",
                    Some(Tier::Optimising) => "optimising",
                },
                verdict: Verdict { fate: "heap", reason: Some("not compiled yet".into()), at: None },
                ..AllocationRow::default()
            };
            Box::leak(Box::new(Counters { words: Default::default(), row: Mutex::new(row) }))
        })
    }

    /// The sites that have run, with the most bytes on the heap first.
    pub fn rows(&self) -> Vec<AllocationRow> {
        let row = |counters: &&Counters| {
            let [executed, heap, heap_bytes, stack, rebuilt, locks_elided] =
                counters.words.each_ref().map(|word| word.load(Relaxed));
            let removed = executed.saturating_sub(heap + stack + rebuilt);
            let row = AllocationRow {
                heap_bytes,
                heap,
                stack,
                removed,
                rebuilt,
                locks_elided,
                ..counters.row.lock().clone()
            };
            (executed > 0).then_some(row)
        };
        let mut rows: Vec<_> = self.0.lock().values().filter_map(row).collect();
        rows.sort_by_cached_key(|row| (std::cmp::Reverse((row.heap_bytes, row.stack + row.removed)), row.site.clone()));
        rows
    }
}
