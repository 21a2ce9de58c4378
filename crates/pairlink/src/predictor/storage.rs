//! Saves and loads a predictor.

use std::path::Path;

use pairlink_core::{Error, ModelReader, ModelWriter, Resolver, Result, Run, Settings};
use pairlink_eval::calibration::Calibration;
use pairlink_graph::{LabelledPairs, NodeId, RelationId, UnknownNameError};
use serde::{Deserialize, Serialize};

use crate::{
    FitOptions, Predictor, Registry, devices,
    predictor::{FitRecord, Thresholds, bound_model::BoundModel, events::EventCalibration, forecast::Forecast},
    registry::METHOD_NAME_KIND,
    retrieval::index::Index,
};

/// An optional entry. A model that was fitted without explicit validation pairs has none, nor has a file of 0.1.0.
const VALIDATION_LINKS_ENTRY: &str = "validation links";
/// An optional entry: the nodes that are not [absent](Index::with_present_nodes), if any is.
const PRESENT_NODES_ENTRY: &str = "present nodes";

/// The content of the entry `predictor`.
#[derive(Serialize, Deserialize)]
struct PredictorMetadata {
    method: String,
    settings: Settings,
    relation: Option<RelationId>,
    calibration: Calibration,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cold_start_calibration: Option<Calibration>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    forecast: Option<Forecast>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    event_calibration: Option<EventCalibration>,
    thresholds: Thresholds,
    /// A file of 0.1.0 has none.
    #[serde(default)]
    fit_record: FitRecord,
}

impl Predictor {
    fn serialize_entries(&self, run: &Run) -> Result<ModelWriter> {
        let metadata = PredictorMetadata {
            method: self.method.name().to_owned(),
            settings: self.method.settings(),
            relation: self.relation,
            calibration: self.calibration.clone(),
            cold_start_calibration: self.cold_start_calibration.clone(),
            forecast: self.forecast.clone(),
            event_calibration: self.event_calibration.clone(),
            thresholds: self.thresholds,
            fit_record: self.fit_record,
        };
        let mut file = ModelWriter::new();
        file.put_json("predictor", &metadata)?;
        file.put_graph("graph", self.graph())?;
        if let Some(labels) = self.labels() {
            file.put_pairs("positive labels", labels.positives());
            file.put_pairs("negative labels", labels.negatives());
        }
        if let Some(links) = &self.validation_links {
            file.put_pairs(VALIDATION_LINKS_ENTRY, links.pairs());
        }
        let present_nodes =
            Vec::from_iter(self.graph().nodes().filter(|&node| self.index.is_present(node)).map(|node| node.0));
        if present_nodes.len() < self.graph().node_count() {
            file.put_list(PRESENT_NODES_ENTRY, &present_nodes);
        }
        file.section("model", |file| self.model.model().save(file))?;
        // After an interrupt the model is saved without its cache, which is recomputed after loading.
        if !run.is_stopping() {
            let rebound_model = self.model.is_incremental.then(|| self.model.with_graph(self.graph()));
            let model = rebound_model.as_ref().unwrap_or(&self.model);
            match file.section("prepared", |file| model.get_scorer(run)?.save_cache(file)) {
                Err(Error::Cancelled) if run.begin_graceful_stop() => {}
                result => result?,
            }
        }
        Ok(file)
    }

    /// Writes the model, its graph and its calibration to the file `path`, atomically.
    ///
    /// # Errors
    ///
    /// Returns an error if the model cannot be serialized, the file cannot be written or `run` is cancelled. An existing
    /// file at `path` is then unchanged.
    pub fn save(&self, path: impl AsRef<Path>, run: &Run) -> Result<()> {
        let path = path.as_ref();
        run.install(|| self.serialize_entries(run)?.save(path))
    }

    /// Returns the bytes that [`save`](Self::save) would write.
    ///
    /// # Errors
    ///
    /// Returns an error if the model cannot be serialized or `run` is cancelled.
    pub fn to_bytes(&self, run: &Run) -> Result<Vec<u8>> {
        run.install(|| self.serialize_entries(run)?.to_bytes())
    }

    /// Loads a predictor whose method is built in.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`load_with`](Self::load_with).
    pub fn load(path: impl AsRef<Path>, run: &Run) -> Result<Self> {
        Self::load_with(path, &Registry::default(), run)
    }

    /// Loads a predictor whose method and sub-methods are in `registry`.
    ///
    /// # Errors
    ///
    /// Returns an error if the file `path` cannot be read, and the errors of [`read`](Self::read).
    pub fn load_with(path: impl AsRef<Path>, registry: &Registry, run: &Run) -> Result<Self> {
        let path = path.as_ref();
        let file = run.install(|| ModelReader::open(path))?;
        Self::read(&file, &|name, settings| registry.create_method(name, settings), run)
    }

