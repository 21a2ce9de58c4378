//! The training examples for predicting edges. Each fold holds out some edges, and recomputes the features.

use std::sync::Arc;

use pairlink_core::{Result, Run, TrainSet};
use pairlink_graph::{Graph, Pair};
use pairlink_sample::{NegativeSampler, Negatives};
use rayon::prelude::*;

use super::{
    Examples, Periods, fold_sampler::FoldSampler, folds::Folds, periods::PeriodFold,
    validation::select_validation_pairs, verified_negatives::has_dense_negatives,
};
use crate::{
    extractor::FeatureExtractor,
    features::{FeatureSet, GraphFeatures},
    inputs::InputModels,
    settings::Auto,
};

/// This many folds keep the threads busy, without holding the features of every fold in memory.
const MAX_CONCURRENT_FOLDS: usize = 4;
/// With fewer relations, query lists have shown no gain, and can make the top probabilities too low.
const MIN_QUERY_LIST_RELATIONS: usize = 8;

/// Calls `sample_fold` with each index below `fold_count`, and concatenates the results.
fn sample_folds(
    fold_count: usize,
    sample_fold: impl Fn(usize) -> Result<Examples> + Sync,
    run: &Run,
) -> Result<Examples> {
    let task = run.start_task("sampling edge examples", fold_count);
    let mut examples = Examples::default();
    for chunk in Vec::from_iter(0..fold_count).chunks(rayon::current_num_threads().min(MAX_CONCURRENT_FOLDS)) {
        let results = chunk.par_iter().map(|&index| sample_fold(index).inspect(|_| task.advance(1)));
        results.collect::<Result<Vec<_>>>()?.into_iter().for_each(|fold_examples| examples.append(fold_examples));
    }
    Ok(examples)
}

/// Samples the examples of one fold, and its query lists if `allows_query_lists` and there are enough relations.
fn sample_fold_examples(
    sampler: &FoldSampler,
    settings: &Auto,
    allows_query_lists: bool,
    run: &Run,
) -> Result<Examples> {
    let has_query_lists =
        allows_query_lists && sampler.extractor.features.graph().schema().relations().len() >= MIN_QUERY_LIST_RELATIONS;
    let query_lists = has_query_lists.then(|| sampler.sample_query_lists(settings.examples, run)).transpose()?;
    Ok(Examples { query_lists: query_lists.map(Box::new), ..sampler.sample_examples(2 * settings.examples, run)? })
}

/// Returns whether `links` have at least half of the expected number of each predicted relation, apart from sampling error.
fn represents_relations(data: &TrainSet, links: &[Pair]) -> bool {
    const TOLERATED_DEFICIT: f64 = 5.0;
    let edges = data.positives();
    let mut surpluses = vec![0.0; data.graph.schema().relations().len()];
    links.iter().for_each(|link| surpluses[link.relation.index()] += 1.0);
    edges.iter().for_each(|edge| surpluses[edge.relation.index()] -= 0.5 * links.len() as f64 / edges.len() as f64);
    surpluses.iter().all(|&surplus| surplus > -TOLERATED_DEFICIT)
}

/// Returns the validation links of `data` if they can replace the folds, which saves computing the features of another graph.
///
/// They must be so many that the ranker cannot memorise them, since they also calibrate its scores.
pub fn select_validation_fold(settings: &Auto, data: &TrainSet) -> Option<Vec<Pair>> {
    const MIN_LINK_COUNT: usize = 60_000;
    let valid = select_validation_pairs(data)
        .filter(|_| data.labels.is_none() && !data.is_temporal && settings.inputs.is_empty())?;
    let links = Vec::from_iter(valid.positives());
    (links.len() >= MIN_LINK_COUNT.max(settings.examples)
        && represents_relations(data, &links)
        && !has_dense_negatives(data.graph, &valid))
    .then_some(links)
}

