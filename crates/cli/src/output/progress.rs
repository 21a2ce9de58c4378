//! Progress bars on standard error.

use std::{
    collections::HashMap,
    io::{self, IsTerminal},
    sync::{Arc, LazyLock, Mutex, PoisonError},
};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use pairlink::{Run, core::Progress};

static MULTI_PROGRESS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Returns `run`, with progress bars if standard error is a terminal.
pub fn with_progress_bars(run: Run) -> Run {
    if io::stderr().is_terminal() { run.with_progress(Arc::new(ProgressBars::default())) } else { run }
}

/// Hides the progress bars while `write` prints to the terminal.
pub fn suspend_progress_bars<T>(write: impl FnOnce() -> T) -> T {
    MULTI_PROGRESS.suspend(write)
}

#[derive(Default)]
struct ProgressBars(Mutex<HashMap<u64, ProgressBar>>);

impl ProgressBars {
    fn with_lock<T>(&self, update: impl FnOnce(&mut HashMap<u64, ProgressBar>) -> T) -> T {
        update(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Progress for ProgressBars {
    fn start(&self, task: u64, name: &str, total: u64) {
        let style = ProgressStyle::with_template("{prefix:>20} [{bar:30}] {percent:>3}% {elapsed:>3} {wide_msg}");
        let style = style.expect("the template is valid").progress_chars("=> ");
        let bar = MULTI_PROGRESS.add(ProgressBar::new(total).with_style(style).with_prefix(name.to_owned()));
        bar.tick();
        self.with_lock(|bars| bars.insert(task, bar));
    }

    fn advance(&self, task: u64, units: u64) {
        self.with_lock(|bars| bars.get(&task).map(|bar| bar.inc(units)));
    }

    fn set_status(&self, task: u64, text: &str) {
        self.with_lock(|bars| bars.get(&task).map(|bar| bar.set_message(text.to_owned())));
    }

    fn finish(&self, task: u64) {
        if let Some(bar) = self.with_lock(|bars| bars.remove(&task)) {
            bar.finish_and_clear();
            MULTI_PROGRESS.remove(&bar);
        }
    }
}
