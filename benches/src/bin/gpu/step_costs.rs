//! The kernel launches, uploads and host waits of each training step.

use std::{
    cell::Cell,
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
};

use cubecl::logging::{LaunchObservation, LaunchObserver};
use pairlink::{
    AnyMethod, Model, Result, Run,
    core::{Progress, TrainSet},
};
use pairlink_nn::{get_sync_count, get_uploaded_bytes};

thread_local! {
    static LAUNCH_COUNT: Cell<u64> = const { Cell::new(0) };
}

struct LaunchCounter;

impl LaunchObserver for LaunchCounter {
    fn launched(&self, _: &'static str) {
        LAUNCH_COUNT.set(LAUNCH_COUNT.get() + 1);
    }
}

/// Counts every thread's launches from now on. CubeCL has one observer for the process, so it is never removed.
fn install_launch_counter() {
    static OBSERVATION: std::sync::OnceLock<LaunchObservation> = std::sync::OnceLock::new();
    OBSERVATION.get_or_init(|| LaunchObservation::new(Arc::new(LaunchCounter)));
}

/// Returns this thread's launch count, uploaded bytes and synchronisation count so far.
fn read_counters() -> [u64; 3] {
    [LAUNCH_COUNT.get(), get_uploaded_bytes(), get_sync_count()]
}

/// The costs of one training stage.
pub struct StageCosts {
    pub name: String,
    /// The medians over the stage's steps.
    pub launch_count: u64,
    pub uploaded_bytes: u64,
    /// The fraction of steps in or before which the host waited.
    pub sync_fraction: f64,
}

/// Fits `method` on one thread, so that everything is counted, and returns the costs of each stage that used the GPU.
pub fn measure_step_costs(
    method: &dyn AnyMethod,
    data: &TrainSet,
    gpu: &Run,
) -> Result<(Box<dyn Model>, Vec<StageCosts>)> {
    install_launch_counter();
    let recorder = Arc::new(StepRecorder::default());
    let model = method.fit_any(data, &gpu.clone().with_threads(1)?.with_progress(recorder.clone()))?;
    let summarise = |Stage { name, counters }: &Stage| {
        let [launches, bytes, syncs] = std::array::from_fn(|counter| {
            let mut increments =
                Vec::from_iter(counters.array_windows().map(|[before, after]| after[counter] - before[counter]));
            increments.sort();
            increments
        });
        let launch_count = *launches.get(launches.len() / 2).filter(|&&count| count > 0)?;
        let sync_fraction = syncs.iter().filter(|&&count| count > 0).count() as f64 / syncs.len() as f64;
        Some(StageCosts { name: name.clone(), launch_count, uploaded_bytes: bytes[bytes.len() / 2], sync_fraction })
    };
    let costs = recorder.lock_stages().values().filter_map(summarise).collect();
    Ok((model, costs))
}

/// Reads the counters after each step, on the thread that takes the steps.
#[derive(Default)]
struct StepRecorder(Mutex<BTreeMap<u64, Stage>>);

struct Stage {
    name: String,
    counters: Vec<[u64; 3]>,
}

impl StepRecorder {
    fn lock_stages(&self) -> MutexGuard<'_, BTreeMap<u64, Stage>> {
        self.0.lock().expect("the mutex is not poisoned")
    }
}

impl Progress for StepRecorder {
    fn start(&self, task: u64, name: &str, _: u64) {
        self.lock_stages().insert(task, Stage { name: name.to_owned(), counters: vec![read_counters()] });
    }

    fn advance(&self, task: u64, _: u64) {
        self.lock_stages().entry(task).and_modify(|stage| stage.counters.push(read_counters()));
    }

    fn set_status(&self, _: u64, _: &str) {}

    fn finish(&self, _: u64) {}
}
