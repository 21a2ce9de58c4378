//! Tests of the cache against a loopback server, and of the manifest's invariants.

use std::{
    collections::HashSet,
    fs,
    io::{BufRead, BufReader, Cursor, Write},
    net::TcpListener,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::Duration,
};

use pairlink_datasets::{Cache, Conversion, Dataset, Download, Fetched, Result, find, manifest};
use tempfile::TempDir;

/// The SHA-256 of `abc`, from FIPS 180-2.
const ABC_SHA256: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

/// Starts a server that sends `response` to every request, and returns the URL of the file `name`.
fn start_server(name: &str, response: Vec<u8>) -> String {
    start_server_with_responses(name, vec![response]).0
}

/// Starts a server that sends `responses` in order and repeats the last. Returns the URL and the request count.
fn start_server_with_responses(name: &str, responses: Vec<Vec<u8>>) -> (String, Arc<AtomicUsize>) {
    let request_count = Arc::new(AtomicUsize::new(0));
    let server_count = request_count.clone();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/{name}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(|line| line.ok()).find(|line| line.is_empty());
            let index = server_count.fetch_add(1, Ordering::SeqCst).min(responses.len() - 1);
            // The client may close the connection early.
            let _ = stream.write_all(&responses[index]);
        }
    });
    (url, request_count)
}

