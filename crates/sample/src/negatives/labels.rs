//! Negatives for labels that are not edges.

use pairlink_core::{Error, Result, Rng};
use pairlink_graph::{Graph, LabelledPairs, Pair, RelationId};
use rand::{RngExt, seq::IndexedRandom};

use super::NegativeSampler;

/// Samples negatives for positive labels. See [`NegativeSampler::for_training`].
#[derive(Debug)]
pub(crate) struct LabelNegativeSampler {
    classes: Vec<RelationId>,
    /// The negative labels, by relation.
    negative_labels: Vec<Vec<Pair>>,
    /// The number of positive labels, by relation.
    positive_counts: Vec<usize>,
    /// If only one of several classes is learned: the positive pairs of the other classes, relabelled with that class.
    other_class_pairs: Vec<Pair>,
}

impl LabelNegativeSampler {
    /// The edges of `label_graph` are the positive labels.
    pub(crate) fn new(
        label_graph: &Graph,
        labels: &LabelledPairs,
        predicted_class: Option<RelationId>,
    ) -> Result<Self> {
        let schema = label_graph.schema();
        let is_label = |&pair: &Pair| schema.contains_ids(pair) && schema.relations()[pair.relation.index()].is_class;
        if !labels.pairs().iter().all(is_label) {
            return Err(Error::Data(
                "a label's relation is not a class of the graph; declare the classes with Graph::with_classes".into(),
            ));
        }
        let mut negative_labels = vec![Vec::new(); schema.relations().len()];
        labels.negatives().for_each(|pair| negative_labels[pair.relation.index()].push(pair));
        let mut positive_counts = vec![0; negative_labels.len()];
        label_graph.pairs().for_each(|pair| positive_counts[pair.relation.index()] += 1);
        let other_class_pairs = label_graph.pairs().filter_map(|pair| Some(pair.with_relation(predicted_class?)));
        let other_class_pairs =
            other_class_pairs.filter(|&pair| label_graph.is_type_valid(pair) && !label_graph.contains(pair)).collect();
        let classes = schema
            .predicted_relations()
            .filter(|&class| predicted_class.is_none_or(|predicted| predicted == class))
            .collect();
        Ok(Self { classes, negative_labels, positive_counts, other_class_pairs })
    }

    pub(crate) fn sample(&self, sampler: &NegativeSampler, positive: Pair, rng: &mut Rng) -> Option<Pair> {
        let label_graph = sampler.candidates().graph();
        let is_negative = |&pair: &Pair| label_graph.is_type_valid(pair) && !label_graph.contains(pair);
        if !self.other_class_pairs.is_empty() && rng.random_ratio(1, 3) {
            return self.other_class_pairs.choose(rng).copied();
        } else if self.classes.len() > 1 && rng.random_ratio(1, 3) {
            // Samples a class other than that of `positive`, whose index maps to the last class.
            let (&last_class, other_classes) = self.classes.split_last()?;
            let class =
                other_classes.choose(rng).copied().filter(|&class| class != positive.relation).unwrap_or(last_class);
            if is_negative(&positive.with_relation(class)) {
                return Some(positive.with_relation(class));
            }
        }
        // If negatives kept the class of `positive`, a rare class would score as high as a common one.
        let class = *self.classes.choose(rng)?;
        let negative_labels = &self.negative_labels[class.index()];
        if let Some(&negative) = negative_labels
            .get(rng.random_range(0..negative_labels.len().max(self.positive_counts[class.index()]).max(1)))
        {
            return Some(negative);
        }
        let generated = match rng.random_range(0..4) {
            0 => Some(positive.reversed()).filter(is_negative),
            1 => None,
            _ => sampler.sample_corrupted(positive, rng),
        };
        let generated = generated.or_else(|| sampler.sample_by_strategy(positive, rng))?;
        Some(generated.with_relation(class)).filter(is_negative).or(Some(generated))
    }
}
