//! Runs hand-built graphs on a small stand-in for the VM.

mod arithmetic;
mod barriers;
mod frames;
mod machine;
mod objects;
