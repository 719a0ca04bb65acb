//! Attributes (JVMS 4.7), decoded on demand.

use crate::reader::Reader;
use crate::{Code, ConstantPool, Result, malformed};

/// A list of attributes whose lengths add up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes<'a>(&'a [u8]);

#[derive(Clone, Copy, Debug)]
pub struct BootstrapMethod<'a> {
    pub method_handle: u16,
    arguments: &'a [u8],
}

impl BootstrapMethod<'_> {
    pub fn arguments(&self) -> impl Iterator<Item = u16> {
        self.arguments.as_chunks().0.iter().copied().map(u16::from_be_bytes)
    }
}

/// Indices in the constant pool. `outer` and `name` may be zero.
#[derive(Clone, Copy, Debug)]
pub struct InnerClass {
    pub inner: u16,
    pub outer: u16,
    pub name: u16,
    pub access: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct RecordComponent<'a> {
    pub name: u16,
    pub descriptor: u16,
    pub attributes: Attributes<'a>,
}

impl<'a> Attributes<'a> {
    pub(crate) fn parse(reader: &mut Reader<'a>) -> Result<Attributes<'a>> {
        let count = reader.u16()?;
        let start = reader.0;
        for _ in 0..count {
            Self::next(reader)?;
        }
        Ok(Attributes(&start[..start.len() - reader.0.len()]))
    }

    fn next(reader: &mut Reader<'a>) -> Result<(u16, &'a [u8])> {
        let (name, length) = (reader.u16()?, reader.u32()?);
        Ok((name, reader.take(length as usize)?))
    }

    /// Each attribute's name index and body.
    pub fn iter(&self) -> impl Iterator<Item = (u16, &'a [u8])> + use<'a> {
        let mut reader = Reader(self.0);
        std::iter::from_fn(move || if reader.0.is_empty() { None } else { Self::next(&mut reader).ok() })
    }

    /// The body of the first attribute with this name.
    pub fn find(&self, pool: &ConstantPool, name: &str) -> Option<&'a [u8]> {
        self.iter().find(|&(index, _)| pool.encoded(index) == Ok(name.as_bytes())).map(|(_, body)| body)
    }

    fn decode<T>(
        &self,
        pool: &ConstantPool,
        name: &str,
        body: impl FnOnce(&mut Reader<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(mut reader) = self.find(pool, name).map(Reader) else { return Ok(None) };
        let decoded = body(&mut reader)?;
        if reader.0.is_empty() { Ok(Some(decoded)) } else { malformed(format!("Wrong {name} attribute length")) }
    }

    /// An attribute that is one index, such as `SourceFile`, `Signature`, `ConstantValue` or `NestHost`.
    pub fn index(&self, pool: &ConstantPool, name: &str) -> Result<Option<u16>> {
        self.decode(pool, name, Reader::u16)
    }

    /// An attribute that is a list of indices: `Exceptions`, `NestMembers` or `PermittedSubclasses`.
    pub fn indices(&self, pool: &ConstantPool, name: &str) -> Result<Option<Vec<u16>>> {
        self.decode(pool, name, |reader| reader.list(Reader::u16))
    }

    pub fn code(&self, pool: &ConstantPool) -> Result<Option<Code<'a>>> {
        self.decode(pool, "Code", Code::parse)
    }

    pub fn bootstrap_methods(&self, pool: &ConstantPool) -> Result<Vec<BootstrapMethod<'a>>> {
        let method = |reader: &mut Reader<'a>| {
            let (method_handle, count) = (reader.u16()?, reader.u16()?);
            Ok(BootstrapMethod { method_handle, arguments: reader.take(2 * usize::from(count))? })
        };
        Ok(self.decode(pool, "BootstrapMethods", |reader| reader.list(method))?.unwrap_or_default())
    }

    pub fn inner_classes(&self, pool: &ConstantPool) -> Result<Vec<InnerClass>> {
        let class =
            |r: &mut Reader| Ok(InnerClass { inner: r.u16()?, outer: r.u16()?, name: r.u16()?, access: r.u16()? });
        Ok(self.decode(pool, "InnerClasses", |reader| reader.list(class))?.unwrap_or_default())
    }

    /// The enclosing class, and the method's name and type or zero.
    pub fn enclosing_method(&self, pool: &ConstantPool) -> Result<Option<(u16, u16)>> {
        self.decode(pool, "EnclosingMethod", |reader| Ok((reader.u16()?, reader.u16()?)))
    }

    /// Each parameter's name or zero, and its access flags.
    pub fn method_parameters(&self, pool: &ConstantPool) -> Result<Option<Vec<(u16, u16)>>> {
        self.decode(pool, "MethodParameters", |r| (0..r.u8()?).map(|_| Ok((r.u16()?, r.u16()?))).collect())
    }

    pub fn record_components(&self, pool: &ConstantPool) -> Result<Option<Vec<RecordComponent<'a>>>> {
        self.decode(pool, "Record", |reader| {
            reader.list(|r| {
                Ok(RecordComponent { name: r.u16()?, descriptor: r.u16()?, attributes: Attributes::parse(r)? })
            })
        })
    }

    /// The annotations that are visible at run time, up to the first malformed one: each one's descriptor and, if its
    /// first element is a string, the index of that.
    pub fn annotations<'p>(
        &self,
        pool: &'p ConstantPool,
    ) -> impl Iterator<Item = (&'p str, Option<u16>)> + use<'a, 'p> {
        let mut reader = Reader(self.find(pool, "RuntimeVisibleAnnotations").unwrap_or(&[0, 0]));
        (0..reader.u16().unwrap_or(0)).map_while(move |_| {
            let text = match *reader.0 {
                [_, _, 0, 1..=255, _, _, b's', high, low, ..] => Some(u16::from_be_bytes([high, low])),
                _ => None,
            };
            Some((pool.utf8(skip_annotation(&mut reader, 0).ok()?).ok()?, text))
        })
    }
}

/// Returns the index of the annotation's type.
fn skip_annotation(reader: &mut Reader, depth: u8) -> Result<u16> {
    let annotation_type = reader.u16()?;
    reader.list(|reader| reader.u16().and_then(|_| skip_element(reader, depth)))?;
    Ok(annotation_type)
}

fn skip_element(reader: &mut Reader, depth: u8) -> Result<()> {
    let Some(depth) = depth.checked_add(1) else { return malformed("Annotations are nested too deeply") };
    match reader.u8()? {
        b'@' => skip_annotation(reader, depth).map(drop),
        b'[' => reader.list(|reader| skip_element(reader, depth)).map(drop),
        b'e' => reader.u32().map(drop),
        _ => reader.u16().map(drop),
    }
}
