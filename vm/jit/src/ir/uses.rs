//! Finding and replacing the uses of values.

use super::{BlockId, Clobber, ControlFlow, FrameState, Graph, Snapshot, StateValue, Terminator, Value};

impl StateValue {
    pub fn value(self) -> Option<Value> {
        match self {
            StateValue::Value(value) => Some(value),
            _ => None,
        }
    }
}

impl FrameState<'_> {
    pub fn slots(&self) -> impl Iterator<Item = StateValue> {
        self.locals.iter().chain(&self.stack).chain([&self.method_lock]).copied()
    }

    pub fn slots_mut(&mut self) -> impl Iterator<Item = &mut StateValue> {
        self.locals.iter_mut().chain(self.stack.iter_mut()).chain([&mut self.method_lock])
    }

    pub fn rename(&mut self, rename: &mut impl FnMut(Value) -> Value) {
        self.slots_mut().for_each(|slot| rename_slot(slot, rename));
    }
}

fn rename_slot(slot: &mut StateValue, rename: &mut impl FnMut(Value) -> Value) {
    if let StateValue::Value(value) = slot {
        *value = rename(*value);
    }
}

impl Snapshot<'_> {
    /// The values that it holds outside its frames.
    pub fn own_values(&self) -> impl Iterator<Item = Value> {
        let fields = self.objects.iter().flat_map(|object| object.fields.iter().map(|field| &field.1));
        let alternatives = self.objects.iter().filter_map(|object| object.alternative);
        let slots = fields.chain(&self.elided_locks).filter_map(|slot| slot.value());
        slots.chain(alternatives.flat_map(|alternative| [alternative.reference, alternative.placeholder]))
    }

    /// Renames the values that it holds outside its frames.
    pub fn rename(&mut self, rename: &mut impl FnMut(Value) -> Value) {
        for object in self.objects.iter_mut() {
            object.fields.iter_mut().for_each(|field| rename_slot(&mut field.1, rename));
            if let Some(alternative) = &mut object.alternative {
                alternative.reference = rename(alternative.reference);
                alternative.placeholder = rename(alternative.placeholder);
            }
        }
        self.elided_locks.iter_mut().for_each(|slot| rename_slot(slot, rename));
    }
}

impl Terminator<'_> {
    pub fn inputs_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let inputs = match self {
            Terminator::Branch { left, right, .. } => [Some(left), Some(right)],
            Terminator::Switch { key: value, .. } | Terminator::Unwind(value) => [Some(value), None],
            Terminator::Return(value) => [value.as_mut(), None],
            Terminator::Jump(_) | Terminator::Catch { .. } | Terminator::Unreachable => [None, None],
        };
        inputs.into_iter().flatten()
    }
}

impl Graph<'_> {
    /// Makes every use of a value a use of what `rename` gives for it.
    pub fn rename(&mut self, mut rename: impl FnMut(Value) -> Value) {
        for node in self.nodes.iter_mut() {
            node.inputs.iter_mut().for_each(|input| *input = rename(*input));
            node.snapshot.iter_mut().for_each(|snapshot| snapshot.rename(&mut rename));
        }
        self.states.iter_mut().for_each(|state| state.rename(&mut rename));
        for input in self.blocks.iter_mut().flat_map(|block| block.terminator.inputs_mut()) {
            *input = rename(*input);
        }
    }

    /// For each value, whether it has an effect or something that has one depends on it.
    pub fn needed_values(&self) -> Vec<bool> {
        let mut needed = vec![false; self.nodes.len()];
        let mut seen_states = vec![false; self.states.len()];
        let mut work = Vec::with_capacity(64);
        for &block in &self.order {
            work.extend(self[block].terminator.inputs());
            work.extend(self[block].nodes.iter().filter(|&&value| !self[value].operation.is_removable()));
            while let Some(value) = work.pop() {
                if std::mem::replace(&mut needed[value.index()], true) {
                    continue;
                }
                work.extend(&self[value].inputs);
                let Some(snapshot) = &self[value].snapshot else { continue };
                work.extend(snapshot.own_values());
                let mut next = Some(snapshot.frame);
                while let Some(state) = next.filter(|state| !std::mem::replace(&mut seen_states[state.index()], true)) {
                    work.extend(self[state].slots().filter_map(StateValue::value));
                    next = self[state].caller;
                }
            }
        }
        needed
    }

    /// The nodes of a loop, without its phis.
    pub fn nodes_of_loop(&self, flow: &ControlFlow, id: usize) -> impl Iterator<Item = Value> {
        flow.body(id).iter().flat_map(|&block| self[BlockId::at(block)].nodes.iter().copied())
    }

    /// All that the nodes of a loop clobber.
    pub fn clobbers_of_loop(&self, flow: &ControlFlow, id: usize) -> Vec<Clobber> {
        let mut clobbers = Vec::new();
        for value in self.nodes_of_loop(flow, id) {
            match self[value].operation.clobber() {
                Clobber::Everything => return vec![Clobber::Everything],
                Clobber::Nothing => {}
                clobber => clobbers.push(clobber),
            }
        }
        clobbers
    }
}
