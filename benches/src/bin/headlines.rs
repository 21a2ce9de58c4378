//! Whether the first evidence of an explanation is the one that decided the score, as one line of JSON.
//!
//! Usage: `headlines MODEL [STRIDE]`
//!
//! For every STRIDE-th of the top 200 recommendations, it removes the edges of each item of evidence in turn, and scores the
//! pair on that graph with every feature computed again. `decisive` is the fraction of the pairs whose score falls most
//! without the first item, and `drop_ratio` is that item's total drop, relative to the largest drops.

use std::{error::Error, time::Instant};

use pairlink::{NamedEvidence, Predictor, Request, Run, graph::Pair};
use rayon::prelude::*;

const PAIR_COUNT: usize = 200;

fn score_without_evidence(
    predictor: &Predictor,
    pair: Pair,
    evidence: &NamedEvidence,
    run: &Run,
) -> pairlink::Result<f32> {
    let graph = predictor.graph();
    let nodes = Vec::from_iter(
        [pair.source].into_iter().chain(evidence.nodes.iter().map(|node| node.node)).chain([pair.target]),
    );
    let edges = nodes.array_windows().flat_map(|&[node, next]| graph.list_parallel_edges(node, next));
    Ok(predictor.on_graph(&graph.with_removed_edges(edges.map(|edge| edge.pair)))?.score(&[pair], run)?[0].score)
}

fn main() -> Result<(), Box<dyn Error>> {
    let run = &Run::new(0);
    let mut arguments = std::env::args().skip(1);
    let predictor = Predictor::load(arguments.next().ok_or("usage: headlines MODEL [STRIDE]")?, run)?;
    let stride = arguments.next().map_or(Ok(1), |text| text.parse())?;

    let recommendations = predictor.recommend(&Request::top(PAIR_COUNT), run)?;
    let start = Instant::now();
    let explanations = recommendations.iter().step_by(stride).map(|scored| predictor.explain(scored.pair, run));
    let mut explanations = explanations.collect::<Result<Vec<_>, _>>()?;
    let explain_ms = 1e3 * start.elapsed().as_secs_f64() / explanations.len() as f64;
    explanations.retain(|explanation| !explanation.evidence.is_empty());

    let mut decisive_count = 0;
    let mut drop_sums = [0.0; 2];
    for explanation in &explanations {
        let measure_drop =
            |evidence| Ok(explanation.score - score_without_evidence(&predictor, explanation.pair, evidence, run)?);
        let drops = explanation.evidence.par_iter().map(measure_drop).collect::<pairlink::Result<Vec<f32>>>()?;
        let max_drop = drops.iter().copied().fold(f32::MIN, f32::max);
        decisive_count += usize::from(drops[0] == max_drop);
        drop_sums = [drop_sums[0] + drops[0], drop_sums[1] + max_drop];
    }
    let pair_count = explanations.len();
    let [decisive, drop_ratio] = [decisive_count as f32 / pair_count as f32, drop_sums[0] / drop_sums[1]];
    println!(
        r#"{{"pairs": {pair_count}, "decisive": {decisive:.3}, "drop_ratio": {drop_ratio:.3}, "explain_ms": {explain_ms:.1}}}"#
    );
    Ok(())
}
