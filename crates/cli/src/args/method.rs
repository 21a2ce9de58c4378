//! The flags that select a method and its settings.

use std::{fs, path::PathBuf, sync::OnceLock};

use anyhow::{Context, Result};
use clap::Args;
use pairlink::{Settings, registry, workflow::input};
use serde_json::Value;

#[derive(Args)]
#[command(next_help_heading = "Method")]
pub struct MethodArgs {
    /// The method; `pairlink methods` lists them
    #[arg(long, short, value_name = "NAME", default_value = registry::default_method().name())]
    pub method: String,
    #[command(flatten)]
    pub settings: SettingArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Method")]
pub struct SettingArgs {
    /// Change a setting; may be repeated, and overrides --config. preset=paper starts from the paper's settings
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_assignment)]
    set: Vec<(String, Value)>,
    /// Read settings from a TOML file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Cached because the file may be a pipe, which can be read only once.
    #[arg(skip)]
    merged: OnceLock<Settings>,
}

impl SettingArgs {
    /// Returns the settings of `--config`, overridden by those of `--set`.
    pub fn load_settings(&self) -> Result<&Settings> {
        if let Some(settings) = self.merged.get() {
            return Ok(settings);
        }
        let mut settings = Settings::new();
        if let Some(path) = &self.config {
            let read_config = || -> Result<Settings> { Ok(toml::from_str(&fs::read_to_string(path)?)?) };
            settings = read_config().with_context(|| path.display().to_string())?;
        }
        settings.extend(self.set.iter().cloned());
        Ok(self.merged.get_or_init(|| settings))
    }

    /// Lists the config file and the files that the settings name, such as a vectors file.
    pub fn list_input_files(&self) -> Result<Vec<PathBuf>> {
        Ok(self.config.iter().cloned().chain(input::list_setting_files(self.load_settings()?)).collect())
    }
}

/// Parses `KEY=VALUE`. A value that is not valid JSON is a string, so that strings need no quotes.
fn parse_assignment(text: &str) -> Result<(String, Value), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE, such as epochs=4")?;
    Ok((key.trim().to_owned(), parse_value(value)))
}

/// Parses `KEY=A,B,C`, with each value as in [`parse_assignment`].
pub fn parse_value_list(text: &str) -> Result<(String, Vec<Value>), &'static str> {
    let (key, values) = text.split_once('=').ok_or("expected KEY=A,B,C, such as length=2,3,4")?;
    Ok((key.trim().to_owned(), values.split(',').map(parse_value).collect()))
}

fn parse_value(text: &str) -> Value {
    // JSON rejects numbers such as `.1`.
    let parse_number = || text.parse().ok().and_then(serde_json::Number::from_f64).map(Value::Number);
    serde_json::from_str(text).ok().or_else(parse_number).unwrap_or_else(|| text.into())
}
