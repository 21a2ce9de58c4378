//! Preparation of test pairs: removal of training edges, and negative sampling.

use pairlink_core::{Error, Result, Run};
use pairlink_eval::Overlap;
use pairlink_graph::{Graph, LabelledPairs, Pair};
use pairlink_sample::{NegativeSampler, Negatives};

use super::EvaluateOptions;
use crate::{format::format_count, retrieval::index::Index};

/// Test pairs that include both positives and negatives, and no training edge.
pub(super) struct TestPairs {
    pub pairs: LabelledPairs,
    /// Every held-out edge, even if `pairs` has been subsampled.
    pub positives: Vec<Pair>,
    pub overlap: Overlap,
    /// The sampling strategy, if the negatives were sampled and not given.
    pub sampled_negatives: Option<Negatives>,
}

impl TestPairs {
    /// Removes the training edges and labels of `index` from `input_pairs`, and samples negatives if `options` requests
    /// them or none remains.
    pub fn new(index: &Index, input_pairs: &LabelledPairs, options: &EvaluateOptions, run: &Run) -> Result<Self> {
        let graph = &index.positives;
        let predicts_labels = index.task.is_labels();
        if !input_pairs.pairs().iter().chain(options.known).all(|&pair| graph.schema().contains_ids(pair)) {
            let message = "a test pair or known link has a node or relation id that is not in the predictor's graph";
            return Err(Error::Data(message.into()));
        }
        let (mut pairs, mut overlap) = Overlap::separate(graph, input_pairs);
        if let Some(negative_labels) = index.negatives() {
            let (remaining_pairs, label_overlap) = Overlap::separate(negative_labels, &pairs);
            pairs = remaining_pairs;
            overlap.positives += label_overlap.positives;
            overlap.negatives += label_overlap.negatives;
        }
        let positives = Vec::from_iter(pairs.positives());
        if positives.is_empty() {
            return Err(Error::Data(match overlap.positives {
                0 => "no test pair is positive, so there is nothing to measure".to_owned(),
                count if predicts_labels => {
                    format!("every positive test pair ({count}) is among the model's labels, so nothing is held out")
                }
                count => format!(
                    "every positive test pair ({count}) is a training edge, so nothing is held out; train on a \
                     split's train.tsv, and evaluate on its test.tsv"
                ),
            }));
        }
        // Few nodes have labels, so uniform negatives would be too easy.
        let default_strategy = if predicts_labels { Negatives::CorruptOneEnd } else { Negatives::default() };
        let strategy = options.negatives.or(pairs.negatives().next().is_none().then_some(default_strategy));
        let mut test_pairs = Self { pairs, positives, overlap, sampled_negatives: None };
        if let Some(strategy) = strategy {
            // Edges with invalid types are skipped, because adding them would extend the node types that their relation
            // accepts.
            let links = test_pairs.positives.iter().chain(options.known).copied();
            let full_graph = graph.with_added_edges(links.filter(|&pair| graph.is_type_valid(pair)))?;
            test_pairs.sample_negatives(&full_graph, strategy, run)?;
        }
        Ok(test_pairs)
    }

    /// Replaces the negatives by non-edges of `full_graph`, which must have the held-out links too, as in a split.
    pub fn sample_negatives(&mut self, full_graph: &Graph, strategy: Negatives, run: &Run) -> Result<()> {
        let dislikes = full_graph.dislikes().into_iter().flat_map(Graph::pairs);
        let excluded_pairs = self.positives.iter().copied().chain(dislikes);
        let negatives = NegativeSampler::new(full_graph, strategy)?.sample_distinct(
            &self.positives,
            excluded_pairs,
            "test",
            run,
        )?;
        self.pairs = LabelledPairs::new(self.positives.iter().copied(), negatives);
        self.sampled_negatives = Some(strategy);
        Ok(())
    }
}

/// Returns a note on the test pairs that are training pairs, and one on their reverses, each if there are any.
pub(super) fn describe_overlap(overlap: &Overlap) -> Vec<String> {
    let Overlap { positives, negatives, reversed } = *overlap;
    let mut notes = Vec::new();
    if positives + negatives > 0 {
        let pairs = format_count(positives + negatives, "test pair");
        notes.push(format!(
            "left out {pairs} that the model was trained on ({positives} labelled 1, {negatives} labelled 0)"
        ));
    }
    if reversed > 0 {
        let edges = format_count(reversed, "test edge");
        notes.push(format!("kept {edges} whose reverse the model was trained on, which may inflate the metrics"));
    }
    notes
}
