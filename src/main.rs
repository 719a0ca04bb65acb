//! The `heapsmith` command.

use heapsmith_gc::{Heap, Settings};
use heapsmith_runtime::{AssertionScope, Main, Options};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut settings = Settings::default();
    let (mut properties, mut assertions, mut stack_size) = (Vec::new(), Vec::new(), Options::DEFAULT_STACK_SIZE);
    let mut arguments = std::env::args().skip(2);
    let mut jit = heapsmith_jit::JitSettings::default();
    let main = loop {
        let argument = arguments.next().ok_or("no main class")?;
        match argument.split_at_checked(4) {
            Some(("-Xmx", size)) => settings.heap.max = Some(size.parse()?),
            Some(("-Xms", size)) => settings.heap.initial = Some(size.parse()?),
            Some(("-Xss", size)) => stack_size = size.parse::<heapsmith_gc::ByteSize>()?.0,
            Some(("-jar", _)) => break Main::Jar(arguments.next().ok_or("no jar")?),
            _ if argument == "-Xint" => jit.mode = heapsmith_jit::Mode::Interpreted,
            _ if argument == "-cp" => properties.push(("java.class.path".into(), arguments.next().ok_or("no path")?)),
            _ if argument == "-ea" => assertions.push((AssertionScope::Application, true)),
            _ => match argument.strip_prefix("-D").map(|property| property.split_once('=').unwrap_or((property, ""))) {
                Some((key, value)) => properties.push((key.into(), value.into())),
                None => break Main::Class(argument),
            },
        }
    };
    let options = Options {
        jdk: std::env::var("JAVA_HOME")?.into(),
        main,
        arguments: arguments.collect(),
        properties,
        assertions,
        vm_arguments: Vec::new(),
        stack_size,
        jit,
        escape: Default::default(),
        at_exit: Box::new(|_| {}),
    };
    match heapsmith_runtime::run(options, Heap::new(&settings)?)? {}
}
