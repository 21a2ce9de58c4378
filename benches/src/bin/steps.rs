//! Times `STEPS` steps of an embedding or of one stage of a neural method, interrupts it, and prints the results as one
//! line of JSON.
//!
//! Usage: `steps STAGE STEPS EDGES [NODES]`. `RAYON_NUM_THREADS` sets the thread count.
//!
//! The settings are the defaults, but initial vectors are random and earlier stages are skipped. The first step, which
//! causes most page faults, counts as set-up. The interrupt is sent a third of the way into the next step after the
//! timed ones.

use std::{
    error::Error,
    sync::{Arc, Mutex, MutexGuard},
    thread,
    time::{Duration, Instant},
};

use pairlink::{
    conpi::{Conpi, ConpiNode, ConpiPair, ConpiPairEmb, Pretraining, Variant},
    registry,
};
use pairlink_core::{CancellationToken, Model, Progress, Result, Run, TrainSet, VectorSource, Vectors};
use pairlink_graph::{
    Graph,
    read::{self, ReadOptions},
};
use pairlink_nn::sample_uniform_vectors;
use pairlink_sample::Neighbours;
use pairlink_slice::{InputKind, Slice};

/// The command line's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = "usage: steps STAGE STEPS EDGES [NODES]";
const SCORED_PAIR_COUNT: usize = 4096;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [stage, step_count, edges_path, nodes_paths @ ..] = &arguments[..] else { return Err(USAGE.into()) };
    let graph =
        read::graph(edges_path, &ReadOptions { nodes: nodes_paths.first().map(Into::into), ..Default::default() })?
            .graph;
    let run = pairlink_benches::create_run()?.with_threads(rayon::current_num_threads())?;
    let timer = Arc::new(StepTimer {
        step_count: step_count.parse()?,
        cancellation_token: run.canceller(),
        state: Arc::default(),
    });

    let start = Instant::now();
    let model = run.install(|| fit_stage(stage, &TrainSet::new(&graph), &run.clone().with_progress(timer.clone())))?;
    let end = Instant::now();
    let state = lock_state(&timer.state);
    let interrupt_time = state.interrupt_time.ok_or("training ended before it was interrupted; reduce STEPS")?;
    let set_up_seconds = (state.step_end_times[0] - start).as_secs_f64();
    let step_seconds = timer.compute_mean_step_time(&state).as_secs_f64();

    let pairs = Vec::from_iter(graph.pairs().step_by(graph.edge_count().div_ceil(SCORED_PAIR_COUNT)));
    let start = Instant::now();
    let scores = model.map(|model| model.score(&graph, &pairs, &run)).transpose()?;
    let measurements = serde_json::json!({
        "set_up_s": set_up_seconds,
        "step_s": step_seconds,
        "steps_in_all": state.total_step_count,
        "stop_s": (end - interrupt_time).as_secs_f64(),
        "pairs_per_s": scores.map(|scores| scores.len() as f64 / start.elapsed().as_secs_f64()),
    });
    println!("{measurements}");
    Ok(())
}

/// Runs `stage`. Returns `None` if it is a pretraining stage, or if the interrupt cancels it without a model.
fn fit_stage(stage: &str, data: &TrainSet, run: &Run) -> Result<Option<Box<dyn Model>>> {
    let pretrain_slice = |settings: &Slice| {
        let vectors = RandomVectors { dim: settings.dim }.vectors(data.graph, run)?;
        settings.pretrain(data.graph, (vectors, InputKind::Embeddings), settings.create_path_sampler(), run)
    };
    Ok(Some(match stage {
        "pair-pretraining" => return Pretraining::default().fit(data.graph, run).map(|_| None),
        "slice-pretraining" => return pretrain_slice(&Slice::default()).map(|_| None),
        "conpi-pair" => fit_conpi(ConpiPair::default(), data, run)?,
        "conpi-node" => fit_conpi(ConpiNode::default(), data, run)?,
        "conpi-pair-emb" => {
            let mut settings = ConpiPairEmb::default();
            settings.variant.pretraining.epochs = 0;
            fit_conpi(settings, data, run)?
        }
        "slice" => {
            let settings = Slice { pretrain_epochs: 0, ..Slice::default() };
            Box::new(settings.fine_tune(&pretrain_slice(&settings)?, data, run)?)
        }
        other => match registry::method(other, &Default::default())?.fit_any(data, run) {
            Err(pairlink::Error::Cancelled) => return Ok(None),
            result => result?,
        },
    }))
}

fn fit_conpi<V: Variant>(settings: Conpi<V>, data: &TrainSet, run: &Run) -> Result<Box<dyn Model>> {
    let sampler = Arc::new(Neighbours { max_size: settings.contexts });
    Ok(Box::new(settings.fit_with(&RandomVectors { dim: settings.dim }, sampler, data, run)?))
}

/// Generates random vectors of dimension `dim` on demand, so that only one copy is in memory.
struct RandomVectors {
    dim: usize,
}

impl VectorSource for RandomVectors {
    fn vectors(&self, graph: &Graph, run: &Run) -> Result<Vectors> {
        sample_uniform_vectors(graph.node_count(), self.dim, 1.0, &mut run.rng("benchmark", 0, 0), run)
    }
}

/// Times the steps of the first task that reports any, except the walks that count visits, and then interrupts the run.
struct StepTimer {
    step_count: usize,
    cancellation_token: CancellationToken,
    state: Arc<Mutex<TimerState>>,
}

#[derive(Default)]
struct TimerState {
    is_walking: bool,
    /// The step count of an uninterrupted run.
    total_step_count: u64,
    step_end_times: Vec<Instant>,
    interrupt_time: Option<Instant>,
}

fn lock_state(state: &Mutex<TimerState>) -> MutexGuard<'_, TimerState> {
    state.lock().expect("the mutex is not poisoned")
}

impl StepTimer {
    fn compute_mean_step_time(&self, state: &TimerState) -> Duration {
        (state.step_end_times[self.step_count] - state.step_end_times[0]) / self.step_count as u32
    }
}

impl Progress for StepTimer {
    fn start(&self, _: u64, name: &str, total: u64) {
        let mut state = lock_state(&self.state);
        state.is_walking = name == "walking";
        if state.step_end_times.is_empty() {
            state.total_step_count = total;
        }
    }

    fn advance(&self, _: u64, _: u64) {
        let mut state = lock_state(&self.state);
        if state.is_walking {
            return;
        }
        state.step_end_times.push(Instant::now());
        if state.step_end_times.len() == self.step_count + 1 {
            let delay = self.compute_mean_step_time(&state) / 3;
            let cancellation_token = self.cancellation_token.clone();
            let state = self.state.clone();
            thread::spawn(move || {
                thread::sleep(delay);
                lock_state(&state).interrupt_time = Some(Instant::now());
                cancellation_token.interrupt();
            });
        }
    }

    fn set_status(&self, _: u64, _: &str) {}

    fn finish(&self, _: u64) {}
}
