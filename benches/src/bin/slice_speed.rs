//! SLICE's speed at the settings of `slice_torch.py`, as one line of JSON.
//!
//! Usage: `slice_speed SPLIT_DIR [real|full]`
//!
//! 4 layers, 4 heads, d = 128, feed-forward 512, batches of 256 contexts, frozen node vectors, and in pretraining the
//! exact softmax over all nodes. `real` uses the contexts that the default settings sample; `full` pads each to six
//! nodes. A step runs from the nodes or pairs to the updated weights, including context sampling. Each result is the
//! median of 17 batches, after three warm-up batches.

use std::{error::Error, path::PathBuf, sync::Arc, time::Instant};

use pairlink::SplitFolder;
use pairlink_benches::{RandomContexts, generate_unit_vectors, sample_node};
use pairlink_core::{Model, TrainSet};
use pairlink_graph::read::ReadOptions;
use pairlink_nn::Optimiser;
use pairlink_sample::{ContextSampler, Examples};
use pairlink_slice::{InputKind, Slice, Subgraph, SubgraphSampler};
use rayon::prelude::*;

/// The command line's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = "usage: slice_speed SPLIT_DIR [real|full]";

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let directory = PathBuf::from(arguments.next().ok_or(USAGE)?);
    let mode = arguments.next().unwrap_or_else(|| "real".into());
    let settings = Slice { pretrain_epochs: 0, contexts: 1, vector_learning_rate: 0.0, ..Slice::default() };
    let sampler: Arc<dyn ContextSampler> = match &mode[..] {
        "real" => settings.create_path_sampler(),
        "full" => Arc::new(RandomContexts),
        _ => return Err(USAGE.into()),
    };
    let graph = SplitFolder::read(&directory, &ReadOptions::default())?.train;
    let run = pairlink_benches::create_run()?.with_threads(std::thread::available_parallelism()?.get())?;
    let Slice { dim, size, batch_size, .. } = settings;
    let vectors = generate_unit_vectors(graph.node_count(), dim)?;
    let model = settings.pretrain(&graph, (vectors, InputKind::Embeddings), sampler.clone(), &run)?;
    let batcher = model.create_batcher(&graph);
    let scorer = model.bind(&graph, &run)?;
    let contexts = SubgraphSampler { sampler: sampler.clone(), max_nodes: size, context_count: 1 };
    let mut optimiser = Optimiser::new(model.download_weights()?, settings.get_optimiser_config(), &run)?;
    let mut examples = Examples::new(&TrainSet::new(&graph), settings.negatives, batch_size)?;

    // `run_step` takes a step's index, and returns the number of contexts that it processed.
    let measure_rate = |run_step: &mut (dyn FnMut(usize) -> pairlink_core::Result<usize> + Send)| {
        let timed = |step| {
            let start = Instant::now();
            Ok(run_step(step)? as f64 / start.elapsed().as_secs_f64())
        };
        run.install(|| pairlink_benches::measure_median_rate(3, 17, timed))
    };
    let pretraining = measure_rate(&mut |step| {
        let subgraphs = (0..batch_size).into_par_iter().map(|item| {
            let mut rng = run.rng("benchmark nodes", step as u64, item as u64);
            let node = sample_node(&graph, &mut rng);
            Subgraph::of([node].into_iter().chain(sampler.around(&graph, node, &mut rng)).take(size))
        });
        let (nodes, batch) = batcher.create_masked_batch(&subgraphs.collect::<Vec<_>>(), usize::MAX, step as u64, &run);
        optimiser.step(&nodes, 1.0, |network, vectors| network.compute_masked_loss(vectors, &batch))?;
        Ok(batch_size)
    })?;
    let fine_tuning = measure_rate(&mut |step| {
        let pairs = examples.sample_batch(0, step, &run);
        let (nodes, batch) =
            batcher.create_training_batch(pairs.pairs(), &contexts, settings.dropout, step as u64, &run);
        optimiser.step(&nodes, 1.0, |network, vectors| network.compute_link_loss(vectors, &batch, pairs.labels()))?;
        Ok(pairs.len())
    })?;
    let scoring =
        measure_rate(&mut |step| Ok(scorer.score(examples.sample_batch(0, 20 + step, &run).pairs(), &run)?.len()))?;
    println!(
        r#"{{"peer": "pairlink", "contexts": "{mode}", "pretrain_per_s": {pretraining}, "finetune_per_s": {fine_tuning}, "score_per_s": {scoring}}}"#
    );
    Ok(())
}
