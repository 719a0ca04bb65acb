//! The objects that one compilation treats as constants, and the fields and elements of theirs that never change.

use heapsmith_classfile::BasicType;
use heapsmith_heap_layout::Storage;
use heapsmith_jit::Tier;
use heapsmith_jit::host::Literal;
use heapsmith_jit::ir::{Graph, ObjectHandle, Operation};
use rustc_hash::{FxHashMap, FxHashSet};

use super::call_sites::Binding;
use super::records::{is_call_target, never_changes};
use crate::memory::Object;
use crate::model::{Class, Field, Global, storage_of};
use crate::state::{Thread, Vm};

/// Gives each object one handle, so that the compiler can compare objects by their handles.
#[derive(Default)]
pub struct Constants {
    known: Vec<Global>,
    /// Those of `known` that nothing else in the VM holds.
    made: Vec<Global>,
    /// The class whose static fields each of these objects holds.
    statics: FxHashMap<ObjectHandle, &'static Class>,
    /// For an array from a `@Stable` field, how many of its dimensions are stable too.
    stable_dimensions: FxHashMap<ObjectHandle, usize>,
    /// Call sites change most while their callers are young, so quick code binds none.
    binds_call_sites: bool,
    pub bindings: Vec<Binding>,
}

/// A handle that does not keep the object alive for the code. A local does so until the compilation ends.
pub fn hold(thread: &Thread, object: Object) -> Global {
    object.keep();
    thread.vm.class_globals.add(object.raw())
}

pub fn object(thread: &Thread, handle: ObjectHandle) -> Object<'_> {
    // SAFETY: the compiler has each handle from this VM, which keeps it for at least as long as the compilation lasts.
    unsafe { Global::from_address(handle.0) }.get(thread)
}

pub fn mirrored(thread: &Thread, object: Object) -> Option<&'static Class> {
    (object.class() == thread.vm.core.class).then(|| object.mirrored())
}

/// Whether any value but zero is the field's last. A form's code may be replaced, but only by code that does the same.
fn is_stable(field: &Field) -> bool {
    field.stable
        || field.injected && field.basic_type == BasicType::Long
        || (field.name, field.class.name) == ("vmentry", "java/lang/invoke/LambdaForm")
}

impl Constants {
    pub fn new(tier: Tier) -> Constants {
        Constants { binds_call_sites: tier == Tier::Optimising, ..Constants::default() }
    }

    /// `held` is a handle of the object that lasts as long as the code will, if there is one.
    pub fn handle(&mut self, thread: &Thread, object: Object, held: Option<Global>) -> ObjectHandle {
        let mirror = mirrored(thread, object).map(|class| *class.mirror);
        let global = mirror.or_else(|| self.known.iter().copied().find(|known| known.peek() == Some(object.raw())));
        let global = global.unwrap_or_else(|| {
            let global = held.unwrap_or_else(|| *self.made.push_mut(hold(thread, object)));
            *self.known.push_mut(global)
        });
        ObjectHandle(global.address())
    }

    pub fn statics(&mut self, class: &'static Class) -> ObjectHandle {
        let handle = ObjectHandle(class.statics.address());
        self.statics.insert(handle, class);
        handle
    }

    pub fn read(&mut self, thread: &Thread, handle: ObjectHandle, offset: u32, storage: Storage) -> Option<Literal> {
        let holder = object(thread, handle);
        let (basic_type, place, is_final, dimensions) = if let Some(component) = holder.class().component() {
            let (shape, dimensions) = (holder.shape(), *self.stable_dimensions.get(&handle)?);
            let index = offset
                .checked_sub(shape.base_size)
                .filter(|bytes| bytes.trailing_zeros() >= shape.element_shift.into())?;
            (
                component.basic_type(),
                holder.checked_element((index >> shape.element_shift) as i32).ok()?,
                false,
                dimensions - 1,
            )
        } else {
            let is_there = |field: &&Field| field.offset == offset;
            let field = match self.statics.get(&handle) {
                Some(class) => {
                    class.fields.iter().filter(|field| field.is_static() && class.is_initialised()).find(is_there)
                }
                None => holder.class().instance_fields().find(is_there),
            };
            if field.is_some_and(is_call_target) && storage == Storage::Reference {
                return self.bind(thread, holder).map(Literal::Object);
            }
            let field = field.filter(|field| never_changes(field) || is_stable(field))?;
            let dimensions = field.descriptor.bytes().take_while(|&letter| letter == b'[' && field.stable).count();
            // A program can make a constant of an object that is in its constructor still, and then zero does not count.
            let is_set = never_changes(field) && (field.is_static() || field.class.loader.is_boot());
            (field.basic_type, holder.at(field), is_set, dimensions)
        };
        if storage_of(basic_type) != storage {
            return None;
        }
        if basic_type != BasicType::Reference {
            let bits = place.load(basic_type) as i64;
            return (is_final || bits != 0).then_some(Literal::Bits(bits));
        }
        let Some(value) = place.reference() else { return is_final.then_some(Literal::Bits(0)) };
        let value = self.handle(thread, value, None);
        if dimensions > 0 {
            self.stable_dimensions.insert(value, dimensions);
        }
        Some(Literal::Object(value))
    }

    fn bind(&mut self, thread: &Thread, site: Object) -> Option<ObjectHandle> {
        let target = match self.bindings.iter().find(|binding| binding.is_about(site)) {
            Some(known) => known.target,
            None if self.binds_call_sites => self.bindings.push_mut(Binding::find(thread, site)?).target,
            None => return None,
        };
        Some(self.handle(thread, target.get(thread), Some(target)))
    }

    /// Removes the handles that were made and that the graph does not name, and gives the others.
    pub fn retain_used(mut self, vm: &Vm, graph: Option<&Graph>) -> Vec<Global> {
        let nodes = graph.iter().filter(|_| !self.made.is_empty()).flat_map(|graph| &graph.nodes);
        let used: FxHashSet<_> = nodes
            .filter_map(|node| if let Operation::Object(handle) = node.operation { Some(handle.0) } else { None })
            .collect();
        self.made
            .extract_if(.., |global| !used.contains(&global.address()))
            .for_each(|global| vm.class_globals.remove(global));
        self.made
    }
}
