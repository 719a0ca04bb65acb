//! The JDK's `lib/modules` file: a perfect hash table from `/module/path/Name.extension` to bytes.

use crate::{Result, malformed};

const HASH_MULTIPLIER: u32 = 0x0100_0193;
const HEADER_BYTES: usize = 28;

/// The attributes of a location, by their code in the file.
const MODULE: usize = 1;
const PARENT: usize = 2;
const BASE: usize = 3;
const EXTENSION: usize = 4;
const OFFSET: usize = 5;
const COMPRESSED_SIZE: usize = 6;
const SIZE: usize = 7;

#[derive(Debug)]
pub struct Image<'a> {
    redirects: &'a [u8],
    offsets: &'a [u8],
    locations: &'a [u8],
    strings: &'a [u8],
    resources: &'a [u8],
}

fn word(bytes: &[u8], index: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(index * 4..)?.first_chunk()?))
}

impl<'a> Image<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Image<'a>> {
        let sections = || {
            if (word(bytes, 0)?, word(bytes, 1)?) != (0xcafe_dada, 0x0001_0000) {
                return None;
            }
            let mut rest = bytes.get(HEADER_BYTES..)?;
            let table = word(bytes, 4)? as usize * 4;
            Some(Image {
                redirects: rest.split_off(..table).filter(|table| !table.is_empty())?,
                offsets: rest.split_off(..table)?,
                locations: rest.split_off(..word(bytes, 5)? as usize)?,
                strings: rest.split_off(..word(bytes, 6)? as usize)?,
                resources: rest,
            })
        };
        sections().map_or_else(|| malformed("not a module image of format 1.0"), Ok)
    }

    /// The file `path` (such as `java/lang/Object.class`) of a module. An error if it is there but compressed.
    pub fn resource(&self, module: &str, path: &str) -> Result<Option<&'a [u8]>> {
        let Some(location) = self.locate(format!("/{module}/{path}").as_bytes()) else { return Ok(None) };
        if location[COMPRESSED_SIZE] != 0 {
            return malformed("the module image is compressed; link it again without --compress");
        }
        Ok(self.resources.get(location[OFFSET]..).and_then(|rest| rest.get(..location[SIZE])))
    }

    fn locate(&self, name: &[u8]) -> Option<[usize; 8]> {
        let length = self.redirects.len() / 4;
        let bucket = |seed: u32| {
            let hash = name.iter().fold(seed, |hash, &byte| hash.wrapping_mul(HASH_MULTIPLIER) ^ u32::from(byte));
            (hash & 0x7fff_ffff) as usize % length
        };
        let index = match word(self.redirects, bucket(HASH_MULTIPLIER))? as i32 {
            0 => return None,
            direct @ ..0 => (-1 - direct) as usize,
            seed => bucket(seed as u32),
        };
        let location = self.location(word(self.offsets, index)? as usize)?;
        // A name that is not in the table hashes to some other name's location.
        let mut rest = name;
        for (before, part, after) in [("/", MODULE, "/"), ("", PARENT, "/"), ("", BASE, ""), (".", EXTENSION, "")] {
            let text = self.strings.get(location[part]..)?.split(|&byte| byte == 0).next()?;
            if !text.is_empty() {
                rest = rest.strip_prefix(before.as_bytes())?.strip_prefix(text)?.strip_prefix(after.as_bytes())?;
            }
        }
        rest.is_empty().then_some(location)
    }

    fn location(&self, offset: usize) -> Option<[usize; 8]> {
        let mut stream = self.locations.get(offset..)?;
        let mut location = [0; 8];
        loop {
            let head = usize::from(*stream.split_off_first()?);
            if head >> 3 == 0 {
                return Some(location);
            }
            let value = stream.split_off(..(head & 7) + 1)?;
            *location.get_mut(head >> 3)? = value.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
        }
    }
}
