//! The three CONPI variants: what each adds to the shared settings.

use std::sync::Arc;

use pairlink_core::{Error, ModelReader, Result, Run};
use pairlink_graph::{Graph, NodeId};
use pairlink_nn::floats;
use pairlink_pair_embed::{PairEmbedding, PairEncoder, Pretraining};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Interaction, Pooling, interaction::MAX_ENCODED_PAIR_COUNT};

/// A CONPI variant: its name, its specific settings and defaults, and its [`Interaction`].
pub trait Variant: Default + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// See [`Method::NAME`](pairlink_core::Method::NAME).
    const NAME: &'static str;
    /// See [`Method::SUMMARY`](pairlink_core::Method::SUMMARY).
    const SUMMARY: &'static str;
    /// The default of [`Conpi::dim`](crate::Conpi::dim).
    const DIM: usize;
    /// The default of [`Conpi::contexts`](crate::Conpi::contexts).
    const CONTEXTS: usize;
    /// The default of [`Conpi::epochs`](crate::Conpi::epochs).
    const EPOCHS: usize;

    /// Returns the variant's settings in the authors' code.
    fn create_paper_preset() -> Self {
        Self::default()
    }

    /// Validates the variant's settings.
    ///
    /// # Errors
    /// Returns [`Error::Setting`] for a setting that is out of range.
    fn validate(&self) -> Result<()>;

    /// Returns the variant's interaction, after any pretraining on `graph` that it needs.
    ///
    /// # Errors
    /// Returns an error if that pretraining fails, or if a custom encoder is invalid.
    fn fit(&self, graph: &Graph, run: &Run) -> Result<Interaction>;

    /// Returns the variant's interaction, if that does not depend on the graph.
    fn get_fixed_interaction(&self) -> Option<Interaction> {
        None
    }

    /// Loads the interaction of a saved model that has `node_count` nodes.
    ///
    /// # Errors
    /// Returns an error if `file` does not hold that interaction, or if a custom encoder is invalid.
    fn load(&self, file: &ModelReader, node_count: usize, run: &Run) -> Result<Interaction>;
}

/// The variant CONPI-pair, which has no specific settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PairCentric {}

impl Variant for PairCentric {
    const NAME: &'static str = "conpi-pair";
    const SUMMARY: &'static str = "CONPI-pair: attention over the pairs that the two nodes' neighbours form";
    const DIM: usize = 128;
    const CONTEXTS: usize = 64;
    const EPOCHS: usize = 6;

    fn validate(&self) -> Result<()> {
        Ok(())
    }

    fn fit(&self, _: &Graph, _: &Run) -> Result<Interaction> {
        Ok(Interaction::Pair)
    }

    fn get_fixed_interaction(&self) -> Option<Interaction> {
        Some(Interaction::Pair)
    }

    fn load(&self, _: &ModelReader, _: usize, _: &Run) -> Result<Interaction> {
        Ok(Interaction::Pair)
    }
}

/// The settings specific to CONPI-node.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeCentric {
    /// How a neighbour's interactions with the other node's neighbours are reduced to its score.
    pub pooling: Pooling,
    /// An explanation reports only pairs of neighbours whose interaction, which is at most 1, exceeds this.
    pub threshold: f32,
}

impl Default for NodeCentric {
    fn default() -> Self {
        Self { pooling: Pooling::Max, threshold: 0.0 }
    }
}

impl NodeCentric {
    fn create_interaction(self) -> Interaction {
        Interaction::Node { pooling: self.pooling, threshold: self.threshold }
    }
}

impl Variant for NodeCentric {
    const NAME: &'static str = "conpi-node";
    const SUMMARY: &'static str = "CONPI-node: each node's neighbours, weighed by how they interact with the other's";
    const DIM: usize = 128;
    const CONTEXTS: usize = 32;
    const EPOCHS: usize = 4;