fn create_ok_response(body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

fn create_dataset(url: String, sha256: Option<&str>) -> Dataset {
    let files = vec![Download { url, sha256: sha256.map(Into::into), lines: None }];
    Dataset { name: "toy".into(), edges: "edges.txt".into(), files, ..Dataset::default() }
}

/// Returns the result of fetching `dataset`, and the number of downloads.
fn fetch(directory: &TempDir, dataset: &Dataset) -> (Result<Fetched>, usize) {
    let mut download_count = 0;
    let cache =
        Cache { max_bytes: 2000, use_proxy: false, retry_delay: Duration::ZERO, ..Cache::new(directory.path()) };
    (cache.get(dataset, |_| download_count += 1), download_count)
}

/// Joins the messages of `error` and its source.
fn format_chain(error: pairlink_datasets::Error) -> String {
    std::error::Error::source(&error).map_or_else(|| error.to_string(), |source| format!("{error}: {source}"))
}

fn list_cached_files(directory: &TempDir) -> Vec<String> {
    let entries = fs::read_dir(directory.path().join("toy")).unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn create_zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn file_is_downloaded_once_unless_corrupt() {
    let directory = TempDir::new().unwrap();
    let dataset = create_dataset(start_server("edges.txt", create_ok_response(b"abc")), Some(ABC_SHA256));
    let (fetched, download_count) = fetch(&directory, &dataset);
    let edges = fetched.unwrap().edges;
    assert_eq!((fs::read(&edges).unwrap(), download_count), (b"abc".into(), 1));
    assert_eq!(fetch(&directory, &dataset).1, 0);
    fs::write(&edges, "abd").unwrap();
    assert_eq!((fetch(&directory, &dataset).1, fs::read(&edges).unwrap()), (1, b"abc".into()));
}

#[test]
fn failed_download_returns_error_and_writes_nothing() {
    for (response, sha256, expected_text) in [
        (create_ok_response(b"abd"), Some(ABC_SHA256), ABC_SHA256),
        (create_ok_response(&[b'x'; 2001]), None, "2000 bytes"),
        (b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n".into(), None, "404"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc".into(), None, "could not download"),
    ] {
        let directory = TempDir::new().unwrap();
        let url = start_server("edges.txt", response);
        let message = fetch(&directory, &create_dataset(url.clone(), sha256)).0.map_err(format_chain).unwrap_err();
        assert!(message.contains(expected_text) && message.contains(&url), "{message}");
        assert_eq!(list_cached_files(&directory), [""; 0]);
    }
}

#[test]
fn only_transient_failures_are_retried() {
    let create_status = |status: u16| format!("HTTP/1.1 {status} X\r\nContent-Length: 0\r\n\r\n").into_bytes();
    let truncated_response = b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\na".to_vec();
    for (failures, expected) in [
        (vec![create_status(503), truncated_response, Vec::new()], (true, 4)),
        (vec![create_status(429)], (true, 2)),
        (vec![create_status(500); 4], (false, 4)),
        (vec![create_status(404)], (false, 1)),
        (vec![create_ok_response(b"abd")], (false, 1)),
        (vec![create_ok_response(&[b'x'; 2001])], (false, 1)),
    ] {
        let responses = [failures, vec![create_ok_response(b"abc")]].concat();
        let (url, request_count) = start_server_with_responses("edges.txt", responses);
        let result = fetch(&TempDir::new().unwrap(), &create_dataset(url, Some(ABC_SHA256))).0;
        assert_eq!((result.is_ok(), request_count.load(Ordering::SeqCst)), expected, "{result:?}");
    }
}

#[test]
fn https_url_starts_tls_handshake() {
    const HANDSHAKE: u8 = 0x16;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let dataset = create_dataset(format!("https://{}/edges.txt", listener.local_addr().unwrap()), None);
    let (sender, first_bytes) = std::sync::mpsc::channel();
    thread::spawn(move || {
        listener.incoming().flatten().try_for_each(|stream| sender.send(BufReader::new(&stream).fill_buf().unwrap()[0]))
    });
    assert!(fetch(&TempDir::new().unwrap(), &dataset).0.is_err());
    assert_eq!(first_bytes.recv().unwrap(), HANDSHAKE);
}

#[test]
fn missing_checksum_falls_back_to_line_count_with_note() {
    let directory = TempDir::new().unwrap();
    let mut dataset = create_dataset(start_server("edges.txt", create_ok_response(b"a b\nb c")), None);
    dataset.files[0].lines = Some(3);
    assert!(fetch(&directory, &dataset).0.unwrap_err().to_string().contains("has 2 lines"));
    dataset.files[0].lines = Some(2);
    assert!(fetch(&directory, &dataset).0.unwrap().notes[0].contains("no checksum"));
}

#[test]
fn archive_is_extracted_inside_data_set_directory() {
    let archive = create_zip(&[("set/edges.txt", b"a b"), ("../outside.txt", b"x"), ("__MACOSX/._edges.txt", b"x")]);
    let directory = TempDir::new().unwrap();
    let fetched =
        fetch(&directory, &create_dataset(start_server("set.zip", create_ok_response(&archive)), None)).0.unwrap();
    assert_eq!(fs::read(fetched.edges).unwrap(), b"a b");
    assert_eq!(list_cached_files(&directory), ["edges.txt", "set.zip"]);
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
}

#[test]
fn oversized_archive_is_not_extracted() {
    let directory = TempDir::new().unwrap();
    let archive = create_zip(&[("a", &[0; 1500]), ("b", &[0; 1500])]);
    let message = fetch(&directory, &create_dataset(start_server("set.zip", create_ok_response(&archive)), None))
        .0
        .unwrap_err()
        .to_string();
    assert!(message.contains("could not extract"), "{message}");
    assert_eq!(list_cached_files(&directory), ["set.zip"]);
}

#[test]
fn conversion_command_is_returned_until_edge_list_exists() {
    let convert = Some(Conversion { inputs: vec!["toy.mat".into()], nodes: 3, edges: 2 });
    let directory = TempDir::new().unwrap();
    let dataset = Dataset { convert, ..create_dataset(start_server("toy.mat", create_ok_response(b"abc")), None) };
    let fetched = fetch(&directory, &dataset).0.unwrap();
    assert_eq!(fetched.conversion.unwrap(), "python3 convert.py toy.mat --out edges.txt --nodes 3 --edges 2");
    assert_eq!(list_cached_files(&directory), ["convert.py", "toy.mat"]);
    fs::write(fetched.edges, "a b\nb c\n").unwrap();
    assert_eq!(fetch(&directory, &dataset).0.unwrap().conversion, None);
}

#[test]
fn manifest_covers_both_papers_and_verifies_every_file() {
    for name in ["ppi", "pubmed", "blogcatalog", "ddi", "amazon", "dblp", "fb15k-237", "youtube", "twitter"] {
        assert_eq!(find(name).unwrap().name, name);
    }
    assert!(find("pubmd").unwrap_err().to_string().contains("did you mean \"pubmed\""));
    for dataset in manifest() {
        let names: HashSet<&str> = dataset.files.iter().map(Download::file_name).collect();
        let inputs = dataset.convert.as_ref().map_or(&[][..], |convert| &convert.inputs);
        assert_eq!(names.len(), dataset.files.len(), "{}", dataset.name);
        assert!(inputs.iter().chain(&dataset.nodes).all(|name| names.contains(&**name)), "{}", dataset.name);
        let is_generated = dataset.convert.is_some() || names.iter().any(|name| name.ends_with(".zip"));
        assert!(is_generated || names.contains(&*dataset.edges), "{}", dataset.name);
        for file in &dataset.files {
            let path = file.url.strip_prefix("https://raw.githubusercontent.com/").unwrap();
            let lengths = [path.split('/').nth(2), file.sha256.as_deref()].map(|digest| digest.map(str::len));
            assert_eq!(lengths, [Some(40), Some(64)], "{}", file.url);
        }
    }
}
