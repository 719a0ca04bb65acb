//! The VM's records of loaders, classes, fields and methods. Data only: what acts on it lives in the layers above.

mod arena;
mod body;
mod class;
mod constraints;
mod elementary;
mod field;
mod global;
mod link;
mod loader;
mod member_lookup;
mod metaspace;
mod method;
mod profile;

pub use arena::{Arena, Late};
pub use body::Body;
pub use class::{Class, ClassKind, Initialisation, package_of};
pub use constraints::Constraints;
pub use elementary::elementary;
pub use field::{Field, storage_of};
pub use global::{Global, GlobalTable};
pub use link::Link;
pub use loader::{Audience, Loader, Module};
pub use metaspace::Metaspace;
pub use method::{Behaviour, Dispatch, Hints, Method, selector};
pub use profile::{Site, SwitchTable};
