//! The `StackMapTable` attribute (JVMS 4.7.4).

use std::collections::BTreeMap;

use super::types::{Frame, Type, Types};
use super::{Hierarchy, Outcome, reject};
use crate::budget::KEPT_SLOT;
use crate::reader::Reader;
use crate::{Code, ConstantPool, Instruction};

/// The frame at each index that has one. `initial` is the frame on entry, and `starts` tells where instructions are.
pub fn parse<H: Hierarchy>(
    code: &Code,
    pool: &ConstantPool,
    initial: &Frame,
    starts: &[bool],
    types: &mut Types<H>,
) -> Outcome<BTreeMap<u16, Frame>, H> {
    let reader = &mut Reader(code.attributes.find(pool, "StackMapTable").unwrap_or(&[0, 0]));
    let is_start = |bci: usize| starts.get(bci) == Some(&true);
    let read = |reader: &mut Reader, types: &mut Types<H>, count: u16, into: &mut Vec<Type>| -> Outcome<(), H> {
        for _ in 0..count {
            let read = match reader.u8()? {
                tag @ 0..=6 => {
                    [Type::Top, Type::Int, Type::Float, Type::Double, Type::Long, Type::Null, Type::UninitializedThis]
                        [usize::from(tag)]
                }
                7 => types.named(pool.class_name(reader.u16()?)?),
                8 => match reader.u16()? {
                    bci if is_start(bci.into()) && matches!(code.instruction_at(bci)?.0, Instruction::New(_)) => {
                        Type::Uninitialized(bci)
                    }
                    _ => return reject("bad offset for Uninitialized"),
                },
                _ => return reject("bad verification type"),
            };
            into.extend(read.slots());
        }
        Ok(())
    };
    let (mut frames, mut locals, mut next) = (BTreeMap::new(), initial.locals.clone(), 0);
    for _ in 0..reader.u16()? {
        let (tag, mut stack) = (u16::from(reader.u8()?), Vec::new());
        let bci = next + usize::from(if tag < 128 { tag % 64 } else { reader.u16()? });
        match tag {
            0..64 | 251 => {}
            64..128 | 247 => read(reader, types, 1, &mut stack)?,
            128..247 => return reject("reserved frame type"),
            248..251 => {
                for _ in tag..251 {
                    if locals
                        .pop()
                        .and_then(|last| if last == Type::High { locals.pop() } else { Some(last) })
                        .is_none()
                    {
                        return reject("bad chop");
                    }
                }
            }
            252..255 => read(reader, types, tag - 251, &mut locals)?,
            _ => {
                locals.clear();
                for part in [&mut locals, &mut stack] {
                    let count = reader.u16()?;
                    read(reader, types, count, part)?;
                }
            }
        }
        if locals.len() > code.max_locals.into() || stack.len() > code.max_stack.into() {
            return reject("frame is larger than the method's");
        }
        types.budget.spend(KEPT_SLOT * (locals.len() + stack.len()))?;
        frames.insert(
            bci.try_into().unwrap_or(u16::MAX),
            Frame { this_uninitialized: locals.contains(&Type::UninitializedThis), locals: locals.clone(), stack },
        );
        next = bci + 1;
    }
    if reader.0.is_empty() { Ok(frames) } else { reject("wrong attribute size") }
}
