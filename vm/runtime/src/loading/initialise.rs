//! Initialising classes (JVMS 5.5).

use std::sync::atomic::Ordering;

use heapsmith_classfile::access;

use crate::events::ClassStep;
use crate::model::{Class, Initialisation};
use crate::state::error::NO_CLASS_DEF_FOUND;
use crate::state::{Result, Thread, Thrown};

const INITIALISER_ERROR: &str = "java/lang/ExceptionInInitializerError";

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
            Initialisation::Failed => return Err(self.earlier_failure(class)),
            Initialisation::NotStarted | Initialisation::Running => {}
        }
        let outcome = self.run_initialisers(class).map_err(|thrown| self.as_initialiser_error(class, thrown));
        if outcome.is_ok() {
            self.announce(class, ClassStep::Initialised);
        }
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
        self.call(initialiser, &[]).map(drop)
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

    /// Its cause says what went wrong the first time, which may have been caught and never shown.
    fn earlier_failure(&mut self, class: &'static Class) -> Thrown {
        let error = self.catch(Thrown::new(NO_CLASS_DEF_FOUND, format!("Could not initialize class {class}")));
        if let Some(failure) = class.failure.get().filter(|_| self.is_a(error, NO_CLASS_DEF_FOUND)) {
            let cause = self.catch(Thrown::new(INITIALISER_ERROR, failure));
            self.set_cause(error, cause);
        }
        self.rethrow(error)
    }

    fn as_initialiser_error(&mut self, class: &'static Class, thrown: Thrown) -> Thrown {
        let cause = self.catch(thrown);
        let (thread, what) = (std::thread::current(), self.describe(cause));
        let first_line = what.split("\nCaused by: ").next().unwrap_or_default();
        let failure = format!("Exception {first_line} [in thread \"{}\"]", thread.name().unwrap_or_default());
        class.failure.get_or_init(|| class.metaspace.arena.keep(failure));
        if self.is_a(cause, "java/lang/Error") {
            return self.rethrow(cause);
        }
        self.wrap(INITIALISER_ERROR, cause)
    }
}
