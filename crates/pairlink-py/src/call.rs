//! One call from Python. It runs on worker threads, while the calling thread polls for Ctrl-C and relays progress.

use std::{
    io,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use pairlink::{
    Error, Result, Run,
    graph::{self, read::ReadErrorKind},
};
use pyo3::{
    exceptions::{PyRuntimeError, PyTypeError, PyValueError},
    prelude::*,
};

use crate::{
    hints::render_message,
    message_queue::MessageQueue,
    options::{KEYWORD_KIND, Keywords},
    threads::ExclusivePool,
};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How long a cancelled call waits for its worker. Reading a file cannot be cancelled, so that worker is detached.
const CANCELLATION_TIMEOUT: Duration = Duration::from_secs(1);

/// `pairlink._call.Call`.
#[derive(FromPyObject)]
pub struct Call<'py> {
    /// The keyword arguments, as JSON.
    options: String,
    shows_progress: bool,
    /// The callback for the new notes and the current progress bars.
    report: Bound<'py, PyAny>,
}

/// The context of a call on its worker thread.
pub struct Job {
    pub keywords: Keywords,
    pub run: Run,
    pub messages: Arc<MessageQueue>,
}

impl Call<'_> {
    /// Runs `work` without the GIL.
    pub fn run<T: Send + 'static>(self, work: impl FnOnce(&mut Job) -> Result<T> + Send + 'static) -> PyResult<T> {
        let py = self.report.py();
        let (mut job, pool) = self.create_job().map_err(convert_error)?;
        let messages = job.messages.clone();
        let cancellation_token = job.run.canceller();
        let (sender, mut receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            sender.send(panic::catch_unwind(AssertUnwindSafe(|| pool.install(|| work(&mut job))))).ok();
        })?;
        let mut wait_for_result = |timeout| {
            let receiver = &mut receiver;
            py.detach(move || receiver.recv_timeout(timeout).ok())
        };
        loop {
            let result = wait_for_result(POLL_INTERVAL);
            let report_result = py.check_signals().and_then(|()| {
                let pending = messages.take_messages();
                self.report.call1((pending.notes, pending.bars))
            });
            if let Err(error) = report_result {
                cancellation_token.cancel();
                result.or_else(|| wait_for_result(CANCELLATION_TIMEOUT));
                return Err(error);
            } else if let Some(result) = result {
                return result.unwrap_or_else(|panic| panic::resume_unwind(panic)).map_err(convert_error);
            }
        }
    }

    fn create_job(&self) -> Result<(Job, ExclusivePool)> {
        let mut keywords = Keywords::parse(&self.options)?;
        let run = keywords.take_run()?;
        let messages = Arc::<MessageQueue>::default();
        let pool = ExclusivePool::new(keywords.take("threads")?)?;
        let run = if self.shows_progress { run.with_progress(messages.clone()) } else { run };
        Ok((Job { keywords, run, messages }, pool))
    }
}

/// Converts `error` to the corresponding built-in Python exception.
pub fn convert_error(error: Error) -> PyErr {
    let message = render_message(&error.to_message());
    match &error {
        Error::Io { cause, .. } => io::Error::new(cause.kind(), message).into(),
        Error::Graph(graph::Error::Read(read)) if let ReadErrorKind::Io(cause) = &read.kind => {
            io::Error::new(cause.kind(), message).into()
        }
        Error::Unknown(unknown) if unknown.kind == KEYWORD_KIND => PyTypeError::new_err(message),
        Error::Device { .. } | Error::Diverged { .. } | Error::Cancelled => PyRuntimeError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}
