//! Logs of events: times in pairs, `--horizon`, `--cutoff` and `--repeats`.

use crate::test_directory::*;

/// Returns daily messages in January 2024, among twelve nodes.
fn list_messages() -> Vec<String> {
    let list_day = |day: usize| {
        (0..12).map(move |node| format!("n{node},n{},2024-01-{day:02}\n", (node + 1 + (node + day) / 9) % 12))
    };
    (1..=30).flat_map(list_day).collect()
}

fn format_log(rows: &[String]) -> String {
    format!("source,target,date\n{}", rows.concat())
}

#[test]
fn pairs_are_scored_as_of_their_times_unless_times_are_disabled() {
    let directory = TestDirectory::with_edges(format_log(&list_messages()));
    directory.run_command("train edges --directed --method edgebank --out model");
    directory.write_file("pairs", "source,target,date\nn0,n2,2024-01-09\nn0,n2,10 Jan 2024\n");
    let score = |flags| {
        Vec::from_iter(
            directory.run_table(&format!("score model pairs {flags}")).iter().map(|row| parse_number(row, "score")),
        )
    };
    assert_eq!((score(""), score("--no-time")), (vec![0.0, 1.0], vec![1.0, 1.0]));
    let evaluation = directory.run_command("evaluate model pairs --negatives historical");
    assert!(evaluation.stdout.contains("recency_baseline") && evaluation.stderr.contains("2 events"));

    directory.write_file("pairs", "source,target,date\nn0,n2,2024-01-09\nn0,n2,soon\n");
    directory.assert_fails_with("score model pairs", &["line 3", "soon"]);
    directory.run_command("recommend model --exclude pairs");
}

#[test]
fn times_in_other_units_are_converted_or_rejected() {
    const JANUARY_10_MILLISECONDS: i64 = 1_704_844_800_000;
    let directory = TestDirectory::with_edges(format_log(&list_messages()));
    directory.run_command("train edges --directed --method edgebank --out model");
    directory.write_file(
        "pairs",
        format!(
            "source,target,time\nn0,n2,{}\nn0,n2,{JANUARY_10_MILLISECONDS}\n",
            JANUARY_10_MILLISECONDS - 86_400_000
        ),
    );
    assert_eq!(
        Vec::from_iter(directory.run_table("score model pairs").iter().map(|row| parse_number(row, "score"))),
        [0.0, 1.0]
    );
    directory.write_file("pairs", "source,target,time\nn0,n2,2024\n");
    directory.assert_fails_with("score model pairs", &["2024", "same unit"]);
    directory.write_file("steps", format_log(&list_messages()).replace("2024-01-", "1"));
    directory.assert_fails_with("train steps --out x --cutoff 2024-01-20", &["--cutoff", "same unit"]);
}

#[test]
fn reversed_rows_give_the_same_model() {
    let mut rows = list_messages();
    let directory = TestDirectory::with_edges(format_log(&rows));
    rows.reverse();
    directory.write_file("reversed", format_log(&rows));
    directory.run_command("train edges --directed --out model");
    directory.run_command("train reversed --directed --out other");
    assert!(directory.read_bytes("model") == directory.read_bytes("other"));
}

#[test]
fn cutoff_and_horizon_select_the_training_events_and_the_window() {
    let rows = list_messages();
    let directory = TestDirectory::with_edges(format_log(&rows));
    directory.write_file("early", format_log(&rows[..12 * 20]));
    directory.run_command("train edges --directed --cutoff 2024-01-21 --horizon 3d --out model");
    directory.run_command("train early --directed --out plain");
    let forecast = directory.run_command("recommend model --repeats --per-node 2");
    let refitted = directory.run_command("recommend plain --repeats --per-node 2 --horizon 72h");
    assert_eq!(forecast.stdout, refitted.stdout);
    assert!(
        forecast.stderr.contains("next 3 days")
            && !forecast.stderr.contains("again")
            && refitted.stderr.contains("again")
    );

    directory.assert_fails_with("recommend model --horizon 90d", &["--horizon is 90 days", "19 days"]);
    directory.assert_fails_with("recommend model --horizon soon", &["--horizon", "soon"]);
    directory.assert_fails_with("train edges --out x --cutoff yesterday", &["--cutoff", "yesterday"]);
    directory.assert_fails_with("split edges --out x --cutoff 2020-01-01", &["--cutoff", "no event is before"]);
    directory.assert_fails_with("train edges --out x --no-time --horizon 3d", &["--horizon needs edges with times"]);
}
