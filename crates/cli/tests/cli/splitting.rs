//! `split`, and the commands that read its output directory.

use std::collections::BTreeSet;

use crate::{graphs::*, test_directory::*};

fn read_split(directory: &TestDirectory) -> [Vec<Row>; 3] {
    ["train", "valid", "test"].map(|subset| directory.read_table(&format!("parts/{subset}.tsv")))
}

#[track_caller]
fn assert_subsets_disjoint(subsets: &[Vec<Row>; 3]) {
    let pair_sets = subsets.each_ref().map(|subset| BTreeSet::from_iter(subset.iter().map(get_endpoints)));
    assert!(pair_sets.iter().all(|pair_set| !pair_set.is_empty()));
    assert!(
        pair_sets[0].is_disjoint(&pair_sets[1])
            && pair_sets[0].is_disjoint(&pair_sets[2])
            && pair_sets[1].is_disjoint(&pair_sets[2])
    );
}

#[test]
fn edge_listed_in_both_orientations_counts_once_and_stays_in_one_subset() {
    let directory = TestDirectory::with_edges(format_clique_graph("", |source, target| {
        format!("p{source} p{target}\np{target} p{source}")
    }));
    assert_eq!(directory.run_json("info edges")["edges"], CLIQUE_EDGE_COUNT);
    for flags in ["", "--directed"] {
        directory.run_command(&format!("split edges --out parts {flags}"));
        let subsets = read_split(&directory);
        assert_subsets_disjoint(&subsets);
        assert_eq!(subsets.iter().map(|subset| collect_positive_pairs(subset).len()).sum::<usize>(), CLIQUE_EDGE_COUNT);
    }
    assert!(directory.read_text("parts/test.tsv").starts_with("source\ttarget\tlabel\n"));
}

#[test]
fn negatives_of_small_cycle_are_not_edges() {
    let directory =
        TestDirectory::with_edges(String::from_iter((0..6).map(|source| format!("{source} {}\n", (source + 1) % 6))));
    for seed in 0..4 {
        directory.run_command(&format!("split edges --out parts --seed {seed}"));
        let subsets = read_split(&directory);
        assert_subsets_disjoint(&subsets);
        for row in subsets[1].iter().chain(&subsets[2]) {
            let is_adjacent = [1.0, 5.0].contains(&(parse_number(row, "source") - parse_number(row, "target")).abs());
            assert_eq!(is_adjacent, row["label"] == "1", "{row:?}");
        }
    }
}

#[test]
fn unsplittable_graph_error_gives_reason() {
    for (edges, expected_reason) in [
        ("a b\na c\na d\nb c\nb d\nc d\n", "no non-edge"),
        ("a b\nc d\ne f\ng h\ni j\n", "too small"),
        ("", "too small"),
        ("source,target\n", "too small"),
    ] {
        let directory = TestDirectory::with_edges(edges);
        directory.assert_fails_with("split edges --out parts", &[expected_reason]);
        directory.assert_fails_with("predict edges --out model --html page", &[expected_reason]);
    }
}

#[test]
fn temporal_split_orders_subsets_by_time() {
    let get_day = |source: usize, target: usize| (source * 7 + target) % 28 + 1;
    let time_formatters: [&dyn Fn(usize) -> String; 4] = [
        &|day| format!("2024-02-{day:02}"),
        &|day| format!("{day}/2/2024"),
        &|day| format!("2024-02-{day:02}T09:30:00Z"),
        &|day| (1_700_000_000 + 86_400 * day).to_string(),
    ];
    for (format_time, (column, flags)) in
        time_formatters.iter().zip([("date", ""), ("x", "--by-time x")].iter().cycle())
    {
        let text = format_clique_graph(&format!("source,target,{column}\n"), |source, target| {
            format!("{source},{target},{}", format_time(get_day(source, target)))
        });
        let directory = TestDirectory::with_edges(text);
        assert_eq!(directory.run_json(&format!("split edges --out parts {flags}"))["strategy"], "by-time");
        let [train, valid, test] = read_split(&directory).map(|subset| {
            let ids = collect_positive_pairs(&subset)
                .into_iter()
                .map(|pair| BTreeSet::from_iter(pair.iter().map(|id| id.parse().unwrap())));
            BTreeSet::from_iter(ids.map(|ids| get_day(*ids.first().unwrap(), *ids.last().unwrap())))
        });
        assert!(train.last() < valid.first() && valid.last() < test.first(), "{train:?} {valid:?} {test:?}");
    }
}

