//! The training examples for predicting labels.
//!
//! No edge is held out, so the features of the graph are computed once. The labels are features too, and each fold
//! holds some of them out.

use std::{collections::BTreeMap, sync::Arc};

use pairlink_core::{Error, Query, Result, Rng, Run, TrainSet};
use pairlink_graph::{Endpoint, LabelledPairs, NodeId, Pair};
use pairlink_sample::{NegativeSampler, Negatives};
use rand::{
    RngExt,
    seq::{IndexedRandom, SliceRandom},
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{BASELINE_ROWS_PER_FOLD, Examples, Target};
use crate::{
    extractor::FeatureExtractor,
    features::{FeatureSet, GraphFeatures},
    inputs::InputModels,
    settings::Auto,
};

/// The number of disjoint folds into which the labels are partitioned.
const FOLDS_PER_ROUND: usize = 10;
const NEGATIVES_PER_LABEL: usize = 4;

/// Must be called on the thread pool of `run`.
pub fn sample_label_examples(
    settings: &Auto,
    data: &TrainSet,
    labels: &LabelledPairs,
    feature_set: &Arc<FeatureSet>,
    run: &Run,
) -> Result<Examples> {
    let all_positives = data.positives();
    if all_positives.is_empty() {
        return Err(Error::Data("there is no positive label to learn from".into()));
    }
    let negative_sampler = NegativeSampler::for_training(data, Negatives::Uniform)?;
    let task = run.start_task("sampling label examples", settings.folds);
    let silent_run = &run.without_progress();
    let unlabelled_features = GraphFeatures::new(feature_set, data.graph, &[], None, silent_run)?;
    let explicit_negatives = FxHashSet::from_iter(labels.negatives());
    let mut examples = Examples::default();
    let mut remaining_folds = Vec::new();
    let mut positive_count = 0;
    for fold_index in 0..settings.folds {
        let mut rng = run.rng("examples", fold_index as u64, 0);
        if remaining_folds.is_empty() {
            remaining_folds = partition_labels(&all_positives, labels, &mut rng);
        }
        let Some(LabelFold { positives, mut negatives }) =
            remaining_folds.pop().filter(|_| positive_count < settings.examples)
        else {
            break;
        };
        // All labels of the same two nodes are held out together, regardless of class and direction.
        let held_out_endpoints = FxHashSet::from_iter(positives.iter().map(|pair| pair.sorted_endpoints()));
        let training_labels: LabelledPairs =
            labels.iter().filter(|(pair, _)| !held_out_endpoints.contains(&pair.sorted_endpoints())).collect();
        let input_models = InputModels::fit(&settings.inputs, &data.with_labels(&training_labels), run)?;
        let extractor = FeatureExtractor {
            input_scorers: &input_models.bind(data.graph, silent_run)?,
            features: &unlabelled_features.with_labels(&Vec::from_iter(training_labels.positives()), silent_run)?,
        };

        let positives = &positives[..positives.len().min(2 * settings.examples)];
        negatives.truncate(NEGATIVES_PER_LABEL * positives.len());
        let sampled_negatives = positives
            .iter()
            .flat_map(|&positive| std::iter::repeat_n(positive, NEGATIVES_PER_LABEL))
            .filter_map(|positive| negative_sampler.sample(positive, &mut rng));
        // The explicit negatives are already assigned to folds.
        negatives.extend(sampled_negatives.filter(|pair| !explicit_negatives.contains(pair)));
        negatives.shuffle(&mut rng);
        let rows = extractor.compute_rows(&[positives, &negatives].concat(), silent_run)?;
        examples.append(Examples {
            feature_count: extractor.feature_count(),
            values: rows.concat(),
            targets: (0..rows.len()).map(|index| Target::new(index < positives.len())).collect(),
            baseline_rows: rows[positives.len()..].iter().take(BASELINE_ROWS_PER_FOLD).cloned().collect(),
            ..Examples::default()
        });
        positive_count += positives.len();
        task.advance(1);
    }
    Ok(examples)
}

/// The positives that one fold holds out, of which there is at least one, and its explicit negatives.
#[derive(Clone, Default)]
struct LabelFold {
    positives: Vec<Pair>,
    negatives: Vec<Pair>,
}

fn partition_labels(positives: &[Pair], labels: &LabelledPairs, rng: &mut Rng) -> Vec<LabelFold> {
    let mut positives_by_endpoints = BTreeMap::<(NodeId, NodeId), Vec<Pair>>::new();
    positives.iter().for_each(|&pair| positives_by_endpoints.entry(pair.sorted_endpoints()).or_default().push(pair));
    let mut groups = Vec::from_iter(positives_by_endpoints.into_values());
    groups.shuffle(rng);
    let fold_count = FOLDS_PER_ROUND.min(groups.len());
    let mut folds = vec![LabelFold::default(); fold_count];
    let mut fold_indices_by_query = FxHashMap::<Query, Vec<usize>>::default();
    let create_queries = |pair| [Endpoint::Source, Endpoint::Target].map(|endpoint| Query::from_pair(pair, endpoint));
    for (group_index, group) in groups.into_iter().enumerate() {
        let fold_index = group_index % fold_count;
        for query in group.iter().flat_map(|&pair| create_queries(pair)) {
            fold_indices_by_query.entry(query).or_default().push(fold_index);
        }
        folds[fold_index].positives.extend(group);
    }
    // An explicit negative is often a positive with one endpoint corrupted. Unless that positive is held out, having a
    // label would appear to predict a negative. So a negative joins a positive of the endpoint that has fewer.
    for negative in labels.negatives() {
        let fold_index = create_queries(negative)
            .into_iter()
            .filter_map(|query| fold_indices_by_query.get(&query))
            .min_by_key(|indices| indices.len())
            .and_then(|indices| indices.choose(rng).copied())
            .unwrap_or_else(|| rng.random_range(0..fold_count));
        folds[fold_index].negatives.push(negative);
    }
    folds.iter_mut().for_each(|fold| fold.negatives.shuffle(rng));
    folds
}
