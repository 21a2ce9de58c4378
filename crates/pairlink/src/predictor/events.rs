//! Scores of pairs at given times, from the events strictly before them.

use pairlink_core::{Error, LabelSupport, Model, Query, Result, Run, TrainSet};
use pairlink_eval::{
    Curve,
    calibration::{Calibration, CalibrationSample, Observation},
    sample_event_negatives,
};
use pairlink_graph::{Endpoint, Event, Graph, Hint, NodeId, message};
use pairlink_heuristics::DecayedCount;
use pairlink_sample::{Candidates, Negatives};
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use crate::{Method, Predictor, Scored, predictor::Thresholds};

/// The calibration and thresholds of the scores of events.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct EventCalibration {
    pub calibration: Calibration,
    pub(super) thresholds: Thresholds,
    /// Whether the training log has events from a node to itself. Otherwise they are impossible.
    pub allows_self_loops: bool,
}

/// Scores the valid pairs of `events` with `score_events`, and gives the others the lowest score.
fn score_valid_events(
    graph: &Graph,
    events: &[Event],
    allows_self_loops: bool,
    score_events: impl FnOnce(&[Event]) -> Result<Vec<f32>>,
) -> Result<Vec<f32>> {
    let is_valid =
        |&Event { pair, .. }: &Event| graph.is_type_valid(pair) || (allows_self_loops && pair.source == pair.target);
    let mut scores = score_events(&Vec::from_iter(events.iter().copied().filter(is_valid)))?.into_iter();
    Ok(events
        .iter()
        .map(|event| is_valid(event).then(|| scores.next()).flatten().unwrap_or(Scored::IMPOSSIBLE))
        .collect())
}

/// Scores `events` by [`DecayedCount`], whose half-life comes from `training_graph`.
pub(crate) fn score_baseline_events(
    training_graph: &Graph,
    graph: &Graph,
    events: &[Event],
    run: &Run,
) -> Result<Vec<f32>> {
    let model = DecayedCount::default().fit(&TrainSet::new(training_graph), run)?;
    score_valid_events(graph, events, true, |events| Ok(model.score_events(graph, events, run)?.unwrap_or_default()))
}

impl Predictor {
    /// Returns the time of the last event that the model was fitted on, or `None` unless it was fitted to predict what
    /// follows its events.
    pub fn training_end_time(&self) -> Option<i64> {
        self.fit_record.end_time
    }

    /// Returns whether the model has features of time. The probability of an [event](Self::score_events) is then that
    /// of its target, given that its source has an event at its time.
    pub fn has_event_model(&self) -> bool {
        self.event_calibration.is_some()
    }

    /// Returns the probability of a random target in [`score_events`](Self::score_events).
    pub fn event_base_rate(&self) -> f64 {
        self.event_calibration.as_ref().map_or(self.base_rate(), |event| event.calibration.base_rate())
    }

    /// Returns the score and probability of each of `events`, in order, from the graph's events strictly before its time.
    ///
    /// With an [event model](Self::has_event_model), this is one pass over the log. Otherwise the times must be after
    /// the graph's last event, except that a method without training scores a snapshot of the graph for each time.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`score`](Self::score), and [`Error::InvalidOptions`] if the graph has no timestamps or the
    /// method cannot leave out the later events.
    pub fn score_events(&self, events: &[Event], run: &Run) -> Result<Vec<Scored>> {
        let scores = self.compute_event_scores(self.graph(), events, run)?;
        let find_dislike =
            |pair| self.graph().dislikes().and_then(|dislikes| Some(dislikes.edge(dislikes.find_edge_index(pair)?)));
        let calibrate = |(&Event { pair, time }, score)| {
            let probability = match &self.event_calibration {
                _ if find_dislike(pair).is_some_and(|dislike| dislike.time < Some(time)) => 0.0,
                Some(event) if score != Scored::IMPOSSIBLE => event.calibration.probability(score),
                _ => self.compute_probability(pair, score),
            };
            Scored { pair, score, probability }
        };
        Ok(events.iter().zip(scores).map(calibrate).collect())
    }

    /// Returns the thresholds of the scores of events, for the method and for the recency baseline.
    pub(crate) fn get_event_thresholds(&self) -> [f32; 2] {
        let thresholds = self.event_calibration.as_ref().map_or(self.thresholds, |event| event.thresholds);
        [thresholds.method, thresholds.baseline]
    }

    /// Returns the uncalibrated score of each of `events` from `graph`, which has the schema of the predictor's.
    pub(crate) fn compute_event_scores(&self, graph: &Graph, events: &[Event], run: &Run) -> Result<Vec<f32>> {
        self.score_model_events(
            graph,
            events,
            self.event_calibration.as_ref().is_some_and(|event| event.allows_self_loops),
            run,
        )
    }

    fn score_model_events(
        &self,
        graph: &Graph,
        events: &[Event],
        allows_self_loops: bool,
        run: &Run,
    ) -> Result<Vec<f32>> {
        events.iter().try_for_each(|event| self.validate_pair(event.pair))?;
        if graph.edge_count() > 0 && !graph.has_timestamps() {
            return Err(Error::InvalidOptions(message![
                "the pairs have times, and the graph has none; name their column with ",
                Hint::TIME
            ]));
        }
        score_valid_events(graph, events, allows_self_loops, |events| {
            let scores = match run.install(|| self.model.model().score_events(graph, events, run))? {
                Some(scores) => scores,
                None => self.score_snapshots(graph, events, run)?,
            };
            self.validate_scores(scores, events.len())
        })
    }

