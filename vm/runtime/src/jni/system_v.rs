//! The C calling convention of Linux on x86-64: calls whose signature is known only at run time, and variadic entries.

/// A result in both result registers, so that one function serves callers that expect any type.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct AnyResult {
    pub integer: u64,
    pub float: f64,
}

impl AnyResult {
    pub fn new(bits: u64) -> AnyResult {
        AnyResult { integer: bits, float: f64::from_bits(bits) }
    }
}

const INTEGER_REGISTERS: usize = 6;
const FLOAT_REGISTERS: usize = 8;

/// The arguments of a call, in the places where C expects them.
#[derive(Default)]
pub struct Arguments {
    integers: [u64; INTEGER_REGISTERS],
    floats: [f64; FLOAT_REGISTERS],
    integer_count: usize,
    float_count: usize,
    stack: Vec<u64>,
}

/// A large structure is passed in memory, just where further arguments go.
#[repr(C)]
struct OnStack<const N: usize>([u64; N]);

impl Arguments {
    pub fn push_integer(&mut self, value: u64) {
        match self.integers.get_mut(self.integer_count) {
            Some(register) => *register = value,
            None => self.stack.push(value),
        }
        self.integer_count += 1;
    }

    pub fn push_float(&mut self, bits: u64) {
        match self.floats.get_mut(self.float_count) {
            Some(register) => *register = f64::from_bits(bits),
            None => self.stack.push(bits),
        }
        self.float_count += 1;
    }

    /// # Safety
    /// `function` is a C function that takes these arguments, at most 257 of them.
    pub unsafe fn call(&self, function: usize) -> AnyResult {
        // SAFETY: the caller's promise. A C function ignores arguments beyond its own.
        unsafe { if self.stack.len() <= 8 { self.call_with::<8>(function) } else { self.call_with::<256>(function) } }
    }

    unsafe fn call_with<const N: usize>(&self, function: usize) -> AnyResult {
        type Function<const N: usize> = unsafe extern "C" fn(
            u64,
            u64,
            u64,
            u64,
            u64,
            u64,
            f64,
            f64,
            f64,
            f64,
            f64,
            f64,
            f64,
            f64,
            OnStack<N>,
        ) -> AnyResult;
        let mut stack = OnStack([0; N]);
        stack.0[..self.stack.len()].copy_from_slice(&self.stack);
        let (i, f) = (self.integers, self.floats);
        // SAFETY: as in `call`.
        unsafe {
            let function = std::mem::transmute::<usize, Function<N>>(function);
            function(i[0], i[1], i[2], i[3], i[4], i[5], f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7], stack)
        }
    }
}

/// C's `va_list`.
#[repr(C)]
pub struct VaList {
    integer_offset: u32,
    float_offset: u32,
    overflow: *const u64,
    registers: *const u8,
}

impl VaList {
    /// A float arrives as a double.
    ///
    /// # Safety
    /// The list has another argument, of this sort.
    pub unsafe fn next(&mut self, is_float: bool) -> u64 {
        let (offset, size, end) = match is_float {
            false => (&mut self.integer_offset, 8, 8 * INTEGER_REGISTERS),
            true => (&mut self.float_offset, 16, 8 * INTEGER_REGISTERS + 16 * FLOAT_REGISTERS),
        };
        // SAFETY: the caller's promise.
        unsafe {
            if (*offset as usize) < end {
                *offset += size;
                return self.registers.add((*offset - size) as usize).cast::<u64>().read();
            }
            self.overflow = self.overflow.add(1);
            self.overflow.sub(1).read()
        }
    }
}

/// Defines a variadic function with `$fixed` named arguments, which calls `$target` with a `VaList` in `$register`.
macro_rules! variadic {
    ($(#[$attribute:meta])* $name:ident, $fixed:literal, $register:literal, $target:path) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                "sub rsp, 216",
                "mov [rsp], rdi", "mov [rsp + 8], rsi", "mov [rsp + 16], rdx",
                "mov [rsp + 24], rcx", "mov [rsp + 32], r8", "mov [rsp + 40], r9",
                "movaps [rsp + 48], xmm0", "movaps [rsp + 64], xmm1", "movaps [rsp + 80], xmm2", "movaps [rsp + 96], xmm3",
                "movaps [rsp + 112], xmm4", "movaps [rsp + 128], xmm5", "movaps [rsp + 144], xmm6", "movaps [rsp + 160], xmm7",
                concat!("mov dword ptr [rsp + 176], 8 * ", $fixed),
                "mov dword ptr [rsp + 180], 48",
                "lea rax, [rsp + 224]",
                "mov [rsp + 184], rax",
                "mov [rsp + 192], rsp",
                concat!("lea ", $register, ", [rsp + 176]"),
                "call {target}",
                "add rsp, 216",
                "ret",
                target = sym $target,
            )
        }
    };
}

pub(super) use variadic;
