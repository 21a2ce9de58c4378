//! CONPI's speed at the settings of `conpi_torch.py`, as one line of JSON.
//!
//! Usage: `conpi_speed SPLIT_DIR [trainable|frozen] [pair|node-mean|node-max]`
//!
//! d = 128, up to 100 context members for each endpoint, no dropout, and batches of 1,024 (half edges, half uniform
//! pairs). A training step runs from the pairs to the updated weights, including context sampling. Each result is the
//! median of 10 batches, after two warm-up batches. The node vectors' values do not affect the time.

use std::{error::Error, path::PathBuf, sync::Arc, time::Instant};

use pairlink::SplitFolder;
use pairlink_benches::{generate_unit_vectors, measure_median_rate, sample_pairs};
use pairlink_conpi::{ConpiArchitecture, ConpiModel, ConpiNetwork, ConpiPair, Interaction, Pooling, Scaling};
use pairlink_core::Model;
use pairlink_nn::{Optimiser, Weights, device};
use pairlink_sample::Neighbours;

/// The command line's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const DIM: usize = 128;
const CONTEXT_SIZE: usize = 100;
const BATCH_SIZE: usize = 1024;
const USAGE: &str = "usage: conpi_speed SPLIT_DIR [trainable|frozen] [pair|node-mean|node-max]";

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let directory = PathBuf::from(arguments.next().ok_or(USAGE)?);
    let mode = arguments.next().unwrap_or_else(|| "trainable".into());
    let settings = match &mode[..] {
        "trainable" => ConpiPair::default(),
        "frozen" => ConpiPair { vector_learning_rate: 0.0, ..ConpiPair::default() },
        _ => return Err(USAGE.into()),
    };
    let model = arguments.next().unwrap_or_else(|| "pair".into());
    let interaction = match &model[..] {
        "pair" => Interaction::Pair,
        "node-mean" => Interaction::Node { pooling: Pooling::Mean, threshold: 0.0 },
        "node-max" => Interaction::Node { pooling: Pooling::Max, threshold: 0.0 },
        _ => return Err(USAGE.into()),
    };
    let graph = SplitFolder::read(&directory, &Default::default())?.train;
    let run = pairlink_benches::create_run()?;
    let node_count = graph.node_count();
    let relation_count = graph.schema().relations().len();
    let mut rng = run.rng("benchmark", 0, 0);

    let vectors = generate_unit_vectors(node_count, DIM)?;
    let network = ConpiNetwork::new(DIM, relation_count, &interaction, &mut rng, &device(&run)?);
    let mut optimiser = Optimiser::new(Weights { network, vectors }, settings.get_optimiser_config(), &run)?;
    let architecture = ConpiArchitecture {
        endpoint_features: None,
        sampler: Arc::new(Neighbours { max_size: CONTEXT_SIZE }),
        scaling: Scaling::LogDegree,
        interaction,
    };
    let batcher = architecture.create_batcher(&graph, node_count);
    let mut pairs = || sample_pairs(&graph, BATCH_SIZE, &mut rng);
    // On one of the pool's threads, as in the training loop.
    let measure = || -> pairlink_core::Result<[f64; 2]> {
        let training = measure_median_rate(2, 10, |step| {
            let pairs = pairs();
            let start = Instant::now();
            let (used, batch) = batcher.create_training_batch(pairs.pairs(), 0.0, step as u64, &run).compact();
            optimiser.step(&used, 1.0, |network, vectors| {
                network.compute_loss(vectors, &batch, &architecture.interaction, pairs.labels())
            })?;
            Ok(BATCH_SIZE as f64 / start.elapsed().as_secs_f64())
        })?;
        // Projecting the vectors is done once for a fitted model, so it is not part of scoring a batch.
        let model = ConpiModel::new(optimiser.copy_weights(), architecture.clone(), &run);
        let scoring = measure_median_rate(2, 10, |_| {
            let pairs = pairs();
            let start = Instant::now();
            Ok(model.score(&graph, pairs.pairs(), &run)?.len() as f64 / start.elapsed().as_secs_f64())
        })?;
        Ok([training, scoring])
    };
    let [training, scoring] =
        run.clone().with_threads(std::thread::available_parallelism()?.get())?.install(measure)?;
    let name = directory.file_name().unwrap_or_default().to_string_lossy();
    println!(
        r#"{{"peer": "pairlink", "graph": {name:?}, "model": "{model}", "vectors": "{mode}", "train_pairs_per_s": {training}, "score_pairs_per_s": {scoring}}}"#
    );
    Ok(())
}
