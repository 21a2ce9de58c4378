//! Pretraining, fine-tuning, and their initial vectors.

use std::sync::Arc;

use pairlink_core::{Method, Model, ModelReader, ModelWriter, Run, TrainSet, Vectors};
use pairlink_embed::{ContextSkipGram, VectorChoice, file};
use pairlink_graph::{Graph, GraphBuilder, NodeId, Pair};
use pairlink_nn::{Weights, device, matrix};
use pairlink_sample::Neighbours;
use pairlink_slice::{InputKind, Slice, SliceModel, Subgraph};

use crate::graphs::*;

fn pretrain_model(settings: &Slice, graph: &Graph) -> SliceModel {
    let run = Run::new(0);
    let vectors = settings.vectors.compute_vectors(settings.dim, graph, &run).unwrap();
    settings.pretrain(graph, (vectors, InputKind::Embeddings), settings.create_path_sampler(), &run).unwrap()
}

/// Returns the loss of predicting the source of some edges from their target.
fn compute_masked_loss(model: &SliceModel, graph: &Graph, sample_count: usize, step: u64) -> f32 {
    let run = Run::new(0);
    let Weights { network, vectors } = model.download_weights().unwrap();
    let edges = Vec::from_iter(graph.pairs().step_by(40).map(|edge| Subgraph::of([edge.source, edge.target])));
    let (nodes, batch) = model.create_batcher(graph).create_masked_batch(&edges, sample_count, step, &run);
    let rows = nodes.iter().flat_map(|&node| vectors.row(node)).copied().collect();
    network.compute_masked_loss(matrix(rows, vectors.dim(), &device(&run).unwrap()), &batch).into_scalar()
}

#[test]
fn pretraining_predicts_masked_node_and_sampled_softmax_matches_exact() {
    let graph = generate_drug_graph();
    let [before, after] = [0, 10].map(|epochs| {
        pretrain_model(&Slice { pretrain_epochs: epochs, batch_size: 64, ..create_small_settings() }, &graph)
    });
    let [untrained, exact] = [&before, &after].map(|model| compute_masked_loss(model, &graph, usize::MAX, 0));
    assert!(
        (untrained - (graph.node_count() as f32).ln()).abs() < 0.5 && exact < untrained - 1.0,
        "{untrained}, {exact}"
    );
    let sampled = (0..20).map(|step| compute_masked_loss(&after, &graph, 150, step)).sum::<f32>() / 20.0;
    assert!((sampled - exact).abs() < 0.1, "{sampled} against {exact}");
}

#[test]
fn fine_tuning_saved_encoder_matches_uninterrupted_training() {
    let settings = Slice { epochs: Some(1), ..create_small_settings() };
    let graph = generate_drug_graph();
    let run = Run::new(0);
    let data = TrainSet::new(&graph);
    let encoder = pretrain_model(&settings, &graph);
    let loaded = settings.load(&ModelReader::from_bytes(serialise(&encoder), "encoder").unwrap(), &run).unwrap();
    assert!(
        serialise(&settings.fine_tune(&loaded, &data, &run).unwrap()) == serialise(&settings.fit(&data, &run).unwrap())
    );
}

#[test]
fn pretrained_file_is_rejected_on_validation_leak_or_shape_mismatch() {
    let Fitted { graph, held_out, .. } = &*FITTED;
    let run = Run::new(0);
    let directory = tempfile::tempdir().unwrap();
    let settings =
        Slice { pretrained: Some(directory.path().join("encoder")), epochs: Some(0), ..create_small_settings() };
    let fit_from = |source: &Graph, settings: &Slice| {
        let mut file = ModelWriter::new();
        file.put_graph("graph", source).unwrap();
        file.section("model", |file| pretrain_model(&create_small_settings(), source).save(file)).unwrap();
        file.save(directory.path().join("encoder")).unwrap();
        settings.fit(&TrainSet::new(graph).with_valid(held_out), &run).map_err(|error| error.to_string())
    };
    assert!(
        serialise(&fit_from(graph, &settings).unwrap()) == serialise(&pretrain_model(&create_small_settings(), graph))
    );
    assert!(fit_from(&Graph::from_edges([("a", "b")]).unwrap(), &settings).err().unwrap().contains("knows only 0"));
    assert!(fit_from(&generate_drug_graph(), &settings).err().unwrap().contains("held out now"));
    assert!(fit_from(graph, &Slice { heads: 2, ..settings }).err().unwrap().contains("4 heads, not 2"));
}

