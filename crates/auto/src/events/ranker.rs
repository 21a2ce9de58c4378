//! The ranker of the next event, which scores each pair from the events before its time.

use pairlink_core::{Error, ModelReader, ModelWriter, Result, Run, TrainSet};
use pairlink_embed::attributes::{EncodedColumn, select_columns};
use pairlink_graph::{Event, Graph, Pair};
use pairlink_numeric::dispatch_simd;
use rayon::prelude::*;

use super::{EventSettings, History, SourceContext, examples::sample_event_examples, list_feature_names};
use crate::{FeatureTable, ranker::Ranker, settings::Auto};

const SETTINGS_ENTRY: &str = "settings";
const ATTRIBUTES_ENTRY: &str = "attributes";
const VERSION_ENTRY: &str = "version";
/// Increment it whenever the features change, as for a feature group.
const VERSION: u32 = 1;
/// With fewer sampled events than this, there is no ranker.
const MIN_EVENT_COUNT: usize = 10;
const MAX_ATTRIBUTE_COUNT: usize = 4;

/// The features of events, and those of the attributes of one graph's nodes.
pub(super) struct EventFeatures {
    pub settings: EventSettings,
    columns: Vec<EncodedColumn>,
}

impl EventFeatures {
    fn new(graph: &Graph, settings: &EventSettings, attribute_names: &[String]) -> Result<Self> {
        let encode_column = |name: &String| {
            let create_error = || Error::Data(format!("the graph lacks the model's node attribute {name:?}"));
            Ok(EncodedColumn::new(graph.find_attribute(name).ok_or_else(create_error)?, graph.node_count()))
        };
        Ok(Self {
            settings: settings.clone(),
            columns: attribute_names.iter().map(encode_column).collect::<Result<_>>()?,
        })
    }

    pub fn list_names(&self) -> Vec<String> {
        list_all_names(&self.settings, self.columns.iter().map(|column| column.attribute().name()))
    }

    /// Appends a row to `values` for each of `pairs` at `time`.
    pub fn append_rows(&self, history: &History, time: i64, pairs: impl Iterator<Item = Pair>, values: &mut Vec<f32>) {
        const COMPARED_PARTNER_COUNT: usize = 4;
        let mut context: Option<SourceContext> = None;
        dispatch_simd(
            #[inline(always)]
            || {
                for pair in pairs {
                    context.take_if(|context| context.source != pair.source);
                    context
                        .get_or_insert_with(|| SourceContext::new(history, pair.source, time))
                        .append_features(pair, values);
                    for column in &self.columns {
                        let query = column.create_query(pair.target);
                        let partners = history.nodes[pair.source.index()].partners.iter().take(COMPARED_PARTNER_COUNT);
                        let partner_sum = partners.map(|partner| query.compute_similarity(partner.node)).sum();
                        values.extend([query.compute_similarity(pair.source), partner_sum]);
                    }
                }
            },
        );
    }
}

fn list_all_names<'a>(settings: &EventSettings, attribute_names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut names = list_feature_names(settings);
    names.extend(
        attribute_names
            .flat_map(|name| ["similarity", "partner_similarity"].map(|feature| format!("{feature}({name})"))),
    );
    names
}

#[derive(Debug)]
pub struct EventRanker {
    settings: EventSettings,
    attribute_names: Vec<String>,
    ranker: Ranker,
}

impl EventRanker {
    /// Returns `None` if the graph has too few events. Must be called on the thread pool of `run`.
    pub fn fit(method: &Auto, data: &TrainSet, run: &Run) -> Result<Option<Self>> {
        let Some(settings) =
            EventSettings::from_graph(data.graph).filter(|_| data.is_temporal && data.labels.is_none())
        else {
            return Ok(None);
        };
        let columns =
            select_columns(data).into_iter().filter(|column| column.favours_similar).take(MAX_ATTRIBUTE_COUNT);
        let attribute_names = Vec::from_iter(columns.map(|entry| entry.column.attribute().name().to_owned()));
        let features = EventFeatures::new(data.graph, &settings, &attribute_names)?;
        let examples = sample_event_examples(data, &features, method.examples, run)?;
        if examples.targets.iter().filter(|target| target.is_link).count() < MIN_EVENT_COUNT {
            return Ok(None);
        }
        let method = &Auto { epochs: method.epochs.div_ceil(2), ..method.clone() };
        Ok(Some(Self { settings, attribute_names, ranker: Ranker::fit(examples, method, run)? }))
    }

