//! The JNI function table. Each function is entered at its index in chapter 4 of the JNI specification.
//!
//! A result goes back in both result registers, and a method or field knows its own type, so one function serves a
//! whole family such as `Get<Type>Field`.

mod arrays;
mod calls;
mod classes;
mod exceptions;
mod references;
mod strings;

use std::sync::LazyLock;

pub struct Table([usize; 236]);

impl Table {
    fn set(&mut self, indices: impl IntoIterator<Item = usize>, function: *const ()) {
        indices.into_iter().for_each(|index| self.0[index] = function as usize);
    }
}

/// Defines `fill`, from entries of the form `indices => |env, argument: Type, ...| result;`.
macro_rules! functions {
    ($($indices:expr => |$env:pat_param $(, $argument:tt: $type:ty)*| $result:expr;)*) => {
        pub(super) fn fill(table: &mut super::Table) {$({
            extern "C" fn function($env: $crate::jni::entry::Env $(, $argument: $type)*) -> $crate::jni::system_v::AnyResult {
                $result
            }
            table.set($indices, function as _);
        })*}
    };
}

use functions;

/// The address of the table.
pub fn table() -> usize {
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        let mut table = Table([0; 236]);
        for fill in [
            arrays::fill,
            calls::fill,
            calls::fill_variadic,
            classes::fill,
            exceptions::fill,
            references::fill,
            strings::fill,
        ] {
            fill(&mut table);
        }
        arrays::fill_constructors(&mut table);
        table
    });
    TABLE.0.as_ptr() as usize
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_index_but_the_four_reserved_has_a_function() {
        // SAFETY: that is the table's type.
        let table = unsafe { &*(super::table() as *const super::Table) };
        assert_eq!(Vec::from_iter((0..table.0.len()).filter(|&index| table.0[index] == 0)), [0, 1, 2, 3]);
    }
}
