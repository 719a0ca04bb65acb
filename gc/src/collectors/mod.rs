//! The collectors.

pub mod epsilon;
