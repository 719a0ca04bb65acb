//! Loading constraints (JVMS 5.3.4): sets of loaders that must give the same class for a name.
//!
//! The many loaders that share one parent's class all join one set, so no operation may look through a set's members.

use rustc_hash::FxHashMap;

use super::{Class, Loader};

#[derive(Default)]
struct Group {
    loaders: Vec<&'static Loader>,
    /// What those of them give that have loaded the name.
    class: Option<&'static Class>,
}

/// The groups of one name.
#[derive(Default)]
struct Partition {
    groups: Vec<Group>,
    /// By a loader's address.
    index_of: FxHashMap<usize, usize>,
}

#[derive(Default)]
pub struct Constraints(FxHashMap<String, Partition>);

fn key(loader: &Loader) -> usize {
    std::ptr::from_ref(loader) as usize
}

impl Partition {
    /// A loader that is in no group gets one of its own.
    fn find(&mut self, name: &str, loader: &'static Loader) -> usize {
        *self.index_of.entry(key(loader)).or_insert_with(|| {
            self.groups.push(Group { loaders: vec![loader], class: loader.loaded(name) });
            self.groups.len() - 1
        })
    }

    fn equate(&mut self, name: &str, first: &'static Loader, second: &'static Loader) -> bool {
        let mut indices = [first, second].map(|loader| self.find(name, loader));
        indices.sort_by_key(|&index| self.groups[index].loaders.len());
        let Ok([smaller, larger]) = self.groups.get_disjoint_mut(indices) else { return true };
        let agree = smaller.class.zip(larger.class).is_none_or(|(one, other)| one == other);
        if agree {
            let Group { loaders, class } = std::mem::take(smaller);
            self.index_of.extend(loaders.iter().map(|loader| (key(loader), indices[1])));
            larger.loaders.extend(loaders);
            larger.class = larger.class.or(class);
        }
        agree
    }
}

impl Constraints {
    /// Joins the two loaders' groups, unless these have loaded different classes.
    pub fn equate(&mut self, name: &str, first: &'static Loader, second: &'static Loader) -> bool {
        self.0.entry(name.into()).or_default().equate(name, first, second)
    }

    fn group_of(&mut self, loader: &Loader, name: &str) -> Option<&mut Group> {
        let partition = self.0.get_mut(name)?;
        partition.groups.get_mut(*partition.index_of.get(&key(loader))?)
    }

    /// Whether the loader's group gives a class for the name.
    pub fn is_settled(&mut self, loader: &Loader, name: &str) -> bool {
        self.group_of(loader, name).is_some_and(|group| group.class.is_some())
    }

    /// Notes that the loader gives this class from now on, unless its group gives another.
    pub fn admit(&mut self, loader: &Loader, class: &'static Class) -> bool {
        self.group_of(loader, class.name).is_none_or(|group| *group.class.get_or_insert(class) == class)
    }

    /// Forgets the loaders that are `dead`.
    pub fn forget(&mut self, dead: impl Fn(&Loader) -> bool) {
        self.0.retain(|name, partition| {
            for mut group in std::mem::take(partition).groups {
                group.loaders.retain(|loader| !dead(loader));
                group.loaders.windows(2).for_each(|pair| _ = partition.equate(name, pair[0], pair[1]));
            }
            !partition.groups.is_empty()
        });
    }
}
