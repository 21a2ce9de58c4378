//! Without validation pairs, the final model learns from every edge or label.

use std::sync::{Arc, Mutex};

use pairlink::{
    Error, FitOptions, Method, Model, Predictor, Request, Result, Run,
    core::{EarlyStopping, Learner, ModelReader, ModelWriter, TrainSet, train},
    eval::SplitOptions,
    graph::{Edge, Graph, GraphBuilder, LabelledPairs, NodeId, Pair, RelationId},
    report::{PredictOptions, predict},
    sample::Negatives,
};
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use crate::graphs::*;

/// A method whose score is the edge count of its training graph. Its validation metric is highest after epoch 3.
#[derive(Clone, Default, Serialize, Deserialize)]
struct EdgeCounter {
    /// The edge count and the epoch count of each completed fit.
    #[serde(skip)]
    fits: Arc<Mutex<Vec<(usize, usize)>>>,
    /// Called after each step of a fit without validation pairs.
    #[serde(skip)]
    on_refit_step: Option<fn(&Run)>,
    edge_count: usize,
}

struct EpochCounter {
    epoch_count: usize,
    has_validation: bool,
    on_step: Option<fn(&Run)>,
}

impl Learner for EpochCounter {
    type Snapshot = ();

    fn steps_per_epoch(&self) -> usize {
        1
    }

    fn step(&mut self, _: usize, _: usize, run: &Run) -> Result<f32> {
        self.epoch_count += 1;
        self.on_step.inspect(|on_step| on_step(run));
        Ok(0.0)
    }

    fn validate(&mut self, _: &Run) -> Result<Option<f64>> {
        Ok(self.has_validation.then(|| -(self.epoch_count.abs_diff(3) as f64)))
    }

    fn snapshot(&self) {}

    fn restore(&mut self, (): ()) {}
}

impl Method for EdgeCounter {
    const NAME: &'static str = "edge-counter";
    const SUMMARY: &'static str = "";
    const SCORES_NEW_NODES: bool = false;
    type Model = Self;

    fn fit(&self, data: &TrainSet, run: &Run) -> Result<Self> {
        let has_validation = data.valid.is_some();
        let mut learner =
            EpochCounter { epoch_count: 0, has_validation, on_step: self.on_refit_step.filter(|_| !has_validation) };
        train("counting", &mut learner, EarlyStopping { max_epochs: 50, patience: 2 }, run)?;
        self.fits.lock().unwrap().push((data.graph.edge_count(), learner.epoch_count));
        Ok(Self { edge_count: data.graph.edge_count(), ..self.clone() })
    }

    fn load(&self, _: &ModelReader, _: &Run) -> Result<Self> {
        Ok(self.clone())
    }
}

impl Model for EdgeCounter {
    fn score(&self, _: &Graph, pairs: &[Pair], _: &Run) -> Result<Vec<f32>> {
        Ok(vec![self.edge_count as f32; pairs.len()])
    }

    fn save(&self, _: &mut ModelWriter) -> Result<()> {
        Ok(())
    }
}

/// Returns a ring of 100 edges.
fn build_ring() -> Graph {
    Graph::from_edges((0..100).map(|node| (node.to_string(), ((node + 1) % 100).to_string()))).unwrap()
}

fn get_fitted_edge_count(predictor: &Predictor) -> f32 {
    score_pairs(predictor, &[Pair::new(NodeId(0), NodeId(50))])[0]
}

#[test]
fn refit_uses_all_edges_and_stops_at_best_validation_epoch() {
    let counter = EdgeCounter::default();
    let predictor = Predictor::fit(&build_ring(), Arc::new(counter.clone()), &FitOptions::default(), &Run::new(0));
    assert_eq!(*counter.fits.lock().unwrap(), [(90, 5), (100, 3)]);
    assert_eq!(get_fitted_edge_count(&predictor.unwrap()), 100.0);
}

/// Returns 60 cliques of 150 nodes, without a random tenth of their edges. That leaves just over 600,000.
fn build_incomplete_cliques() -> Graph {
    let edges = (0..9000u32).flat_map(|node| (node / 150 * 150..node).map(move |other| (node, other)));
    let edges = Vec::from_iter(edges);
    Graph::from_edges(edges.sample(&mut Run::new(0).rng("cliques", 0, 0), edges.len() / 10 * 9).copied()).unwrap()
}

