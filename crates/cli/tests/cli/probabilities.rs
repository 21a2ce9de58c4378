//! `--missing-fraction`.

use crate::{graphs::create_clique_graph, test_directory::*};

#[test]
fn missing_fraction_changes_probabilities_and_is_reported() {
    let directory = TestDirectory::with_edges(create_clique_graph());
    let [low, high] = ["0.01", "0.02"].map(|fraction| {
        directory.run_json(&format!("train edges --method jaccard --missing-fraction {fraction} --out model"))
    });
    assert_eq!(high["missing_fraction"], 0.02);
    let ratio = high["base_rate"].as_f64().unwrap() / low["base_rate"].as_f64().unwrap();
    assert!((ratio - (0.02 / 0.98) / (0.01 / 0.99)).abs() < 1e-6, "{ratio}");
    assert!(directory.run_command("recommend model --top 1").stderr.contains("if 2.0% of all links are missing"));
    assert!(
        directory
            .run_command("predict edges --method jaccard --missing-fraction 0.3")
            .stderr
            .contains("about 30% of all")
    );
    for fraction in ["0", "1", "nan", "-0.1"] {
        let result =
            directory.build_command().args(["predict", "edges", "--missing-fraction", fraction]).assert().code(2);
        assert!(String::from_utf8_lossy(&result.get_output().stderr).contains("above 0 and below 1"));
    }
}

#[test]
fn predict_reports_recall_only_for_approximate_search() {
    let edges = (0..900).flat_map(|node| [1, 2].map(|offset| format!("n{node}\tn{}\n", (node + offset) % 900)));
    let directory = TestDirectory::with_edges(format!("source\ttarget\n{}", String::from_iter(edges)));
    assert!(
        directory
            .run_command("predict edges --method katz")
            .stderr
            .contains("the search is approximate, with a recall of")
    );
    assert!(directory.run_json("predict edges --method jaccard")["retrieval_recall"].is_null());
}
