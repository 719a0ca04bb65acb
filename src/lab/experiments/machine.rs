//! The experiments on the virtual machine's own rules.

use anyhow::Result;
use thousands::Separable;

use super::outcome::{Answer, Runs};
use crate::lab::measure::Run;
use crate::record::Line;

pub fn slot_reuse(runs: &Runs) -> Result<Answer> {
    let [interpreted, compiled] = [runs.named("interpreted")?.rows(), runs.named("compiled")?.rows()];
    let kept = |rows: &[Vec<&str>]| rows.iter().filter(|row| row[1] == "kept").count();
    let reading = format!(
        "The program allocates 64 MB, never looks at it again, and collects. The interpreter keeps it in {} of {} cases: a slot is a root as \
         long as it holds a reference, whatever the scope of its variable. The compiler knows what is read again, and keeps it in {}.",
        kept(&interpreted),
        interpreted.len(),
        kept(&compiled),
    );
    let rows = interpreted.iter().zip(&compiled).map(|(first, second)| [first[0], first[1], second[1]]);
    Ok(Answer::new(["at the collection", "interpreted", "compiled"], rows, reading))
}

pub fn frames(runs: &Runs) -> Result<Answer> {
    let trace =
        runs.0[0].stderr.lines().filter_map(|line| <[&str; 5]>::try_from(Vec::from_iter(line.split('\t'))).ok());
    let trace = Vec::from_iter(trace);
    // A line of the trace has the frame that the instruction finds, which is what the one before left.
    let rows = trace.windows(2).map(|pair| {
        [pair[0][2], pair[0][1], pair[1][3].trim_start_matches("locals "), pair[1][4].trim_start_matches("stack ")]
    });
    let reading = format!(
        "`i = i++` first pushes the old value, then `iinc` raises the local without touching the stack, and then the store puts the old value \
         back. So i is {} at the end. `--set runtime.trace=Class.method` shows this for any method.",
        runs.0[0].figure("i")?
    );
    Ok(Answer::new(["instruction", "index", "locals after", "stack after"], rows, reading))
}

pub fn class_loading(runs: &Runs) -> Result<Answer> {
    let steps = runs.0[0].events()?.lines.iter().filter_map(|line| match line {
        Line::Class { step, name, loader, .. } => {
            Some([name.strip_prefix("ClassLoading$")?, step, loader.split('\'').nth(1)?])
        }
        _ => None,
    });
    let steps = Vec::from_iter(steps.filter(|step| step[0] != "Plugins"));
    let delegation = String::from_iter(runs.0[0].rows().iter().map(|row| format!("\n  {:<24}{}", row[0], row[1])));
    let only_loaded =
        steps.iter().filter(|step| steps.iter().filter(|other| other[0] == step[0]).count() == 1).map(|step| step[0]);
    let reading = format!(
        "The steps are in the order in which they ended. A class waits for its supertypes at each step, and goes no further than its use \
         demands: {} is loaded and never linked. A loader asks its parent first, so each class comes from the outermost loader that has it:{delegation}",
        Vec::from_iter(only_loaded).join(" and "),
    );
    Ok(Answer::new(["class", "step", "loader"], steps.clone(), reading))
}

pub fn reordering(runs: &Runs) -> Result<Answer> {
    let seen = |name| runs.named(name)?.figure("reordered");
    let row = |run: &Run| {
        Ok([
            run.program().to_owned(),
            run.figure("rounds")?.separate_with_commas(),
            run.figure("reordered")?.separate_with_commas(),
        ])
    };
    let plain = match seen("plain")? {
        0.0 => "It did not happen in this run, which takes two cores that are free at the same time".into(),
        count => format!(
            "It happened {} times, because a store waits in the core's buffer while the load goes ahead",
            count.separate_with_commas()
        ),
    };
    let reading = format!(
        "One thread sets x and reads y, and the other sets y and reads x. In any interleaving at least one sees the other's store, so two zeros \
         mean that a load passed a store. {plain}. A volatile store is followed by a fence, and then it happened {} times.",
        seen("volatile")?
    );
    Ok(Answer::new(
        ["fields", "rounds", "both read zero"],
        runs.firsts().map(row).collect::<Result<Vec<_>>>()?,
        reading,
    ))
}
