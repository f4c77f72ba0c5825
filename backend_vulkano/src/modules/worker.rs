//! A thread that does jobs in order, so that frames need not.

use crate::{BoxError, Error, Result};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::JoinHandle;

struct Jobs<J> {
    waiting: VecDeque<J>,
    is_running: bool,
    is_stopped: bool,
}

impl<J> Jobs<J> {
    fn pending(&self) -> usize {
        self.waiting.len() + usize::from(self.is_running)
    }
}

/// Dropping it cancels the jobs that have not begun, and waits for the one that has.
pub(super) struct Worker<J> {
    shared: Arc<(Mutex<Jobs<J>>, Condvar)>,
    thread: Option<JoinHandle<()>>,
}

impl<J: Send + 'static> Worker<J> {
    /// `work` does a job, and returns those that follow from it.
    pub fn spawn(name: &str, mut work: impl FnMut(J) -> Vec<J> + Send + 'static) -> Result<Self> {
        let jobs = Jobs { waiting: VecDeque::new(), is_running: false, is_stopped: false };
        let shared = Arc::new((Mutex::new(jobs), Condvar::new()));
        let its = shared.clone();
        let serve = move || {
            let (mut jobs, changed) = (its.0.lock(), &its.1);
            while !jobs.is_stopped {
                let Some(job) = jobs.waiting.pop_front() else {
                    changed.notify_all();
                    changed.wait(&mut jobs);
                    continue;
                };
                jobs.is_running = true;
                // A panic must not leave `wait` hanging.
                let more = MutexGuard::unlocked(&mut jobs, || guarded(|| Ok(work(job))));
                jobs.waiting.extend(more.unwrap_or_default());
                jobs.is_running = false;
            }
        };
        let thread = std::thread::Builder::new().name(name.into()).spawn(serve);
        let thread = thread.map_err(|error| Error::Unavailable(format!("no thread for {name}: {error}").into()))?;
        Ok(Self { shared, thread: Some(thread) })
    }

    pub fn send(&self, jobs: impl IntoIterator<Item = J>) {
        let mut jobs = jobs.into_iter().peekable();
        if jobs.peek().is_some() {
            self.shared.0.lock().waiting.extend(jobs);
            self.shared.1.notify_all();
        }
    }

    /// The jobs that are not done.
    pub fn pending(&self) -> usize {
        self.shared.0.lock().pending()
    }

    /// Waits until no job is pending.
    pub fn wait(&self) {
        self.shared.1.wait_while(&mut self.shared.0.lock(), |jobs| jobs.pending() > 0);
    }
}

impl<J> Drop for Worker<J> {
    fn drop(&mut self) {
        self.shared.0.lock().is_stopped = true;
        self.shared.1.notify_all();
        // The thread catches its own panics.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Calls the engine's code, whose panic becomes an error.
pub(super) fn guarded<T>(call: impl FnOnce() -> Result<T, BoxError>) -> Result<T, BoxError> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| Err("it panicked".into()))
}
