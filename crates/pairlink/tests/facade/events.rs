//! Scores as of a time, and forecasts over a horizon.

use std::sync::LazyLock;

use pairlink::{
    FitOptions, Predictor, Request, Run, Scored,
    core::ModelReader,
    eval::{Ranking, Split, SplitOptions, sample_event_negatives},
    graph::{Edge, Event, Graph, GraphBuilder, NodeId, Pair},
    registry,
    report::{self, EvaluateOptions, PredictOptions},
    sample::Negatives,
};
use rand::{RngExt, seq::SliceRandom};

use crate::graphs::*;

const NODE_COUNT: u32 = 60;
const HOUR: i64 = 3600;
const START_TIME: i64 = 1_700_000_000;

/// Returns five messages in each hour. Each node mostly writes to one partner, whom it replaces now and then.
fn sample_events(hour_count: i64, seed: u64) -> Vec<Event> {
    let mut rng = Run::new(seed).rng("events", 0, 0);
    let mut partners = Vec::from_iter((0..NODE_COUNT).map(|node| (node + 1) % NODE_COUNT));
    let sample_event = |index: i64| {
        let source = rng.random_range(0..NODE_COUNT);
        let random_target = (source + rng.random_range(1..NODE_COUNT)) % NODE_COUNT;
        if rng.random_bool(0.05) {
            partners[source as usize] = random_target;
        }
        let target = if rng.random_bool(0.9) { partners[source as usize] } else { random_target };
        Event { time: START_TIME + index / 5 * HOUR, pair: Pair::new(NodeId(source), NodeId(target)) }
    };
    (0..5 * hour_count).map(sample_event).collect()
}

fn build_log(events: &[Event], is_directed: bool) -> Graph {
    let mut builder = GraphBuilder::new();
    (0..NODE_COUNT).for_each(|node| _ = builder.add_node(format!("n{node}")));
    let relation = builder.add_relation("");
    builder.set_directed(relation, is_directed);
    events
        .iter()
        .for_each(|&Event { time, pair }| builder.insert_edge(Edge { pair, weight: None, time: Some(time) }).unwrap());
    builder.build()
}

/// Returns a log that is long enough for every part of `auto`.
pub fn build_message_log() -> Graph {
    build_log(&EVENTS[..TRAINING_COUNT], true)
}

const TRAINING_COUNT: usize = 3000;
static EVENTS: LazyLock<Vec<Event>> = LazyLock::new(|| sample_events(700, 0));
static PREDICTOR: LazyLock<Predictor> =
    LazyLock::new(|| fit_with_defaults(&build_message_log(), &registry::default_method()));

fn score_events(predictor: &Predictor, graph: &Graph, events: &[Event]) -> Vec<f32> {
    extract_scores(&predictor.on_graph(graph).unwrap().score_events(events, &Run::new(0)).unwrap())
}

#[test]
fn no_event_at_or_after_the_time_of_a_pair_changes_its_score() {
    for (name, is_directed) in
        [("auto", true), ("auto", false), ("decayed-count", true), ("edgebank", true), ("jaccard", false)]
    {
        let predictor = fit_with_defaults(&build_log(&EVENTS[..1000], is_directed), &create_method(name, "{}"));
        for seed in 1..6 {
            let mut rng = Run::new(seed).rng("queries", 0, 0);
            let time = EVENTS[rng.random_range(500..EVENTS.len())].time;
            let (past, future) = EVENTS.split_at(EVENTS.partition_point(|event| event.time < time));
            let other_future = sample_events(20, seed)
                .into_iter()
                .map(|event| Event { time: event.time - START_TIME + time, ..event });
            let other_future = Vec::from_iter(other_future);
            let queries = Vec::from_iter(future[..5].iter().chain(&other_future).map(|event| Event { time, ..*event }));
            let score = |parts: &[&[Event]], queries| {
                score_events(&predictor, &build_log(&parts.concat(), is_directed), queries)
            };
            let expected = score(&[past], &queries);
            assert_eq!(score(&[past, future], &queries), expected, "{name}");
            assert_eq!(score(&[past, &other_future], &queries), expected, "{name}");
            let later_queries = Vec::from_iter(queries.iter().map(|event| Event { time: time + 1, ..*event }));
            assert_ne!(score(&[past, &queries], &later_queries), expected, "{name} ignores earlier events");
        }
    }
}