    /// Scores `events` in one pass over those of `graph`. Must be called on the thread pool of `run`.
    pub fn score_events(&self, graph: &Graph, events: &[Event], run: &Run) -> Result<Vec<f32>> {
        /// The features of one chunk are computed while the network scores the previous one.
        const CHUNK_SIZE: usize = 8192;
        const PARALLEL_BATCH_SIZE: usize = 512;
        let features = EventFeatures::new(graph, &self.settings, &self.attribute_names)?;
        // An undirected pair without a source gets the mean of its two orientations.
        let mut queries = Vec::with_capacity(events.len());
        for (index, &Event { time, pair }) in events.iter().enumerate() {
            match self.settings.orient_pair(graph.schema(), pair) {
                Some(pair) => queries.push((Event { time, pair }, index, 1.0)),
                None => queries.extend([pair, pair.reversed()].map(|pair| (Event { time, pair }, index, 0.5))),
            }
        }
        queries.par_sort_by_key(|(event, ..)| (event.time, event.pair.source));

        let task = run.start_task("scoring", queries.len());
        let mut history = History::new(graph, &self.settings);
        let mut compute_rows = |chunk: &[(Event, usize, f32)]| -> Result<Vec<f32>> {
            let mut rows = Vec::with_capacity(chunk.len() * self.ranker.feature_count());
            for group in chunk.chunk_by(|left, right| left.0.time == right.0.time) {
                let time = group[0].0.time;
                history.advance_to(time, run)?;
                let append_batch = |batch: &[(Event, usize, f32)], rows: &mut Vec<f32>| {
                    features.append_rows(&history, time, batch.iter().map(|query| query.0.pair), rows);
                };
                if group.len() <= PARALLEL_BATCH_SIZE {
                    append_batch(group, &mut rows);
                } else {
                    let compute_batch = |batch| {
                        let mut rows = Vec::new();
                        append_batch(batch, &mut rows);
                        rows
                    };
                    Vec::from_par_iter(group.par_chunks(PARALLEL_BATCH_SIZE).map(compute_batch))
                        .iter()
                        .for_each(|batch| rows.extend(batch));
                }
            }
            task.advance(chunk.len());
            run.check_cancelled().map(|()| rows)
        };
        let mut outputs = Vec::with_capacity(queries.len());
        let mut pending_rows = Vec::new();
        for chunk in queries.chunks(CHUNK_SIZE).chain([&[][..]]) {
            let (rows, scores) = rayon::join(|| compute_rows(chunk), || self.ranker.score_rows(&mut pending_rows));
            outputs.extend(scores);
            pending_rows = rows?;
        }
        let mut scores = vec![0.0; events.len()];
        queries.iter().zip(outputs).for_each(|(&(_, index, weight), output)| scores[index] += weight * output);
        Ok(scores)
    }

    /// An undirected pair without a source has its lower id first.
    pub fn compute_features(&self, graph: &Graph, events: &[Event], run: &Run) -> Result<FeatureTable> {
        let features = EventFeatures::new(graph, &self.settings, &self.attribute_names)?;
        let mut order = Vec::from_iter(0..events.len());
        order.sort_by_key(|&index| events[index].time);
        let mut history = History::new(graph, &self.settings);
        let mut rows = vec![Vec::new(); events.len()];
        for index in order {
            run.check_cancelled()?;
            let Event { time, pair } = events[index];
            history.advance_to(time, run)?;
            let pair = self.settings.orient_pair(graph.schema(), pair).unwrap_or(graph.schema().canonical(pair));
            features.append_rows(&history, time, [pair].into_iter(), &mut rows[index]);
        }
        Ok(FeatureTable { names: features.list_names(), rows })
    }

    pub fn save(&self, file: &mut ModelWriter) -> Result<()> {
        file.put_json(VERSION_ENTRY, &VERSION)?;
        file.put_json(SETTINGS_ENTRY, &self.settings)?;
        file.put_json(ATTRIBUTES_ENTRY, &self.attribute_names)?;
        self.ranker.save(file)
    }

    /// Returns `None` if `file` is empty.
    pub fn load(file: &ModelReader, method: &Auto) -> Result<Option<Self>> {
        if file.is_empty() {
            return Ok(None);
        }
        let version: u32 = file.get_json(VERSION_ENTRY)?;
        if version != VERSION {
            let reason = format!("its event features have version {version}, and the current version is {VERSION}");
            return Err(Error::OutdatedModel { reason });
        }
        let settings: EventSettings = file.get_json(SETTINGS_ENTRY)?;
        if !settings.is_valid() {
            return Err(file.create_error(format!("a size or time scale is out of range: {settings:?}")));
        }
        let attribute_names: Vec<String> = file.get_json(ATTRIBUTES_ENTRY)?;
        let ranker =
            Ranker::load(file, method, &list_all_names(&settings, attribute_names.iter().map(String::as_str)))?;
        Ok(Some(Self { settings, attribute_names, ranker }))
    }
}
