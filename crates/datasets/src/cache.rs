//! Download, verification and extraction of data sets.

use std::{
    env, fs,
    io::{self, Cursor, Read},
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Duration,
};

use pairlink_core::AtomicFile;
use sha2::{Digest, Sha256};
use ureq::{Agent, Proxy, tls::TlsConfig};

use crate::{Dataset, Download, Error, Result};

const CONVERSION_SCRIPT: &str = include_str!("../convert.py");
const TIMEOUT: Duration = Duration::from_secs(30);
/// The number of times that a download is repeated after a transient failure.
const MAX_RETRIES: u32 = 3;

/// A directory with one subdirectory for each data set.
#[derive(Clone, Debug)]
pub struct Cache {
    /// The root directory.
    pub directory: PathBuf,
    /// The maximum size of one download, and of the extracted contents of one archive. The default is 256 MiB.
    pub max_bytes: u64,
    /// Whether to use the proxy in `HTTPS_PROXY` and the related variables. The default is `true`.
    pub use_proxy: bool,
    /// The delay before the first of three retries of a transient failure, which doubles for each further one. The
    /// default is one second.
    pub retry_delay: Duration,
}

/// A data set in the cache.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fetched {
    /// The directory of its files.
    pub folder: PathBuf,
    /// The edge list. If there is a [`conversion`](Self::conversion), it exists once that has run.
    pub edges: PathBuf,
    /// The node file, if there is one.
    pub nodes: Option<PathBuf>,
    /// The command that the user must still run in `folder` to create the edge list.
    pub conversion: Option<String>,
    /// The files that have no checksum, and how they are verified instead.
    pub notes: Vec<String>,
}

impl Cache {
    /// Creates a cache in `directory`, which is created on first use.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self { directory: directory.into(), max_bytes: 256 << 20, use_proxy: true, retry_delay: Duration::from_secs(1) }
    }

    /// Returns the cache in `$PAIRLINK_CACHE`, or else in `$XDG_CACHE_HOME/pairlink` or `~/.cache/pairlink`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::NoHomeDirectory`] if neither variable is set and there is no home directory.
    pub fn of_user() -> Result<Self> {
        let get_path = |variable| env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
        let get_cache_home = || get_path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        get_path("PAIRLINK_CACHE")
            .or_else(|| Some(get_cache_home()?.join("pairlink")))
            .map(Self::new)
            .ok_or(Error::NoHomeDirectory)
    }

    /// Ensures that `dataset` is in the cache. Cached files are verified again. Each missing or corrupt file is
    /// downloaded, after a call of `on_download` with its URL. A broken connection, a timeout and the HTTP statuses
    /// 408, 429, 500, 502, 503 and 504 are retried.
    ///
    /// # Errors
    ///
    /// Returns an error if a download fails or does not match the manifest, an archive cannot be extracted, or the
    /// cache cannot be written.
    pub fn get(&self, dataset: &Dataset, mut on_download: impl FnMut(&str)) -> Result<Fetched> {
        let directory = self.directory.join(&dataset.name);
        fs::create_dir_all(&directory).map_err(pairlink_core::Error::io(&directory))?;
        let mut notes = Vec::new();
        for file in &dataset.files {
            let path = directory.join(file.file_name());
            let cached = fs::File::open(&path).and_then(|cached_file| read_bounded(cached_file, self.max_bytes));
            let bytes = match cached.ok().filter(|bytes| verify(file, bytes).is_ok()) {
                Some(bytes) => bytes,
                None => {
                    on_download(&file.url);
                    let create_error = |source| Error::Download { url: file.url.clone(), path: path.clone(), source };
                    let bytes = self.download_with_retries(&file.url).map_err(create_error)?;
                    verify(file, &bytes)?;
                    AtomicFile::write(&path, &bytes)?;
                    bytes
                }
            };
            if file.file_name().ends_with(".zip") {
                let members = self.extract_archive(&bytes).map_err(|source| Error::Archive { path, source })?;
                members.iter().try_for_each(|(name, bytes)| write_if_changed(&directory.join(name), bytes))?;
            }
            if file.sha256.is_none() {
                let fallback_check = if file.lines.is_some() {
                    "its lines were counted"
                } else {
                    "the conversion counts its nodes and edges"
                };
                notes.push(format!("no checksum is known for {}; {fallback_check} instead", file.file_name()));
            }
        }
        let edges = directory.join(&dataset.edges);
        let mut conversion = None;
        if let Some(convert) = dataset.convert.as_ref().filter(|_| !edges.exists()) {
            write_if_changed(&directory.join("convert.py"), CONVERSION_SCRIPT.as_bytes())?;
            let inputs = convert.inputs.join(" ");
            let output_name = &dataset.edges;
            conversion = Some(format!(
                "python3 convert.py {inputs} --out {output_name} --nodes {} --edges {}",
                convert.nodes, convert.edges
            ));
        }
        Ok(Fetched {
            edges,
            nodes: dataset.nodes.as_ref().map(|name| directory.join(name)),
            conversion,
            notes,
            folder: directory,
        })
    }

    fn download_with_retries(&self, url: &str) -> io::Result<Vec<u8>> {
        for retry_count in 0..MAX_RETRIES {
            match self.download(url) {
                Err(error) if is_transient(&error) => thread::sleep(self.retry_delay.saturating_mul(1 << retry_count)),
                result => return result,
            }
        }
        self.download(url)
    }

    fn download(&self, url: &str) -> io::Result<Vec<u8>> {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, which public files do not need")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(provider).build())
            .https_only(url.starts_with("https:"))
            .proxy(Proxy::try_from_env().filter(|_| self.use_proxy))
            .timeout_connect(Some(TIMEOUT))
            .timeout_per_read(Some(TIMEOUT));
        let response = config.build().new_agent().get(url).call().map_err(ureq::Error::into_io)?;
        read_bounded(response.into_body().into_reader(), self.max_bytes)
    }

    /// Returns the files of `archive` without their directories, so that none can be written outside the cache.
    fn extract_archive(&self, archive: &[u8]) -> io::Result<Vec<(PathBuf, Vec<u8>)>> {
        let mut archive = zip::ZipArchive::new(Cursor::new(archive))?;
        let mut members = Vec::new();
        let mut remaining_bytes = self.max_bytes;
        for index in 0..archive.len() {
            let member = archive.by_index(index)?;
            let name =
                member.enclosed_name().filter(|_| member.is_file()).and_then(|path| Some(path.file_name()?.to_owned()));
            // Hidden files are macOS metadata.
            if let Some(name) = name.filter(|name| !name.as_encoded_bytes().starts_with(b".")) {
                let bytes = read_bounded(member, remaining_bytes)?;
                remaining_bytes -= bytes.len() as u64;
                members.push((name.into(), bytes));
            }
        }
        Ok(members)
    }
}

