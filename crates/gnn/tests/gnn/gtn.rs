//! The metapaths that GTN learns.

use pairlink_core::{Method, Model, Run, TrainSet};
use pairlink_gnn::Gtn;
use pairlink_graph::{Graph, LabelledPairs};
use pairlink_sample::{NegativeSampler, Negatives};
use rand::RngExt;

const NODE_COUNT: usize = 200;

/// Generates the random relations `a` to `d`, and `goal`, which follows `a` and then `c` backwards.
fn generate_planted_graph() -> Graph {
    let mut rng = Run::new(1).rng("test", 0, 0);
    let mut triples = Vec::new();
    for relation in ["a", "b", "c", "d"] {
        triples.extend((0..2 * NODE_COUNT).map(|index| (index / 2, relation, rng.random_range(0..NODE_COUNT))));
    }
    for (source, _, middle) in triples.clone().into_iter().filter(|triple| triple.1 == "a") {
        let targets = triples.iter().filter(|triple| (triple.1, triple.2) == ("c", middle));
        triples.extend(Vec::from_iter(targets.map(|triple| (source, "goal", triple.0))));
    }
    Graph::from_triples(
        triples.iter().map(|(source, relation, target)| (source.to_string(), *relation, target.to_string())),
    )
    .unwrap()
}

#[test]
fn planted_metapath_ranks_first_and_predicts_held_out_links() {
    let run = Run::new(0);
    let full_graph = generate_planted_graph();
    let goal = full_graph.schema().relation("goal").unwrap();
    let links = Vec::from_iter(full_graph.pairs().filter(|pair| pair.relation == goal).step_by(4));
    let sampler = NegativeSampler::new(&full_graph, Negatives::CorruptOneEnd).unwrap();
    let mut rng = run.rng("test", 0, 0);
    let held_out = LabelledPairs::new(links.clone(), links.iter().filter_map(|&link| sampler.sample(link, &mut rng)));
    let graph = full_graph.with_removed_edges(links);

    let model = Gtn::default().fit(&TrainSet { relation: Some(goal), ..TrainSet::new(&graph) }, &run).unwrap();
    let auc = pairlink_eval::auc(&model.score(&graph, held_out.pairs(), &run).unwrap(), held_out.labels()).unwrap();
    assert!(auc > 0.9, "{auc}");
    let ranked = model.rank_metapaths(&graph, &held_out, &run).unwrap();
    assert_eq!(ranked[0].metapath.to_text(graph.schema()), "-a-> <-c-");
    assert!(ranked[0].weight > 0.05 && ranked[0].weight > 2.0 * ranked[1].weight, "{:?}", &ranked[..2]);
    assert!(ranked.iter().all(|path| path.weight == 0.0 || path.link_fraction > path.negative_fraction));
    // The weights are part of a probability distribution over metapaths.
    assert!(ranked.iter().map(|path| path.weight).sum::<f64>() <= 1.0);

    let model = Gtn::default().fit(&TrainSet::new(&graph), &run).unwrap();
    assert_eq!(model.rank_metapaths(&graph, &held_out, &run).unwrap()[0].metapath, ranked[0].metapath);
}
