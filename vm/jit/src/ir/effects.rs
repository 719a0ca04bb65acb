//! What operations do besides giving a value.

use super::{Access, Binary, Location, Operation, Order};

/// The memory whose known contents an operation makes unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clobber {
    Nothing,
    Only(Access),
    /// All that is not immutable.
    Everything,
}

impl Operation<'_> {
    /// Whether its value depends on its inputs alone.
    pub fn is_pure(&self) -> bool {
        use Operation::*;
        match self {
            Constant(_) | Object(_) | Binary(_) | Unary(_) | Compare { .. } | Select(_) => true,
            ArrayLength | ShapeOf | IsSubtype | CurrentThread => true,
            Load(access) => access.location == Location::Immutable,
            CallLeaf { pure, .. } => *pure,
            _ => false,
        }
    }

    /// Whether it faults unless earlier checks have passed.
    pub fn needs_checks(&self) -> bool {
        use Operation::*;
        matches!(self, Binary(self::Binary::Divide | self::Binary::Remainder))
            || matches!(self, ArrayLength | ShapeOf | IsSubtype | Load(_) | CallLeaf { .. })
    }

    /// Whether running it a second time, after a deoptimization to an earlier state, would be noticed.
    pub fn has_side_effect(&self) -> bool {
        use Operation::*;
        match self {
            Store(_) | CompareAndExchange(_) | Exchange(_) | FetchAndAdd(_) => true,
            MonitorEnter | MonitorExit | Call(_) | VectorLoop(_) => true,
            CallLeaf { pure, .. } => !pure,
            _ => false,
        }
    }

    /// Whether it can go when nothing uses its value.
    pub fn is_removable(&self) -> bool {
        match self {
            Operation::Load(access) => access.order == Order::Plain,
            _ => self.is_pure() || matches!(self, Operation::Phi | Operation::Narrow(_)),
        }
    }

    pub fn clobber(&self) -> Clobber {
        match *self {
            Operation::Store(access) if access.location != Location::Any => Clobber::Only(access),
            Operation::Load(access) if access.order != Order::Plain => Clobber::Everything,
            Operation::Fence { .. } => Clobber::Everything,
            Operation::MonitorExit => Clobber::Nothing,
            _ if self.has_side_effect() => Clobber::Everything,
            _ => Clobber::Nothing,
        }
    }
}

impl Clobber {
    /// Whether it can change what such a load gives.
    pub fn reaches(&self, load: &Access) -> bool {
        match (*self, load.location) {
            (Clobber::Nothing, _) | (_, Location::Immutable) => false,
            (Clobber::Everything, _) | (_, Location::Any | Location::Referent | Location::Stack) => true,
            (Clobber::Only(store), Location::Field(_)) => {
                (store.location, store.offset) == (load.location, load.offset)
            }
            (Clobber::Only(store), Location::Element) => {
                (store.location, store.storage) == (load.location, load.storage)
            }
        }
    }
}
