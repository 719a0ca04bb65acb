//! What the classes of references, and where they come from, decide.

use super::Emitter;
use crate::ir::{Condition, ObjectHandle, Operation, ShapeId, Stamp, Test, Type, Value};

impl Emitter<'_, '_> {
    pub fn shape(&mut self, class: ShapeId) -> Value {
        self.long(class.bits())
    }

    pub fn shape_of(&mut self, object: Value) -> Value {
        self.pure(Operation::ShapeOf, Type::Long, &[object])
    }

    pub fn array_length(&mut self, array: Value) -> Value {
        self.pure(Operation::ArrayLength, Type::Int, &[array])
    }

    pub fn handle(&self, value: Value) -> Option<ObjectHandle> {
        match self.graph[value].operation {
            Operation::Object(handle) => Some(handle),
            _ => None,
        }
    }

    /// The test that an object, which is not null, is of exactly this class.
    pub fn has_class(&mut self, object: Value, class: ShapeId) -> Test {
        Test(self.shape_of(object), Condition::Equal, self.shape(class))
    }

    /// The test that an object, which is not null, is an instance of the class with this shape.
    pub fn is_instance(&mut self, object: Value, supertype: Value) -> Test {
        let shape = self.shape_of(object);
        let answer = self.pure(Operation::IsSubtype, Type::Int, &[shape, supertype]);
        self.nonzero(answer)
    }

    /// Null, or an instance of the class.
    pub fn instance_of(&self, class: ShapeId) -> Stamp {
        Stamp { class: Some(class), exact: self.host.class(class).is_leaf, ..Stamp::of(Type::Reference) }
    }

    /// What a variable of this class is sure to hold. Verification does not enforce interface types.
    pub fn variable_of(&self, class: ShapeId) -> Stamp {
        let classes = std::iter::successors(Some(class), |&class| Some(self.host.class(class).element?.0));
        match classes.last().is_some_and(|innermost| self.host.class(innermost).is_interface) {
            true => Stamp::of(Type::Reference),
            false => self.instance_of(class),
        }
    }

    /// What holds of a value of which both stamps hold.
    pub(super) fn intersection(&self, old: Stamp, new: Stamp) -> Stamp {
        let keeps_class = match (old.class, new.class) {
            (_, None) => true,
            (None, _) => false,
            _ if old.exact || new.exact => old.exact,
            (Some(old), Some(new)) => {
                self.host.is_subtype(old, new) || self.host.class(new).is_interface && !self.host.is_subtype(new, old)
            }
        };
        Stamp { low: old.low.max(new.low), high: old.high.min(new.high), ..if keeps_class { old } else { new } }
    }

    /// What holds of a value of which either stamp holds.
    pub fn union(&self, first: Stamp, second: Stamp) -> Stamp {
        let (class, exact) = match (first.class, second.class) {
            _ if first.is_null() => (second.class, second.exact),
            _ if second.is_null() => (first.class, first.exact),
            (Some(one), Some(other)) if one == other => (first.class, first.exact && second.exact),
            (Some(one), Some(other)) if self.host.is_subtype(one, other) => (second.class, false),
            (Some(one), Some(other)) if self.host.is_subtype(other, one) => (first.class, false),
            _ => (None, false),
        };
        Stamp { low: first.low.min(second.low), high: first.high.max(second.high), class, exact }
    }

    /// The object whose shape this value is.
    fn owner(&self, shape: Value) -> Option<Value> {
        (self.graph[shape].operation == Operation::ShapeOf).then(|| self.graph[shape].inputs[0])
    }

    /// Whether two references are sure to be different objects, or two shapes different classes.
    pub(super) fn differ(&self, left: Value, right: Value) -> bool {
        use Operation::{New, NewArray, Object, Parameter};
        if let Some((object, address)) = self.owner(left).zip(self.graph.bits(right)) {
            let class = self.host.class_at(address);
            return self.stamp(object).class.is_some_and(|known| !self.host.is_subtype(class, known));
        }
        if left == right || self.ty(left) != Type::Reference {
            return false;
        }
        match (self.graph[left].operation, self.graph[right].operation) {
            (New { .. } | NewArray { .. }, New { .. } | NewArray { .. } | Object(_) | Parameter(_)) => true,
            (Object(_) | Parameter(_), New { .. } | NewArray { .. }) | (Object(_), Object(_)) => true,
            _ => {
                let (left, right) = (self.stamp(left), self.stamp(right));
                let classes = left.exact_class().zip(right.exact_class());
                (left.is_not_null() || right.is_not_null()) && classes.is_some_and(|(left, right)| left != right)
            }
        }
    }

    pub(super) fn assume_about_classes(&mut self, Test(left, condition, right): Test) {
        let Some(bits) = self.graph.bits(right) else { return };
        if let (Some(object), Condition::Equal) = (self.owner(left), condition) {
            self.learn(object, Stamp::object(self.host.class_at(bits)));
        } else if let (Operation::IsSubtype, &[shape, supertype]) =
            (self.graph[left].operation, &self.graph[left].inputs[..])
            && let (Some(object), Some(address)) = (self.owner(shape), self.graph.bits(supertype))
            && self.known(left) == Some(1)
        {
            self.learn(object, self.instance_of(self.host.class_at(address)));
        }
    }

    pub(super) fn simplify_subtype(&mut self, shape: Value, supertype: Value) -> Option<Value> {
        let wanted = self.host.class_at(self.graph.bits(supertype)?);
        let stamp = match self.graph.bits(shape) {
            Some(address) => Stamp::object(self.host.class_at(address)),
            None => self.owner(shape).map_or(Stamp::NOT_NULL, |object| self.stamp(object)),
        };
        let info = self.host.class(wanted);
        if info.name == "java/lang/Object" && self.owner(shape).is_some() {
            return Some(self.int(1));
        }
        if let Some(class) = stamp.class {
            let holds = self.host.is_subtype(class, wanted);
            let in_one_tree = !info.is_interface && !wanted.0.is_array() && !self.host.class(class).is_interface;
            if holds || stamp.exact || in_one_tree && !self.host.is_subtype(wanted, class) {
                return Some(self.int(holds.into()));
            }
        }
        info.is_leaf.then(|| self.truth(Test(shape, Condition::Equal, supertype)))
    }

    pub fn known_length(&mut self, array: Value) -> Option<i64> {
        self.simplify_length(array).and_then(|length| self.known(length))
    }

    pub(super) fn simplify_length(&mut self, array: Value) -> Option<Value> {
        match self.graph[array].operation {
            Operation::NewArray { .. } => Some(self.graph[array].inputs[0]),
            Operation::Object(handle) => self.host.array_length(handle).map(|length| self.int(length)),
            _ => None,
        }
    }
}
