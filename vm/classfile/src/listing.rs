//! Instructions as people read them.

use crate::{Code, ConstantPool, Instruction};

const WIDE: u8 = 196;

/// By opcode. A name that ends in `_` stands for four, numbered from zero.
const MNEMONICS: &str = "nop aconst_null iconst_m1 iconst_0 iconst_1 iconst_2 iconst_3 iconst_4 iconst_5 lconst_0 lconst_1 \
    fconst_0 fconst_1 fconst_2 dconst_0 dconst_1 bipush sipush ldc ldc_w ldc2_w iload lload fload dload aload iload_ lload_ \
    fload_ dload_ aload_ iaload laload faload daload aaload baload caload saload istore lstore fstore dstore astore istore_ \
    lstore_ fstore_ dstore_ astore_ iastore lastore fastore dastore aastore bastore castore sastore pop pop2 dup dup_x1 dup_x2 \
    dup2 dup2_x1 dup2_x2 swap iadd ladd fadd dadd isub lsub fsub dsub imul lmul fmul dmul idiv ldiv fdiv ddiv irem lrem frem \
    drem ineg lneg fneg dneg ishl lshl ishr lshr iushr lushr iand land ior lor ixor lxor iinc i2l i2f i2d l2i l2f l2d f2i f2l \
    f2d d2i d2l d2f i2b i2c i2s lcmp fcmpl fcmpg dcmpl dcmpg ifeq ifne iflt ifge ifgt ifle if_icmpeq if_icmpne if_icmplt \
    if_icmpge if_icmpgt if_icmple if_acmpeq if_acmpne goto jsr ret tableswitch lookupswitch ireturn lreturn freturn dreturn \
    areturn return getstatic putstatic getfield putfield invokevirtual invokespecial invokestatic invokeinterface \
    invokedynamic new newarray anewarray arraylength athrow checkcast instanceof monitorenter monitorexit wide multianewarray \
    ifnull ifnonnull goto_w jsr_w";

fn mnemonic(opcode: u8) -> Option<String> {
    let forms = |name: &'static str| (0..if name.ends_with('_') { 4 } else { 1 }).map(move |number| (name, number));
    let (name, number) = MNEMONICS.split(' ').flat_map(forms).nth(opcode.into())?;
    Some(if name.ends_with('_') { format!("{name}{number}") } else { name.into() })
}

impl Code<'_> {
    /// The instruction at `bci` with its operands, or nothing if it is malformed.
    pub fn listing(&self, pool: &ConstantPool, bci: u16) -> String {
        use Instruction::*;
        let Ok((instruction, next)) = self.instruction_at(bci) else { return String::new() };
        let opcode = self.bytes[usize::from(bci) + usize::from(self.bytes[usize::from(bci)] == WIDE)];
        let operands = match instruction {
            _ if next == bci + 1 => String::new(),
            Int(value) => value.to_string(),
            Load(_, local) | Store(_, local) | Ret(local) => local.to_string(),
            Increment(local, amount) => format!("{local}, {amount}"),
            IfZero(.., target) | If(.., target) | Goto(target) | Jsr(target) => target.to_string(),
            GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) | Invoke(_, index) => {
                pool.member(index).map_or("", |member| member.name).into()
            }
            New(class)
            | NewReferenceArray(class)
            | NewMultiArray { class, .. }
            | CheckCast(class)
            | InstanceOf(class) => pool.class_name(class).unwrap_or_default().into(),
            NewPrimitiveArray(element) => element.name().into(),
            LoadConstant(index) => format!("#{index}"),
            _ => String::new(),
        };
        format!("{} {operands}", mnemonic(opcode).unwrap_or_default()).trim_end().into()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn mnemonics_line_up_with_their_opcodes() {
        for (opcode, name) in [(27, "iload_1"), (78, "astore_3"), (132, "iinc"), (177, "return"), (201, "jsr_w")] {
            assert_eq!(super::mnemonic(opcode).as_deref(), Some(name));
        }
        assert_eq!(super::mnemonic(202), None);
    }
}
