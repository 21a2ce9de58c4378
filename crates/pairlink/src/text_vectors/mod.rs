//! Vector attributes that a sentence encoder computes from text attributes. The encoder needs the feature `text`.

#[cfg_attr(not(feature = "text"), path = "disabled.rs")]
mod encoder;

use encoder::TextModel;
use pairlink_core::{Error, Result, Run};
use pairlink_graph::{
    Graph, Hint, NodeId,
    attributes::{Attribute, AttributeValues, TextColumn, TextEncoding, VectorColumn},
    message,
};
use rustc_hash::FxHashMap;

use crate::hints;

/// Returns `graph` with a vector attribute `NAME embedding` for each text attribute `NAME`. A node without text gets no
/// vector. The vectors record their encoder, which [`Predictor::on_graph`](crate::Predictor::on_graph) applies to new
/// texts.
///
/// `text_model` is a directory, or a name on huggingface.co, which is downloaded unless it is cached.
///
/// # Errors
///
/// Returns an error if this build lacks the feature `text`, `graph` has no text attribute or has another attribute with
/// one of the new names, the encoder cannot be loaded, or `run` is cancelled.
pub fn add_text_vectors(graph: Graph, text_model: &str, run: &Run) -> Result<Graph> {
    TextModel::check_available()?;
    let mut attributes = graph.attributes().to_vec();
    attributes.retain(|attribute| attribute.text_encoding().is_none());
    let text_attributes = Vec::from_iter(
        graph.attributes().iter().filter_map(|attribute| Some((attribute.name(), get_texts(attribute)?))),
    );
    if text_attributes.is_empty() {
        return Err(Error::InvalidOptions(message![
            hints::TEXT_MODEL,
            " needs a text attribute, and the graph has none; attributes come from ",
            Hint::NODES,
            ", and ",
            Hint::ATTRIBUTE_TYPE,
            " reads a column as text"
        ]));
    }
    let vector_names = Vec::from_iter(text_attributes.iter().map(|(name, _)| format!("{name} embedding")));
    if let Some(name) = attributes.iter().map(Attribute::name).find(|name| vector_names.iter().any(|new| new == name)) {
        return Err(Error::Data(format!("the text model would add the attribute {name:?}, which exists; rename it")));
    }

    let model = TextModel::load(text_model, run)?;
    for ((text_name, texts), vector_name) in text_attributes.into_iter().zip(vector_names) {
        let vectors = encode_column(&graph, texts, FxHashMap::default(), &model, run)?;
        attributes
            .push(Attribute::new(vector_name, vectors).with_text_encoding(Some(model.describe_encoding(text_name))));
    }
    Ok(graph.with_attributes(attributes)?)
}

