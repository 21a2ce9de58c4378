//! SLICE as a method: pretraining, fine-tuning and loading.

mod pretrained;

use std::sync::Arc;

use pairlink_core::{EarlyStopping, Error, LabelSupport, Method, ModelReader, Part, Result, Run, TrainSet, Vectors};
use pairlink_graph::Graph;
use pairlink_nn::{
    DeviceWeights, LearningRateSchedule, Objective, Optimiser, Weights, check_memory, device, fit, load_matrix,
    load_module,
};
use pairlink_sample::{ContextSampler, Negatives, PathStrategy};

use crate::{
    InputKind, Slice, SliceModel, SliceNetwork, SliceShape, SubgraphSampler, TokenVocabulary,
    fine_tuning::LinkObjective,
    inputs::compute_initial_vectors,
    model::{InputConfig, ModelMetadata},
    pretraining::MaskedNodeObjective,
};

/// The number of fine-tuning steps that the default epoch count aims to reach.
const MIN_STEP_COUNT: usize = 640;
/// More epochs would only overfit the few edges of a graph that needs them.
const MAX_EPOCH_COUNT: usize = 40;

/// From this many steps in an epoch, the default is one epoch, which bounds the time on a large graph.
const LONG_EPOCH_STEP_COUNT: usize = 4000;

fn select_epoch_count(steps_per_epoch: usize) -> usize {
    let min_epoch_count = if steps_per_epoch < LONG_EPOCH_STEP_COUNT { 2 } else { 1 };
    MIN_STEP_COUNT.div_ceil(steps_per_epoch).clamp(min_epoch_count, MAX_EPOCH_COUNT)
}

impl Slice {
    fn create_input_config(&self, metadata: ModelMetadata, sampler: Arc<dyn ContextSampler>) -> InputConfig {
        InputConfig {
            metadata,
            contexts: SubgraphSampler { sampler, max_nodes: self.size, context_count: self.contexts },
            profiles: None,
            precision: self.precision,
        }
    }

    fn init_network(&self, input_dim: usize, vocabulary: TokenVocabulary, run: &Run) -> Result<SliceNetwork> {
        let Self { dim, layers, heads, feed_forward, .. } = *self;
        let shape = SliceShape {
            input_dim,
            dim,
            layer_count: layers,
            head_count: heads,
            feed_forward_dim: feed_forward,
            vocabulary,
        };
        Ok(SliceNetwork::new(shape, &mut run.rng("SLICE start", 0, 0), &device(run)?))
    }

    fn train<O: Objective<Network = SliceNetwork>>(
        &self,
        stage: &str,
        objective: O,
        initial_weights: Weights<SliceNetwork>,
        epochs: usize,
        run: &Run,
    ) -> Result<DeviceWeights<SliceNetwork>> {
        let optimiser = Optimiser::new(initial_weights, self.get_optimiser_config(), run)?;
        Ok(fit(stage, objective, optimiser, EarlyStopping { max_epochs: epochs, patience: self.patience }, run)?.0)
    }

    /// Runs the first stage, masked node prediction, on contexts from `sampler`. The result gives contextual
    /// embeddings, and can be saved and fine-tuned later; its link scores are not yet meaningful.
    ///
    /// # Errors
    /// Returns an error if a setting is invalid, if `graph` has no edges, if `vectors` does not have one finite vector
    /// for each node, or if training fails or is cancelled.
    pub fn pretrain(
        &self,
        graph: &Graph,
        (mut vectors, input_kind): (Vectors, InputKind),
        sampler: Arc<dyn ContextSampler>,
        run: &Run,
    ) -> Result<SliceModel> {
        self.validate()?;
        if graph.edge_count() == 0 {
            return Err(Error::Data("the graph has no edges to learn from".into()));
        } else if vectors.node_count() != graph.node_count() || !vectors.values().iter().all(|value| value.is_finite())
        {
            return Err(Error::Data("the node vectors must have one row of finite values for each node".into()));
        }
        input_kind.scale_vectors(&mut vectors);
        run.check_cancelled()?;
        let vocabulary = TokenVocabulary::new(graph.schema());
        let metadata = ModelMetadata {
            vocabulary,
            input_kind,
            layer_count: self.layers,
            head_count: self.heads,
            is_fine_tuned: false,
            edge_hash: Some(hash_edges(graph)),
        };
        let input_config = self.create_input_config(metadata, sampler.clone());
        let initial_weights = Weights { network: self.init_network(vectors.dim(), vocabulary, run)?, vectors };
        let bound_config = input_config.bind(graph);
        let objective = MaskedNodeObjective::new(
            self,
            bound_config.create_batcher(graph, graph.node_count()),
            &*bound_config.contexts.sampler,
        );
        let settings =
            Self { learning_rate: self.pretrain_learning_rate.unwrap_or(self.learning_rate), ..self.clone() };
        Ok(SliceModel::new(
            settings.train("SLICE pretraining", objective, initial_weights, self.pretrain_epochs, run)?,
            input_config,
        ))
    }

