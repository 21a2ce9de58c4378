//! A fitted model.

use std::{path::PathBuf, sync::Arc};

use pairlink::{
    AnyMethod, DEFAULT_LIST_LENGTH, Error, FitOptions, Predictor, Result,
    graph::{
        IdType, NodeId,
        read::{LoadedPairs, ReadOptions},
    },
    registry,
    report::EvaluateOptions,
    workflow::{
        Note, NoteSink,
        input::{LaterGraphSource, PairSource, RecommendArgs, list_setting_files},
        method::{ModelSource, load_predictor},
        query,
        tables::{self, ColumnType, Field},
        time,
        train::TrainArgs,
        update::{UpdateArgs, add_query_node},
    },
};
use pyo3::{prelude::*, pybacked::PyBackedBytes};

use crate::{
    call::{Call, Job},
    explanation::Explanation,
    fitted_model::FittedModel,
    input::{GraphInput, Input, resolve_nodes},
    table::{Column, Table, format_id_type},
};

#[derive(Debug)]
#[pyclass(frozen, module = "pairlink._native")]
pub struct Model(Arc<FittedModel>);

impl From<Predictor> for Model {
    fn from(predictor: Predictor) -> Self {
        Self(Arc::new(FittedModel::new(predictor)))
    }
}

/// A recommendation request, with its names resolved and its excluded pairs read.
#[derive(Debug)]
#[pyclass(frozen, module = "pairlink._native")]
pub struct Request(pairlink::Request);

fn serialize_settings(method: &dyn AnyMethod) -> String {
    serde_json::Value::Object(method.settings()).to_string()
}

/// Returns each method's name, and its settings as JSON.
#[pyfunction]
pub fn methods() -> Vec<(&'static str, String)> {
    registry::methods().map(|method| (method.name(), serialize_settings(&*method))).collect()
}

#[pyfunction]
pub fn fit(call: Call, input: GraphInput, method: String) -> PyResult<Model> {
    call.run(move |job| {
        let relation = job.keywords.take::<String>("relation")?;
        let strategy = job.keywords.take("hold_out")?;
        if strategy.is_some() && (input.valid.is_some() || input.labels.is_some()) {
            return Err(Error::setting("hold_out", "no edge is held out where validation pairs or labels are given"));
        }
        let missing_fraction = job.keywords.take_or("missing_fraction", FitOptions::DEFAULT_MISSING_FRACTION)?;
        let text_model = job.keywords.take::<String>("text_model")?;
        let horizon = job.keywords.take::<String>("horizon")?;
        let cutoff = job.keywords.take::<String>("cutoff")?;
        let read_options = job.keywords.take_graph_options()?;
        let arguments = TrainArgs {
            graph: input.to_graph_source(&read_options),
            text_model: text_model.as_deref(),
            labels: input.labels.as_ref().map(Input::as_source),
            valid: input.valid.as_ref().map(Input::as_source),
            method: &method,
            settings: &job.keywords.take_settings()?,
            relation: relation.as_deref(),
            strategy,
            missing_fraction,
            horizon: horizon.as_deref(),
            cutoff: cutoff.as_deref(),
        };
        Ok(arguments.prepare_job(&job.run, &*job.messages)?.fit(&job.run)?.into())
    })
}

#[derive(FromPyObject)]
pub enum SavedModel {
    Bytes(PyBackedBytes),
    File(PathBuf),
}

#[pyfunction]
pub fn load(call: Call, saved: SavedModel) -> PyResult<Model> {
    call.run(move |job| {
        job.keywords.reject_remaining()?;
        let source = match &saved {
            SavedModel::File(path) => ModelSource::File(path),
            SavedModel::Bytes(bytes) => ModelSource::Bytes(bytes),
        };
        Ok(load_predictor(source, &job.run, &*job.messages)?.into())
    })
}

impl Model {
    fn run_call<T: Send + 'static>(
        &self,
        call: Call,
        work: impl FnOnce(&Arc<FittedModel>, &mut Job) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let fitted = self.0.clone();
        call.run(move |job| work(&fitted, job))
    }
}

