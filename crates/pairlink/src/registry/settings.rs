//! Applies setting overrides, whose keys are dotted paths, to the defaults of a method.

use pairlink_core::{AnyMethod, Error, Method, Resolver, Result, Settings};
use pairlink_graph::UnknownNameError;
use serde_json::Value;

/// The override that selects the settings to start from. It is not stored in a model file.
const PRESET_KEY: &str = "preset";

/// Returns the settings of `M` that `preset` names.
fn create_preset<M: Method>(preset: &Value) -> Result<M> {
    match preset.as_str() {
        Some("default") => Ok(M::default()),
        Some("paper") => M::create_paper_preset()
            .ok_or_else(|| Error::setting(PRESET_KEY, format!("{} has no paper preset", M::NAME))),
        _ => Err(Error::setting(PRESET_KEY, format!("must be \"default\" or \"paper\", but is {preset}"))),
    }
}

/// Creates `M` from its defaults or a preset, and `overrides`, and its sub-methods with `resolver`.
pub(super) fn configure_method<M: Method>(overrides: &Settings, resolver: Resolver) -> Result<M> {
    // A custom method may have a setting of that name.
    let preset = overrides.get(PRESET_KEY).filter(|_| !M::default().settings().contains_key(PRESET_KEY));
    let mut method = preset.map_or_else(|| Ok(M::default()), create_preset)?;
    // Overrides are applied one at a time, so that an error can name the invalid key, and so that a later override can
    // address the settings of a sub-method that an earlier one selected.
    for (path, value) in overrides.iter().filter(|&(path, _)| preset.is_none() || path != PRESET_KEY) {
        let mut settings = Value::Object(method.settings());
        set_value(&mut settings, path, value)?;
        method = M::deserialize(&settings).map_err(|cause| Error::setting(path, cause.to_string()))?;
        method.sub_methods_mut().iter_mut().try_for_each(|part| part.resolve(resolver))?;
    }
    Ok(method)
}

/// Returns the settings that `method` accepts as overrides.
pub(super) fn list_accepted_settings(method: &dyn AnyMethod) -> Settings {
    let mut settings = method.settings();
    if method.list_preset_changes().is_some() {
        settings.insert(PRESET_KEY.to_owned(), "default".into());
    }
    settings
}

/// Returns the overrides in `settings` for each of the methods `names`, whose default settings are `defaults`. An
/// override that is qualified by a method's name takes precedence over an unqualified one.
pub(super) fn distribute_settings(names: &[&str], defaults: &[Settings], settings: &Settings) -> Result<Vec<Settings>> {
    let mut overrides = vec![Settings::new(); names.len()];
    let mut qualified_overrides = vec![Settings::new(); names.len()];
    for (path, value) in settings {
        let (key, subpath) = split_path(path);
        match (names.iter().position(|&name| name == key), subpath, value) {
            (Some(index), Some(subpath), _) => {
                qualified_overrides[index].insert(subpath.to_owned(), value.clone());
            }
            (Some(index), None, Value::Object(table)) => qualified_overrides[index].extend(table.clone()),
            _ if defaults.iter().any(|method_defaults| method_defaults.contains_key(key)) => {
                for (method_overrides, method_defaults) in overrides.iter_mut().zip(defaults) {
                    if method_defaults.contains_key(key) {
                        method_overrides.insert(path.clone(), value.clone());
                    }
                }
            }
            _ if key == PRESET_KEY => return Err(Error::setting(key, "none of the methods has a paper preset")),
            _ => {
                let keys = defaults.iter().flat_map(Settings::keys).map(String::as_str).chain(names.iter().copied());
                return Err(UnknownNameError::with_suggestion("setting or listed method", key, keys).into());
            }
        }
    }
    for (method_overrides, qualified) in overrides.iter_mut().zip(qualified_overrides) {
        method_overrides.extend(qualified);
    }
    Ok(overrides)
}

/// Splits `path` into its first key and the remaining path, if any.
fn split_path(path: &str) -> (&str, Option<&str>) {
    path.split_once('.').map_or((path, None), |(key, subpath)| (key, Some(subpath)))
}

/// Assigns `value` to the existing setting at `path`.
fn set_value(settings: &mut Value, path: &str, value: &Value) -> Result<()> {
    let (key, subpath) = split_path(path);
    if settings.get(key).is_none() {
        let keys = settings.as_object().into_iter().flat_map(|table| table.keys().map(String::as_str));
        return Err(UnknownNameError::with_suggestion("setting", key, keys).into());
    }
    match (&mut settings[key], subpath, value) {
        // Selecting another sub-method discards the settings of the previous one.
        (part @ Value::Object(_), Some("method"), _) => *part = value.clone(),
        (nested, Some(subpath), _) => set_value(nested, subpath, value)?,
        (nested @ Value::Object(_), None, Value::Object(overrides)) if !overrides.contains_key("method") => {
            overrides.iter().try_for_each(|(path, value)| set_value(nested, path, value))?;
        }
        (Value::Array(items), None, Value::String(list)) => {
            *items = list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Value::from).collect();
        }
        (current_value, None, _) => *current_value = value.clone(),
    }
    Ok(())
}
