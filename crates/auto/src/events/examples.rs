//! The training examples of the next event: each sampled event, and other nodes in place of one of its endpoints.
//!
//! Negatives come from three proposals: any node, the kept node's partners, and the nodes of recent events. Each example
//! carries the logarithm of its inverse sampling rate, so that the ranker learns the true log-odds.

use pairlink_core::{Query, Result, Rng, Run, TrainSet};
use pairlink_graph::{Endpoint, Event, NodeId, Pair};
use pairlink_sample::Candidates;
use rand::{RngExt, seq::IndexedRandom};

use super::{History, ranker::EventFeatures};
use crate::examples::{Examples, Target};

/// The number of draws from each proposal.
const PROPOSAL_COUNTS: [usize; 3] = [3, 4, 3];
const LIST_LENGTH: usize = 1 + PROPOSAL_COUNTS[0] + PROPOSAL_COUNTS[1] + PROPOSAL_COUNTS[2];
/// The number of latest events whose nodes are proposed.
const RECENT_EVENT_COUNT: usize = 200;
/// The features of the earliest events are not typical of later ones.
const WARM_UP_FRACTION: f64 = 0.1;

struct NegativeSampler<'a> {
    candidates: &'a Candidates,
    history: &'a History,
    query: Query,
    /// The open endpoint of each of the latest events.
    recent_nodes: Vec<NodeId>,
}

impl NegativeSampler<'_> {
    fn list_partners(&self) -> Vec<NodeId> {
        self.history.nodes[self.query.node.index()].partners.iter().map(|partner| partner.node).collect()
    }

    /// Returns `link`, and then the negatives, each with its expected number of occurrences among them. A draw that is
    /// not a negative is left out.
    fn sample_nodes(&self, link: NodeId, is_negative: impl Fn(NodeId) -> bool, rng: &mut Rng) -> Vec<(NodeId, f32)> {
        let all_nodes = self.candidates.get_candidates(self.query);
        let pools = [all_nodes, &self.list_partners(), &self.recent_nodes];
        let mut nodes = vec![link];
        for (pool, count) in pools.iter().zip(PROPOSAL_COUNTS) {
            nodes.extend((0..count).filter_map(|_| pool.choose(rng).copied()).filter(|&node| is_negative(node)));
        }
        let compute_rate = |node: NodeId| {
            let occurrence_counts = [
                1,
                pools[1].iter().filter(|&&other| other == node).count(),
                pools[2].iter().filter(|&&other| other == node).count(),
            ];
            (0..pools.len())
                .map(|index| {
                    (PROPOSAL_COUNTS[index] * occurrence_counts[index]) as f32 / pools[index].len().max(1) as f32
                })
                .sum()
        };
        nodes.into_iter().map(|node| (node, compute_rate(node))).collect()
    }
}

/// Samples about `event_count` events, more densely towards the end of the log.
fn sample_event_indices(data: &TrainSet, event_count: usize, rng: &mut Rng) -> Vec<usize> {
    let events = data.graph.events();
    let start = ((WARM_UP_FRACTION * events.len() as f64) as usize)
        .max(events.count_before(events.times()[0].saturating_add(1)));
    let is_predicted = |&index: &usize| data.relation.is_none_or(|id| id == events.get_event(index).pair.relation);
    let indices = (start..events.len()).filter(is_predicted);
    let get_weight = |index: usize| (index as f64).sqrt();
    let rate = event_count as f64 / indices.clone().map(get_weight).sum::<f64>();
    indices.filter(|&index| rng.random_bool((rate * get_weight(index)).min(1.0))).collect()
}

pub fn sample_event_examples(
    data: &TrainSet,
    features: &EventFeatures,
    event_count: usize,
    run: &Run,
) -> Result<Examples> {
    let graph = data.graph;
    let events = graph.events();
    let settings = &features.settings;
    let candidates = &Candidates::new(graph);
    let mut rng = run.rng("event examples", 0, 0);
    let indices = sample_event_indices(data, event_count, &mut rng);
    let task = run.start_task("sampling event examples", indices.len());
    let mut history = History::new(graph, settings);
    let mut examples =
        Examples { feature_count: features.list_names().len(), list_length: Some(LIST_LENGTH), ..Examples::default() };
    let mut simultaneous_pairs = (i64::MIN, Vec::new());
    for index in indices {
        task.advance(1);
        let Event { time, pair } = events.get_event(index);
        history.advance_to(time, run)?;
        if simultaneous_pairs.0 != time {
            let simultaneous_events = events.slice(time..time.saturating_add(1));
            simultaneous_pairs =
                (time, Vec::from_iter(simultaneous_events.iter().map(|event| graph.schema().canonical(event.pair))));
            simultaneous_pairs.1.sort_unstable();
        }
        let orient = |pair: Pair, is_reversed: bool| {
            settings.orient_pair(graph.schema(), pair).unwrap_or(if is_reversed { pair.reversed() } else { pair })
        };
        let pair = orient(pair, rng.random());
        // In a knowledge graph, either endpoint may be asked for.
        let endpoint = if settings.has_relations && rng.random() { Endpoint::Target } else { Endpoint::Source };
        let query = Query::from_pair(pair, endpoint);
        let end = events.count_before(time);
        let get_recent_node =
            |index: usize| orient(events.get_event(index).pair, index.is_multiple_of(2)).node(endpoint.other());
        let recent_nodes = (end.saturating_sub(RECENT_EVENT_COUNT)..end).map(get_recent_node).collect();
        let is_negative = |node| {
            (node == query.node || graph.is_type_valid(query.pair(node)))
                && simultaneous_pairs.1.binary_search(&graph.schema().canonical(query.pair(node))).is_err()
        };
        let sampler = NegativeSampler { candidates, history: &history, query, recent_nodes };
        let samples = sampler.sample_nodes(pair.node(endpoint.other()), is_negative, &mut rng);
        features.append_rows(&history, time, samples.iter().map(|&(node, _)| query.pair(node)), &mut examples.values);
        let list_end = examples.len() + LIST_LENGTH;
        examples.targets.extend(
            samples.iter().enumerate().map(|(index, &(_, rate))| Target { is_link: index == 0, offset: -rate.ln() }),
        );
        examples.targets.resize(list_end, Target::PADDING);
        examples.values.resize(list_end * examples.feature_count, 0.0);
    }
    Ok(examples)
}
