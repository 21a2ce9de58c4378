//! `train`, `score`, `recommend` and `explain`.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use crate::{graphs::*, test_directory::*};

/// Trains `method` on `edges`, with small values for whichever of `epochs`, `dim` and `feed_forward` it has.
fn train_small_model(directory: &TestDirectory, method: &str, flags: &str) {
    let methods = directory.run_json("methods");
    let entry = methods.as_array().unwrap().iter().find(|entry| entry["name"] == method).unwrap();
    let overrides = [("epochs", 2), ("dim", 16), ("feed_forward", 32)].into_iter();
    let overrides = overrides.filter(|(key, _)| entry["settings"].get(key).is_some());
    let set_flags: String = overrides.map(|(key, value)| format!(" --set {key}={value}")).collect();
    directory.run_command(&format!("train edges --method {method} {flags}{set_flags}"));
}

#[test]
fn all_methods_are_finite_and_thread_count_invariant_with_isolated_node_self_loop_and_zero_weights() {
    let directory = TestDirectory::with_edges(format_clique_graph(
        "source,target,weight\np0,p0,1\na,b,0\nb,p2,1\n",
        |source, target| format!("p{source},p{target},{}", source % 3),
    ));
    directory.write_file("nodes", "id\nlone\n");
    directory.write_file("pairs", "lone p0\na p2\na lone\np0 p1\np0 p0\n");
    for method in directory.list_methods() {
        train_small_model(&directory, &method, "--nodes nodes --seed 3 --threads 1 --out model");
        train_small_model(&directory, &method, "--nodes nodes --seed 3 --threads 8 --out again");
        assert!(directory.read_bytes("model") == directory.read_bytes("again"), "{method}");
        let rows =
            [directory.run_table("score model pairs"), directory.run_table("recommend model --node lone --top 3")]
                .concat();
        assert_eq!(rows.len(), 8, "{method}");
        let is_valid =
            |row| parse_number(row, "score").is_finite() && (0.0..=1.0).contains(&parse_number(row, "probability"));
        assert!(rows.iter().all(is_valid), "{method}: {rows:?}");
    }
}

#[test]
fn score_needs_only_model_file_and_preserves_input_rows_and_columns() {
    let directory = TestDirectory::with_trained_model(create_clique_graph(), "");
    fs::remove_file(directory.resolve_path("edges")).unwrap();
    directory.write_file("pairs", "note,target,source,score\nfar,p9,p0,1\nnear,p1,p0,2\nfar,p9,p0,3\n");
    let output = directory.run_command("score model pairs");
    assert!(output.stdout.starts_with("note\ttarget\tsource\tinput_score\tscore\tprobability\nfar\tp9\tp0\t1\t0.0\t"));
    assert!(output.stderr.contains("for a random pair it is"));
    let default_rows = parse_tsv(&output.stdout);
    assert_eq!(Vec::from_iter(default_rows.iter().map(|row| &row["input_score"])), ["1", "2", "3"]);
    // The pair has 4 common neighbours, each of degree 5.
    assert!((parse_number(&default_rows[1], "score") - 4.0 / 5f64.ln()).abs() < 1e-6);

    assert_eq!(directory.run_json("score model pairs")[1]["note"], "near");
    let compute_odds = |row: &Row| parse_number(row, "probability") / (1.0 - parse_number(row, "probability"));
    let [balanced_rows, low_prior_rows] =
        ["0.5", "0.2"].map(|prior| directory.run_table(&format!("score model pairs --prior {prior}")));
    assert!(
        (compute_odds(&balanced_rows[1]) / compute_odds(&low_prior_rows[1]) - 4.0).abs() < 1e-6
            && compute_odds(&balanced_rows[1]) > compute_odds(&default_rows[1])
    );
    directory.assert_fails_with("score model pairs --prior 2", &["prior"]);
}

#[test]
fn scores_are_asymmetric_only_with_directed_flag() {
    let directory = TestDirectory::with_edges(String::from_iter(
        (0..60).map(|source| format!("n{source} n{0}\nn{source} n{1}\n", source + 1, source + 2)),
    ));
    let score_both_orientations = |flags: &str| {
        directory.run_command(&format!("train edges --out model --set epochs=2 {flags}"));
        directory.score_pairs("n10 n13\nn13 n10", "")
    };
    let undirected = score_both_orientations("");
    let directed = score_both_orientations("--directed");
    assert_eq!(undirected[0], undirected[1]);
    assert_ne!(directed[0], directed[1]);
}

