//! Block order, dominators and loops, for the blocks of a graph and for those of bytecode.

use std::ops::Range;

use super::{BlockId, Graph};

const NONE: usize = usize::MAX;

#[derive(Clone, Debug)]
pub struct Loop {
    pub header: usize,
    pub parent: Option<usize>,
    /// Its blocks' positions in the order. The header is the first.
    pub span: Range<usize>,
    pub is_innermost: bool,
}

/// A cycle that can be entered elsewhere than at `header`.
#[derive(Debug)]
pub struct Irreducible {
    pub header: usize,
    /// The cycle's other blocks.
    pub body: Vec<usize>,
}

#[derive(Debug)]
pub struct ControlFlow {
    /// The reachable blocks. Only an edge back to a loop's header goes backward, and each loop's blocks are together.
    pub order: Vec<usize>,
    /// Inner loops come before outer ones.
    pub loops: Vec<Loop>,
    blocks: Vec<Place>,
}

#[derive(Clone, Copy, Debug)]
struct Place {
    position: usize,
    dominator: usize,
    innermost: Option<usize>,
}

/// Edges as (target, source), sorted.
struct Predecessors(Vec<(usize, usize)>);

impl Predecessors {
    fn of(&self, block: usize) -> impl Iterator<Item = usize> {
        let first = self.0.partition_point(|edge| edge.0 < block);
        self.0[first..].iter().take_while(move |edge| edge.0 == block).map(|edge| edge.1)
    }
}

impl ControlFlow {
    /// Where it has the choice, the order puts a block's first successor first.
    pub fn analyse<I: Iterator<Item = usize>>(
        count: usize,
        entry: usize,
        successors: impl Fn(usize) -> I,
    ) -> Result<ControlFlow, Irreducible> {
        let blocks = vec![Place { position: NONE, dominator: entry, innermost: None }; count];
        let mut flow = ControlFlow { order: Vec::with_capacity(count), loops: Vec::new(), blocks };
        let predecessors = flow.search(entry, successors);
        flow.number();
        let mut back_edges = Vec::new();
        for position in 0..flow.order.len() {
            let block = flow.order[position];
            let mut dominator = None;
            for source in predecessors.of(block) {
                match flow.position(source) < position {
                    true => dominator = Some(flow.common_dominator(dominator.unwrap_or(source), source)),
                    false => back_edges.push((block, source)),
                }
            }
            flow.blocks[block].dominator = dominator.unwrap_or(entry);
        }
        if let Some(&(header, source)) = back_edges.iter().find(|edge| !flow.dominates(edge.0, edge.1)) {
            return Err(flow.cycle(header, source, &predecessors));
        }
        for edges in back_edges.chunk_by(|first, second| first.0 == second.0).rev() {
            flow.add_loop(edges, &predecessors);
        }
        if !flow.loops.is_empty() {
            flow.gather_loops();
        }
        Ok(flow)
    }

    /// Puts the blocks in reverse postorder.
    fn search<I: Iterator<Item = usize>>(&mut self, entry: usize, successors: impl Fn(usize) -> I) -> Predecessors {
        let mut edges = Vec::with_capacity(2 * self.blocks.len());
        let mut stack = vec![(entry, false)];
        while let Some((block, finished)) = stack.pop() {
            if finished {
                self.order.push(block);
            } else if std::mem::replace(&mut self.blocks[block].position, 0) == NONE {
                stack.push((block, true));
                for successor in successors(block) {
                    edges.push((successor, block));
                    stack.push((successor, false));
                }
            }
        }
        self.order.reverse();
        edges.sort_unstable();
        Predecessors(edges)
    }

    fn number(&mut self) {
        for (position, &block) in self.order.iter().enumerate() {
            self.blocks[block].position = position;
        }
    }

    fn common_dominator(&self, mut first: usize, mut second: usize) -> usize {
        while first != second {
            let later = if self.position(first) > self.position(second) { &mut first } else { &mut second };
            *later = self.blocks[*later].dominator;
        }
        first
    }

    /// The blocks on paths from `header` to `source` that stay after `header`.
    fn cycle(&self, header: usize, source: usize, predecessors: &Predecessors) -> Irreducible {
        let close = |start: usize, edges: &[(usize, usize)]| {
            let mut reached = vec![start];
            let mut next = 0;
            while let Some(&block) = reached.get(next) {
                next += 1;
                for &(_, other) in edges.iter().filter(|edge| edge.0 == block) {
                    if self.position(other) > self.position(header) && !reached.contains(&other) {
                        reached.push(other);
                    }
                }
            }
            reached
        };
        let forward = close(header, &predecessors.0.iter().map(|edge| (edge.1, edge.0)).collect::<Vec<_>>());
        let mut body = close(source, &predecessors.0);
        body.retain(|block| forward.contains(block));
        Irreducible { header, body }
    }

