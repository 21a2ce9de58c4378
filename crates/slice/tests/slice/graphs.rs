//! A typed graph with a planted metapath, and a model of it.

use std::sync::LazyLock;

use pairlink_core::{Method, Model, ModelWriter, Run, TrainSet};
use pairlink_graph::{Graph, GraphBuilder, LabelledPairs, NodeId, Pair};
use pairlink_sample::{NegativeSampler, Negatives};
use pairlink_slice::{Slice, SliceModel};
use rand::RngExt;

pub fn create_small_settings() -> Slice {
    Slice { dim: 32, feed_forward: 64, layers: 2, learning_rate: 0.004, epochs: Some(4), ..Slice::default() }
}

/// Generates a graph in which a drug treats each disease that is caused by a gene that it binds. The relations
/// `sold-in`, `seen-in` and `near` are random.
pub fn generate_drug_graph() -> Graph {
    let mut builder = GraphBuilder::new();
    let mut rng = Run::new(3).rng("test", 0, 0);
    let mut link = |(type_name, a): (&str, u32), relation: &str, (other_type_name, b): (&str, u32)| {
        let names = [format!("{type_name} {a}"), format!("{other_type_name} {b}")];
        builder.add_named_edge(&names[0], relation, &names[1], None).unwrap();
        for (name, type_name) in names.iter().zip([type_name, other_type_name]) {
            let node = builder.add_node(name);
            builder.set_type(node, type_name);
        }
    };
    let causes = Vec::from_iter((0..120).map(|_| rng.random_range(0..60)));
    for (disease, &gene) in (0..).zip(&causes) {
        link(("gene", gene), "causes", ("disease", disease));
        link(("disease", disease), "seen-in", ("country", rng.random_range(0..3)));
    }
    for drug in 0..120 {
        link(("drug", drug), "sold-in", ("country", rng.random_range(0..3)));
        (0..3).for_each(|_| link(("drug", drug), "near", ("gene", rng.random_range(0..60))));
        for gene in [rng.random_range(0..60), rng.random_range(0..60)] {
            link(("drug", drug), "binds", ("gene", gene));
            let treated = (0..).zip(&causes).filter(|&(_, &cause)| cause == gene);
            treated.for_each(|(disease, _)| link(("drug", drug), "treats", ("disease", disease)));
        }
    }
    builder.build()
}

/// Returns `links`, each with a negative that shares one endpoint.
pub fn add_negatives(graph: &Graph, links: &[Pair]) -> LabelledPairs {
    let sampler = NegativeSampler::new(graph, Negatives::CorruptOneEnd).unwrap();
    let mut rng = Run::new(1).rng("test", 0, 0);
    LabelledPairs::new(links.iter().copied(), links.iter().filter_map(|&link| sampler.sample(link, &mut rng)))
}

pub struct Fitted {
    pub graph: Graph,
    /// A fifth of the `treats` edges, which are not in `graph`, and as many negatives.
    pub held_out: LabelledPairs,
    pub model: SliceModel,
}

pub static FITTED: LazyLock<Fitted> = LazyLock::new(|| {
    let full_graph = generate_drug_graph();
    let treats = full_graph.schema().relation("treats").unwrap();
    let links = Vec::from_iter(full_graph.pairs().filter(|pair| pair.relation == treats).step_by(5));
    let graph = full_graph.with_removed_edges(links.iter().copied());
    let model = Slice { epochs: Some(8), ..create_small_settings() }.fit(&TrainSet::new(&graph), &Run::new(0)).unwrap();
    Fitted { held_out: add_negatives(&full_graph, &links), graph, model }
});

pub fn compute_auc(model: &SliceModel, graph: &Graph, pairs: &LabelledPairs) -> f64 {
    pairlink_eval::auc(&model.score(graph, pairs.pairs(), &Run::new(0)).unwrap(), pairs.labels()).unwrap()
}

pub fn find_node(graph: &Graph, name: &str) -> NodeId {
    graph.schema().node(name).unwrap()
}

pub fn serialise(model: &SliceModel) -> Vec<u8> {
    let mut file = ModelWriter::new();
    model.save(&mut file).unwrap();
    file.to_bytes().unwrap()
}

#[track_caller]
pub fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.iter().zip(expected) {
        assert!(
            (actual - expected).abs() <= tolerance * (1.0 + expected.abs()),
            "actual {actual}, expected {expected}"
        );
    }
}
