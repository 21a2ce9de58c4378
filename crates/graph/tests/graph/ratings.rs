//! Ratings and signs.

use pairlink_graph::{
    Graph, Hint,
    read::{self, Column, ReadOptions},
    write,
};

use crate::*;

const RATINGS: &str = "user,film,rating,timestamp\nann,x,5,10\nann,y,3,20\nbob,x,1,30\nbob,y,4,40\nbob,z,2,50\n";

fn create_options(min_rating: Option<f64>) -> ReadOptions {
    ReadOptions { rating: "rating".into(), min_rating, ..ReadOptions::default() }
}

fn format_dislikes(graph: &Graph) -> Vec<String> {
    graph.dislikes().map(format_edges).unwrap_or_default()
}

#[test]
fn ratings_up_to_the_middle_of_their_range_are_dislikes() {
    let graph = read_with(RATINGS, &create_options(None)).graph;
    assert_eq!(format_edges(&graph), ["ann-x@10", "bob-y@40"]);
    assert_eq!(format_dislikes(&graph), ["ann-y@20", "bob-x@30", "bob-z@50"]);
    assert_eq!(format_dislikes(&read_with(RATINGS, &create_options(Some(2.0))).graph), ["bob-x@30"]);

    let pairs = read::pairs_from(
        &b"user,film,rating\nann,z,4\nann,z,3\n"[..],
        "pairs",
        graph.schema(),
        &ReadOptions::default(),
    );
    assert_eq!(pairs.unwrap().labels, Some(vec![true, false]));
}

#[test]
fn stars_need_the_option_and_signs_do_not() {
    let loaded = read_default(RATINGS);
    assert!(loaded.graph.edge_count() == 5 && has_hint(&loaded, Hint::RATING.with_text("rating")));
    for text in ["source,target,rating\na,b,1\nb,c,-10\nc,d,10\n", "source,target,Sign\na,b,+\nb,c,-\nc,d,+1\n"] {
        assert_eq!(format_dislikes(&read_default(text).graph), ["b-c"]);
        assert_eq!(
            read_with(text, &ReadOptions { rating: Column::Absent, ..Default::default() }).graph.edge_count(),
            3
        );
    }
    assert_rejected("a b 1\nb c -1\nc d 2\n", &["line 2", "ReadOptions::rating"]);
    assert_error_contains(
        read_named("edges", "source,target,rating\na,b,1\nb,c,\n", &create_options(None)),
        &["line 3", "rating"],
    );
}

#[test]
fn the_latest_rating_of_a_pair_decides() {
    let loaded = read_with(format!("{RATINGS}ann,x,1,60\nbob,z,5,5\n"), &create_options(None));
    assert_eq!(format_edges(&loaded.graph), ["bob-y@40"]);
    assert!(has_note(&loaded, "2 rows superseded"));
}

#[test]
fn opposite_signs_in_the_two_directions_keep_a_graph_directed() {
    let graph = read_default("rater,ratee,sign\na,b,1\nb,a,-1\n").graph;
    assert_eq!([format_edges(&graph), format_dislikes(&graph)], [["a>b"], ["b>a"]]);
}

#[test]
fn earlier_graphs_lack_later_dislikes_and_written_dislikes_read_back() {
    let graph = read_with(RATINGS, &create_options(None)).graph;
    assert_eq!(format_dislikes(&graph.truncate_at(45)), ["ann-y@20", "bob-x@30"]);
    assert_eq!(format_dislikes(&graph.build_training_graph(&|index| index == 0, Some(30))), ["ann-y@20"]);

    let mut text = Vec::new();
    write::write_edges(&mut text, &graph).unwrap();
    let copy = read_default(text).graph;
    assert_eq!([format_edges(&copy), format_dislikes(&copy)], [format_edges(&graph), format_dislikes(&graph)]);
}

#[test]
fn a_scale_that_is_narrow_or_rests_on_one_value_is_an_error() {
    let format_rows = |last_rating: i32| {
        let rows = (0..400).map(|index| format!("u{index},f{},{}\n", index % 7, 1 + index % 5));
        format!("user,film,rating\n{}u0,f9,{last_rating}\n", String::from_iter(rows))
    };
    assert_eq!(read_with(format_rows(5), &create_options(None)).graph.edge_count(), 161);
    for text in [format_rows(-1), format_rows(55), "user,film,rating\nann,x,4\nann,y,5\n".to_owned()] {
        assert_error_contains(read_named("edges", text, &create_options(None)), &["scale", "min_rating"]);
    }
}

#[test]
fn later_edges_must_have_the_ratings_of_the_earlier_scale() {
    let graph =
        read_with(RATINGS.replace("rating", "grade"), &ReadOptions { rating: "grade".into(), ..Default::default() })
            .graph;
    let options = &ReadOptions { expected_ratings: graph.schema().rating_scale().cloned(), ..Default::default() };
    assert_eq!(format_dislikes(&read_with("user,film,Grade\nann,z,3\nann,w,4\n", options).graph), ["ann-z"]);
    assert_error_contains(read_named("edges", "ann,z,3\n", options), &["ratings are expected"]);

    let signed_graph = read_default("source,target,sign\na,b,positive\nb,c,negative\nc,d,\u{2212}1\n").graph;
    assert_eq!(format_dislikes(&signed_graph), ["b-c", "c-d"]);
    let pairs =
        read::pairs_from(&b"source,target,rating\na,c,2\n"[..], "pairs", signed_graph.schema(), &Default::default());
    assert_error_contains(pairs, &["scale", "min_rating"]);
}
