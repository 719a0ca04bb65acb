//! Which classes have their assertions enabled, by `-ea` and its kin.

use heapsmith_classfile::BasicType;

use super::table::natives;
use crate::memory::KnownField;
use crate::model::Class;
use crate::options::AssertionScope;
use crate::state::{Local, Result, Thread};

natives! {
    "java/lang/Class" => {
        "desiredAssertionStatus0"(thread, class: &'static Class) => assertions_enabled(thread, class);
    }
    "java/lang/ClassLoader" => {
        "retrieveDirectives"(thread) => assertion_directives(thread)?;
    }
}

/// The most specific option counts, and among equals the last.
fn assertions_enabled(thread: &Thread, class: &Class) -> bool {
    let (name, package) = (class.to_string(), class.package().replace('/', "."));
    let specificity = |scope: &AssertionScope| match scope {
        AssertionScope::Application => (!class.loader.is_boot()).then_some(0),
        AssertionScope::System => class.loader.is_boot().then_some(0),
        AssertionScope::Package(outer) => {
            (package == *outer || package.starts_with(&format!("{outer}."))).then_some(1 + outer.len())
        }
        AssertionScope::Class(wanted) => (*wanted == name).then_some(usize::MAX),
    };
    let matching =
        thread.vm.options.assertions.iter().filter_map(|(scope, enabled)| Some((specificity(scope)?, *enabled)));
    matching.max_by_key(|&(specificity, _)| specificity).is_some_and(|(_, enabled)| enabled)
}

fn assertion_directives(thread: &mut Thread) -> Result<Local> {
    const CLASS: &str = "java/lang/AssertionStatusDirectives";
    static CLASSES: [KnownField; 2] = [KnownField::new(CLASS, "classes"), KnownField::new(CLASS, "classEnabled")];
    static PACKAGES: [KnownField; 2] = [KnownField::new(CLASS, "packages"), KnownField::new(CLASS, "packageEnabled")];
    static DEFAULT: KnownField = KnownField::new(CLASS, "deflt");
    let directives = thread.construct(CLASS, "()V", &[])?;
    let (mut classes, mut packages) = (Vec::new(), Vec::new());
    for (scope, enabled) in &thread.vm.options.assertions {
        match scope {
            AssertionScope::Class(name) => classes.push((name, *enabled)),
            AssertionScope::Package(name) => packages.push((name, *enabled)),
            AssertionScope::Application => directives.get(thread).field(&DEFAULT).set(*enabled),
            AssertionScope::System => {}
        }
    }
    for (fields, options) in [(&CLASSES, classes), (&PACKAGES, packages)] {
        let (names, enabled): (Vec<_>, Vec<_>) = options.into_iter().unzip();
        let arrays = [thread.string_array(names)?, thread.new_primitive_array(BasicType::Boolean, &enabled)?];
        fields.iter().zip(arrays).for_each(|(field, array)| directives.get(thread).field(field).set_local(array));
    }
    Ok(directives)
}
