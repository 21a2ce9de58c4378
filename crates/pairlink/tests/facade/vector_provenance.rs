//! A vectors file that was computed from held-out edges is rejected.

use std::{path::Path, sync::Arc};

use pairlink::{
    FitOptions, Method, Model, Predictor, Result, Run,
    core::{ModelReader, ModelWriter, TrainSet, Vectors},
    embed::{VectorChoice, file},
    graph::{Graph, Pair},
    workflow::input,
};
use serde::{Deserialize, Serialize};

use crate::graphs::{build_community_graph, split_graph};

/// A method with a setting that names a vectors file, as the neural methods have.
#[derive(Clone, Default, Serialize, Deserialize)]
struct VectorMethod {
    vectors: Option<VectorChoice>,
}

impl Method for VectorMethod {
    const NAME: &'static str = "vector-method";
    const SUMMARY: &'static str = "The degree of the source.";
    const SCORES_NEW_NODES: bool = false;

    type Model = Self;

    fn fit(&self, _: &TrainSet, _: &Run) -> Result<Self> {
        Ok(self.clone())
    }

    fn load(&self, _: &ModelReader, _: &Run) -> Result<Self> {
        Ok(self.clone())
    }
}

impl Model for VectorMethod {
    fn score(&self, graph: &Graph, pairs: &[Pair], _: &Run) -> Result<Vec<f32>> {
        Ok(pairs.iter().map(|pair| graph.degree(pair.source) as f32).collect())
    }

    fn save(&self, _: &mut ModelWriter) -> Result<()> {
        Ok(())
    }
}

fn create_vectors(graph: &Graph, value: f32) -> Vectors {
    Vectors::new(2, vec![value; 2 * graph.node_count()]).unwrap()
}

fn fit_with_vectors(path: &Path, graph: &Graph, options: &FitOptions) -> Result<()> {
    let method = VectorMethod { vectors: Some(VectorChoice::File(path.to_owned())) };
    Predictor::fit(graph, Arc::new(method), options, &Run::new(0)).map(drop)
}

#[test]
fn vectors_are_rejected_only_if_their_provenance_includes_held_out_edges() {
    let directory = tempfile::tempdir().unwrap();
    let graph = build_community_graph();
    let split = split_graph(&graph);
    let with_validation = FitOptions { valid: Some(&split.valid), ..FitOptions::default() };
    // The same edges with other node ids and orientations.
    let names = graph.pairs().map(|pair| [pair.target, pair.source].map(|node| graph.schema().name(node)));
    let renumbered =
        Graph::from_edges(Vec::from_iter(names).into_iter().rev().map(|[source, target]| (source, target))).unwrap();
    for name in ["vectors.txt", "vectors.npy"] {
        let path = directory.path().join(name);
        let settings = pairlink::Settings::from_iter([("vectors".to_owned(), path.to_str().unwrap().into())]);
        file::write_with_provenance(&path, &renumbered, &create_vectors(&graph, 1.0)).unwrap();
        let error = fit_with_vectors(&path, &split.train, &with_validation).unwrap_err().to_string();
        assert!(error.contains(&format!("{} of the held-out edges", split.valid.positives().count())), "{error}");
        assert!(fit_with_vectors(&path, &graph, &FitOptions::default()).is_err());

        // Another tool replaces the vectors, so the record no longer describes them.
        file::write(&path, graph.schema(), &create_vectors(&graph, 2.0)).unwrap();
        fit_with_vectors(&path, &split.train, &with_validation).unwrap();
        assert!(input::describe_unverifiable_vectors(&settings).is_some());

        file::write_with_provenance(&path, &split.train, &create_vectors(&graph, 1.0)).unwrap();
        fit_with_vectors(&path, &split.train, &with_validation).unwrap();
        assert_eq!(input::describe_unverifiable_vectors(&settings), None);
    }
}
