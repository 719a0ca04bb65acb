//! Puts a [`VectorLoop`] before each counted loop that does nothing but arithmetic on elements of arrays.
//!
//! The loop itself stays, and does the trips that are left. It has no branch, check or poll by now, so the vector loop
//! touches only elements that it would have. Where one trip may use what an earlier one stored, a test before the
//! loops leaves all trips to the original.

use rustc_hash::FxHashMap;

use crate::ir::vector_loop::{Action, Elements, Step};
use crate::ir::{
    Access, Binary, BlockId, Condition, ControlFlow, Graph, Location, Operation, Order, Terminator, Test, Type, Unary,
    Value, VectorLoop,
};

/// Of a loop that is worth it.
const FEWEST_TRIPS: f32 = 12.0;

pub fn vectorise(graph: &mut Graph, flow: &ControlFlow) {
    for (id, cycle) in flow.loops.iter().enumerate().filter(|(_, cycle)| cycle.is_innermost) {
        let blocks = Vec::from_iter(flow.body(id).iter().copied().map(BlockId::at));
        if let Some(plan) = Plan::of(graph, BlockId::at(cycle.header), &blocks) {
            plan.carry_out(graph);
        }
    }
}

/// The action for a select of `Int`s that gives the lesser or the greater of the two that it compares.
fn as_extreme(
    graph: &Graph,
    Test(left, condition, right): Test,
    choices: [Value; 2],
) -> Option<fn(usize, usize) -> Action> {
    let same = |one: Value, two: Value| one == two || graph.bits(one).is_some_and(|bits| graph.bits(two) == Some(bits));
    let chooses = |first, second| same(first, choices[0]) && same(second, choices[1]);
    if graph[left].ty != Type::Int || !(chooses(left, right) || chooses(right, left)) {
        return None;
    }
    match if chooses(left, right) { condition } else { condition.mirrored() } {
        Condition::Less | Condition::LessOrEqual => Some(Action::Least),
        Condition::Greater | Condition::GreaterOrEqual => Some(Action::Greatest),
        _ => None,
    }
}

struct Plan {
    preheader: BlockId,
    counter: Value,
    /// The loop runs while the counter is less than this.
    limit: Value,
    /// The other phi, and how each trip adds to it.
    total: Option<(Value, Binary)>,
    /// The loop's nodes and phis.
    varying: Vec<Value>,
    step_of: FxHashMap<Value, usize>,
    steps: Vec<Step>,
    /// The first two are filled in last.
    inputs: Vec<Value>,
}

impl Plan {
    fn of(graph: &Graph, header: BlockId, blocks: &[BlockId]) -> Option<Plan> {
        let (head, preheader) = (&graph[header], graph[header].predecessors[0]);
        let Terminator::Branch { condition, left, right, taken, .. } = head.terminator else { return None };
        let (counter, limit) = match if blocks.contains(&taken) { condition } else { condition.opposite(false) } {
            Condition::Less => (left, right),
            Condition::Greater => (right, left),
            _ => return None,
        };
        let runs_straight = |&block: &BlockId| {
            block == header || matches!(graph[block].terminator, Terminator::Jump(_)) && graph[block].phis.is_empty()
        };
        let is_simple = blocks.iter().all(runs_straight) && head.nodes.is_empty() && head.phis.contains(&counter);
        if !is_simple || graph[counter].ty != Type::Int || head.frequency < FEWEST_TRIPS * graph[preheader].frequency {
            return None;
        }
        let nodes = Vec::from_iter(blocks.iter().flat_map(|&block| &graph[block].nodes).copied());
        let varying =
            Vec::from_iter(nodes.iter().chain(&head.phis).copied().filter(|&node| graph.bits(node).is_none()));
        let (step_of, steps, inputs) = (FxHashMap::default(), Vec::new(), vec![counter; 2]);
        let mut plan = Plan { preheader, counter, limit, total: None, varying, step_of, steps, inputs };
        let increment = plan.offset_from_counter(graph, graph[counter].inputs[1])??;
        if graph.bits(increment) != Some(1) || plan.varying.contains(&limit) {
            return None;
        }
        // Memory is touched in the loop's own order, and all else is computed when it is first needed.
        for node in nodes {
            match graph[node].operation {
                Operation::Load(access) | Operation::Store(access) => plan.add_access(graph, node, access)?,
                operation if operation.is_pure() => {}
                _ => return None,
            }
        }
        head.phis.iter().filter(|&&phi| phi != counter).try_for_each(|&phi| plan.add_total(graph, phi))?;
        let arrays = plan.inputs.iter().filter(|&&input| graph[input].ty == Type::Reference).count();
        let fits = plan.steps.len() <= VectorLoop::MOST_STEPS && (1..=VectorLoop::MOST_ARRAYS).contains(&arrays);
        fits.then_some(plan)
    }