#[pymethods]
impl Model {
    #[getter]
    fn method(&self) -> &'static str {
        self.0.predictor.method().name()
    }

    #[getter]
    fn settings(&self) -> String {
        serialize_settings(self.0.predictor.method())
    }

    #[getter]
    fn base_rate(&self) -> f64 {
        self.0.predictor.base_rate()
    }

    #[getter]
    fn missing_fraction(&self) -> Option<f64> {
        self.0.predictor.missing_fraction()
    }

    #[getter]
    fn node_count(&self) -> usize {
        self.0.predictor.graph().node_count()
    }

    #[getter]
    fn id_types(&self) -> [String; 2] {
        self.0.id_types.map(format_id_type)
    }

    /// The file is written on the calling thread, so that no signal handler runs while a temporary file exists.
    fn save(&self, py: Python, call: Call, path: PathBuf) -> PyResult<()> {
        let bytes = self.run_call(call, |fitted, job| fitted.predictor.to_bytes(&job.run))?;
        py.detach(|| pairlink::core::AtomicFile::write(path, &bytes)).map_err(crate::call::convert_error)
    }

    /// Lists the existing files that the method's settings name, such as a vectors file.
    fn list_setting_files(&self) -> Vec<PathBuf> {
        let paths = list_setting_files(&self.0.predictor.method().settings());
        paths.into_iter().filter(|path| path.is_file()).collect()
    }

    fn to_bytes(&self, call: Call) -> PyResult<Vec<u8>> {
        self.run_call(call, |fitted, job| fitted.predictor.to_bytes(&job.run))
    }

    fn on_graph(
        &self,
        call: Call,
        edges: Option<Input>,
        nodes: Option<Input>,
        node_vectors: Option<PathBuf>,
    ) -> PyResult<Self> {
        self.run_call(call, move |fitted, job| {
            let read_options = job.keywords.take_graph_options()?;
            let text_model = job.keywords.take::<String>("text_model")?;
            job.keywords.reject_remaining()?;
            let (nodes, options) = resolve_nodes(nodes.as_ref(), &read_options);
            let edges = edges.as_ref().map(Input::as_source);
            let source = LaterGraphSource {
                edges,
                nodes,
                node_vectors: node_vectors.as_deref(),
                text_model: text_model.as_deref(),
                options,
            };
            Ok(source
                .apply(&fitted.predictor, &job.run, &*job.messages)?
                .map_or_else(|| Self(fitted.clone()), Self::from))
        })
    }

    fn update(
        &self,
        call: Call,
        edges: Option<Input>,
        nodes: Option<Input>,
        node_vectors: Option<PathBuf>,
        removed_edges: Option<Input>,
    ) -> PyResult<Self> {
        self.run_call(call, move |fitted, job| {
            let read_options = job.keywords.take_graph_options()?;
            let text_model = job.keywords.take::<String>("text_model")?;
            let removed_nodes = job.keywords.take_or("remove_nodes", Vec::new())?;
            job.keywords.reject_remaining()?;
            let (nodes, options) = resolve_nodes(nodes.as_ref(), &read_options);
            let edges = edges.as_ref().map(Input::as_source);
            let added = LaterGraphSource {
                edges,
                nodes,
                node_vectors: node_vectors.as_deref(),
                text_model: text_model.as_deref(),
                options,
            };
            let arguments =
                UpdateArgs { added, removed_edges: removed_edges.as_ref().map(Input::as_source), removed_nodes };
            Ok(arguments.apply(&fitted.predictor, &job.run, &*job.messages)?.into())
        })
    }

    /// Returns the model with a further node, and that node's name.
    fn add_query_node(
        &self,
        call: Call,
        neighbours: Vec<String>,
        relation: Option<String>,
    ) -> PyResult<(Self, String)> {
        self.run_call(call, move |fitted, job| {
            let (predictor, name) = add_query_node(&fitted.predictor, &neighbours, relation.as_deref(), &job.run)?;
            Ok((predictor.into(), name))
        })
    }

    fn similar(&self, call: Call, node: String, as_target: bool) -> PyResult<Table> {
        self.run_call(call, move |fitted, job| {
            let count = job.keywords.take_or("top", DEFAULT_LIST_LENGTH)?;
            job.keywords.reject_remaining()?;
            let table = query::find_similar_nodes(&fitted.predictor, &node, as_target, count, &*job.messages)?;
            Ok(Table::from_result(table, fitted.id_types))
        })
    }

    fn audit(&self, call: Call) -> PyResult<Table> {
        self.run_call(call, move |fitted, job| {
            let count = job.keywords.take_or("top", DEFAULT_LIST_LENGTH)?;
            job.keywords.reject_remaining()?;
            Ok(Table::from_result(
                query::audit_edges(&fitted.predictor, count, &job.run, &*job.messages)?,
                fitted.id_types,
            ))
        })
    }

    /// Returns the features, in the form of [`score`](Self::score).
    fn features(&self, call: Call, pairs: Input) -> PyResult<(Table, Vec<String>, Vec<u64>)> {
        self.run_call(call, move |fitted, job| {
            let (relation, options) = take_pair_options(job)?;
            let source = PairSource { pairs: pairs.as_source(), relation: relation.as_deref(), options };
            let (input, features) = query::compute_pair_features(&fitted.predictor, &source, &job.run, &*job.messages)?;
            let mut table = Table::new(
                &Vec::from_iter(features.names.iter().map(|name| (name, ColumnType::Score))),
                fitted.id_types,
            );
            features.rows.into_iter().for_each(|row| table.push_row(row.into_iter().map(Field::Score)));
            let names =
                tables::rename_input_columns(&input.header, |name| features.names.iter().any(|other| other == name));
            if matches!(pairs, Input::File(_)) {
                table.0.splice(..0, build_input_table(&input, &names, fitted.id_types).0);
            }
            Ok((table, names, input.skipped_lines))
        })
    }

    fn with_horizon(&self, call: Call, includes_repeats: bool) -> PyResult<Self> {
        self.run_call(call, move |fitted, job| {
            let horizon = job.keywords.take::<String>("horizon")?;
            job.keywords.reject_remaining()?;
            let predictor =
                time::apply_horizon(&fitted.predictor, horizon.as_deref(), includes_repeats, &job.run, &*job.messages)?;
            Ok(predictor.map_or_else(|| Self(fitted.clone()), Self::from))
        })
    }

    /// Returns the score columns, preceded by the input columns if `pairs` is a file; the output names of the input
    /// columns; and the skipped rows.
    fn score(&self, call: Call, pairs: Input) -> PyResult<(Table, Vec<String>, Vec<u64>)> {
        self.run_call(call, move |fitted, job| {
            let prior = job.keywords.take("prior")?;
            let (relation, options) = take_pair_options(job)?;
            let source = PairSource { pairs: pairs.as_source(), relation: relation.as_deref(), options };
            let (input, scores) = query::score_pairs(&fitted.predictor, &source, prior, &job.run, &*job.messages)?;

            let mut table = Table::new(&scores.header, fitted.id_types);
            for row_index in 0..input.pairs.len() {
                let mut columns = table.0.iter_mut();
                scores.for_each_field(row_index, |field| {
                    columns.next().expect("a row is as wide as the header").push(field)
                })?;
            }
            let names = scores.rename_input_columns(&input.header);
            if matches!(pairs, Input::File(_)) {
                table.0.splice(..0, build_input_table(&input, &names, fitted.id_types).0);
            }
            Ok((table, names, input.skipped_lines))
        })
    }

    fn evaluate(&self, call: Call, pairs: Input, known: Vec<Input>) -> PyResult<Table> {
        self.run_call(call, move |fitted, job| {
            let keywords = &mut job.keywords;
            let default = EvaluateOptions::default();
            let hits_at = keywords.take::<Vec<usize>>("hits_at")?;
            let max_queries = keywords.take("max_queries")?;
            let options = EvaluateOptions {
                negatives: keywords.take_choice("negatives")?,
                ranking: keywords.take_or("ranking", default.ranking)?,
                hits_at: hits_at.as_deref().unwrap_or(default.hits_at),
                per_node: keywords.take("per_node")?,
                max_queries,
                max_nodes: max_queries,
                ..default
            };
            if !options.ranking && (hits_at.is_some() || (max_queries.is_some() && options.per_node.is_none())) {
                return Err(Error::setting("ranking", "hits_at and max_queries need ranking=True"));
            }
            let (relation, read_options) = take_pair_options(job)?;
            let source = PairSource { pairs: pairs.as_source(), relation: relation.as_deref(), options: read_options };
            let known_sources = known.iter().map(Input::as_source);
            let evaluation =
                query::evaluate_pairs(&fitted.predictor, &source, known_sources, &options, &job.run, &*job.messages)?;
            Ok(tables::build_metric_table(&evaluation).into())
        })
    }

    fn request(&self, call: Call, exclude: Vec<Input>) -> PyResult<Request> {
        self.run_call(call, move |fitted, job| {
            let keywords = &mut job.keywords;
            let arguments = RecommendArgs {
                top: keywords.take("top")?,
                per_node: keywords.take("per_node")?,
                nodes: keywords.take_or("query_nodes", Vec::new())?,
                sources: keywords.take("sources")?,
                targets: keywords.take("targets")?,
                as_target: keywords.take_or("as_target", false)?,
                excludes_reverses: !keywords.take_or("reverses", true)?,
                relation: keywords.take("relation")?,
                source_type: keywords.take("source_type")?,
                target_type: keywords.take("target_type")?,
                exhaustive: keywords.take_or("exhaustive", RecommendArgs::default().exhaustive)?,
                repeats: keywords.take_or("repeats", RecommendArgs::default().repeats)?,
            };
            let read_options = ReadOptions { encoding: keywords.take("encoding")?, ..ReadOptions::default() };
            keywords.reject_remaining()?;
            let excluded_sources = exclude.iter().map(Input::as_source);
            query::prepare_request(&fitted.predictor, &arguments, excluded_sources, &read_options, &*job.messages)
                .map(Request)
        })
    }

    /// `sources` restricts the source nodes to a half-open range of node indices.
    fn recommend(&self, call: Call, request: Py<Request>, sources: Option<(u32, u32)>) -> PyResult<Table> {
        self.run_call(call, move |fitted, job| {
            let schema = fitted.predictor.graph().schema();
            let sources = sources.map(|(start, end)| (start..end).map(NodeId).collect());
            let request = &request.get().0;
            let request = pairlink::Request { sources: request.sources.clone().or(sources), ..request.clone() };
            let mut table = Table::new(&tables::build_recommendation_header(schema), fitted.id_types);
            let recall =
                query::stream_recommendations(&fitted.predictor, &request, &job.run, &*job.messages, |scored| {
                    table.push_row(tables::build_oriented_row(schema, scored));
                    Ok::<_, Error>(())
                })?;
            if let Some(recall) = recall {
                job.messages.emit(Note::Info(recall.to_string().into()));
            }
            Ok(table)
        })
    }

    fn explain(&self, call: Call, source: String, target: String) -> PyResult<Explanation> {
        self.run_call(call, move |fitted, job| {
            let relation = job.keywords.take::<String>("relation")?;
            job.keywords.reject_remaining()?;
            let explanation = query::explain_pair(
                &fitted.predictor,
                &source,
                &target,
                relation.as_deref(),
                &job.run,
                &*job.messages,
            )?;
            Ok(Explanation { explanation, fitted: fitted.clone() })
        })
    }
}

