//! The words of a shape that subtype tests read.
//!
//! A class within a fixed depth of the root has a place in the display of every subtype, so testing for it is one
//! comparison. Interfaces, arrays of them and deeper classes are searched for in a list.

use std::sync::atomic::Ordering::Relaxed;

use heapsmith_heap_layout::{Shape, VmWords};

use crate::model::Class;

/// `parent` is the nearest supertype that is no interface, and `others` has the rest that `parent` lacks.
pub(super) fn link(class: &'static Class, parent: Option<&Class>, others: &[&Class]) {
    let words = &class.shape.vm;
    let id = |class: &Class| class.shape.address().0 as u32;
    words.class.store(class.address(), Relaxed);

    let inherited = parent.iter().flat_map(|parent| &parent.shape.vm.display).map(|entry| entry.load(Relaxed));
    let mut display: Vec<u32> = inherited.take_while(|&entry| entry != 0).collect();
    let mut secondaries = Vec::new();
    if display.len() < VmWords::DISPLAY_LENGTH && !class.innermost().is_interface() {
        words.display_index.store(display.len() as u32, Relaxed);
        display.push(id(class));
    } else {
        words.display_index.store(VmWords::DISPLAY_LENGTH as u32, Relaxed);
        secondaries.push(id(class));
    }
    words.display.iter().zip(display).for_each(|(entry, shape)| entry.store(shape, Relaxed));

    // The class's own interfaces go first, because programs test for those most.
    let own = class.interfaces.iter().chain(others).map(|other| id(other));
    for shape in own.chain(parent.into_iter().flat_map(|parent| Class::secondary_supers(parent.shape))) {
        if !secondaries.contains(&shape) {
            secondaries.push(shape);
        }
    }
    secondaries.push(0);
    words.secondary_supers.store(class.metaspace.arena.keep_all(secondaries).as_ptr() as usize, Relaxed);
}

/// Makes objects of `shape` behave as instances of `class`.
pub(super) fn disguise(shape: &Shape, class: &Class) {
    let [to, from] = [shape, class.shape].map(|shape| {
        let VmWords { class, vtable, itable, secondary_supers, mirror, .. } = &shape.vm;
        [class, vtable, itable, secondary_supers, mirror]
    });
    to.iter().zip(from).for_each(|(to, from)| to.store(from.load(Relaxed), Relaxed));
    shape.vm.display.iter().zip(&class.shape.vm.display).for_each(|(to, from)| to.store(from.load(Relaxed), Relaxed));
}