#[test]
fn bipartite_graph_pairs_users_only_with_items() {
    let directory = TestDirectory::with_edges(format_bipartite_graph("", |user, item| format!("u{user} i{item}")));
    let crosses_bipartition = |row: &Row| row["source"][..1] != row["target"][..1];
    assert!(directory.run_command("split edges --out parts").stderr.contains("--no-infer-sides"));
    assert!(directory.read_table("parts/test.tsv").iter().all(crosses_bipartition));

    directory.run_command("train edges --out model --method common-neighbours");
    let recommendations = directory.run_table("recommend model --per-node 3");
    assert!(recommendations.len() == 150 && recommendations.iter().all(crosses_bipartition));
    let scores = directory.score_pairs("u0 u1\nu0 i12", "");
    assert!(scores[0] < scores[1]);
    directory.run_command("train edges --out model --method common-neighbours --no-infer-sides");
    assert_eq!(directory.score_pairs("u0 u1\nu0 i12", ""), [4.0, 0.0]);

    let nodes = (0..30).map(|index| format!("u{index},user\ni{index},item\n"));
    directory.write_file("nodes", format!("id,type\n{}", String::from_iter(nodes)));
    directory.run_command("train edges --nodes nodes --out model --method l3");
    for flag in ["--source-type item", "--target-type user"] {
        let typed_rows = directory.run_table(&format!("recommend model --per-node 1 {flag}"));
        assert!(
            typed_rows.len() == 30
                && typed_rows.iter().all(|row| crosses_bipartition(row) && row["source"].starts_with('i')),
            "{flag}"
        );
    }
}

#[test]
fn replacement_graph_is_scored_without_retraining_by_inductive_methods() {
    let directory = TestDirectory::with_trained_model(create_clique_graph(), "");
    directory.write_file("later", create_clique_graph() + "new p2\nnew p3\n");
    assert!((directory.score_pairs("new p4", "--graph later")[0] - 2.0 / 6f64.ln()).abs() < 1e-6);
    directory.assert_fails_with("score model pairs", &["unknown node \"new\"", "--graph"]);
    assert_eq!(directory.run_json("explain model new p4 --graph later")["shared_neighbours"], 2);
    let top_rows = directory.run_table("recommend model --node new --top 4 --graph later");
    assert!(top_rows.len() == 4 && top_rows.iter().all(|row| ["p0", "p1", "p4", "p5"].contains(&&*row["target"])));

    train_small_model(&directory, "line", "--out model");
    directory.assert_fails_with("score model pairs --graph later", &["line cannot", "auto"]);
}

#[test]
fn recommendations_are_sorted_and_omit_edges_and_excluded_pairs() {
    let directory = TestDirectory::with_trained_model(create_clique_graph(), "");
    let output = directory.run_command("recommend model --per-node 2");
    assert!(output.stdout.starts_with("source\ttarget\tscore\tprobability\np0\tp1\t"));
    let recommendations = parse_tsv(&output.stdout);
    let edges = collect_positive_pairs(&parse_tsv(&format_clique_graph("source\ttarget\n", |source, target| {
        format!("p{source}\tp{target}")
    })));
    assert!(recommendations.len() == 144 && collect_positive_pairs(&recommendations).is_disjoint(&edges));
    assert!(recommendations.chunks(2).all(|rows| rows[0]["source"] == rows[1]["source"]
        && parse_number(&rows[0], "score") >= parse_number(&rows[1], "score")));

    let get_top_score = |label| {
        directory.write_file("known", format!("source,target,label\np1,p0,{label}\nstranger,p0,1\n"));
        parse_number(&directory.run_table("recommend model --top 1 --exhaustive --exclude known")[0], "score")
    };
    assert!(get_top_score(0) > 2.0 && get_top_score(1) == 0.0);
}

#[test]
fn explanation_names_common_neighbour() {
    let directory = TestDirectory::with_edges(create_clique_graph() + "a c\nc b\n");
    for method in ["auto", "adamic-adar"] {
        train_small_model(&directory, method, "--out model");
        assert!(directory.run_command("explain model a b").stdout.contains("both link to c"), "{method}");
        assert_eq!(directory.run_json("explain model a b")["evidence"][0]["nodes"][0]["id"], "c");
    }
}

#[test]
fn set_flag_overrides_config_file() {
    let directory = TestDirectory::with_edges(create_clique_graph());
    directory.write_file("katz.toml", "length = 3\n");
    let get_length_setting = |flags| {
        directory.run_json(&format!("train edges --out model --method katz {flags}"))["settings"]["length"].clone()
    };
    assert_eq!(
        [get_length_setting("--config katz.toml"), get_length_setting("--config katz.toml --set length=2")],
        [3, 2]
    );
}

#[test]
fn broken_pipe_exits_successfully_without_error_message() {
    let directory = TestDirectory::with_trained_model(
        String::from_iter((0..400).map(|source| format!("n{source} n{0}\nn{source} n{1}\n", source + 1, source + 2))),
        "",
    );
    for format_flags in [&[][..], &["--json"]] {
        let mut command = Command::new(PAIRLINK_BINARY);
        command.arg("recommend").arg(directory.resolve_path("model")).args(["--per-node", "100"]).args(format_flags);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success() && stderr.lines().all(|line| line.starts_with("probability is")), "{stderr}");
    }
}
