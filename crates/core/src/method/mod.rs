//! The trait of a link prediction method.

mod erased;

use serde::{Serialize, de::DeserializeOwned};

pub use self::erased::{AnyMethod, Part, Resolver, Settings};
use crate::{Model, ModelReader, Result, Run, TrainSet, VectorSource};

/// How a method uses [labels](TrainSet::labels).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LabelSupport {
    /// It is trained on them: its positives are [`TrainSet::positives`], and its negatives match them.
    Learns,
    /// It has no supervised training, so labels only calibrate its scores into probabilities.
    Calibrates,
    /// It can only be trained on edges, so fitting it to labels is an error.
    Unsupported,
}

/// The settings of a method, which fit and load its model. Its `Default` is the single source of default values.
pub trait Method: Serialize + DeserializeOwned + Default + Send + Sync + 'static {
    /// The name by which users select the method.
    const NAME: &'static str;
    /// A one-sentence description.
    const SUMMARY: &'static str;
    /// Whether its models are inductive: they can score nodes that were not in training, given a graph with their
    /// edges.
    const SCORES_NEW_NODES: bool;
    /// How it uses labels that are not edges. With the default, it never receives any.
    const LABELS: LabelSupport = LabelSupport::Unsupported;
    /// Whether it computes on the run's [device](Run::device). Otherwise it always runs on the CPU.
    const USES_DEVICE: bool = false;

    /// The fitted model.
    type Model: Model + 'static;

    /// Fits a model. The result depends on `data`, the settings and the seed of `run`, never on its thread count.
    ///
    /// # Errors
    ///
    /// Returns an error if a setting is invalid, `data` is unsuitable, training diverges, or `run` is cancelled.
    fn fit(&self, data: &TrainSet, run: &Run) -> Result<Self::Model>;

    /// Loads what [`Model::save`] wrote for a model that was fitted with these settings.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidModelFile`](crate::Error::InvalidModelFile) if an entry is missing or invalid, and
    /// [`Error::OutdatedModel`](crate::Error::OutdatedModel) if the model must be fitted again.
    fn load(&self, file: &ModelReader, run: &Run) -> Result<Self::Model>;

    /// Returns the settings of the method's paper, if it has such a preset. The setting `preset=paper` selects them.
    fn create_paper_preset() -> Option<Self> {
        None
    }

    /// Returns the source of its node vectors, if it has any. Their dimension is `dim`, or else that of its settings.
    fn vector_source(&self, _dim: Option<usize>) -> Option<Box<dyn VectorSource>> {
        None
    }

    /// Returns the methods whose models are part of its model.
    fn sub_methods(&self) -> &[Part] {
        &[]
    }

    /// Returns every method in its settings, for a registry to resolve.
    fn sub_methods_mut(&mut self) -> &mut [Part] {
        &mut []
    }
}
