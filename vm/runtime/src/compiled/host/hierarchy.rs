//! Selecting methods at compile time, and what that assumes of classes that are not loaded yet.

use heapsmith_classfile::access;
use heapsmith_jit::ir::Callee;

use crate::model::{Class, Dispatch, Method};

/// The most classes that are looked at to bind a call.
const LARGEST_FAMILY: usize = 256;

pub fn select(class: &'static Class, callee: Callee) -> Option<&'static Method> {
    match callee {
        Callee::Virtual { index } => class.vtable.get(index as usize).copied(),
        Callee::Interface { interface, index } => class.select(
            Class::of(interface.0).methods.iter().find(|method| method.dispatch == Dispatch::Interface(index))?,
        ),
        Callee::Direct(_) | Callee::Indirect => None,
    }
}

/// Every subclass of `class` that can have instances has `target` at one index of its vtable.
pub struct Dependency {
    pub class: &'static Class,
    index: u32,
    pub target: &'static Method,
}

/// What `class` and its subclasses that are not abstract have at this index. Each class gives an item,
/// but a family that is too large may be cut short, though never to `LARGEST_FAMILY` items or fewer.
fn implementations(class: &'static Class, index: u32) -> impl Iterator<Item = Option<&'static Method>> {
    let mut work = vec![class];
    std::iter::from_fn(move || {
        let class = work.pop()?;
        work.extend(class.subtypes.lock().iter().take(LARGEST_FAMILY));
        Some((!class.has(access::ABSTRACT)).then(|| class.vtable[index as usize]))
    })
}

impl Dependency {
    pub fn find(class: &'static Class, index: u32) -> Option<Dependency> {
        class.superclass.filter(|_| !class.is_interface() && class.component().is_none())?;
        let mut target = None;
        for (count, method) in implementations(class, index).enumerate() {
            if count == LARGEST_FAMILY || method.is_some_and(|method| *target.get_or_insert(method) != method) {
                return None;
            }
        }
        Some(Dependency { class, index, target: target? })
    }

    pub fn is_about(&self, class: &Class, index: u32) -> bool {
        self.class == class && self.index == index
    }

    pub fn holds(&self) -> bool {
        Dependency::find(self.class, self.index).is_some_and(|now| now.target == self.target)
    }

    /// Whether it still holds with this new subclass.
    pub fn admits(&self, subclass: &Class) -> bool {
        subclass.has(access::ABSTRACT) || subclass.vtable[self.index as usize] == self.target
    }
}
