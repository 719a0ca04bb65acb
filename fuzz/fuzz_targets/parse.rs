//! Any bytes give a class file or an error, and so does each part that is decoded on demand, checked or not.
#![no_main]

use std::hint::black_box;

use heapsmith_classfile::{Attributes, ClassFile, ConstantPool};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = ClassFile::parse(bytes) else { return };
    _ = black_box(file.check_format());
    for index in 0..file.pool.count() as u16 {
        _ = black_box((file.pool.utf16(index), file.pool.loadable_kind(index), file.pool.signature(index)));
    }
    decode(file.attributes, &file.pool);
    file.fields.iter().chain(&file.methods).for_each(|member| decode(member.attributes, &file.pool));
});

fn decode(attributes: Attributes, pool: &ConstantPool) {
    _ = black_box((
        attributes.annotations(pool).count(),
        attributes.bootstrap_methods(pool),
        attributes.enclosing_method(pool),
        attributes.inner_classes(pool),
        attributes.method_parameters(pool),
        attributes.record_components(pool),
    ));
    let Ok(Some(code)) = attributes.code(pool) else { return };
    if let Some((last, _)) = code.instructions().flatten().last() {
        black_box((code.listing(pool, last), code.line_number(pool, last), code.local_name(pool, 1, last)));
    }
}
