//! Shell completion scripts.

use crate::test_directory::TestDirectory;

#[test]
fn completion_scripts_contain_commands_and_flags() {
    let directory = TestDirectory::with_edges("");
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = directory.run_command(&format!("completions {shell}")).stdout;
        for expected in ["pairlink", "recommend", "per-node"] {
            assert!(script.contains(expected), "the script for {shell} does not contain {expected}");
        }
    }
}

#[test]
#[cfg(unix)]
fn bash_completes_subcommand() {
    let directory = TestDirectory::with_edges("");
    directory.write_file("script", directory.run_command("completions bash").stdout);
    let completion_request = r#"source "$0"; COMP_WORDS=(pairlink reco); COMP_CWORD=1
        _pairlink pairlink reco pairlink; echo "${COMPREPLY[@]}""#;
    let mut bash = assert_cmd::Command::new("bash");
    bash.args(["-c", completion_request])
        .arg(directory.resolve_path("script"))
        .assert()
        .success()
        .stdout("recommend\n");
}
