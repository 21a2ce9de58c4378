//! Downloads from a mock hub on a local port, and the cache.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::Path,
    sync::mpsc::{self, Receiver},
    thread,
};

use pairlink_text::{Encoder, Error, Hub, ModelSource, Result, core::Run};
use serde_json::json;
use tempfile::TempDir;

use crate::tiny_model::{TinyModel, create_offline_hub};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// Serves `model` as `owner/tiny`, and returns a client and the header of each request. The response for
/// `truncated_file` ends before its declared length.
fn start_server(
    model: &TinyModel,
    cache_directory: &Path,
    truncated_file: Option<&'static str>,
) -> (Hub, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut hub = Hub::new(cache_directory);
    (hub.endpoint, hub.use_proxy) = (format!("http://{}", listener.local_addr().unwrap()), false);
    let (sender, requests) = mpsc::channel();
    let directory = model.path().to_owned();
    thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let header = Vec::from_iter(lines).join("\n");
            let path = header.split(' ').nth(1).unwrap();
            let name = path.strip_prefix(&format!("/owner/tiny/resolve/{COMMIT}/"));
            let body = match name {
                Some(name) => fs::read(directory.join(name)).ok(),
                None => {
                    (path == "/api/models/owner/tiny/revision/main").then(|| json!({"sha": COMMIT}).to_string().into())
                }
            };
            let status = if body.is_some() { "200 OK" } else { "404 Not Found" };
            let body = body.unwrap_or_default();
            let length = body.len() + usize::from(name.is_some() && name == truncated_file);
            _ = sender.send(header);
            _ = write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
            _ = stream.write_all(&body);
        }
    });
    (hub, requests)
}

fn load_model(name: &str, hub: &Hub) -> Result<Encoder> {
    Encoder::load_from(&ModelSource::Repository(name.parse()?), hub, &Run::new(0))
}

#[test]
fn model_is_downloaded_once_into_standard_cache() {
    let (model, cache) = (TinyModel::new(), TempDir::new().unwrap());
    let (mut hub, requests) = start_server(&model, cache.path(), None);
    hub.token = Some("test-token".to_owned());
    let encoder = load_model("owner/tiny", &hub).unwrap();
    assert_eq!(encoder.fingerprint(), model.load().unwrap().fingerprint());
    assert_eq!(encoder.source().to_string(), format!("owner/tiny@{COMMIT}"));
    let headers = Vec::from_iter(requests.try_iter());
    assert!(!headers.is_empty() && headers.iter().all(|header| header.contains("Bearer test-token")));
    assert!(!format!("{hub:?}").contains("test-token"));

    let directory = cache.path().join("models--owner--tiny");
    assert_eq!(fs::read_to_string(directory.join("refs/main")).unwrap(), COMMIT);
    assert!(directory.join("snapshots").join(COMMIT).join("Pooling/config.json").is_file());
    load_model("owner/tiny", &hub).unwrap();
    load_model(&encoder.source().to_string(), &create_offline_hub(cache.path())).unwrap();
    assert_eq!(requests.try_iter().count(), 0);
}

#[test]
fn offline_hub_makes_no_request() {
    let (model, cache) = (TinyModel::new(), TempDir::new().unwrap());
    let (mut hub, requests) = start_server(&model, cache.path(), None);
    hub.is_offline = true;
    for name in ["owner/tiny", &format!("owner/tiny@{COMMIT}")] {
        assert!(matches!(load_model(name, &hub), Err(Error::NotCached { .. })));
    }
    assert_eq!(requests.try_iter().count(), 0);
}

#[test]
fn truncated_download_is_not_cached() {
    let (model, cache) = (TinyModel::new(), TempDir::new().unwrap());
    let (hub, _) = start_server(&model, cache.path(), Some("model.safetensors"));
    assert!(
        matches!(load_model("owner/tiny", &hub), Err(Error::Download { url, .. }) if url.ends_with(".safetensors"))
    );
    assert!(matches!(load_model("owner/tiny", &create_offline_hub(cache.path())), Err(Error::NotCached { .. })));
    load_model("owner/tiny", &start_server(&model, cache.path(), None).0).unwrap();
}

#[test]
fn unknown_or_unsupported_model_downloads_no_weights() {
    let (model, cache) = (TinyModel::new(), TempDir::new().unwrap());
    model.set_key("config.json", "model_type", json!("mpnet"));
    let (hub, requests) = start_server(&model, cache.path(), None);
    assert!(matches!(load_model("owner/other", &hub), Err(Error::UnknownModel { status: 404, .. })));
    assert!(matches!(load_model("owner/tiny", &hub), Err(Error::Unsupported { .. })));
    assert!(requests.try_iter().all(|header| !header.contains("safetensors")));
}
