//! The constant pool (JVMS 4.4). Most entries are never used, so it keeps only where each lies, and decodes on demand.

use crate::reader::Reader;
use crate::{BasicType, Kind, Result, Signature, malformed, mutf8};

const TEXT_TAG: u8 = 1;
/// Lies beyond any pool.
const NO_ENTRY: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    /// Index zero, and the index after a long or double.
    Unusable,
    /// See [`ConstantPool::utf8`].
    Text,
    Int(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class(u16),
    String(u16),
    Field {
        class: u16,
        name_and_type: u16,
    },
    Method {
        class: u16,
        name_and_type: u16,
        interface: bool,
    },
    NameAndType {
        name: u16,
        descriptor: u16,
    },
    MethodHandle {
        kind: u8,
        member: u16,
    },
    MethodType(u16),
    Dynamic {
        bootstrap: u16,
        name_and_type: u16,
    },
    InvokeDynamic {
        bootstrap: u16,
        name_and_type: u16,
    },
    Module(u16),
    Package(u16),
}

/// A symbolic reference to a field, a method, a call site or a dynamic constant.
#[derive(Clone, Copy, Debug)]
pub struct MemberRef<'a> {
    /// The index of the class, or for the dynamic kinds that of the bootstrap method.
    pub owner: u16,
    pub name: &'a str,
    pub descriptor: &'a str,
}

#[derive(Debug, Default)]
pub struct ConstantPool<'a> {
    bytes: &'a [u8],
    offsets: Box<[u32]>,
    /// By rising index, a lossy copy of each text that has a zero or a surrogate. All other text is plain UTF-8 too.
    lossy: Vec<(u16, String)>,
}

impl<'a> ConstantPool<'a> {
    pub(crate) fn parse(reader: &mut Reader<'a>) -> Result<ConstantPool<'a>> {
        let (count, bytes) = (usize::from(reader.u16()?), reader.0);
        let (mut offsets, mut lossy) = (Vec::with_capacity(count.min(bytes.len())), Vec::new());
        offsets.push(NO_ENTRY);
        while offsets.len() < count {
            let (index, offset) = (offsets.len() as u16, bytes.len() - reader.0.len());
            offsets.push(u32::try_from(offset).or_else(|_| malformed("Invalid constant pool size"))?);
            match Self::parse_entry(reader)? {
                Constant::Text => lossy.extend(lossy_copy(text(reader)?)?.map(|copy| (index, copy))),
                Constant::Long(_) | Constant::Double(_) => offsets.push(NO_ENTRY),
                _ => {}
            }
        }
        if offsets.len() != count {
            return malformed("Invalid constant pool size");
        }
        Ok(ConstantPool { bytes, offsets: offsets.into(), lossy })
    }

    /// Reads all of it, but of a text only the tag.
    #[inline(always)]
    fn parse_entry(reader: &mut Reader) -> Result<Constant> {
        Ok(match reader.u8()? {
            TEXT_TAG => Constant::Text,
            3 => Constant::Int(reader.u32()? as i32),
            4 => Constant::Float(f32::from_bits(reader.u32()?)),
            5 => Constant::Long(reader.u64()? as i64),
            6 => Constant::Double(f64::from_bits(reader.u64()?)),
            7 => Constant::Class(reader.u16()?),
            8 => Constant::String(reader.u16()?),
            9 => Constant::Field { class: reader.u16()?, name_and_type: reader.u16()? },
            tag @ (10 | 11) => {
                Constant::Method { class: reader.u16()?, name_and_type: reader.u16()?, interface: tag == 11 }
            }
            12 => Constant::NameAndType { name: reader.u16()?, descriptor: reader.u16()? },
            15 => Constant::MethodHandle { kind: reader.u8()?, member: reader.u16()? },
            16 => Constant::MethodType(reader.u16()?),
            17 => Constant::Dynamic { bootstrap: reader.u16()?, name_and_type: reader.u16()? },
            18 => Constant::InvokeDynamic { bootstrap: reader.u16()?, name_and_type: reader.u16()? },
            19 => Constant::Module(reader.u16()?),
            20 => Constant::Package(reader.u16()?),
            tag => return malformed(format!("Unknown constant tag {tag}")),
        })
    }

    /// One more than the highest index.
    pub fn count(&self) -> usize {
        self.offsets.len()
    }

    /// The memory that it takes besides the class file's.
    pub fn size(&self) -> usize {
        size_of_val(&*self.offsets)
    }

    #[inline]
    fn entry(&self, index: u16) -> Option<Reader<'a>> {
        self.bytes.get(*self.offsets.get(usize::from(index))? as usize..).map(Reader)
    }

