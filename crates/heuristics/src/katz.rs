//! The truncated Katz index.

use pairlink_core::{Error, LabelSupport, Method, ModelReader, Result, Run, TrainSet};
use serde::{Deserialize, Serialize};

use crate::{WalkModel, katz_series::KatzSeries};

const DEFAULT_LENGTH: usize = 4;

/// The number of walks of each length up to `length`, each weighted by `damping` to the power of its length.
///
/// Katz, 1953. Each anchor takes time at most linear in the edges within `length - 1` steps of it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Katz {
    /// The attenuation factor for each edge of a walk.
    pub damping: f32,
    /// The number of edges in the longest walk counted. `None` means 4.
    pub length: Option<usize>,
}

impl Default for Katz {
    fn default() -> Self {
        Self { damping: 0.005, length: None }
    }
}

impl Katz {
    fn create_model(&self, length: usize) -> Result<WalkModel> {
        Error::check_range("damping", self.damping, 1e-4..=1.0)?;
        Error::check_range("length", length, 2..=8)?;
        Ok(WalkModel::new(Some(KatzSeries { damping: self.damping, length })))
    }
}

impl Method for Katz {
    const NAME: &'static str = "katz";
    const SUMMARY: &'static str = "Walks of every length up to a limit, the longer ones counting less.";
    const SCORES_NEW_NODES: bool = true;
    const LABELS: LabelSupport = LabelSupport::Calibrates;
    type Model = WalkModel;

    fn fit(&self, _: &TrainSet, _: &Run) -> Result<WalkModel> {
        self.create_model(self.length.unwrap_or(DEFAULT_LENGTH))
    }

    fn load(&self, file: &ModelReader, _: &Run) -> Result<WalkModel> {
        self.create_model(file.get_json("length")?)
    }
}
