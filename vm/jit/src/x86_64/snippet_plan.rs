//! Decides, once for each of the collector's snippets, which registers its expansion needs.
//!
//! A snippet has no loops, so the numbers of its steps give each temporary one interval, and a linear scan suffices.
//! A sum that only addresses the next step, and a load that only the next step tests, become operands of that step.

use heapsmith_gc::snippet::{Arithmetic, Operand, Snippet, Step, Test, Width};

use super::operand::fits_immediate;

/// The most arguments that a snippet has. They come before the temporaries in `Plan::homes`.
pub const ARGUMENTS: usize = 3;

#[derive(Debug)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// The register of each argument and temporary. An argument without one stays where it is, and a temporary without
    /// one is folded into the next step. The result is in register 0.
    pub homes: Vec<Option<usize>>,
    pub registers: usize,
    /// Whether `rax` follows those registers.
    pub swaps: bool,
    pub reads_argument: [bool; ARGUMENTS],
}

/// The index of an argument or temporary in `Plan::homes`.
pub fn home_index(operand: Operand) -> Option<usize> {
    match operand {
        Operand::Argument(number) => Some(number.into()),
        Operand::Temporary(number) => Some(ARGUMENTS + usize::from(number)),
        Operand::Constant(_) | Operand::Mutator => None,
    }
}

impl Plan {
    /// `address` is an argument that arrives as an addressing mode. `None` if the snippet does nothing.
    pub fn new(snippet: &Snippet, address: Option<usize>) -> Option<Plan> {
        let mut temporaries = snippet.temporaries;
        let steps = load_awkward_values(&snippet.steps, &mut temporaries);
        let mut flat = Vec::new();
        flatten(&steps, &mut flat);
        let count = ARGUMENTS + usize::from(temporaries);
        let result = snippet.result.and_then(home_index);

        let mut uses = vec![0; count];
        flat.iter().flat_map(|&(step, _)| inputs(step)).chain(result).for_each(|input| uses[input] += 1);
        let intervals = Intervals::find(&flat, &uses);
        let (homes, registers) =
            intervals.assign_registers(&flat, result, address.filter(|&address| uses[address] > 0));

        let swaps = flat.iter().any(|(step, _)| matches!(step, Step::CompareAndSwap { .. }));
        let reads_argument = std::array::from_fn(|argument| uses[argument] > 0);
        (!steps.is_empty()).then_some(Plan { steps, homes, registers, swaps, reads_argument })
    }
}

/// A step, with the one that follows it in its own list.
type Listed<'s> = (&'s Step, Option<&'s Step>);

/// By argument and temporary.
struct Intervals {
    folded: Vec<bool>,
    /// The number of the last step that reads it, or into which that one is folded.
    last_use: Vec<usize>,
}

impl Intervals {
    fn find(flat: &[Listed], uses: &[usize]) -> Intervals {
        let mut folded = vec![false; uses.len()];
        let mut last_use = vec![0; uses.len()];
        let mut time = 0;
        for (number, &(step, next)) in flat.iter().enumerate().rev() {
            match output(step) {
                Some(output) if uses[output] == 1 && next.is_some_and(|next| folds(step, output, next)) => {
                    folded[output] = true;
                }
                _ => time = number,
            }
            inputs(step).for_each(|input| last_use[input] = last_use[input].max(time));
        }
        Intervals { folded, last_use }
    }