/// Validates the keywords of [`Model::score`] without a model.
#[pyfunction]
pub fn check_scoring(call: Call) -> PyResult<()> {
    call.run(|job| job.keywords.take::<f64>("prior").and_then(|_| take_pair_options(job)).map(drop))
}

/// Takes the default relation and the read options of pairs. Returns an error if any other keyword remains.
fn take_pair_options(job: &mut Job) -> Result<(Option<String>, ReadOptions)> {
    let relation = job.keywords.take("relation")?;
    let layout = job.keywords.take_layout_options()?;
    let options = ReadOptions { skip_unknown: job.keywords.take_or("skip_unknown", layout.skip_unknown)?, ..layout };
    job.keywords.reject_remaining().map(|()| (relation, options))
}

/// Returns the columns of a pair file. Ids have `id_types`, labels are 1 or 0, and every other column is text.
fn build_input_table(input: &LoadedPairs, names: &[String], id_types: [IdType; 2]) -> Table {
    let get_type = |column_index| match input.endpoint_columns.iter().position(|&index| index == column_index) {
        Some(endpoint_index) => id_types[endpoint_index],
        None if input.label_column == Some(column_index) => IdType::Int8,
        None => IdType::Text,
    };
    let mut table =
        Table(names.iter().enumerate().map(|(index, name)| Column::new_text(name, get_type(index))).collect());
    for row_index in 0..input.pairs.len() {
        let label = input.labels.as_ref().map(|labels| if labels[row_index] { "1" } else { "0" });
        let to_field = |(column_index, cell)| {
            Field::from_text(label.filter(|_| input.label_column == Some(column_index)).unwrap_or(cell))
        };
        table.push_row(input.cells(row_index).enumerate().map(to_field));
    }
    table
}
