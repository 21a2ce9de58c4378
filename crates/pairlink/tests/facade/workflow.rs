//! The warnings of the train workflow about an inverse of the predicted relation.

use std::{cell::RefCell, fmt::Write, fs, ops::Range};

use pairlink::{
    FitOptions, Run, Settings,
    graph::read::Source,
    workflow::{Note, input::GraphSource, train::TrainArgs},
};

/// Prepares training on a path whose links 0..30 are edges of `cites` and whose links `inverse_links` are edges of
/// `cited_by`. The validation pairs, if used, are the positives 30..35 and the negative 35. Returns the warnings
/// about redundant relations.
fn collect_redundancy_warnings(inverse_links: Range<u32>, has_validation_pairs: bool) -> Vec<String> {
    let mut edges = "source\ttarget\trelation\n".to_owned();
    (0..30).for_each(|node| writeln!(edges, "{node}\t{}\tcites", node + 1).unwrap());
    inverse_links.for_each(|node| writeln!(edges, "{}\t{node}\tcited_by", node + 1).unwrap());
    // These edges add the remaining nodes, and also join the nodes of every validation link.
    (30..40).for_each(|node| writeln!(edges, "{node}\t{}\tmentions", node + 1).unwrap());
    let mut valid = "source\ttarget\tlabel\n".to_owned();
    (30..36).for_each(|node| writeln!(valid, "{node}\t{}\t{}", node + 1, u8::from(node < 35)).unwrap());
    let directory = tempfile::tempdir().unwrap();
    let edge_path = directory.path().join("edges.tsv");
    let valid_path = directory.path().join("pairs.tsv");
    fs::write(&edge_path, edges).unwrap();
    fs::write(&valid_path, valid).unwrap();

    let arguments = TrainArgs {
        horizon: None,
        cutoff: None,
        graph: GraphSource::from_file(&edge_path, Default::default()),
        text_model: None,
        labels: None,
        valid: has_validation_pairs.then_some(Source::File(&valid_path)),
        method: "jaccard",
        settings: &Settings::new(),
        relation: Some("cites"),
        strategy: None,
        missing_fraction: FitOptions::DEFAULT_MISSING_FRACTION,
    };
    let warnings = RefCell::new(Vec::new());
    let record_warning = |note: Note| {
        if let Note::Warning(message) = note {
            warnings.borrow_mut().push(message.to_string());
        }
    };
    arguments.prepare_job(&Run::new(0), &record_warning).unwrap();
    warnings.take().into_iter().filter(|warning| warning.contains("inverse or duplicate")).collect()
}

#[test]
fn hold_out_warns_that_inverse_edges_are_removed() {
    let warnings = collect_redundancy_warnings(0..30, false);
    assert!(matches!(&warnings[..], [warning] if warning.contains("a hold-out removes")), "{warnings:?}");
}

#[test]
fn validation_links_without_inverse_edges_cause_no_warning() {
    assert_eq!(collect_redundancy_warnings(0..30, true), [""; 0]);
}

#[test]
fn warning_counts_validation_links_with_inverse_edges() {
    // The inverse edge of the negative 35 is not counted.
    for (inverse_links, expected_count) in [(0..32, 2), (0..36, 5)] {
        let warnings = collect_redundancy_warnings(inverse_links, true);
        let [warning] = &warnings[..] else { panic!("{warnings:?}") };
        assert!(warning.starts_with("\"cited_by\""), "{warning}");
        assert!(warning.contains(&format!("{expected_count} of the 5 validation links")), "{warning}");
        assert!(!warning.contains("hold-out"), "{warning}");
    }
}
