//! SIGINT (Ctrl-C), SIGTERM and SIGHUP, which are all handled alike.

use std::{
    ffi::c_int,
    path::{Path, PathBuf},
    process,
    sync::{
        Arc, LazyLock, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::Duration,
};

use anyhow::Result;
use pairlink::{
    Run,
    core::{AtomicFile, CancellationToken},
};
use signal_hook::{consts, flag, low_level};

use crate::output::print_note;

const SIGNALS: &[c_int] = &[
    consts::SIGINT,
    consts::SIGTERM,
    #[cfg(unix)]
    consts::SIGHUP,
];

/// The number of the latest signal that the handler thread has not consumed, or 0.
static PENDING_SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static FIRST_SIGNAL: OnceLock<c_int> = OnceLock::new();
/// The training run that the first signal stops gracefully, if there is one.
static TRAINING_CANCELLATION: OnceLock<CancellationToken> = OnceLock::new();

/// Makes each of `SIGNALS` delete the temporary files and terminate the process. A signal that the parent process
/// ignores, as `nohup` does, stays ignored.
pub fn install_handlers() -> Result<()> {
    /// `timeout` and some terminals deliver one signal twice.
    const DEBOUNCE_INTERVAL: Duration = Duration::from_millis(500);
    SIGNALS.iter().filter(|&&signal| !is_ignored(signal)).try_for_each(|&signal| register_signal(signal))?;
    thread::Builder::new().spawn(|| {
        wait_for_signal();
        if let Some(cancellation) = TRAINING_CANCELLATION.get() {
            cancellation.interrupt();
            print_note("stopping; press Ctrl-C again to quit without saving");
            thread::sleep(DEBOUNCE_INTERVAL);
            PENDING_SIGNAL.store(0, Ordering::SeqCst);
            wait_for_signal();
        }
        exit_if_signalled();
    })?;
    Ok(())
}

fn register_signal(signal: c_int) -> Result<()> {
    flag::register_usize(signal, PENDING_SIGNAL.clone(), signal as usize)?;
    Ok(())
}

#[cfg(unix)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with a null new action the call only writes the current one to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
fn is_ignored(_: c_int) -> bool {
    false
}

/// Returns whether a signal is pending, and records the first one in `FIRST_SIGNAL`.
fn poll_signal() -> bool {
    let signal = PENDING_SIGNAL.load(Ordering::SeqCst) as c_int;
    if signal != 0 {
        FIRST_SIGNAL.get_or_init(|| signal);
    }
    signal != 0
}

fn wait_for_signal() {
    const POLL_INTERVAL: Duration = Duration::from_millis(10);
    while !poll_signal() {
        thread::sleep(POLL_INTERVAL);
    }
}

/// If a signal was received, deletes the temporary files and terminates the process by that signal. After an ordinary
/// exit a shell would continue its loop or script.
pub fn exit_if_signalled() {
    poll_signal();
    if let Some(&signal) = FIRST_SIGNAL.get() {
        AtomicFile::abort_all();
        _ = low_level::emulate_default_handler(signal);
        process::exit(128 + signal);
    }
}

/// The error of an interrupted command that has already reported what it saved.
#[derive(Debug)]
pub struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

/// Makes the first signal interrupt `run` gracefully, so that only a second one terminates the process.
pub fn enable_graceful_stop(run: &Run) -> Result<()> {
    TRAINING_CANCELLATION.get_or_init(|| run.canceller());
    // A script that starts training in the background, where SIGINT is ignored, can still stop it with `kill -INT`.
    register_signal(consts::SIGINT)
}

/// Returns `path` if it does not exist, and otherwise the first unused path of the form `PATH.interrupted[-N]`.
pub fn find_unused_path(path: &Path) -> PathBuf {
    let extensions =
        (1..).map(|number| if number == 1 { "interrupted".to_owned() } else { format!("interrupted-{number}") });
    let mut paths =
        [path.to_owned()].into_iter().chain(extensions.map(|extension| path.with_added_extension(extension)));
    paths.find(|path| path.symlink_metadata().is_err()).expect("the iterator is infinite")
}
