//! The VM's own lines on standard error.

/// As `eprintln!`, but a full disk or a closed pipe there loses the line and does not end the program.
#[macro_export]
macro_rules! notice {
    ($($words:tt)*) => {
        drop(std::io::Write::write_all(&mut std::io::stderr(), (format!($($words)*) + "\n").as_bytes()))
    };
}
