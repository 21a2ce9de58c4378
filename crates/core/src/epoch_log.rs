//! The epochs that early stopping selected, so that a refit without validation pairs can stop at the same point.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// For each stage of [training](crate::train), the number of epochs up to the best validation metric. Clones share
/// their entries. A [run](crate::Run::with_epoch_log) records into it, unless it was made by
/// [`into_limits`](Self::into_limits).
#[derive(Clone, Debug, Default)]
pub struct EpochLog {
    epoch_counts: Arc<Mutex<BTreeMap<String, usize>>>,
    is_limit: bool,
}

impl EpochLog {
    /// Converts to a log that records nothing, and stops each recorded stage after its recorded number of epochs.
    pub fn into_limits(self) -> Self {
        Self { is_limit: true, ..self }
    }

    /// A stage that runs several times keeps its maximum, which does not depend on the order of the runs.
    pub(crate) fn record_epochs(&self, stage: &str, epoch_count: usize) {
        if !self.is_limit {
            let mut epoch_counts = self.lock_counts();
            let recorded = epoch_counts.entry(stage.to_owned()).or_default();
            *recorded = epoch_count.max(*recorded);
        }
    }

    pub(crate) fn get_limit(&self, stage: &str) -> Option<usize> {
        self.lock_counts().get(stage).copied().filter(|_| self.is_limit)
    }

    fn lock_counts(&self) -> MutexGuard<'_, BTreeMap<String, usize>> {
        self.epoch_counts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
