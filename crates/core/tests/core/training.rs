use std::sync::{Arc, Mutex};

use pairlink_core::{EarlyStopping, Error, History, Learner, Progress, Result, Run, train};

const STEPS_PER_EPOCH: usize = 2;

/// A learner whose only weight is the number of steps that it has taken.
#[derive(Default)]
struct ScriptedLearner {
    metrics: Vec<f64>,
    step_count: usize,
    bad_loss: Option<(usize, f32)>,
    cancel_after: Option<usize>,
    interrupt_after: Option<usize>,
    thread_count: usize,
}

impl Learner for ScriptedLearner {
    type Snapshot = usize;

    fn steps_per_epoch(&self) -> usize {
        STEPS_PER_EPOCH
    }

    fn step(&mut self, epoch: usize, step: usize, run: &Run) -> Result<f32> {
        assert_eq!(epoch * STEPS_PER_EPOCH + step, self.step_count);
        self.step_count += 1;
        self.thread_count = rayon::current_num_threads();
        run.start_task("inner work", 1).advance(1);
        if self.cancel_after == Some(self.step_count) {
            run.canceller().cancel();
        }
        if self.interrupt_after == Some(self.step_count) {
            run.canceller().interrupt();
        }
        Ok(self
            .bad_loss
            .filter(|&(bad_step, _)| bad_step == self.step_count)
            .map_or(self.step_count as f32, |(_, loss)| loss))
    }

    fn validate(&mut self, _: &Run) -> Result<Option<f64>> {
        Ok(self.metrics.get(self.step_count / STEPS_PER_EPOCH - 1).copied())
    }

    fn snapshot(&self) -> usize {
        self.step_count
    }

    fn restore(&mut self, snapshot: usize) {
        self.step_count = snapshot;
    }
}

fn stop_after(epochs: usize) -> EarlyStopping {
    EarlyStopping { max_epochs: epochs, patience: 2 }
}

/// Returns the number of completed epochs, the kept epoch, and the number of epochs in the final weights.
fn train_with_metrics(metrics: &[f64]) -> (usize, Option<usize>, usize) {
    let mut learner = ScriptedLearner { metrics: metrics.to_vec(), ..ScriptedLearner::default() };
    let history = train("test", &mut learner, stop_after(metrics.len()), &Run::new(0)).unwrap();
    (history.losses.len(), history.kept_epoch, learner.step_count / STEPS_PER_EPOCH)
}

#[derive(Default)]
struct ProgressLog(Mutex<Vec<String>>);

impl Progress for ProgressLog {
    fn start(&self, _: u64, name: &str, total: u64) {
        self.0.lock().unwrap().push(format!("{name} of {total}"));
    }

    fn advance(&self, _: u64, units: u64) {
        self.0.lock().unwrap().push(format!("+{units}"));
    }

    fn set_status(&self, _: u64, text: &str) {
        self.0.lock().unwrap().push(text.to_owned());
    }

    fn finish(&self, _: u64) {
        self.0.lock().unwrap().push("end".to_owned());
    }
}

#[test]
fn without_validation_all_epochs_run_and_last_is_kept() {
    let mut learner = ScriptedLearner::default();
    let history = train("test", &mut learner, stop_after(4), &Run::new(0)).unwrap();
    assert_eq!(history, History { losses: vec![1.5, 3.5, 5.5, 7.5], validation_metrics: vec![], kept_epoch: Some(3) });
    assert_eq!(learner.step_count, 4 * STEPS_PER_EPOCH);
}

#[test]
fn early_stopping_restores_best_epoch() {
    assert_eq!(train_with_metrics(&[0.5, 0.7, 0.6, 0.6, 0.9]), (4, Some(1), 2));
}

#[test]
fn improvement_resets_patience_but_tie_does_not() {
    assert_eq!(train_with_metrics(&[0.5, 0.4, 0.6, 0.6, 0.6, 0.9]), (5, Some(2), 3));
}

#[test]
fn best_epoch_is_restored_at_max_epochs() {
    assert_eq!(train_with_metrics(&[0.5, 0.7, 0.6]), (3, Some(1), 2));
}

