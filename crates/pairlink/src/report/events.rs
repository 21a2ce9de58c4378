//! Evaluation on pairs with times, each scored from the events before it.

use pairlink_core::{Error, Result, Run};
use pairlink_eval::{Ranking, sample_event_negatives};
use pairlink_graph::{Edge, Event, LabelledPairs};

use super::{EvaluateOptions, Evaluation, measurement::Measurement, test_pairs::TestPairs, top_k};
use crate::{Predictor, predictor::events::score_baseline_events};

type EventScorer<'a> = dyn Fn(&[Event], &Run) -> Result<Vec<f32>> + 'a;

impl Predictor {
    /// Evaluates the predictor and the recency baseline on the events `positives` and `negatives`, as
    /// [`score_events`](Self::score_events) scores them. A pair may have had earlier events.
    ///
    /// The positives after the graph's last event are history for the later ones. Without `negatives`, or with
    /// `options.negatives`, one is [sampled](sample_event_negatives) for each positive. Ranks are
    /// [filtered by time](Ranking::rank_events). Recommendations have no time, and are evaluated on the new pairs.
    ///
    /// A predictor without an [event model](Self::has_event_model) is [evaluated](Self::evaluate) on the pairs alone if
    /// they are all after its graph's last event.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`evaluate`](Self::evaluate) and [`score_events`](Self::score_events).
    pub fn evaluate_events(
        &self,
        positives: &[Event],
        negatives: &[Event],
        options: &EvaluateOptions,
        run: &Run,
    ) -> Result<Evaluation> {
        let to_labelled_pairs = |negatives: &[Event]| {
            LabelledPairs::new(positives.iter().map(|event| event.pair), negatives.iter().map(|event| event.pair))
        };
        let end_time = self.graph().events().times().last().copied();
        let is_later = |event: &&Event| Some(event.time) > end_time;
        if !self.has_event_model() && positives.iter().chain(negatives).all(|event| is_later(&event)) {
            return self.evaluate(&to_labelled_pairs(negatives), options, run);
        } else if positives.is_empty() {
            return Err(Error::Data("no test pair is positive, so there is nothing to measure".to_owned()));
        }
        let later_events = positives.iter().filter(is_later).filter(|event| {
            self.graph().schema().contains_ids(event.pair)
                && (event.pair.source == event.pair.target || self.graph().is_type_valid(event.pair))
        });
        let graph = &self.graph().with_added_edges(later_events.map(|&Event { time, pair }| Edge {
            pair,
            weight: None,
            time: Some(time),
        }))?;
        let sampled_negatives = options.negatives.or(negatives.is_empty().then(Default::default));
        let negatives = &match sampled_negatives {
            Some(strategy) => sample_event_negatives(graph, positives, strategy, run)?,
            None => negatives.to_vec(),
        };
        let events = &[positives, negatives].concat();
        let pairs = to_labelled_pairs(negatives);
        let test =
            TestPairs { positives: pairs.positives().collect(), pairs, overlap: Default::default(), sampled_negatives };
        let new_pairs = Vec::from_iter(test.positives.iter().copied().filter(|&pair| !self.graph().contains(pair)));
        if options.per_node.is_some() && new_pairs.is_empty() {
            let problem = "every positive is an edge of the graph already, so no recommendation can be a hit";
            return Err(Error::setting("per_node", problem));
        }
        let training_graph =
            &self.graph().truncate_at(self.training_end_time().map_or(i64::MAX, |time| time.saturating_add(1)));

        let measure = |predictor: &Self, score_events: &EventScorer, threshold| {
            let ranking = Ranking { known: &[], max_queries: options.max_queries };
            let rank_events =
                || ranking.rank_events(|events| score_events(events, &run.without_progress()), graph, positives, run);
            let ranks = options.ranking.then(rank_events).transpose()?;
            let per_node = options
                .per_node
                .map(|k| top_k::evaluate_per_node(predictor, k, &new_pairs, options, run))
                .transpose()?;
            Measurement::from_scores(
                graph.schema(),
                &test.pairs,
                &score_events(events, run)?,
                threshold,
                ranks,
                options,
            )
            .map(|measurement| measurement.with_recommendations(per_node))
        };
        let [threshold, baseline_threshold] = self.get_event_thresholds();
        let measurement = measure(self, &|events, run| self.compute_event_scores(graph, events, run), threshold)?;
        let score_baseline = |events: &[Event], run: &Run| score_baseline_events(training_graph, graph, events, run);
        let baseline = measure(&self.create_recency_baseline(run)?, &score_baseline, baseline_threshold)?;
        Ok(Evaluation { uses_times: true, ..Evaluation::new(self, &test, measurement, baseline, run)? })
    }
}
