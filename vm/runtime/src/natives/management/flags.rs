//! The flags of HotSpot's from which libraries work out the sizes of objects and of the heap. None can be written.

use heapsmith_classfile::BasicType;

use crate::natives::table::natives;
use crate::state::{Local, Result, Thread, Value, Vm};

const FLAG: &str = "com/sun/management/internal/Flag";
const ORIGIN: &str = "com/sun/management/VMOption$Origin";

enum Reading {
    Switch(fn(&Vm) -> bool),
    Bytes(fn(&Vm) -> usize),
}

const FLAGS: [(&str, Reading); 7] = [
    ("UseCompressedOops", Reading::Switch(|vm| vm.heap.layout().reference_size() == 4)),
    ("UseCompressedClassPointers", Reading::Switch(|vm| vm.heap.settings().layout.compressed_class_pointers)),
    ("UseCompactObjectHeaders", Reading::Switch(|vm| vm.heap.settings().layout.compact_headers)),
    ("RestrictContended", Reading::Switch(|vm| vm.options.runtime.restrict_contended)),
    ("ObjectAlignmentInBytes", Reading::Bytes(|vm| vm.heap.layout().alignment)),
    ("InitialHeapSize", Reading::Bytes(|vm| vm.heap.settings().heap.initial_bytes())),
    ("MaxHeapSize", Reading::Bytes(|vm| vm.heap.settings().heap.max_bytes())),
];

natives! {
    FLAG => {
        "initialize"(_) => ();
        "getInternalFlagCount"(_) => FLAGS.len() as i32;
        "getAllFlagNames"(thread) => thread.string_array(FLAGS.map(|flag| flag.0))?;
        "getFlags"(thread, names: Option<Local>, results: Local, _: i32) => fill(thread, names, results)?;
    }
}

/// With no names, all are wanted. Gives how many there were.
fn fill(thread: &mut Thread, names: Option<Local>, results: Local) -> Result<i32> {
    let names = names.map(|names| Vec::from_iter(names.get(thread).references().flatten().map(|name| name.text())));
    let wanted = FLAGS.iter().filter(|flag| names.as_ref().is_none_or(|names| names.iter().any(|name| name == flag.0)));
    let mut count = 0;
    for (name, reading) in wanted {
        let flag = new_flag(thread, name, reading)?;
        results.get(thread).checked_element(count)?.set_local(flag);
        count += 1;
    }
    Ok(count)
}

fn new_flag(thread: &mut Thread, name: &str, reading: &Reading) -> Result<Local> {
    let (basic_type, value): (_, Value) = match reading {
        Reading::Switch(read) => (BasicType::Boolean, read(thread.vm).into()),
        Reading::Bytes(read) => (BasicType::Long, (read(thread.vm) as i64).into()),
    };
    let other = [thread.new_string("OTHER")?.into()];
    let origin = thread.call_static(ORIGIN, "valueOf", &format!("(Ljava/lang/String;)L{ORIGIN};"), &other)?;
    let (is_writable, is_external) = (false.into(), false.into());
    let arguments =
        [thread.new_string(name)?.into(), thread.boxed(basic_type, value)?.into(), is_writable, is_external, origin];
    thread.construct(FLAG, &format!("(Ljava/lang/String;Ljava/lang/Object;ZZL{ORIGIN};)V"), &arguments)
}
