//! Results as tables, with the same columns for the command line and for Python.

use std::{borrow::Cow, fmt};

use pairlink_core::{Error, Result, Run};
use pairlink_graph::{Endpoint, NodeId, Pair, RelationId, Schema, message, read::LoadedPairs};

use crate::{
    Predictor, Scored, hints,
    predictor::adjust_for_prior,
    report::{Evaluation, SummaryStatistics},
};

/// The type of the values in a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    /// The ids of the nodes at one endpoint of the pairs.
    Id(Endpoint),
    /// Other text.
    Text,
    /// Scores.
    Score,
    /// Probabilities or other numbers.
    Number,
}

/// The value of one cell.
#[derive(Clone, Debug, PartialEq)]
pub enum Field<'a> {
    /// An id or other text.
    Text(Cow<'a, str>),
    /// A score.
    Score(f32),
    /// A probability.
    Probability(f64),
    /// Another number, or `None` if it is missing.
    Number(Option<f64>),
}

impl<'a> Field<'a> {
    /// Creates a [`Field::Text`].
    pub fn from_text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }
}

/// A table that is small enough to hold in memory.
#[derive(Clone, Debug)]
pub struct ResultTable<'a> {
    /// The name and type of each column.
    pub header: Vec<(String, ColumnType)>,
    /// The cells, in row-major order.
    pub rows: Vec<Vec<Field<'a>>>,
}

const RELATION_COLUMN: (&str, ColumnType) = ("relation", ColumnType::Text);
const SCORE_COLUMNS: [(&str, ColumnType); 2] = [("score", ColumnType::Score), ("probability", ColumnType::Number)];
const DISPLAY_NAME_COLUMNS: [(&str, ColumnType); 2] =
    [("source_name", ColumnType::Text), ("target_name", ColumnType::Text)];

/// Returns the display names of the endpoints of `pair`, or the id of an endpoint that has none.
fn get_display_names(schema: &Schema, pair: Pair) -> [Field<'_>; 2] {
    [pair.source, pair.target].map(|node| Field::from_text(schema.get_node_label(node)))
}

/// Returns the columns of a list of recommendations.
pub fn build_recommendation_header(schema: &Schema) -> Vec<(&'static str, ColumnType)> {
    let mut header = vec![("source", ColumnType::Id(Endpoint::Source)), ("target", ColumnType::Id(Endpoint::Target))];
    header.extend(schema.has_named_relations().then_some(RELATION_COLUMN));
    header.extend(SCORE_COLUMNS);
    header.extend(DISPLAY_NAME_COLUMNS.into_iter().filter(|_| schema.has_display_names()));
    header
}

/// Returns the cells of `scored` under [`build_recommendation_header`].
pub fn build_recommendation_row(schema: &Schema, scored: Scored) -> impl Iterator<Item = Field<'_>> {
    let pair = scored.pair;
    let relation = schema.has_named_relations().then(|| schema.relation_name(pair.relation));
    let names = [schema.name(pair.source), schema.name(pair.target)].into_iter().chain(relation).map(Field::from_text);
    let display_names = schema.has_display_names().then(|| get_display_names(schema, pair)).into_iter().flatten();
    names.chain([Field::Score(scored.score), Field::Probability(scored.probability)]).chain(display_names)
}

/// Like [`build_recommendation_row`], but if the input columns have separate ids, each node is in its input column.
pub fn build_oriented_row(schema: &Schema, scored: Scored) -> impl Iterator<Item = Field<'_>> {
    build_recommendation_row(schema, Scored { pair: schema.orient_by_columns(scored.pair), ..scored })
}

/// The columns that [`score_pairs`](super::query::score_pairs) appends to the input columns.
pub struct ScoreColumns<'a> {
    /// The name and type of each column.
    pub header: Vec<(String, ColumnType)>,
    predictor: &'a Predictor,
    prior: Option<f64>,
    base_rate: f64,
    /// The classes under which each pair is scored, or none if the pairs have their own relation.
    classes: Vec<RelationId>,
    /// For each pair, one score, or one for each of `classes` with the most probable first.
    scores: Vec<Scored>,
    has_display_names: bool,
}

