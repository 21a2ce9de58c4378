//! The settings of `auto`.

use pairlink_core::{Error, Part, Result};
use serde::{Deserialize, Serialize};

use crate::{
    features::{FeatureConfig, FeatureGroup, FeatureSet, GroupRegistration},
    groups::BUILT_IN_GROUPS,
};

/// How much time [`Auto`] spends for accuracy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Effort {
    /// Sizes beyond which accuracy grows slowly.
    #[default]
    Normal,
    /// More examples, more candidates for each recommendation, and a larger factorisation and autoencoder of a bipartite graph.
    High,
}

/// Path, walk and low-rank features under a learned ranker. It needs no tuning.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Auto {
    /// The preset of the sizes that have no setting of their own. `high` also multiplies `examples`.
    pub effort: Effort,
    /// The approximate number of held-out edges that the ranker is trained on.
    pub examples: usize,
    /// The maximum number of folds that are used to reach `examples`. Each fold holds out a tenth of the edges, and
    /// recomputes the features. A graph of under a thousand edges gets up to five times as many.
    pub folds: usize,
    /// The number of passes over the examples.
    pub epochs: usize,
    /// The number of networks whose outputs are averaged.
    pub networks: usize,
    /// The number of units in each network's first hidden layer. The second has half as many.
    pub hidden: usize,
    /// Other methods whose scores are further features. Each is fitted once for each fold, and once on all edges.
    pub inputs: Vec<Part>,
    /// The edge count from which the model file caches all state that is slow to compute from the graph, and not only
    /// the node vectors. The file then loads without precomputation, and is several times larger.
    pub prepared_edges: usize,
    /// The feature groups that fitting selects from, in column order, and that loading can resolve. The default is
    /// every built-in group. It is not a serialized setting: a model file records the groups that its model has.
    #[serde(skip)]
    pub feature_groups: Vec<GroupRegistration>,
}

impl Default for Auto {
    fn default() -> Self {
        Self {
            effort: Effort::Normal,
            examples: 20_000,
            folds: 10,
            epochs: 8,
            networks: 2,
            hidden: 64,
            inputs: Vec::new(),
            prepared_edges: 100_000,
            feature_groups: BUILT_IN_GROUPS.to_vec(),
        }
    }
}

impl Auto {
    /// Appends `G` to [`feature_groups`](Self::feature_groups).
    ///
    /// Loading a model that has the group also requires settings that have it. Without it, loading returns
    /// [`Error::Unsupported`].
    pub fn with_feature_group<G: FeatureGroup>(mut self) -> Self {
        let mut registration = GroupRegistration::new::<G>();
        registration.is_custom = true;
        self.feature_groups.push(registration);
        self
    }

    /// Returns the settings with which the ranker is trained.
    pub(crate) fn scale_training(&self, config: &FeatureConfig, has_validation_fold: bool) -> Self {
        let Self { examples, epochs, .. } = *self;
        let (examples, epochs) = match self.effort {
            // With few features and with drift over time, more training only overfits.
            _ if config.is_repeating_log => ((examples * 2).div_ceil(5), (epochs * 3).div_ceil(8)),
            Effort::High => (3 * examples, epochs),
            // That fold has at least twice the usual number of examples.
            Effort::Normal if has_validation_fold => (examples, epochs.div_ceil(2)),
            Effort::Normal => (examples, epochs),
        };
        Self { examples, epochs, ..self.clone() }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        Error::check_range("examples", self.examples, 1..=2_000_000)?;
        Error::check_range("folds", self.folds, 1..=200)?;
        Error::check_range("epochs", self.epochs, 1..=10_000)?;
        Error::check_range("networks", self.networks, 1..=64)?;
        Error::check_range("hidden", self.hidden, 1..=1024)?;
        Error::check_range("inputs (count)", self.inputs.len(), 0..=4)?;
        FeatureSet::validate_registrations(&self.feature_groups)
    }
}
