//! Id spaces, and notes on node names.

use pairlink_graph::{
    Endpoint,
    read::{self, ReadOptions},
};

use crate::*;

fn with_shared_ids() -> ReadOptions {
    ReadOptions { shared_ids: true, ..Default::default() }
}

/// Formats ratings by users 1 to 5 of items 1 to 9.
fn format_ratings() -> String {
    (0..45)
        .filter(|index| index % 4 != 1)
        .map(|index| format!("{},{},{}\n", index / 9 + 1, index % 9 + 1, index % 5 + 1))
        .collect()
}

#[test]
fn columns_of_two_kinds_have_separate_ids() {
    for names in ["userId,movieId", "User-ID,ISBN", "customer_id,product_id", "drug,gene"] {
        let text = format!("{names},rating\n{}", format_ratings());
        let loaded = read_default(&text);
        assert_eq!((loaded.graph.node_count(), has_hint(&loaded, Hint::SHARED_IDS)), (14, true), "{names}");
        assert_eq!(read_with(&text, &with_shared_ids()).graph.node_count(), 9);
    }
    for names in ["source,target", "user_id,friend_id", "fromUser,toUser", "airport_1,airport_2"] {
        assert_eq!(read_default(format!("{names},rating\n{}", format_ratings())).graph.node_count(), 9, "{names}");
    }
}

#[test]
fn ratings_without_known_kinds_are_ambiguous() {
    for header in ["", "taster,wine,rating\n"] {
        let text = header.to_owned() + &format_ratings();
        assert_rejected(
            &text,
            &["bipartite = true`: source 1 with target 1", "(14 nodes)", "shared_ids = true", "(9 nodes)"],
        );
        assert_eq!(read_with(&text, &with_shared_ids()).graph.node_count(), 9);
    }
}

#[test]
fn pairs_follow_the_kinds_in_their_header() {
    let graph = read_default("userId,movieId\n1,2\n2,1\n").graph;
    let pair =
        read::pairs_from(&b"movie,user\n1,2\n"[..], "x", graph.schema(), &ReadOptions::default()).unwrap().pairs[0];
    assert_eq!(Some(pair.source), graph.schema().find_node("2", Endpoint::Source));
}

#[test]
fn id_with_several_types_is_several_nodes() {
    let two_types = "node1,node1_type,node2,node2_type\n1,drug,1,gene\n2,drug,1,gene\n";
    assert_eq!(format_nodes(&read_default(two_types).graph), ["1/drug/", "1/gene/", "2/drug/"]);
    let three_types = format!("{two_types}2,drug,1,disease\n");
    let graph = read_default(&three_types).graph;
    assert_eq!(format_edges(&graph), ["disease:1-drug:2", "drug:1-gene:1", "drug:2-gene:1"]);
    let pairs = read::pairs_from(three_types.as_bytes(), "x", graph.schema(), &ReadOptions::default()).unwrap().pairs;
    assert!(pairs.iter().all(|&pair| graph.contains(pair)));
    assert_eq!(read_with(&three_types, &with_shared_ids()).graph.node_count(), 2);
    assert_eq!(read_edges("source,source_type,target,target_type\na,drug,b,gene\nb,,c,gene\n"), ["a-b", "b-c"]);
}

#[test]
fn two_spellings_and_missing_value_markers_get_a_note() {
    for (rows, expected_text) in [
        ("3,4\n5,3.0", "\"3\" and \"3.0\""),
        ("Åse,b\nb,åse", "\"Åse\" and \"åse\""),
        ("Jos\u{e9},b\nb,Jose\u{301}", r#""Jos\u{e9}" and "Jose\u{301}""#),
        ("a,NULL\nb,NULL", "\"NULL\" is read as a node with 2 neighbours"),
    ] {
        let loaded = read_default(format!("source,target\n{rows}\n"));
        assert!(has_note(&loaded, expected_text) && loaded.graph.node_count() > 2, "{rows}");
    }
    assert!(has_note(&read_default("head,relation,tail\na,knows,b\nb,Knows.,c\n"), "its own relation"));
    assert!(read_default("source,target\n007,7\n3.1,3.10\nNA,b\n").notes.is_empty());
}

#[test]
fn row_with_empty_target_is_an_isolated_node() {
    let loaded = read_default("source,target,weight\na,b,1\nc,,\n");
    assert_eq!((loaded.graph.node_count(), loaded.graph.edge_count()), (3, 1));
    assert!(has_note(&loaded, "1 row with an empty target added only the source node, first \"c\" on line 3"));
    assert_rejected("source,target\na,b\n,c\n", &["line 3", "source is missing"]);
}
