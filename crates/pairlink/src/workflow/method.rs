//! Creating methods by name and loading models, with notes on leaks, migrations and devices.

use std::{path::Path, sync::Arc};

use pairlink_core::{AnyMethod, Error, Method, ModelReader, Result, Run, Settings, VectorSource};
use pairlink_embed::Node2Vec;
use serde_json::Value;

use crate::{
    Predictor, devices, registry,
    workflow::{NoteSink, input},
};

/// The name of the default method for computing node vectors.
pub const DEFAULT_EMBEDDING: &str = Node2Vec::NAME;

/// Creates the method `name`. Warns if `settings` name a vectors file without a provenance and, if `run` selects a
/// GPU, states where the method computes.
///
/// # Errors
///
/// Returns an error if `name` or a setting is unknown, a value is invalid, or the device is unavailable.
pub fn create_method(name: &str, settings: &Settings, run: &Run, notes: &dyn NoteSink) -> Result<Arc<dyn AnyMethod>> {
    log_unverifiable_vectors(settings, notes);
    let method = registry::method(name, settings)?;
    log_device(&*method, run, notes)?;
    Ok(method)
}

/// Like [`create_method`], for the methods of a comparison. A key `METHOD.KEY` of `settings` applies to one method.
///
/// `grid` has such keys with lists of values. A method is created for each distinct combination, consecutively.
///
/// # Errors
///
/// Returns the errors of [`create_method`].
pub fn create_methods(
    names: &[String],
    settings: &Settings,
    grid: &[(String, Vec<Value>)],
    run: &Run,
    notes: &dyn NoteSink,
) -> Result<Vec<Arc<dyn AnyMethod>>> {
    log_unverifiable_vectors(settings, notes);
    const MAX_COMBINATIONS: usize = 1000;
    let mut combinations = vec![settings.clone()];
    for (key, values) in grid {
        let get_name = |key: &'_ str| key.rsplit('.').next().map(str::to_owned);
        let overlaps = |other: &String| {
            other == key || (get_name(other) == get_name(key) && !(other.contains('.') && key.contains('.')))
        };
        if let Some(other) = combinations[0].keys().find(|other| overlaps(other)) {
            return Err(Error::setting("grid", format!("the setting {key:?} is also given as {other:?}")));
        }
        Error::check_range("grid (combinations)", combinations.len() * values.len(), 1..=MAX_COMBINATIONS)?;
        let add_value = |settings: &Settings, value: &Value| {
            Settings::from_iter(settings.clone().into_iter().chain([(key.clone(), value.clone())]))
        };
        combinations = combinations
            .iter()
            .flat_map(|settings| values.iter().map(move |value| add_value(settings, value)))
            .collect();
    }
    let mut alternatives: Vec<Vec<Arc<dyn AnyMethod>>> = Vec::new();
    for settings in &combinations {
        let methods = registry::several(names, settings)?;
        alternatives.resize_with(methods.len(), Vec::new);
        for (list, method) in alternatives.iter_mut().zip(methods) {
            if list.iter().all(|other| other.settings() != method.settings()) {
                list.push(method);
            }
        }
    }
    alternatives.iter().try_for_each(|list| log_device(&*list[0], run, notes))?;
    Ok(alternatives.concat())
}

/// Creates the method `name` as a source of node vectors. If `run` selects a GPU, states where it computes.
///
/// # Errors
///
/// Returns the errors of [`create_method`], or an error if the method computes no node vectors.
pub fn create_vector_source(
    name: &str,
    settings: &Settings,
    run: &Run,
    notes: &dyn NoteSink,
) -> Result<Box<dyn VectorSource>> {
    let source = registry::vector_source(name, settings)?;
    log_device(&*registry::method(name, settings)?, run, notes)?;
    Ok(source)
}

/// The location of a saved model.
#[derive(Clone, Copy, Debug)]
pub enum ModelSource<'a> {
    /// A model file.
    File(&'a Path),
    /// The contents of a model file.
    Bytes(&'a [u8]),
}

/// Loads a predictor. Warns if it was migrated and, if `run` selects a GPU, states where it computes.
///
/// # Errors
///
/// Returns the errors of [`Predictor::load`], or an error if the device is unavailable.
pub fn load_predictor(source: ModelSource, run: &Run, notes: &dyn NoteSink) -> Result<Predictor> {
    let predictor = match source {
        ModelSource::File(path) => Predictor::load(path, run)?,
        ModelSource::Bytes(bytes) => {
            Predictor::read(&ModelReader::from_bytes(bytes.to_vec(), "the model")?, &registry::method, run)?
        }
    };
    if let Some(note) = predictor.migration_note() {
        notes.log_warning(note);
    }
    log_device(predictor.method(), run, notes)?;
    Ok(predictor)
}

fn log_unverifiable_vectors(settings: &Settings, notes: &dyn NoteSink) {
    if let Some(warning) = input::describe_unverifiable_vectors(settings) {
        notes.log_warning(warning);
    }
}

fn log_device(method: &dyn AnyMethod, run: &Run, notes: &dyn NoteSink) -> Result<()> {
    if let Some(description) = devices::placement(method, run)? {
        notes.log_warning(description);
    }
    Ok(())
}
