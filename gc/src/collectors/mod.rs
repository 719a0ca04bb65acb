//! The collectors, and the registry that gives each its name in `gc.collector`.

mod epsilon;
mod mark_compact;
mod mark_sweep;
mod semispace;
mod whole_heap;

use self::whole_heap::WholeHeap;
use crate::collector::{Collector, MatureSpace};
use crate::memory::{HUGE_PAGE, Region};
use crate::nursery::Generational;
use crate::sizing::Sizing;
use crate::{Settings, SettingsError};

const REGISTRY: &[(&str, Recipe)] = &[
    ("mark-compact", Recipe::Mature(mark_compact::build)),
    ("mark-sweep", Recipe::Mature(mark_sweep::build)),
    ("semispace", Recipe::Complete(semispace::build)),
    ("epsilon", Recipe::Complete(epsilon::build)),
];

/// Each function gets the heap's range of addresses.
#[derive(Clone, Copy)]
pub enum Recipe {
    /// A space that runs alone or behind the nursery.
    Mature(fn(Region) -> Box<dyn MatureSpace>),
    /// A collector that takes no nursery. Its range is at least `heap.max` long.
    Complete(fn(Region, Sizing) -> Box<dyn Collector>),
}

pub fn names() -> impl Iterator<Item = &'static str> {
    REGISTRY.iter().map(|&(name, _)| name)
}

impl Recipe {
    pub fn named(name: &str) -> Result<Recipe, SettingsError> {
        let entry = REGISTRY.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, recipe)| recipe);
        entry.ok_or_else(|| SettingsError {
            choices: names().collect(),
            ..SettingsError::new("gc.collector", format!("unknown collector `{name}`"))
        })
    }

    /// Checks the settings, and fills in those that were left to the machine or the collector.
    pub fn resolve(self, settings: &Settings) -> Result<Settings, SettingsError> {
        settings.check()?;
        let (gc, takes_nursery) = (&settings.gc, matches!(self, Recipe::Mature(_)));
        let generational = gc.generational.unwrap_or(takes_nursery);
        let name = &gc.collector;
        SettingsError::unless(takes_nursery || !generational, "gc.generational", format!("{name} takes no nursery"))?;
        SettingsError::unless(gc.threads == 1, "gc.threads", format!("must be 1, as {name} works on one thread"))?;
        for (key, is_set) in settings.about_nursery() {
            SettingsError::unless(generational || !is_set, key, "needs a nursery, and gc.generational is false")?;
        }
        let mut resolved = settings.clone();
        resolved.gc.collector.make_ascii_lowercase();
        resolved.gc.generational = Some(generational);
        resolved.heap.initial = Some(crate::ByteSize(settings.heap.initial_bytes()));
        resolved.heap.max = Some(crate::ByteSize(settings.heap.max_bytes()));
        Ok(resolved)
    }

    /// The settings are resolved.
    pub fn addresses_needed(settings: &Settings) -> usize {
        match settings.gc.generational {
            Some(true) => Generational::addresses_needed(settings),
            _ => settings.heap.max_bytes().next_multiple_of(HUGE_PAGE),
        }
    }

    /// The settings are resolved.
    pub fn build(self, settings: &Settings, heap: Region) -> Box<dyn Collector> {
        let sizing = Sizing::new(&settings.heap);
        match (self, settings.gc.generational) {
            (Recipe::Mature(build), Some(true)) => Box::new(Generational::new(settings, heap, build)),
            (Recipe::Mature(build), _) => Box::new(WholeHeap { space: build(heap), start: heap.start, sizing }),
            (Recipe::Complete(build), _) => build(heap, sizing),
        }
    }
}
