//! Questions that reflection asks of a `Class` at every turn.

use super::{Table, substitutes};
use crate::memory::Object;

pub const TABLE: Table = substitutes! {
    "java/lang/Class" "getModifiers" "()I" (mirror: Object) => Some(mirror.mirrored().modifiers());
};
