//! The Java Native Interface, and the symbols through which the executable stands in for `libjvm.so`.
//!
//! C code sees only handles, and its thread counts as stopped until it calls back in.

mod buffers;
mod downcall;
mod entry;
mod exports;
mod functions;
mod invocation;
mod library;
mod system_v;

pub use buffers::{buffer_address, new_direct_buffer};
pub use downcall::link;
pub use exports::processor_count;
pub use library::Library;

/// Builds the function table and opens `libjava`, which is in `folder`.
pub fn start(folder: &std::path::Path) -> Result<(), String> {
    entry::FUNCTIONS.get_or_init(functions::table);
    Library::open_java(folder)
}
