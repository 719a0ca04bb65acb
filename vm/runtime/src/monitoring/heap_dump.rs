//! Heap dumps in the HPROF format, version 1.0.2. An object's address is its id, and a class's is that of its mirror.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Instant, UNIX_EPOCH};

use heapsmith_classfile::BasicType;
use rustc_hash::FxHashMap;

use crate::loading::visible_frames;
use crate::memory::{Inspection, Object, Place, SIGNERS};
use crate::model::{Class, ClassKind, Field};
use crate::state::{Thread, ThreadData};

/// The tags of records.
const STRING: u8 = 0x01;
const LOAD_CLASS: u8 = 0x02;
const FRAME: u8 = 0x04;
const TRACE: u8 = 0x05;
const SEGMENT: u8 = 0x1c;
const END: u8 = 0x2c;

/// The tags of a segment's parts.
const ROOT_UNKNOWN: u8 = 0xff;
const ROOT_JAVA_FRAME: u8 = 0x03;
const ROOT_STICKY_CLASS: u8 = 0x05;
const ROOT_THREAD: u8 = 0x08;
const CLASS: u8 = 0x20;
const INSTANCE: u8 = 0x21;
const OBJECT_ARRAY: u8 = 0x22;
const PRIMITIVE_ARRAY: u8 = 0x23;

/// The serial number of the empty trace, at which every object is said to be allocated.
const NO_TRACE: u32 = 1;
const SEGMENT_BYTES: usize = 1 << 20;
/// A record's length has 32 bits, so a longer array is cut.
const MAX_ARRAY_BYTES: usize = u32::MAX as usize - 2 * SEGMENT_BYTES;

/// Appends numbers in the file's byte order.
macro_rules! put {
    ($bytes:expr; $($number:expr),*) => {{ $($bytes.extend($number.to_be_bytes());)* }};
}

/// Gives the line that reports success or failure. The file must not exist, and only its owner can read it.
pub fn dump_heap(thread: &mut Thread, path: &Path, only_live: bool) -> Result<String, String> {
    let (began, failure) = (Instant::now(), |error| format!("Unable to create {}: {error}", path.display()));
    let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path).map_err(failure)?;
    if only_live {
        thread.collect();
    }
    let mut dump =
        Dump { out: BufWriter::new(&file), segment: Vec::new(), strings: FxHashMap::default(), has_begun: false };
    let mut outcome = Ok(());
    thread.inspect_heap(&mut |pause, object| {
        if outcome.is_ok() {
            outcome = dump.object(pause, object);
        }
    });
    let bytes = outcome.and_then(|()| dump.finish()).and_then(|()| file.metadata());
    // Half a dump would only mislead.
    let bytes = bytes.inspect_err(|_| _ = std::fs::remove_file(path)).map_err(failure)?.len();
    Ok(format!("Heap dump file created [{bytes} bytes in {:.3} secs]", began.elapsed().as_secs_f64()))
}

/// Dumps the heap the first time, if the settings ask for that.
pub fn on_out_of_memory(thread: &mut Thread, message: &str) {
    static HAS_DUMPED: AtomicBool = AtomicBool::new(false);
    let settings = &thread.vm.options.runtime;
    if !settings.heap_dump_on_out_of_memory || HAS_DUMPED.swap(true, Ordering::Relaxed) {
        return;
    }
    let name = format!("java_pid{}.hprof", std::process::id());
    let path = settings
        .heap_dump_path
        .clone()
        .map_or(name.clone().into(), |path| if path.is_dir() { path.join(name) } else { path });
    _ = writeln!(io::stdout(), "java.lang.OutOfMemoryError: {message}\nDumping heap to {} ...", path.display());
    _ = writeln!(io::stdout(), "{}", dump_heap(thread, &path, false).unwrap_or_else(|failure| failure));
}

struct Dump<'f> {
    out: BufWriter<&'f File>,
    segment: Vec<u8>,
    strings: FxHashMap<&'static str, u64>,
    has_begun: bool,
}

