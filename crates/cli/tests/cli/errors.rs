//! Errors name their cause, set a non-zero exit code, and leave files unchanged.

use crate::{graphs::*, test_directory::*};

#[test]
fn errors_name_missing_file_or_malformed_line() {
    let directory = TestDirectory::with_trained_model(create_clique_graph(), "");
    for arguments in [
        "info gone",
        "predict gone --out new",
        "split gone --out parts",
        "train edges --out new --valid gone",
        "train edges --out new --config gone",
        "train edges --out new --nodes gone",
        "score gone edges",
        "evaluate model gone",
        "recommend model --exclude gone",
        "explain model p0 p1 --graph gone",
        "compare gone",
    ] {
        directory.assert_fails_with(arguments, &["gone"]);
    }
    directory.write_file("broken", "source,target\np0,p2\n,p3\np4,p5\n");
    directory.assert_fails_with("train broken --out new", &["broken, line 3"]);
    directory.assert_fails_with("score model broken", &["broken, line 3"]);
    directory.assert_fails_with("compare .", &["not a split directory", "train.tsv"]);
}

#[test]
fn misspelled_name_gets_closest_match() {
    let directory = TestDirectory::with_trained_model(
        format_clique_graph("origin,destination\nalice,p0\n", |source, target| format!("p{source},p{target}")),
        "",
    );
    directory.write_file("pairs", "p0 p1\nalcie p1\n");
    for (arguments, expected_match) in [
        ("explain model alcie p1 --html page", "alice"),
        ("recommend model --node alcie", "alice"),
        ("score model pairs", "alice"),
        ("train edges --out new --method jacard", "jaccard"),
        ("compare edges --methods l3,jacard", "jaccard"),
        ("train edges --out new --set epocs=2", "epochs"),
        ("compare edges --set auto.epocs=2", "epochs"),
        ("compare edges --set atuo.epochs=2", "auto"),
        ("info edges --source orign", "origin"),
        ("datasets get pubmd --cache cache", "pubmed"),
    ] {
        directory.assert_fails_with(arguments, &[&format!("did you mean {expected_match:?}")]);
    }
    assert_eq!(directory.run_table("score model pairs --skip-unknown").len(), 1);
}

#[test]
fn truncated_or_corrupted_model_is_rejected_with_its_path() {
    let directory = TestDirectory::with_trained_model(create_clique_graph(), "");
    let original = directory.read_bytes("model");
    let mut corrupted = original.clone();
    corrupted[original.len() * 3 / 4] ^= 1;
    for bytes in [&original[..original.len() - 1], &corrupted, b"", b"a b\n"] {
        directory.write_file("damaged", bytes);
        directory.assert_fails_with("recommend damaged", &["damaged is not a usable model file"]);
    }
}

#[test]
fn unwritable_output_fails_before_reading_input() {
    // The edge file is empty, so reading it would fail with a different error.
    let directory = TestDirectory::with_edges("");
    for arguments in ["train edges --out", "predict edges --out", "predict edges --html", "compare edges --html"] {
        directory.assert_fails_with(&format!("{arguments} nowhere/file"), &["nowhere/file"]);
    }
    directory.assert_fails_with("predict edges --out same --html ./same", &["two outputs"]);
}

#[test]
fn inputs_are_never_overwritten() {
    let directory = TestDirectory::with_trained_model(create_clique_graph(), "");
    directory.run_command("split edges --out parts");
    let read_files = || ["edges", "model", "parts/train.tsv", "parts/valid.tsv"].map(|name| directory.read_bytes(name));
    let expected_contents = read_files();
    for arguments in [
        "train edges --out ./edges",
        "train parts/train.tsv --valid parts/valid.tsv --out parts/valid.tsv",
        "predict edges --html parts/../edges",
        "split parts/train.tsv --out parts",
        "explain model p0 p1 --html model",
        "compare parts --html parts/valid.tsv",
    ] {
        directory.assert_fails_with(arguments, &["is an input"]);
    }
    assert!(read_files() == expected_contents);
}

#[cfg(unix)]
#[test]
fn failed_or_killed_write_preserves_existing_files() {
    let directory = TestDirectory::with_trained_model(create_clique_graph(), "");
    directory.run_command("split edges --out parts");
    let read_files =
        || ["model", "parts/train.tsv", "parts/valid.tsv", "parts/test.tsv"].map(|name| directory.read_bytes(name));
    let expected_contents = read_files();
    let expected_files = directory.list_files();
    // Exceeding the file size limit kills the process with SIGXFSZ or, if that is ignored, fails like a full disk.
    let run_with_file_size_limit = |signal_trap: &str, arguments: &str| {
        let script = format!("{signal_trap} ulimit -c 0; ulimit -f 1; exec \"$0\" {arguments} --seed 1");
        let mut shell = assert_cmd::Command::new("sh");
        shell
            .current_dir(directory.resolve_path(""))
            .args(["-c", &script, PAIRLINK_BINARY])
            .assert()
            .failure()
            .get_output()
            .status
            .code()
    };
    for arguments in ["train edges --method l3 --out model", "split edges --out parts", "split edges --out fresh"] {
        assert_eq!(run_with_file_size_limit("trap '' XFSZ;", arguments), Some(1));
    }
    assert_eq!(directory.list_files(), expected_files);
    assert_eq!(run_with_file_size_limit("", "train edges --method l3 --out model"), None);
    assert!(read_files() == expected_contents);
}

#[test]
fn hints_render_as_flags_and_user_text_is_unchanged() {
    let directory = TestDirectory::with_edges("source,target,weight\na,b,ReadOptions::weight\n");
    directory
        .assert_fails_with("info edges", &["the weight \"ReadOptions::weight\"", "with --weight, or use --no-weight"]);
    directory.assert_fails_with("info edges --source 4", &["--source 4: "]);
    directory.assert_fails_with("info edges --no-header --target to", &["--target \"to\": ", "use --header"]);
    directory.write_file("dates", "source,target,date\na,b,01/02/2024\n");
    directory.assert_fails_with("info dates", &["--date-order dmy or --date-order mdy"]);
}

#[test]
fn io_error_cause_is_printed_once() {
    let directory = TestDirectory::with_edges("");
    let cause = std::fs::File::open(directory.resolve_path("missing")).unwrap_err();
    for command in ["info", "recommend"] {
        directory
            .build_command()
            .args([command, "missing"])
            .assert()
            .code(1)
            .stderr(format!("error: missing: {cause}\n"));
    }
}
