//! The files that settings name, and the checks that pretrained vectors do not leak held-out edges.

use std::path::PathBuf;

use pairlink_core::{AnyMethod, Result, Settings};
use pairlink_embed::file;
use pairlink_graph::{Graph, LabelledPairs};
use serde_json::Value;

use crate::registry;

/// Lists the paths that `settings` may name, such as a vectors file and its sidecar files. They need not exist.
pub fn list_setting_files(settings: &Settings) -> Vec<PathBuf> {
    fn list_paths(value: &Value) -> Vec<PathBuf> {
        match value {
            Value::Array(items) => items.iter().flat_map(list_paths).collect(),
            Value::Object(nested_settings) => list_setting_files(nested_settings),
            // Any string but a method name may be a path. One that names no file is harmless.
            Value::String(text) if registry::methods().all(|method| method.name() != text) => {
                file::list_output_paths(text.as_ref())
            }
            _ => Vec::new(),
        }
    }
    settings.values().flat_map(list_paths).collect()
}

/// Returns an error if `method` reads a vectors file whose provenance includes a positive of `held_out_pairs`.
pub(crate) fn validate_vector_files(
    method: &dyn AnyMethod,
    training_graph: &Graph,
    held_out_pairs: &LabelledPairs,
) -> Result<()> {
    // Labels are not edges, so no edge is held out with them.
    if training_graph.schema().has_classes() {
        return Ok(());
    }
    for path in list_setting_files(&method.settings()) {
        if let Some(provenance) = file::Provenance::read(&path)? {
            provenance.validate_held_out_pairs(training_graph, held_out_pairs.positives())?;
        }
    }
    Ok(())
}

/// Returns a warning if `settings` name a vectors file without a [provenance](file::Provenance), for which only the
/// user can rule out a leak.
pub fn describe_unverifiable_vectors(settings: &Settings) -> Option<String> {
    let paths = list_setting_files(settings);
    let is_sidecar = |path: &PathBuf| paths.iter().any(|other| file::list_output_paths(other)[1..].contains(path));
    let is_unverifiable =
        |path: &&PathBuf| path.is_file() && !is_sidecar(path) && matches!(file::Provenance::read(path), Ok(None));
    let path = paths.iter().find(is_unverifiable)?;
    Some(format!(
        "if {} was made from edges that are held out here, the metrics and probabilities will be overestimated; \
         compute it from a split's train.tsv",
        path.display()
    ))
}
