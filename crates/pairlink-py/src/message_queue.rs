//! Notes and progress, queued until the calling thread collects them, so that no other thread needs the GIL.

use std::{
    collections::BTreeMap,
    mem,
    sync::{Mutex, MutexGuard, PoisonError},
};

use pairlink::{
    core::Progress,
    workflow::{Note, NoteSink},
};
use pyo3::IntoPyObject;

use crate::hints::render_message;

/// `pairlink._native.Bar`.
#[derive(Clone, IntoPyObject)]
pub struct Bar {
    name: String,
    total: u64,
    done: u64,
    status: String,
}

#[derive(Default)]
pub struct PendingMessages {
    /// For each note, whether it is a warning, and its text.
    pub notes: Vec<(bool, String)>,
    /// The progress bars of the running tasks, by task id.
    pub bars: BTreeMap<u64, Bar>,
}

#[derive(Default)]
pub struct MessageQueue(Mutex<PendingMessages>);

impl MessageQueue {
    fn lock(&self) -> MutexGuard<'_, PendingMessages> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Removes and returns the queued notes, with a copy of the current progress bars.
    pub fn take_messages(&self) -> PendingMessages {
        let mut pending = self.lock();
        PendingMessages { notes: mem::take(&mut pending.notes), bars: pending.bars.clone() }
    }
}

impl NoteSink for MessageQueue {
    fn emit(&self, note: Note) {
        let (Note::Info(message) | Note::Warning(message)) = &note;
        self.lock().notes.push((matches!(note, Note::Warning(_)), render_message(message)));
    }
}

impl Progress for MessageQueue {
    fn start(&self, task: u64, name: &str, total: u64) {
        self.lock().bars.insert(task, Bar { name: name.to_owned(), total, done: 0, status: String::new() });
    }

    fn advance(&self, task: u64, units: u64) {
        self.lock().bars.entry(task).and_modify(|bar| bar.done += units);
    }

    fn set_status(&self, task: u64, text: &str) {
        self.lock().bars.entry(task).and_modify(|bar| bar.status = text.to_owned());
    }

    fn finish(&self, task: u64) {
        self.lock().bars.remove(&task);
    }
}
