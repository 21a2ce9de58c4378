//! Labels that are not edges, and their classes.

use super::{
    ReadErrorKind, ReadOptions,
    error::{ParseResult, format_count, quote_cell},
    opened_source::OpenedSource,
    pairs,
    table::Content,
};
use crate::{Graph, LabelledPairs, Message};

/// Labels, with a description of how they were read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoadedLabels {
    /// The input graph, [with the classes](Graph::with_classes) of the labels.
    pub graph: Graph,
    /// The labels in file order. Without a binary label column, all are positive.
    pub labels: LabelledPairs,
    /// One line with the file name, its format, the role of each column, and the label counts.
    pub summary: String,
    /// What was skipped or ambiguous.
    pub notes: Vec<Message>,
}

pub(super) fn read_labels(
    input: OpenedSource,
    name: &str,
    graph: Graph,
    options: &ReadOptions,
) -> ParseResult<LoadedLabels> {
    const MAX_LISTED_CLASSES: usize = 8;
    let (loaded_pairs, classes) =
        pairs::read_pairs(input, name, Content::Labels(graph.schema()), graph.schema(), options)?;
    let input_labels =
        loaded_pairs.to_labelled_pairs().unwrap_or_else(|| LabelledPairs::new(loaded_pairs.positives(), []));
    let labels: LabelledPairs = input_labels.iter().filter(|(pair, _)| pair.source != pair.target).collect();
    let positive_count = labels.positives().count();
    if positive_count == 0 {
        return Err(ReadErrorKind::Empty("the input has no positive label between two distinct nodes").into());
    }

    let mut summary =
        format!("{}; {positive_count} positive, {} negative", loaded_pairs.summary, labels.len() - positive_count);
    if loaded_pairs.has_relations && !classes.is_empty() {
        let mut class_names = Vec::from_iter(classes.iter().take(MAX_LISTED_CLASSES).map(|class| quote_cell(class)));
        class_names.extend(
            (classes.len() > MAX_LISTED_CLASSES).then(|| format!("and {} more", classes.len() - MAX_LISTED_CLASSES)),
        );
        summary += &format!("; classes: {}", class_names.join(", "));
    }
    let mut notes = loaded_pairs.notes;
    let self_loop_count = input_labels.len() - labels.len();
    notes.extend(
        (self_loop_count > 0)
            .then(|| format!("{} of a node with itself skipped", format_count(self_loop_count, "label")).into()),
    );
    Ok(LoadedLabels { graph: graph.with_classes(classes), labels, summary, notes })
}
