//! Phis that merge only one value, directly or through each other.

use crate::ir::{Graph, Value};

/// For a redundant phi, a value that it merges. For any other value, itself.
pub struct Originals(Vec<Value>);

impl Originals {
    pub fn find(graph: &Graph) -> Originals {
        let mut originals = Originals((0..graph.nodes.len()).map(Value::at).collect());
        let mut phis: Vec<_> = graph.order.iter().flat_map(|&block| graph[block].phis.iter().copied()).collect();
        loop {
            let count = phis.len();
            phis.retain(|&phi| {
                let mut inputs =
                    graph[phi].inputs.iter().map(|&input| originals.of(input)).filter(|&input| input != phi);
                let only = inputs.next().filter(|&first| inputs.all(|other| other == first));
                originals.0[phi.index()] = only.unwrap_or(phi);
                only.is_none()
            });
            if phis.len() == count {
                return originals;
            }
        }
    }

    pub fn of(&self, mut value: Value) -> Value {
        while self.0[value.index()] != value {
            value = self.0[value.index()];
        }
        value
    }
}
