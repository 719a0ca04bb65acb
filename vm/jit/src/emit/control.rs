//! Paths: branching, joining and looping.

use super::memory::Memory;
use super::{Decision, Emitter, Ended, Reached};
use crate::ir::{BlockId, Clobber, Stamp, Terminator, Test, Value};

/// The open end of a block.
#[derive(Clone)]
pub struct Path {
    pub(super) block: BlockId,
    pub(super) memory: Memory,
    /// Whether there has been no side effect or merge since a snapshot that no pass removes.
    pub(super) resumable: bool,
}

impl Path {
    pub(super) fn new(block: BlockId) -> Path {
        Path { block, memory: Memory::default(), resumable: false }
    }
}

impl<'a> Emitter<'a, '_> {
    /// Estimated executions of this point for each entry to the compiled code.
    pub fn frequency(&self) -> f32 {
        self.graph[self.path.block].frequency
    }

    /// Puts the current path aside. Nothing is emitted until one is resumed.
    pub fn suspend(&mut self) -> Path {
        Path { memory: std::mem::take(&mut self.path.memory), ..self.path }
    }

    pub fn resume(&mut self, path: Path) {
        self.dominators.move_to(path.block);
        self.path = path;
    }

    /// Resumes a path, if it can be reached.
    pub fn follow(&mut self, path: Option<Path>) -> Reached {
        path.map(|path| self.resume(path)).ok_or(Ended)
    }

    fn add_block(&mut self, dominator: BlockId, frequency: f32) -> BlockId {
        self.dominators.add(dominator);
        self.graph.add_block(frequency)
    }

    /// A successor that will get this share of the current block's executions.
    pub(super) fn fork(&mut self, share: f32) -> Path {
        Path { block: self.add_block(self.path.block, self.frequency() * share), ..self.path.clone() }
    }

    pub fn terminate(&mut self, terminator: Terminator<'a>) -> Ended {
        self.graph.terminate(self.path.block, terminator);
        Ended
    }

    /// Ends the current path, and gives those on which the test holds and fails.
    pub fn branch(&mut self, test: Test, probability: f32) -> [Option<Path>; 2] {
        let test = match self.decide(test) {
            Decision::Known(true) => return [Some(self.suspend()), None],
            Decision::Known(false) => return [None, Some(self.suspend())],
            Decision::Open(test) => test,
        };
        let paths = [self.fork(probability), self.fork(1.0 - probability)];
        let (taken, not_taken) = (paths[0].block, paths[1].block);
        self.graph.branch(self.path.block, test, [taken, not_taken], probability);
        for (block, test) in [(taken, test), (not_taken, self.opposite(test))] {
            self.resume(Path::new(block));
            self.assume(test);
        }
        paths.map(Some)
    }

    /// Ends the current path. Cases and the default name targets by their index in `weights`, and the result has a path
    /// for each target that can be reached.
    pub fn switch(&mut self, key: Value, cases: &[(i32, usize)], default: usize, weights: &[f32]) -> Vec<Option<Path>> {
        let mut paths = vec![None; weights.len()];
        let range = self.stamp(key);
        let mut cases: Vec<_> = cases.iter().filter(|case| (range.low..=range.high).contains(&case.0.into())).collect();
        let is_exhaustive = cases.len() as i64 > range.high - range.low;
        let default = cases.last().filter(|_| is_exhaustive).map_or(default, |case| case.1);
        cases.retain(|case| case.1 != default);
        cases.sort_unstable();
        if cases.is_empty() {
            paths[default] = Some(self.suspend());
            return paths;
        }
        let total = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let mut block_of = |emitter: &mut Self, target: usize| {
            paths[target].get_or_insert_with(|| emitter.fork(weights[target] / total)).block
        };
        let default = block_of(self, default);
        let cases: Vec<_> = cases.iter().map(|&&(key, target)| (key, block_of(self, target))).collect();
        self.terminate(Terminator::Switch { key, cases: self.graph.list(cases), default });
        paths
    }

    /// Continues where all these paths lead.
    pub fn join(&mut self, mut paths: Vec<Path>) -> Reached {
        if paths.len() < 2 {
            return self.follow(paths.pop());
        }
        let sources = paths.iter().map(|path| path.block);
        let dominator = sources.clone().fold(paths[0].block, |first, second| self.dominators.common(first, second));
        let block = self.add_block(dominator, sources.clone().map(|source| self.graph[source].frequency).sum());
        sources.for_each(|source| self.graph.terminate(source, Terminator::Jump(block)));
        let mut memory = std::mem::take(&mut paths[0].memory);
        paths[1..].iter().for_each(|path| memory.intersect(&path.memory));
        self.resume(Path { block, memory, resumable: false });
        Ok(())
    }

    /// Just after `join`, the value that is each of `inputs` on the matching path.
    pub fn merge(&mut self, inputs: &[Value]) -> Value {
        if inputs.iter().all(|&input| input == inputs[0]) {
            return inputs[0];
        }
        let block = self.path.block;
        let stamps = inputs.iter().zip(&self.graph[block].predecessors).map(|(&input, &at)| self.stamp_at(input, at));
        let stamp = stamps.reduce(|first, second| self.union(first, second)).expect("there are several inputs");
        let phi = self.graph.add_phi(block, self.ty(inputs[0]), inputs);
        self.graph[phi].stamp = stamp;
        phi
    }

    /// Joins paths that each bring a value.
    pub fn join_values(&mut self, arrivals: Vec<(Path, Value)>) -> Reached<Value> {
        let (paths, values): (Vec<_>, Vec<_>) = arrivals.into_iter().unzip();
        self.join(paths)?;
        Ok(self.merge(&values))
    }

    /// Starts the header of a loop that runs about `trips` times and clobbers this memory.
    pub fn open_loop(&mut self, trips: f32, clobbers: &[Clobber]) -> BlockId {
        clobbers.iter().for_each(|&clobber| self.forget(clobber, &[]));
        let header = Path { resumable: false, ..self.fork(trips) };
        self.terminate(Terminator::Jump(header.block));
        self.resume(header);
        self.path.block
    }

    /// Just after `open_loop`, a value that starts as `initial`. `stamp` covers all its values.
    pub fn loop_phi(&mut self, initial: Value, stamp: Stamp) -> Value {
        let phi = self.graph.add_phi(self.path.block, self.ty(initial), &[initial]);
        self.graph[phi].stamp = stamp;
        phi
    }

    /// Jumps back to the header, with the next value of each of its phis.
    pub fn close_loop(&mut self, header: BlockId, next: &[Value]) -> Ended {
        for (index, &value) in next.iter().enumerate() {
            let phi = self.graph[header].phis[index];
            self.graph[phi].inputs.push(value);
        }
        self.terminate(Terminator::Jump(header))
    }
}
