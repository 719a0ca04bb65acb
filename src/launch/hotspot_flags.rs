//! HotSpot's `-XX:` flags. Each is only another spelling of a setting or a preset.

use anyhow::{Result, anyhow};

use self::Meaning::{Choice, Number, Preset, Switch};
use super::Invocation;
use crate::config::{Assignment, did_you_mean, preset};

#[derive(Clone, Copy)]
enum Meaning {
    /// `+` or `-`.
    Switch(&'static str),
    /// `+` gives the key the first value, and `-` the second.
    Choice(&'static str, [&'static str; 2]),
    /// `=`.
    Number(&'static str),
    /// `+`.
    Preset(&'static str),
}

const FLAGS: &[(&str, Meaning)] = &[
    ("UseSerialGC", Preset("serial")),
    ("UseEpsilonGC", Preset("epsilon")),
    ("InitialHeapSize", Number("heap.initial")),
    ("MaxHeapSize", Number("heap.max")),
    ("MaxTenuringThreshold", Number("gc.max_tenuring")),
    ("UseTLAB", Choice("allocation.strategy", ["tlab", "cas"])),
    ("UseCompressedOops", Switch("layout.compressed_oops")),
    ("UseCompressedClassPointers", Switch("layout.compressed_class_pointers")),
    ("UseCompactObjectHeaders", Switch("layout.compact_headers")),
    ("ObjectAlignmentInBytes", Number("layout.alignment")),
    ("CompileThreshold", Number("jit.compile_threshold")),
    ("Inline", Switch("jit.inlining")),
    ("DoEscapeAnalysis", Switch("escape.analysis")),
    ("EliminateAllocations", Switch("escape.scalar_replacement")),
    ("EliminateLocks", Switch("escape.lock_elision")),
];

/// `text` is what follows `-XX:`.
pub fn apply(run: &mut Invocation, text: &str) -> Result<()> {
    let flag = format!("-XX:{text}");
    let (sign, rest) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let (name, value) = rest.split_once('=').map_or((rest, None), |(name, value)| (name, Some(value)));
    let (_, meaning) = FLAGS.iter().find(|(known, _)| *known == name).ok_or_else(|| {
        let advice = did_you_mean(name, FLAGS.iter().map(|&(known, _)| known));
        anyhow!("{flag}: heapsmith has no flag `{name}`{}", advice.unwrap_or_default())
    })?;
    let one = |key, value| vec![Assignment::from_flag(key, value, &flag)];
    run.assignments.extend(match (*meaning, sign, value) {
        (Switch(key), "+" | "-", None) => one(key, if sign == "+" { "true" } else { "false" }),
        (Choice(key, [on, off]), "+" | "-", None) => one(key, if sign == "+" { on } else { off }),
        (Number(key), "", Some(value)) => one(key, value),
        (Preset(name), "+", None) => preset(name).expect("the table names presets that exist"),
        (Switch(_) | Choice(..), ..) => return Err(anyhow!("{flag}: write -XX:+{name} or -XX:-{name}")),
        (Number(_), ..) => return Err(anyhow!("{flag}: write -XX:{name}=VALUE")),
        (Preset(_), ..) => return Err(anyhow!("{flag}: write -XX:+{name}, or choose another collector with --config")),
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Configuration;

    #[test]
    fn every_flag_sets_a_setting_that_exists_and_is_in_the_manual() {
        for (name, meaning) in FLAGS {
            let mut run = Invocation::default();
            let text = if matches!(meaning, Number(_)) { format!("{name}=8") } else { format!("+{name}") };
            apply(&mut run, &text).and_then(|()| Configuration::load(&[], run.assignments)).expect(name);
            assert!(include_str!("../../docs/settings.md").contains(name), "{name}");
        }
    }
}
