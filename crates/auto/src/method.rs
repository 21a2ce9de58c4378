//! Fitting and loading a model.

use std::sync::Arc;

use pairlink_core::{Error, LabelSupport, Method, ModelReader, Part, Result, Run, TrainSet};

use crate::{
    cold_start::{ColdStartRanker, ScoredExample},
    events::EventRanker,
    examples::{
        Periods, ValidationData, sample_edge_examples, sample_label_examples, sample_validation_fold,
        select_validation_fold,
    },
    explain::compute_baseline_features,
    extractor::FeatureExtractor,
    features::{FeatureConfig, FeatureSet, GraphFeatures, HeuristicColumns, PredictionTask},
    inputs::InputModels,
    migration::list_format_1_groups,
    model::{AutoModel, BASELINE_ENTRY, COLD_START_SECTION, CONFIG_ENTRY, EVENTS_SECTION, GROUPS_ENTRY, LABELS_ENTRY},
    ranker::Ranker,
    settings::Auto,
};

/// One validation link is sampled for every this many of [`Auto::examples`].
const VALIDATION_DIVISOR: usize = 4;

impl Auto {
    fn list_input_methods(&self) -> Result<Vec<&'static str>> {
        self.inputs.iter().map(|input| Ok(input.method()?.name())).collect()
    }

    /// Computes the examples of the validation pairs of `data`, if there are enough of them.
    fn sample_validation_data(
        &self,
        model: &AutoModel,
        data: &TrainSet,
        features: &GraphFeatures,
        run: &Run,
    ) -> Result<Option<ValidationData>> {
        let input_scorers = &model.input_models.bind(data.graph, run)?;
        let max_link_count = self.examples.div_ceil(VALIDATION_DIVISOR);
        ValidationData::new(
            data,
            FeatureExtractor { features, input_scorers },
            &|rows| model.ranker.score_rows(rows),
            max_link_count,
            &run.without_progress(),
        )
    }

    /// Adapts the ranker of `model` to the validation pairs of `data`, and adds their cold pairs to `cold_examples`.
    fn adapt_ranker(
        &self,
        model: &mut AutoModel,
        data: &TrainSet,
        features: &GraphFeatures,
        cold_examples: &mut Vec<ScoredExample>,
        run: &Run,
    ) -> Result<()> {
        let task = run.start_task("learning from validation pairs", 2);
        let Some(validation) = self.sample_validation_data(model, data, features, run)? else { return Ok(()) };
        task.advance(1);
        if let Some(cold_start) = &model.cold_start {
            cold_examples.extend(cold_start.score_examples(&validation.examples, &model.feature_set)?);
        }
        model.ranker.adapt(&validation, &run.without_progress())
    }

    fn load_feature_set(&self, file: &ModelReader) -> Result<FeatureSet> {
        let config: FeatureConfig = file.get_json(CONFIG_ENTRY)?;
        if !config.is_valid() {
            return Err(file.create_error(format!("a feature size is out of range: {config:?}")));
        }
        let records = match file.format_version() {
            1 => list_format_1_groups(&config, Ranker::read_feature_count(file)?.saturating_sub(self.inputs.len())),
            _ => file.get_json(GROUPS_ENTRY)?,
        };
        FeatureSet::from_records(&records, config, &self.feature_groups, &self.list_input_methods()?).map_err(|error| {
            match error {
                Error::OutdatedModel { .. } => error,
                _ => file.create_error(error.to_string()),
            }
        })
    }
}

impl Method for Auto {
    const NAME: &'static str = "auto";
    const SUMMARY: &'static str = "Paths, random walks, low-rank and autoencoder scores, weighed by a learned ranker.";
    const SCORES_NEW_NODES: bool = true;
    const LABELS: LabelSupport = LabelSupport::Learns;
    type Model = AutoModel;

