//! The low-level IR: machine instructions, and short sequences of them, on variables that have no register yet.
//!
//! A guard, poll, allocation, lock or barrier is one instruction with its slow path out of line, so it adds no block.

use iced_x86::Code;
use regalloc2::{Block, Inst, InstRange, Operand, PRegSet, RegClass, VReg};

use super::forms::Alu;
use super::operand::{Flag, Memory, Width};
use super::snippet_plan::Plan;
use crate::ir::{Call, Contents, Reason, ShapeId, VectorLoop};
use crate::side_tables::{FrameId, SiteValues};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Address {
    pub base: VReg,
    /// With its shift.
    pub index: Option<(VReg, u8)>,
    pub offset: i32,
    pub width: Width,
}

impl Address {
    pub fn at(base: VReg, offset: usize, width: Width) -> Address {
        Address { base, index: None, offset: offset as i32, width }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Argument {
    Variable(Operand, Width),
    Immediate(i64),
    Memory(Address),
    /// Memory that no variable addresses.
    Fixed(Memory),
    /// These bits, in memory after the code.
    Constant(u64, Width),
}

/// What sets the flags for a test, from the instruction's last two arguments.
#[derive(Clone, Copy, Debug)]
pub enum Probe {
    Integer(Alu),
    Float(Code),
    /// Sets the zero flag if the first shape is a subtype of the second.
    Subtype,
}

#[derive(Clone, Copy, Debug)]
pub struct Test {
    pub probe: Probe,
    pub flag: Flag,
}

impl Test {
    pub fn negated(self) -> Test {
        Test { flag: self.flag.negated(), ..self }
    }

    /// Whether the parity flag, which a NaN sets, overrides `flag`.
    pub fn needs_parity(self) -> bool {
        matches!(self.probe, Probe::Float(_)) && matches!(self.flag, Flag::EQUAL | Flag::NOT_EQUAL)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Allocation<'a> {
    pub shape: ShapeId,
    /// The bytes, if the compiler knows them.
    pub size: Option<usize>,
    /// The offsets of the words to clear, or `None` for all of them.
    pub gaps: Option<&'a [u32]>,
    /// `None` if only the heap can allocate this.
    pub plan: Option<&'a Plan>,
}

/// The arguments follow each name. "Tied" ones start with a result and the input whose register it takes.
#[derive(Clone, Copy, Debug)]
pub enum Opcode<'a> {
    /// Only defines or uses its arguments.
    Nothing,
    /// Result, source.
    Move,
    /// Result: the reference in the word at this address.
    LoadHandle(usize),
    /// Result, memory.
    LoadAddress,
    /// Result: the address at this offset among the frame's objects.
    StackAddress(u32),
    /// Result.
    RefusesParcel(Contents),
    Machine(Code),
    /// An instruction that names only the last argument.
    Implicit(Code),
    Tied(Code),
    /// Tied, then the second operand.
    Alu(Alu),
    /// Memory, second operand.
    AluInMemory(Alu),
    /// Result, source: an instruction whose upper lanes come from a register that does not matter.
    Scalar(Code),
    /// `rax`, `rdx`, the dividend in `rax`, the divisor.
    Divide {
        may_overflow: bool,
    },
    /// Result, source.
    FloatToInteger {
        from_double: bool,
    },
    /// Result, left, right: -1, 0 or 1 by these two flags.
    ThreeWay {
        probe: Probe,
        positive: Flag,
        negative: Flag,
    },
    /// Tied to the value if the test fails, then the value if it holds.
    Select(Test),
    /// Result: 0 or 1.
    Set(Test),
    /// Tied: adds this to anything but zero.
    Rebase(i64),
    /// `rax`, the expected value in `rax`, memory, the new value.
    CompareAndExchange,
    /// Tied, then memory.
    Atomic(Code),
    Fence,
    /// The result, a temporary for the counter and one for each step, then the node's inputs.
    VectorLoop(&'a VectorLoop<'a>),
    Tally(usize),
    /// The plan's registers, then its arguments.
    Barrier(&'a Plan),
    /// The result, the length, the size (a temporary unless it is known), then the plan's other registers.
    Allocate(&'a Allocation<'a>),
    /// `rax`, a temporary, the object.
    Lock,
    Unlock,
    Poll,
    Guard(Test, Reason),
    Deoptimize(Reason),
    /// The result in `rax`, the inputs. Unless the call is direct, `rax` has the method before it, or for an interface
    /// the receiver's shape.
    Call {
        call: Call,
        gives_reference: bool,
    },
    CallLeaf {
        address: usize,
        takes_thread: bool,
    },

    Jump,
    /// To the first successor if the test holds.
    Branch(Test),
    /// A temporary, the key. The cases name successors by their index, and the first successor is the default.
    Switch(&'a [(i32, usize)]),
    /// To the second successor if the call before threw.
    Catch,
    Return,
    Unwind,
    Unreachable,
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    pub opcode: Opcode<'a>,
    pub arguments: &'a [Argument],
    /// Those of the arguments in their order, then any that are only kept alive.
    pub operands: &'a [Operand],
    /// How many of them the arguments name.
    pub named: usize,
    pub stop: Option<StopId>,
    /// Taken if the instruction's access to memory faults.
    pub null_check: Option<(StopId, Reason)>,
}

impl Instruction<'_> {
    pub fn stops(&self) -> impl Iterator<Item = usize> + use<> {
        [self.stop, self.null_check.map(|(stop, _)| stop)].into_iter().flatten().map(StopId::index)
    }

    pub fn is_call(&self) -> bool {
        matches!(self.opcode, Opcode::Call { .. } | Opcode::CallLeaf { .. })
    }

    /// Whether objects may move while the frame waits here. A frame that deoptimizes gives up its values at once.
    pub fn is_safepoint(&self) -> bool {
        matches!(self.opcode, Opcode::Allocate(_) | Opcode::Lock | Opcode::Poll | Opcode::Call { .. })
    }

    /// Whether the instruction overwrites no variable, so that its own uses can tell where a stop's variables are.
    pub fn only_reads(&self) -> bool {
        !self.is_call() && self.operands.iter().all(|operand| operand.kind() == regalloc2::OperandKind::Use)
    }
}

/// An index into `Function::stops`.
#[derive(Clone, Copy, Debug)]
pub struct StopId(pub u32);

impl StopId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A point at which the frame may be inspected.
#[derive(Debug)]
pub struct Stop<'a> {
    pub frame: FrameId,
    /// What the frames and virtual objects name, sorted.
    pub variables: &'a [VReg],
    pub values: SiteValues,
}

#[derive(Debug)]
pub struct BlockData<'a> {
    pub instructions: InstRange,
    pub predecessors: &'a [Block],
    pub successors: &'a [Block],
    pub parameters: &'a [VReg],
    /// For the parameters of the only successor.
    pub jump_arguments: &'a [VReg],
    pub frequency: f32,
    pub cold: bool,
}

impl BlockData<'_> {
    pub fn indices(&self) -> std::ops::Range<usize> {
        self.instructions.first().index()..self.instructions.last().index() + 1
    }
}

