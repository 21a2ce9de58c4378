//! `evaluate`, `predict` and `compare`.

use serde_json::Value;

use crate::{graphs::*, test_directory::*};

#[track_caller]
fn assert_near(actual: &Value, expected: f64) {
    assert!((actual.as_f64().unwrap() - expected).abs() < 1e-9, "expected {expected}, got {actual}");
}

fn split_and_train(edges: String) -> TestDirectory {
    let directory = TestDirectory::with_edges(edges);
    directory.run_command("split edges --out parts --valid-share 0.2 --test-share 0.2");
    directory.run_command("train parts/train.tsv --valid parts/valid.tsv --method common-neighbours --out model");
    directory
}

#[test]
fn positive_tied_with_nine_negatives_gets_average_rank() {
    // Every node of a cycle has the same degree, and each endpoint of a chord has 13 - 4 negative candidates.
    let directory = TestDirectory::with_edges(String::from_iter(
        (0..13).map(|source| format!("n{source} n{}\n", (source + 1) % 13)),
    ));
    directory.run_command("train edges --method degree --out model");
    let rows = (2..12).map(|target| format!("n0,n{target},{}\n", u8::from(target == 6)));
    directory.write_file("test", format!("source,target,label\n{}", String::from_iter(rows)));
    let report = directory.run_json("evaluate model test --ranking");
    for (key, expected) in
        [("auc", 0.5), ("ap", 0.1), ("mean_rank", 5.5), ("mrr", 1.0 / 5.5), ("hits_at_3", 0.0), ("hits_at_10", 1.0)]
    {
        assert_near(&report[key], expected);
    }
    directory.write_file("known", "n0 n3\nn6 n9\n");
    let filtered = directory.run_json("evaluate model test --ranking --known known --hits-at 5");
    assert_near(&filtered["mean_rank"], 5.0);
    assert_near(&filtered["hits_at_5"], 1.0);
}

#[test]
fn metrics_match_scores_and_validation_threshold() {
    let directory = split_and_train(create_clique_graph());
    let score_by_label = |subset: &str| {
        let rows = directory.run_table(&format!("score model parts/{subset}.tsv"));
        ["1", "0"].map(|label| {
            Vec::from_iter(rows.iter().filter(|row| row["label"] == label).map(|row| parse_number(row, "score")))
        })
    };
    let compute_f1 = |scores_by_label: &[Vec<f64>; 2], threshold: f64| {
        let [true_positives, false_positives] =
            scores_by_label.each_ref().map(|scores| scores.iter().filter(|&&score| score >= threshold).count() as f64);
        2.0 * true_positives / (scores_by_label[0].len() as f64 + true_positives + false_positives)
    };
    let valid = score_by_label("valid");
    let test = score_by_label("test");
    let report = directory.run_json("evaluate model parts/test.tsv");
    let threshold = report["threshold"].as_f64().unwrap();
    assert!(valid.concat().iter().all(|&candidate| compute_f1(&valid, candidate) <= compute_f1(&valid, threshold)));
    assert_near(&report["f1"], compute_f1(&test, threshold));
    let pairwise_wins = test[0].iter().flat_map(|positive| {
        test[1].iter().map(move |negative| f64::from(positive.total_cmp(negative) as i8 + 1) / 2.0)
    });
    assert_near(&report["auc"], pairwise_wins.sum::<f64>() / (36.0 * 36.0));
    assert!(report["intervals"]["auc"]["low"].as_f64() < report["auc"].as_f64());
    assert!(report["ogb_hits_at_20"].is_number() && report.get("mrr").is_none());

    directory.run_command("train parts/train.tsv --valid parts/valid.tsv --method degree --out degree");
    let flags = "parts/test.tsv --ranking --per-node 5 --known parts/valid.tsv";
    let model_rows = directory.run_table(&format!("evaluate model {flags}"));
    let baseline_rows = directory.run_table(&format!("evaluate degree {flags}"));
    assert!(model_rows.iter().any(|row| row["metric"] == "recall_at_5"));
    assert!(
        model_rows
            .iter()
            .zip(&baseline_rows)
            .all(|(row, baseline_row)| row["degree_baseline"] == baseline_row["value"]),
        "{model_rows:?} {baseline_rows:?}"
    );
}

#[test]
fn training_edges_among_test_pairs_are_counted_and_excluded() {
    let directory = TestDirectory::with_trained_model(create_clique_graph(), "");
    directory.write_file("test", "source,target,label\np0,p1,1\np3,p2,1\np4,p5,0\np0,p9,0\n");
    let report = directory.run_json("evaluate model test");
    assert_eq!([&report["training_edges"], &report["positives"], &report["negatives"]], [2, 1, 1]);
    assert!(directory.run_command("evaluate model test").stderr.contains("left out 2 test pairs"));
    assert!(directory.run_command("score model test").stderr.contains("2 of the pairs as edges"));
    directory.assert_fails_with("evaluate model edges", &["training edge", "nothing is held out"]);
}

#[test]
fn unlabelled_test_pairs_get_negatives_from_selected_sampler() {
    let directory = split_and_train(create_clique_graph());
    let lines = collect_positive_pairs(&directory.read_table("parts/test.tsv"))
        .into_iter()
        .map(|pair| Vec::from_iter(pair).join(" ") + "\n");
    directory.write_file("links", String::from_iter(lines));
    let uniform = directory.run_json("evaluate model links");
    let hard = directory.run_json("evaluate model links --negatives hard");
    assert_eq!([&uniform["sampled_negatives"], &hard["sampled_negatives"]], ["uniform", "hard"]);
    assert_eq!([&uniform["positives"], &uniform["negatives"], &hard["negatives"]], [36, 36, 36]);
}

