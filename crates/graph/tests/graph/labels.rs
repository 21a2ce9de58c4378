//! Files of labels that are not edges.

use pairlink_graph::{
    Graph, Result,
    read::{self, LoadedLabels, ReadOptions},
};

use crate::assert_error_contains;

fn read_labels(text: &str) -> Result<LoadedLabels> {
    let graph = Graph::from_triples([("cat", "near", "pet"), ("dog", "near", "pet"), ("dog", "is", "fur")]).unwrap();
    read::labels_from(text.as_bytes(), "labels.txt", graph, &ReadOptions::default())
}

/// Formats each label as `source>target class`, with `!` before a negative.
#[track_caller]
fn format_labels(text: &str) -> Vec<String> {
    let LoadedLabels { graph, labels, .. } = read_labels(text).unwrap();
    let schema = graph.schema();
    assert_eq!(graph.edge_count(), 3);
    let formatted = labels.iter().map(|(pair, label)| {
        assert!(schema.relations()[pair.relation.index()].is_class);
        let source = schema.name(pair.source);
        let target = schema.name(pair.target);
        let class = schema.relation_name(pair.relation);
        format!("{}{source}>{target} {class}", if label { "" } else { "!" }).trim().to_owned()
    });
    // The same file must give the same pairs when it is read for scoring or validation.
    assert_eq!(
        read::pairs_from(text.as_bytes(), "pairs.txt", schema, &ReadOptions::default()).unwrap().pairs,
        labels.pairs()
    );
    formatted.collect()
}

#[test]
fn binary_label_column_is_detected_by_value() {
    for text in [
        "source,target,label\npet,cat,0\ncat,pet,1\ndog,pet,1\ndog,cat,0\n",
        "pet cat 0\ncat pet 1\ndog pet 1\ndog cat 0\n",
        "word1;word2;gold\npet;cat;0\ncat;pet;1\ndog;pet;1\ndog;cat;0\n",
        "class,source,target\nno,pet,cat\nyes,cat,pet\nyes,dog,pet\nno,dog,cat\n",
    ] {
        assert_eq!(format_labels(text), ["!pet>cat", "cat>pet", "dog>pet", "!dog>cat"], "{text}");
    }
    assert_eq!(format_labels("dog\tpet\ncat\tpet\n"), ["dog>pet", "cat>pet"]);
}

#[test]
fn class_column_is_detected_and_may_match_relation_name() {
    for text in [
        "source,target,class\ncat,pet,is\ncat,fur,has\n",
        "source,target,label\ncat,pet,is\ncat,fur,has\n",
        "head,relation,tail\ncat,is,pet\ncat,has,fur\n",
        "cat pet is\ncat fur has\n",
        "cat is pet\ncat has fur\n",
    ] {
        assert_eq!(format_labels(text), ["cat>pet is", "cat>fur has"], "{text}");
    }
    assert_eq!(format_labels("cat pet 2\ncat fur 3\n"), ["cat>pet 2", "cat>fur 3"]);
    assert_eq!(
        format_labels("source,target,class,label\ncat,pet,is,1\ncat,pet,has,0\n"),
        ["cat>pet is", "!cat>pet has"]
    );
}

#[test]
fn label_errors_have_line_numbers() {
    assert_error_contains(
        read_labels("source,target\ncat,pet\ndgo,pet\n"),
        &["labels.txt, line 3", "\"dgo\"", "\"dog\""],
    );
    assert_error_contains(read_labels("source,target,class\ncat,pet,is\ndog,pet,\n"), &["line 3", "class is missing"]);
    assert_error_contains(
        read_labels("source,target,label\ncat,pet,1\npet,cat,0\ndog,pet,2\n"),
        &["line 4", "`class`"],
    );
    assert_error_contains(read_labels("hyponym,hypernym\ncat,pet\n"), &["line 1", "\"hyponym\"", "header"]);
    assert_error_contains(read_labels("source,target,label\ncat,pet,0\ncat,cat,1\n"), &["no positive label"]);
}
