//! The elementary functions of `java.lang.Math`, which may be one unit in the last place off.
//!
//! The class library passes them on to `StrictMath`. The C library's are several times quicker and more often exact, so
//! every tier uses those.

/// One of one argument ignores the second.
pub type Elementary = extern "C" fn(f64, f64) -> f64;

macro_rules! function {
    (|$first:ident, $second:pat_param| $result:expr) => {{
        extern "C" fn function($first: f64, $second: f64) -> f64 {
            $result
        }
        function
    }};
}

/// For a method of the boot loader.
pub fn elementary(class: &str, name: &str) -> Option<Elementary> {
    Some(match name {
        _ if class != "java/lang/Math" => return None,
        "sin" => function!(|angle, _| angle.sin()),
        "cos" => function!(|angle, _| angle.cos()),
        "tan" => function!(|angle, _| angle.tan()),
        "exp" => function!(|exponent, _| exponent.exp()),
        "log" => function!(|value, _| value.ln()),
        "log10" => function!(|value, _| value.log10()),
        "pow" => function!(|base, exponent| power(base, exponent)),
        _ => return None,
    })
}

fn power(base: f64, exponent: f64) -> f64 {
    match exponent {
        2.0 => base * base,
        // In C these are one.
        _ if !exponent.is_finite() && base.abs() == 1.0 => f64::NAN,
        _ => base.powf(exponent),
    }
}
