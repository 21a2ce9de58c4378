//! Features of the recent events of a pair, of its endpoints and of their partners, as of the graph's last event.

use pairlink_core::{Error, Result, Run, TrainSet};
use pairlink_graph::{Graph, NodeId, Pair};
use pairlink_numeric::{dispatch_simd, select_top_k, select_top_k_filtered};

use super::autoencoder::Autoencoder;
use crate::{
    events::{EventSettings, History, SourceContext, list_feature_names},
    features::{
        BuildContext, CandidateList, CandidateRequest, ColumnList, FactorLabel, FeatureConfig, FeatureContext,
        FeatureGroup, FeatureMatrix, PairBatch,
    },
};

/// The factors by which a partner's weight in the autoencoder's input falls with each rank.
pub(super) const RANK_DECAYS: [f32; 2] = [0.7, 0.93];
/// The index of the time scale by which recently active nodes are retrieved.
const ACTIVITY_SCALE: usize = 3;

pub struct TimeFeatures {
    history: History,
    /// The time of the last event.
    time: i64,
    /// Whether each of the [features](list_all_names) is a column.
    is_column: Vec<bool>,
    /// The most active targets, in descending order.
    active_nodes: Vec<(NodeId, f32)>,
}

pub(super) fn list_all_names(settings: &EventSettings) -> impl Iterator<Item = String> {
    list_feature_names(settings).into_iter().chain(["ease_of_latest", "ease_of_recent"].map(String::from))
}

/// Returns `false` for a feature of the moment of the last event, such as its time of day. That says nothing about the period
/// after it, and takes too few values in the folds for the ranker to learn to ignore it.
fn describes_period(name: &str) -> bool {
    name != "total_rate" && !name.ends_with("_phase_match")
}

impl TimeFeatures {
    /// Creates the state for the features whose names satisfy `is_selected`.
    pub(super) fn new(
        graph: &Graph,
        settings: &EventSettings,
        is_selected: fn(&str) -> bool,
        run: &Run,
    ) -> Result<Self> {
        const ACTIVE_NODE_COUNT: usize = 512;
        if !settings.is_valid() {
            return Err(Error::Data(format!(
                "a size or time scale of the time features is out of range: {settings:?}"
            )));
        } else if graph.edge_count() > 0 && !graph.has_timestamps() {
            return Err(Error::Data("the model was trained on edges with times, and these have none".into()));
        }
        let mut history = History::new(graph, settings);
        history.advance_to(i64::MAX, run)?;
        let time = history.total.last_time;
        let activities = graph
            .nodes()
            .zip(&history.nodes)
            .map(|(node, state)| (node, state.incoming.get_counts(time, &history.rates)[ACTIVITY_SCALE]));
        let active_nodes = select_top_k(activities.filter(|entry| entry.1 > 0.0), ACTIVE_NODE_COUNT);
        Ok(Self {
            is_column: list_all_names(settings).map(|name| is_selected(&name)).collect(),
            history,
            time,
            active_nodes,
        })
    }

    /// Appends the selected features of `batch` to `matrix`.
    pub(super) fn append_columns(&self, autoencoder: &Autoencoder, batch: &PairBatch, matrix: &mut FeatureMatrix) {
        let mut anchor_context = None;
        let mut rows = Vec::with_capacity(batch.pairs.len() * self.is_column.len());
        dispatch_simd(
            #[inline(always)]
            || {
                for pair in batch.pairs.iter().map(|&pair| self.orient_pair(pair)) {
                    let create_context = || SourceContext::new(&self.history, pair.source, self.time);
                    let mut other_context = None;
                    let slot = if pair.source == batch.anchor { &mut anchor_context } else { &mut other_context };
                    slot.get_or_insert_with(create_context).append_features(pair, &mut rows);
                    rows.extend(RANK_DECAYS.map(|decay| {
                        autoencoder.sum_weights(self.list_weighted_partners(pair.source, decay), pair.target)
                    }));
                }
            },
        );
        let mut selection = self.is_column.iter().copied().cycle();
        rows.retain(|_| selection.next() == Some(true));
        matrix.append_rows(self.is_column.iter().filter(|&&is_column| is_column).count(), &rows);
    }

    /// If `pair` has no source, that is its endpoint with more events.
    fn orient_pair(&self, pair: Pair) -> Pair {
        self.history.settings.orient_pair(self.history.graph.schema(), pair).unwrap_or_else(|| {
            let get_key = |node: NodeId| (self.history.nodes[node.index()].outgoing.total(), node);
            if get_key(pair.source) > get_key(pair.target) { pair } else { pair.reversed() }
        })
    }

    /// Iterates over the recent partners of `node`, with weights that fall by `decay` with each rank.
    pub(super) fn list_weighted_partners(&self, node: NodeId, decay: f32) -> impl Iterator<Item = (NodeId, f32)> + '_ {
        let weights = std::iter::successors(Some(1.0), move |weight| Some(weight * decay));
        self.history.nodes[node.index()].partners.iter().map(|partner| partner.node).zip(weights)
    }
}

impl FeatureGroup for TimeFeatures {
    const NAME: &'static str = "time";
    const VERSION: u32 = 1;
    const RETRIEVAL_PRIORITY: u32 = 3;
    type Settings = EventSettings;

    fn configure(data: &TrainSet, _: &FeatureConfig) -> Option<EventSettings> {
        EventSettings::from_graph(data.graph).filter(|_| data.is_temporal && data.labels.is_none())
    }

    fn column_names(_: &FeatureConfig, settings: &EventSettings) -> ColumnList {
        ColumnList::new().with_pair_columns(
            FactorLabel::Time,
            list_all_names(settings).filter(|name| describes_period(name)).map(|name| format!("time_{name}")),
        )
    }

    fn build(context: &BuildContext, settings: &EventSettings) -> Result<Self> {
        Self::new(context.shared.graph(), settings, describes_period, context.run)
    }

    fn append_features(&self, context: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
        self.append_columns(context.get_group()?, batch, matrix);

        Ok(())
    }

    /// Retrieves recent partners, their partners, what they predict, and the recently active nodes.
    fn retrieve_candidates(
        &self,
        context: &FeatureContext,
        request: &CandidateRequest,
        lists: &mut Vec<CandidateList>,
    ) {
        let CandidateRequest { query, count, is_candidate } = *request;
        let partners = || self.list_weighted_partners(query.node, RANK_DECAYS[1]);
        lists.push(partners().filter(|entry| is_candidate(entry.0)).collect());
        let source_context = SourceContext::new(&self.history, query.node, self.time);
        lists.push(select_top_k_filtered(source_context.list_nearby_nodes(), count, |node, _| is_candidate(node)));
        lists.push(self.active_nodes.iter().copied().filter(|entry| is_candidate(entry.0)).take(count).collect());
        lists.extend(
            context.get_group::<Autoencoder>().map(|autoencoder| autoencoder.retrieve_outputs(partners(), request)),
        );
    }

    fn find_main_reason(&self, context: &FeatureContext, pair: Pair, label: FactorLabel) -> Option<String> {
        (label == FactorLabel::Time)
            .then(|| crate::events::describe_recent_events(context.shared.graph(), self.orient_pair(pair)))?
    }
}
