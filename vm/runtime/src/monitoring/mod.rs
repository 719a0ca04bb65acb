//! What the VM shows of itself to the JDK's tools and MXBeans.

mod attach;
mod collections;
mod commands;
mod counters;
mod heap_dump;
mod threads;

pub use attach::on_quit_signal;
pub use collections::{
    Collection, Collector, Pool, Usage, collectors, heap_usage, non_heap_usage, pools, reset_peak, take_unannounced,
};
pub use heap_dump::{dump_heap, on_out_of_memory};
pub use threads::{ThreadReport, deadlocked, report_threads};

use crate::state::Vm;

/// Before the first collection.
pub fn start_recording(vm: &'static Vm) {
    collections::subscribe(vm);
}

/// Once the VM handles SIGQUIT, which is how a tool that has seen it asks to attach.
pub fn advertise(vm: &'static Vm) {
    if vm.options.runtime.attach {
        // A VM that cannot write to the temporary folder runs all the same, unseen.
        _ = counters::publish(vm);
    }
}

/// Removes the files that `advertise` and attaching have made.
pub fn withdraw() {
    counters::withdraw();
    attach::withdraw();
}
