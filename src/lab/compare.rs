//! `heapsmith compare`: one program under several configurations.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::metrics::{METRICS, Metric};
use super::statistics::{Estimate, mean, ratio};
use super::study::{DEFAULT_REPEATS, shuffle};
use super::subject::Subject;
use super::trial::{Measurement, Outcome};
use super::units::number;
use crate::views::table;

#[derive(clap::Args)]
pub struct Arguments {
    /// Runs of each configuration
    #[arg(long, default_value_t = DEFAULT_REPEATS)]
    repeats: u32,
    /// Time the warm iterations, whose milliseconds this pattern's group finds in the output
    #[arg(long, value_name = "REGEX")]
    warm: Option<String>,
    #[command(flatten)]
    subject: Subject,
}

#[derive(Serialize)]
struct Row<'a> {
    metric: &'static str,
    configuration: &'a str,
    mean: Estimate,
    /// To the first configuration.
    ratio: Option<Estimate>,
    within_noise: Option<bool>,
    #[serde(skip)]
    shown: String,
}

#[derive(Serialize)]
struct Comparison<'a> {
    rows: Vec<Row<'a>>,
    warnings: Vec<String>,
    runs: &'a [Measurement],
}

pub fn run(Arguments { repeats, warm, subject }: Arguments) -> Result<()> {
    ensure!(
        subject.configurations.len() >= 2,
        "name at least two configurations before the program, as in --with serial --with mark-sweep"
    );
    let study = subject.study(repeats, warm)?;
    let mut trials = study.trials();
    shuffle(&mut trials);
    let bar = super::progress_bar(trials.len());
    let runs = bar.wrap_iter(trials.iter()).map(|trial| {
        bar.set_message(trial.variant());
        Ok(study.bench.run(trial)?.measurement)
    });
    let runs: Vec<Measurement> = runs.collect::<Result<_>>()?;
    let names = Vec::from_iter(study.configurations.iter().map(|configuration| configuration.name.as_str()));
    let comparison = Comparison { rows: rows(&names, &runs), warnings: warnings(&names, &runs), runs: &runs };
    super::print(subject.json, &comparison, || render(&comparison, names[0], repeats))?;
    ensure!(runs.iter().all(|run| run.outcome == Outcome::Ok), "some runs did not end well, and are left out");
    Ok(())
}

fn rows<'a>(names: &[&'a str], runs: &[Measurement]) -> Vec<Row<'a>> {
    let row = |metric: &Metric, name: &'a str| {
        let values = |name: &str| {
            let own = runs.iter().filter(|run| run.trial.configuration.name == name && run.outcome == Outcome::Ok);
            Vec::from_iter(own.filter_map(metric.of))
        };
        let (mean, ratio) =
            (mean(&values(name))?, ratio(&values(name), &values(names[0])).filter(|_| name != names[0]));
        let within_noise = ratio.and_then(|ratio| ratio.is_within_noise());
        Some(Row {
            metric: metric.name,
            configuration: name,
            mean,
            ratio,
            within_noise,
            shown: (metric.show)(mean.value),
        })
    };
    METRICS.iter().flat_map(|metric| names.iter().filter_map(move |name| row(metric, name))).collect()
}

/// The runs that ended badly, and those whose output is not that of the first configuration's first run.
fn warnings(names: &[&str], runs: &[Measurement]) -> Vec<String> {
    let of = |name: &str| Vec::from_iter(runs.iter().filter(|run| run.trial.configuration.name == name));
    let reference = names.iter().flat_map(|name| of(name)).find(|run| run.outcome == Outcome::Ok);
    let mut warnings = Vec::new();
    for (name, own) in names.iter().map(|name| (name, of(name))) {
        let (good, bad): (Vec<&Measurement>, Vec<_>) = own.iter().partition(|run| run.outcome == Outcome::Ok);
        if let Some(first) = bad.first() {
            warnings.push(format!(
                "{name}: {} of {} runs ended in {}:\n{}",
                bad.len(),
                own.len(),
                first.outcome,
                first.message
            ));
        }
        let Some(reference) = reference else { continue };
        match good.iter().filter(|run| run.output_digest != reference.output_digest).count() {
            0 => {}
            count => warnings.push(format!(
                "{name}: the output of {count} of {} runs differs from that of the first run of {}",
                own.len(),
                reference.trial.configuration.name
            )),
        }
    }
    warnings
}

fn render(Comparison { rows, warnings, .. }: &Comparison, baseline: &str, repeats: u32) -> String {
    let cells = rows.iter().enumerate().map(|(index, row)| {
        let is_first = index == 0 || rows[index - 1].metric != row.metric;
        [
            if is_first { row.metric } else { "" }.into(),
            row.configuration.into(),
            row.shown.clone(),
            row.ratio.map(|ratio| format!("{}x", number(ratio.value))).unwrap_or_default(),
            row.ratio
                .and_then(|ratio| ratio.interval)
                .map(|(low, high)| format!("{} to {}", number(low), number(high)))
                .unwrap_or_default(),
            if row.within_noise == Some(true) { "within noise" } else { "" }.into(),
        ]
    });
    let notes = String::from_iter(warnings.iter().map(|warning| format!("warning: {warning}\n")));
    if rows.is_empty() {
        return notes;
    }
    let table = table(["", "configuration", "mean", "ratio", "95% interval", ""], cells);
    format!("{table}\nGeometric means of {repeats} runs each, and ratios to {baseline}.\n{notes}")
}
