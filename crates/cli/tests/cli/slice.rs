//! The reports of a `slice` model, and its pretraining.
#![cfg(feature = "slice")]

use crate::test_directory::*;

const SMALL_SLICE_FLAGS: &str =
    "--method slice --set dim=16 --set feed_forward=32 --set layers=2 --set learning_rate=0.005";

/// Returns a graph in which each person visits the city of their firm. The name of person 0 contains HTML markup.
fn create_travel_graph() -> String {
    let mut rows = String::from("source,relation,target\n");
    for person in 0..150 {
        let name = if person == 0 { "<b>p0".to_owned() } else { format!("p{person}") };
        let firm = person % 50;
        rows +=
            &format!("{name},works-at,f{firm}\n{name},visits,c{}\n{name},likes,c{}\n", firm % 20, person * person % 19);
    }
    rows + &(0..50).map(|firm| format!("f{firm},is-in,c{}\n", firm % 20)).collect::<String>()
}

#[test]
fn slice_reports_metapaths_associations_and_translation() {
    let directory = TestDirectory::with_edges(create_travel_graph());
    directory.run_command("split edges --out split");
    directory.run_command(&format!("train split/train.tsv --valid split/valid.tsv --out model {SMALL_SLICE_FLAGS}"));

    let metapaths = directory.run_table("metapaths model --relation visits --top 2");
    assert_eq!((metapaths.len(), &metapaths[0]["metapath"][..]), (2, "'-works-at-> -is-in->"));
    assert!(parse_number(&metapaths[0], "links") > 5.0 * parse_number(&metapaths[0], "non_links"));
    assert!(directory.run_table("metapaths model").iter().any(|row| row["relation"] == "is-in"));
    directory.assert_fails_with("metapaths model --relation visit", &["\"visit\"", "did you mean \"visits\""]);

    let associations = &directory.run_json("explain model <b>p0 c0 --relation visits --html page")["associations"];
    let node_count = associations["nodes"].as_array().unwrap().len();
    assert!(
        associations["nodes"][0]["id"] == "<b>p0"
            && associations["layers"][1][0].as_array().unwrap().len() == node_count
    );
    let page = directory.read_text("page");
    assert!(page.matches("<td").count() == 2 * node_count * node_count && !page.contains("<b>p0"));

    let evaluation = directory.run_json("evaluate model split/test.tsv");
    let fractions = evaluation["translation"]["before"]["links"]
        .as_array()
        .unwrap()
        .iter()
        .map(|fraction| fraction.as_f64().unwrap());
    assert!((fractions.sum::<f64>() - 1.0).abs() < 1e-9);
    assert!(evaluation["auc"].as_f64() > evaluation["translation"]["auc_before"].as_f64());
}

#[test]
fn separate_pretraining_and_fine_tuning_match_single_command() {
    let directory = TestDirectory::with_edges(create_travel_graph());
    directory.run_command(&format!("train edges --out encoder {SMALL_SLICE_FLAGS} --set epochs=0"));
    let fine_tune_arguments =
        format!("train edges --out tuned {SMALL_SLICE_FLAGS} --set epochs=1 --set pretrained=encoder");
    directory.assert_fails_with(&format!("{fine_tune_arguments} --seed 5"), &["pretrained", "held out now"]);
    directory.assert_fails_with(&fine_tune_arguments.replace("tuned", "encoder"), &["encoder"]);
    assert!(
        directory.run_command(&fine_tune_arguments).stderr.contains("if encoder was made from edges that are held out")
    );
    // A fine-tuned model has been refitted on the edges that would be held out.
    directory.assert_fails_with(
        &format!("train edges --out again {SMALL_SLICE_FLAGS} --set pretrained=tuned"),
        &["held out now"],
    );

    directory.run_command("split edges --out split");
    let train_arguments = format!("train split/train.tsv --valid split/valid.tsv {SMALL_SLICE_FLAGS}");
    directory.run_command(&format!("{train_arguments} --out end-to-end --set epochs=1"));
    directory.run_command(&format!("{train_arguments} --out encoder --set epochs=0"));
    directory.run_command(&format!("{train_arguments} --out tuned --set epochs=1 --set pretrained=encoder"));
    assert_eq!(
        directory.run_command("recommend tuned --node p1").stdout,
        directory.run_command("recommend end-to-end --node p1").stdout
    );
}

#[test]
fn metapaths_error_names_supported_method() {
    TestDirectory::with_trained_model(create_travel_graph(), "")
        .assert_fails_with("metapaths model", &["adamic-adar", "--method slice"]);
}
