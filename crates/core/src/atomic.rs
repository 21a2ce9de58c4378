//! Atomic file replacement.

use std::{
    collections::BTreeSet,
    fs::{self, File, TryLockError},
    io::{self, BufWriter, Write},
    path::{self, Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// The temporary files of this process. The lock is held while one is created and while a group is renamed.
static TEMPORARY_PATHS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn lock_temporary_paths() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    TEMPORARY_PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes its path from `TEMPORARY_PATHS` when dropped.
#[derive(Debug)]
struct Registration(PathBuf);

impl Drop for Registration {
    fn drop(&mut self) {
        lock_temporary_paths().remove(&self.0);
    }
}

/// A file that is written under a temporary name. [`commit`](Self::commit) renames it, replacing any existing file.
/// Dropping it deletes the temporary file.
#[derive(Debug)]
pub struct AtomicFile {
    path: PathBuf,
    temporary: BufWriter<NamedTempFile>,
    registration: Registration,
}

impl AtomicFile {
    /// Creates a temporary file that will become `path`. A symbolic link is followed, even if its target does not exist
    /// yet, and the permissions of an existing file are retained.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Io`] if `path` exists and is not a regular file, or if the temporary file cannot be created.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::create_temporary(path.as_ref()).map_err(Error::io(path.as_ref()))
    }

    fn create_temporary(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Err(io::Error::other("the path exists and is not a regular file"));
        } else if path.to_string_lossy().ends_with(path::is_separator) {
            return Err(io::Error::other("a file name must not end with a path separator"));
        }
        let path = Self::resolve_path(path)?;
        let (temporary, registration) = {
            let mut temporary_paths = lock_temporary_paths();
            // Created like any other file, because a temporary file's owner-only permissions would outlive it.
            let temporary = tempfile::Builder::new()
                .prefix(".pairlink-")
                .make_in(path.parent().unwrap_or(&path), |name| File::create_new(name))?;
            temporary_paths.insert(temporary.path().to_owned());
            let registration = Registration(temporary.path().to_owned());
            (temporary, registration)
        };
        if let Some(metadata) = existing {
            temporary.as_file().set_permissions(metadata.permissions())?;
        }
        Ok(Self { path, temporary: BufWriter::new(temporary), registration })
    }

    /// Returns the canonical path that a write to `path` would create or replace. Unlike [`fs::canonicalize`], it
    /// accepts components that do not exist, and follows dangling symbolic links.
    ///
    /// # Errors
    ///
    /// Returns an error if a component cannot be accessed, or if symbolic links form a cycle.
    pub fn resolve_path(path: &Path) -> io::Result<PathBuf> {
        let path = PathBuf::from_iter(path::absolute(path)?.components());
        match (fs::canonicalize(&path), path.parent().zip(path.file_name())) {
            // A cycle of links is a different error, so the recursion terminates.
            (Err(error), Some((parent, file_name))) if error.kind() == io::ErrorKind::NotFound => {
                match fs::read_link(&path) {
                    Ok(target) => Self::resolve_path(&parent.join(target)),
                    Err(_) => Ok(Self::resolve_path(parent)?.join(file_name)),
                }
            }
            (result, _) => result,
        }
    }

    /// Atomically replaces `path` with `bytes`.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`create`](Self::create) and [`commit`](Self::commit), and [`Error::Io`] if the write
    /// fails.
    pub fn write(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        let mut file = Self::create(&path)?;
        file.write_all(bytes).map_err(Error::io(path.as_ref()))?;
        file.commit()
    }

    /// Flushes the file to disk and renames it to its final path.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Io`] if flushing or renaming fails.
    pub fn commit(self) -> Result<()> {
        Self::commit_all(vec![self])
    }

    /// Commits files that are valid only together, so that old and new versions never coexist, even after a crash.
    ///
    /// All are flushed first. Then the old versions of all but the first are deleted, and the files are renamed in order.
    /// An advisory lock on the first file's directory serialises concurrent processes.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Io`] if two files have the same path, or if flushing, deleting or renaming fails.
    pub fn commit_all(files: Vec<Self>) -> Result<()> {
        // Declared before the guard, because dropping a registration takes the same lock.
        let mut registrations = Vec::new();
        let mut renames = Vec::<(NamedTempFile, PathBuf)>::new();
        for Self { path, temporary, registration } in files {
            if renames.iter().any(|(_, other_path)| *other_path == path) {
                return Err(Error::io(path)(io::Error::other("two outputs resolve to this file")));
            }
            let temporary = temporary.into_inner().map_err(io::Error::from).map_err(Error::io(&path))?;
            temporary.as_file().sync_all().map_err(Error::io(&path))?;
            registrations.push(registration);
            renames.push((temporary, path));
        }
        let _directory_lock = match &renames[..] {
            [(_, first_path), _, ..] => first_path.parent().and_then(Self::lock_directory),
            _ => None,
        };
        let _guard = lock_temporary_paths();
        for (_, path) in renames.iter().skip(1).rev() {
            match fs::remove_file(path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(Error::io(path)(error)),
                _ => {}
            }
        }
        for (temporary, path) in renames {
            temporary.persist(&path).map_err(io::Error::from).map_err(Error::io(&path))?;
        }
        Ok(())
    }

    /// Takes the lock that [`commit_all`](Self::commit_all) holds. Returns `None` if the file system has no such locks, or
    /// after a timeout: a commit is brief, so the holder is then another program, such as a parent `flock`.
    pub fn lock_directory(directory: &Path) -> Option<File> {
        const TIMEOUT: Duration = Duration::from_secs(10);
        const RETRY_INTERVAL: Duration = Duration::from_millis(5);
        let handle = File::open(directory).ok()?;
        let start_time = Instant::now();
        loop {
            match handle.try_lock() {
                Err(TryLockError::WouldBlock) if start_time.elapsed() < TIMEOUT => thread::sleep(RETRY_INTERVAL),
                result => return result.ok().map(|()| handle),
            }
        }
    }

    /// Prepares the process to exit without unwinding, as on a signal: waits for a commit in progress and deletes every
    /// temporary file. Any later use of an `AtomicFile` blocks forever.
    pub fn abort_all() {
        let temporary_paths = lock_temporary_paths();
        temporary_paths.iter().for_each(|path| _ = fs::remove_file(path));
        std::mem::forget(temporary_paths);
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.temporary.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.temporary.flush()
    }
}
