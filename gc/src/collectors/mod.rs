//! The collectors, and the registry that gives each its name in `gc.collector`.

mod cms;
mod epsilon;
mod immix;
mod mark_compact;
mod mark_sweep;
pub mod remembering;
mod semispace;
mod whole_heap;

use self::whole_heap::WholeHeap;
use crate::collector::{BuildMature, Collector};
use crate::memory::{HUGE_PAGE, Region};
use crate::nursery::Generational;
use crate::sizing::Sizing;
use crate::{ByteSize, Settings, SettingsError};

const REGISTRY: &[Entry] = &[
    Entry::new("mark-compact", Recipe::Mature(mark_compact::build), &["gc.threads"]),
    Entry::new("mark-sweep", Recipe::Mature(mark_sweep::build), &["gc.threads", "gc.fit", "gc.compact_fragments"]),
    Entry::new("cms", Recipe::BehindNursery(cms::build), CMS_KEYS),
    Entry::new("immix", Recipe::Mature(immix::build), &["gc.threads", "gc.compact_fragments"]),
    Entry::new("semispace", Recipe::Complete(semispace::build), &[]),
    Entry::new("remembering", Recipe::Complete(remembering::build), &[]),
    Entry::new("epsilon", Recipe::Complete(epsilon::build), &[]),
];

const CMS_KEYS: &[&str] = &["gc.threads", "gc.fit", "gc.compact_fragments", "gc.occupancy", "gc.barrier", "gc.pacing"];

#[derive(Clone, Copy)]
pub struct Entry {
    pub name: &'static str,
    recipe: Recipe,
    /// Which it takes of the settings that only some collectors take.
    keys: &'static [&'static str],
}

/// Each function gets the heap's range of addresses.
#[derive(Clone, Copy)]
pub enum Recipe {
    /// A space that runs alone or behind the nursery.
    Mature(BuildMature),
    /// A space that needs the nursery.
    BehindNursery(BuildMature),
    /// A collector that takes no nursery. Its range is at least `heap.max` long.
    Complete(fn(Region, Sizing) -> Box<dyn Collector>),
}

/// Settings that choose each collector: alone and behind the nursery, and on one thread and on several, as far as it
/// can be. Each has a name that says which it is.
pub fn variants() -> impl Iterator<Item = (String, Settings)> {
    let choices = [(false, 1), (true, 1), (false, 3), (true, 3)];
    let all = REGISTRY.iter().flat_map(move |entry| choices.map(|choice| (entry, choice)));
    all.filter_map(|(entry, (nursery, threads))| {
        let mut settings = Settings::default();
        (settings.gc.collector, settings.gc.generational) = (entry.name.to_owned(), Some(nursery));
        settings.gc.threads = threads;
        let extras = [(nursery, "+nursery"), (threads > 1, "+threads")].map(|(has, name)| if has { name } else { "" });
        entry.resolve(&settings).is_ok().then(|| (entry.name.to_owned() + &extras.concat(), settings))
    })
}

impl Entry {
    pub const fn new(name: &'static str, recipe: Recipe, keys: &'static [&'static str]) -> Entry {
        Entry { name, recipe, keys }
    }

    pub fn named(name: &str) -> Result<Entry, SettingsError> {
        REGISTRY.iter().copied().find(|entry| entry.name.eq_ignore_ascii_case(name)).ok_or_else(|| SettingsError {
            choices: REGISTRY.iter().map(|entry| entry.name).collect(),
            ..SettingsError::new("gc.collector", format!("unknown collector `{name}`"))
        })
    }

    /// Whether it takes a setting that only some collectors take.
    pub fn takes(self, key: &str) -> bool {
        self.keys.contains(&key)
    }

    /// Checks the settings, and fills in those that were left to the machine or the collector.
    pub(crate) fn resolve(self, settings: &Settings) -> Result<Settings, SettingsError> {
        settings.check()?;
        let (name, takes_nursery) = (self.name, !matches!(self.recipe, Recipe::Complete(_)));
        let generational = settings.gc.generational.unwrap_or(takes_nursery);
        SettingsError::unless(takes_nursery || !generational, "gc.generational", format!("{name} takes no nursery"))?;
        let needs_nursery = matches!(self.recipe, Recipe::BehindNursery(_));
        SettingsError::unless(generational || !needs_nursery, "gc.generational", format!("{name} needs the nursery"))?;
        for (key, is_set) in settings.about_nursery() {
            SettingsError::unless(generational || !is_set, key, "needs a nursery, and gc.generational is false")?;
        }
        for (key, is_set) in settings.about_collector() {
            SettingsError::unless(self.takes(key) || !is_set, key, format!("does not apply to {name}"))?;
        }
        let mut resolved = settings.clone();
        (resolved.gc.collector, resolved.gc.generational) = (name.to_owned(), Some(generational));
        if settings.gc.threads == 0 {
            resolved.gc.threads =
                std::thread::available_parallelism().map_or(1, usize::from).min(Settings::MOST_THREADS);
        }
        resolved.heap.initial = Some(ByteSize(settings.heap.initial_bytes()));
        resolved.heap.max = Some(ByteSize(settings.heap.max_bytes()));
        Ok(resolved)
    }

    /// The settings are resolved.
    pub(crate) fn addresses_needed(settings: &Settings) -> usize {
        match settings.gc.generational {
            Some(true) => Generational::addresses_needed(settings),
            _ => settings.heap.max_bytes().next_multiple_of(HUGE_PAGE),
        }
    }

    /// The settings are resolved.
    pub(crate) fn build(self, settings: &Settings, heap: Region) -> Box<dyn Collector> {
        let sizing = Sizing::new(&settings.heap);
        match (self.recipe, settings.gc.generational) {
            (Recipe::Mature(build), Some(true)) | (Recipe::BehindNursery(build), _) => {
                Box::new(Generational::new(settings, heap, build))
            }
            (Recipe::Mature(build), _) => {
                Box::new(WholeHeap { space: build(settings, heap), start: heap.start, sizing })
            }
            (Recipe::Complete(build), _) => build(heap, sizing),
        }
    }
}