impl<'a> ScoreColumns<'a> {
    /// Scores `input`, under every class if `needs_class` is set. The probabilities are adjusted for `prior`.
    pub(super) fn new(
        predictor: &'a Predictor,
        input: &LoadedPairs,
        needs_class: bool,
        prior: Option<f64>,
        run: &Run,
    ) -> Result<Self> {
        let schema = predictor.graph().schema();
        let (classes, scores) = match needs_class {
            true if input.times.is_some() => {
                return Err(Error::InvalidOptions(message![
                    "pairs with times need a column of relations, or ",
                    hints::RELATION
                ]));
            }
            true => (predictor.classes(), predictor.classify(&input.pairs, run)?.concat()),
            false => match input.to_events() {
                Some(events) => (Vec::new(), predictor.score_events(&events, run)?),
                None => (Vec::new(), predictor.score(&input.pairs, run)?),
            },
        };
        let base_rate = if input.times.is_some() { predictor.event_base_rate() } else { predictor.base_rate() };
        let is_display_name_column = |name: &String| DISPLAY_NAME_COLUMNS.iter().any(|column| column.0 == name);
        let has_display_names = schema.has_display_names() && !input.header.iter().any(is_display_name_column);
        let to_owned = |(name, column_type): (&str, ColumnType)| (name.to_owned(), column_type);
        let mut header = Vec::from_iter(needs_class.then_some(RELATION_COLUMN).map(to_owned));
        header.extend(SCORE_COLUMNS.map(to_owned));
        for &class in &classes {
            header.push((format!("probability_{}", schema.relation_name(class)), ColumnType::Number));
        }
        header.extend(DISPLAY_NAME_COLUMNS.into_iter().filter(|_| has_display_names).map(to_owned));
        Ok(Self { header, predictor, prior, base_rate, classes, scores, has_display_names })
    }

    /// Returns the probability of a random pair.
    pub(super) fn get_base_rate(&self) -> Result<f64> {
        self.prior.map_or(Ok(self.base_rate), |prior| adjust_for_prior(self.base_rate, self.base_rate, prior))
    }

    /// Counts the pairs that are training edges or training labels.
    pub(super) fn count_known_pairs(&self) -> usize {
        let is_known = |scored: &Scored| self.predictor.known_label(scored.pair).is_some();
        self.scores.chunks(self.classes.len().max(1)).filter(|scores| scores.iter().any(is_known)).count()
    }

    /// Returns the output names of the input columns `names`. Scripts find the appended columns by name, so an input
    /// column of the same name gets the prefix `input_` until it is unique.
    pub fn rename_input_columns(&self, names: &[String]) -> Vec<String> {
        rename_input_columns(names, |name| self.header.iter().any(|column| column.0 == name))
    }

    /// Passes the cells of the pair at `row_index` to `consume`, in the order of `header`.
    ///
    /// # Errors
    ///
    /// Returns an error if a probability cannot be adjusted for the prior.
    ///
    /// # Panics
    ///
    /// Panics if `row_index` is not less than the number of pairs.
    pub fn for_each_field(&self, row_index: usize, mut consume: impl FnMut(Field<'a>)) -> Result<()> {
        let schema = self.predictor.graph().schema();
        let scores_per_row = self.classes.len().max(1);
        let scores = &self.scores[row_index * scores_per_row..][..scores_per_row];
        let top_score = scores[0];
        if !self.classes.is_empty() {
            consume(Field::from_text(schema.relation_name(top_score.pair.relation)));
        }
        consume(Field::Score(top_score.score));
        consume(self.adjust_probability(top_score.probability)?);
        let mut class_scores = scores[..self.classes.len()].to_vec();
        class_scores.sort_by_key(|scored| scored.pair.relation);
        for scored in class_scores {
            consume(self.adjust_probability(scored.probability)?);
        }
        if self.has_display_names {
            get_display_names(schema, top_score.pair).into_iter().for_each(consume);
        }
        Ok(())
    }

    fn adjust_probability(&self, probability: f64) -> Result<Field<'a>> {
        self.prior
            .map_or(Ok(probability), |prior| adjust_for_prior(probability, self.base_rate, prior))
            .map(Field::Probability)
    }
}

