//! `similar`, `audit`, `features`, `update`, and the filters of `recommend`.

use std::collections::BTreeSet;

use crate::test_directory::*;

/// Returns the views of 60 users. Each has watched most of the eight films of one of three genres.
fn format_views() -> String {
    let list_views = |user: usize| {
        let films = (0..8usize).filter(move |film| !(film + user / 3).is_multiple_of(4));
        films.map(move |film| format!("u{user},f{}\n", user % 3 * 8 + film))
    };
    format!("source,target\n{}", String::from_iter((0..60).flat_map(list_views)))
}

fn train_on_views(extra_rows: &str) -> TestDirectory {
    let directory = TestDirectory::with_edges(format_views() + extra_rows);
    directory.write_file("nodes", "id,name\nf0,Alien\nf1,Brazil\nf8,Twins\nf9,Twins\n");
    directory.write_file("names", "id,name\nviews,watched\n");
    directory.run_command("train edges --directed --nodes nodes --relation-names names --set folds=3 --out model");
    directory
}

fn list_values(directory: &TestDirectory, arguments: &str, column: &str) -> Vec<String> {
    directory.run_table(arguments).iter().map(|row| row[column].clone()).collect()
}

#[test]
fn recommendations_follow_nodes_allowed_lists_and_direction() {
    let directory = train_on_views("");
    let list = |flags: &str, column| list_values(&directory, &format!("recommend model {flags}"), column);
    let separate_lists = [list("--node u1 --top 2", "target"), list("--node u0 --top 2", "target")];
    assert_eq!(list("--node u1 --node u0 --top 2", "target"), separate_lists.concat());
    directory.write_file("stock", "id\nf4\nf20\nf1\n");
    assert_eq!(list("--node u0 --targets stock", "target"), ["f4", "f20"]);
    directory.write_file("members", "id\nu12\nu1\nu3\n");
    assert_eq!(list("--node alien --as-target --sources members", "source"), ["u12", "u1"]);
    assert_eq!(BTreeSet::from_iter(list("--top 99 --sources members --targets stock", "source")).len(), 3);
    let ad_hoc_targets = list("--neighbour f17 --neighbour f18 --neighbour f19 --top 3", "target");
    assert!(
        ad_hoc_targets.iter().all(|film| ["f16", "f20", "f21", "f22", "f23"].contains(&film.as_str())),
        "{ad_hoc_targets:?}"
    );

    directory.assert_fails_with("recommend model --node Twins", &["2 nodes", "f8", "f9"]);
    directory.write_file("stock", "id\nf4\nf99\n");
    directory.assert_fails_with("recommend model --targets stock", &["f99"]);
    directory.write_file("stock", "id\n");
    directory.assert_fails_with("recommend model --targets stock", &["empty"]);

    let explanation = directory.run_command("explain model u0 Alien").stdout;
    assert!(explanation.contains("u0 watched ") && explanation.contains(" in common with Alien"), "{explanation}");
}

#[test]
fn similarity_is_the_weighted_cosine_of_neighbour_sets() {
    let directory = TestDirectory::with_trained_model("a x\na y\nb x\nb y\nc x\nc z\nd z\n", "");
    let rows = directory.run_table("similar model a");
    let [x, y, z] = [3.0f64, 2.0, 2.0].map(|degree| degree.ln_1p().powi(-2));
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row["id"].as_str())), ["b", "c"]);
    for (row, expected) in rows.iter().zip([1.0, x / ((x + y) * (x + z)).sqrt()]) {
        assert!((parse_number(row, "similarity") - expected).abs() < 1e-5);
    }
}

#[test]
fn audit_lists_planted_edges_first() {
    let directory = train_on_views("u0,f9\nu1,f20\n");
    let edges = directory
        .run_table("audit model --top 2")
        .into_iter()
        .map(|row| format!("{} {}", row["source"], row["target"]));
    assert_eq!(BTreeSet::from_iter(edges), BTreeSet::from(["u0 f9".to_owned(), "u1 f20".to_owned()]));
}

