//! Names the way in which an object gets out, for both kinds of escape analysis.

use heapsmith_heap_layout::Storage;

use crate::host::Host;
use crate::ir::{Call, Callee, Escape, Graph, Location, Operation, Order, Value};

/// Why an input of this node needs an address.
pub fn escape_through(graph: &Graph, host: &dyn Host, node: Value) -> Escape {
    match graph[node].operation {
        Operation::Call(Call { callee: Callee::Direct(method), .. })
            if host.method(method).class_name == "java/lang/Thread" =>
        {
            Escape::Published
        }
        Operation::Call(Call { callee: Callee::Direct(method), .. }) => Escape::Passed(Some(method)),
        Operation::Call(_) => Escape::Passed(None),
        Operation::Store(access) | Operation::Exchange(access) | Operation::CompareAndExchange(access) => {
            // Static fields are those of an object that passes for a plain `Object`.
            let holds_statics = |object| host.class(host.class_of(object)).name == "java/lang/Object";
            match graph[graph[node].inputs[0]].operation {
                Operation::Object(object) if access.location != Location::Element && holds_statics(object) => {
                    Escape::StoredInStatic
                }
                _ if access.order != Order::Plain && access.storage == Storage::Reference => Escape::Published,
                _ => Escape::Stored,
            }
        }
        Operation::New { .. } | Operation::NewArray { .. } => Escape::Stored,
        Operation::MonitorEnter | Operation::MonitorExit => Escape::Locked,
        Operation::Select(_) => Escape::Merged,
        _ => Escape::Addressed,
    }
}
