//! Following references: marking, evacuation, sliding compaction, and the processing of weak references.
//!
//! Nothing here recurses, and a long array is scanned a slice at a time.

mod evacuation;
mod format;
mod marking;
mod references;
mod sliding;
mod worklist;

pub use evacuation::{Evacuator, Itinerary, evacuate};
pub use format::{Fixed, Format, with_format};
pub use marking::Marks;
pub use sliding::Slider;
