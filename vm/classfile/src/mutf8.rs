//! Modified UTF-8 (JVMS 4.4.7): each UTF-16 unit is encoded alone, and zero takes two bytes.

/// The UTF-16 units, or `None` if the bytes are malformed.
pub fn decode(mut bytes: &[u8]) -> Option<Vec<u16>> {
    let mut units = Vec::with_capacity(bytes.len());
    let low = |byte: u8| u16::from(byte & 0x3f);
    loop {
        let (unit, rest) = match *bytes {
            [] => return Some(units),
            [a @ 1..0x80, ref rest @ ..] => (u16::from(a), rest),
            [a @ 0xc0..0xe0, b @ 0x80..0xc0, ref rest @ ..] => (u16::from(a & 0x1f) << 6 | low(b), rest),
            [a @ 0xe0..0xf0, b @ 0x80..0xc0, c @ 0x80..0xc0, ref rest @ ..] => {
                (u16::from(a & 0x0f) << 12 | low(b) << 6 | low(c), rest)
            }
            _ => return None,
        };
        units.push(unit);
        bytes = rest;
    }
}

pub fn encode(units: &[u16]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(units.len());
    let low = |bits: u16| 0x80 | (bits & 0x3f) as u8;
    for &unit in units {
        match unit {
            1..0x80 => bytes.push(unit as u8),
            0 | 0x80..0x800 => bytes.extend([0xc0 | (unit >> 6) as u8, low(unit)]),
            _ => bytes.extend([0xe0 | (unit >> 12) as u8, low(unit >> 6), low(unit)]),
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_survives_a_round_trip() {
        let units: Vec<u16> = (0..=u16::MAX).collect();
        assert_eq!(decode(&encode(&units)), Some(units));
    }

    #[test]
    fn zero_bytes_four_byte_forms_and_cut_sequences_are_malformed() {
        for bytes in [&[0][..], "😀".as_bytes(), &[0xe2, 0x82], &[0x80]] {
            assert_eq!(decode(bytes), None);
        }
    }
}
