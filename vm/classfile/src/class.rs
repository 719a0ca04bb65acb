//! The outline of a class file (JVMS 4.1).

use crate::reader::Reader;
use crate::{Attributes, Code, ConstantPool, Result, malformed};

/// A field or a method.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    pub access: u16,
    pub name: u16,
    pub descriptor: u16,
    pub attributes: Attributes<'a>,
}

#[derive(Debug, Default)]
pub struct ClassFile<'a> {
    pub minor_version: u16,
    pub major_version: u16,
    pub pool: ConstantPool<'a>,
    pub access: u16,
    pub this_class: u16,
    /// Zero only for `java.lang.Object`.
    pub super_class: u16,
    pub interfaces: Vec<u16>,
    pub fields: Vec<Member<'a>>,
    pub methods: Vec<Member<'a>>,
    pub attributes: Attributes<'a>,
}

impl<'a> ClassFile<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<ClassFile<'a>> {
        let reader = &mut Reader(bytes);
        let magic = reader.u32()?;
        if magic != 0xcafe_babe {
            return malformed(format!("Incompatible magic value {magic}"));
        }
        let class = ClassFile {
            minor_version: reader.u16()?,
            major_version: reader.u16()?,
            pool: ConstantPool::parse(reader)?,
            access: reader.u16()?,
            this_class: reader.u16()?,
            super_class: reader.u16()?,
            interfaces: reader.list(Reader::u16)?,
            fields: reader.list(Member::parse)?,
            methods: reader.list(Member::parse)?,
            attributes: Attributes::parse(reader)?,
        };
        if reader.0.is_empty() { Ok(class) } else { malformed("Extra bytes at the end of class file") }
    }

    /// A method's code as it is to be verified and run, which is with no subroutines.
    pub fn code(&self, method: Attributes<'a>) -> Result<Option<Code<'a>>> {
        let code = method.code(&self.pool)?;
        if self.major_version > 50 { Ok(code) } else { code.map(crate::subroutines::inline).transpose() }
    }

    pub fn name(&self) -> Result<&str> {
        self.pool.class_name(self.this_class)
    }
}

impl<'a> Member<'a> {
    fn parse(reader: &mut Reader<'a>) -> Result<Member<'a>> {
        Ok(Member {
            access: reader.u16()?,
            name: reader.u16()?,
            descriptor: reader.u16()?,
            attributes: Attributes::parse(reader)?,
        })
    }
}
