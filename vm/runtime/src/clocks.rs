//! The system's clocks, as Java counts them. The JDK's C libraries read two of them under `libjvm.so`'s names.

pub fn nanos_of(clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

#[unsafe(export_name = "JVM_NanoTime")]
pub extern "C" fn monotonic_nanos() -> i64 {
    nanos_of(libc::CLOCK_MONOTONIC)
}

#[unsafe(export_name = "JVM_CurrentTimeMillis")]
pub extern "C" fn millis_since_epoch() -> i64 {
    nanos_since_epoch().div_euclid(1_000_000)
}

pub fn nanos_since_epoch() -> i64 {
    nanos_of(libc::CLOCK_REALTIME)
}
