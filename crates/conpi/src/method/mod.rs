//! Fits and loads a CONPI method.

#[cfg(feature = "gpu")]
mod warm_up;

use std::sync::Arc;

use pairlink_core::{
    EarlyStopping, Error, LabelSupport, Method, ModelReader, Part, Result, Run, TrainSet, VectorSource, Vectors,
};
use pairlink_embed::{VectorChoice, attributes::embed_attributes, file};
use pairlink_graph::Graph;
use pairlink_nn::{DeviceWeights, Optimiser, Weights, check_memory, device, fit, load_matrix, load_module};
use pairlink_sample::{ByWeight, ContextSampler, Examples, Neighbours};

use crate::{
    Conpi, ConpiArchitecture, ConpiModel, ConpiNetwork, EndpointFeatures, NeighbourSampling, Predicted, Variant,
    training::LinkObjective,
};

/// The minimum context size on a graph with attributes, if `least_contexts` is zero. Model files do not store it, so
/// changing it changes their scores.
const DEFAULT_MIN_CONTEXT_SIZE: usize = 4;
/// The size of the features that context prediction derives from the graph's attributes.
const ATTRIBUTE_DIM: usize = 128;

impl<V: Variant> Conpi<V> {
    /// Fits with vectors from `source` instead of [`vectors`](Self::vectors), and contexts from `sampler` instead of
    /// those that the settings describe. The vectors are scaled to unit length.
    ///
    /// # Errors
    /// Returns an error if a setting is invalid, if `source` fails or does not give one finite vector of size
    /// [`dim`](Self::dim) for each node, if `data` has nothing to learn from, or if training fails or is cancelled.
    pub fn fit_with(
        &self,
        source: &dyn VectorSource,
        sampler: Arc<dyn ContextSampler>,
        data: &TrainSet,
        run: &Run,
    ) -> Result<ConpiModel> {
        self.validate()?;
        self.fit_from_vectors(
            || self.validate_dim(source.vectors(data.graph, run)?, "the node vectors"),
            sampler,
            data,
            run,
        )
    }

    fn fit_from_vectors(
        &self,
        vectors: impl FnOnce() -> Result<Vectors>,
        sampler: Arc<dyn ContextSampler>,
        data: &TrainSet,
        run: &Run,
    ) -> Result<ConpiModel> {
        let mut examples = Examples::new(data, self.negatives, self.batch_size)?;
        let mut vectors = vectors()?;
        if vectors.node_count() != data.graph.node_count() || !vectors.values().iter().all(|value| value.is_finite()) {
            return Err(Error::Data("the node vectors must have one row of finite values for each node".into()));
        }
        vectors.normalise();
        run.check_cancelled()?;
        let interaction = self.variant.fit(data.graph, run)?;
        let max_batch_size = interaction.get_max_batch_size(self.contexts.pow(2));
        if max_batch_size < self.batch_size {
            examples = Examples::new(data, self.negatives, max_batch_size)?;
        }
        let endpoint_features = (self.endpoint_features && data.labels.is_some())
            .then(|| Arc::new(EndpointFeatures::new(vectors.clone(), data.positives())));
        let architecture = ConpiArchitecture { sampler, scaling: self.scaling, interaction, endpoint_features };
        let network = self.init_network(vectors.dim(), data.graph.schema().relations().len(), &architecture, run)?;
        let mut config = self.get_optimiser_config();
        if self.labels_per_dim > 0 && data.labels.is_some() && data.positives().len() < data.graph.node_count() {
            config.vector_learning_rate = None;
        }
        let optimiser = Optimiser::new(Weights { network, vectors }, config, run)?;
        let bound_architecture = architecture.bind(data.graph);
        let objective = LinkObjective {
            data: *data,
            architecture: &bound_architecture,
            dropout: self.dropout,
            precision: self.precision,
            examples,
        };
        Ok(ConpiModel::new(self.train_network(objective, optimiser, run)?, architecture, run)
            .with_precision(self.precision))
    }

    fn train_network(
        &self,
        objective: LinkObjective,
        optimiser: Optimiser<ConpiNetwork>,
        run: &Run,
    ) -> Result<DeviceWeights<ConpiNetwork>> {
        let schedule = EarlyStopping { max_epochs: self.epochs, patience: self.patience };
        #[cfg(feature = "gpu")]
        if let Some(sampler) = objective.architecture.create_device_sampler(
            objective.data.graph,
            Some(objective.examples.get_negative_sampler()),
            &device(run)?,
        ) && self.batch_size <= sampler.get_max_batch_size()
        {
            let objective = crate::training::DeviceLinkObjective { objective, sampler: &sampler };
            return Ok(fit(V::NAME, objective, optimiser, schedule, run)?.0);
        }
        Ok(fit(V::NAME, objective, optimiser, schedule, run)?.0)
    }

