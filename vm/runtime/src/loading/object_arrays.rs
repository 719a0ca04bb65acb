//! Arrays of objects that Rust code fills for Java.

use crate::model::{Class, Loader};
use crate::state::{Local, Result, Thread};

impl Thread {
    /// An array of the boot class `element`, with what `make` gives for each item.
    pub fn array_from<T, E: Into<Option<Local>>>(
        &mut self,
        element: &str,
        items: impl IntoIterator<Item = T>,
        mut make: impl FnMut(&mut Thread, T) -> Result<E>,
    ) -> Result<Local> {
        let items = Vec::from_iter(items);
        let element = self.load_class(self.vm.boot_loader, element)?;
        let class = self.array_of(element)?;
        let array = self.new_array(class, items.len() as i32)?;
        for (index, item) in items.into_iter().enumerate() {
            self.scope(|thread| make(thread, item).map(|value| array.get(thread).element(index).set_local(value)))?;
        }
        Ok(array)
    }

    pub fn mirror_array(&mut self, classes: impl IntoIterator<Item = &'static Class>) -> Result<Local> {
        self.array_from("java/lang/Class", classes, |thread, class| Ok(thread.mirror(class)))
    }

    /// The mirrors of the types that these descriptors name.
    pub fn type_array<'a>(&mut self, loader: &'static Loader, types: impl Iterator<Item = &'a str>) -> Result<Local> {
        let classes: Result<Vec<_>> = types.map(|descriptor| self.load_type(loader, descriptor)).collect();
        self.mirror_array(classes?)
    }

    pub fn string_array(&mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Local> {
        self.array_from("java/lang/String", texts, |thread, text| thread.new_string(text.as_ref()))
    }
}