    pub fn get(&self, index: u16) -> Constant {
        self.entry(index).and_then(|mut entry| Self::parse_entry(&mut entry).ok()).unwrap_or(Constant::Unusable)
    }

    /// A text entry in modified UTF-8.
    #[inline]
    pub(crate) fn encoded(&self, index: u16) -> Result<&'a [u8]> {
        match self.entry(index) {
            Some(Reader([TEXT_TAG, rest @ ..])) => text(&mut Reader(rest)),
            _ => wrong_entry(index),
        }
    }

    /// A text entry as a name, with unpaired surrogates replaced.
    pub fn utf8(&self, index: u16) -> Result<&str> {
        str::from_utf8(self.encoded(index)?).or_else(|_| {
            let place = self.lossy.binary_search_by_key(&index, |&(index, _)| index);
            place.map_or_else(|_| wrong_entry(index), |place| Ok(self.lossy[place].1.as_str()))
        })
    }

    /// The exact units of a text entry.
    pub fn utf16(&self, index: u16) -> Result<Vec<u16>> {
        mutf8::decode(self.encoded(index)?).map_or_else(|| wrong_entry(index), Ok)
    }

    pub fn class_name(&self, index: u16) -> Result<&str> {
        match self.get(index) {
            Constant::Class(name) => self.utf8(name),
            _ => wrong_entry(index),
        }
    }

    pub fn name_and_type(&self, index: u16) -> Result<(&str, &str)> {
        match self.get(index) {
            Constant::NameAndType { name, descriptor } => Ok((self.utf8(name)?, self.utf8(descriptor)?)),
            _ => wrong_entry(index),
        }
    }

    pub fn member(&self, index: u16) -> Result<MemberRef<'_>> {
        match self.get(index) {
            Constant::Field { class: owner, name_and_type }
            | Constant::Method { class: owner, name_and_type, .. }
            | Constant::Dynamic { bootstrap: owner, name_and_type }
            | Constant::InvokeDynamic { bootstrap: owner, name_and_type } => {
                let (name, descriptor) = self.name_and_type(name_and_type)?;
                Ok(MemberRef { owner, name, descriptor })
            }
            _ => wrong_entry(index),
        }
    }

    /// What `ldc` pushes for this entry.
    pub fn loadable_kind(&self, index: u16) -> Result<Kind> {
        Ok(match self.get(index) {
            Constant::Int(_) => Kind::Int,
            Constant::Float(_) => Kind::Float,
            Constant::Long(_) => Kind::Long,
            Constant::Double(_) => Kind::Double,
            Constant::Dynamic { .. } => self.field_kind(index)?,
            Constant::Class(_) | Constant::String(_) | Constant::MethodHandle { .. } | Constant::MethodType(_) => {
                Kind::Reference
            }
            _ => return wrong_entry(index),
        })
    }

    pub fn field_kind(&self, index: u16) -> Result<Kind> {
        BasicType::of(self.member(index)?.descriptor).kind().map_or_else(|| wrong_entry(index), Ok)
    }

    /// The signature of a method or call site.
    pub fn signature(&self, index: u16) -> Result<Signature<'_>> {
        Signature::parse(self.member(index)?.descriptor).map_or_else(|| wrong_entry(index), Ok)
    }
}

#[inline]
fn text<'a>(reader: &mut Reader<'a>) -> Result<&'a [u8]> {
    let length = reader.u16()?;
    reader.take(length.into())
}

/// Checks the text, and copies it unless it is plain UTF-8.
fn lossy_copy(bytes: &[u8]) -> Result<Option<String>> {
    let is_ascii = bytes.iter().fold(true, |all, byte| all & (1..0x80).contains(byte));
    if is_ascii {
        return Ok(None);
    }
    let Some(units) = mutf8::decode(bytes) else { return malformed("Illegal UTF8 string in constant pool") };
    Ok(str::from_utf8(bytes).is_err().then(|| String::from_utf16_lossy(&units)))
}

#[cold]
fn wrong_entry<T>(index: u16) -> Result<T> {
    malformed(format!("Invalid constant pool index {index}"))
}