#[test]
fn features_of_an_edge_equal_those_after_removing_it() {
    let directory = train_on_views("");
    directory.write_file("pairs", "source,target,jaccard\nu0,f1,mine\n");
    directory.run_command("update model --remove pairs --out smaller");
    let rows = directory.run_table("features model pairs");
    assert_eq!(rows, directory.run_table("features smaller pairs"));
    assert_eq!((rows[0]["input_jaccard"].as_str(), rows[0]["first_degree"].as_str()), ("mine", "5.0"));
}

#[test]
fn update_equals_replacing_the_graph_and_failure_changes_nothing() {
    let directory = train_on_views("");
    let added_rows = "u0,f0\nnew,f8\nnew,f9\n";
    directory.write_file("added", format!("source,target\n{added_rows}"));
    directory.write_file("removed", "source,target\nu1,f9\n");
    directory.write_file("later", format_views().replace("u1,f9\n", "") + added_rows);
    directory.run_command("update model --add added --remove removed --out updated");
    let expected = directory.run_table("recommend model --graph later --directed --per-node 3");
    assert_eq!(directory.run_table("recommend updated --per-node 3"), expected);

    let bytes = directory.read_bytes("updated");
    directory.assert_fails_with("update updated --add added --remove removed --out updated", &["\"u1\" to \"f9\""]);
    assert!(directory.read_bytes("updated") == bytes);
    directory.write_file("gone", "id\nf4\n");
    directory.run_command("update updated --remove-nodes gone --out updated");
    directory.write_file("further", "id\nf30\n");
    directory.run_command("update updated --nodes further --out updated");
    assert!(!list_values(&directory, "recommend updated --neighbour f1 --top 30", "target").contains(&"f4".to_owned()));
    assert!(!list_values(&directory, "recommend updated --per-node 30", "target").contains(&"f4".to_owned()));
}

#[test]
fn update_rejects_swapped_columns_and_display_names_and_removes_only_positives() {
    let directory =
        TestDirectory::with_trained_model(format_views().replace("source,target", "user,item"), "--bipartite");
    directory.write_file("swapped", "item,user\nf0,u0\n");
    directory.assert_fails_with("update model --add swapped --out updated", &["swapped", "--source"]);
    directory.write_file("labelled", "user,item,label\nu0,f1,1\nu0,f2,0\n");
    assert!(
        directory
            .run_command("update model --remove labelled --out updated")
            .stderr
            .contains("had 360 edges, and now has 359")
    );

    let directory = train_on_views("");
    directory.write_file("named", "source,target\nu0,Alien\n");
    directory.assert_fails_with("update model --add named --out updated", &["Alien", "f0"]);
    directory.assert_fails_with("recommend model --neighbour u0 --neighbour f23", &["does not fit"]);
    directory.assert_fails_with("compare edges --methods katz --grid length=2,3 --set katz.length=4", &["also given"]);
}

#[test]
fn reverses_are_explained_by_their_edge_and_reported_apart() {
    let list_rows = |index: usize| {
        let [source, target] = [index % 97, (index * index / 7 + 1) % 101];
        format!("n{source},n{target}\n")
            + &if index.is_multiple_of(20) { String::new() } else { format!("n{target},n{source}\n") }
    };
    let directory = TestDirectory::with_edges(format!("source,target\n{}", String::from_iter((0..400).map(list_rows))));
    let prediction = directory.run_json("predict edges --directed --top 5 --set folds=3 --out model");
    let list_kinds = |key: &str| {
        Vec::from_iter(
            prediction[key].as_array().unwrap().iter().map(|pair| pair["evidence"][0]["kind"] == "direct-edge"),
        )
    };
    assert_eq!((list_kinds("suggestions"), list_kinds("reverse_suggestions")), (vec![false; 5], vec![true; 5]));
    let first_row = &directory.run_table("recommend model --no-reverses --top 1")[0];
    assert_eq!(
        first_row["score"].parse::<f32>().unwrap(),
        prediction["suggestions"][0]["score"].as_f64().unwrap() as f32
    );
}