    /// Scores each of `events` with the model bound to the graph before its time.
    fn score_snapshots(&self, graph: &Graph, events: &[Event], run: &Run) -> Result<Vec<f32>> {
        /// The total number of events of the snapshots, which takes about a minute.
        const MAX_SNAPSHOT_EVENTS: usize = 500_000_000;
        let log = graph.events();
        let mut order =
            Vec::from_iter(events.iter().enumerate().map(|(index, event)| (log.count_before(event.time), index)));
        order.sort_unstable();
        let groups = Vec::from_iter(order.chunk_by(|left, right| left.0 == right.0));
        let is_untrained = self.method.label_support() == LabelSupport::Calibrates;
        let early_count = order.partition_point(|&(event_count, _)| event_count < log.len());
        if early_count > 0 && (!is_untrained || (groups.len() - 1).saturating_mul(log.len()) > MAX_SNAPSHOT_EVENTS) {
            let problem = format!(
                "{early_count} of the pairs to score are not after the graph's last event, and this {} model cannot leave out the \
                 later events{}; train auto on a longer log, or score them from all events with ",
                self.method.name(),
                if is_untrained { " for so many distinct times" } else { "" }
            );
            return Err(Error::InvalidOptions(message![problem, Hint::NO_TIME]));
        }
        let mut scores = vec![0.0; events.len()];
        for group in groups {
            let pairs = Vec::from_iter(group.iter().map(|&(_, index)| events[index].pair));
            let snapshot = graph.truncate_at(events[group[0].1].time);
            let model = if snapshot == *self.graph() { self.model.clone() } else { self.model.with_graph(&snapshot) };
            let silent_run = &run.without_progress();
            let group_scores = run.install(|| model.get_scorer(silent_run)?.score(&pairs, silent_run))?;
            group
                .iter()
                .zip(self.validate_scores(group_scores, pairs.len())?)
                .for_each(|(&(_, index), score)| scores[index] = score);
        }
        Ok(scores)
    }

    /// Calibrates on the events of `graph` after those of the predictor's graph, or else on its latest events. Returns
    /// `None` if the model has no features of time.
    pub(super) fn calibrate_events(&self, graph: &Graph, run: &Run) -> Result<Option<EventCalibration>> {
        const MAX_EVENT_COUNT: usize = 2000;
        const NEGATIVES_PER_STRATUM: usize = 5;
        let log = graph.events();
        if self.fit_record.end_time.is_none() || self.model.model().score_events(graph, &[], run)?.is_none() {
            return Ok(None);
        }
        let training_count = self.graph().events().len();
        let start = if training_count < log.len() { training_count } else { log.len() - log.len().div_ceil(10) };
        let is_predicted = |event: &Event| self.relation.is_none_or(|id| id == event.pair.relation);
        let mut rng = run.rng("event calibration", 0, 0);
        let latest_events = Vec::from_iter(log.iter().skip(start).filter(is_predicted));
        let latest_events =
            if latest_events.is_empty() { log.iter().filter(is_predicted).collect() } else { latest_events };
        let positives = Vec::from_iter(latest_events.sample(&mut rng, MAX_EVENT_COUNT).copied());

        // High scores are rare among random targets, so the source's neighbours are a stratum of their own.
        let candidates = Candidates::new(graph);
        let mut events = positives.clone();
        let mut weights = vec![1.0; positives.len()];
        for &Event { time, pair } in &positives {
            let query = Query::from_pair(pair, Endpoint::Source);
            for (nodes, are_neighbours) in
                [(graph.neighbours(pair.source), true), (candidates.get_candidates(query), false)]
            {
                let is_negative = |&&node: &&NodeId| {
                    node != pair.target
                        && graph.linked(pair.source, node) == are_neighbours
                        && graph.is_type_valid(query.pair(node))
                };
                events.extend(
                    nodes
                        .sample(&mut rng, NEGATIVES_PER_STRATUM)
                        .filter(is_negative)
                        .map(|&node| Event { time, pair: query.pair(node) }),
                );
                weights.resize(events.len(), (nodes.len() as f64 / NEGATIVES_PER_STRATUM as f64).max(1.0));
            }
        }
        let balanced_events =
            [positives.clone(), sample_event_negatives(graph, &positives, Negatives::Uniform, run)?].concat();
        let allows_self_loops = log.iter().any(|event| event.pair.source == event.pair.target);
        let scores =
            self.score_model_events(graph, &[&events[..], &balanced_events].concat(), allows_self_loops, run)?;
        let (scores, balanced_scores) = scores.split_at(events.len());
        let create_observation =
            |(index, (&score, weight))| Observation { score, is_link: index < positives.len(), weight };
        let sample = CalibrationSample::from_observations(
            scores.iter().zip(weights).enumerate().map(create_observation).collect(),
        );

        let labels = Vec::from_iter((0..balanced_events.len()).map(|index| index < positives.len()));
        let select_threshold =
            |scores: &[f32]| Curve::new(scores, &labels).map_or(f32::MIN, |curve| curve.best_threshold());
        let baseline = select_threshold(&score_baseline_events(graph, graph, &balanced_events, run)?);
        let thresholds = Thresholds { method: select_threshold(balanced_scores), baseline };
        Ok(Some(EventCalibration { calibration: Calibration::fit_complete(sample)?, thresholds, allows_self_loops }))
    }
}
