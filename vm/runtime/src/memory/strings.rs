//! `java.lang.String`, in the JDK's compact form: Latin-1 bytes if they will do, and UTF-16 otherwise.

use std::hash::BuildHasher;

use heapsmith_classfile::BasicType;

use super::{KnownField, Object};
use crate::state::{Local, Primitive, Result, Thread};

static VALUE: KnownField = KnownField::new("java/lang/String", "value");
static CODER: KnownField = KnownField::new("java/lang/String", "coder");

impl<'t> Object<'t> {
    /// A string's bytes, and whether they are UTF-16.
    fn encoded(self) -> (&'t [u8], bool) {
        (self.field(&VALUE).reference().map_or(&[], Object::elements), self.field(&CODER).get::<u8>() != 0)
    }

    /// The UTF-16 units of a string.
    pub fn units(self) -> impl ExactSizeIterator<Item = u16> {
        let (bytes, is_wide) = self.encoded();
        let unit =
            |bytes: &[u8]| if let [low, high] = *bytes { u16::from_le_bytes([low, high]) } else { bytes[0].into() };
        bytes.chunks_exact(1 << u8::from(is_wide)).map(unit)
    }

    /// The text of a string, with unpaired surrogates replaced.
    pub fn text(self) -> String {
        String::from_utf16_lossy(&Vec::from_iter(self.units()))
    }
}

impl Thread {
    /// A primitive array that holds `values`, which may be of a narrower type than its elements.
    pub fn new_primitive_array<T: Primitive>(&mut self, element: BasicType, values: &[T]) -> Result<Local> {
        let class = self.vm.core.primitive(element).array_class.get().expect("made at boot");
        let length = size_of_val(values) >> class.shape.element_shift;
        let array = self.new_array(class, length.try_into().unwrap_or(i32::MAX))?;
        array.get(self).fill_from(values);
        Ok(array)
    }

    pub fn new_string(&mut self, text: &str) -> Result<Local> {
        if text.is_ascii() {
            return self.string_of_bytes(text.as_bytes(), false);
        }
        self.new_string_of_units(&text.encode_utf16().collect::<Vec<_>>())
    }

    pub fn new_string_of_units(&mut self, units: &[u16]) -> Result<Local> {
        let (bytes, wide) = encode(units);
        self.string_of_bytes(&bytes, wide)
    }

    fn string_of_bytes(&mut self, bytes: &[u8], wide: bool) -> Result<Local> {
        let value = self.new_primitive_array(BasicType::Byte, bytes)?;
        let string = self.new_object(self.vm.core.string)?;
        string.get(self).field(&VALUE).set_local(value);
        string.get(self).field(&CODER).set(wide);
        Ok(string)
    }

    /// The canonical string with these contents. `candidate` becomes it if there is none.
    fn canonical<'t>(&'t self, encoded: (&[u8], bool), candidate: Option<Object<'t>>) -> Option<Object<'t>> {
        let hash = rustc_hash::FxBuildHasher.hash_one(encoded);
        let mut table = self.vm.interned.lock();
        let alike = table.entries.iter_hash(hash).filter(|entry| entry.0 == hash);
        if let Some(found) = alike.filter_map(|entry| entry.1.get_weak(self)).find(|string| string.encoded() == encoded)
        {
            return Some(found);
        }
        let handle = self.vm.weak_globals.add(candidate?.raw());
        if table.entries.len() >= table.purge_at {
            let dead = table.entries.extract_if(|entry| entry.1.peek().is_none());
            dead.for_each(|entry| self.vm.weak_globals.remove(entry.1));
            table.purge_at = 2 * table.entries.len() + 4096;
        }
        table.entries.insert_unique(hash, (hash, handle), |entry| entry.0);
        candidate
    }

    /// `String.intern`.
    pub fn intern(&self, string: Local) -> Local {
        let object = string.get(self);
        self.canonical(object.encoded(), Some(object)).map_or(string, Object::keep)
    }

    pub fn intern_text(&mut self, text: &str) -> Result<Local> {
        if text.is_ascii() {
            return self.intern_bytes(text.as_bytes(), false);
        }
        self.intern_units(&text.encode_utf16().collect::<Vec<_>>())
    }

    pub fn intern_units(&mut self, units: &[u16]) -> Result<Local> {
        let (bytes, wide) = encode(units);
        self.intern_bytes(&bytes, wide)
    }

    fn intern_bytes(&mut self, bytes: &[u8], wide: bool) -> Result<Local> {
        match self.canonical((bytes, wide), None) {
            Some(string) => Ok(string.keep()),
            None => self.string_of_bytes(bytes, wide).map(|string| self.intern(string)),
        }
    }
}

fn encode(units: &[u16]) -> (Vec<u8>, bool) {
    match units.iter().map(|&unit| u8::try_from(unit)).collect() {
        Ok(latin1) => (latin1, false),
        Err(_) => (units.iter().flat_map(|unit| unit.to_ne_bytes()).collect(), true),
    }
}
