//! The threads that share a pause's work. The thread that stopped the world is one of them.

use std::time::Duration;

use cpu_time::ThreadTime;
use parking_lot::Mutex;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::SettingsError;

pub struct Workers {
    pool: Option<ThreadPool>,
    /// The processor time of the pool's threads, since it was last taken.
    worked: Mutex<Duration>,
}

impl Workers {
    pub fn new(count: usize) -> Result<Workers, SettingsError> {
        let start =
            || ThreadPoolBuilder::new().num_threads(count - 1).thread_name(|index| format!("gc {index}")).build();
        let refusal = |error| SettingsError::new("gc.threads", format!("cannot start so many: {error}"));
        Ok(Workers { pool: (count > 1).then(start).transpose().map_err(refusal)?, worked: Mutex::default() })
    }

    pub fn take_cpu_time(&self) -> Duration {
        std::mem::take(&mut self.worked.lock())
    }

    pub fn count(&self) -> usize {
        1 + self.pool.as_ref().map_or(0, ThreadPool::current_num_threads)
    }

    /// Works on all the states at once. There are at most [`Workers::count`] of them.
    pub fn each<S: Send>(&self, states: &mut [S], work: impl Fn(&mut S) + Sync) {
        match (states, &self.pool) {
            ([first, others @ ..], Some(pool)) if !others.is_empty() => pool.in_place_scope(|scope| {
                for state in others {
                    scope.spawn(|_| {
                        let start = ThreadTime::now();
                        work(state);
                        *self.worked.lock() += start.elapsed();
                    });
                }
                work(first);
            }),
            (states, _) => states.iter_mut().for_each(work),
        }
    }
}