    fn fit(&self, data: &TrainSet, run: &Run) -> Result<AutoModel> {
        self.validate()?;
        run.install(|| {
            // Only the ranker's training can stop gracefully. An interrupt cancels the other stages.
            let setup_run = &run.without_graceful_stop();
            let config = FeatureConfig::from_data(data, self.effort);
            let validation_fold = select_validation_fold(self, data);
            let ranker_settings = &self.scale_training(&config, validation_fold.is_some());
            let feature_set =
                Arc::new(FeatureSet::from_data(data, config, &self.feature_groups, &self.list_input_methods()?)?);
            let task = PredictionTask::from_data(data);
            // The adaptation needs these columns, and should not fail after training.
            if !config.is_repeating_log {
                HeuristicColumns::new(&feature_set.columns.names)?;
            }
            let cold_start = match task {
                PredictionTask::Edges => ColdStartRanker::fit(self, data, &feature_set, setup_run)?,
                PredictionTask::Labels(_) => None,
            };
            let periods = Periods::select(data, ranker_settings, run);
            let event_ranker = EventRanker::fit(self, data, setup_run)?;
            // This precedes training, so that a model that an interrupt stops early can be calibrated without delay.
            let compute_features = || {
                AutoModel::compute_graph_features(
                    &feature_set,
                    &task.map_labels(|labels| labels.positives().collect()),
                    data.graph,
                    None,
                    setup_run,
                )
            };
            let (mut examples, features) = match (task, &validation_fold) {
                (_, Some(links)) => {
                    let features = compute_features()?;
                    (sample_validation_fold(ranker_settings, data, links, &features, setup_run)?, features)
                }
                (PredictionTask::Edges, None) => (
                    sample_edge_examples(ranker_settings, data, periods.as_ref(), &feature_set, setup_run)?,
                    compute_features()?,
                ),
                (PredictionTask::Labels(labels), None) => (
                    sample_label_examples(ranker_settings, data, labels, &feature_set, setup_run)?,
                    compute_features()?,
                ),
            };
            let cold_examples = cold_start.as_ref().map(|ranker| ranker.score_examples(&examples, &feature_set));
            let mut cold_examples = cold_examples.transpose()?.unwrap_or_default();
            let input_models = InputModels::fit(&self.inputs, data, setup_run)?;
            let baseline_features =
                compute_baseline_features(&std::mem::take(&mut examples.baseline_rows), examples.feature_count);
            let task = task.map_labels(|labels| labels.positives().collect());
            let mut model = AutoModel {
                ranker: Ranker::fit(examples, ranker_settings, run)?,
                settings: self.clone(),
                training_features: Some(features.clone()),
                feature_set,
                task,
                input_models,
                baseline_features,
                cold_start,
                event_ranker,
            };
            // Validation pairs have neither repeats nor the latest links of each source.
            let has_typical_validation =
                periods.is_none_or(|periods| data.horizon.is_none() && !periods.is_per_source());
            if !config.is_repeating_log && has_typical_validation && validation_fold.is_none() && !run.is_stopping() {
                match self.adapt_ranker(&mut model, data, &features, &mut cold_examples, setup_run) {
                    // After an interrupt, the ranker is kept as it was fitted on the folds.
                    Err(Error::Cancelled) if run.begin_graceful_stop() => {}
                    result => result?,
                }
            }
            model.cold_start.iter_mut().for_each(|ranker| ranker.fit_offset(&cold_examples));
            Ok(model)
        })
    }

    fn load(&self, file: &ModelReader, run: &Run) -> Result<AutoModel> {
        self.validate()?;
        let feature_set = self.load_feature_set(file)?;
        let ranker = Ranker::load(file, self, &feature_set.columns.names)?;
        Ok(AutoModel {
            settings: self.clone(),
            baseline_features: file.get(BASELINE_ENTRY, &[ranker.feature_count()])?,
            input_models: InputModels::load(&self.inputs, file, run)?,
            task: match feature_set.config.task {
                PredictionTask::Edges => PredictionTask::Edges,
                PredictionTask::Labels(()) => PredictionTask::Labels(file.pairs(LABELS_ENTRY)?),
            },
            cold_start: ColdStartRanker::load(&file.section(COLD_START_SECTION), self, &feature_set)?,
            event_ranker: EventRanker::load(&file.section(EVENTS_SECTION), self)?,
            feature_set: feature_set.into(),
            ranker,
            training_features: None,
        })
    }

    fn sub_methods(&self) -> &[Part] {
        &self.inputs
    }

    fn sub_methods_mut(&mut self) -> &mut [Part] {
        &mut self.inputs
    }
}