#[test]
fn saved_model_is_matched_by_name_to_reordered_graph() {
    let Fitted { graph, held_out, model } = &*FITTED;
    let run = Run::new(0);
    let directory = tempfile::tempdir().unwrap();
    let mut file = ModelWriter::new();
    file.put_graph("graph", graph).unwrap();
    file.section("model", |file| model.save(file)).unwrap();
    file.save(directory.path().join("model")).unwrap();

    let old_schema = graph.schema();
    let mut builder = GraphBuilder::new();
    builder.add_named_edge("drug 0", "new", "new node", None).unwrap();
    for Pair { source, target, relation } in Vec::from_iter(graph.pairs()).into_iter().rev() {
        builder
            .add_named_edge(old_schema.name(source), old_schema.relation_name(relation), old_schema.name(target), None)
            .unwrap();
    }
    for node in graph.nodes().rev() {
        let new_node = builder.add_node(old_schema.name(node));
        builder.set_type(new_node, old_schema.type_name(old_schema.node_type(node).unwrap()));
    }
    let other = builder.build();
    let settings =
        Slice { pretrained: Some(directory.path().join("model")), epochs: Some(0), ..create_small_settings() };
    let remapped_model = settings.fit(&TrainSet::new(&other), &run).unwrap();

    let link = held_out.positives().last().unwrap();
    let score = |model: &SliceModel, graph: &Graph| {
        let [source, target] = [link.source, link.target].map(|end| find_node(graph, old_schema.name(end)));
        let pair = Pair { source, target, relation: graph.schema().relation("treats").unwrap() };
        let context = ["gene 1", "country 0", "country 1", "country 2"].map(|name| find_node(graph, name));
        model.score_subgraphs(graph, &[Subgraph::for_pair(pair, context)], &run).unwrap()
    };
    assert_close(&score(&remapped_model, &other), &score(model, graph), 1e-4);
}

#[test]
fn frozen_vectors_are_unchanged_and_trainable_vectors_change() {
    let graph = generate_drug_graph();
    let vectors = |vector_learning_rate, epochs| {
        let vectors = VectorChoice::from_method(ContextSkipGram::default());
        let settings = Slice {
            vectors,
            vector_learning_rate,
            epochs: Some(epochs),
            pretrain_epochs: epochs,
            ..create_small_settings()
        };
        settings.fit(&TrainSet::new(&graph), &Run::new(0)).unwrap().download_weights().unwrap().vectors
    };
    assert!(vectors(0.0, 1) == vectors(0.0, 0) && vectors(0.01, 1) != vectors(0.0, 0));
}

#[test]
fn unscaled_attributes_predict_links_of_isolated_nodes() {
    // Nodes link within their class, which is the one attribute that varies. The last forty have no edges.
    let mut builder = GraphBuilder::new();
    (0..200).for_each(|node| _ = builder.add_node(node));
    let pair = |a, b| Pair::new(NodeId(a), NodeId(b));
    (0..160)
        .flat_map(|a| [2, 14, 38].map(|step| pair(a, (a * 7 + step) % 160)))
        .for_each(|edge| builder.insert_edge(edge).unwrap());
    let graph = builder.build();
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("attributes.txt");
    let attributes = Vectors::new(2, (0..200).flat_map(|node| [1e6 + 1e3 * (node % 2) as f32, 0.1]).collect()).unwrap();
    file::write(&path, graph.schema(), &attributes).unwrap();

    let settings =
        Slice { vectors: VectorChoice::File(path), vector_learning_rate: 0.0, size: 2, ..create_small_settings() };
    let model = settings.fit(&TrainSet::new(&graph), &Run::new(0)).unwrap();
    let [same, other] = [2, 3].map(|step| (160..196).map(move |a| pair(a, a + step)));
    assert!(compute_auc(&model, &graph, &pairlink_graph::LabelledPairs::new(same, other)) > 0.95);
}

#[test]
fn custom_context_sampler_trains() {
    let Fitted { graph, held_out, .. } = &*FITTED;
    let settings = Slice { size: 24, ..create_small_settings() };
    let run = Run::new(0);
    let vectors = (settings.vectors.compute_vectors(settings.dim, graph, &run).unwrap(), InputKind::Embeddings);
    let encoder = settings.pretrain(graph, vectors, Arc::new(Neighbours { max_size: 12 }), &run).unwrap();
    let actual = compute_auc(&settings.fine_tune(&encoder, &TrainSet::new(graph), &run).unwrap(), graph, held_out);
    assert!(actual > 0.75, "{actual}");
}

#[test]
fn out_of_range_setting_is_named_in_error() {
    for (settings, name) in [
        (Slice { heads: 5, ..create_small_settings() }, "heads"),
        (Slice { size: 1, ..create_small_settings() }, "size"),
        (Slice { layers: 0, ..create_small_settings() }, "layers"),
    ] {
        let error = settings.fit(&TrainSet::new(&generate_drug_graph()), &Run::new(0)).err().unwrap().to_string();
        assert!(error.starts_with(&format!("setting {name}:")), "{error}");
    }
}
