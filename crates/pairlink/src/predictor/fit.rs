//! Fits a predictor: trains a model, calibrates it on held-out links, and refits it with those links.

use std::sync::Arc;

use pairlink_core::{AnyMethod, EpochLog, Error, LabelSupport, Result, Run, TrainSet};
use pairlink_eval::{
    Curve,
    calibration::{Calibration, CalibrationSample, LinkCounts, RankCalibration},
};
use pairlink_graph::{Graph, LabelledPairs, Pair};
use pairlink_heuristics::is_large_graph;
use rand::RngExt;

use crate::{
    FitOptions, Predictor, devices,
    predictor::{
        FitRecord, Thresholds,
        bound_model::BoundModel,
        calibration_sample::sample_calibration_data,
        implied_edges::count_implied_edges,
        labels,
        validation::{TrainingSplit, split_data},
    },
    retrieval::{index::Index, search::SearchContext},
};

impl Predictor {
    /// Fits `method`, which may be [built in](crate::registry) or custom, and calibrates it on held-out links. Unless
    /// those are given in [`FitOptions::valid`], it then refits the model on all edges or labels.
    ///
    /// If `run` is [interrupted](pairlink_core::CancellationToken::interrupt) after training has started, this returns
    /// the best epoch so far of the first fit, calibrated on a smaller sample, and [`Run::is_stopping`] returns `true`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Setting`] for an invalid option or setting, [`Error::Data`] if the graph, labels or validation
    /// pairs are inconsistent or too small, [`Error::Device`] if the device is unavailable, [`Error::Cancelled`] if
    /// `run` is cancelled before a model exists, and any error of the method.
    pub fn fit(graph: &Graph, method: Arc<dyn AnyMethod>, options: &FitOptions, run: &Run) -> Result<Self> {
        devices::hardware(run.device())?;
        FitOptions::validate_missing_fraction(options.missing_fraction)?;
        let relation = options.relation;
        if let Some(id) = relation.filter(|&id| graph.schema().predicted_relations().all(|predicted| predicted != id)) {
            return Err(Error::setting("relation", format!("the graph has no predicted relation with id {}", id.0)));
        }
        let all_labels = labels::validate_labels(graph, options.labels)?;
        if let Some(horizon) = options.horizon {
            return run.install(|| Self::fit_forecast(graph, method, options, horizon, run));
        }
        run.install(|| {
            let full_index = Index::new(graph, all_labels.as_ref())?;
            let TrainingSplit { graph: train, labels, valid } =
                split_data(&full_index, all_labels.as_ref(), options, run)?;
            super::vector_files::validate_vector_files(&*method, &train, &valid)?;
            let is_temporal = options.is_temporal(graph);
            let data = TrainSet {
                graph: &train,
                relation,
                valid: Some(&valid),
                labels: labels.as_ref(),
                is_temporal,
                horizon: None,
            };
            let mut fitted = Self::fit_uncalibrated(method, &data, options, run)?;
            let link_counts = count_links(&full_index, &train, &valid, options)?;
            let calibrate = || {
                let sample = fitted.sample_scores(&valid, link_counts, run)?;
                let curve = RankCalibration::fit(std::slice::from_ref(&sample), link_counts)?;
                Ok((
                    sample,
                    curve.calibration,
                    fitted.select_thresholds(&valid, run)?,
                    fitted.calibrate_events(graph, run)?,
                ))
            };
            let sample;
            (sample, fitted.calibration, fitted.thresholds, fitted.event_calibration) = match calibrate() {
                // The model is trained, and must not be lost.
                Err(Error::Cancelled) if run.begin_graceful_stop() => calibrate()?,
                calibrated => calibrated?,
            };
            fitted.fit_cold_start_calibration(link_counts, run)?;
            if options.valid.is_some() {
                fitted.validation_links = Some(graph.with_replaced_edges(valid.positives())?);
                return Ok(fitted);
            }
            fitted.fit_record.end_time = graph.events().times().last().copied().filter(|_| is_temporal);
            drop((train, valid));
            fitted.refit(full_index, sample, link_counts, &FitOptions { labels: all_labels.as_ref(), ..*options }, run)
        })
    }