    fn add_loop(&mut self, back_edges: &[(usize, usize)], predecessors: &Predecessors) {
        let (header, id) = (back_edges[0].0, self.loops.len());
        self.loops.push(Loop { header, parent: None, span: 0..0, is_innermost: true });
        self.blocks[header].innermost = Some(id);
        let mut work: Vec<_> = back_edges.iter().map(|edge| edge.1).collect();
        while let Some(block) = work.pop() {
            match self.enclosing(block).last() {
                None => {
                    self.blocks[block].innermost = Some(id);
                    work.extend(predecessors.of(block));
                }
                Some(inner) if inner != id => {
                    self.loops[inner].parent = Some(id);
                    self.loops[id].is_innermost = false;
                    work.extend(predecessors.of(self.loops[inner].header));
                }
                Some(_) => {}
            }
        }
    }

    /// Reorders the blocks so that each loop's are together.
    fn gather_loops(&mut self) {
        let mut sizes = vec![0; self.loops.len()];
        self.order.iter().flat_map(|&block| self.enclosing(block)).for_each(|id| sizes[id] += 1);
        let mut outside = 0..0;
        for block in self.order.clone() {
            let innermost = self.blocks[block].innermost;
            let mut take = |loops: &mut [Loop], container: Option<usize>, count: usize| {
                let span = container.map_or(&mut outside, |id| &mut loops[id].span);
                span.end += count;
                span.end - count
            };
            if let Some(id) = self.headed_by(block) {
                let parent = self.loops[id].parent;
                let start = take(&mut self.loops, parent, sizes[id]);
                self.loops[id].span = start..start;
            }
            self.order[take(&mut self.loops, innermost, 1)] = block;
        }
        self.number();
    }

    /// The block's index in `order`.
    pub fn position(&self, block: usize) -> usize {
        self.blocks[block].position
    }

    /// The entry is its own.
    pub fn dominator(&self, block: usize) -> usize {
        self.blocks[block].dominator
    }

    pub fn dominates(&self, dominator: usize, mut block: usize) -> bool {
        while self.position(block) > self.position(dominator) {
            block = self.dominator(block);
        }
        block == dominator
    }

    /// The loops that hold the block, innermost first.
    pub fn enclosing(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.blocks[block].innermost, |&id| self.loops[id].parent)
    }

    pub fn headed_by(&self, block: usize) -> Option<usize> {
        self.blocks[block].innermost.filter(|&id| self.loops[id].header == block)
    }

    pub fn contains(&self, id: usize, block: usize) -> bool {
        self.loops[id].span.contains(&self.position(block))
    }

    /// A loop's blocks in order, those of inner loops included.
    pub fn body(&self, id: usize) -> &[usize] {
        &self.order[self.loops[id].span.clone()]
    }
}

impl Graph<'_> {
    /// Also sets `order`, with the likelier side of each branch first.
    pub fn control_flow(&mut self) -> ControlFlow {
        let successors = |block: usize| {
            let terminator = &self.blocks[block].terminator;
            let swap = matches!(terminator, super::Terminator::Branch { probability, .. } if *probability <= 0.5);
            let skipped = usize::from(swap);
            terminator.successors().skip(skipped).chain(terminator.successors().take(skipped)).map(BlockId::index)
        };
        let flow = ControlFlow::analyse(self.blocks.len(), 0, successors).expect("graphs are built reducible");
        self.order = self.list(flow.order.iter().copied().map(BlockId::at));
        flow
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn analyse(edges: &[&[usize]]) -> Result<ControlFlow, Irreducible> {
        ControlFlow::analyse(edges.len(), 0, |block| edges[block].iter().copied())
    }

    #[test]
    fn a_loop_keeps_its_blocks_together_even_when_its_exit_comes_first() {
        let flow = analyse(&[&[1], &[5, 2], &[4, 3], &[2], &[1], &[]]).unwrap();
        assert_eq!(flow.order, [0, 1, 2, 3, 4, 5]);
        assert_eq!((flow.body(0), flow.body(1)), (&[2, 3][..], &[1, 2, 3, 4][..]));
        assert_eq!(flow.enclosing(3).collect::<Vec<_>>(), [0, 1]);
        assert_eq!((flow.dominator(5), flow.dominator(4)), (1, 2));
    }

    #[test]
    fn a_cycle_with_two_entries_is_reported() {
        let cycle = analyse(&[&[1, 2], &[2, 3], &[1], &[]]).unwrap_err();
        assert_eq!((cycle.header, cycle.body), (2, vec![1]));
    }
}
