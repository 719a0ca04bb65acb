//! The threads that share a pause's work. The thread that stopped the world is one of them.

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::SettingsError;

pub struct Workers(Option<ThreadPool>);

impl Workers {
    pub fn new(count: usize) -> Result<Workers, SettingsError> {
        let start =
            || ThreadPoolBuilder::new().num_threads(count - 1).thread_name(|index| format!("gc {index}")).build();
        let pool = (count > 1).then(start).transpose();
        pool.map(Workers).map_err(|error| SettingsError::new("gc.threads", format!("cannot start so many: {error}")))
    }

    pub fn count(&self) -> usize {
        1 + self.0.as_ref().map_or(0, ThreadPool::current_num_threads)
    }

    /// Works on all the states at once. There are at most [`Workers::count`] of them.
    pub fn each<S: Send>(&self, states: &mut [S], work: impl Fn(&mut S) + Sync) {
        match (states, &self.0) {
            ([first, others @ ..], Some(pool)) if !others.is_empty() => pool.in_place_scope(|scope| {
                others.iter_mut().for_each(|state| scope.spawn(|_| work(state)));
                work(first);
            }),
            (states, _) => states.iter_mut().for_each(work),
        }
    }
}
