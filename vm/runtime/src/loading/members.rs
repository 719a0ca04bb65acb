//! The records of the fields and methods that a class file declares.

use heapsmith_classfile::{Attributes, BasicType, ClassFile, access, descriptor};
use heapsmith_heap_layout::{FieldLayout, Shape};

use super::Definition;
use super::define::shape_table_full;
use crate::memory::injected_fields;
use crate::model::{Behaviour, Class, Field, Hints, Method, storage_of};
use crate::state::error::CLASS_FORMAT;
use crate::state::{Result, Thrown, throw};

struct DeclaredField {
    name: &'static str,
    descriptor: &'static str,
    access: u16,
    offset: u32,
    /// `None` for an injected field.
    attributes: Option<Attributes<'static>>,
}

/// A class's fields, placed before the class has its record.
pub(super) struct DeclaredFields {
    fields: Vec<DeclaredField>,
    trusted: bool,
    pub instance: FieldLayout,
    statics: FieldLayout,
}

impl DeclaredFields {
    pub fn lay_out(
        empty: FieldLayout,
        honours_contended: bool,
        file: &'static ClassFile,
        definition: &Definition,
        superclass: Option<&Class>,
    ) -> Result<Self> {
        let mut fields = Vec::with_capacity(file.fields.len());
        for field in &file.fields {
            let (name, descriptor) = (file.pool.utf8(field.name)?, file.pool.utf8(field.descriptor)?);
            if !descriptor::is_field_descriptor(descriptor) {
                return throw(
                    CLASS_FORMAT,
                    format!("Field \"{name}\" in class {} has illegal signature \"{descriptor}\"", file.name()?),
                );
            }
            fields.push(DeclaredField {
                name,
                descriptor,
                access: field.access,
                offset: 0,
                attributes: Some(field.attributes),
            });
        }
        if definition.loader.is_boot() {
            let inject = |&(name, descriptor)| DeclaredField {
                name,
                descriptor,
                access: access::PRIVATE,
                offset: 0,
                attributes: None,
            };
            let missing =
                |&&(name, _): &&(&str, &str)| file.fields.iter().all(|field| file.pool.utf8(field.name) != Ok(name));
            fields.extend(injected_fields(file.name()?).iter().filter(missing).map(inject));
        }
        let mut instance = superclass.map_or(&empty, |superclass| &superclass.field_layout).clone();
        let mut statics = empty;
        for (placed, flag) in [(&mut instance, 0), (&mut statics, access::STATIC)] {
            let group: Vec<_> = fields.iter_mut().filter(|field| field.access & access::STATIC == flag).collect();
            let pads = honours_contended && flag == 0;
            let placing = group.iter().zip(0..).map(|(field, position)| {
                let padding = field
                    .attributes
                    .filter(|_| pads)
                    .and_then(|attributes| contention_group(file, attributes, position));
                (storage_of(BasicType::of(field.descriptor)), padding)
            });
            let offsets = placed.place_contended(
                &Vec::from_iter(placing),
                pads && contention_group(file, file.attributes, 0).is_some(),
            );
            group.into_iter().zip(offsets).for_each(|(field, offset)| field.offset = offset);
        }
        Ok(DeclaredFields { fields, trusted: definition.trusted, instance, statics })
    }

    pub fn offset_of(&self, name: &str) -> u32 {
        self.fields.iter().find(|field| field.name == name).expect("the JDK declares it").offset
    }

    pub fn statics_shape(&self) -> Result<Option<&'static Shape>> {
        let shape = || Shape::instance(self.statics.instance_size(), self.statics.reference_runs(None), None);
        let needed = self.fields.iter().any(|field| field.access & access::STATIC != 0);
        needed.then(|| shape().ok_or_else(shape_table_full)).transpose()
    }

    pub fn into_fields(self, class: &'static Class) -> &'static [Field] {
        let field = |DeclaredField { name, descriptor, access, offset, attributes }| {
            let (injected, attributes) = (attributes.is_none(), attributes.unwrap_or_default());
            let is_stable = |(annotation, _)| annotation == "Ljdk/internal/vm/annotation/Stable;";
            let stable = self.trusted && attributes.annotations(&class.file.pool).any(is_stable);
            Field {
                class,
                name,
                descriptor,
                access,
                basic_type: BasicType::of(descriptor),
                offset,
                stable,
                injected,
                attributes,
            }
        };
        class.metaspace.arena.keep_all(self.fields.into_iter().map(field).collect::<Vec<_>>())
    }
}

/// The number of the group that `@Contended` puts a field in. One with no name is alone in its group.
fn contention_group(file: &ClassFile, attributes: Attributes, position: u32) -> Option<u32> {
    let (_, name) = attributes
        .annotations(&file.pool)
        .find(|annotation| annotation.0 == "Ljdk/internal/vm/annotation/Contended;")?;
    Some(name.filter(|&name| file.pool.utf8(name) != Ok("")).map_or(1 << u16::BITS | position, u32::from))
}

/// All with direct dispatch, for the vtable's builder to change.
pub(super) fn declared_methods(class: &'static Class, trusted: bool, entry: usize) -> Result<Vec<Method>> {
    let pool = &class.file.pool;
    let mut methods = Vec::with_capacity(class.file.methods.len());
    for member in &class.file.methods {
        let (name, descriptor) = (pool.utf8(member.name)?, pool.utf8(member.descriptor)?);
        let behaviour = match member.access & (access::NATIVE | access::ABSTRACT) {
            // Object's constructor is where an object becomes finalizable (JLS 12.6.1).
            0 if class.superclass.is_none() && name == "<init>" => Behaviour::Native,
            0 if class.loader.is_boot() && crate::model::elementary(class.name, name).is_some() => Behaviour::Native,
            0 => Behaviour::Bytecode,
            access::NATIVE => Behaviour::Native,
            _ => Behaviour::Abstract,
        };
        let access = if name == "<clinit>" { access::STATIC } else { member.access };
        let mut method = Method::new(class, name, descriptor, access, behaviour, entry).ok_or_else(|| {
            Thrown::new(
                CLASS_FORMAT,
                format!("Method \"{name}\" in class {} has illegal signature \"{descriptor}\"", class.name),
            )
        })?;
        method.attributes = member.attributes;
        if trusted {
            member.attributes.annotations(pool).for_each(|(annotation, _)| note_hint(&mut method.hints, annotation));
        }
        method.hints.hidden |= class.hidden;
        methods.push(method);
    }
    Ok(methods)
}

fn note_hint(hints: &mut Hints, annotation: &str) {
    match annotation {
        "Ljdk/internal/vm/annotation/Hidden;" => hints.hidden = true,
        "Ljdk/internal/vm/annotation/ForceInline;" => hints.force_inline = true,
        "Ljdk/internal/vm/annotation/DontInline;" => hints.dont_inline = true,
        "Ljdk/internal/reflect/CallerSensitive;" => hints.caller_sensitive = true,
        "Ljava/lang/invoke/LambdaForm$Compiled;" => hints.lambda_form = true,
        _ => {}
    }
}