#[test]
fn only_selected_relation_is_held_out_and_recommended() {
    let directory = TestDirectory::with_trained_model(create_two_relation_graph(), "--relation knows");
    directory.run_command("split edges --out parts --relation knows");
    let [train, valid, test] = read_split(&directory);
    assert_eq!(train.iter().filter(|row| row["relation"] == "follows").count(), 72);
    for rows in [valid, test, directory.run_table("recommend model --per-node 2")] {
        assert!(!rows.is_empty() && rows.iter().all(|row| row["relation"] == "knows"));
    }
    let predicted = directory.run_table("predict edges --method jaccard --relation follows");
    assert!(predicted.len() == 10 && predicted.iter().all(|row| row["relation"] == "follows"));
    directory.assert_fails_with("recommend model --relation follows", &["knows", "follows"]);
}

#[test]
fn split_is_usable_when_nodes_have_no_training_edges() {
    let directory = TestDirectory::with_edges(
        (0..72).fold(create_clique_graph(), |text, source| text + &format!("p{source} leaf{source}\n")),
    );
    assert!(directory.run_json("split edges --out parts")["new_nodes"].as_u64() > Some(0));
    let train_arguments = "train parts/train.tsv --valid parts/valid.tsv --method jaccard --out model";
    assert!(directory.run_command(train_arguments).stderr.contains("nodes.tsv"));
    assert_eq!(directory.run_json("evaluate model parts/test.tsv")["positives"], 25);

    std::fs::remove_file(directory.resolve_path("parts/nodes.tsv")).unwrap();
    directory.assert_fails_with(train_arguments, &["valid.tsv, line", "unknown node", "--nodes"]);
    assert_eq!(directory.run_table("compare parts --methods jaccard --runs 1").len(), 2);

    assert_eq!(directory.run_json("split edges --out kept --keep-connected")["new_nodes"], 0);
    assert!(!directory.resolve_path("kept/nodes.tsv").exists());
}

#[test]
fn bipartite_split_loads_without_flags() {
    let directory =
        TestDirectory::with_edges(format_bipartite_graph("user,item\n", |user, item| format!("{user},{item}")));
    directory.run_command("split edges --bipartite --out parts");
    assert_eq!(directory.run_json("info parts/train.tsv")["nodes"], 50);
    let comparison = directory.run_json("compare parts --methods l3 --runs 1");
    directory.run_command("train parts/train.tsv --valid parts/valid.tsv --method l3 --out model");
    assert_eq!(directory.run_json("evaluate model parts/test.tsv")["auc"], comparison["methods"][0]["auc"]["mean"]);
}

#[test]
fn published_split_in_txt_files_loads_as_split_directory() {
    let directory = TestDirectory::with_edges("");
    let format_rows = |offset: usize, label: &str| {
        (0..30).map(|source| format!("1 {source} {}{label}\n", (source + offset) % 30)).collect::<String>()
    };
    directory.write_file("train.txt", format_rows(1, "") + &format_rows(2, ""));
    directory.write_file("valid.txt", format_rows(3, " 1") + &format_rows(12, " 0"));
    directory.write_file("test.txt", format_rows(4, " 1") + &format_rows(13, " 0"));
    let comparison = directory.run_table("compare . --format relation-first --undirected --methods jaccard --runs 1");
    assert_eq!(parse_number(comparison.iter().find(|row| row["method"] == "jaccard").unwrap(), "auc"), 1.0);
}