/// Samples examples from the [validation fold](select_validation_fold) `links`, with the `features` of the training graph. Must be
/// called on the thread pool of `run`.
pub fn sample_validation_fold(
    settings: &Auto,
    data: &TrainSet,
    links: &[Pair],
    features: &GraphFeatures,
    run: &Run,
) -> Result<Examples> {
    let _progress_task = run.start_task("sampling edge examples", 1);
    let sampler = FoldSampler {
        fold_index: 0,
        extractor: FeatureExtractor { features, input_scorers: &[] },
        held_out_edges: links,
        training_edges: &data.positives(),
        negative_sampler: &NegativeSampler::new(data.graph, Negatives::Uniform)?,
        excluded_links: Some(&data.graph.with_replaced_edges(links.iter().copied())?),
        includes_repeats: false,
    };
    // As many links as there are validation links are assumed to be unknown.
    Ok(Examples {
        missing_per_held_out: 1.0,
        ..sample_fold_examples(&sampler, settings, true, &run.without_progress())?
    })
}

/// The folds are `periods` if there are any, and otherwise random. Must be called on the thread pool of `run`.
pub fn sample_edge_examples(
    settings: &Auto,
    data: &TrainSet,
    periods: Option<&Periods>,
    feature_set: &Arc<FeatureSet>,
    run: &Run,
) -> Result<Examples> {
    let silent_run = &run.without_progress();
    let sample_fold =
        |fold_index: usize, graph: &Graph, held_out_edges: &[Pair], negative_sampler: &NegativeSampler| {
            let fold_data = TrainSet { graph, ..*data };
            let features = &GraphFeatures::new(feature_set, graph, &[], None, silent_run)?;
            let input_models = InputModels::fit(&settings.inputs, &fold_data, run)?;
            let sampler = FoldSampler {
                fold_index: fold_index as u64,
                extractor: FeatureExtractor { features, input_scorers: &input_models.bind(graph, silent_run)? },
                held_out_edges,
                training_edges: &fold_data.positives(),
                negative_sampler,
                excluded_links: None,
                includes_repeats: periods.is_some() && data.horizon.is_some(),
            };
            sample_fold_examples(&sampler, settings, periods.is_none(), silent_run)
        };
    if let Some(periods) = periods {
        let sample_period = |index| {
            let PeriodFold { graph, links, non_negatives } = periods.build_fold(data, index);
            sample_fold(index, &graph, &links, &NegativeSampler::new(&non_negatives, Negatives::Uniform)?)
        };
        return sample_folds(periods.fold_count(), sample_period, run);
    }
    let negative_sampler = &NegativeSampler::new(data.graph, Negatives::Uniform)?;
    let folds = Folds::select(data, settings.examples, settings.folds, run)?;
    let sample_random_fold = |index: usize| {
        let held_out_edges = &folds.held_out_edges[index];
        sample_fold(index, &folds.build_fold_graph(data.graph, held_out_edges), held_out_edges, negative_sampler)
    };
    // The graph is missing the validation links, and presumably as many unknown links.
    let missing_count = 2 * data.valid.map_or(0, |valid| valid.positives().count());
    let missing_per_held_out = missing_count as f32 / folds.held_out_edges[0].len() as f32;
    Ok(Examples { missing_per_held_out, ..sample_folds(folds.held_out_edges.len(), sample_random_fold, run)? })
}

#[cfg(test)]
mod tests {
    use pairlink_graph::{LabelledPairs, NodeId, RelationId};

    use super::*;

    #[test]
    fn validation_links_replace_folds_only_if_many_and_of_every_relation() {
        let triples = (0..5000).map(|node| (node.to_string(), (node % 2).to_string(), (node + 1).to_string()));
        let graph = &Graph::from_triples(triples).unwrap();
        let is_selected = |link_count: u32, relation_count: u32| {
            let create_link = |index| {
                Pair::new(NodeId(index % 2000), NodeId(3000 + index / 2000))
                    .with_relation(RelationId(index % relation_count))
            };
            let valid = LabelledPairs::new((0..link_count).map(create_link), []);
            select_validation_fold(&Auto::default(), &TrainSet::new(graph).with_valid(&valid)).is_some()
        };
        assert_eq!([is_selected(60_000, 2), is_selected(59_999, 2), is_selected(60_000, 1)], [true, false, false]);
    }
}