fn id_of(class: &Class) -> u64 {
    class.mirror.peek().map_or(0, |mirror| mirror.address().0 as u64)
}

/// The type's code, and the size of a value.
fn describe(basic_type: BasicType) -> (u8, usize) {
    match basic_type {
        BasicType::Reference | BasicType::Void => (2, 8),
        primitive => (4 + primitive as u8, [1, 2, 4, 8, 1, 2, 4, 8][primitive as usize]),
    }
}

fn put_value(bytes: &mut Vec<u8>, place: Place, basic_type: BasicType) {
    bytes.extend(&place.load(basic_type).to_be_bytes()[8 - describe(basic_type).1..]);
}

fn declared(class: &Class, are_static: bool) -> impl Iterator<Item = &'static Field> + use<> {
    class.fields.iter().filter(move |field| field.is_static() == are_static && !field.injected)
}

fn instance_fields(class: &'static Class) -> impl Iterator<Item = &'static Field> {
    class.instance_fields().filter(|field| !field.injected)
}

fn instance_bytes(class: &'static Class) -> u32 {
    instance_fields(class).map(|field| describe(field.basic_type).1 as u32).sum()
}

impl Dump<'_> {
    fn begin_record(&mut self, tag: u8, length: usize) -> io::Result<()> {
        let mut head = vec![tag];
        put!(head; 0_u32, length as u32);
        self.out.write_all(&head)
    }

    fn record(&mut self, tag: u8, body: &[u8]) -> io::Result<()> {
        self.begin_record(tag, body.len()).and_then(|()| self.out.write_all(body))
    }

    fn string(&mut self, text: &'static str) -> io::Result<u64> {
        let next = self.strings.len() as u64 + 1;
        let id = *self.strings.entry(text).or_insert(next);
        if id == next {
            self.record(STRING, &[&id.to_be_bytes(), text.as_bytes()].concat())?;
        }
        Ok(id)
    }

    fn end_segment(&mut self) -> io::Result<()> {
        let segment = std::mem::take(&mut self.segment);
        if segment.is_empty() { Ok(()) } else { self.record(SEGMENT, &segment) }
    }

    fn finish(mut self) -> io::Result<()> {
        self.end_segment()?;
        self.record(END, &[])?;
        self.out.flush()
    }

    /// All but the objects. Strings, classes and traces go before the first segment, which readers expect.
    fn begin(&mut self, pause: &Inspection) -> io::Result<()> {
        let mut head = b"JAVA PROFILE 1.0.2\0".to_vec();
        put!(head; 8_u32, UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64);
        self.out.write_all(&head)?;
        self.record(TRACE, &[NO_TRACE, 0, 0].map(u32::to_be_bytes).concat())?;
        let mut serials = FxHashMap::default();
        let classes = pause.thread.vm.classes.lock().clone();
        for (class, serial) in
            classes.into_iter().filter(|class| !matches!(class.kind, ClassKind::Primitive(_))).zip(1_u32..)
        {
            serials.insert(class.address(), serial);
            let mut body = Vec::new();
            put!(body; serial, id_of(class), NO_TRACE, self.string(class.name)?);
            self.record(LOAD_CLASS, &body)?;
            self.class(pause.thread, class)?;
        }
        for (&thread, serial) in pause.threads.iter().zip(1..) {
            self.thread(pause, thread, serial, &serials)?;
        }
        pause
            .global_roots()
            .into_iter()
            .filter(|&root| is_dumped(root))
            .for_each(|root| put!(self.segment; ROOT_UNKNOWN, root.to_slot()));
        Ok(())
    }

    fn class(&mut self, thread: &Thread, class: &'static Class) -> io::Result<()> {
        let (mirror, id) = (class.mirror.get(thread), |object: Option<Object>| object.map_or(0, Object::to_slot));
        let (loader, superclass) =
            (class.loader.object.map(|loader| loader.get(thread)), class.superclass.map_or(0, id_of));
        let (signers, domain) = (mirror.field(&SIGNERS).reference(), mirror.protection_domain().reference());
        put!(self.segment; CLASS, id_of(class), NO_TRACE, superclass, id(loader), id(signers), id(domain), 0_u128, instance_bytes(class), 0_u16);
        for are_static in [true, false] {
            put!(self.segment; declared(class, are_static).count() as u16);
            for field in declared(class, are_static) {
                let name = self.string(field.name)?;
                put!(self.segment; name, describe(field.basic_type).0);
                if are_static {
                    put_value(&mut self.segment, thread.static_field(field), field.basic_type);
                }
            }
        }
        if class.metaspace.permanent {
            put!(self.segment; ROOT_STICKY_CLASS, id_of(class));
        }
        Ok(())
    }

    fn thread(
        &mut self,
        pause: &Inspection,
        thread: &ThreadData,
        serial: u32,
        classes: &FxHashMap<usize, u32>,
    ) -> io::Result<()> {
        let Some(object) = pause.thread.java_thread_of(thread) else { return Ok(()) };
        let (frames, mut trace) = (visible_frames(thread, |_| false), Vec::new());
        put!(trace; NO_TRACE + serial, serial, frames.len() as u32);
        for (frame, id) in frames.iter().zip(u64::from(serial) << 32..) {
            let (method, mut body) = (frame.method, Vec::new());
            let source = method.class.source_file().unwrap_or("Unknown Source");
            put!(body; id, self.string(method.name)?, self.string(method.descriptor)?, self.string(source)?);
            put!(body; classes.get(&method.class.address()).unwrap_or(&0), method.line_number(frame.bci).map_or(-1, i32::from));
            self.record(FRAME, &body)?;
            put!(trace; id);
        }
        self.record(TRACE, &trace)?;
        put!(self.segment; ROOT_THREAD, object.to_slot(), serial, NO_TRACE + serial);
        for root in pause.roots_of(thread).into_iter().filter(|&root| is_dumped(root)) {
            put!(self.segment; ROOT_JAVA_FRAME, root.to_slot(), serial, -1_i32);
        }
        Ok(())
    }

    fn object(&mut self, pause: &Inspection, object: Object) -> io::Result<()> {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.begin(pause)?;
        }
        if self.segment.len() > SEGMENT_BYTES {
            self.end_segment()?;
        }
        if !is_dumped(object) {
            return Ok(());
        }
        let (class, id, bytes) = (object.class(), object.to_slot(), &mut self.segment);
        let Some(element) = class.component().map(Class::basic_type) else {
            put!(bytes; INSTANCE, id, NO_TRACE, id_of(class), instance_bytes(class));
            instance_fields(class).for_each(|field| put_value(bytes, object.at(field), field.basic_type));
            return Ok(());
        };
        let length = object.length().min(MAX_ARRAY_BYTES / describe(element).1);
        match element {
            BasicType::Reference => put!(bytes; OBJECT_ARRAY, id, NO_TRACE, length as u32, id_of(class)),
            primitive => put!(bytes; PRIMITIVE_ARRAY, id, NO_TRACE, length as u32, describe(primitive).0),
        }
        // A long array ends its segment, and goes out in pieces so that it is never in memory twice.
        let is_long = length > SEGMENT_BYTES;
        if is_long {
            self.begin_record(SEGMENT, self.segment.len() + length * describe(element).1)?;
        }
        for index in 0..length {
            put_value(&mut self.segment, object.element(index), element);
            if is_long && (self.segment.len() > SEGMENT_BYTES || index + 1 == length) {
                self.out.write_all(&self.segment)?;
                self.segment.clear();
            }
        }
        Ok(())
    }
}

/// A class's mirror and static fields are in the class's own part, and an unloaded class has none.
fn is_dumped(object: Object) -> bool {
    let class = object.class();
    let is_mirror = || class.name == "java/lang/Class" && !object.mirrors_primitive();
    !object.holds_statics() && !class.metaspace.is_dead() && !is_mirror()
}
