//! The verifier gives a verdict on any well-formed class, and the analyses that trust it hold on what it accepts.
#![no_main]

use std::hint::black_box;

use heapsmith_classfile::verify::{Hierarchy, verify};
use heapsmith_classfile::{ClassFile, Flow, Kind, Member, Signature, access};

/// A world in which a name's length decides all, so that mutations reach every answer.
struct Invented;

impl Hierarchy for Invented {
    type Error = ();

    fn is_interface(&mut self, class: &str) -> Result<bool, ()> {
        if class.len() == 1 { Err(()) } else { Ok(!class.len().is_multiple_of(4)) }
    }

    fn ancestry(&mut self, class: &str) -> Result<Vec<String>, ()> {
        Ok([class, "java/lang/Throwable", "java/lang/Object"].map(String::from).into())
    }

    fn is_foreign_protected(&mut self, _class: &str, name: &str, _descriptor: &str) -> bool {
        name.len() == 5
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(mut file) = ClassFile::parse(bytes) else { return };
    if file.check_format().is_err() {
        return;
    }
    // The second round infers types and inlines subroutines, which classes from today's compilers never need.
    for version in [file.major_version, 49] {
        file.major_version = version;
        if verify(&file, &mut Invented).is_ok() {
            file.methods.iter().for_each(|method| analyse(&file, method));
        }
    }
});

fn analyse(file: &ClassFile, method: &Member) {
    let Some(code) = file.code(method.attributes).expect("verified code decodes") else { return };
    let signature = file.pool.utf8(method.descriptor).ok().and_then(Signature::parse).expect("the format was checked");
    let has_receiver = method.access & access::STATIC == 0 && file.pool.utf8(method.name) != Ok("<clinit>");
    let parameters = has_receiver.then_some(Kind::Reference).into_iter().chain(signature.parameter_kinds());
    Flow::analyse(&code, &file.pool, parameters).expect("verified code has kinds");
    let messages = code
        .instructions()
        .flatten()
        .filter_map(|(bci, _)| code.null_message(&file.pool, signature, has_receiver, bci));
    black_box(messages.take(3).count());
}
