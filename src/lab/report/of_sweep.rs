//! The page for a sweep.

use std::collections::BTreeSet;

use anyhow::Result;
use heapsmith_gc::ByteSize;
use indexmap::IndexMap;

use super::axis::Axis;
use super::{Page, Section, Table};
use crate::lab::metrics::METRICS;
use crate::lab::points::{Point, SUMMARY_HEADER, summary};
use crate::lab::statistics::Estimate;
use crate::lab::trial::Measurement;
use crate::lab::units::number;

const OVERHEAD: &str = "The whole process's cost, divided by the least that any of these runs cost outside its pauses. That divisor is an \
    upper bound on the cost with no collector at all, so each figure is a lower bound on the overhead (Cai and others, 2022).";

type Cost = fn(&Measurement) -> f64;
const COSTS: [(&str, Cost); 2] = [("wall", |run| run.wall), ("CPU", |run| run.cpu)];

pub fn page(measurements: &[Measurement]) -> Result<Page> {
    let mut programs = IndexMap::<&str, Vec<Point>>::new();
    Point::all(measurements)
        .into_iter()
        .for_each(|point| programs.entry(&point.trial.program).or_default().push(point));
    let mut sections = Vec::new();
    for ((program, points), number) in programs.iter().zip(1..) {
        let what = if points[0].trial.warm.is_some() {
            "The warm time of an iteration"
        } else {
            "The time of the whole process"
        };
        let note = format!("{what}, with 95% intervals. A point is missing if any of its runs did not end well.");
        let axis = Axis::of(points);
        let chart = axis.chart(points, "ms", |point| point.mean(|run| Some(run.time() * 1000.0)));
        sections.extend(chart.into_section(
            &format!("time-{number}"),
            &format!("{program}: time against {}", axis.name()),
            &note,
        )?);
        for (name, cost) in COSTS {
            let chart = axis.chart(points, "times the ideal", |point| overhead(points, point, cost));
            let id = format!("overhead-{}-{number}", name.to_lowercase());
            sections.extend(chart.into_section(
                &id,
                &format!("{program}: lower-bound overhead in {name} time"),
                OVERHEAD,
            )?);
        }
    }
    sections.push(Section::of_table(
        "summary",
        "Summary",
        "Geometric means of the repeats.",
        Table::new(SUMMARY_HEADER, summary(measurements)),
    ));
    sections.push(Section::of_table("overheads", "Lower-bound overheads", OVERHEAD, overheads(&programs)));
    sections.push(Section::of_table("runs", "Every run", "In seconds and bytes.", every_run(measurements)));
    let machines = BTreeSet::from_iter(measurements.iter().map(|run| run.machine.to_string()));
    let facts = vec![("Runs", measurements.len().to_string()), ("Machines", Vec::from_iter(machines).join("; "))];
    Ok(Page { title: measurements[0].study.clone(), facts, sections })
}

/// A pause keeps at least one processor busy, so taking its length off the CPU time never takes too much.
fn overhead(all: &[Point], point: &Point, cost: Cost) -> Option<Estimate> {
    let distilled = all
        .iter()
        .filter_map(|other| other.mean(|run| Some(cost(run) - run.pauses.map_or(0.0, |pauses| pauses.total))));
    let ideal = distilled.map(|estimate| estimate.value).filter(|&cost| cost > 0.0).min_by(f64::total_cmp)?;
    point.mean(|run| Some(cost(run) / ideal))
}

fn overheads(programs: &IndexMap<&str, Vec<Point>>) -> Table {
    let rows = programs.values().flat_map(|points| {
        points.iter().map(|point| {
            let [wall, cpu] = COSTS.map(|(_, cost)| {
                overhead(points, point, cost).map(|overhead| number(overhead.value)).unwrap_or_default()
            });
            let heap = point.trial.heap.map(|bytes| ByteSize(bytes).to_string());
            [point.trial.program.clone(), point.trial.variant(), heap.unwrap_or_default(), wall, cpu]
        })
    });
    Table::new(["program", "configuration", "heap", "wall time", "CPU time"], rows)
}

fn every_run(measurements: &[Measurement]) -> Table {
    let labels = ["program", "configuration", "heap", "repeat", "outcome"];
    let row = |run: &Measurement| {
        let (trial, heap) = (&run.trial, run.trial.heap.map(|bytes| bytes.to_string()).unwrap_or_default());
        // To the microsecond.
        let figures = METRICS.iter().map(|metric| {
            (metric.of)(run).map(|figure| ((figure * 1e6).round() / 1e6).to_string()).unwrap_or_default()
        });
        [trial.program.clone(), trial.variant(), heap, trial.repeat.to_string(), run.outcome.to_string()]
            .into_iter()
            .chain(figures)
            .collect()
    };
    let header = labels.into_iter().chain(METRICS.iter().map(|metric| metric.name)).map(String::from).collect();
    Table { header, rows: measurements.iter().map(row).collect() }
}
