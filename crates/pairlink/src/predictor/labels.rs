//! Validates labels, and splits them into training and held-out parts.

use std::collections::BTreeMap;

use pairlink_core::{Error, Result, Run, TrainSet};
use pairlink_graph::{Graph, LabelledPairs, Pair, RelationId};
use pairlink_sample::{NegativeSampler, Negatives};
use rand::seq::SliceRandom;
use rustc_hash::FxHashSet;

use crate::retrieval::index::Index;

/// Validates `labels` against `graph`, and returns them sorted, without duplicates or self-loops.
pub(crate) fn validate_labels(graph: &Graph, labels: Option<&LabelledPairs>) -> Result<Option<LabelledPairs>> {
    let schema = graph.schema();
    let labels = match labels {
        Some(labels) => labels,
        None if schema.has_classes() => {
            return Err(Error::Data("the graph has classes, but no labels were given".into()));
        }
        None => return Ok(None),
    };
    let mut distinct_labels = BTreeMap::new();
    for (pair, label) in labels.iter().filter(|(pair, _)| pair.source != pair.target) {
        if !schema.contains_ids(pair) || !schema.relations()[pair.relation.index()].is_class {
            return Err(Error::Data(format!(
                "the label {pair:?} is not between the graph's nodes under one of its classes; see Graph::with_classes"
            )));
        } else if distinct_labels.insert(pair, label) == Some(!label) {
            let [source, target] = [pair.source, pair.target].map(|node| schema.name(node));
            let class = Some(schema.relation_name(pair.relation)).filter(|name| !name.is_empty());
            let class = class.map(|name| format!(" for {name:?}")).unwrap_or_default();
            return Err(Error::Data(format!("{source:?}, {target:?} is labelled both 1 and 0{class}; remove one")));
        }
    }
    Ok(Some(distinct_labels.into_iter().collect()))
}

/// Returns the training labels, and a held-out part for each of `fractions`. Held-out parts contain only labels under
/// `relation`, if it is given. All labels between two nodes stay in one part, whatever their class or direction, because
/// one would leak the others.
pub(crate) fn hold_out_labels<const N: usize>(
    full_index: &Index,
    labels: &LabelledPairs,
    relation: Option<RelationId>,
    fractions: [f64; N],
    run: &Run,
) -> Result<(LabelledPairs, [LabelledPairs; N])> {
    let is_predicted = |&(pair, _): &(Pair, bool)| relation.is_none_or(|id| id == pair.relation);
    let mut has_positive_label = BTreeMap::<_, bool>::new();
    for (pair, label) in labels.iter().filter(is_predicted) {
        *has_positive_label.entry(pair.sorted_endpoints()).or_default() |= label;
    }
    let mut part_by_endpoints = BTreeMap::new();
    for is_positive in [true, false] {
        let stratum = has_positive_label.iter().filter(|&(_, &label)| label == is_positive);
        let mut unassigned = Vec::from_iter(stratum.map(|(&endpoints, _)| endpoints));
        unassigned.shuffle(&mut run.rng("held-out labels", 0, is_positive.into()));
        let total_count = unassigned.len();
        for (part_index, fraction) in fractions.into_iter().enumerate() {
            let count = ((fraction * total_count as f64).round() as usize).max((is_positive && fraction > 0.0).into());
            if is_positive && count >= unassigned.len() {
                return Err(Error::Data(format!(
                    "{total_count} positive labels are too few to split into training and held-out labels"
                )));
            }
            let part = unassigned.split_off(unassigned.len().saturating_sub(count));
            part_by_endpoints.extend(part.into_iter().map(|endpoints| (endpoints, part_index)));
        }
    }
    let part_by_endpoints = &part_by_endpoints;
    let select_labels = |part_index: Option<usize>| {
        labels.iter().filter(move |(pair, _)| part_by_endpoints.get(&pair.sorted_endpoints()).copied() == part_index)
    };
    let mut parts = [(); N].map(|()| LabelledPairs::default());
    for (part_index, part) in parts.iter_mut().enumerate() {
        let held_out = select_labels(Some(part_index)).filter(is_predicted).collect();
        *part = balance_labels(full_index, held_out, relation, part_index, run)?;
    }
    Ok((select_labels(None).collect(), parts))
}

/// Adds sampled negatives to `held_out` until it has as many as positives. `part_index` selects the random stream.
pub(super) fn balance_labels(
    index: &Index,
    held_out: LabelledPairs,
    relation: Option<RelationId>,
    part_index: usize,
    run: &Run,
) -> Result<LabelledPairs> {
    const MAX_ATTEMPTS: usize = 16;
    let positives = LabelledPairs::new(index.positives.pairs().chain(held_out.positives()), []);
    let data = TrainSet { relation, ..TrainSet::new(&index.graph).with_labels(&positives) };
    let sampler = NegativeSampler::for_training(&data, Negatives::Uniform)?;
    let mut rng = run.rng("held-out negatives", 0, part_index as u64);
    let mut negatives = FxHashSet::from_iter(held_out.negatives());
    let unmatched_positives = held_out.positives().skip(negatives.len());
    let sampled_negatives = unmatched_positives.filter_map(|positive| {
        let mut samples = (0..MAX_ATTEMPTS).filter_map(|_| sampler.sample(positive, &mut rng));
        samples.find(|&pair| index.known_label(pair).is_none() && negatives.insert(pair))
    });
    Ok(held_out.iter().chain(sampled_negatives.map(|pair| (pair, false))).collect())
}
