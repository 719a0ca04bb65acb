//! Quantities as people read them.

pub const MEBIBYTE: usize = 1 << 20;

/// With three significant digits, or all that there are before the point.
pub fn number(value: f64) -> String {
    let decimals = if value == 0.0 { 0.0 } else { (2.0 - value.abs().log10().floor()).clamp(0.0, 6.0) };
    format!("{value:.*}", decimals as usize)
}

pub fn milliseconds(seconds: f64) -> String {
    format!("{} ms", number(seconds * 1000.0))
}

pub fn in_mebibytes(bytes: f64) -> f64 {
    bytes / MEBIBYTE as f64
}

pub fn mebibytes(bytes: f64) -> String {
    format!("{} MiB", number(in_mebibytes(bytes)))
}
