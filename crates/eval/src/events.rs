//! Negatives and filtered ranks for events, each at the time of its positive.

use pairlink_core::{Error, Query, Result, Run};
use pairlink_graph::{Endpoint, Event, Graph, NodeId};
use pairlink_sample::{Candidates, NegativeSampler, Negatives};
use rand::seq::{IndexedRandom, SliceRandom};
use rustc_hash::FxHashSet;

use crate::{Rank, Ranking, Ranks, curve::validate_scores, ranking::compute_mean_ranks};

/// The events that occurred at the times of some positives, which are therefore not negatives.
struct TrueEvents<'a> {
    graph: &'a Graph,
    events: FxHashSet<Event>,
}

impl<'a> TrueEvents<'a> {
    fn new(graph: &'a Graph, positives: &[Event]) -> Result<Self> {
        if !positives.iter().all(|event| graph.schema().contains_ids(event.pair)) {
            return Err(Error::Data("an event has a node or relation that is not in the graph".to_owned()));
        }
        let times = FxHashSet::from_iter(positives.iter().map(|event| event.time));
        let events = graph.events().iter().filter(|event| times.contains(&event.time)).chain(positives.iter().copied());
        let events = events.map(|event| Event { pair: graph.schema().canonical(event.pair), ..event }).collect();
        Ok(Self { graph, events })
    }

    fn is_negative(&self, Event { time, pair }: Event) -> bool {
        self.graph.is_type_valid(pair)
            && !self.events.contains(&Event { time, pair: self.graph.schema().canonical(pair) })
    }
}

/// Samples a negative at the time of each of `positives`, unless a few attempts find none.
///
/// [`Negatives::Uniform`] keeps the source and samples any target, and [`Negatives::Historical`] samples one of the
/// source's earlier targets if it has another. Such a pair may have events at other times. The other strategies sample
/// pairs that are not edges of `graph`.
///
/// # Errors
///
/// Returns an error if an event has an id that is not in `graph`, or the errors of [`NegativeSampler::new`].
pub fn sample_event_negatives(
    graph: &Graph,
    positives: &[Event],
    strategy: Negatives,
    run: &Run,
) -> Result<Vec<Event>> {
    const MAX_ATTEMPTS: usize = 32;
    let true_events = TrueEvents::new(graph, positives)?;
    let candidates = Candidates::new(graph);
    let keeps_source = matches!(strategy, Negatives::Uniform | Negatives::Historical);
    let pair_sampler = (!keeps_source).then(|| NegativeSampler::new(graph, strategy)).transpose()?;
    let mut rng = run.rng("event negatives", 0, 0);
    let sample_negative = |&Event { time, pair }: &Event| {
        let query = Query::from_pair(pair, Endpoint::Source);
        let is_negative = |pair| true_events.is_negative(Event { time, pair });
        let has_prior_event =
            |pair| graph.find_edge_index(pair).is_some_and(|index| graph.edge(index).time < Some(time));
        let mut sample_target = |nodes: &[NodeId], needs_prior_event: bool| {
            let pairs = (0..MAX_ATTEMPTS).filter_map(|_| nodes.choose(&mut rng).map(|&node| query.pair(node)));
            { pairs }.find(|&pair| is_negative(pair) && (!needs_prior_event || has_prior_event(pair)))
        };
        let negative = match &pair_sampler {
            Some(sampler) => sampler.sample(pair, &mut rng).filter(|&pair| is_negative(pair)),
            None => (strategy == Negatives::Historical)
                .then(|| sample_target(graph.neighbours(pair.source), true))
                .flatten()
                .or_else(|| sample_target(candidates.get_candidates(query), false)),
        };
        negative.map(|pair| Event { time, pair })
    };
    Ok(positives.iter().filter_map(sample_negative).collect())
}

impl Ranking<'_> {
    /// Ranks the target of each of `positives` among all nodes of a valid type, except those that the source has an
    /// event with at the same time. If `graph` has several relations, the source is ranked too. `known` has no effect.
    ///
    /// `score_events` is called with batches of events in order of time.
    ///
    /// # Errors
    ///
    /// Returns an error if `max_queries` is 0, `positives` is empty or has an id that is not in `graph`, or if
    /// `score_events` fails or returns NaN.
    pub fn rank_events(
        &self,
        score_events: impl Fn(&[Event]) -> Result<Vec<f32>>,
        graph: &Graph,
        positives: &[Event],
        run: &Run,
    ) -> Result<Ranks> {
        /// Bounds the memory. Each batch takes one pass over the log.
        const BATCH_PAIR_COUNT: usize = 2_000_000;
        let true_events = TrueEvents::new(graph, positives)?;
        let endpoints = &[Endpoint::Source, Endpoint::Target][..graph.schema().relations().len().clamp(1, 2)];
        let create_entries = |&Event { time, pair }: &Event| {
            endpoints
                .iter()
                .map(move |&endpoint| ((time, Query::from_pair(pair, endpoint)), pair.node(endpoint.other())))
        };
        let mut entries = Vec::from_iter(positives.iter().flat_map(create_entries));
        entries.sort_unstable();
        entries.dedup();
        let queries = self.sample_queries(entries.chunk_by(|left, right| left.0 == right.0).collect(), run)?;

        let candidates = Candidates::new(graph);
        let task = run.start_task("ranking", queries.len());
        let mut ranks = Vec::new();
        for batch in queries.chunks((BATCH_PAIR_COUNT / graph.node_count()).max(1)) {
            let mut events = Vec::new();
            let mut negative_counts = Vec::new();
            for targets in batch {
                let (time, query) = targets[0].0;
                let create_event = |node| Event { time, pair: query.pair(node) };
                let start = events.len();
                events.extend(
                    candidates
                        .get_candidates(query)
                        .iter()
                        .copied()
                        .map(create_event)
                        .filter(|&event| true_events.is_negative(event)),
                );
                negative_counts.push(events.len() - start);
                events.extend(targets.iter().map(|&(_, target)| create_event(target)));
            }
            let scores = score_events(&events)?;
            validate_scores(&scores, events.len())?;
            let mut remaining_scores = &scores[..];
            for (targets, negative_count) in batch.iter().zip(negative_counts) {
                let query_scores;
                (query_scores, remaining_scores) = remaining_scores.split_at(negative_count + targets.len());
                let (negative_scores, target_scores) = query_scores.split_at(negative_count);
                let query_ranks = targets.iter().zip(compute_mean_ranks(target_scores, negative_scores));
                ranks.extend(query_ranks.map(|(&((_, query), target), rank)| Rank {
                    query,
                    target,
                    rank,
                    negative_count,
                }));
            }
            task.advance(batch.len());
        }
        Ok(Ranks(ranks))
    }

    /// Returns `queries`, which must be sorted, or a sorted sample of `max_queries` of them.
    pub(crate) fn sample_queries<T: Ord + Clone>(&self, mut queries: Vec<T>, run: &Run) -> Result<Vec<T>> {
        self.max_queries.map_or(Ok(()), |max_count| Error::check_range("max_queries", max_count, 1..))?;
        if let Some(max_count) = self.max_queries.filter(|&max_count| max_count < queries.len()) {
            queries = queries.partial_shuffle(&mut run.rng("ranking queries", 0, 0), max_count).0.to_vec();
            queries.sort_unstable();
        }
        if queries.is_empty() { Err(Error::Data("there are no positives to rank".to_owned())) } else { Ok(queries) }
    }
}
