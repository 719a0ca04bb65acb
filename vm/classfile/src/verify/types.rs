//! Verification types (JVMS 4.10.1.2), and frames of them.

use std::collections::HashMap;
use std::rc::Rc;

use super::{Failure, Hierarchy, Outcome};
use crate::budget::{Budget, SEARCH};
use crate::descriptor::class_name_in;
use crate::{BasicType, Kind};

pub const OBJECT: &str = "java/lang/Object";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// Unusable.
    Top,
    Int,
    Float,
    Long,
    Double,
    /// The second slot of a long or double.
    High,
    Null,
    UninitializedThis,
    /// Made by the `new` at this index.
    Uninitialized(u16),
    /// A class or array, by its number in [`Types`].
    Named(u32),
}

impl Type {
    pub fn primitive(kind: Kind) -> Option<Type> {
        [Type::Int, Type::Long, Type::Float, Type::Double].get(kind as usize).copied()
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Type::Long | Type::Double)
    }

    pub fn is_reference(self) -> bool {
        matches!(self, Type::Null | Type::UninitializedThis | Type::Uninitialized(_) | Type::Named(_))
    }

    /// The slots that a value takes.
    pub fn slots(self) -> impl Iterator<Item = Type> {
        std::iter::once(self).chain(self.is_wide().then_some(Type::High))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// Those after the last are `Top`.
    pub locals: Vec<Type>,
    pub stack: Vec<Type>,
    /// A constructor has not called another one yet.
    pub this_uninitialized: bool,
}

impl Frame {
    pub fn size(&self) -> usize {
        self.locals.len() + self.stack.len()
    }

    pub fn local(&self, index: usize) -> Type {
        self.locals.get(index).copied().unwrap_or(Type::Top)
    }
}

/// The classes that the code names, each with a number, and the answers that the hierarchy has given of them.
pub struct Types<'h, H> {
    names: Vec<Rc<str>>,
    numbers: HashMap<Rc<str>, u32>,
    assignable: HashMap<(u32, u32), bool>,
    pub hierarchy: &'h mut H,
    /// Of the method under verification.
    pub budget: Budget,
}

impl<'h, H: Hierarchy> Types<'h, H> {
    /// The class under verification.
    pub const THIS: Type = Type::Named(0);

    pub fn new(this: &str, hierarchy: &'h mut H) -> Self {
        let (names, numbers, assignable, budget) = Default::default();
        let mut types = Types { names, numbers, assignable, hierarchy, budget };
        types.named(this);
        types
    }

    pub fn named(&mut self, name: &str) -> Type {
        self.budget.charge(SEARCH + name.len());
        Type::Named(self.numbers.get(name).copied().unwrap_or_else(|| {
            let (name, number) = (Rc::<str>::from(name), self.names.len() as u32);
            self.names.push(name.clone());
            self.numbers.insert(name, number);
            number
        }))
    }

    /// The type of a value with this field descriptor.
    pub fn of_descriptor(&mut self, descriptor: &str) -> Type {
        BasicType::of(descriptor)
            .kind()
            .and_then(Type::primitive)
            .unwrap_or_else(|| self.named(class_name_in(descriptor)))
    }

    pub fn name(&self, of: Type) -> Option<Rc<str>> {
        let Type::Named(number) = of else { return None };
        Some(self.names[number as usize].clone())
    }

    pub fn describe(&self, of: Type) -> String {
        self.name(of).map_or_else(|| format!("{of:?}").to_lowercase(), |name| format!("'{name}'"))
    }

    pub fn is_assignable(&mut self, from: Type, to: Type) -> Outcome<bool, H> {
        match (from, to) {
            _ if from == to => Ok(true),
            (_, Type::Top) | (Type::Null, Type::Named(_)) => Ok(true),
            (Type::Named(from), Type::Named(to)) => {
                self.budget.spend(SEARCH)?;
                if let Some(&known) = self.assignable.get(&(from, to)) {
                    return Ok(known);
                }
                let [source, target] = [from, to].map(|number| self.names[number as usize].clone());
                let answer = self.name_is_assignable(&source, &target).map_err(Failure::Hierarchy)?;
                self.assignable.insert((from, to), answer);
                Ok(answer)
            }
            _ => Ok(false),
        }
    }

    /// Any class counts as implementing any interface, which calls check when they run.
    fn name_is_assignable(&mut self, from: &str, to: &str) -> Result<bool, H::Error> {
        Ok(match (from.strip_prefix('['), to.strip_prefix('[')) {
            _ if from == to || to == OBJECT => true,
            (Some(from), Some(to)) => {
                holds_references(from)
                    && holds_references(to)
                    && self.name_is_assignable(class_name_in(from), class_name_in(to))?
            }
            (Some(_), None) => matches!(to, "java/lang/Cloneable" | "java/io/Serializable"),
            (None, Some(_)) => false,
            (None, None) => {
                self.hierarchy.is_interface(to)? || self.hierarchy.ancestry(from)?.iter().any(|ancestor| ancestor == to)
            }
        })
    }

    /// The most specific type to which both are assignable.
    pub fn merge(&mut self, first: Type, second: Type) -> Outcome<Type, H> {
        Ok(match (first, second) {
            _ if first == second => first,
            (Type::Null, named @ Type::Named(_)) | (named @ Type::Named(_), Type::Null) => named,
            (Type::Named(first), Type::Named(second)) => {
                let [first, second] = [first, second].map(|number| self.names[number as usize].clone());
                self.budget.spend(8 * SEARCH + first.len() + second.len())?;
                let merged = self.merge_names(&first, &second).map_err(Failure::Hierarchy)?;
                self.named(&merged)
            }
            _ => Type::Top,
        })
    }

    fn merge_names(&mut self, first: &str, second: &str) -> Result<String, H::Error> {
        Ok(match (first.strip_prefix('['), second.strip_prefix('[')) {
            (Some(first), Some(second)) if holds_references(first) && holds_references(second) => {
                array_of(&self.merge_names(class_name_in(first), class_name_in(second))?)
            }
            (None, None) if first != OBJECT && second != OBJECT => {
                let others = self.hierarchy.ancestry(second)?;
                self.hierarchy
                    .ancestry(first)?
                    .into_iter()
                    .find(|ancestor| others.contains(ancestor))
                    .unwrap_or_else(|| OBJECT.into())
            }
            _ => OBJECT.into(),
        })
    }
}

/// The name of the array class whose elements are of this class.
pub fn array_of(class: &str) -> String {
    if class.starts_with('[') { format!("[{class}") } else { format!("[L{class};") }
}

/// Whether an array with this component descriptor does.
pub fn holds_references(component: &str) -> bool {
    BasicType::of(component) == BasicType::Reference
}
