//! `pairlink methods`.

use anyhow::Result;
use pairlink::{AnyMethod, Settings, registry};
use serde_json::{Value, json};

use crate::output::{self, OutputFormat, Table, format_value};

pub fn run(output_format: OutputFormat) -> Result<()> {
    let is_default = |method: &dyn AnyMethod| method.name() == registry::default_method().name();
    match output_format {
        OutputFormat::Json => output::print_json(&Vec::from_iter(registry::methods().map(|method| {
            json!({
                "name": method.name(),
                "summary": method.summary(),
                "default": is_default(&*method),
                "scores_new_nodes": method.scores_new_nodes(),
                "labels": format!("{:?}", method.label_support()).to_lowercase(),
                "settings": method.settings(), "paper_preset": method.list_preset_changes(),
            })
        }))),
        // The settings of one method are too wide for one terminal row.
        OutputFormat::Aligned => output::print_lines(registry::methods().flat_map(|method| {
            let default_suffix = if is_default(&*method) { " (the default)" } else { "" };
            let mut settings = wrap_assignments("", &method.settings());
            settings.extend(
                method.list_preset_changes().iter().flat_map(|changes| wrap_assignments("preset=paper: ", changes)),
            );
            [format!("{}{default_suffix}: {}", method.name(), method.summary())].into_iter().chain(settings)
        })),
        OutputFormat::Tsv => {
            let mut table = Table::new(output_format, ["method", "summary", "settings"]);
            for method in registry::methods() {
                table.write_row(&[
                    method.name().into(),
                    method.summary().into(),
                    format_settings(&method.settings()).join(" ").into(),
                ])?;
            }
            table.finish()
        }
    }
}

fn wrap_assignments(prefix: &str, settings: &Settings) -> Vec<String> {
    format_settings(settings).chunks(4).map(|chunk| format!("    {prefix}{}", chunk.join("  "))).collect()
}

/// Formats each setting as the `KEY=VALUE` that `--set` accepts.
fn format_settings(settings: &Settings) -> Vec<String> {
    settings.iter().flat_map(|(key, value)| format_assignments(key, value)).collect()
}

fn format_assignments(key: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Object(nested_settings) => nested_settings
            .iter()
            .flat_map(|(nested_key, value)| format_assignments(&format!("{key}.{nested_key}"), value))
            .collect(),
        _ => vec![format!("{key}={}", format_value(value))],
    }
}