    /// The invariant that the index adds to the counter, if any. `None` if it is no such index.
    fn offset_from_counter(&self, graph: &Graph, index: Value) -> Option<Option<Value>> {
        match (graph[index].operation, &graph[index].inputs[..]) {
            _ if index == self.counter => Some(None),
            (Operation::Binary(Binary::Add), &[counter, offset] | &[offset, counter])
                if counter == self.counter && !self.varying.contains(&offset) =>
            {
                Some(Some(offset))
            }
            _ => None,
        }
    }

    fn input(&mut self, value: Value) -> Option<usize> {
        if self.varying.contains(&value) {
            return None;
        }
        Some(self.inputs.iter().position(|&input| input == value).unwrap_or_else(|| {
            self.inputs.push(value);
            self.inputs.len() - 1
        }))
    }

    fn add_step(&mut self, value: Value, action: Action, ty: Type) -> Option<usize> {
        self.step_of.insert(value, self.steps.len());
        self.steps.push(Step { action, ty });
        (ty != Type::Reference && self.steps.len() <= VectorLoop::MOST_STEPS).then_some(self.steps.len() - 1)
    }

    fn add_access(&mut self, graph: &Graph, node: Value, access: Access) -> Option<()> {
        let (inputs, shift) = (&graph[node].inputs, access.shift?);
        if !matches!(access.location, Location::Element | Location::Stack) || access.order != Order::Plain {
            return None;
        }
        let offset = match self.offset_from_counter(graph, inputs[1])? {
            Some(offset) => Some(self.input(offset)?),
            None => None,
        };
        let elements = Elements { access, array: self.input(inputs[0])?, offset };
        let (action, ty) = match inputs.get(2) {
            None => (Action::Load(elements), graph[node].ty),
            Some(&value) if 8 << shift == graph[value].ty.bits() => {
                (Action::Store(elements, self.compute(graph, value)?), graph[value].ty)
            }
            Some(_) => return None,
        };
        self.add_step(node, action, ty).map(drop)
    }

    fn add_total(&mut self, graph: &Graph, phi: Value) -> Option<()> {
        let (next, ty) = (graph[phi].inputs[1], graph[phi].ty);
        match (graph[next].operation, &graph[next].inputs[..]) {
            (Operation::Binary(binary @ (Binary::Add | Binary::Or | Binary::Xor)), &[total, term] | &[term, total])
                if total == phi && !ty.is_floating() && self.total.is_none() =>
            {
                self.total = Some((phi, binary));
                let term = self.compute(graph, term)?;
                self.add_step(next, Action::Accumulate(binary, term), ty).map(drop)
            }
            _ => None,
        }
    }

