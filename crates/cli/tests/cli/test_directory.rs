//! A temporary directory in which to run the command, and parsers for its output.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::PathBuf,
    time::Duration,
};

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;

pub const PAIRLINK_BINARY: &str = env!("CARGO_BIN_EXE_pairlink");

pub struct TestDirectory(TempDir);

pub struct CommandOutput {
    pub stdout: String,
    pub stderr: String,
}

/// A table row, as a map from column name to value.
pub type Row = BTreeMap<String, String>;

impl TestDirectory {
    /// Creates a directory that contains the file `edges`.
    pub fn with_edges(edges: impl AsRef<[u8]>) -> Self {
        let directory = Self(TempDir::new().unwrap());
        directory.write_file("edges", edges);
        directory
    }

    /// Creates a directory with the files `edges` and `model`, an Adamic-Adar model trained with the extra `flags`.
    pub fn with_trained_model(edges: impl AsRef<[u8]>, flags: &str) -> Self {
        let directory = Self::with_edges(edges);
        directory.run_command(&format!("train edges --out model --method adamic-adar {flags}"));
        directory
    }

    pub fn resolve_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.resolve_path(name), content).unwrap();
    }

    pub fn read_bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.resolve_path(name)).unwrap()
    }

    pub fn read_text(&self, name: &str) -> String {
        String::from_utf8(self.read_bytes(name)).unwrap()
    }

    pub fn read_table(&self, name: &str) -> Vec<Row> {
        parse_tsv(&self.read_text(name))
    }

    pub fn list_files(&self) -> Vec<String> {
        let names = fs::read_dir(self.0.path()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        BTreeSet::from_iter(names).into_iter().collect()
    }

    pub fn build_command(&self) -> Command {
        let mut command = Command::new(PAIRLINK_BINARY);
        command.current_dir(self.0.path()).timeout(Duration::from_secs(300));
        command
    }

    /// Runs the command with `arguments`, split at whitespace, and asserts that it succeeds.
    #[track_caller]
    pub fn run_command(&self, arguments: &str) -> CommandOutput {
        self.run_with_arguments(&Vec::from_iter(arguments.split_whitespace()))
    }

    #[track_caller]
    pub fn run_with_arguments(&self, arguments: &[&str]) -> CommandOutput {
        let output = self.build_command().args(arguments).assert().success().get_output().clone();
        CommandOutput {
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn run_json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run_command(&format!("{arguments} --json")).stdout).unwrap()
    }

    #[track_caller]
    pub fn run_table(&self, arguments: &str) -> Vec<Row> {
        parse_tsv(&self.run_command(arguments).stdout)
    }

    /// Returns the scores that the file `model` gives to `pairs`, which has one space-separated pair on each line.
    #[track_caller]
    pub fn score_pairs(&self, pairs: &str, flags: &str) -> Vec<f64> {
        self.write_file("pairs", format!("source\ttarget\n{}\n", pairs.replace(' ', "\t")));
        self.run_table(&format!("score model pairs {flags}")).iter().map(|row| parse_number(row, "score")).collect()
    }

    /// Runs the command with `arguments`, and asserts that it exits with code 1, prints an error that contains all
    /// `expected_substrings`, prints nothing to standard output, and creates no file.
    #[track_caller]
    pub fn assert_fails_with(&self, arguments: &str, expected_substrings: &[&str]) {
        let expected_files = self.list_files();
        let output =
            self.build_command().args(arguments.split_whitespace()).assert().code(1).stdout("").get_output().clone();
        let stderr = String::from_utf8(output.stderr).unwrap();
        let error = &stderr[stderr.find("error: ").expect("an error is printed")..];
        assert!(
            expected_substrings.iter().all(|substring| error.contains(substring)),
            "{arguments}: {error:?} does not contain all of {expected_substrings:?}"
        );
        assert_eq!(self.list_files(), expected_files, "{arguments}");
    }

    pub fn list_methods(&self) -> Vec<String> {
        self.run_table("methods").into_iter().map(|row| row["method"].clone()).collect()
    }
}

/// Parses `text` with the independent `csv` crate, which rejects rows of unequal length.
#[track_caller]
pub fn parse_tsv(text: &str) -> Vec<Row> {
    let mut reader = csv::ReaderBuilder::new().delimiter(b'\t').from_reader(text.as_bytes());
    reader.deserialize().collect::<Result<_, _>>().unwrap()
}

#[track_caller]
pub fn parse_number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

/// Returns the source and target of `row` as an unordered pair.
pub fn get_endpoints(row: &Row) -> BTreeSet<String> {
    BTreeSet::from([row["source"].clone(), row["target"].clone()])
}

/// Returns the unordered pairs of the `rows` that are unlabelled or have the label 1.
pub fn collect_positive_pairs(rows: &[Row]) -> BTreeSet<BTreeSet<String>> {
    rows.iter().filter(|row| row.get("label").is_none_or(|label| label == "1")).map(get_endpoints).collect()
}