    fn create_paper_preset() -> Self {
        Self { pooling: Pooling::Mean, ..Self::default() }
    }

    fn validate(&self) -> Result<()> {
        Error::check_range("threshold", self.threshold, 0.0..=1.0)
    }

    fn fit(&self, _: &Graph, _: &Run) -> Result<Interaction> {
        Ok(self.create_interaction())
    }

    fn get_fixed_interaction(&self) -> Option<Interaction> {
        Some(self.create_interaction())
    }

    fn load(&self, _: &ModelReader, _: usize, _: &Run) -> Result<Interaction> {
        Ok(self.create_interaction())
    }
}

/// The settings specific to CONPI-pair over a pair encoder.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct PairEmbedded {
    /// The maximum number of pairs of neighbours that are encoded: those with the most attention.
    pub attended: usize,
    /// The settings of the encoder's pretraining.
    pub pretraining: Pretraining,
    /// A custom encoder, used instead of a pretrained one. It is not stored with the settings in a model file, so it
    /// must be given again to load the model.
    #[serde(skip)]
    pub encoder: Option<Arc<dyn PairEncoder>>,
}

impl Default for PairEmbedded {
    fn default() -> Self {
        Self { attended: 16, pretraining: Pretraining::default(), encoder: None }
    }
}

impl PairEmbedded {
    fn create_interaction(&self, pretrained: impl FnOnce() -> Result<PairEmbedding>, run: &Run) -> Result<Interaction> {
        let encoder = match &self.encoder {
            Some(encoder) => encoder.clone(),
            None => Arc::new(pretrained()?),
        };
        let probe = run.install(|| encoder.encode(&[[NodeId(0); 2]; 2]));
        let [row_count, width] = probe.dims();
        if row_count != 2 || width == 0 || !floats(probe)?.iter().all(|value| value.is_finite()) {
            return Err(Error::setting("encoder", "must return one row of finite values for each pair"));
        }
        Ok(Interaction::Encoded { encoder, max_pair_count: self.attended })
    }
}

impl Variant for PairEmbedded {
    const NAME: &'static str = "conpi-pair-emb";
    const SUMMARY: &'static str = "CONPI-pair over embeddings of pairs of neighbours, pretrained on random walks";
    const DIM: usize = 64;
    const CONTEXTS: usize = 24;
    const EPOCHS: usize = 3;

    fn create_paper_preset() -> Self {
        let pretraining = Pretraining {
            walks: Some(32),
            walk_length: 64,
            pair_window: 5,
            context_window: 3,
            context_negatives: 5,
            left_negatives: 5,
            right_negatives: 5,
            ..Pretraining::default()
        };
        Self { attended: 100 * 100, pretraining, encoder: None }
    }

    fn validate(&self) -> Result<()> {
        Error::check_range("attended", self.attended, 1..=MAX_ENCODED_PAIR_COUNT)?;
        self.pretraining.validate().map_err(prefix_setting_name("pretraining"))
    }

    fn fit(&self, graph: &Graph, run: &Run) -> Result<Interaction> {
        self.create_interaction(|| self.pretraining.fit(graph, run), run)
    }

    fn load(&self, file: &ModelReader, node_count: usize, run: &Run) -> Result<Interaction> {
        let load = || match PairEmbedding::load(&file.section("encoder"), run)? {
            embedding if embedding.node_count() == node_count => Ok(embedding),
            embedding => Err(file.create_error(format!(
                "its pair embedding has {} nodes, but its vectors have {node_count}",
                embedding.node_count()
            ))),
        };
        self.create_interaction(load, run)
    }
}

/// Returns a function for `map_err` that prefixes the name of an invalid setting with `table_name`.
pub(crate) fn prefix_setting_name(table_name: &str) -> impl FnOnce(Error) -> Error {
    move |error| match error {
        Error::Setting { name, problem } => Error::setting(format!("{table_name}.{name}"), problem),
        other => other,
    }
}
