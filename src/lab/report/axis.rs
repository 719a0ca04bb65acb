//! What the charts of a sweep have from left to right.

use std::collections::BTreeSet;

use heapsmith_gc::ByteSize;
use indexmap::IndexMap;

use super::chart::{Chart, Marks};
use crate::lab::points::Point;
use crate::lab::statistics::Estimate;
use crate::lab::trial::Trial;
use crate::lab::units::in_mebibytes;

pub enum Axis<'a> {
    Heap,
    /// One whose values are numbers or sizes.
    Setting(&'a str),
    /// The variants in turn.
    Variant,
}

impl<'a> Axis<'a> {
    pub fn of(points: &[Point<'a>]) -> Axis<'a> {
        if points.iter().any(|point| point.trial.heap_multiple.is_some()) {
            return Axis::Heap;
        }
        let varies_in_number = |axis: &Axis| {
            let places = points.iter().map(|point| Some(axis.place(point.trial, 0)?.1)).collect::<Option<Vec<_>>>();
            let units = BTreeSet::from_iter(points.iter().map(|point| axis.has_unit(point.trial)));
            units.len() == 1 && places.is_some_and(|places| places.iter().any(|&x| x != places[0]))
        };
        points[0].trial.settings.keys().map(|key| Axis::Setting(key)).find(varies_in_number).unwrap_or(Axis::Variant)
    }

    pub fn name(&self) -> &str {
        match self {
            Axis::Heap => "heap size",
            Axis::Setting(key) => key,
            Axis::Variant => "configuration",
        }
    }

    fn has_unit(&self, trial: &Trial) -> bool {
        trial.settings.get(self.name()).is_some_and(|value| value.parse::<f64>().is_err())
    }

    /// The line that a trial is on, and where. Sizes are in mebibytes.
    fn place(&self, trial: &Trial, index: usize) -> Option<(String, f64)> {
        match *self {
            Axis::Heap => Some((trial.variant(), in_mebibytes(trial.heap_multiple.and(trial.heap)? as f64))),
            Axis::Setting(key) => {
                let mut rest = trial.clone();
                let value = rest.settings.shift_remove(key)?;
                let size = || value.parse().ok().map(|ByteSize(bytes)| in_mebibytes(bytes as f64));
                Some((rest.variant(), value.parse().ok().or_else(size)?))
            }
            Axis::Variant => Some((trial.variant(), index as f64 + 1.0)),
        }
    }

    pub fn chart(&self, points: &[Point], y_label: &'static str, figure: impl Fn(&Point) -> Option<Estimate>) -> Chart {
        let placed =
            points.iter().enumerate().filter_map(|(index, point)| Some((self.place(point.trial, index)?, point)));
        let mut lines = IndexMap::<String, Vec<_>>::new();
        for ((line, x), point) in placed {
            lines.entry(line).or_default().extend(figure(point).map(|figure| ((x, figure.value), figure.interval)));
        }
        lines.values_mut().for_each(|line| line.sort_by(|first, second| first.0.0.total_cmp(&second.0.0)));
        let x_label = match *self {
            Axis::Heap => "heap, MiB".into(),
            Axis::Setting(key) if self.has_unit(points[0].trial) => format!("{key}, MiB"),
            Axis::Setting(key) => key.into(),
            Axis::Variant => "configuration, in the order of the legend".into(),
        };
        Chart::new(&x_label, y_label, lines.into_iter().map(|(name, line)| (name, Marks::Estimates(line))).collect())
    }
}
