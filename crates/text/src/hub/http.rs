//! The requests to a hub.

use std::{
    error::Error as StdError,
    io::{self, Read, Write},
    path::Path,
    sync::Arc,
};

use pairlink_core::{AtomicFile, Run};
use serde::Deserialize;
use ureq::{
    Agent, Body, Proxy,
    config::RedirectAuthHeaders,
    tls::{Certificate, RootCerts, TlsConfig},
};

use super::{Hub, is_commit_hash};
use crate::{Error, Repository, Result};

/// Returns the commit hash of the revision of `repository`.
pub(super) fn request_commit(hub: &Hub, repository: &Repository) -> Result<String> {
    #[derive(Deserialize)]
    struct ModelInfo {
        sha: String,
    }

    let url = format_url(hub, &format!("api/models/{}/revision/{}", repository.name, repository.revision));
    let bytes = match send_request(hub, &url).and_then(|mut body| body.read_to_vec()) {
        Err(ureq::Error::StatusCode(status @ (401 | 403 | 404))) => {
            return Err(Error::UnknownModel { name: repository.to_string(), endpoint: hub.endpoint.clone(), status });
        }
        result => result.map_err(|cause| create_error(&url, cause))?,
    };
    let ModelInfo { sha } = serde_json::from_slice(&bytes).map_err(|cause| create_error(&url, cause))?;
    if is_commit_hash(&sha) { Ok(sha) } else { Err(create_error(&url, format!("{sha:?} is not a commit hash"))) }
}

/// Starts the download of the file `name`, or returns `None` if `repository` has no such file.
pub(super) fn request_file(hub: &Hub, repository: &Repository, name: &str) -> Result<Option<Download>> {
    let url = format_url(hub, &format!("{}/resolve/{}/{name}", repository.name, repository.revision));
    match send_request(hub, &url) {
        Ok(body) => Ok(Some(Download { task_name: format!("downloading {}/{name}", repository.name), url, body })),
        Err(ureq::Error::StatusCode(404)) => Ok(None),
        Err(cause) => Err(create_error(&url, cause)),
    }
}

/// A response whose body has not been read.
pub(super) struct Download {
    task_name: String,
    url: String,
    body: Body,
}

impl Download {
    /// Writes the body to `path` atomically, so that a failed download leaves no file.
    pub fn save(self, path: &Path, max_bytes: u64, run: &Run) -> Result<()> {
        let task = run.start_task(&self.task_name, self.body.content_length().unwrap_or(0) as usize);
        let mut reader = self.body.into_with_config().limit(max_bytes).reader();
        let mut file = AtomicFile::create(path)?;
        let mut buffer = vec![0; 1 << 16];
        loop {
            run.check_cancelled()?;
            let byte_count = match reader.read(&mut buffer) {
                Ok(0) => return Ok(file.commit()?),
                Ok(byte_count) => byte_count,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                Err(cause) => return Err(Error::Download { url: self.url, cause }),
            };
            file.write_all(&buffer[..byte_count]).map_err(pairlink_core::Error::io(path))?;
            task.advance(byte_count);
        }
    }
}

fn format_url(hub: &Hub, path: &str) -> String {
    format!("{}/{path}", hub.endpoint.trim_end_matches('/'))
}

fn send_request(hub: &Hub, url: &str) -> Result<Body, ureq::Error> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, and the default provider compiles slowly")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    // The system's roots, or those in SSL_CERT_FILE, because mirrors and proxies often have a private authority.
    let certificates = rustls_native_certs::load_native_certs().certs;
    let roots = RootCerts::from(certificates.iter().map(|der| Certificate::from_der(der).to_owned()));
    let config = Agent::config_builder()
        .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(provider).root_certs(roots).build())
        .https_only(url.starts_with("https:"))
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .proxy(Proxy::try_from_env().filter(|_| hub.use_proxy))
        .timeout_connect(Some(hub.timeout))
        .timeout_per_read(Some(hub.timeout));
    let mut request = config.build().new_agent().get(url);
    if let Some(token) = &hub.token {
        request = request.header("Authorization", format!("Bearer {token}"));
    }
    Ok(request.call()?.into_body())
}

fn create_error(url: &str, cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Error {
    Error::Download { url: url.to_owned(), cause: io::Error::other(cause) }
}
