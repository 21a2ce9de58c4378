//! `--labels` and `--ppmi`.

use crate::{
    graphs::{create_clique_graph, format_clique_graph},
    test_directory::{TestDirectory, parse_number},
};

/// Labels pairs from clique 0 to clique 1 as `coaches`, and from clique 2 to clique 3 as `visits`. Omits the pairs of
/// nodes with the same index in their cliques, such as (p0, p6).
fn format_labels(header: &str, format_label: impl Fn(usize, usize, &str) -> String) -> String {
    let generate_class_pairs = |first_node: usize, class| {
        (0..36)
            .filter(|index| index % 7 > 0)
            .map(move |index| (first_node + index / 6, first_node + 6 + index % 6, class))
    };
    let labelled_pairs = generate_class_pairs(0, "coaches").chain(generate_class_pairs(12, "visits"));
    labelled_pairs
        .fold(header.to_owned(), |text, (source, target, class)| text + &format_label(source, target, class) + "\n")
}

#[test]
fn label_model_is_order_sensitive_and_recommends_only_unlabelled_pairs() {
    let directory = TestDirectory::with_edges(create_clique_graph());
    directory.write_file("labels", format_labels("", |source, target, _| format!("p{source} p{target}")));
    directory.run_command("train edges --labels labels --out model");
    let scores = directory.score_pairs("p0 p6\np6 p0\np2 p3", "");
    assert!(scores[0] > scores[1] && scores[0] > scores[2], "{scores:?}");

    let recommendations = directory.run_table("recommend model --node p0 --top 1");
    assert_eq!((recommendations[0]["target"].as_str(), recommendations[0].len()), ("p6", 4));
    assert_eq!(directory.run_json("explain model p0 p7")["label"], true);
    directory.write_file("test", "p0 p6\np1 p7\np0 p7\n");
    let evaluation = directory.run_json("evaluate model test --ranking");
    assert_eq!((&evaluation["training_edges"], &evaluation["positives"]), (&1.into(), &2.into()));
    assert!(evaluation["mrr"].as_f64().unwrap() > 0.3);
}

#[test]
fn pair_without_class_gets_most_probable_class() {
    let directory = TestDirectory::with_edges(create_clique_graph());
    directory.write_file(
        "labels",
        format_labels("source,target,class\n", |source, target, class| format!("p{source},p{target},{class}")),
    );
    directory.run_command("train edges --labels labels --out model");
    directory.write_file("pairs", "p0 p6\np12 p18\n");
    for (row, [class, other_class]) in
        directory.run_table("score model pairs").iter().zip([["coaches", "visits"], ["visits", "coaches"]])
    {
        assert_eq!((row["relation"].as_str(), &row["probability"]), (class, &row[&format!("probability_{class}")]));
        assert!(parse_number(row, "probability") > parse_number(row, &format!("probability_{other_class}")));
    }
    assert_eq!(directory.run_table("score model pairs --relation visits")[0].len(), 4);
    assert_eq!(directory.run_json("explain model p12 p18")["relation"], "visits");
    directory.assert_fails_with("score model pairs --relation visit", &["class", "\"visits\""]);
    let comparison = directory.run_table("compare edges --labels labels --runs 1");
    assert_eq!([0, 1].map(|row| parse_number(&comparison[row], "class_accuracy")), [1.0, 0.5]);
}

#[test]
fn label_file_is_validated_and_protected_and_heuristic_warns_that_it_cannot_learn_labels() {
    let directory = TestDirectory::with_edges(create_clique_graph());
    directory.write_file("labels", "p0 p6\np1 P7\n");
    directory.assert_fails_with(
        "train edges --labels labels --out model",
        &["labels, line 2", "\"P7\"", "\"p7\"", "--nodes"],
    );
    directory.assert_fails_with("train edges --labels labels --out labels", &["overwritten"]);
    directory.write_file("labels", format_labels("", |source, target, _| format!("p{source} p{target}")));
    assert!(
        directory
            .run_command("train edges --labels labels --out model --method jaccard")
            .stderr
            .contains("learns nothing")
    );
}

#[test]
fn replacement_graph_requires_ppmi_if_training_graph_used_it() {
    let directory = TestDirectory::with_trained_model(
        format_clique_graph("source,target,count\n", |source, target| {
            format!("p{source},p{target},{}", 1 + source % 3)
        }),
        "--ppmi 1",
    );
    directory.assert_fails_with("recommend model --graph edges", &["--ppmi 1"]);
    assert_eq!(
        directory.run_command("recommend model --graph edges --ppmi 1").stdout,
        directory.run_command("recommend model").stdout
    );
}
