//! The heap over time: where each space's objects lie, and how densely.

use super::chart::Marks;
use crate::lab::units::in_mebibytes;
use crate::record::{Pause, Record};

/// Of more pauses than this, the last one in each column of time is drawn.
const COLUMNS: f64 = 300.0;

/// Spaces are stacked in the order of the collector, each as tall as it ever gets. From one pause to the next, a space is
/// drawn first as the former left it, and then as the latter found it.
pub fn series(record: &Record) -> Vec<(String, Marks)> {
    let (all, total) = (Vec::from_iter(record.pauses()), record.seconds());
    let column = |pause: &Pause| (pause.at / total * COLUMNS) as usize;
    let pauses =
        Vec::from_iter(all.chunk_by(|first, second| column(first) == column(second)).filter_map(|run| run.last()));
    let names = all.first().into_iter().flat_map(|pause| &pause.spaces).map(|space| space.name.clone());
    let mut floor = 0.0;
    let band = |(index, name): (usize, String)| {
        let mut boxes = Vec::new();
        let mut add = |from: f64, to: f64, pause: &Pause, side: usize| {
            if let Some(space) = pause.spaces.get(index).filter(|space| space.extent[side] > 0) {
                let (extent, used) = (space.extent[side] as f64, space.used[side] as f64);
                boxes.push(((from, floor), (to, floor + in_mebibytes(extent)), (used / extent).clamp(0.08, 1.0)));
            }
        };
        for (position, pause) in pauses.iter().enumerate() {
            let since = position.checked_sub(1).map_or(0.0, |before| pauses[before].at);
            add(since.midpoint(pause.at), pause.at, pause, 0);
            add(pause.at, pauses.get(position + 1).map_or(total, |next| pause.at.midpoint(next.at)), pause, 1);
        }
        floor = boxes.iter().map(|shape| shape.1.1).fold(floor, f64::max);
        (name, Marks::Boxes(boxes))
    };
    names.enumerate().map(band).collect()
}