    /// The step that gives the value in each lane.
    fn compute(&mut self, graph: &Graph, value: Value) -> Option<usize> {
        if let Some(&step) = self.step_of.get(&value) {
            return Some(step);
        }
        let (node, ty) = (&graph[value], graph[value].ty);
        let action = match (node.operation, &node.inputs[..]) {
            _ if value == self.counter => Action::Counter,
            _ if !self.varying.contains(&value) => Action::Broadcast(self.input(value)?),
            (Operation::Binary(binary), _) if !binary.has_lanes(ty) => return None,
            (Operation::Binary(shift), &[left, count]) if shift.shifts() => {
                Action::Shift(shift, self.compute(graph, left)?, (graph.bits(count)? as u32 % ty.bits()) as u8)
            }
            (Operation::Binary(binary), &[left, right]) => {
                Action::Binary(binary, self.compute(graph, left)?, self.compute(graph, right)?)
            }
            (Operation::Unary(unary), &[input]) => match (unary, graph[input].ty, ty) {
                (Unary::SquareRoot, ..)
                | (Unary::Convert, Type::Int, Type::Long | Type::Float | Type::Double)
                | (Unary::Convert, Type::Float, Type::Double)
                | (Unary::Convert, Type::Double, Type::Float) => Action::Unary(unary, self.compute(graph, input)?),
                _ => return None,
            },
            (Operation::Select(condition), &[left, right, chosen, other]) if ty == Type::Int => {
                let extreme = as_extreme(graph, Test(left, condition, right), [chosen, other])?;
                extreme(self.compute(graph, left)?, self.compute(graph, right)?)
            }
            _ => return None,
        };
        self.add_step(value, action, ty)
    }

    /// Each store, with each access to such elements at another index.
    fn hazards(&self) -> Vec<[Elements; 2]> {
        let elements = |step: &Step| match step.action {
            Action::Load(elements) | Action::Store(elements, _) => Some(elements),
            _ => None,
        };
        let stores = self.steps.iter().filter(|step| matches!(step.action, Action::Store(..))).filter_map(elements);
        let pairs = stores.flat_map(|store| self.steps.iter().filter_map(elements).map(move |other| [store, other]));
        let may_meet = |[one, two]: &[Elements; 2]| {
            one.access.storage == two.access.storage
                && (one.offset, one.access.offset) != (two.offset, two.access.offset)
        };
        pairs.filter(may_meet).collect()
    }

    fn carry_out(mut self, graph: &mut Graph) {
        let widest = self.steps.iter().map(|step| step.ty.bits() as usize / 8).max().expect("it has an access");
        let lanes = VectorLoop::BYTES / widest;
        let (start, preheader) = (graph[self.counter].inputs[0], self.preheader);
        let [zero, whole, near, span] =
            [0, -(lanes as i64), lanes as i64 - 1, 2 * lanes as i64 - 1].map(|bits| graph.constant(Type::Int, bits));
        let mut append = |operation, inputs: &[Value]| graph.append(preheader, operation, Type::Int, inputs);
        let [add, subtract, and] = [Binary::Add, Binary::Subtract, Binary::And].map(Operation::Binary);
        let trips = append(subtract, &[self.limit, start]);
        let mut trips = append(and, &[trips, whole]);
        for pair in self.hazards() {
            let [first, second] = pair.map(|elements| elements.offset.map_or(zero, |offset| self.inputs[offset]));
            let distance = append(subtract, &[first, second]);
            let distance = append(add, &[distance, near]);
            let apart = if pair[0].access.offset == pair[1].access.offset { trips } else { zero };
            let in_one_array = append(Operation::Select(Condition::Below), &[distance, span, zero, apart]);
            let [first, second] = pair.map(|elements| self.inputs[elements.array]);
            trips = append(Operation::Select(Condition::Equal), &[first, second, in_one_array, trips]);
        }
        let trips = append(Operation::Select(Condition::Less), &[start, self.limit, trips, zero]);
        let end = append(add, &[start, trips]);
        self.inputs[..2].copy_from_slice(&[start, end]);

        let vector_loop = graph.arena.alloc(VectorLoop { lanes, steps: graph.arena.alloc_slice_copy(&self.steps) });
        let ty = self.total.map_or(Type::Void, |(phi, _)| graph[phi].ty);
        let gathered = graph.append(preheader, Operation::VectorLoop(vector_loop), ty, &self.inputs);
        graph[self.counter].inputs[0] = end;
        if let Some((phi, binary)) = self.total {
            graph[phi].inputs[0] =
                graph.append(preheader, Operation::Binary(binary), ty, &[graph[phi].inputs[0], gathered]);
        }
    }
}