/// Recomputes the encoded attributes of `graph`, a later version of `earlier_graph` with the same node ids. Only texts
/// that have no vector in `earlier_graph` are encoded, and if there are none, no encoder is loaded.
///
/// `text_model` replaces the recorded location of the encoder. Without it, nothing is downloaded.
pub(crate) fn update_text_vectors(
    graph: Graph,
    earlier_graph: &Graph,
    text_model: Option<&str>,
    run: &Run,
) -> Result<Graph> {
    let mut attributes = graph.attributes().to_vec();
    if attributes.iter().all(|attribute| attribute.text_encoding().is_none()) {
        return match text_model {
            Some(_) => Err(Error::InvalidOptions(message!["the model was trained without ", hints::TEXT_MODEL])),
            None => Ok(graph),
        };
    }
    let mut loaded_model: Option<TextModel> = None;
    for attribute in &mut attributes {
        let Some(encoding) = attribute.text_encoding() else { continue };
        let [texts, earlier_texts] =
            [&graph, earlier_graph].map(|graph| graph.find_attribute(&encoding.text_attribute).and_then(get_texts));
        let earlier_vectors = earlier_graph.find_attribute(attribute.name()).map(Attribute::values);
        let (Some(texts), Some(earlier_texts), Some(AttributeValues::Vector(earlier_vectors))) =
            (texts, earlier_texts, earlier_vectors)
        else {
            let problem = format!("is not a vector attribute of the text attribute {:?}", encoding.text_attribute);
            return Err(Error::Data(format!("the encoded attribute {:?} {problem}", attribute.name())));
        };
        let known_vectors = FxHashMap::from_iter(
            earlier_graph.nodes().filter_map(|node| earlier_texts.get(node).zip(earlier_vectors.get(node))),
        );
        let is_new = |&node: &NodeId| texts.get(node).is_some_and(|text| !known_vectors.contains_key(text));
        let (vectors, encoding) = match graph.nodes().find(is_new) {
            None => (build_column(&graph, texts, &known_vectors, earlier_vectors.dimension())?, encoding.clone()),
            Some(node) => {
                let model = match loaded_model.take().filter(|model| model.fingerprint() == encoding.fingerprint) {
                    Some(model) => model,
                    None => load_same_model(encoding, text_model, graph.schema().name(node), run)?,
                };
                let model = loaded_model.insert(model);
                (
                    encode_column(&graph, texts, known_vectors, model, run)?,
                    model.describe_encoding(&encoding.text_attribute),
                )
            }
        };
        *attribute = Attribute::new(attribute.name(), vectors).with_text_encoding(Some(encoding));
    }
    Ok(graph.with_attributes(attributes)?)
}

/// Loads the encoder of `encoding`, which the text of the node `node_name` needs.
fn load_same_model(encoding: &TextEncoding, text_model: Option<&str>, node_name: &str, run: &Run) -> Result<TextModel> {
    TextModel::check_available()?;
    let TextEncoding { text_attribute, model: location, fingerprint } = encoding;
    let create_error = |problem: &dyn std::fmt::Display| {
        Error::InvalidOptions(message![
            format!(
                "the attribute {text_attribute:?} of the node {node_name:?} is new or changed, and needs the text model \
                 {location:?} ({problem}); give its name or directory as "
            ),
            hints::TEXT_MODEL
        ])
    };
    let model = match text_model {
        Some(text_model) => TextModel::load(text_model, run)?,
        None => TextModel::load_without_download(location, run).map_err(|cause| match cause {
            Error::Cancelled | Error::Device { .. } => cause,
            _ => create_error(&cause.to_message()),
        })?,
    };
    if model.fingerprint() != fingerprint {
        return Err(create_error(&format!(
            "the files of {:?} differ from those in training",
            text_model.unwrap_or(location)
        )));
    }
    Ok(model)
}

fn get_texts(attribute: &Attribute) -> Option<&TextColumn> {
    if let AttributeValues::Text(texts) = attribute.values() { Some(texts) } else { None }
}

/// Returns the vectors of `texts`. It encodes each distinct text once, unless it is a key of `known_vectors`.
fn encode_column(
    graph: &Graph,
    texts: &TextColumn,
    known_vectors: FxHashMap<&str, &[f32]>,
    model: &TextModel,
    run: &Run,
) -> Result<AttributeValues> {
    let mut new_texts = Vec::from_iter(graph.nodes().filter_map(|node| texts.get(node)));
    new_texts.retain(|text| !known_vectors.contains_key(text));
    new_texts.sort_unstable();
    new_texts.dedup();
    let new_vectors = model.encode(&new_texts, run)?;
    let mut vectors = known_vectors;
    vectors.extend(new_texts.into_iter().zip(new_vectors.values().chunks_exact(new_vectors.dim())));
    build_column(graph, texts, &vectors, new_vectors.dim())
}

fn build_column(
    graph: &Graph,
    texts: &TextColumn,
    vectors: &FxHashMap<&str, &[f32]>,
    dimension: usize,
) -> Result<AttributeValues> {
    let mut column = VectorColumn::new(dimension);
    for node in graph.nodes() {
        column.push(texts.get(node).map(|text| vectors[text]))?;
    }
    Ok(AttributeValues::Vector(column))
}