#[test]
fn nan_metric_is_never_best() {
    assert_eq!(train_with_metrics(&[f64::NAN, 0.1, f64::NAN]), (3, Some(1), 2));
}

#[test]
fn zero_epochs_leave_learner_unchanged() {
    assert_eq!(train_with_metrics(&[]), (0, None, 0));
}

#[test]
fn non_finite_loss_error_names_stage_and_epoch() {
    for loss in [f32::NAN, f32::INFINITY] {
        let mut learner = ScriptedLearner { bad_loss: Some((3, loss)), ..ScriptedLearner::default() };
        let error = train("pretraining", &mut learner, stop_after(5), &Run::new(0)).unwrap_err();
        assert!(error.to_string().starts_with("pretraining diverged in epoch 2"), "{error}");
        assert_eq!(learner.step_count, 3);
    }
}

#[test]
fn cancellation_stops_before_next_step_and_finishes_task() {
    let log = Arc::new(ProgressLog::default());
    let mut learner = ScriptedLearner { cancel_after: Some(1), ..ScriptedLearner::default() };
    let result = train("fit", &mut learner, stop_after(5), &Run::new(0).with_progress(log.clone()));
    assert!(matches!(result, Err(Error::Cancelled)));
    assert_eq!(*log.0.lock().unwrap(), ["fit of 10", "+1", "end"]);
}

fn create_interrupting_learner(steps: usize, metrics: &[f64]) -> ScriptedLearner {
    ScriptedLearner { interrupt_after: Some(steps), metrics: metrics.to_vec(), ..ScriptedLearner::default() }
}

#[test]
fn interrupt_keeps_best_epoch_and_begins_graceful_stop() {
    let run = Run::new(0);
    let mut learner = create_interrupting_learner(3 * STEPS_PER_EPOCH + 1, &[0.5, 0.7, 0.6, 0.9]);
    let history = train("fit", &mut learner, stop_after(4), &run).unwrap();
    assert_eq!((history.losses.len(), history.kept_epoch, learner.step_count), (3, Some(1), 2 * STEPS_PER_EPOCH));
    assert!(run.check_cancelled().is_ok() && run.is_stopping());
}

#[test]
fn interrupt_in_first_epoch_keeps_steps_and_shortens_later_stages() {
    let run = Run::new(0);
    let mut first = create_interrupting_learner(1, &[0.5]);
    assert_eq!(train("first", &mut first, stop_after(4), &run).unwrap(), History::default());
    let mut later = ScriptedLearner::default();
    let mut uninterruptible = ScriptedLearner::default();
    train("later", &mut later, stop_after(100), &run).unwrap();
    train("groundwork", &mut uninterruptible, stop_after(100), &run.without_graceful_stop()).unwrap();
    assert_eq!([first.step_count, later.step_count, uninterruptible.step_count], [1, 16, 100 * STEPS_PER_EPOCH]);
}

#[test]
fn interrupt_without_usable_model_cancels() {
    let interrupted_run = Run::new(0);
    let uninterruptible_run = Run::new(0).without_graceful_stop();
    interrupted_run.canceller().interrupt();
    for run in [interrupted_run, uninterruptible_run] {
        assert!(matches!(
            train("fit", &mut create_interrupting_learner(1, &[]), stop_after(4), &run),
            Err(Error::Cancelled)
        ));
    }
}

#[test]
fn progress_counts_steps_and_omits_inner_tasks() {
    let log = Arc::new(ProgressLog::default());
    let mut learner = ScriptedLearner { metrics: vec![0.25], ..ScriptedLearner::default() };
    train("fit", &mut learner, stop_after(1), &Run::new(0).with_progress(log.clone())).unwrap();
    assert_eq!(*log.0.lock().unwrap(), ["fit of 2", "+1", "+1", "loss 1.5000, validation 0.2500", "end"]);
}

#[test]
fn steps_use_run_thread_pool() {
    let mut learner = ScriptedLearner::default();
    train("test", &mut learner, stop_after(1), &Run::new(0).with_threads(5).unwrap()).unwrap();
    assert_eq!(learner.thread_count, 5);
}