#[test]
fn type_invalid_positive_scores_and_ranks_lowest() {
    let directory =
        TestDirectory::with_trained_model(format_bipartite_graph("", |user, item| format!("u{user} i{item}")), "");
    directory.write_file("test", "source,target,label\nu0,u1,1\nu0,i12,0\n");
    let report = directory.run_json("evaluate model test --ranking");
    assert_eq!(report["impossible_pairs"], 1);
    assert_near(&report["auc"], 0.0);
    // The pair ranks below the 15 items that are not adjacent to each user.
    assert_near(&report["mean_rank"], 16.0);
}

#[test]
fn metrics_are_reported_per_relation() {
    let directory = split_and_train(create_two_relation_graph());
    let relations = &directory.run_json("evaluate model parts/test.tsv --ranking")["relations"];
    assert!(
        relations["knows"]["auc"].as_f64() > relations["follows"]["auc"].as_f64()
            && relations["knows"]["mrr"].is_number()
    );
    assert!(directory.run_table("evaluate model parts/test.tsv").iter().any(|row| row["relation"] == "follows"));
}

#[test]
fn predict_prints_table_to_stdout_and_report_to_stderr() {
    let directory = TestDirectory::with_edges(create_clique_graph());
    let output = directory.run_command("predict edges --top 3 --out model --set epochs=4");
    assert!(output.stdout.starts_with("source\ttarget\tscore\tprobability\treason\np0\tp1\t"), "{}", output.stdout);
    let recommendations = parse_tsv(&output.stdout);
    assert!(recommendations.len() == 3 && recommendations[0]["reason"].contains("4 shared neighbours"));
    let offsets =
        ["top 10 overall", "of each node", "AUC, uniform", "AUC, hard"].map(|text| output.stderr.find(text).unwrap());
    assert!(offsets.is_sorted() && output.stderr.contains("degree baseline"));

    directory.run_command("train edges --out trained --set epochs=4");
    assert!(
        directory.read_bytes("model") == directory.read_bytes("trained"),
        "the saved model is fitted on every edge"
    );
}

#[test]
fn holdout_evaluation_matches_recommend_on_same_split() {
    let directory = split_and_train(create_clique_graph());
    let report = directory.run_json("predict edges --method common-neighbours --valid-share 0.2 --test-share 0.2");
    assert_eq!(report["suggestions"].as_array().unwrap().len(), 10);
    // Lists of length 10 contain every pair with a shared neighbour, so the order of ties does not matter.
    let recommendations = directory.run_table("recommend model --per-node 10 --exclude parts/valid.tsv");
    let held_out_edges = collect_positive_pairs(&directory.read_table("parts/test.tsv"));
    let min_hit_count = recommendations
        .iter()
        .filter(|row| held_out_edges.contains(&get_endpoints(row)) && parse_number(row, "score") > 0.0)
        .count() as u64;
    let per_node = &report["trial"]["per_node"];
    assert!(
        min_hit_count > 36 && (min_hit_count..=72).contains(&per_node["hits"].as_u64().unwrap()),
        "{min_hit_count} {per_node}"
    );
    assert!(per_node["suggested"] == 720 && per_node["baseline_hits"].as_u64() < Some(min_hit_count / 2));
    assert_eq!(report["trial"]["test"]["auc"], directory.run_json("evaluate model parts/test.tsv")["auc"]);
    // If validation edges were recommended, they would occupy about half of the top ranks.
    assert!(report["trial"]["top"][0]["hits"].as_u64() >= Some(9));
}

#[test]
fn compare_uses_settings_per_method_and_split_per_seed() {
    let directory = TestDirectory::with_edges(create_clique_graph());
    let report =
        directory.run_json("compare edges --methods jaccard,katz --runs 2 --seed 5 --set katz.length=3 --ranking");
    let methods = report["methods"].as_array().unwrap();
    assert_eq!(Vec::from_iter(methods.iter().map(|entry| &entry["method"])), ["jaccard", "katz", "degree"]);
    assert_eq!(methods[1]["settings"]["length"], 3);
    let compute_baseline_auc = |seed| {
        directory.run_json(&format!("predict edges --method degree --seed {seed}"))["trial"]["test"]["auc"]
            .as_f64()
            .unwrap()
    };
    let first_auc = compute_baseline_auc(5);
    let second_auc = compute_baseline_auc(6);
    assert_ne!(first_auc, second_auc);
    assert_near(&methods[2]["auc"]["mean"], (first_auc + second_auc) / 2.0);
    assert_near(&methods[2]["auc"]["sd"], (first_auc - second_auc).abs() / 2f64.sqrt());

    let table = directory.run_table("compare edges --methods degree,l3 --runs 1 --per-node 0");
    assert!(table.len() == 2 && table[1]["auc_sd"].is_empty() && parse_number(&table[1], "train_s") > 0.0);
    assert!(!table[0].contains_key("recall_at_10"));
}

#[test]
fn out_of_range_fraction_or_cutoff_is_a_usage_error_that_names_its_flag() {
    let directory = TestDirectory::with_edges("a b\n");
    let commands = [
        "split edges --out parts --valid-share 2",
        "predict edges --test-share -1",
        "evaluate model pairs --ranking --hits-at 0",
    ];
    for command in commands {
        let output = directory.build_command().args(command.split(' ')).assert().code(2);
        let flag = command.split(' ').nth_back(1).unwrap();
        assert!(String::from_utf8_lossy(&output.get_output().stderr).contains(&format!("for '{flag} <")), "{command}");
    }
}
