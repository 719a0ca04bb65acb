//! Finding a class's fields and methods: by name when a reference is resolved, and by table when a call selects.

use std::sync::atomic::Ordering;

use heapsmith_classfile::access;
use heapsmith_heap_layout::Shape;

use super::{Class, Dispatch, Field, Method, selector};

impl Class {
    /// # Safety
    /// The class of `shape` has such a vtable entry.
    #[inline(always)]
    pub unsafe fn vtable_entry(shape: &Shape, index: usize) -> &'static Method {
        // SAFETY: the caller's promise.
        unsafe { *(shape.vm.vtable.load(Ordering::Relaxed) as *const &'static Method).add(index) }
    }

    /// The method that a call of `method` runs on an instance (JVMS 5.4.6). `None` if this is no subtype of its class.
    #[inline]
    pub fn select(&self, method: &'static Method) -> Option<&'static Method> {
        match method.dispatch {
            Dispatch::Direct => Some(method),
            Dispatch::Virtual(index) => self.vtable.get(index as usize).copied(),
            Dispatch::Interface(index) => {
                let interface = method.class.shape.address().0 as u32;
                let mut entry = self.shape.vm.itable.load(Ordering::Relaxed) as *const [u32; 2];
                // SAFETY: the itable ends in zeros, and a block has an entry for each method of its interface.
                unsafe {
                    while (*entry)[0] != interface {
                        if (*entry)[0] == 0 {
                            return None;
                        }
                        entry = entry.add(1);
                    }
                    Some(Class::vtable_entry(self.shape, ((*entry)[1] + index) as usize))
                }
            }
        }
    }

    pub fn declared_method(&self, name: &str, descriptor: &str) -> Option<&'static Method> {
        let selector = selector(name, descriptor);
        self.methods
            .iter()
            .find(|method| method.selector == selector && method.name == name && method.descriptor == descriptor)
    }

    /// The methods of its superinterfaces that no other of them overrides (JVMS 5.4.3.3).
    pub fn maximally_specific(&self, name: &str, descriptor: &str) -> Vec<&'static Method> {
        let declared = self.all_interfaces.iter().filter_map(|interface| interface.declared_method(name, descriptor));
        let all: Vec<_> = declared.filter(|method| method.is_virtual()).collect();
        let overridden =
            |method: &Method| all.iter().any(|&other| other != method && other.class.is_subtype_of(method.class));
        all.iter().copied().filter(|method| !overridden(method)).collect()
    }

    /// Method lookup (JVMS 5.4.3.3 and 5.4.3.4).
    pub fn find_method(&'static self, name: &str, descriptor: &str) -> Option<&'static Method> {
        let inherited = |method: &&Method| {
            !self.is_interface() || method.class == self || method.has(access::PUBLIC) && !method.is_static()
        };
        self.ancestry().find_map(|class| class.declared_method(name, descriptor)).filter(inherited).or_else(|| {
            let candidates = self.maximally_specific(name, descriptor);
            candidates.iter().find(|method| !method.has(access::ABSTRACT)).or(candidates.first()).copied()
        })
    }

    /// Field lookup (JVMS 5.4.3.2).
    pub fn find_field(&'static self, name: &str, descriptor: &str) -> Option<&'static Field> {
        let is_it = |field: &&Field| field.name == name && field.descriptor == descriptor && !field.injected;
        self.ancestry().find_map(|class| {
            let interfaces =
                class.interfaces.iter().flat_map(|direct| std::iter::once(direct).chain(direct.all_interfaces));
            std::iter::once(&class).chain(interfaces).find_map(|owner| owner.fields.iter().find(is_it))
        })
    }

    /// Inherited and injected ones too.
    pub fn instance_fields(&'static self) -> impl Iterator<Item = &'static Field> {
        self.ancestry().flat_map(|class| class.fields.iter()).filter(|field| !field.is_static())
    }
}
