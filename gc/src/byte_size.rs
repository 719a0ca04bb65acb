//! A number of bytes, as people write it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Reads `256m`, `256M`, `256 MiB` or a plain number. As for `java`, every unit is a power of 1024.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ByteSize(pub usize);

impl FromStr for ByteSize {
    type Err = String;

    fn from_str(text: &str) -> Result<ByteSize, String> {
        let bytes = parse_size::Config::new().with_binary().parse_size(text.trim());
        bytes.map(|bytes| ByteSize(bytes as usize)).map_err(|_| format!("{text:?} is not a size, such as \"256m\""))
    }
}

/// In the largest unit that is exact.
impl fmt::Display for ByteSize {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let exact = |&(shift, _): &(u32, &str)| self.0 != 0 && self.0.trailing_zeros() >= shift;
        let (shift, unit) = [(30, "g"), (20, "m"), (10, "k")].into_iter().find(exact).unwrap_or((0, ""));
        write!(formatter, "{}{unit}", self.0 >> shift)
    }
}

impl Serialize for ByteSize {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for ByteSize {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<ByteSize, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a size, such as \"256m\"")]
        enum Written {
            Number(usize),
            Text(String),
        }
        match Written::deserialize(deserializer)? {
            Written::Number(bytes) => Ok(ByteSize(bytes)),
            Written::Text(text) => text.parse().map_err(de::Error::custom),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ByteSize;

    #[test]
    fn every_spelling_of_a_size_means_the_same() {
        for text in ["256m", "256M", "256 MiB", "256MB", " 262144k ", "0.25g", "268435456"] {
            assert_eq!(text.parse(), Ok(ByteSize(256 << 20)), "{text}");
        }
    }

    #[test]
    fn what_is_no_size_is_refused() {
        for text in ["", "m", "-1m", "12q", "99999999999999999999g"] {
            assert!(text.parse::<ByteSize>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_size_prints_in_the_largest_exact_unit() {
        let printed = [0, 1000, 1536 << 20, 2 << 30].map(|bytes| ByteSize(bytes).to_string());
        assert_eq!(printed, ["0", "1000", "1536m", "2g"]);
    }
}