    /// Reads a predictor from `file`, and creates its method with `resolver`: [`registry::method`](crate::registry::method),
    /// or a closure that calls [`Registry::create_method`].
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidModelFile`] if `file` is inconsistent or `resolver` cannot create its method, and
    /// [`Error::Device`] if the device of `run` is unavailable. A [migration](Self::migration_note) can return the errors
    /// of [`fit`](Self::fit).
    pub fn read(file: &ModelReader, resolver: Resolver, run: &Run) -> Result<Self> {
        devices::hardware(run.device())?;
        let PredictorMetadata {
            method,
            settings,
            relation,
            calibration,
            cold_start_calibration,
            forecast,
            event_calibration,
            thresholds,
            fit_record,
        } = file.get_json("predictor")?;
        let graph = run.install(|| file.graph("graph"))?;
        let time_calibrations = forecast
            .iter()
            .map(|forecast| &forecast.repeat_calibration)
            .chain(event_calibration.iter().map(|event| &event.calibration));
        let are_calibrations_valid =
            cold_start_calibration.iter().chain([&calibration]).chain(time_calibrations).all(Calibration::is_valid);
        if !are_calibrations_valid || relation.is_some_and(|id| id.index() >= graph.schema().relations().len()) {
            return Err(file.create_error("its calibration is invalid, or its relation is not in its graph"));
        }
        let read_labels =
            || -> Result<_> { Ok(LabelledPairs::new(file.pairs("positive labels")?, file.pairs("negative labels")?)) };
        let labels = graph.schema().has_classes().then(read_labels).transpose()?;
        let mut index = Index::new(&graph, labels.as_ref()).map_err(|cause| file.create_error(cause.to_string()))?;
        if file.contains_entry(PRESENT_NODES_ENTRY) {
            let nodes = Vec::from_iter(file.get_list::<u32>(PRESENT_NODES_ENTRY)?.into_iter().map(NodeId));
            if nodes.iter().any(|node| node.index() >= graph.node_count()) {
                return Err(file.create_error("a present node is not in its graph"));
            }
            index = index.with_present_nodes(&nodes);
        }
        let read_links = || {
            graph
                .with_replaced_edges(file.pairs(VALIDATION_LINKS_ENTRY)?)
                .map_err(|cause| file.create_error(cause.to_string()))
        };
        let validation_links = file.contains_entry(VALIDATION_LINKS_ENTRY).then(read_links).transpose()?;
        let method = resolver(&method, &settings).map_err(|cause| {
            file.create_error(match cause {
                Error::Unknown(UnknownNameError { kind: METHOD_NAME_KIND, name, .. }) => format!(
                    "it uses the unknown method {name:?}; to load a custom method, register its type with \
                     Registry::with and call Predictor::load_with"
                ),
                cause => format!("this build cannot run its method: {cause}"),
            })
        })?;
        let model = match method.load_any(&file.section("model"), run) {
            Err(Error::OutdatedModel { reason }) => {
                let valid = validation_links.map(|links| LabelledPairs::new(links.pairs(), []));
                let options = FitOptions {
                    valid: valid.as_ref(),
                    labels: labels.as_ref(),
                    relation,
                    missing_fraction: calibration
                        .missing_fraction
                        .filter(|_| forecast.is_none())
                        .unwrap_or(FitOptions::DEFAULT_MISSING_FRACTION),
                    strategy: fit_record.strategy,
                    horizon: forecast.map(|forecast| forecast.horizon),
                };
                let run = &run.clone().with_seed(fit_record.seed);
                let note = format!(
                    "migrated the {} model by fitting it again on its saved graph and settings, because {reason}",
                    method.name()
                );
                return Ok(Self { migration_note: Some(note), ..Self::fit(&graph, method, &options, run)? });
            }
            model => model?.into(),
        };
        let cache = file.section("prepared");
        let model = if cache.is_empty() {
            BoundModel::new(model, &graph)
        } else {
            BoundModel::from_cache(model, &graph, &cache, run)?
        };
        let index = index.into();
        Ok(Self {
            method,
            model,
            relation,
            calibration,
            cold_start_calibration,
            forecast,
            event_calibration,
            thresholds,
            fit_record,
            index,
            validation_links,
            migration_note: None,
            epoch_log: Default::default(),
        })
    }

    /// Returns a line for the user's log if loading had to fit the model again, which changes its scores.
    /// [Save](Self::save) the predictor to avoid fitting it at every load.
    pub fn migration_note(&self) -> Option<&str> {
        self.migration_note.as_deref()
    }
}
