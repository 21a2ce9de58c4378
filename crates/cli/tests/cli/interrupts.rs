//! Ctrl-C during training.

use std::{
    io::{BufRead, BufReader},
    os::unix::process::ExitStatusExt,
    process::{Command, Stdio},
    thread::sleep,
    time::Duration,
};

use crate::{
    graphs::create_clique_graph,
    test_directory::{PAIRLINK_BINARY, TestDirectory},
};

/// Starts a training run that would take hours, sends SIGINT after `delay`, and returns whether a model was saved.
fn interrupt_training(directory: &TestDirectory, delay: Duration) -> bool {
    let arguments = "train edges --out model --set epochs=10000 --set networks=64 --set hidden=256 --set folds=1";
    let mut command = Command::new(PAIRLINK_BINARY);
    let mut child = command
        .args(arguments.split(' '))
        .current_dir(directory.resolve_path(""))
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stderr_lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    stderr_lines.next().expect("the first line is the input summary");
    sleep(delay);
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    let is_saved = stderr_lines.filter(|line| line.contains("wrote the best model so far")).count() == 1;
    assert_eq!(
        child.wait().unwrap().signal(),
        Some(2),
        "a shell aborts its script only if SIGINT terminates the child"
    );
    is_saved
}

#[test]
fn interrupt_saves_best_model_without_overwriting_existing_file() {
    let directory = TestDirectory::with_edges(create_clique_graph());
    // On a loaded machine the signal can arrive before there is a model to save, so retry with a longer delay.
    let interrupt_until_saved =
        || assert!((0..6).any(|attempt| interrupt_training(&directory, Duration::from_millis(500 << attempt))));
    interrupt_until_saved();
    let first_model = directory.read_bytes("model");
    assert_eq!(directory.run_table("recommend model --top 3").len(), 3);

    interrupt_until_saved();
    assert_eq!(directory.list_files(), ["edges", "model", "model.interrupted"]);
    assert!(directory.read_bytes("model") == first_model);
    assert_eq!(directory.run_table("recommend model.interrupted --top 3").len(), 3);
}
