//! The one way from Rust back into Java.

use crate::model::Method;
use crate::state::error::NO_SUCH_METHOD;
use crate::state::{Local, Result, Thread, Thrown, Value};

impl Thread {
    /// Runs exactly this method. The receiver, if there is one, comes first.
    pub fn call(&mut self, method: &'static Method, arguments: &[Value]) -> Result<Value> {
        let slots = |argument: &Value| if matches!(argument, Value::Double(_)) { 2 } else { 1 };
        assert_eq!(arguments.iter().map(slots).sum::<usize>(), method.argument_slots.into(), "arguments of {method}");
        let mut slot = self.stack.free_slots();
        // SAFETY: there is room for any method's arguments, and the result has the method's type.
        unsafe {
            for argument in arguments {
                slot.write(self.slot_of(*argument));
                slot = slot.add(slots(argument));
            }
            let result = (self.vm.upcalls.invoke)(self, method)?;
            Ok(self.value_of(method.result, result))
        }
    }

    /// Runs what the receiver, which is the first argument, selects for this method.
    pub fn call_virtual(&mut self, method: &'static Method, arguments: &[Value]) -> Result<Value> {
        let class = arguments[0].object()?.get(self).class();
        self.call(class.select(method).ok_or_else(|| Thrown::does_not_implement(class, method.class))?, arguments)
    }

    /// Calls an instance method by name.
    pub fn send(&mut self, receiver: Local, name: &str, descriptor: &str, arguments: &[Value]) -> Result<Value> {
        let class = receiver.get(self).class();
        let missing = || Thrown::new(NO_SUCH_METHOD, format!("{class}.{name}{descriptor}"));
        self.call(class.find_method(name, descriptor).ok_or_else(missing)?, &[&[receiver.into()], arguments].concat())
    }
}
