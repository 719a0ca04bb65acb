//! `Module`: the VM's copy of the module graph, for access checks and for finding the boot loader's classes.

use super::table::natives;
use crate::memory::{CLASS_MODULE, KnownField, Object};
use crate::model::{Audience, Module};
use crate::state::{Local, Result, Thread, Thrown, throw};

static RECORD: KnownField = KnownField::new("java/lang/Module", "vmRecord");
static NAME: KnownField = KnownField::new("java/lang/Module", "name");
static LOADER: KnownField = KnownField::new("java/lang/Module", "loader");

natives! {
    "java/lang/Module" => {
        "defineModule0"(thread, module: Local, open: bool, version: Option<String>, location: Option<String>, packages: Local) => {
            let record = define(thread, module, open, packages)?;
            version.into_iter().for_each(|version| record.version.set(version));
            location.into_iter().for_each(|location| record.location.set(location))
        };
        "addReads0"(thread, from: Local, to: Option<Local>) => {
            record_of(thread, from).reads.lock().insert(to.map_or(Audience::Unnamed, |to| record_of(thread, to).audience()));
        };
        "addExports0"(thread, from: Local, package: String, to: Local) => export(thread, from, &package, record_of(thread, to).audience());
        "addExportsToAll0"(thread, from: Local, package: String) => export(thread, from, &package, Audience::Everyone);
        "addExportsToAllUnnamed0"(thread, from: Local, package: String) => export(thread, from, &package, Audience::Unnamed);
    }
    "jdk/internal/loader/BootLoader" => {
        "setBootLoaderUnnamedModule0"(thread, module: Local) => {
            thread.vm.boot_loader.unnamed_module.object.set(module.get(thread).keep_globally())
        };
        "getSystemPackageNames"(thread) => {
            let packages: std::collections::BTreeSet<_> = thread.vm.boot_loader.classes.lock().values().map(|class| class.package()).collect();
            thread.string_array(Vec::from_iter(packages.into_iter().filter(|package| boot_location(thread, package).is_some())))?
        };
        "getSystemPackageLocation"(thread, package: String) => boot_location(thread, &package);
    }
}

/// `None` for a package whose classes were all generated.
fn boot_location(thread: &Thread, package: &str) -> Option<String> {
    let in_module =
        thread.vm.boot_loader.packages.lock().get(package).and_then(|module| module.location.if_set().cloned());
    in_module.or_else(|| thread.vm.appended_packages.lock().get(package).cloned())
}

fn loader_of(thread: &Thread, module: Local) -> &'static crate::model::Loader {
    thread.loader_of(module.get(thread).field(&LOADER).reference().map(Object::keep))
}

fn record_of(thread: &Thread, module: Local) -> &'static Module {
    // SAFETY: only `define` writes the field.
    let named = unsafe { (module.get(thread).field(&RECORD).get::<i64>() as *const Module).as_ref() };
    named.unwrap_or_else(|| &loader_of(thread, module).unnamed_module)
}

fn export(thread: &Thread, from: Local, package: &str, to: Audience) {
    record_of(thread, from).exports.lock().entry(package.replace('.', "/")).or_default().push(to);
}

fn define(thread: &mut Thread, module: Local, open: bool, packages: Local) -> Result<&'static Module> {
    let (vm, loader) = (thread.vm, loader_of(thread, module));
    let (handle, object) = (thread.keep_in(loader.metaspace, module)?, module.get(thread));
    let name = object.field(&NAME).reference().ok_or_else(Thrown::null_pointer)?.text();
    let is_base = loader.is_boot() && name == "java.base";
    let record = if is_base { vm.java_base } else { loader.metaspace.arena.keep(Module::new(Some(name))) };
    let names: Vec<_> =
        packages.get(thread).references().flatten().map(|package| package.text().replace('.', "/")).collect();
    {
        let mut known = loader.packages.lock();
        if let Some((package, other)) = names.iter().find_map(|package| known.get_key_value(package)) {
            return throw(
                "java/lang/IllegalStateException",
                format!("Package {package} for {record} is already in another module, {other}"),
            );
        }
        if open {
            record.exports.lock().extend(names.iter().map(|package| (package.clone(), vec![Audience::Everyone])));
        }
        known.extend(names.into_iter().map(|package| (package, record)));
    }
    object.field(&RECORD).set(std::ptr::from_ref(record) as i64);
    record.object.set(handle);
    vm.named_modules.lock().push(record);
    if is_base {
        // Every class so far belongs to it, and was defined before it was.
        for class in vm.classes.lock().iter() {
            class.mirror.get(thread).field(&CLASS_MODULE).set_reference(Some(object));
        }
    }
    Ok(record)
}
