//! The execution context of a job: seed, threads, device, progress and cancellation.

use std::{fmt, sync::Arc};

use rand::SeedableRng;
use rayon::{ThreadPool, ThreadPoolBuilder};
use xxhash_rust::xxh3::xxh3_64;

use crate::{CancellationToken, Device, EpochLog, Error, Progress, Result, Task};

/// The random number generator of all sampling.
pub type Rng = rand_chacha::ChaCha8Rng;

/// Receives the gradients of a training step: those of the network's tensors, and then that of the step's node vectors.
pub type GradientSink = Arc<dyn Fn(Vec<Vec<f32>>) + Send + Sync>;

/// The seed, thread pool, device, progress sink and cancellation token of a job. Cloning is cheap.
#[derive(Clone, Default)]
pub struct Run {
    seed: u64,
    pool: Option<Arc<ThreadPool>>,
    device: Device,
    progress: Option<Arc<dyn Progress>>,
    gradient_sink: Option<GradientSink>,
    cancellation_token: CancellationToken,
    is_graceful_stop_disabled: bool,
    pub(crate) epoch_log: Option<EpochLog>,
}

impl Run {
    /// The maximum thread count that a run accepts.
    pub const MAX_THREADS: usize = 1024;

    /// Creates a run on the CPU without progress reports. It uses the caller's rayon pool, which by default has every
    /// core.
    pub fn new(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    /// Gives the run its own pool of [`limit_thread_count(thread_count)`](Self::limit_thread_count) threads.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Setting`] if `thread_count` is out of range, or if the threads cannot be started.
    pub fn with_threads(self, thread_count: usize) -> Result<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(Self::limit_thread_count(thread_count)?).build();
        let pool = pool.map_err(|cause| Error::setting("threads", cause.to_string()))?;
        Ok(Self { pool: Some(Arc::new(pool)), ..self })
    }

    /// Validates `requested_count` and caps it at the number of available cores, or at 8 if there are fewer. Results do
    /// not depend on the thread count, and the cost of work stealing grows quadratically with idle threads.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Setting`] unless `requested_count` is from 1 to [`MAX_THREADS`](Self::MAX_THREADS).
    pub fn limit_thread_count(requested_count: usize) -> Result<usize> {
        const MIN_THREAD_LIMIT: usize = 8;
        Error::check_range("threads", requested_count, 1..=Self::MAX_THREADS)?;
        let core_count = std::thread::available_parallelism().map_or(1, usize::from);
        Ok(requested_count.min(core_count.max(MIN_THREAD_LIMIT)))
    }

    /// Sets the seed.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the device.
    pub fn with_device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Sets the progress sink.
    pub fn with_progress(self, progress: Arc<dyn Progress>) -> Self {
        Self { progress: Some(progress), ..self }
    }

    /// Makes neural methods pass the gradients of each step to `sink`, for debugging and for comparing devices. Every
    /// step then synchronises with the GPU.
    pub fn with_gradient_sink(self, sink: GradientSink) -> Self {
        Self { gradient_sink: Some(sink), ..self }
    }

    /// Makes [`train`](crate::train) record its best epochs in `epoch_log`, or stop at them.
    pub fn with_epoch_log(self, epoch_log: EpochLog) -> Self {
        Self { epoch_log: Some(epoch_log), ..self }
    }

    /// Returns a clone without a progress sink, for the inner calls of a task that reports their progress itself.
    pub fn without_progress(&self) -> Self {
        Self { progress: None, ..self.clone() }
    }

    /// Returns a clone for work whose partial result is unusable, such as initial vectors. Its training never [stops
    /// early](CancellationToken::interrupt): it is either cancelled or completed.
    pub fn without_graceful_stop(&self) -> Self {
        Self { is_graceful_stop_disabled: true, ..self.clone() }
    }

    /// Returns the seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Returns the device.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Returns the receiver of training gradients, if one is set.
    pub fn gradient_sink(&self) -> Option<&GradientSink> {
        self.gradient_sink.as_ref()
    }

    /// Returns the token that cancels this run and its clones.
    pub fn canceller(&self) -> CancellationToken {
        self.cancellation_token.clone()
    }

    /// Checks for cancellation. Long jobs call it frequently.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Cancelled`] if the run is cancelled, or is interrupted and has not begun a graceful stop.
    #[inline]
    pub fn check_cancelled(&self) -> Result<()> {
        if self.cancellation_token.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Begins a graceful stop, for work that failed [`check_cancelled`](Self::check_cancelled) but has a usable model.
    /// Returns `true` if the run was only [interrupted](CancellationToken::interrupt); later checks then succeed.
    pub fn begin_graceful_stop(&self) -> bool {
        !self.is_graceful_stop_disabled && self.cancellation_token.begin_graceful_stop()
    }

    /// Returns whether a graceful stop has begun, in which case the remaining work should be shortened.
    pub fn is_stopping(&self) -> bool {
        !self.is_graceful_stop_disabled && self.cancellation_token.is_stopping()
    }

    /// Returns the random stream for the key `(seed, purpose, epoch, item)`. Its values depend neither on the thread
    /// that samples them nor on the order in which streams are used.
    pub fn rng(&self, purpose: &str, epoch: u64, item: u64) -> Rng {
        let key = [self.seed, xxh3_64(purpose.as_bytes()), epoch, item].map(u64::to_le_bytes);
        Rng::from_seed(bytemuck::cast(key))
    }

    /// Runs `operation` with its rayon calls on this run's thread pool.
    pub fn install<T: Send>(&self, operation: impl FnOnce() -> T + Send) -> T {
        match &self.pool {
            Some(pool) => pool.install(operation),
            None => operation(),
        }
    }

    /// Starts a progress task of `total` units.
    pub fn start_task(&self, name: &str, total: usize) -> Task {
        Task::start(self.progress.clone(), name, total)
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Run")
            .field("seed", &self.seed)
            .field("device", &self.device)
            .field("thread_count", &self.pool.as_ref().map(|pool| pool.current_num_threads()))
            .finish_non_exhaustive()
    }
}