    /// Continues a fit on a random part of `graph` to all its edges, which saves [fitting](Self::fit) from the start. It
    /// calibrates on `held_out_links`, which must be all the predicted edges that the part lacks.
    pub(crate) fn extend_to_graph(
        mut self,
        graph: &Graph,
        held_out_links: Vec<Pair>,
        options: &FitOptions,
        run: &Run,
    ) -> Result<Self> {
        run.install(|| {
            let full_index = Index::new(graph, None)?;
            let valid = LabelledPairs::new(held_out_links, []);
            let link_counts = count_links(&full_index, self.graph(), &valid, options)?;
            self.validation_links = None;
            let sample = self.sample_scores(&valid, link_counts, run)?;
            drop(valid);
            self.calibration = RankCalibration::fit(std::slice::from_ref(&sample), link_counts)?.calibration;
            self.fit_cold_start_calibration(link_counts, run)?;
            self.refit(full_index, sample, link_counts, options, run)
        })
    }

    fn fit_cold_start_calibration(&mut self, link_counts: LinkCounts, run: &Run) -> Result<()> {
        let training_fraction = 1.0 - link_counts.validation as f64 / link_counts.known as f64;
        let calibrate = || self.calibrate_cold_start(training_fraction * (1.0 - link_counts.missing_fraction), run);
        self.cold_start_calibration = match calibrate() {
            Err(Error::Cancelled) if run.begin_graceful_stop() => calibrate()?,
            calibration => calibration?,
        };
        Ok(())
    }

    /// Replaces the training data by that of `full_index`, and [refits the model](Self::refit_model) unless `run` is
    /// interrupted.
    fn refit(
        mut self,
        full_index: Index,
        first_sample: CalibrationSample,
        link_counts: LinkCounts,
        options: &FitOptions,
        run: &Run,
    ) -> Result<Self> {
        self.model = self.model.with_graph(&full_index.graph);
        self.index = full_index.into();
        if !run.is_stopping() {
            // A refit that stopped early would be worse than the first fit, so an interrupt cancels it.
            let refit_run = run.without_graceful_stop().with_epoch_log(self.epoch_log.clone().into_limits());
            match self.refit_model(first_sample, link_counts, options, &refit_run) {
                Err(Error::Cancelled) if run.begin_graceful_stop() => {}
                refitted => refitted?,
            }
        }
        Ok(self)
    }

    /// Fits `method` on `data`. The calibration and thresholds are placeholders.
    pub(super) fn fit_uncalibrated(
        method: Arc<dyn AnyMethod>,
        data: &TrainSet,
        options: &FitOptions,
        run: &Run,
    ) -> Result<Self> {
        let end_time = data.graph.events().times().last().copied().filter(|_| data.is_temporal);
        let epoch_log = EpochLog::default();
        let model = method.fit_any(data, &run.clone().with_epoch_log(epoch_log.clone()))?;
        Ok(Self {
            model: BoundModel::new(model.into(), data.graph),
            epoch_log,
            method,
            relation: data.relation,
            calibration: Calibration::default(),
            cold_start_calibration: None,
            forecast: None,
            event_calibration: None,
            thresholds: Thresholds::default(),
            fit_record: FitRecord { seed: run.seed(), strategy: options.strategy, end_time },
            index: Index::new(data.graph, data.labels)?.into(),
            validation_links: None,
            migration_note: None,
        })
    }

    /// Samples the scores of the positives of `valid`, and of the other pairs that are not in the index.
    fn sample_scores(&self, valid: &LabelledPairs, link_counts: LinkCounts, run: &Run) -> Result<CalibrationSample> {
        let validation_links = self.graph().with_replaced_edges(valid.positives())?;
        let graph = self.graph();
        // The pairs of new nodes have their own calibration. In a log, they are not among the held-out links.
        let skips_isolated_nodes =
            self.fit_record.end_time.is_some() && !valid.positives().any(|pair| graph.has_isolated_endpoint(pair));
        let is_new =
            |node| self.model.model().is_new_node(graph, node) || (skips_isolated_nodes && graph.degree(node) == 0);
        let known_nodes = Vec::from_iter(graph.nodes().filter(|&node| !is_new(node)));
        let create_index = || Index::new(graph, None).map(|index| index.with_present_nodes(&known_nodes));
        let known_index = (known_nodes.len() < graph.node_count()).then(create_index).transpose()?;
        let context =
            SearchContext { index: known_index.as_ref().unwrap_or(&self.index), ..self.create_search_context(run)? };
        sample_calibration_data(context, &validation_links, link_counts.get_missing_per_link(), run)
    }

    /// Returns the thresholds that maximise F1 on a sample of `valid`, whose pairs must not be in the index.
    pub(super) fn select_thresholds(&self, valid: &LabelledPairs, run: &Run) -> Result<Thresholds> {
        // A pair of a large graph takes many times as long to score.
        let sample_size = if is_large_graph(self.graph()) { 16_000 } else { 50_000 };
        let valid = valid.subsample(if run.is_stopping() { 2_000 } else { sample_size });
        let select_threshold = |predictor: &Self| -> Result<f32> {
            Ok(Curve::new(&predictor.compute_raw_scores(valid.pairs(), run)?, valid.labels())?.best_threshold())
        };
        Ok(Thresholds { method: select_threshold(self)?, baseline: select_threshold(&self.create_baseline(run)?)? })
    }

