//! The training loop that all iterative methods share.

use crate::{Error, Result, Run};

/// A model that is trained in steps.
pub trait Learner: Send {
    /// The state that is needed to restore an epoch.
    type Snapshot: Send;

    /// Returns the number of steps in each epoch. A step should take well under a second, so that cancellation is
    /// prompt.
    fn steps_per_epoch(&self) -> usize;

    /// Runs one step and returns its mean loss. `epoch` and `step` are 0-based, and steps are called in order.
    ///
    /// To avoid synchronising with a GPU, a step may return zero and add its loss to a later step of the epoch.
    ///
    /// # Errors
    ///
    /// An error stops [`train`], which returns it.
    fn step(&mut self, epoch: usize, step: usize, run: &Run) -> Result<f32>;

    /// Returns the validation metric, where higher is better, or `None` if there are no validation pairs.
    ///
    /// # Errors
    ///
    /// An error stops [`train`], which returns it.
    fn validate(&mut self, run: &Run) -> Result<Option<f64>>;

    /// Returns a copy of the current weights.
    fn snapshot(&self) -> Self::Snapshot;

    /// Restores the weights of `snapshot`.
    fn restore(&mut self, snapshot: Self::Snapshot);
}

/// The stopping criteria of [`train`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EarlyStopping {
    /// The maximum number of epochs.
    pub max_epochs: usize,
    /// The number of consecutive epochs without a better validation metric after which training stops.
    pub patience: usize,
}

/// The losses and metrics of a training run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// The mean loss of each completed epoch.
    pub losses: Vec<f32>,
    /// The validation metric after each completed epoch; empty without validation.
    pub validation_metrics: Vec<f64>,
    /// The 0-based epoch of the learner's final weights.
    pub kept_epoch: Option<usize>,
}

/// The step limit of a stage that starts after an interrupt, such as the regression that follows an embedding.
const MAX_STEPS_WHEN_STOPPING: usize = 16;

/// Trains `learner` on the threads of `run`, and leaves it at its best epoch, or at its last without validation.
/// `stage` names the work in progress reports and errors.
///
/// An [interrupt](crate::CancellationToken::interrupt) after the first step stops training without an error.
///
/// # Errors
///
/// Returns [`Error::Diverged`] if a loss is not finite, [`Error::Cancelled`] if `run` is cancelled, and the errors of
/// `learner`.
pub fn train<L: Learner>(stage: &str, learner: &mut L, early_stopping: EarlyStopping, run: &Run) -> Result<History> {
    let epoch_limit = run.epoch_log.as_ref().and_then(|log| log.get_limit(stage));
    let early_stopping = EarlyStopping {
        max_epochs: early_stopping.max_epochs.min(epoch_limit.unwrap_or(usize::MAX)),
        ..early_stopping
    };
    run.install(|| {
        let mut state = TrainingState { history: History::default(), best: None, step_count: 0 };
        match state.run_epochs(stage, learner, early_stopping, run) {
            Err(Error::Cancelled) if state.step_count > 0 && run.begin_graceful_stop() => {}
            result => result?,
        }
        if let Some(Checkpoint { epoch, snapshot, .. }) = state.best {
            learner.restore(snapshot);
            state.history.kept_epoch = Some(epoch);
            run.epoch_log.iter().for_each(|log| log.record_epochs(stage, epoch + 1));
        }
        Ok(state.history)
    })
}

/// The weights after an epoch, with their validation metric.
struct Checkpoint<S> {
    epoch: usize,
    metric: f64,
    snapshot: S,
}

struct TrainingState<L: Learner> {
    history: History,
    best: Option<Checkpoint<L::Snapshot>>,
    step_count: usize,
}

impl<L: Learner> TrainingState<L> {
    fn run_epochs(&mut self, stage: &str, learner: &mut L, early_stopping: EarlyStopping, run: &Run) -> Result<()> {
        let steps_per_epoch = learner.steps_per_epoch();
        let task = run.start_task(stage, early_stopping.max_epochs.saturating_mul(steps_per_epoch));
        let silent_run = run.without_progress();
        for epoch in 0..early_stopping.max_epochs {
            let mut loss_sum = 0.0;
            for step in 0..steps_per_epoch {
                run.check_cancelled()?;
                if run.is_stopping() && self.step_count >= MAX_STEPS_WHEN_STOPPING {
                    return Ok(());
                }
                let loss = learner.step(epoch, step, &silent_run)?;
                if !loss.is_finite() {
                    return Err(Error::Diverged { stage: stage.to_owned(), epoch: epoch + 1 });
                }
                loss_sum += f64::from(loss);
                self.step_count += 1;
                task.advance(1);
            }
            let loss = (loss_sum / steps_per_epoch.max(1) as f64) as f32;
            self.history.losses.push(loss);
            self.history.kept_epoch = Some(epoch);
            let metric = if run.is_stopping() { None } else { learner.validate(&silent_run)? };
            let Some(metric) = metric else {
                task.set_status(&format!("loss {loss:.4}"));
                continue;
            };
            task.set_status(&format!("loss {loss:.4}, validation {metric:.4}"));
            self.history.validation_metrics.push(metric);
            match &self.best {
                Some(best) if metric.is_nan() || metric <= best.metric => {
                    if epoch - best.epoch >= early_stopping.patience {
                        break;
                    }
                }
                _ => self.best = Some(Checkpoint { epoch, metric, snapshot: learner.snapshot() }),
            }
        }
        Ok(())
    }
}
