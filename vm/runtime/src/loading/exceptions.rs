//! Between [`Thrown`] and exception objects.

use crate::memory::KnownField;
use crate::state::error::{HEAP_IS_FULL, METASPACE_IS_FULL, OUT_OF_MEMORY, Raised, STACK_OVERFLOW};
use crate::state::{Local, Result, Thread, Thrown};

static MESSAGE: KnownField = KnownField::new("java/lang/Throwable", "detailMessage");
static CAUSE: KnownField = KnownField::new("java/lang/Throwable", "cause");

impl Thread {
    /// The exception's object, which is made now if need be. It is no longer pending.
    pub fn catch(&mut self, thrown: Thrown) -> Local {
        self.make_pending(thrown);
        // SAFETY: the word is a root.
        unsafe { self.object(self.state.exception.take() as u64) }.expect("an exception is pending").keep()
    }

    pub fn rethrow(&self, exception: Local) -> Thrown {
        self.state.exception.set(exception.get(self).to_slot() as usize);
        Thrown::Pending
    }

    /// Puts the exception's object in the thread's `exception`. If making it fails, that failure takes its place.
    pub fn make_pending(&mut self, thrown: Thrown) {
        let Thrown::Raised(raised) = thrown else { return };
        self.scope(|thread| {
            let (class, message) = (raised.class, raised.message.as_deref());
            if let (OUT_OF_MEMORY, Some(message @ (HEAP_IS_FULL | METASPACE_IS_FULL))) = (class, message) {
                (thread.vm.upcalls.on_out_of_memory)(thread, message);
            }
            let made = match class {
                OUT_OF_MEMORY | STACK_OVERFLOW => thread.new_error_without_java(class, message).or_else(|failure| {
                    let spare = thread.vm.spare_out_of_memory.if_set().ok_or(failure)?;
                    Ok(spare.get(thread).keep())
                }),
                _ => thread.new_exception(class, message),
            };
            match made {
                Ok(exception) => drop(thread.rethrow(exception)),
                Err(Thrown::Raised(failure)) if thread.vm.spare_out_of_memory.if_set().is_none() => {
                    abandon_boot(&failure)
                }
                Err(failure) => thread.make_pending(failure),
            }
        });
    }

    fn new_exception(&mut self, class: &str, message: Option<&str>) -> Result<Local> {
        let message = message.map(|message| self.new_string(message)).transpose()?;
        match message {
            Some(message) => self.construct(class, "(Ljava/lang/String;)V", &[message.into()]),
            None => self.construct(class, "()V", &[]),
        }
    }

    /// Runs no constructor, since there may be no stack for one.
    fn new_error_without_java(&mut self, class: &str, message: Option<&str>) -> Result<Local> {
        let error = self.new_bare_error(class, message)?;
        self.fill_in_stack_trace(error).map(|()| error)
    }

    fn new_bare_error(&mut self, class: &str, message: Option<&str>) -> Result<Local> {
        let class = self.load_class(self.vm.boot_loader, class)?;
        let error = self.new_object(class)?;
        let message = message.map(|message| self.new_string(message)).transpose()?;
        error.get(self).field(&MESSAGE).set_local(message);
        Ok(error)
    }

    /// Readies what must be thrown when there is no stack or heap left to ready it with.
    pub fn prepare_for_exhaustion(&mut self) -> Result<()> {
        self.boot_class(STACK_OVERFLOW)?;
        self.boot_class(OUT_OF_MEMORY)?;
        let spare = self.new_bare_error(OUT_OF_MEMORY, Some(HEAP_IS_FULL))?;
        self.vm.spare_out_of_memory.set(spare.get(self).keep_globally());
        Ok(())
    }

    /// Whether the object is an instance of the boot class with this name.
    pub fn is_a(&self, object: Local, class: &str) -> bool {
        object.get(self).class().ancestry().any(|ancestor| ancestor.name == class && ancestor.loader.is_boot())
    }

    /// Drops the exception if it is an instance of the boot class with this name.
    pub fn ignore(&mut self, class: &str, thrown: Thrown) -> Result<()> {
        let exception = self.catch(thrown);
        if self.is_a(exception, class) { Ok(()) } else { Err(self.rethrow(exception)) }
    }

    pub fn set_cause(&self, exception: Local, cause: Local) {
        exception.get(self).field(&CAUSE).set_local(cause);
    }

    /// An exception of `class`, whose constructor takes the cause.
    pub fn wrap(&mut self, class: &str, cause: Local) -> Thrown {
        self.construct(class, "(Ljava/lang/Throwable;)V", &[cause.into()])
            .map_or_else(|failure| failure, |outer| self.rethrow(outer))
    }

    /// The class and message of an exception and its causes, found without running Java code.
    pub fn describe(&self, exception: Local) -> String {
        const MAX_CAUSES: usize = 8;
        let cause =
            |&outer: &_| crate::memory::Object::field(outer, &CAUSE).reference().filter(|&cause| cause != outer);
        let lines = std::iter::successors(Some(exception.get(self)), cause).take(MAX_CAUSES).map(|exception| {
            let message = exception.field(&MESSAGE).reference().map(|message| format!(": {}", message.text()));
            format!("{}{}", exception.class(), message.unwrap_or_default())
        });
        lines.collect::<Vec<_>>().join("\nCaused by: ")
    }
}

/// Ends the process because of an error that came before the VM could make exceptions.
fn abandon_boot(error: &Raised) -> ! {
    match (error.class, error.message.as_deref().unwrap_or_default()) {
        (OUT_OF_MEMORY, _) => crate::notice!("heapsmith: the heap is too small to start the JDK; raise -Xmx"),
        (class, message) => crate::notice!("heapsmith: the JDK could not be started: {class}: {message}"),
    }
    std::process::exit(1)
}