    /// Loads a model that was fitted [with](Self::fit_with) `sampler`.
    ///
    /// # Errors
    /// Returns an error if a setting is invalid, if `file` does not match the settings, or if the device is
    /// unavailable.
    pub fn load_with(&self, sampler: Arc<dyn ContextSampler>, file: &ModelReader, run: &Run) -> Result<ConpiModel> {
        self.validate()?;
        let vectors = load_matrix(file, "vectors", None, run)?;
        let weights = file.section("network");
        let [node_count, dim] = vectors.dims();
        // Counted from the larger array, so that a file cannot request more memory than its own size.
        let relation_count = (weights.get_list::<f32>("shift")?.len() / dim).max(1);
        // Classes are relations in addition to that of the edges, so a model with one relation was not trained on
        // labels.
        let is_reduced = relation_count > 1 && self.labels_per_dim > 0 && dim < self.dim;
        if dim != self.dim && !is_reduced {
            return Err(
                file.create_error(format!("its vectors have size {dim}, but the settings specify size {}", self.dim))
            );
        }
        let architecture = ConpiArchitecture {
            sampler,
            scaling: self.scaling,
            interaction: self.variant.load(file, node_count, run)?,
            endpoint_features: EndpointFeatures::load(&file.section("endpoints"))?.map(Arc::new),
        };
        let network = load_module(self.init_network(dim, relation_count, &architecture, run)?, &weights)?;
        Ok(ConpiModel::new(Weights { network, vectors }, architecture, run).with_precision(self.precision))
    }

    fn init_network(
        &self,
        dim: usize,
        relation_count: usize,
        architecture: &ConpiArchitecture,
        run: &Run,
    ) -> Result<ConpiNetwork> {
        let mut rng = run.rng("CONPI-pair start", 0, 0);
        let device = device(run)?;
        let network =
            run.install(|| ConpiNetwork::new(dim, relation_count, &architecture.interaction, &mut rng, &device));
        Ok(architecture
            .endpoint_features
            .iter()
            .fold(network, |network, features| network.with_endpoint_weights(features.get_width(), &device)))
    }

    fn validate_dim(&self, vectors: Vectors, description: &str) -> Result<Vectors> {
        match vectors.dim() {
            size if size == self.dim => Ok(vectors),
            size => Err(Error::setting(
                "dim",
                format!("is {}, but {description} have size {size}; set dim={size}", self.dim),
            )),
        }
    }

    /// Returns the vector size for `data`. See [`labels_per_dim`](Self::labels_per_dim).
    fn select_dim(&self, data: &TrainSet) -> usize {
        const DIM_STEP: usize = 16;
        let supported_dim = data.labels.and_then(|_| data.positives().len().checked_div(self.labels_per_dim));
        supported_dim.map_or(self.dim, |dim| self.dim.min((dim / DIM_STEP).max(1) * DIM_STEP))
    }

    fn compute_vectors(&self, dim: usize, graph: &Graph, run: &Run) -> Result<Vectors> {
        let vectors = self.vectors.compute_vectors(dim, graph, run)?;
        match &self.vectors {
            VectorChoice::File(path) => self.validate_dim(vectors, &format!("the vectors in {}", path.display())),
            _ => Ok(vectors),
        }
    }

    /// Returns the size to which contexts are padded, if they are predicted.
    fn get_min_context_size(&self) -> usize {
        if self.least_contexts > 0 { self.least_contexts } else { DEFAULT_MIN_CONTEXT_SIZE.min(self.contexts) }
    }

    fn create_neighbour_sampler(&self) -> Arc<dyn ContextSampler> {
        match self.sampling {
            NeighbourSampling::Uniform => Arc::new(Neighbours { max_size: self.contexts }),
            NeighbourSampling::ByWeight => Arc::new(ByWeight::new(self.contexts)),
        }
    }
}

impl<V: Variant> Method for Conpi<V> {
    const NAME: &'static str = V::NAME;
    const SUMMARY: &'static str = V::SUMMARY;
    const SCORES_NEW_NODES: bool = true;
    const USES_DEVICE: bool = true;
    const LABELS: LabelSupport = LabelSupport::Learns;

    type Model = ConpiModel;

    fn fit(&self, data: &TrainSet, run: &Run) -> Result<ConpiModel> {
        self.validate()?;
        // The vectors and their keys, and Adam's two moments if the vectors are trainable.
        let table_count = if self.vector_learning_rate > 0.0 { 4 } else { 2 };
        check_memory(V::NAME, table_count * data.graph.node_count() * self.select_dim(data), run)?;
        // Read before any training, so that an error in the file is reported immediately.
        let features = self.features.as_ref().map(|path| file::read(path, data.graph.schema())).transpose()?;
        let dim = self.select_dim(data);
        let mut sampler = self.create_neighbour_sampler();
        let compute_vectors = || self.compute_vectors(dim, data.graph, run);
        #[cfg(feature = "gpu")]
        let compute_vectors = || self.compile_kernels_during(dim, run.device(), compute_vectors);
        let vectors = compute_vectors()?;
        let features = match features {
            Some(features) => Some(features),
            None => embed_attributes(data.graph, ATTRIBUTE_DIM, run)?,
        };
        if self.least_contexts > 0 || features.is_some() {
            let features =
                |graph: &Graph| features.clone().map_or_else(|| self.compute_vectors(self.dim, graph, run), Ok);
            let min_size = self.get_min_context_size();
            sampler = Arc::new(Predicted::fit(sampler, min_size, &self.prediction, features, data.graph, run)?);
        }
        self.fit_from_vectors(|| Ok(vectors), sampler, data, run)
    }

    fn create_paper_preset() -> Option<Self> {
        Some(Self::authors())
    }

    fn load(&self, file: &ModelReader, run: &Run) -> Result<ConpiModel> {
        let mut sampler = self.create_neighbour_sampler();
        let contexts = file.section("contexts");
        if self.least_contexts > 0 || !contexts.section("predicted").is_empty() {
            sampler = Arc::new(Predicted::load(sampler, self.get_min_context_size(), &contexts)?);
        }
        self.load_with(sampler, file, run)
    }

    fn sub_methods_mut(&mut self) -> &mut [Part] {
        self.vectors.sub_methods_mut()
    }
}
