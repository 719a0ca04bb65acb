//! The page for one run.

use anyhow::Result;
use indexmap::IndexMap;

use super::chart::{Chart, Marks};
use super::{Page, Section, Table, heap_map};
use crate::lab::statistics::{minimum_utilisation, quantile, sorted};
use crate::lab::units::{in_mebibytes, mebibytes, milliseconds, number};
use crate::record::{Line, Pause, Record};

const TIME: &str = "seconds";

pub fn page(record: &Record) -> Result<Page> {
    let over_time = |y_label, series| Chart { x_end: Some(record.seconds()), ..Chart::new(TIME, y_label, series) };
    let sections = [
        over_time("MiB", occupancy(record)).into_section("occupancy", "Occupancy", "The heap in use before and after each pause.")?,
        over_time("ms", pauses(record)).into_section("pauses", "Pauses", "Each pause, from asking the threads to stop until they may go on.")?,
        over_time("so far", compilations(record)).into_section("compilations", "Compilations and deoptimizations", "The program is warm once both lines are flat.")?,
        percentiles(record),
        Chart { log_x: true, ..Chart::new("window, ms", "utilisation, %", utilisation(record)) }.into_section(
            "utilisation",
            "Minimum mutator utilisation",
            "The least share of any window of this length that was left to the program.",
        )?,
        over_time("MiB", heap_map::series(record)).into_section(
            "heap-map",
            "Map of the heap",
            "Each space reaches up to its last object. Compaction makes it drop. A pale space has free fragments between its objects.",
        )?,
        Chart { log_x: true, ..Chart::new("object size, bytes", "allocated bytes, %", sizes(record)) }.into_section(
            "sizes",
            "Object sizes",
            "From a sample of allocations, in steps of a factor of two.",
        )?,
        Chart::new("age, in nursery collections", "survivors, MiB", ages(record)).into_section(
            "ages",
            "Survival by age",
            "The bytes that reached each age in the survivor space, summed over the run. Promoted objects leave it.",
        )?,
        sites(record),
        Some(settings(record)),
    ];
    Ok(Page {
        title: record.start.program.join(" "),
        facts: facts(record),
        sections: sections.into_iter().flatten().collect(),
    })
}

fn facts(record: &Record) -> Vec<(&'static str, String)> {
    let (start, paused) = (&record.start, record.pauses().fold(0.0, |sum, pause| sum + pause.seconds));
    let ending = match record.end() {
        Some(end) => format!("{} allocated, {} collections", mebibytes(end.allocated as f64), end.collections),
        None => "The record was cut short, so it ends before the run did".into(),
    };
    vec![
        ("Options", start.options.join(" ")),
        (
            "Time",
            format!(
                "{} s, of which {} ({:.1}%) paused",
                number(record.seconds()),
                milliseconds(paused),
                100.0 * paused / record.seconds().max(f64::EPSILON)
            ),
        ),
        ("Heap", ending),
        ("VM", format!("heapsmith {} on JDK {}", start.heapsmith, start.jdk.version)),
        ("Machine", start.machine.to_string()),
    ]
}

fn occupancy(record: &Record) -> Vec<(String, Marks)> {
    let at = |time: f64, bytes: usize| (time, in_mebibytes(bytes as f64));
    let teeth =
        record.pauses().flat_map(|pause| [at(pause.at, pause.used_before), at(pause.at + pause.seconds, pause.used)]);
    let used = [at(0.0, 0)].into_iter().chain(teeth).chain(record.end().map(|end| at(end.at, end.used)));
    vec![
        ("used".into(), Marks::Line(used.collect())),
        ("heap size".into(), Marks::Line(record.pauses().map(|pause| at(pause.at, pause.committed)).collect())),
    ]
}

fn by_kind(record: &Record) -> IndexMap<&str, Vec<&Pause>> {
    let mut kinds = IndexMap::<_, Vec<_>>::new();
    record.pauses().for_each(|pause| kinds.entry(pause.kind.as_str()).or_default().push(pause));
    kinds
}

fn pauses(record: &Record) -> Vec<(String, Marks)> {
    let dots =
        |pauses: Vec<&Pause>| Marks::Dots(pauses.iter().map(|pause| (pause.at, pause.seconds * 1000.0)).collect());
    by_kind(record).into_iter().map(|(kind, pauses)| (kind.into(), dots(pauses))).collect()
}

fn compilations(record: &Record) -> Vec<(String, Marks)> {
    let count = |is_it: fn(&Line) -> bool| {
        let times = sorted(record.lines.iter().filter(|line| is_it(line)).map(Line::time));
        let end = (!times.is_empty()).then_some((record.seconds(), times.len() as f64));
        Marks::Line(times.into_iter().zip(1..).map(|(time, count): (_, u32)| (time, count.into())).chain(end).collect())
    };
    vec![
        ("compilations".into(), count(|line| matches!(line, Line::Compiled { .. }))),
        ("deoptimizations".into(), count(|line| matches!(line, Line::Deoptimized { .. }))),
    ]
}

