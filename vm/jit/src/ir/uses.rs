//! Finding and replacing the uses of values.

use super::{BlockId, Clobber, ControlFlow, FrameState, Graph, Snapshot, StateId, StateValue, Value};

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

    /// Presents the values that the node's snapshot holds, if it has one. Snapshots share their outer frames, so the
    /// walk stops at the first that is not new.
    pub fn visit_snapshot(&self, node: Value, mut is_new: impl FnMut(StateId) -> bool, mut visit: impl FnMut(Value)) {
        let Some(snapshot) = &self[node].snapshot else { return };
        snapshot.own_values().for_each(&mut visit);
        let mut next = Some(snapshot.frame);
        while let Some(state) = next.filter(|&state| is_new(state)) {
            self[state].slots().filter_map(StateValue::value).for_each(&mut visit);
            next = self[state].caller;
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
                let is_new = |state: StateId| !std::mem::replace(&mut seen_states[state.index()], true);
                self.visit_snapshot(value, is_new, |value| work.push(value));
            }
        }
        needed
    }

    /// The nodes of a loop, without its phis.
    fn nodes_of_loop(&self, flow: &ControlFlow, id: usize) -> impl Iterator<Item = Value> {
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
