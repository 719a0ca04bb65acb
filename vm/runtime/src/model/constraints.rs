//! Loading constraints (JVMS 5.3.4): sets of loaders that must give the same class for a name.

use rustc_hash::FxHashMap;

use super::{Class, Loader};

type Group = Vec<&'static Loader>;

#[derive(Default)]
pub struct Constraints(FxHashMap<String, Vec<Group>>);

fn has(group: &Group, loader: &Loader) -> bool {
    group.iter().any(|&member| std::ptr::eq(member, loader))
}

impl Constraints {
    /// Joins the two loaders' groups, unless these have loaded different classes.
    pub fn equate(&mut self, name: &str, first: &'static Loader, second: &'static Loader) -> bool {
        let groups = self.0.entry(name.into()).or_default();
        if groups.iter().any(|group| has(group, first) && has(group, second)) {
            return true;
        }
        let [mut larger, mut smaller] = [first, second].map(|loader| {
            groups.iter().position(|group| has(group, loader)).map_or(vec![loader], |index| groups.swap_remove(index))
        });
        if larger.len() < smaller.len() {
            std::mem::swap(&mut larger, &mut smaller);
        }
        let [one, other] = [&larger, &smaller].map(|group| group.iter().find_map(|loader| loader.loaded(name)));
        let agree = one.zip(other).is_none_or(|(one, other)| one == other);
        if agree {
            larger.append(&mut smaller);
        }
        groups.extend([larger, smaller].into_iter().filter(|group| group.len() > 1));
        agree
    }

    pub fn allows(&self, loader: &Loader, class: &Class) -> bool {
        let group = self.0.get(class.name).into_iter().flatten().find(|group| has(group, loader));
        group.into_iter().flatten().find_map(|other| other.loaded(class.name)).is_none_or(|other| other == class)
    }

    /// Forgets the loaders that are `dead`.
    pub fn forget(&mut self, dead: impl Fn(&Loader) -> bool) {
        self.0.retain(|_, groups| {
            groups.iter_mut().for_each(|group| group.retain(|loader| !dead(loader)));
            groups.retain(|group| group.len() > 1);
            !groups.is_empty()
        });
    }
}
