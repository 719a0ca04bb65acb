//! Linking (JVMS 5.4): verifying a class, and making sure that loaders agree on the types that they share (5.3.4).

use std::sync::atomic::Ordering;

use heapsmith_classfile::descriptor::class_name_in;
use heapsmith_classfile::verify::{Failure, Hierarchy, verify};
use heapsmith_classfile::{BasicType, Signature, access};

use super::access_control::is_generated_accessor;
use crate::events::{ClassStep, Event};
use crate::model::{Class, Loader, Method};
use crate::state::error::{LINKAGE, VERIFY};
use crate::state::{Result, Thread, Thrown, throw};

/// The other classes, as the one under verification names them.
struct Neighbours<'t> {
    thread: &'t mut Thread,
    class: &'static Class,
}

impl Neighbours<'_> {
    fn load(&mut self, name: &str) -> Result<&'static Class> {
        if self.class.file.name() == Ok(name) {
            Ok(self.class)
        } else {
            self.thread.load_class(self.class.loader, name)
        }
    }
}

impl Hierarchy for Neighbours<'_> {
    type Error = Thrown;

    fn is_interface(&mut self, class: &str) -> Result<bool> {
        self.load(class).map(Class::is_interface)
    }

    fn ancestry(&mut self, class: &str) -> Result<Vec<String>> {
        self.load(class)?.ancestry().map(|ancestor| Ok(ancestor.file.name()?.into())).collect()
    }

    fn is_foreign_protected(&mut self, class: &str, name: &str, descriptor: &str) -> bool {
        let superclass = self.class.ancestry().skip(1).find(|ancestor| ancestor.name == class);
        let member = superclass.and_then(|superclass| match descriptor.starts_with('(') {
            true => superclass.find_method(name, descriptor).map(|method| (method.class, method.access)),
            false => superclass.find_field(name, descriptor).map(|field| (field.class, field.access)),
        });
        member.is_some_and(|(owner, flags)| flags & access::PROTECTED != 0 && !owner.shares_package_with(self.class))
    }
}

impl Thread {
    pub(super) fn announce(&self, class: &Class, step: ClassStep) {
        if !class.loader.is_boot() {
            self.vm.emit(|| Event::Class { step, name: class.to_string(), loader: self.describe_loader(class.loader) });
        }
    }

    /// Whether a class of this loader has its format checked and its bytecode verified.
    pub(super) fn distrusts(&self, loader: &Loader) -> bool {
        let settings = &self.vm.options.runtime;
        if loader.is_boot() { settings.verify_boot_classes } else { settings.verify }
    }

    /// Links a class and its supertypes. A class that fails is tried again, and fails again, each time.
    pub fn link(&mut self, class: &'static Class) -> Result<()> {
        if class.linked.load(Ordering::Acquire) {
            return Ok(());
        }
        self.check_native_stack()?;
        class.superclass.iter().chain(class.interfaces).try_for_each(|supertype| self.link(supertype))?;
        if self.distrusts(class.loader) && !is_generated_accessor(class) && !class.file.methods.is_empty() {
            verify(class.file, &mut Neighbours { thread: self, class }).map_err(|failure| match failure {
                Failure::Rejected(cause) => Thrown::new(VERIFY, cause),
                Failure::Malformed(error) => error.into(),
                Failure::Hierarchy(thrown) => thrown,
            })?;
        }
        if !class.loader.is_boot() && !class.is_interface() {
            self.constrain_overrides(class)?;
        }
        if !class.linked.swap(true, Ordering::AcqRel) {
            self.announce(class, ClassStep::Linked);
        }
        Ok(())
    }

    fn constrain_overrides(&self, class: &'static Class) -> Result<()> {
        let inherited = class.superclass.iter().flat_map(|superclass| superclass.vtable.iter().copied());
        let implemented = class.all_interfaces.iter().flat_map(|interface| interface.methods.iter());
        let mut pairs = inherited.chain(implemented).filter_map(|old: &Method| Some((old, class.select(old)?)));
        pairs.try_for_each(|(old, new)| self.constrain(new.class, old.class, old.name, old.descriptor))
    }

    /// Requires that the loaders of two classes mean the same by each class name in a member's descriptor.
    pub(super) fn constrain(&self, user: &Class, owner: &Class, member: &str, descriptor: &'static str) -> Result<()> {
        if std::ptr::eq(user.loader, owner.loader) {
            return Ok(());
        }
        let signature = Signature::parse(descriptor);
        let types = signature
            .iter()
            .flat_map(|signature| signature.parameters())
            .chain([signature.map_or(descriptor, |it| it.result)]);
        let elements = types
            .map(|named| named.trim_start_matches('['))
            .filter(|named| BasicType::of(named) == BasicType::Reference);
        // Only the JDK's own loaders may define these.
        for name in elements.map(class_name_in).filter(|name| !name.starts_with("java/")) {
            if !self.vm.constraints.lock().equate(name, user.loader, owner.loader) {
                let (first, second) = (self.describe_loader(user.loader), self.describe_loader(owner.loader));
                let cause = format!(
                    "loader constraint violation: {user} of loader {first} and {owner} of loader {second} have different \
                     Class objects for the type {} used in the signature of {member}",
                    name.replace('/', ".")
                );
                return throw(LINKAGE, cause);
            }
        }
        Ok(())
    }

    /// Notes that `loader` gives `class` for its name, unless it has another already, which is then the result.
    pub(super) fn record_class(&self, loader: &'static Loader, class: &'static Class) -> Result<&'static Class> {
        let mut constraints = self.vm.constraints.lock();
        if loader.loaded(class.name).is_none() && !constraints.admit(loader, class) {
            return Err(self.conflict(loader, class));
        }
        Ok(loader.classes.lock().entry(class.name).or_insert(class))
    }

    /// Refuses a new class early if it is bound to break a constraint.
    pub(super) fn check_constraints(&self, class: &Class) -> Result<()> {
        let Class { loader, name, hidden, .. } = *class;
        let is_taken = !hidden && self.vm.constraints.lock().is_settled(loader, name) && loader.loaded(name).is_none();
        if is_taken { Err(self.conflict(loader, class)) } else { Ok(()) }
    }

    fn conflict(&self, loader: &Loader, class: &Class) -> Thrown {
        let (loader, cause) =
            (self.describe_loader(loader), "A different class with the same name was previously loaded");
        Thrown::new(
            LINKAGE,
            format!("loader constraint violation: loader {loader} wants to load class {class}. {cause}"),
        )
    }
}