#[derive(Debug, Default)]
pub struct Function<'a> {
    pub blocks: Vec<BlockData<'a>>,
    pub instructions: Vec<Instruction<'a>>,
    pub stops: Vec<Stop<'a>>,
    /// By variable.
    pub is_reference: Vec<bool>,
    /// The room above the spill slots for objects that live in the frame.
    pub object_bytes: usize,
    pub java_clobbers: PRegSet,
    pub c_clobbers: PRegSet,
}

impl Function<'_> {
    /// Otherwise every block comes after all its predecessors.
    pub fn has_loop(&self) -> bool {
        self.blocks.iter().enumerate().any(|(number, block)| block.successors.iter().any(|next| next.index() <= number))
    }
}

impl regalloc2::Function for Function<'_> {
    fn num_insts(&self) -> usize {
        self.instructions.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        self.blocks[block.index()].instructions
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        self.blocks[block.index()].parameters
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].cold
    }

    fn is_ret(&self, instruction: Inst) -> bool {
        matches!(self.instructions[instruction.index()].opcode, Opcode::Return | Opcode::Unwind | Opcode::Unreachable)
    }

    fn is_branch(&self, instruction: Inst) -> bool {
        let opcode = self.instructions[instruction.index()].opcode;
        matches!(opcode, Opcode::Jump | Opcode::Branch(_) | Opcode::Switch(_) | Opcode::Catch)
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        self.blocks[block.index()].jump_arguments
    }

    fn inst_operands(&self, instruction: Inst) -> &[Operand] {
        self.instructions[instruction.index()].operands
    }

    fn inst_clobbers(&self, instruction: Inst) -> PRegSet {
        let instruction = &self.instructions[instruction.index()];
        let mut clobbers = match instruction.opcode {
            Opcode::Call { .. } => self.java_clobbers,
            Opcode::CallLeaf { .. } => self.c_clobbers,
            _ => return PRegSet::empty(),
        };
        if let regalloc2::OperandConstraint::FixedReg(result) = instruction.operands[0].constraint() {
            clobbers.remove(result);
        }
        clobbers
    }

    fn num_vregs(&self) -> usize {
        self.is_reference.len()
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }
}
