//! Following references: marking, evacuation, sliding compaction, and the processing of weak references.
//!
//! Nothing here recurses, and a long array is scanned a slice at a time.

mod evacuation;
mod format;
mod forwarding;
mod marking;
pub mod references;
mod sliding;
mod stealing;
mod windows;
mod worklist;

pub use evacuation::{Evacuation, Itinerary};
pub use format::{Fixed, Format, with_format};
pub use marking::{ALL_YOUNG, Marker, Marks, Style};
pub use sliding::Slider;
pub use windows::each_object_in;
pub use worklist::Worklist;

use crate::memory::{Bitmap, Region};

/// The nursery, as a collection of the mature space sees it.
pub struct Young<'a> {
    /// Where its objects are, in ascending order and above the mature space. Cleared if they were taken in.
    pub regions: Vec<Region>,
    /// A bit for the first word of each mature object. The collection clears those of the objects that it frees.
    pub starts: &'a Bitmap,
    /// Where the collection has put mature objects without setting their bits or dirtying their cards.
    pub arrivals: Vec<Region>,
}
