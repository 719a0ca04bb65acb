//! The classes that have no class file: primitive types and arrays (JVMS 5.3.3).

use std::sync::atomic::Ordering;

use heapsmith_classfile::{BasicType, access};
use heapsmith_heap_layout::{FieldLayout, Shape};

use super::define::shape_table_full;
use super::{dispatch_tables, subtyping};
use crate::model::{Class, ClassKind, Initialisation, storage_of};
use crate::state::error::ILLEGAL_ARGUMENT;
use crate::state::{Result, Thread, Thrown};

fn complete(class: Class, parent: Option<&Class>, others: &[&Class]) -> &'static Class {
    let class = class.metaspace.arena.keep(class);
    class.metaspace.shapes.lock().push(class.shape);
    class.fields.set(&[]);
    class.initialisation.store(Initialisation::Done as u8, Ordering::Release);
    subtyping::link(class, parent, others);
    dispatch_tables::link(class, Vec::new(), 0);
    class
}

impl Thread {
    /// It has no mirror yet.
    pub fn define_primitive(&self, basic_type: BasicType) -> Result<&'static Class> {
        let layout = FieldLayout::new(self.layout);
        let shape = Shape::instance(layout.instance_size(), Vec::new(), None).ok_or_else(shape_table_full)?;
        let outline = Class::outline(basic_type.name(), self.vm.boot_loader, self.vm.java_base, shape, layout);
        Ok(complete(Class { kind: ClassKind::Primitive(basic_type), ..outline }, None, &[]))
    }

    #[inline]
    pub fn array_of(&mut self, component: &'static Class) -> Result<&'static Class> {
        match component.array_class.get() {
            Some(array) => Ok(array),
            None => self.scope(|thread| thread.define_array(component)),
        }
    }

    fn define_array(&mut self, component: &'static Class) -> Result<&'static Class> {
        let name = format!("[{}", component.descriptor());
        if !heapsmith_classfile::descriptor::is_field_descriptor(&name) {
            return Err(Thrown::plain(ILLEGAL_ARGUMENT));
        }
        if !component.loader.is_boot() {
            self.make_room_for_metadata()?;
        }
        let (loader, boot_loader) = (component.loader, self.vm.boot_loader);
        let interfaces = ["java/lang/Cloneable", "java/io/Serializable"].map(|name| self.load_class(boot_loader, name));
        let interfaces = component.metaspace.arena.keep_all(interfaces.into_iter().collect::<Result<Vec<_>>>()?);
        let parent = self.parent_of_array(component)?;
        let mut others = Vec::new();
        for shape in Class::secondary_supers(component.shape) {
            // SAFETY: the list holds the addresses of shapes.
            let supertype = Class::of(unsafe { &*(shape as usize as *const Shape) });
            if supertype != component {
                others.push(self.array_of(supertype)?);
            }
        }
        let shape = Shape::array(&self.layout, storage_of(component.basic_type())).ok_or_else(shape_table_full)?;
        shape.vm.element.store(component.shape.address().0 as u32, Ordering::Relaxed);
        let class = Class {
            kind: ClassKind::Array { component },
            access: component.access & access::PUBLIC | access::FINAL | access::ABSTRACT,
            hidden: component.hidden,
            metaspace: component.metaspace,
            superclass: Some(self.vm.core.object),
            interfaces,
            all_interfaces: interfaces,
            ..Class::outline(
                component.metaspace.arena.keep_str(&name),
                loader,
                component.module,
                shape,
                FieldLayout::new(self.layout),
            )
        };
        let class = complete(class, Some(parent), &others);
        self.create_mirror(class)?;
        Ok(component.array_class.get_or_init(|| {
            self.vm.classes.lock().push(class);
            class
        }))
    }

    /// The nearest supertype of an array of `component` that is no interface or array of one (JLS 4.10.3).
    fn parent_of_array(&mut self, component: &'static Class) -> Result<&'static Class> {
        let parent_of_component = match component.kind {
            ClassKind::Array { component } => Some(self.parent_of_array(component)?),
            _ => component.superclass,
        };
        parent_of_component.map_or(Ok(self.vm.core.object), |parent| self.array_of(parent))
    }
}