#[test]
fn predict_refits_the_evaluated_model_only_if_the_split_is_large_and_like_that_of_a_fit() {
    let list_fits = |graph: &Graph, split| {
        let counter = EdgeCounter::default();
        let options = PredictOptions { top: 1, split, ..PredictOptions::default() };
        let predictor = predict(graph, Arc::new(counter.clone()), &options, &Run::new(0)).unwrap().predictor;
        assert_eq!(predictor.graph(), graph);
        assert_eq!(predictor.validation_links().count(), 0);
        counter.fits.lock().unwrap().clone()
    };
    let split = SplitOptions::default();
    assert_eq!(list_fits(&build_ring(), split), [(80, 5), (90, 5), (100, 3)]);
    let graph = &build_incomplete_cliques();
    assert_eq!(list_fits(graph, split), [(482_760, 5), (603_450, 3)]);
    for split in [SplitOptions { test: 0.2, ..split }, SplitOptions { negatives: Negatives::CorruptOneEnd, ..split }] {
        assert_eq!(list_fits(graph, split).len(), 3);
    }
}

#[test]
fn predict_calibrates_the_evaluated_model_on_all_held_out_links() {
    let method = create_method("common-neighbours", "{}");
    let options = PredictOptions { top: 1, missing_fraction: 0.05, ..PredictOptions::default() };
    let prediction = predict(&build_incomplete_cliques(), method, &options, &Run::new(0)).unwrap();
    // A missing link is assumed for every 19 edges, and a clique has a non-edge for every 9.
    let lists = prediction.predictor.recommend(&Request::per_node(3), &Run::new(0)).unwrap();
    let probability = lists.iter().map(|scored| scored.probability).sum::<f64>() / lists.len() as f64;
    assert!((probability - 9.0 / 19.0).abs() < 0.08, "{probability}");
}

#[test]
fn explicit_validation_links_are_never_trained_on() {
    let counter = EdgeCounter::default();
    let valid = LabelledPairs::new([Pair::new(NodeId(0), NodeId(2))], []);
    let options = FitOptions { valid: Some(&valid), ..FitOptions::default() };
    Predictor::fit(&build_ring(), Arc::new(counter.clone()), &options, &Run::new(0)).unwrap();
    assert_eq!(*counter.fits.lock().unwrap(), [(100, 5)]);
}

#[test]
fn interrupted_refit_keeps_first_model_and_cancelled_refit_fails() {
    let fit_with_callback = |on_step: fn(&Run), run: &Run| {
        let counter = EdgeCounter { on_refit_step: Some(on_step), ..EdgeCounter::default() };
        Predictor::fit(&build_ring(), Arc::new(counter), &FitOptions::default(), run)
    };
    let run = Run::new(0);
    let predictor = fit_with_callback(|run| run.canceller().interrupt(), &run).unwrap();
    assert!(run.is_stopping());
    assert_eq!((get_fitted_edge_count(&predictor), predictor.graph().edge_count()), (90.0, 100));
    assert!(matches!(fit_with_callback(|run| run.canceller().cancel(), &Run::new(0)), Err(Error::Cancelled)));
}

#[test]
fn newest_nodes_get_trained_vectors() {
    let mut builder = GraphBuilder::new();
    let late_edges = (0..10).flat_map(|community| {
        (0..7).map(move |member| (format!("new{community}"), format!("n{}", 16 * community + member)))
    });
    for ((source, target), time) in sample_community_edges(160, 16, [0.55, 0.0]).into_iter().chain(late_edges).zip(0..)
    {
        let pair = Pair::new(builder.add_node(&source), builder.add_node(&target));
        builder.insert_edge(Edge { pair, weight: None, time: Some(time) }).unwrap();
    }
    let graph = builder.build();
    let predictor = fit_with_defaults(&graph, &create_method("node2vec", r#"{"dim": 32}"#));
    for community in 0..10 {
        let request = Request::for_node(graph.schema().node(format!("new{community}")).unwrap(), 1);
        let target = predictor.recommend(&request, &Run::new(0)).unwrap()[0].pair.target;
        assert_eq!(graph.schema().name(target)[1..].parse::<usize>().map(|index| index / 16), Ok(community));
    }
}

#[test]
fn auto_refits_on_all_labels_and_its_inputs_on_all_edges() {
    let graph = build_community_graph();
    let counter = EdgeCounter::default();
    let inputs = vec![pairlink::core::Part::new(counter.clone())];
    let auto = pairlink::auto::Auto { folds: 2, inputs, ..Default::default() };
    Predictor::fit(&graph, Arc::new(auto), &FitOptions::default(), &Run::new(0)).unwrap();
    assert_eq!(counter.fits.lock().unwrap().last().unwrap().0, graph.edge_count());

    let labels = LabelledPairs::new(graph.pairs().step_by(3).map(|pair| pair.with_relation(RelationId(1))), []);
    let options = FitOptions { labels: Some(&labels), ..FitOptions::default() };
    let predictor = Predictor::fit(
        &graph.with_classes(["related"]),
        create_method("auto", r#"{"folds": 2}"#),
        &options,
        &Run::new(0),
    );
    let reader = ModelReader::from_bytes(predictor.unwrap().to_bytes(&Run::new(0)).unwrap(), "model").unwrap();
    assert_eq!(reader.section("model").pairs("labels").unwrap().len(), labels.len());
}