    /// Runs the second stage, which trains the whole network on links. `pretrained` must be on the run's device.
    ///
    /// # Errors
    /// Returns an error if a setting is invalid, if `data` does not have the node, type and relation counts of
    /// pretraining or has nothing to learn from, or if training fails or is cancelled.
    pub fn fine_tune(&self, pretrained: &SliceModel, data: &TrainSet, run: &Run) -> Result<SliceModel> {
        self.validate()?;
        let initial_weights = pretrained.download_weights()?;
        let InputConfig { metadata, contexts, .. } = pretrained.input_config.clone();
        if initial_weights.vectors.node_count() != data.graph.node_count()
            || metadata.vocabulary != TokenVocabulary::new(data.graph.schema())
        {
            return Err(Error::Data(
                "the model was pretrained on a graph with different nodes, types or relations".into(),
            ));
        }
        let edge_hash = metadata.edge_hash.filter(|&hash| hash == hash_edges(data.graph));
        let is_fine_tuned = metadata.is_fine_tuned || self.epochs != Some(0);
        let input_config =
            self.create_input_config(ModelMetadata { edge_hash, is_fine_tuned, ..metadata }, contexts.sampler);
        let objective = LinkObjective::new(self, input_config.clone(), data)?;
        let epochs = self.epochs.unwrap_or(select_epoch_count(objective.steps_per_epoch()));
        Ok(SliceModel::new(self.train("SLICE fine-tuning", objective, initial_weights, epochs, run)?, input_config))
    }

    /// Loads a model that was trained with `sampler`, which the file does not store.
    ///
    /// # Errors
    /// Returns an error if a setting is invalid, if `file` does not match the settings, or if the device is
    /// unavailable.
    pub fn load_with(&self, sampler: Arc<dyn ContextSampler>, file: &ModelReader, run: &Run) -> Result<SliceModel> {
        self.validate()?;
        let metadata: ModelMetadata = file.get_json("origin")?;
        let vectors = load_matrix(file, "vectors", None, run)?;
        let weights = file.section("network");
        let [_, input_dim] = vectors.dims();
        // Checked first, so that a file cannot request far more memory than its own size.
        weights.get::<f32>("marks", &[metadata.vocabulary.count_tokens(), self.dim])?;
        weights.get::<f32>("input/weight", &[self.dim, input_dim])?;
        for (name, expected, saved) in
            [("layers", self.layers, metadata.layer_count), ("heads", self.heads, metadata.head_count)]
        {
            if expected != saved {
                return Err(file.create_error(format!("it has {saved} {name}, not {expected}")));
            }
        }
        let network = load_module(self.init_network(input_dim, metadata.vocabulary, run)?, &weights)?;
        Ok(SliceModel::new(Weights { network, vectors }, self.create_input_config(metadata, sampler)))
    }
}

impl Method for Slice {
    const NAME: &'static str = "slice";
    const SUMMARY: &'static str = "SLICE: node vectors translated by attention along a path between the two nodes";
    const SCORES_NEW_NODES: bool = true;
    const USES_DEVICE: bool = true;
    const LABELS: LabelSupport = LabelSupport::Learns;

    type Model = SliceModel;

    fn fit(&self, data: &TrainSet, run: &Run) -> Result<SliceModel> {
        self.validate()?;
        // The vectors of each stage, and Adam's two moments if they are trainable.
        let table_count = if self.vector_learning_rate > 0.0 { 4 } else { 2 };
        let input_dim = if data.graph.attributes().is_empty() { self.dim } else { 2 * self.dim };
        check_memory(Self::NAME, table_count * data.graph.node_count() * input_dim, run)?;
        let pretrained = match (&self.pretrained, &self.vectors) {
            (Some(path), _) => self.load_pretrained(path, data, run)?,
            (None, choice) => {
                let vectors = compute_initial_vectors(choice, self.dim, data.graph, run)?;
                self.pretrain(data.graph, vectors, self.create_path_sampler(), run)?
            }
        };
        self.fine_tune(&pretrained, data, run)
    }

    fn create_paper_preset() -> Option<Self> {
        Some(Self {
            strategy: PathStrategy::Random,
            pretrain_epochs: 10,
            node_contexts: 1,
            pretrain_learning_rate: Some(0.0001),
            epochs: Some(10),
            negatives: Negatives::Uniform,
            negatives_per_link: 2,
            decay: LearningRateSchedule::Constant,
            ..Self::default()
        })
    }

    fn load(&self, file: &ModelReader, run: &Run) -> Result<SliceModel> {
        self.load_with(self.create_path_sampler(), file, run)
    }

    fn sub_methods_mut(&mut self) -> &mut [Part] {
        self.vectors.sub_methods_mut()
    }
}

/// Hashes the edges of `graph`, by id.
fn hash_edges(graph: &Graph) -> u64 {
    let ids = graph.pairs().flat_map(|pair| [pair.source.0, pair.target.0, pair.relation.0]);
    ids.fold(0, |hash: u64, id| (hash.rotate_left(23) ^ u64::from(id)).wrapping_mul(0x9E37_79B9_7F4A_7C15))
}
