//! Loading, linking and initialising classes (JVMS chapter 5), and making the objects that these steps hand to Java.

mod access_control;
mod backtrace;
mod boot_path;
mod boxes;
mod candidate;
mod define;
mod derived;
mod dispatch_tables;
mod dynamic;
mod exceptions;
mod initialise;
mod library;
mod link;
mod lookup;
mod members;
mod object_arrays;
mod reflected;
mod resolve;
mod subtyping;

pub use access_control::describe_pair;
pub use backtrace::{backtrace_in, backtrace_of, visible_frames};
pub use candidate::{Definition, PLATFORM_LOADER};
pub use dynamic::{
    ENTRY_OF_FORM, FORM_OF_HANDLE, MEMBER_TARGET, handle_primitive, is_signature_polymorphic, target_method,
};
pub use reflected::{field_of, method_of};
pub use resolve::in_source_form;