fn table_section(id: &str, title: &str, note: &str, table: Table) -> Option<Section> {
    (!table.rows.is_empty()).then(|| Section::of_table(id, title, note, table))
}

fn percentiles(record: &Record) -> Option<Section> {
    let row = |(kind, pauses): (&str, Vec<&Pause>)| {
        let times = sorted(pauses.iter().map(|pause| pause.seconds * 1000.0));
        let [median, p90, p99, p999, longest] =
            [0.5, 0.9, 0.99, 0.999, 1.0].map(|share| quantile(&times, share).map(number).unwrap_or_default());
        [kind.into(), times.len().to_string(), number(times.iter().sum()), median, p90, p99, p999, longest]
    };
    let table = Table::new(
        ["kind", "count", "total", "median", "p90", "p99", "p99.9", "longest"],
        by_kind(record).into_iter().map(row),
    );
    table_section("percentiles", "Pause percentiles", "In milliseconds.", table)
}

fn utilisation(record: &Record) -> Vec<(String, Marks)> {
    const STEPS: i32 = 48;
    let (pauses, total) = (Vec::from_iter(record.pauses().map(|pause| (pause.at, pause.seconds))), record.seconds());
    let shortest = pauses.iter().map(|pause| pause.1).fold(0.0, f64::max) / 2.0;
    let windows = (0..=STEPS)
        .filter(|_| shortest > 0.0)
        .map(|step| shortest * (total / shortest).powf(f64::from(step) / f64::from(STEPS)));
    vec![(
        "utilisation".into(),
        Marks::Line(
            windows.map(|window| (window * 1000.0, 100.0 * minimum_utilisation(&pauses, total, window))).collect(),
        ),
    )]
}

fn sampled_bytes(record: &Record) -> f64 {
    record.samples().map(|sample| sample.weight as f64).sum()
}

fn sizes(record: &Record) -> Vec<(String, Marks)> {
    let (mut shares, total) = (std::collections::BTreeMap::<u32, f64>::new(), sampled_bytes(record));
    record.samples().for_each(|sample| {
        *shares.entry(sample.size.max(1).ilog2()).or_default() += 100.0 * sample.weight as f64 / total
    });
    let bar = |(step, share): (u32, f64)| ((f64::from(step).exp2(), 0.0), (f64::from(step).exp2() * 1.9, share), 1.0);
    vec![("share of bytes".into(), Marks::Boxes(shares.into_iter().map(bar).collect()))]
}

fn ages(record: &Record) -> Vec<(String, Marks)> {
    let oldest = record.pauses().map(|pause| pause.ages.len()).max().unwrap_or(0);
    let bar = |index: usize| {
        let (age, bytes) =
            (index as f64 + 1.0, record.pauses().filter_map(|pause| pause.ages.get(index)).sum::<usize>());
        ((age - 0.4, 0.0), (age + 0.4, in_mebibytes(bytes as f64)), 1.0)
    };
    vec![("survivors".into(), Marks::Boxes((0..oldest).map(bar).collect()))]
}

fn sites(record: &Record) -> Option<Section> {
    let (mut sites, total) = (IndexMap::<_, (u64, u32)>::new(), sampled_bytes(record));
    for sample in record.samples() {
        let site = sites.entry((&sample.site, &sample.class)).or_default();
        *site = (site.0 + sample.weight, site.1 + 1);
    }
    sites.sort_by(|_, first, _, second| second.cmp(first));
    let row = |((site, class), (bytes, samples)): ((&String, &String), (u64, u32))| {
        [
            site.clone(),
            class.clone(),
            number(in_mebibytes(bytes as f64)),
            format!("{:.1}", 100.0 * bytes as f64 / total),
            samples.to_string(),
        ]
    };
    let note = "Estimated from a sample of heap allocations, so a row with few samples is rough. Removed objects do not appear.";
    table_section(
        "sites",
        "Allocation sites",
        note,
        Table::new(["site", "class", "MiB", "%", "samples"], sites.into_iter().map(row)),
    )
}

fn settings(record: &Record) -> Section {
    let rows = record.start.settings.as_object().into_iter().flatten().map(|(name, table)| {
        let entries = table.as_object().map(|table| {
            table.iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| format!("{key} = {value}"))
        });
        [name.clone(), entries.map_or_else(|| table.to_string(), |entries| Vec::from_iter(entries).join(", "))]
    });
    let note = "With these, \"heapsmith rerun\" repeats the run.";
    Section::of_table("settings", "Settings", note, Table::new(["table", "settings"], rows))
}
