//! The dominator tree of a growing graph, with the dominators of the current block marked.

use crate::ir::{BlockId, Graph};

struct Entry {
    parent: BlockId,
    depth: u32,
    marked: bool,
}

pub struct Dominators {
    entries: Vec<Entry>,
    current: BlockId,
}

impl Dominators {
    pub fn new() -> Dominators {
        Dominators { entries: vec![Entry { parent: Graph::ENTRY, depth: 0, marked: true }], current: Graph::ENTRY }
    }

    /// Adds the graph's next block.
    pub fn add(&mut self, parent: BlockId) {
        self.entries.push(Entry { parent, depth: self.entries[parent.index()].depth + 1, marked: false });
    }

    pub fn common(&self, mut first: BlockId, mut second: BlockId) -> BlockId {
        while first != second {
            let first_is_deeper = self.entries[first.index()].depth > self.entries[second.index()].depth;
            let deeper = if first_is_deeper { &mut first } else { &mut second };
            *deeper = self.entries[deeper.index()].parent;
        }
        first
    }

    pub fn move_to(&mut self, target: BlockId) {
        let common = self.common(self.current, target);
        for (mut block, marked) in [(self.current, false), (target, true)] {
            while block != common {
                self.entries[block.index()].marked = marked;
                block = self.entries[block.index()].parent;
            }
        }
        self.current = target;
    }

    /// Whether `block` dominates the current one.
    pub fn is_above(&self, block: BlockId) -> bool {
        self.entries[block.index()].marked
    }

    /// Whether `block` dominates `predecessor`, which leads to the current block.
    pub fn is_above_predecessor(&self, block: BlockId, mut predecessor: BlockId) -> bool {
        while predecessor != block && !self.is_above(predecessor) {
            predecessor = self.entries[predecessor.index()].parent;
        }
        predecessor == block || self.is_above(block) && block != self.current
    }
}
