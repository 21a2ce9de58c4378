//! The faithfulness of explanations, by ablation, as one line of JSON.
//!
//! Usage: `faithfulness SPLIT_DIR METHOD`
//!
//! For test links with more than three items of evidence, it prints the mean drop in the score when three items are
//! ablated: the first three, three sampled from the same explanation, and three random pairs of neighbours. Ablating an
//! item removes the edges that join it to the two endpoints. The model is not retrained.

use std::error::Error;

use pairlink::{
    FitOptions, NamedEvidence, Predictor, Run, Settings, SplitFolder,
    graph::{NodeId, Pair},
    registry,
};
use rand::seq::IndexedRandom;

const LINK_COUNT: usize = 200;
const ABLATED_COUNT: usize = 3;
/// The number of links whose evidence is removed from one copy of the graph: few enough that they barely interact.
const LINKS_PER_ABLATION: usize = 20;

/// The first and the last inner node of each item of evidence.
type EvidenceEndpoints = Vec<[NodeId; 2]>;

/// A test link, its score, and the evidence that each of the three ablations removes.
struct Case {
    pair: Pair,
    score: f32,
    ablations: [EvidenceEndpoints; 3],
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let (directory, method) = arguments.next().zip(arguments.next()).ok_or("usage: faithfulness SPLIT_DIR METHOD")?;
    let split = SplitFolder::read(directory.as_ref(), &Default::default())?;
    let run = Run::new(0);
    let options = FitOptions { valid: Some(&split.valid), ..FitOptions::default() };
    let predictor = Predictor::fit(&split.train, registry::method(&method, &Settings::new())?, &options, &run)?;
    let graph = predictor.graph();
    let mut rng = run.rng("faithfulness", 0, 0);

    let mut cases: Vec<Case> = Vec::new();
    for pair in split.test.positives() {
        let explanation = predictor.explain(pair, &run)?;
        let get_endpoints =
            |evidence: &NamedEvidence| [evidence.nodes[0].node, evidence.nodes[evidence.nodes.len() - 1].node];
        if explanation.evidence.len() > ABLATED_COUNT {
            let first = explanation.evidence[..ABLATED_COUNT].iter().map(get_endpoints).collect();
            let listed = explanation.evidence.sample(&mut rng, ABLATED_COUNT).map(get_endpoints).collect();
            let mut sample_neighbour =
                |end| *graph.neighbours(end).choose(&mut rng).expect("an endpoint with evidence has neighbours");
            let random =
                (0..ABLATED_COUNT).map(|_| [sample_neighbour(pair.source), sample_neighbour(pair.target)]).collect();
            cases.push(Case { pair, score: explanation.score, ablations: [first, listed, random] });
        }
        if cases.len() == LINK_COUNT {
            break;
        }
    }

    let mut score_drops = [0.0; 3];
    for (ablation_index, score_drop) in score_drops.iter_mut().enumerate() {
        for chunk in cases.chunks(LINKS_PER_ABLATION) {
            let edges = chunk.iter().flat_map(|Case { pair, ablations, .. }| {
                ablations[ablation_index]
                    .iter()
                    .flat_map(|&[first, last]| [Pair::new(pair.source, first), Pair::new(last, pair.target)])
            });
            let pairs = Vec::from_iter(chunk.iter().map(|case| case.pair));
            let after = predictor.on_graph(&graph.with_removed_edges(edges))?.score(&pairs, &run)?;
            *score_drop +=
                chunk.iter().zip(after).map(|(case, after)| case.score - after.score).sum::<f32>() / cases.len() as f32;
        }
    }
    let [first, listed, random] = score_drops;
    println!(r#"{{"links": {}, "first": {first:.4}, "listed": {listed:.4}, "random": {random:.4}}}"#, cases.len());
    Ok(())
}