    /// Gives the homes, and how many registers they take.
    fn assign_registers(
        &self,
        flat: &[Listed],
        result: Option<usize>,
        address: Option<usize>,
    ) -> (Vec<Option<usize>>, usize) {
        let Intervals { folded, last_use } = self;
        let mut homes = vec![None; folded.len()];
        // The step after which each register is free.
        let mut busy_until: Vec<usize> = result.iter().map(|_| usize::MAX).collect();
        if let Some(address) = address {
            homes[address] = Some(busy_until.len());
            busy_until.push(last_use[address]);
        }
        for (number, &(step, _)) in flat.iter().enumerate() {
            let Some(output) = output(step).filter(|&output| !folded[output]) else { continue };
            if Some(output) == result {
                homes[output] = Some(0);
                continue;
            }
            let overwritten = match *step {
                Step::Compute { left, .. } | Step::Load { base: left, .. } => home_index(left).and_then(|at| homes[at]),
                _ => None,
            };
            let register = overwritten
                .filter(|&register| busy_until[register] == number)
                .or_else(|| busy_until.iter().position(|&until| until < number))
                .unwrap_or(busy_until.len());
            busy_until.resize(busy_until.len().max(register + 1), 0);
            busy_until[register] = last_use[output];
            homes[output] = Some(register);
        }
        (homes, busy_until.len())
    }
}

/// Gives a temporary to each value that a store or a swap cannot take as it is.
fn load_awkward_values(steps: &[Step], temporaries: &mut u8) -> Vec<Step> {
    let mut rewritten = Vec::new();
    for mut step in steps.iter().cloned() {
        let awkward = match &mut step {
            Step::Store { value, .. } if is_wide_constant(*value) => Some(value),
            Step::CompareAndSwap { new, .. } if !matches!(new, Operand::Temporary(_)) => Some(new),
            Step::When { body, .. } => {
                *body = load_awkward_values(body, temporaries);
                None
            }
            _ => None,
        };
        if let Some(value) = awkward {
            let (result, left) = (*temporaries, std::mem::replace(value, Operand::Temporary(*temporaries)));
            rewritten.push(Step::Compute { result, operation: Arithmetic::Or, left, right: Operand::Constant(0) });
            *temporaries += 1;
        }
        rewritten.push(step);
    }
    rewritten
}

fn is_wide_constant(operand: Operand) -> bool {
    matches!(operand, Operand::Constant(bits) if !fits_immediate(bits as i64))
}

fn flatten<'s>(steps: &'s [Step], flat: &mut Vec<Listed<'s>>) {
    for (number, step) in steps.iter().enumerate() {
        flat.push((step, steps.get(number + 1)));
        if let Step::When { body, .. } = step {
            flatten(body, flat);
        }
    }
}

fn output(step: &Step) -> Option<usize> {
    match *step {
        Step::Load { result, .. } | Step::Compute { result, .. } | Step::CompareAndSwap { result, .. } => {
            home_index(Operand::Temporary(result))
        }
        _ => None,
    }
}

fn inputs(step: &Step) -> impl Iterator<Item = usize> {
    let operands = match *step {
        Step::Load { base, .. } | Step::Prefetch { base, .. } => vec![base],
        Step::Store { base: first, value: second, .. }
        | Step::Compute { left: first, right: second, .. }
        | Step::When { test: Test(first, _, second), .. }
        | Step::GiveUpIf(Test(first, _, second))
        | Step::Call { first, second, .. } => vec![first, second],
        Step::CompareAndSwap { base, expected, new, .. } => vec![base, expected, new],
    };
    operands.into_iter().filter_map(home_index)
}

fn folds(step: &Step, output: usize, next: &Step) -> bool {
    let is_output = |operand| home_index(operand) == Some(output);
    match (step, next) {
        (
            &Step::Compute { operation: Arithmetic::Add, .. },
            &(Step::Load { base, .. } | Step::Store { base, .. } | Step::Prefetch { base, .. }),
        ) => is_output(base),
        (&Step::Load { width, .. }, &(Step::When { test, .. } | Step::GiveUpIf(test))) => {
            let other = if is_output(test.0) { test.2 } else { test.0 };
            let comparable = matches!(other, Operand::Constant(0..128)) || width == Width::U64;
            (is_output(test.0) || is_output(test.2)) && comparable && !is_wide_constant(other)
        }
        _ => false,
    }
}
