//! `Unsafe`: blocks of memory. Nothing makes these calls safe but the word of the Java code that makes them.

use std::sync::atomic::Ordering;

use super::table::{Unused, natives};
use super::unsafe_access::address;
use crate::state::{Local, Thread, ThreadData};

const SCOPED_ACCESS: &str = "jdk/internal/misc/ScopedMemoryAccess";

type Base = Option<Local>;

natives! {
    "jdk/internal/misc/Unsafe" => {
        "allocateMemory0"(_, _: Unused, bytes: i64) => resize(0, bytes);
        "reallocateMemory0"(_, _: Unused, block: i64, bytes: i64) => resize(block, bytes);
        "freeMemory0"(_, _: Unused, block: i64) => free(block);
        "setMemory0"(thread, _: Unused, base: Base, offset: i64, bytes: i64, value: u8) => fill(address(thread, base, offset), bytes, value);
        "copyMemory0"(thread, _: Unused, source: Base, from: i64, target: Base, to: i64, bytes: i64) => {
            copy(address(thread, source, from), address(thread, target, to), bytes, 1)
        };
        "copySwapMemory0"(thread, _: Unused, source: Base, from: i64, target: Base, to: i64, bytes: i64, element: i64) => {
            copy(address(thread, source, from), address(thread, target, to), bytes, element as usize)
        };
        "getLoadAverage0"(thread, _: Unused, averages: Local, count: i32) => {
            let mut values = [0.0; 3];
            // SAFETY: there is room for three.
            let found = unsafe { libc::getloadavg(values.as_mut_ptr(), count.min(3)) };
            averages.get(thread).fill_from(&values[..found.max(0) as usize]);
            found
        };
    }
    SCOPED_ACCESS => {
        "registerNatives"(_) => ();
        "closeScope0"(thread, _: Unused, _: Unused) => await_scoped_accesses(thread);
        "closeScope0"(thread, _: Unused, _: Unused, _: Unused) => await_scoped_accesses(thread);
    }
}

/// A shared scope has just been marked closed. Returns once every access that may have missed that has ended.
fn await_scoped_accesses(thread: &mut Thread) -> bool {
    let is_accessing = |data: &ThreadData| {
        data.java_frames()
            .iter()
            .any(|frame| frame.method.class.name == SCOPED_ACCESS && frame.method.name.ends_with("Internal"))
    };
    let mut busy: Option<Vec<&ThreadData>> = None;
    while busy.as_ref().is_none_or(|busy| !busy.is_empty()) {
        thread.stop_the_world(|thread, all| {
            thread.vm.closed_arenas.fetch_add(1, Ordering::Relaxed);
            let is_live = |data: &ThreadData| all.iter().any(|&live| std::ptr::eq(live, data));
            busy.get_or_insert_with(|| all.to_vec()).retain(|data| is_live(data) && is_accessing(data));
        });
        thread.blocking(std::thread::yield_now);
    }
    true
}

fn resize(block: i64, bytes: i64) -> i64 {
    // SAFETY: the caller's word.
    unsafe { libc::realloc(block as *mut _, bytes as usize) as i64 }
}

fn free(block: i64) {
    // SAFETY: the caller's word.
    unsafe { libc::free(block as *mut _) }
}

fn fill(target: *mut u8, bytes: i64, value: u8) {
    // SAFETY: the caller's word.
    unsafe { target.write_bytes(value, bytes as usize) }
}

/// Reverses the bytes of each element on the way.
fn copy(source: *mut u8, target: *mut u8, bytes: i64, element_size: usize) {
    // SAFETY: the caller's word.
    unsafe {
        std::ptr::copy(source, target, bytes as usize);
        if element_size > 1 {
            std::slice::from_raw_parts_mut(target, bytes as usize)
                .chunks_exact_mut(element_size)
                .for_each(<[u8]>::reverse);
        }
    }
}