#[test]
fn order_of_rows_and_of_queries_has_no_effect() {
    let run = Run::new(0);
    let mut events = EVENTS[..TRAINING_COUNT].to_vec();
    events.shuffle(&mut run.rng("rows", 0, 0));
    let shuffled = fit_with_defaults(&build_log(&events, true), &registry::default_method());
    assert!(shuffled.to_bytes(&run).unwrap() == PREDICTOR.to_bytes(&run).unwrap());
    let scores = PREDICTOR.score_events(&events[..50], &run).unwrap();
    for (&event, scored) in events.iter().zip(scores).step_by(7) {
        assert!(is_close(PREDICTOR.score_events(&[event], &run).unwrap()[0].score, scored.score));
    }
}

#[test]
fn next_target_is_ranked_first_with_calibrated_probability() {
    let run = Run::new(0);
    let test_events = &EVENTS[TRAINING_COUNT..];
    let options =
        EvaluateOptions { ranking: true, negatives: Some(Negatives::Historical), ..EvaluateOptions::default() };
    let evaluation = PREDICTOR.evaluate_events(test_events, &[], &options, &run).unwrap();
    assert!(evaluation.uses_times && evaluation.figures.quality.auc > 0.85, "{evaluation:?}");
    let [mrr, baseline_mrr] = [evaluation.figures, evaluation.baseline].map(|metrics| metrics.ranking.unwrap().mrr);
    assert!(mrr > 0.8 && mrr > baseline_mrr - 0.02, "{mrr} and {baseline_mrr}");

    let list_candidates = |&Event { time, pair }: &Event| {
        (0..NODE_COUNT).map(move |node| Event { time, pair: Pair::new(pair.source, NodeId(node)) })
    };
    let candidates = Vec::from_iter(test_events.iter().flat_map(list_candidates));
    let scores = PREDICTOR.on_graph(&build_log(&EVENTS, true)).unwrap().score_events(&candidates, &run).unwrap();
    let probability_sum = scores.iter().map(|scored| scored.probability).sum::<f64>() / test_events.len() as f64;
    assert!((probability_sum - 1.0).abs() < 0.1, "{probability_sum}");
}

#[test]
fn self_loop_is_scored_only_if_the_training_log_has_some() {
    let mut events = EVENTS[..1000].to_vec();
    events.iter_mut().filter(|event| event.pair.source.0 < 10).for_each(|event| event.pair.target = event.pair.source);
    let queries = [3, 30].map(|node| Event { time: EVENTS[1000].time, pair: Pair::new(NodeId(node), NodeId(node)) });
    let predictor = fit_with_defaults(&build_log(&events, true), &registry::default_method());
    let scores = predictor.score_events(&queries, &Run::new(0)).unwrap();
    assert!(scores[0].probability > 0.5 && scores[1].probability < 0.1, "{scores:?}");
    assert_eq!(PREDICTOR.score_events(&queries, &Run::new(0)).unwrap()[0].score, Scored::IMPOSSIBLE);
}

#[test]
fn forecast_has_calibrated_repeats_and_survives_saving() {
    let run = Run::new(0);
    let horizon = 24 * HOUR;
    let predictor = PREDICTOR.with_horizon(horizon, &run).unwrap();
    let request = Request { repeats: true, ..Request::per_node(2) };
    let recommendations = predictor.recommend(&request, &run).unwrap();
    let window = build_log(&EVENTS[TRAINING_COUNT..][..5 * 24], true);
    let hit_count = recommendations.iter().filter(|scored| window.contains(scored.pair)).count() as f64;
    let probability_sum: f64 = recommendations.iter().map(|scored| scored.probability).sum();
    assert!(hit_count > 40.0 && (probability_sum - hit_count).abs() < 12.0, "{hit_count} hits for {probability_sum}");
    assert!(
        predictor
            .recommend(&Request::top(50), &run)
            .unwrap()
            .iter()
            .all(|scored| !predictor.graph().contains(scored.pair))
    );

    let top_pair = predictor.recommend(&Request { repeats: true, ..Request::top(1) }, &run).unwrap()[0].pair;
    let summary = predictor.explain(top_pair, &run).unwrap().summary();
    assert!(summary.contains(" events in the last ") && summary.contains(", the latest "), "{summary}");
    let excluding = Request { exclude: vec![top_pair], ..request.clone() };
    assert!(predictor.recommend(&excluding, &run).unwrap().iter().all(|scored| scored.pair != top_pair));

    let file = ModelReader::from_bytes(predictor.to_bytes(&run).unwrap(), "model").unwrap();
    let loaded = Predictor::read(&file, &registry::method, &run).unwrap();
    assert_eq!((loaded.horizon(), loaded.recommend(&request, &run).unwrap()), (Some(horizon), recommendations));
    assert_eq!(loaded.score_events(&EVENTS[..99], &run).unwrap(), predictor.score_events(&EVENTS[..99], &run).unwrap());
}

