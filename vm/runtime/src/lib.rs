//! The Java virtual machine proper.
