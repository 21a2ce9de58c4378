//! The notes that a workflow emits while it runs.

use pairlink_graph::Message;

/// A message for the user that does not stop the workflow.
#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    /// What was done, such as how a file was read.
    Info(Message),
    /// What the user may have to act on, such as skipped rows or a possible leak.
    Warning(Message),
}

/// Receives notes in the order in which they arise. Every `Fn(Note)` implements it.
pub trait NoteSink {
    /// Receives one note.
    fn emit(&self, note: Note);
}

impl<F: Fn(Note)> NoteSink for F {
    fn emit(&self, note: Note) {
        self(note);
    }
}

impl dyn NoteSink + '_ {
    pub(super) fn log_info(&self, message: impl Into<Message>) {
        self.emit(Note::Info(message.into()));
    }

    pub(super) fn log_warning(&self, message: impl Into<Message>) {
        self.emit(Note::Warning(message.into()));
    }

    /// Logs how each input was read, and then a warning for everything that the reader inferred or skipped.
    pub(super) fn log_read_summary<'a>(&self, summaries: impl IntoIterator<Item = &'a String>, warnings: &[Message]) {
        summaries.into_iter().for_each(|summary| self.log_info(format!("read {summary}")));
        warnings.iter().for_each(|warning| self.log_warning(warning.clone()));
    }

    /// Logs the notes of a report, of which the first states what was measured and the others are warnings.
    pub(super) fn log_report_notes(&self, report_notes: Vec<impl Into<Message>>) {
        for (index, note) in report_notes.into_iter().enumerate() {
            if index == 0 { self.log_info(note) } else { self.log_warning(note) }
        }
    }
}
