//! HotSpot's `-XX:` flags. One table parses them, prints their values and writes their page of the manual.

use anyhow::{Result, anyhow};
use heapsmith_gc::ByteSize;

use self::Meaning::{Choice, Launcher, Number, Preset, Property, Switch};
use super::Invocation;
use crate::config::{Assignment, did_you_mean, one_of, preset, preset_names};

#[derive(Clone, Copy)]
pub enum Meaning {
    /// `+` or `-`.
    Switch(&'static str),
    /// `+` gives the key the first value, and `-` the second.
    Choice(&'static str, [&'static str; 2]),
    /// `=`.
    Number(&'static str),
    /// `+`.
    Preset(&'static str),
    /// `=` and a size, which becomes a system property.
    Property(&'static str),
    /// `+` or `-`, for the command itself.
    Launcher(fn(&mut Invocation) -> &mut bool),
}

#[rustfmt::skip]
pub const FLAGS: &[(&str, Meaning)] = &[
    ("UseSerialGC", Preset("serial")),
    ("UseParallelGC", Preset("parallel")),
    ("UseParNewGC", Choice("gc.threads", ["0", "1"])),
    ("ParallelGCThreads", Number("gc.threads")),
    ("UseConcMarkSweepGC", Preset("cms")),
    ("CMSInitiatingOccupancyFraction", Number("gc.occupancy")),
    ("UseEpsilonGC", Preset("epsilon")),
    ("InitialHeapSize", Number("heap.initial")),
    ("MaxHeapSize", Number("heap.max")),
    ("NewSize", Number("heap.nursery")),
    ("MaxNewSize", Number("heap.nursery")),
    ("NewRatio", Number("heap.mature_ratio")),
    ("SurvivorRatio", Number("gc.survivor_ratio")),
    ("MaxTenuringThreshold", Number("gc.max_tenuring")),
    ("PretenureSizeThreshold", Number("gc.pretenure_size")),
    ("UseTLAB", Choice("allocation.strategy", ["tlab", "cas"])),
    ("TLABSize", Number("allocation.tlab_size")),
    ("TLABRefillWasteFraction", Number("allocation.tlab_waste_fraction")),
    ("UseCompressedOops", Switch("layout.compressed_oops")),
    ("UseCompressedClassPointers", Switch("layout.compressed_class_pointers")),
    ("UseCompactObjectHeaders", Switch("layout.compact_headers")),
    ("ObjectAlignmentInBytes", Number("layout.alignment")),
    ("MaxDirectMemorySize", Property("sun.nio.MaxDirectMemorySize")),
    ("MaxMetaspaceSize", Number("runtime.max_metaspace")),
    ("UseBiasedLocking", Switch("runtime.biased_locking")),
    ("RestrictContended", Switch("runtime.restrict_contended")),
    ("BytecodeVerificationRemote", Switch("runtime.verify")),
    ("BytecodeVerificationLocal", Switch("runtime.verify_boot_classes")),
    ("HeapDumpOnOutOfMemoryError", Switch("runtime.heap_dump_on_out_of_memory")),
    ("HeapDumpPath", Number("runtime.heap_dump_path")),
    ("DisableAttachMechanism", Choice("runtime.attach", ["false", "true"])),
    ("BackgroundCompilation", Switch("jit.background")),
    ("CompileThreshold", Number("jit.compile_threshold")),
    ("CounterHalfLifeTime", Number("jit.half_life")),
    ("ReservedCodeCacheSize", Number("jit.code_cache")),
    ("TieredCompilation", Choice("jit.tiers", ["both", "optimising"])),
    ("Inline", Switch("jit.inlining")),
    ("DoEscapeAnalysis", Switch("escape.analysis")),
    ("EliminateAllocations", Switch("escape.scalar_replacement")),
    ("EliminateLocks", Switch("escape.lock_elision")),
    ("PrintCompilation", Switch("jit.log")),
    ("PrintGC", Switch("log.gc")),
    ("PrintGCDetails", Switch("log.details")),
    ("PrintTenuringDistribution", Switch("log.tenuring")),
    ("PrintCommandLineFlags", Launcher(|run| &mut run.print_set_flags)),
    ("PrintFlagsFinal", Launcher(|run| &mut run.print_all_flags)),
    ("IgnoreUnrecognizedVMOptions", Launcher(|run| &mut run.ignore_unknown)),
];

/// `text` is what follows `-XX:`.
pub fn apply(run: &mut Invocation, text: &str) -> Result<()> {
    let flag = format!("-XX:{text}");
    let (sign, rest) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let (name, value) = rest.split_once('=').map_or((rest, None), |(name, value)| (name, Some(value)));
    let Some(&(_, meaning)) = FLAGS.iter().find(|(known, _)| *known == name) else {
        let advice = did_you_mean(name, FLAGS.iter().map(|&(known, _)| known));
        let collectors = format!("; --config chooses a collector{}", one_of("", &preset_names()));
        let advice = (name.starts_with("Use") && name.ends_with("GC")).then_some(collectors).or(advice);
        let advice = advice.unwrap_or("; -XX:+IgnoreUnrecognizedVMOptions skips such flags".into());
        run.unknown.push(format!("{flag}: heapsmith has no flag `{name}`{advice}"));
        return Ok(());
    };
    match (meaning, sign, value) {
        (Switch(key), "+" | "-", None) => run.set(key, if sign == "+" { "true" } else { "false" }, &flag),
        (Choice(key, [on, off]), "+" | "-", None) => run.set(key, if sign == "+" { on } else { off }, &flag),
        (Launcher(switch), "+" | "-", None) => *switch(run) = sign == "+",
        (Number(key), "", Some(value)) => run.set(key, value, &flag),
        (Property(property), "", Some(size)) => {
            let size: ByteSize = size.parse().map_err(|fault| anyhow!("{flag}: {fault}"))?;
            run.define(property, &size.0.to_string());
        }
        (Preset(name), "+", None) => run.assignments.extend(assignments_of(name)),
        (Preset(_), ..) => return Err(anyhow!("{flag}: write -XX:+{name}, or choose another collector with --config")),
        _ => return Err(anyhow!("{flag}: write {}", meaning.spelling(name))),
    }
    Ok(())
}

pub fn assignments_of(name: &str) -> Vec<Assignment> {
    preset(name).expect("the table names presets that exist")
}

impl Meaning {
    pub fn spelling(self, name: &str) -> String {
        match self {
            Switch(_) | Choice(..) | Launcher(..) => format!("-XX:+{name} or -XX:-{name}"),
            Number(_) | Property(_) => format!("-XX:{name}=VALUE"),
            Preset(_) => format!("-XX:+{name}"),
        }
    }
}
