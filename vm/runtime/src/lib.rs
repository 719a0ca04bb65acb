//! The Java virtual machine proper: loading and linking, the interpreter, threads and monitors, natives and JNI.
//!
//! The modules form layers, and each imports only from those before it: `model`; the types that the launcher sees, such
//! as `options`; `state`; `memory`; `loading` and `sync`; `lifecycle`; `monitoring`; `interpreter`; `jni`; `natives` and
//! `compiled`; `boot` and `crash`; `launch`. The ways back up are in `state::tier`.
#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod blueprint;
mod boot;
mod clocks;
mod compiled;
mod crash;
mod ending;
mod events;
mod histogram;
mod interpreter;
mod interrupts;
mod jni;
mod launch;
mod lifecycle;
mod loading;
mod memory;
mod model;
mod monitoring;
mod natives;
mod notice;
mod options;
mod release;
mod state;
mod sync;

pub use blueprint::Blueprint;
pub use ending::{AllocationRow, Ending, ExitHook, Verdict};
pub use events::{ClassStep, Event, Observer};
pub use histogram::{Histogram, HistogramRow};
pub use interrupts::DeferredInterrupts;
pub use launch::{LaunchError, run};
pub use options::{AssertionScope, CrashNotes, Main, Options, RuntimeSettings};
pub use release::SUPPORTED_RELEASES;