impl fmt::Debug for ScoreColumns<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ScoreColumns").field("header", &self.header).finish_non_exhaustive()
    }
}

/// Returns `names`, with the prefix `input_` before each for which `is_appended` is true, until it is unique.
pub fn rename_input_columns(names: &[String], is_appended: impl Fn(&str) -> bool) -> Vec<String> {
    let rename_column = |name: &String| {
        let mut new_name = name.clone();
        while is_appended(&new_name) || (new_name != *name && names.contains(&new_name)) {
            new_name.insert_str(0, "input_");
        }
        new_name
    };
    names.iter().map(rename_column).collect()
}

/// Returns a table of `scored_pairs`, with the columns of recommendations.
pub fn build_pair_table<'a>(schema: &'a Schema, scored_pairs: &[Scored]) -> ResultTable<'a> {
    let header =
        build_recommendation_header(schema).into_iter().map(|(name, column_type)| (name.to_owned(), column_type));
    ResultTable {
        header: header.collect(),
        rows: scored_pairs.iter().map(|&scored| build_oriented_row(schema, scored).collect()).collect(),
    }
}

/// Returns a table of `similar_nodes`, whose ids are those of the column `endpoint`.
pub fn build_similarity_table<'a>(
    schema: &'a Schema,
    endpoint: Endpoint,
    similar_nodes: &[(NodeId, f32)],
) -> ResultTable<'a> {
    let mut header = vec![("id".to_owned(), ColumnType::Id(endpoint)), ("similarity".to_owned(), ColumnType::Score)];
    header.extend(schema.has_display_names().then(|| ("name".to_owned(), ColumnType::Text)));
    let build_row = |&(node, similarity): &(NodeId, f32)| {
        let name = schema.has_display_names().then(|| Field::from_text(schema.get_node_label(node)));
        [Field::from_text(schema.name(node)), Field::Score(similarity)].into_iter().chain(name).collect()
    };
    ResultTable { header, rows: similar_nodes.iter().map(build_row).collect() }
}

/// Returns a table with one row for each metric of `evaluation`.
pub fn build_metric_table(evaluation: &Evaluation) -> ResultTable<'_> {
    let metrics = evaluation.list_metrics();
    let has_relations = metrics.iter().any(|metric| metric.relation.is_some());
    let mut header = vec![("metric".to_owned(), ColumnType::Text)];
    let baseline_name = if evaluation.uses_times { "recency_baseline" } else { "degree_baseline" };
    header.extend(["value", "low", "high", baseline_name].map(|name| (name.to_owned(), ColumnType::Number)));
    header.extend(has_relations.then(|| ("relation".to_owned(), ColumnType::Text)));
    let rows = metrics.into_iter().map(|metric| {
        let (low, high) = metric.interval.map(|interval| (interval.low, interval.high)).unzip();
        let mut row = vec![Field::from_text(metric.name)];
        row.extend([Some(metric.value), low, high, Some(metric.baseline)].map(Field::Number));
        row.extend(has_relations.then(|| Field::from_text(metric.relation.unwrap_or_default())));
        row
    });
    ResultTable { header, rows: rows.collect() }
}

/// Returns a table with the mean and standard deviation of each metric, and one row for each of `methods`. An item is
/// a method's name and its named metrics, which must be the same for all methods.
pub fn build_comparison_table<'a>(
    methods: impl Iterator<Item = (&'a str, &'a [(String, SummaryStatistics)])> + Clone,
) -> ResultTable<'a> {
    let mut header = vec![("method".to_owned(), ColumnType::Text)];
    for (name, _) in methods.clone().take(1).flat_map(|(_, metrics)| metrics) {
        header.extend([name.clone(), format!("{name}_sd")].map(|name| (name, ColumnType::Number)));
    }
    let rows = methods.map(|(method, metrics)| {
        let values = metrics.iter().flat_map(|(_, statistics)| [Some(statistics.mean), statistics.sd]);
        [Field::from_text(method)].into_iter().chain(values.map(Field::Number)).collect()
    });
    ResultTable { header, rows: rows.collect() }
}
