//! Methods whose analysis costs the product of their sizes. Each is answered in bounded time and memory.

use heapsmith_classfile::verify::{Failure, Hierarchy, verify};
use heapsmith_classfile::{ClassFile, Code, Flow, Signature};

const NOP: u8 = 0;
const ACONST_NULL: u8 = 1;
const ICONST_0: u8 = 3;
const IALOAD: u8 = 46;
const AALOAD: u8 = 50;
const RETURN: u8 = 177;
const ARRAYLENGTH: u8 = 190;
const ATHROW: u8 = 191;
const GOTO_NEXT: [u8; 3] = [167, 0, 3];
const SET_LAST_LOCAL: [u8; 5] = [ICONST_0, 196, 54, 0xff, 0xfe];
const TOO_COSTLY: &str = "too many branches, handlers and slots";

/// The one static method of a class, with as many locals and operands as there can be.
#[derive(Default)]
struct Method {
    code: Vec<u8>,
    /// Each is a start, an end and a target.
    handlers: Vec<[usize; 3]>,
    /// With none the class is old enough to have its types inferred.
    frames: Vec<Vec<u8>>,
}

fn numbers(values: &[usize]) -> Vec<u8> {
    values.iter().flat_map(|&value| u16::try_from(value).unwrap().to_be_bytes()).collect()
}

fn with_length(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_be_bytes(), body].concat()
}

impl Method {
    fn class_file(&self) -> Vec<u8> {
        let texts = ["Costly", "java/lang/Object", "run", "()V", "Code", "StackMapTable"];
        let pool = texts.map(|text| [&[1][..], &numbers(&[text.len()]), text.as_bytes()].concat()).concat();
        let handlers = Vec::from_iter(self.handlers.iter().flat_map(|&[from, to, at]| numbers(&[from, to, at, 0])));
        let stack_map = with_length(&[numbers(&[self.frames.len()]), self.frames.concat()].concat());
        let (limits, count) = (numbers(&[0xffff, 0xffff]), numbers(&[self.handlers.len()]));
        let code = [limits, with_length(&self.code), count, handlers, numbers(&[1, 6]), stack_map].concat();
        let header = numbers(&[0xcafe, 0xbabe, 0, if self.frames.is_empty() { 49 } else { 52 }, 9]);
        let (classes, members) = (vec![7, 0, 1, 7, 0, 2], numbers(&[0x21, 7, 8, 0, 0, 1, 0x9, 3, 4, 1, 5]));
        [header, pool, classes, members, with_length(&code), numbers(&[0])].concat()
    }

    fn verdict(&self) -> String {
        let bytes = self.class_file();
        let file = ClassFile::parse(&bytes).unwrap();
        file.check_format().unwrap();
        match verify(&file, &mut NoOtherClasses) {
            Ok(()) => "accepted".into(),
            Err(Failure::Rejected(cause)) => cause,
            Err(other) => panic!("{other:?}"),
        }
    }

    fn with_code<T>(&self, inspect: impl FnOnce(&ClassFile, &Code) -> T) -> T {
        let bytes = self.class_file();
        let file = ClassFile::parse(&bytes).unwrap();
        inspect(&file, &file.code(file.methods[0].attributes).unwrap().unwrap())
    }

    /// Of a null that its last instruction but one finds.
    fn null_message(&self) -> String {
        let (signature, bci) = (Signature::parse("()V").unwrap(), self.code.len() as u16 - 2);
        self.with_code(|file, code| code.null_message(&file.pool, signature, false, bci).unwrap())
    }
}

fn method(parts: &[&[u8]]) -> Method {
    Method { code: parts.concat(), ..Method::default() }
}

struct NoOtherClasses;

impl Hierarchy for NoOtherClasses {
    type Error = ();

    fn is_interface(&mut self, _: &str) -> Result<bool, ()> {
        Err(())
    }

    fn ancestry(&mut self, _: &str) -> Result<Vec<String>, ()> {
        Err(())
    }

    fn is_foreign_protected(&mut self, _: &str, _: &str, _: &str) -> bool {
        false
    }
}

#[test]
fn many_frames_of_many_locals_are_refused_whether_inferred_or_declared() {
    let inferred = method(&[&SET_LAST_LOCAL, &GOTO_NEXT.repeat(2000), &[RETURN]]);
    assert!(inferred.verdict().contains(TOO_COSTLY));

    let all_unset = [&[255][..], &numbers(&[0, 0xffff]), &[0; 0xffff], &numbers(&[0])].concat();
    let frames = [vec![all_unset], vec![vec![0]; 5000]].concat();
    assert!(Method { frames, ..method(&[&[NOP; 5000], &[RETURN]]) }.verdict().contains(TOO_COSTLY));
}

#[test]
fn many_handlers_over_many_locals_are_refused() {
    let guarded = method(&[&SET_LAST_LOCAL, &[NOP; 2000], &[RETURN, ATHROW]]);
    assert!(Method { handlers: vec![[5, 2005, 2006]; 60_000], ..guarded }.verdict().contains(TOO_COSTLY));
}

#[test]
fn many_calls_of_a_subroutine_under_many_handlers_are_refused() {
    const CALLS: usize = 2000;
    let call = |index: usize| [&[168][..], &numbers(&[3 * (CALLS - index) + 1])].concat();
    let calls = Vec::from_iter((0..CALLS).flat_map(call));
    let (subroutine, end) = ([75, 169, 0, ATHROW], 3 * CALLS + 4);
    for (count, cause) in [(100, "too large"), (60_000, TOO_COSTLY)] {
        let handlers = vec![[end - 3, end, end]; count];
        assert!(Method { handlers, ..method(&[&calls, &[RETURN], &subroutine]) }.verdict().contains(cause));
    }
}

#[test]
fn locals_that_are_declared_and_never_set_cost_nothing() {
    let spacious = method(&[&GOTO_NEXT.repeat(20_000), &[RETURN]]);
    assert_eq!(spacious.verdict(), "accepted");
    let kinds = spacious.with_code(|file, code| {
        Flow::analyse(code, &file.pool, std::iter::empty()).unwrap().kinds_at(code, &file.pool, 60_000).unwrap()
    });
    assert_eq!(kinds.locals, [None; 0xffff]);
}

#[test]
fn a_full_method_with_a_new_local_at_each_branch_is_accepted() {
    let declare = |local| [&[ICONST_0, 196, 54][..], &numbers(&[local]), &[NOP; 2], &GOTO_NEXT].concat();
    let append_int = |local| [&[252][..], &numbers(&[if local == 0 { 10 } else { 9 }]), &[1]].concat();
    let code = Vec::from_iter((0..6500).flat_map(declare).chain([RETURN]));
    assert_eq!(
        Method { code, handlers: Vec::new(), frames: (0..6500).map(append_int).collect() }.verdict(),
        "accepted"
    );
}

#[test]
fn the_message_for_a_null_leaves_out_what_is_too_costly_to_spell() {
    let deep_stack = method(&[&[ACONST_NULL; 20_000], &[ARRAYLENGTH, RETURN]]);
    assert_eq!(deep_stack.null_message(), "Cannot read the array length");

    let nested = method(&[&[ACONST_NULL; 1001], &[ICONST_0], &[IALOAD; 1000], &[AALOAD, ARRAYLENGTH, RETURN]]);
    let message = nested.null_message();
    assert!(message.contains("[...]") && message.len() < 1000, "{message}");
}
