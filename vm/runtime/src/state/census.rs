//! What has become of the objects of each allocation site, in a run that counts them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use heapsmith_jit::Tier;
use heapsmith_jit::ir::{Counter, MethodId};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::ending::{AllocationRow, Verdict};
use crate::model::{Class, Method};

/// Compiled code adds to the words at its address.
#[repr(C)]
pub struct Counters {
    words: [AtomicU64; Counter::Outlived as usize + 1],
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

/// What makes a site's objects.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Maker {
    Interpreter,
    Compiled(Tier),
    /// A native method that the site calls.
    Native(MethodId),
    /// The VM, for the sake of the instruction: an array of arrays, an exception, a constant, a class.
    Vm,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    /// The address of a method and a bytecode index, for the instruction and for each call around it.
    context: Vec<(usize, u16)>,
    /// The address of the class that it makes.
    class: usize,
    maker: Maker,
}

#[derive(Default)]
struct Sites {
    loaded: FxHashMap<Key, &'static Counters>,
    /// Those of unloaded classes, whose addresses others may get.
    unloaded: Vec<&'static Counters>,
}

#[derive(Default)]
pub struct Census(Mutex<Sites>);

/// In the form of the setting `escape.exclude`.
pub fn place(method: &Method, bci: u16) -> String {
    let position = method.line_number(bci).map_or_else(|| format!("@{bci}"), |line| format!(":{line}"));
    format!("{}.{}{position}", method.class.name.replace('/', "."), method.name)
}

impl Census {
    /// `context` is the instruction, and then the calls into which it is inlined.
    pub fn counters(&self, context: &[(&Method, u16)], class: &Class, maker: Maker) -> &'static Counters {
        let addresses = context.iter().map(|&(method, bci)| (method.address(), bci)).collect();
        let key = Key { context: addresses, class: class.address(), maker };
        self.0.lock().loaded.entry(key).or_insert_with(|| {
            let mut places = context.iter().map(|&(method, bci)| place(method, bci));
            let (tier, reason) = match maker {
                Maker::Interpreter => ("interpreted", "not compiled yet".into()),
                Maker::Compiled(Tier::Quick) => ("quick", "not compiled yet".into()),
                Maker::Compiled(Tier::Optimising) => ("optimising", "not compiled yet".into()),
                Maker::Native(method) => {
                    // SAFETY: the method is running.
                    let method = unsafe { Method::from_address(method.0) };
                    ("vm", format!("made by the native method {}.{}", method.class, method.name))
                }
                Maker::Vm => ("vm", "made by the VM".into()),
            };
            let row = AllocationRow {
                site: places.next().unwrap_or_else(|| "the VM".into()),
                class: class.to_string(),
                inlined_into: places.collect(),
                tier,
                verdict: Verdict { fate: "heap", reason: Some(reason), at: None },
                ..AllocationRow::default()
            };
            Box::leak(Box::new(Counters { words: Default::default(), row: Mutex::new(row) }))
        })
    }

    /// The dead classes have not been freed yet.
    pub fn close_dead_sites(&self) {
        let is_dead = |key: &Key| {
            let native = if let Maker::Native(method) = key.maker { Some(method.0) } else { None };
            let methods = key.context.iter().map(|place| place.0).chain(native);
            // SAFETY: those are the addresses of methods and of a class.
            let classes = unsafe {
                methods.map(|method| Method::from_address(method).class).chain([Class::from_address(key.class)])
            };
            { classes }.any(|class| class.metaspace.is_dead())
        };
        let Sites { loaded, unloaded } = &mut *self.0.lock();
        unloaded.extend(loaded.extract_if(|key, _| is_dead(key)).map(|(_, counters)| counters));
    }

    /// The sites that have run, with the most bytes on the heap first.
    pub fn rows(&self, has_oracle: bool) -> Vec<AllocationRow> {
        let row = |counters: &&Counters| {
            let [executed, heap, heap_bytes, stack, rebuilt, locks_elided, outlived] =
                counters.words.each_ref().map(|word| word.load(Relaxed));
            let removed = executed.saturating_sub(heap + stack + rebuilt);
            let row = AllocationRow {
                heap_bytes,
                heap,
                stack,
                removed,
                rebuilt,
                locks_elided,
                outlived: has_oracle.then_some(outlived),
                ..counters.row.lock().clone()
            };
            (executed > 0).then_some(row)
        };
        let sites = self.0.lock();
        let mut rows: Vec<_> = sites.loaded.values().chain(&sites.unloaded).filter_map(row).collect();
        rows.sort_by_cached_key(|row| {
            let name = (row.site.clone(), row.inlined_into.clone(), row.class.clone(), row.tier);
            (std::cmp::Reverse((row.heap_bytes, row.stack + row.removed)), name, row.verdict.reason.clone())
        });
        rows
    }
}
