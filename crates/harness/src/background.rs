//! Work that may outlast its call, and runs on a thread of the server.
//!
//! A fetch or an upload needs the server's keys, which a job's process does not get. A mode solve is
//! over sooner than a job starts. Such work ends with the server.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::Thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use crate::call::Call;

/// New work is awaited this long even by a caller that will not wait, since most of it is brief.
const LEAST_WAIT: Duration = Duration::from_secs(2);

/// The pieces of work of one kind, by name.
pub struct Background<T> {
    tasks: Mutex<HashMap<String, Arc<Task<T>>>>,
}

/// What a piece of work and the calls that wait for it tell each other.
pub struct Control<T> {
    is_cancelled: AtomicBool,
    progress: Mutex<(f64, String)>,
    /// The answer for a call that cannot wait any longer.
    interim: Mutex<T>,
}

struct Task<T> {
    started: Instant,
    control: Control<T>,
    outcome: OnceLock<Result<T, String>>,
    /// The threads of the calls that wait for the outcome.
    waiters: Mutex<Vec<Thread>>,
}

impl<T> Default for Background<T> {
    fn default() -> Self {
        Self {
            tasks: Mutex::default(),
        }
    }
}

impl<T: Clone + Send + Sync + 'static> Background<T> {
    /// Starts `work`, unless work of this `name` is running or no call has had its outcome yet.
    /// `activity` is its first progress, and `interim` the answer until it ends.
    pub fn start(
        &self,
        name: &str,
        activity: &str,
        interim: T,
        work: impl FnOnce(&Control<T>) -> Result<T> + Send + 'static,
    ) {
        let mut tasks = locked(&self.tasks);
        if tasks.contains_key(name) {
            return;
        }
        let task = Arc::new(Task {
            started: Instant::now(),
            control: Control {
                is_cancelled: AtomicBool::new(false),
                progress: Mutex::new((0.0, activity.to_owned())),
                interim: Mutex::new(interim),
            },
            outcome: OnceLock::new(),
            waiters: Mutex::default(),
        });
        tasks.insert(name.to_owned(), Arc::clone(&task));
        std::thread::spawn(move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| work(&task.control)))
                .unwrap_or_else(|_| Err(anyhow!("the server hit a bug; please report it")));
            task.outcome
                .get_or_init(|| outcome.map_err(|error| format!("{error:#}")));
            locked(&task.waiters).iter().for_each(Thread::unpark);
        });
    }

    /// Waits until `deadline`, and gives the work's outcome or its interim answer. An outcome is
    /// then forgotten. It is `None` if there is no such work.
    pub fn wait(&self, name: &str, call: &Call<'_>, deadline: Instant) -> Result<Option<T>> {
        let Some(task) = self.find(name) else {
            return Ok(None);
        };
        locked(&task.waiters).push(std::thread::current());
        call.wait_until(deadline.max(task.started + LEAST_WAIT), || {
            Ok(task
                .is_running()
                .then(|| locked(&task.control.progress).clone()))
        })?;
        // A cancelled call's answer reaches nobody, so the outcome is kept for its repeat.
        let Some(outcome) = task.outcome.get().filter(|_| !call.is_cancelled()) else {
            return Ok(Some(locked(&task.control.interim).clone()));
        };
        locked(&self.tasks).retain(|_, other| !Arc::ptr_eq(other, &task));
        outcome.clone().map(Some).map_err(|error| anyhow!(error))
    }

    /// Forgets the outcome of work that has ended, so that it can be started again.
    pub fn forget_ended(&self, name: &str) {
        locked(&self.tasks).retain(|other, task| other != name || task.is_running());
    }

    /// Asks the work to stop, and returns true if it was running.
    pub fn cancel(&self, name: &str) -> bool {
        let task = self.find(name).filter(|task| task.is_running());
        task.inspect(|task| task.control.is_cancelled.store(true, Ordering::SeqCst))
            .is_some()
    }

    fn find(&self, name: &str) -> Option<Arc<Task<T>>> {
        locked(&self.tasks).get(name).cloned()
    }
}

impl<T> Task<T> {
    fn is_running(&self) -> bool {
        self.outcome.get().is_none()
    }
}

impl<T> Control<T> {
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::SeqCst)
    }

    pub fn set_interim(&self, answer: T) {
        *locked(&self.interim) = answer;
    }

    /// Reports the fraction of the work that is done, from 0 to 1.
    pub fn progress(&self, fraction: f64, message: &str) {
        *locked(&self.progress) = (fraction, message.to_owned());
    }
}

/// No value here is left half changed by a panic.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