#[test]
fn grid_tests_the_value_that_is_best_on_validation_pairs() {
    let directory = TestDirectory::with_edges(format_views());
    // A user and a film are joined by no walk of two edges.
    let comparison = directory.run_json("compare edges --methods katz,l3 --grid katz.length=2,3 --runs 2");
    assert_eq!(comparison["methods"][0]["selected_settings"], serde_json::json!([{"length": 3}, {"length": 3}]));
    assert_eq!(comparison["methods"].as_array().unwrap().len(), 3);
}

#[test]
fn added_ratings_follow_the_scale_of_the_model() {
    let rows = format_views().replace('\n', ",5\n").replace("target,5", "target,rating") + "u0,f4,1\n";
    let directory = TestDirectory::with_trained_model(rows, "--rating rating --min-rating 4");
    let list_targets =
        |model: &str| list_values(&directory, &format!("recommend {model} --node u0 --top 99"), "target");
    assert!(!list_targets("model").contains(&"f4".into()) && list_targets("model").contains(&"f0".into()));

    directory.write_file("added", "source,target,rating\nu0,f0,3\n");
    directory.write_file("removed", "source,target,rating\nu0,f4,1\n");
    directory.run_command("update model --add added --remove removed --out updated");
    assert!(list_targets("updated").contains(&"f4".into()));
    assert_eq!(directory.run_json("explain updated u0 f0")["is_disliked"], true);

    directory.run_command("split edges --rating rating --out parts");
    assert_eq!(directory.run_json("info parts/train.tsv")["dislikes"], 1);
}

#[test]
fn update_accepts_a_file_without_rows_and_questions_an_unknown_header() {
    let directory = TestDirectory::with_trained_model(format_views(), "");
    directory.write_file("added", "source,target\n");
    directory.run_command("update model --add added --out updated");
    assert_eq!(directory.read_bytes("updated"), directory.read_bytes("model"));
    directory.write_file("added", "who,what\nu0,f0\n");
    directory.assert_fails_with("update model --add added --out updated", &["who", "--header"]);
}

#[test]
fn a_list_of_one_name_a_line_keeps_its_spaces() {
    let directory =
        TestDirectory::with_trained_model("source,target\nann,Liar Liar\nann,Heat\nbob,Heat\nbob,Up\ncy,Up\n", "");
    for list in ["Liar Liar\n", "ID\r\n\r\nLiar Liar\r\n", "id,stock\nLiar Liar,3\n"] {
        directory.write_file("stock", list);
        assert_eq!(list_values(&directory, "recommend model --node bob --targets stock", "target"), ["Liar Liar"]);
    }
}

#[test]
fn the_latest_rating_decides_in_an_update() {
    let rows = format_views().replace('\n', ",5,2020-01-01\n").replace("target,5,2020-01-01", "target,rating,date");
    let directory = TestDirectory::with_edges(rows + "u0,f4,1,2020-03-01\n");
    directory.run_command("train edges --rating rating --random --method l3 --out model");
    directory
        .write_file("added", "source,target,rating,date\nu0,f4,5,2020-02-01\nu0,f1,1,2019-01-01\nu0,f2,1,2021-01-01\n");
    directory.run_command("update model --add added --out model");
    let is_disliked = |film| directory.run_json(&format!("explain model u0 {film}"))["is_disliked"] == true;
    assert_eq!(["f4", "f1", "f2"].map(is_disliked), [true, false, true]);

    directory.write_file("pairs", "source,target,rating\nu0,f4,\nu0,f0,3\n");
    assert_eq!(parse_number(&directory.run_table("score model pairs")[0], "probability"), 0.0);
}
