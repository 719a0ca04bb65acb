//! Class files (JVMS chapter 4), their bytecode (chapter 6), and the JDK's module image.
//!
//! Parsing borrows from the file's bytes and checks its structure; attributes are decoded when they are asked for.
#![cfg_attr(not(test), warn(unused_crate_dependencies))]
#![forbid(unsafe_code)]

pub mod access;
mod attributes;
mod budget;
mod bytecode;
mod class;
mod code;
pub mod descriptor;
mod flow;
mod format;
mod image;
mod listing;
pub mod mutf8;
mod null_message;
mod pool;
mod reader;
mod subroutines;
pub mod verify;

pub use attributes::*;
pub use bytecode::*;
pub use class::{ClassFile, Member};
pub use code::{Code, ExceptionHandler};
pub use descriptor::{BasicType, Kind, Signature};
pub use flow::{Flow, FrameKinds};
pub use image::Image;
pub use pool::{Constant, ConstantPool, MemberRef};

/// A defect that the JVM reports as a ClassFormatError.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FormatError(pub String);

pub type Result<T> = std::result::Result<T, FormatError>;

#[cold]
fn malformed<T>(cause: impl Into<String>) -> Result<T> {
    Err(FormatError(cause.into()))
}
