//! Progress reporting for long jobs. The libraries never print.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

/// A receiver of progress events. Tasks may nest, and may advance from several threads.
pub trait Progress: Send + Sync {
    /// Called when the task with the id `task` starts, with `total` units of work.
    fn start(&self, task: u64, name: &str, total: u64);
    /// Called when `task` has completed `units` more units.
    fn advance(&self, task: u64, units: u64);
    /// Called with the latest status text of `task`, such as its loss.
    fn set_status(&self, task: u64, text: &str);
    /// Called when `task` ends, whether or not it is complete.
    fn finish(&self, task: u64);
}

/// A running task, from [`Run::start_task`](crate::Run::start_task). It ends when dropped.
pub struct Task {
    id: u64,
    sink: Option<Arc<dyn Progress>>,
}

impl Task {
    pub(crate) fn start(sink: Option<Arc<dyn Progress>>, name: &str, total: usize) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let task = Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), sink };
        task.sink.iter().for_each(|sink| sink.start(task.id, name, total as u64));
        task
    }

    /// Reports the completion of `units` more units.
    pub fn advance(&self, units: usize) {
        self.sink.iter().for_each(|sink| sink.advance(self.id, units as u64));
    }

    /// Reports the latest status text.
    pub fn set_status(&self, text: &str) {
        self.sink.iter().for_each(|sink| sink.set_status(self.id, text));
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Task").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.sink.iter().for_each(|sink| sink.finish(self.id));
    }
}
