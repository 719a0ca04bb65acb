//! Initialising classes (JVMS 5.5).

use std::sync::atomic::Ordering;

use heapsmith_classfile::access;

use crate::model::{Class, Initialisation};
use crate::state::error::NO_CLASS_DEF_FOUND;
use crate::state::{Result, Thread, Thrown, throw};

impl Thread {
    /// Returns once the class is initialised, or at once if this thread is initialising it.
    #[inline]
    pub fn initialise(&mut self, class: &'static Class) -> Result<()> {
        if class.is_initialised() || class.initialiser.load(Ordering::Relaxed) == self.address() {
            return Ok(());
        }
        self.scope(|thread| thread.initialise_slowly(class))
    }

    #[inline(never)]
    fn initialise_slowly(&mut self, class: &'static Class) -> Result<()> {
        self.check_native_stack()?;
        self.link(class)?;
        let ((lock, changed), me) = (&self.vm.initialisation, self.address());
        let set = |state: Initialisation, initialiser| {
            class.initialiser.store(initialiser, Ordering::Relaxed);
            class.initialisation.store(state as u8, Ordering::Release);
        };
        let found = self.blocking(|| {
            let mut guard = lock.lock();
            changed.wait_while(&mut guard, |()| class.initialisation() == Initialisation::Running);
            let found = class.initialisation();
            if found == Initialisation::NotStarted {
                set(Initialisation::Running, me);
            }
            found
        });
        match found {
            Initialisation::Done => return Ok(()),
            Initialisation::Failed => return throw(NO_CLASS_DEF_FOUND, format!("Could not initialize class {class}")),
            Initialisation::NotStarted | Initialisation::Running => {}
        }
        let outcome =
            self.run_initialisers(class).inspect(|()| self.announce(class, crate::events::ClassStep::Initialised));
        let _guard = lock.lock();
        set(if outcome.is_ok() { Initialisation::Done } else { Initialisation::Failed }, 0);
        changed.notify_all();
        outcome
    }

    fn run_initialisers(&mut self, class: &'static Class) -> Result<()> {
        for field in class.fields.iter().filter(|field| field.is_static()) {
            if let Some(index) = field.attributes.index(&class.file.pool, "ConstantValue")? {
                let value = self.constant(class, index)?;
                self.write(self.static_field(field), field.basic_type, value);
            }
        }
        if !class.is_interface() {
            class.superclass.map_or(Ok(()), |superclass| self.initialise(superclass))?;
            self.initialise_interfaces(class, &mut Vec::new())?;
        }
        let Some(initialiser) = class.declared_method("<clinit>", "()V") else { return Ok(()) };
        self.call(initialiser, &[]).map(drop).map_err(|thrown| self.as_initialiser_error(thrown))
    }

    /// Those with default methods, each after its own superinterfaces.
    fn initialise_interfaces(&mut self, class: &'static Class, seen: &mut Vec<&'static Class>) -> Result<()> {
        self.check_native_stack()?;
        for interface in class.interfaces.iter() {
            if seen.contains(interface) {
                continue;
            }
            seen.push(interface);
            self.initialise_interfaces(interface, seen)?;
            if interface.methods.iter().any(|method| !method.has(access::ABSTRACT | access::STATIC)) {
                self.initialise(interface)?;
            }
        }
        Ok(())
    }

    fn as_initialiser_error(&mut self, thrown: Thrown) -> Thrown {
        let cause = self.catch(thrown);
        if self.is_a(cause, "java/lang/Error") {
            return self.rethrow(cause);
        }
        self.wrap("java/lang/ExceptionInInitializerError", cause)
    }
}
