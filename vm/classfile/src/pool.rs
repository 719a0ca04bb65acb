//! The constant pool (JVMS 4.4).

use crate::reader::Reader;
use crate::{Kind, Result, malformed, mutf8};

#[derive(Clone, Debug, PartialEq)]
pub enum Constant<'a> {
    /// Index zero, and the index after a long or double.
    Unusable,
    /// Text whose modified UTF-8 is plain UTF-8 too.
    Utf8(&'a str),
    /// Text with a zero or a surrogate: its units, and a lossy copy for use as a name.
    Utf16(Box<(Vec<u16>, String)>),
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
pub struct ConstantPool<'a>(Vec<Constant<'a>>);

impl<'a> ConstantPool<'a> {
    pub(crate) fn parse(reader: &mut Reader<'a>) -> Result<ConstantPool<'a>> {
        let count = usize::from(reader.u16()?);
        let mut entries = Vec::with_capacity(count.min(reader.0.len()));
        entries.push(Constant::Unusable);
        while entries.len() < count {
            let entry = Self::parse_entry(reader)?;
            let wide = matches!(entry, Constant::Long(_) | Constant::Double(_));
            entries.push(entry);
            if wide {
                entries.push(Constant::Unusable);
            }
        }
        if entries.len() == count { Ok(ConstantPool(entries)) } else { malformed("Invalid constant pool size") }
    }

    fn parse_entry(reader: &mut Reader<'a>) -> Result<Constant<'a>> {
        Ok(match reader.u8()? {
            1 => {
                let length = reader.u16()?;
                Self::parse_text(reader.take(length.into())?)?
            }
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

    fn parse_text(bytes: &'a [u8]) -> Result<Constant<'a>> {
        let shared_forms = bytes.iter().fold(true, |all, byte| all & (1..0xf0).contains(byte));
        if let (true, Ok(text)) = (shared_forms, str::from_utf8(bytes)) {
            return Ok(Constant::Utf8(text));
        }
        let Some(units) = mutf8::decode(bytes) else { return malformed("Illegal UTF8 string in constant pool") };
        let lossy = String::from_utf16_lossy(&units);
        Ok(Constant::Utf16(Box::new((units, lossy))))
    }

    /// One more than the highest index.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn get(&self, index: u16) -> &Constant<'a> {
        self.0.get(usize::from(index)).unwrap_or(&Constant::Unusable)
    }

    pub fn utf8(&self, index: u16) -> Result<&str> {
        match self.get(index) {
            Constant::Utf8(text) => Ok(text),
            Constant::Utf16(text) => Ok(&text.1),
            _ => wrong_entry(index),
        }
    }

    /// The exact units of a text entry.
    pub fn utf16(&self, index: u16) -> Result<Vec<u16>> {
        match self.get(index) {
            Constant::Utf16(text) => Ok(text.0.clone()),
            _ => Ok(self.utf8(index)?.encode_utf16().collect()),
        }
    }

    pub fn class_name(&self, index: u16) -> Result<&str> {
        match *self.get(index) {
            Constant::Class(name) => self.utf8(name),
            _ => wrong_entry(index),
        }
    }

    pub fn name_and_type(&self, index: u16) -> Result<(&str, &str)> {
        match *self.get(index) {
            Constant::NameAndType { name, descriptor } => Ok((self.utf8(name)?, self.utf8(descriptor)?)),
            _ => wrong_entry(index),
        }
    }

    pub fn member(&self, index: u16) -> Result<MemberRef<'_>> {
        match *self.get(index) {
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
        crate::BasicType::of(self.member(index)?.descriptor).kind().map_or_else(|| wrong_entry(index), Ok)
    }

    /// The signature of a method or call site.
    pub fn signature(&self, index: u16) -> Result<crate::Signature<'_>> {
        crate::Signature::parse(self.member(index)?.descriptor).map_or_else(|| wrong_entry(index), Ok)
    }
}

#[cold]
fn wrong_entry<T>(index: u16) -> Result<T> {
    malformed(format!("Invalid constant pool index {index}"))
}
