//! The `[jit]` and `[escape]` tables of a configuration.

use heapsmith_gc::ByteSize;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// Hot methods are compiled in the background.
    #[default]
    Mixed,
    Interpreted,
    /// A method is compiled before its first call.
    Compiled,
}

/// The two settings of the one pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tier {
    /// Inlines only the smallest methods, and moves nothing out of loops.
    Quick,
    Optimising,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tiers {
    /// Quick code comes first, and keeps a profile for the optimising tier.
    Both,
    Quick,
    Optimising,
}

/// What a run finds out about the objects of each allocation site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Counting {
    #[default]
    Off,
    Fates,
    /// Also whether each really outlives its frame.
    WithOracle,
}

/// How the methods are found that are worth leaving the interpreter for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum HotSpots {
    Counters,
    Samples,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct JitSettings {
    /// `mixed` compiles hot methods, `interpreted` none, and `compiled` each before its first call.
    pub mode: Mode,
    /// `both`, `quick` or `optimising`. With both, quick code comes first and keeps a profile for the optimising tier.
    pub tiers: Tiers,
    /// Finds the methods that should leave the interpreter by `counters`, or by `samples` of the running method.
    pub hot_spots: HotSpots,
    /// The seconds after which the interpreter's counters are halved. `0` is never, as is `jit.background = false`.
    pub half_life: u32,
    /// With both tiers, the calls after which a method gets quick code.
    pub quick_threshold: u32,
    /// The calls after which a method is compiled by the highest tier.
    pub compile_threshold: u32,
    /// The loop trips after which a running method is compiled and entered.
    pub osr_threshold: u32,
    /// Compiles on a thread of its own. When off, the program waits for each compilation, so the same code arrives at
    /// the same point in every run.
    pub background: bool,
    /// The room for machine code, below `"2g"`. When it is full, methods that have no code stay as they are.
    pub code_cache: ByteSize,
    /// For testing: deoptimizes at every so many guards, polls, allocations and returns from calls.
    pub deoptimize_every: u32,
    /// Inlines calls.
    pub inlining: bool,
    /// Replaces well-known library methods by machine operations.
    pub intrinsics: bool,
    /// Value numbering, algebraic simplification, and removal of implied checks.
    pub value_numbering: bool,
    /// Reuses values that were loaded or stored before.
    pub load_elimination: bool,
    /// Unrolls loops.
    pub loop_unrolling: bool,
    /// Moves invariant work out of loops.
    pub loop_invariant_motion: bool,
    /// Removes index checks from counted loops.
    pub range_check_elimination: bool,
    /// Does several trips of a simple loop over arrays at once.
    pub vectorisation: bool,
    /// Checks the graph after every pass.
    pub verify: bool,
    /// A line on standard error for each compilation and deoptimization.
    pub log: bool,
    /// Prints the graph after every pass, and the machine code, for methods whose `Class.name` contains this text.
    pub dump: String,
    /// Names compiled code in `/tmp/perf-PID.map`, where `perf` looks.
    pub perf_map: bool,
}

impl JitSettings {
    /// The calls after which a method leaves the interpreter.
    pub fn first_threshold(&self) -> u32 {
        if self.tiers == Tiers::Both {
            self.quick_threshold.min(self.compile_threshold)
        } else {
            self.compile_threshold
        }
    }
}

impl Default for JitSettings {
    fn default() -> JitSettings {
        JitSettings {
            mode: Mode::Mixed,
            tiers: Tiers::Both,
            hot_spots: HotSpots::Counters,
            half_life: 30,
            quick_threshold: 250,
            compile_threshold: 4000,
            osr_threshold: 8000,
            background: true,
            code_cache: ByteSize(256 << 20),
            deoptimize_every: 0,
            inlining: true,
            intrinsics: true,
            value_numbering: true,
            load_elimination: true,
            loop_unrolling: true,
            loop_invariant_motion: true,
            range_check_elimination: true,
            vectorisation: true,
            verify: false,
            log: false,
            dump: String::new(),
            perf_map: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct EscapeSettings {
    /// When off, every allocation and lock in the bytecode happens.
    pub analysis: bool,
    /// Keeps the fields of an object that needs no address in registers.
    pub scalar_replacement: bool,
    /// Allocates an object that escapes on some paths on those paths alone.
    pub partial: bool,
    /// Puts an object that needs an address, and dies with its compiled frame, in that frame.
    pub stack_allocation: bool,
    /// Lets a method that is not inlined hand over the fields of a new object that it returns. It builds on
    /// `escape.scalar_replacement` and `escape.partial`.
    pub returned_fields: bool,
    /// Allocation sites that are left alone, each as `Class.method:line`, the form that `heapsmith explain` prints.
    pub exclude: Vec<String>,
    /// Drops the locking of objects that no other thread can reach.
    pub lock_elision: bool,
}

impl Default for EscapeSettings {
    fn default() -> EscapeSettings {
        EscapeSettings {
            analysis: true,
            scalar_replacement: true,
            partial: true,
            stack_allocation: true,
            returned_fields: true,
            exclude: Vec::new(),
            lock_elision: true,
        }
    }
}
