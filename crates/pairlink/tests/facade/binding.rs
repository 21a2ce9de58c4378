//! Each predictor stores the scorer that is bound to its graph.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use pairlink::{
    Model, Request, Result, Run, Scorer,
    core::ModelWriter,
    graph::{Graph, Pair},
    heuristics::Jaccard,
};
use serde::{Deserialize, Serialize};

use crate::graphs::*;
use crate::untrained_method::impl_untrained_method;

#[derive(Clone, Default, Serialize, Deserialize)]
struct BindCounter {
    #[serde(skip)]
    bind_count: Arc<AtomicUsize>,
}

impl_untrained_method!(BindCounter, "bind-counter", scores_new_nodes: true);

impl Model for BindCounter {
    fn score(&self, graph: &Graph, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        self.bind(graph, run)?.score(pairs, run)
    }

    fn bind<'a>(&'a self, graph: &'a Graph, run: &Run) -> Result<Box<dyn Scorer + 'a>> {
        self.bind_count.fetch_add(1, Relaxed);
        Jaccard {}.bind(graph, run)
    }

    fn save(&self, _: &mut ModelWriter) -> Result<()> {
        Ok(())
    }
}

#[test]
fn alternating_between_two_graphs_binds_each_once() {
    let graph = build_community_graph();
    let run = Run::new(0);
    let method = BindCounter::default();
    let predictor = fit_with_defaults(&graph, &(Arc::new(method.clone()) as _));
    let predictors = [10, 20]
        .map(|removed_count| predictor.on_graph(&graph.with_removed_edges(graph.pairs().take(removed_count))).unwrap());
    method.bind_count.store(0, Relaxed);
    for predictor in predictors.iter().cycle().take(6) {
        let top_pair = predictor.recommend(&Request::top(1), &run).unwrap()[0];
        assert_eq!(
            predictor.score(&[top_pair.pair], &run).unwrap()[0].score,
            predictor.explain(top_pair.pair, &run).unwrap().score
        );
    }
    assert_eq!(method.bind_count.load(Relaxed), 2);
}