#[test]
fn impossible_requests_name_their_cause() {
    let run = Run::new(0);
    let get_message = |error: Option<pairlink::Error>| error.unwrap().to_string();
    let message = get_message(PREDICTOR.with_horizon(40 * 24 * HOUR, &run).err());
    assert!(message.contains("40 days") && message.contains("25 days"), "{message}");
    assert!(
        get_message(PREDICTOR.recommend(&Request { repeats: true, ..Request::top(1) }, &run).err()).contains("horizon")
    );
    let options = FitOptions { horizon: Some(5), ..FitOptions::default() };
    assert!(
        get_message(Predictor::fit(&build_community_graph(), registry::default_method(), &options, &run).err())
            .contains("times")
    );
    let trained = fit_with_defaults(&build_log(&EVENTS[..500], true), &create_method("sppmi-svd", r#"{"dim": 8}"#));
    assert!(get_message(trained.score_events(&EVENTS[400..450], &run).err()).contains("50 of the pairs"));
    assert!(trained.score_events(&EVENTS[600..650], &run).is_ok());
}

#[test]
fn predict_reports_new_pairs_repeats_and_new_nodes_apart() {
    let cutoff = EVENTS[1600].time;
    let events = Vec::from_iter(
        EVENTS[..2000].iter().copied().filter(|event| event.time >= cutoff || event.pair.sorted_endpoints().0.0 >= 3),
    );
    let graph = build_log(&events, true);
    let options = PredictOptions {
        split: SplitOptions { cutoff: Some(cutoff), ..SplitOptions::default() },
        ..PredictOptions::default()
    };
    let forecast =
        report::predict(&graph, registry::default_method(), &options, &Run::new(0)).unwrap().trial.forecast.unwrap();
    let period = graph.select_period(cutoff..i64::MAX);
    let history = graph.truncate_at(cutoff);
    let repeat_count = period.pairs().filter(|&pair| history.contains(pair)).count();
    let cold_count = period.pairs().filter(|pair| pair.sorted_endpoints().0.0 < 3).count();
    let link_counts = [forecast.new_pairs, forecast.repeats, forecast.new_nodes].map(|metrics| metrics.unwrap().links);
    assert_eq!(link_counts, [period.edge_count() - repeat_count - cold_count, repeat_count, cold_count]);
}

#[test]
fn cutoff_divides_training_events_from_test_links() {
    let graph = build_message_log();
    let cutoff = EVENTS[2000].time;
    for valid in [0.0, 0.1] {
        let split =
            Split::new(&graph, &SplitOptions { valid, cutoff: Some(cutoff), ..SplitOptions::default() }, &Run::new(0))
                .unwrap();
        assert!(split.train.events().times().last() < Some(&cutoff));
        assert_eq!(split.test.positives().count(), split.test_edges().filter(|edge| edge.time >= Some(cutoff)).count());
        let history = graph.truncate_at(cutoff);
        assert_eq!(
            split.test.positives().count(),
            graph.pairs().filter(|pair| !history.linked(pair.source, pair.target)).count()
        );
    }
}

#[test]
fn historical_negatives_have_prior_events_and_ranks_filter_only_simultaneous_events() {
    let run = Run::new(0);
    let create_event = |(target, time)| Event { time, pair: Pair::new(NodeId(0), NodeId(target)) };
    let graph = build_log(&[(1, 10), (2, 10), (3, 20), (2, 20), (4, 30)].map(create_event), true);
    let positives = [create_event((3, 20)); 20];
    assert_eq!(
        sample_event_negatives(&graph, &positives, Negatives::Historical, &run).unwrap(),
        [create_event((1, 20)); 20]
    );
    // Of the targets 1 and 2, which outscore 3, only 2 has an event at the same time.
    let score_by_id = |events: &[Event]| Ok(events.iter().map(|event| -(event.pair.target.0 as f32)).collect());
    let metrics = Ranking::default().rank_events(score_by_id, &graph, &positives, &run).unwrap().compute_metrics(&[]);
    assert_eq!((metrics.ranks, metrics.mean_rank), (1, 2.0));
}
