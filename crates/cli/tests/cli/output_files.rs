//! No command overwrites an unrelated file, mixes two splits, or leaves temporary files.

use std::{
    fs::{self, File},
    os::unix::{fs::symlink, process::ExitStatusExt},
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use crate::{graphs::*, test_directory::*};

fn build_silent_command(directory: &TestDirectory, arguments: &str) -> Command {
    let mut command = Command::new(PAIRLINK_BINARY);
    command
        .args(arguments.split(' '))
        .current_dir(directory.resolve_path(""))
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
}

fn count_temporary_files(directory: &TestDirectory) -> usize {
    directory.list_files().iter().filter(|name| name.starts_with(".pairlink-")).count()
}

fn read_split(directory: &TestDirectory) -> [Vec<u8>; 3] {
    ["train.tsv", "valid.tsv", "test.tsv"].map(|name| directory.read_bytes(name))
}

#[test]
fn output_must_not_be_a_redirected_standard_stream() {
    let directory = TestDirectory::with_edges(create_clique_graph());
    let mut command = build_silent_command(&directory, "train - --method l3 --out edges");
    assert_eq!(command.stdin(File::open(directory.resolve_path("edges")).unwrap()).status().unwrap().code(), Some(1));
    assert_eq!(directory.read_text("edges"), create_clique_graph());

    let mut command = build_silent_command(&directory, "predict edges --method l3 --out table");
    assert_eq!(
        command.stdout(File::create(directory.resolve_path("table")).unwrap()).status().unwrap().code(),
        Some(1)
    );
}

#[test]
fn two_outputs_must_not_resolve_to_one_new_file() {
    let directory = TestDirectory::with_edges(create_clique_graph());
    fs::create_dir(directory.resolve_path("child")).unwrap();
    symlink(".", directory.resolve_path("here")).unwrap();
    symlink("new", directory.resolve_path("dangling")).unwrap();
    for alias in ["child/../new", "here/new", "dangling"] {
        directory.assert_fails_with(&format!("predict edges --method l3 --out new --html {alias}"), &["two outputs"]);
    }
}

#[test]
fn dangling_symlinks_are_written_through() {
    let directory = TestDirectory::with_edges(create_clique_graph());
    for (link, target) in [("latest", "previous"), ("previous", "model"), ("parts", "version1"), ("cycle", "cycle")] {
        symlink(target, directory.resolve_path(link)).unwrap();
    }
    directory.run_command("train edges --method l3 --out latest");
    directory.run_command("split edges --out parts");
    directory.assert_fails_with("train edges --method l3 --out cycle", &["cycle"]);
    assert!(["latest", "previous", "parts", "cycle"].iter().all(|name| directory.resolve_path(name).is_symlink()));
    assert!(directory.resolve_path("model").is_file() && directory.resolve_path("version1/train.tsv").is_file());
}

#[test]
fn split_replaces_only_the_files_of_an_earlier_split() {
    for (name, content) in [("nodes.tsv", "id\ttype\np0\tperson\n"), ("train.tsv", "source\ttarget\na\tb\n")] {
        let directory = TestDirectory::with_edges(create_clique_graph());
        directory.write_file(name, content);
        directory.assert_fails_with("split edges --out .", &[name, "not part of an earlier split"]);
        assert_eq!(directory.read_text(name), content);
    }
    let directory = TestDirectory::with_edges(create_clique_graph());
    directory.write_file("notes.txt", "unrelated");
    directory.run_command("split edges --out .");
    let first_split = read_split(&directory);
    directory.run_command("split edges --out . --seed 1");
    assert_ne!(read_split(&directory), first_split);
    assert_eq!(
        directory.list_files(),
        [".split-checksums", "edges", "notes.txt", "test.tsv", "train.tsv", "valid.tsv"]
    );

    directory.write_file("nodes.tsv", "id\tname\np0\tunrelated\n");
    directory.assert_fails_with("split edges --out .", &["nodes.tsv"]);
    fs::remove_file(directory.resolve_path("nodes.tsv")).unwrap();
    directory.write_file("test.tsv", directory.read_text("test.tsv") + "p0\tp1\t0\n");
    directory.assert_fails_with("split edges --out .", &["test.tsv", "edited"]);
}

#[test]
fn sigterm_during_a_commit_leaves_the_earlier_split_and_no_temporary_files() {
    let directory = TestDirectory::with_edges(create_clique_graph());
    directory.run_command("split edges --out .");
    let expected_split = read_split(&directory);
    // The lock simulates a concurrent run, and blocks the commit after the temporary files are written.
    let lock = File::open(directory.resolve_path("")).unwrap();
    lock.lock().unwrap();
    let mut child = build_silent_command(&directory, "split edges --out . --seed 1").spawn().unwrap();
    while count_temporary_files(&directory) < 3 {
        assert!(child.try_wait().unwrap().is_none(), "the split did not wait for the directory lock");
        thread::sleep(Duration::from_millis(5));
    }
    assert!(Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap().success());
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    assert_eq!(count_temporary_files(&directory), 0);
    assert_eq!(read_split(&directory), expected_split);
}