/// Returns whether a download that failed with `error` may succeed if it is repeated.
fn is_transient(error: &io::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionRefused, ConnectionReset, TimedOut, UnexpectedEof};
    match error.get_ref().and_then(|source| source.downcast_ref()) {
        Some(ureq::Error::StatusCode(status)) => matches!(status, 408 | 429 | 500 | 502..=504),
        Some(ureq::Error::Timeout(_) | ureq::Error::ConnectionFailed) => true,
        _ => matches!(
            error.kind(),
            BrokenPipe | ConnectionAborted | ConnectionRefused | ConnectionReset | TimedOut | UnexpectedEof
        ),
    }
}

fn read_bounded(input: impl Read, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input.take(max_bytes.saturating_add(1)).read_to_end(&mut bytes)? as u64 > max_bytes {
        return Err(io::Error::other(format!("the size exceeds the limit of {max_bytes} bytes")));
    }
    Ok(bytes)
}

/// Writes `path` unless it already contains `bytes`, so that a complete cache can be read-only.
fn write_if_changed(path: &Path, bytes: &[u8]) -> pairlink_core::Result<()> {
    if fs::read(path).is_ok_and(|contents| contents == bytes) { Ok(()) } else { AtomicFile::write(path, bytes) }
}

fn verify(file: &Download, bytes: &[u8]) -> Result<()> {
    let (expected, actual) = match (&file.sha256, file.lines) {
        (Some(sha256), _) => {
            let digest: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
            (format!("SHA-256 {sha256}"), format!("SHA-256 {digest}"))
        }
        (None, Some(lines)) => {
            (format!("{lines} lines"), format!("{} lines", bytes.split_inclusive(|&byte| byte == b'\n').count()))
        }
        (None, None) => return Ok(()),
    };
    if expected == actual { Ok(()) } else { Err(Error::Mismatch { url: file.url.clone(), expected, actual }) }
}
