//! Library messages refer to options by hints, never by command-line flags.

use pairlink::{
    Device, Error, FitOptions, Predictor, Run,
    graph::{Graph, GraphBuilder, Hint, Ppmi},
    hints, registry,
    workflow::input::RecommendArgs,
};

#[track_caller]
fn assert_hints(error: Option<Error>, expected_hints: &[Hint]) {
    let error = error.expect("an error");
    assert!(error.to_message().hints().eq(expected_hints), "{error}");
    assert!(!error.to_string().contains("--"), "{error}");
}

#[test]
fn errors_have_hints_and_no_flags() {
    let run = Run::new(0);
    let fit_predictor = |graph: &Graph| {
        let method = registry::method("jaccard", &Default::default()).unwrap();
        Predictor::fit(graph, method, &FitOptions::default(), &run).unwrap()
    };
    let edges = (0..40).flat_map(|node| [1, 2].map(|offset| (node, (node + offset) % 40)));
    let unweighted = Graph::from_edges(edges.clone()).unwrap();
    let weighted = Graph::from_weighted_edges(edges.map(|(source, target)| (source, target, 2.0))).unwrap();
    let predictor = fit_predictor(&weighted.ppmi(Ppmi { min: 0.5, subsample: 0.0 }).unwrap());

    assert_hints(predictor.on_graph(&GraphBuilder::bipartite("user", "item").build()).err(), &[Hint::BIPARTITE]);
    assert_hints(predictor.on_graph(&unweighted).err(), &[Hint::WEIGHT, Hint::NO_WEIGHT]);
    assert_hints(predictor.on_graph(&weighted).err(), &[Hint::PPMI.with_number(0.5), Hint::SUBSAMPLE.with_number(0.0)]);
    assert_hints(predictor.metapaths(None, 1, &run).err(), &[hints::SLICE_METHOD]);
    let arguments = RecommendArgs { top: Some(1), per_node: Some(1), ..RecommendArgs::default() };
    assert_hints(arguments.to_request(weighted.schema()).err(), &[hints::TOP, hints::PER_NODE]);
    assert_hints(Some(Error::Device { device: Device::Cuda, problem: "out of memory".into() }), &[Device::CPU_HINT]);
}
