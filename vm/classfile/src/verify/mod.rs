//! The verifier (JVMS 4.10).
//!
//! One description of each instruction serves both ways of verifying: checking against the class file's stack maps,
//! and, for files that are older than those, inferring the types. Subroutines have been inlined by then.

mod instructions;
mod methods;
mod stack_map;
mod types;

use self::types::Types;
use crate::{ClassFile, FormatError};

/// What the verifier asks about other classes, by the names that the class under verification uses for them.
pub trait Hierarchy {
    /// Why a class could not be loaded.
    type Error;

    fn is_interface(&mut self, class: &str) -> Result<bool, Self::Error>;

    /// The class and its superclasses, nearest first.
    fn ancestry(&mut self, class: &str) -> Result<Vec<String>, Self::Error>;

    /// Whether `class` is a superclass of the class under verification, and this member of it is protected and is
    /// declared in another package.
    fn is_foreign_protected(&mut self, class: &str, name: &str, descriptor: &str) -> bool;
}

#[derive(Debug)]
pub enum Failure<E> {
    /// A VerifyError, with its message.
    Rejected(String),
    /// A ClassFormatError, in a part of the file that only the verifier reads.
    Malformed(FormatError),
    Hierarchy(E),
}

impl<E> From<FormatError> for Failure<E> {
    fn from(error: FormatError) -> Failure<E> {
        Failure::Rejected(error.0)
    }
}

type Outcome<T, H> = Result<T, Failure<<H as Hierarchy>::Error>>;

#[cold]
fn reject<T, E>(cause: impl Into<String>) -> Result<T, Failure<E>> {
    Err(Failure::Rejected(cause.into()))
}

/// Verifies every method of a class that has passed [`ClassFile::check_format`].
pub fn verify<H: Hierarchy>(file: &ClassFile, hierarchy: &mut H) -> Outcome<(), H> {
    let mut types = Types::new(file.name()?, hierarchy);
    file.methods.iter().try_for_each(|method| methods::verify(file, method, &mut types))
}
