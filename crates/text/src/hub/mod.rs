//! The Hugging Face hub, and the cache that its Python client also uses.

mod http;

use std::{
    env, fmt, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use pairlink_core::{AtomicFile, Run};

use crate::{Error, Repository, Result};

/// The address of a hub, and the cache of its files. A cached file is never requested again.
#[derive(Clone)]
#[non_exhaustive]
pub struct Hub {
    /// The root directory of the cache.
    pub cache_directory: PathBuf,
    /// The URL of the hub, by default `https://huggingface.co`.
    pub endpoint: String,
    /// The access token for private and gated models.
    pub token: Option<String>,
    /// Whether only the cache is read, so that no request is made.
    pub is_offline: bool,
    /// Whether to use the proxy in `HTTPS_PROXY` and the related variables. The default is `true`.
    pub use_proxy: bool,
    /// The timeout of connecting and of each read, by default 30 seconds.
    pub timeout: Duration,
}

impl Hub {
    /// Creates a client of huggingface.co with its cache in `cache_directory`.
    pub fn new(cache_directory: impl Into<PathBuf>) -> Self {
        Self {
            cache_directory: cache_directory.into(),
            endpoint: "https://huggingface.co".to_owned(),
            token: None,
            is_offline: false,
            use_proxy: true,
            timeout: Duration::from_secs(30),
        }
    }

    /// Creates a client from `HF_ENDPOINT`, `HF_TOKEN`, `HF_HUB_OFFLINE` and `HF_HUB_DOWNLOAD_TIMEOUT`. Its cache is the
    /// first of `$HF_HUB_CACHE`, `$HF_HOME/hub`, `$XDG_CACHE_HOME/huggingface/hub` and `~/.cache/huggingface/hub`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::NoCacheDirectory`] if none of those variables is set and there is no home directory.
    pub fn from_env() -> Result<Self> {
        let get_text = |variable| env::var(variable).ok().filter(|text| !text.is_empty());
        let get_path = |variable| env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
        let cache_home = get_path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let hub_home = get_path("HF_HOME").or_else(|| Some(cache_home?.join("huggingface")));
        let cache_directory = get_path("HF_HUB_CACHE").or_else(|| Some(hub_home?.join("hub")));
        let defaults = Self::new(cache_directory.ok_or(Error::NoCacheDirectory)?);
        let timeout_seconds = get_text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse::<u32>().ok());
        Ok(Self {
            endpoint: get_text("HF_ENDPOINT").unwrap_or(defaults.endpoint),
            token: get_text("HF_TOKEN"),
            is_offline: get_text("HF_HUB_OFFLINE")
                .is_some_and(|text| ["1", "on", "true", "yes"].contains(&text.to_lowercase().as_str())),
            timeout: timeout_seconds.map_or(defaults.timeout, |seconds| Duration::from_secs(seconds.into())),
            ..defaults
        })
    }

    /// Resolves the revision of `repository` to a commit, from the cache if possible.
    pub(crate) fn open_snapshot<'a>(&'a self, repository: &Repository, run: &'a Run) -> Result<Snapshot<'a>> {
        let directory = self.cache_directory.join(format!("models--{}", repository.name.replace('/', "--")));
        let reference_path = directory.join("refs").join(&repository.revision);
        let cached_commit = fs::read_to_string(&reference_path).unwrap_or_else(|_| repository.revision.clone());
        let commit = if is_commit_hash(&cached_commit) {
            cached_commit
        } else {
            self.check_online(repository)?;
            let commit = http::request_commit(self, repository)?;
            create_parent_directory(&reference_path)?;
            AtomicFile::write(&reference_path, commit.as_bytes())?;
            commit
        };
        Ok(Snapshot { hub: self, repository: Repository { revision: commit, ..repository.clone() }, directory, run })
    }

    fn check_online(&self, repository: &Repository) -> Result<()> {
        if self.is_offline {
            return Err(Error::NotCached {
                name: repository.to_string(),
                cache_directory: self.cache_directory.clone(),
            });
        }
        Ok(())
    }
}

impl fmt::Debug for Hub {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The token is a secret.
        formatter
            .debug_struct("Hub")
            .field("cache_directory", &self.cache_directory)
            .field("endpoint", &self.endpoint)
            .field("is_offline", &self.is_offline)
            .finish_non_exhaustive()
    }
}

/// The files of one commit, which are downloaded on first use.
pub(crate) struct Snapshot<'a> {
    hub: &'a Hub,
    /// Its revision is a commit hash.
    pub repository: Repository,
    /// The repository's directory in the cache.
    directory: PathBuf,
    run: &'a Run,
}

impl Snapshot<'_> {
    /// Returns the directory of the cached files.
    pub fn get_directory(&self) -> PathBuf {
        self.directory.join("snapshots").join(&self.repository.revision)
    }

    /// Ensures that the file `name` is cached, unless the commit has no such file.
    pub fn fetch_file(&self, name: &str, max_bytes: u64) -> Result<()> {
        let path = self.get_directory().join(name);
        let absence_marker = self.directory.join(".no_exist").join(&self.repository.revision).join(name);
        if path.exists() || absence_marker.exists() {
            return Ok(());
        }
        self.hub.check_online(&self.repository)?;
        let Some(download) = http::request_file(self.hub, &self.repository, name)? else {
            create_parent_directory(&absence_marker)?;
            return Ok(AtomicFile::write(absence_marker, &[])?);
        };
        create_parent_directory(&path)?;
        download.save(&path, max_bytes, self.run)
    }
}

fn is_commit_hash(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn create_parent_directory(path: &Path) -> Result<()> {
    let directory = path.parent().unwrap_or(path);
    Ok(fs::create_dir_all(directory).map_err(pairlink_core::Error::io(directory))?)
}
