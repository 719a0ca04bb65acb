//! The state of a running VM and its threads, and the protocol that stops them.

pub mod census;
pub mod error;
mod event;
mod lock_stack;
mod monitor_table;
mod oracle;
mod safepoint;
mod stack;
pub mod stack_objects;
mod thread;
mod thread_list;
mod tier;
mod turns;
mod value;
mod vm;

pub use error::{Result, Thrown, throw};
pub use event::Event;
pub use monitor_table::{Monitor, MonitorState, Owner};
pub use stack::{Frame, FrameKind, JavaFrame};
pub use thread::{Local, Thread, ThreadData, WaitCounts, stack_pointer};
pub use thread_list::NewThread;
pub use tier::{CompiledTier, Native, Upcalls};
pub use value::{Primitive, Value};
pub use vm::{CoreClasses, Vm};