    /// Trains on all the edges or labels of the index, and transfers the calibration to the new scores. `first_sample`
    /// is that of the first fit. If this fails, the predictor still has a complete model and calibration.
    fn refit_model(
        &mut self,
        first_sample: CalibrationSample,
        link_counts: LinkCounts,
        options: &FitOptions,
        run: &Run,
    ) -> Result<()> {
        let mut samples = vec![first_sample];
        for repetition in 1..count_hold_outs(self.graph(), link_counts, options) {
            let repetition_run = run.clone().with_seed(run.rng("calibration hold-out", 0, repetition as u64).random());
            let Some(sample) = self.sample_hold_out_scores(link_counts, options, &repetition_run)? else { break };
            samples.push(sample);
        }
        let curve = RankCalibration::fit(&samples, link_counts)?;
        drop(samples);

        let graph = &self.graph().clone();
        let data = TrainSet {
            graph,
            relation: self.relation,
            valid: None,
            labels: options.labels,
            is_temporal: options.is_temporal(graph),
            horizon: None,
        };
        let model = self.update_or_fit_model(&data, run)?;
        let mut refitted = Self { model, ..self.without_validation_links() };
        refitted.calibration = curve.transfer(&refitted.sample_scores(&LabelledPairs::default(), link_counts, run)?);
        *self = refitted;
        Ok(())
    }

    /// Samples the scores on another random hold-out, or returns `None` if the model would have to be fitted again for it.
    fn sample_hold_out_scores(
        &mut self,
        link_counts: LinkCounts,
        options: &FitOptions,
        run: &Run,
    ) -> Result<Option<CalibrationSample>> {
        let TrainingSplit { graph, labels, valid } = split_data(&self.index, options.labels, options, run)?;
        let data = TrainSet {
            graph: &graph,
            relation: self.relation,
            valid: Some(&valid),
            labels: labels.as_ref(),
            is_temporal: false,
            horizon: None,
        };
        let Some(model) = self.update_model(&data, run)? else { return Ok(None) };
        let index = Index::new(&graph, labels.as_ref())?.into();
        Self { model, index, ..self.without_validation_links() }.sample_scores(&valid, link_counts, run).map(Some)
    }

    /// Returns a model of `data`, which is trained only if the current one cannot be updated.
    pub(super) fn update_or_fit_model(&mut self, data: &TrainSet, run: &Run) -> Result<BoundModel> {
        match self.update_model(data, run)? {
            Some(model) => Ok(model),
            None => Ok(BoundModel::new(self.method.fit_any(data, run)?.into(), data.graph)),
        }
    }

    /// Returns a model of `data`, or `None` if that would require training.
    fn update_model(&mut self, data: &TrainSet, run: &Run) -> Result<Option<BoundModel>> {
        if self.method.label_support() == LabelSupport::Calibrates {
            return Ok(Some(BoundModel::new(self.method.fit_any(data, run)?.into(), data.graph)));
        }
        Ok(self.model.update_training_data(data, run)?.then(|| self.model.with_graph(data.graph)))
    }
}

/// Returns the number of hold-outs to calibrate on. With few validation links, a single hold-out gives noisy
/// probabilities at the top scores.
fn count_hold_outs(graph: &Graph, link_counts: LinkCounts, options: &FitOptions) -> usize {
    const TARGET_LINK_COUNT: usize = 6_000;
    const MAX_HOLD_OUTS: usize = 4;
    if options.is_temporal(graph) { 1 } else { TARGET_LINK_COUNT.div_ceil(link_counts.validation).min(MAX_HOLD_OUTS) }
}

fn count_links(
    full_index: &Index,
    training_graph: &Graph,
    valid: &LabelledPairs,
    options: &FitOptions,
) -> Result<LinkCounts> {
    let validation = full_index.graph.with_replaced_edges(valid.positives())?.edge_count();
    let indexed_links =
        full_index.positives.pairs().filter(|pair| options.relation.is_none_or(|id| id == pair.relation));
    let known = indexed_links.count() + if options.valid.is_some() { validation } else { 0 };
    let holds_out_edges = options.valid.is_none() && options.labels.is_none();
    let implied =
        if holds_out_edges { count_implied_edges(&full_index.graph, training_graph, valid.positives()) } else { 0 };
    Ok(LinkCounts { known, validation, implied, missing_fraction: options.missing_fraction })
}
