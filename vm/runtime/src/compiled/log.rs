//! What the compiled tier tells people and profilers.

use std::fmt::{Arguments, Display};
use std::fs::File;
use std::io::Write;
use std::sync::{Once, OnceLock};

use heapsmith_jit::x86_64::disassemble;

use crate::state::Vm;

/// Writes a line of the log, if that is on.
pub fn note(vm: &Vm, line: Arguments) {
    if vm.options.jit.log {
        crate::notice!("[jit {:9.3} ms] {line}", vm.started.0.elapsed().as_secs_f64() * 1000.0);
    }
}

/// Warns the first time, since a run that goes on in the interpreter would spoil a measurement.
pub fn cache_is_full() -> &'static str {
    static WARNING: Once = Once::new();
    WARNING.call_once(|| {
        crate::notice!("heapsmith: the code cache is full, so some methods stay slow; raise jit.code_cache")
    });
    "the code cache is full"
}

/// Lists new code, and names it for `perf`, as far as the settings ask.
pub fn publish(vm: &Vm, name: impl Display, code: &[u8]) {
    let settings = &vm.options.jit;
    if !settings.dump.is_empty() && name.to_string().contains(&settings.dump) {
        crate::notice!("== {name}: machine code\n{}", disassemble(code).trim_end());
    }
    if settings.perf_map {
        static MAP: OnceLock<Option<File>> = OnceLock::new();
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let complain = |error: std::io::Error| crate::notice!("heapsmith: cannot write {path}: {error}");
        // Anyone can write to that folder, so a file that is there already is not trusted.
        if let Some(mut map) = MAP.get_or_init(|| File::create_new(&path).map_err(complain).ok()).as_ref() {
            let line = format!("{:x} {:x} {name}\n", code.as_ptr() as usize, code.len());
            map.write_all(line.as_bytes()).unwrap_or_else(complain);
        }
    }
}
