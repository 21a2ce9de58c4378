//! Type-erased methods, for selection at run time.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{LabelSupport, Method};
use crate::{Error, Model, ModelReader, Result, Run, TrainSet, VectorSource};

/// The settings of a method by name, as they are stored in a model file.
pub type Settings = Map<String, Value>;

/// Creates a method from its name and the settings that differ from its defaults.
pub type Resolver<'a> = &'a dyn Fn(&str, &Settings) -> Result<Arc<dyn AnyMethod>>;

/// The dyn-compatible form of [`Method`], which every `Method` implements.
pub trait AnyMethod: Send + Sync {
    /// Returns [`Method::NAME`].
    fn name(&self) -> &'static str;
    /// Returns [`Method::SUMMARY`].
    fn summary(&self) -> &'static str;
    /// Returns whether the method and all its sub-methods [score new nodes](Method::SCORES_NEW_NODES).
    fn scores_new_nodes(&self) -> bool;
    /// Returns [`Method::LABELS`].
    fn label_support(&self) -> LabelSupport;
    /// Returns the names of the method and its sub-methods that [use the run's device](Method::USES_DEVICE).
    fn list_gpu_methods(&self) -> Vec<&'static str>;
    /// Returns the value of each setting.
    fn settings(&self) -> Settings;
    /// Returns the settings that [`Method::create_paper_preset`] changes, or `None` if the method has no such preset.
    fn list_preset_changes(&self) -> Option<Settings>;

    /// Calls [`Method::fit`].
    ///
    /// # Errors
    ///
    /// Returns its errors, and [`Error::Unsupported`] if `data` has labels and the method [does not
    /// support](LabelSupport::Unsupported) them.
    fn fit_any(&self, data: &TrainSet, run: &Run) -> Result<Box<dyn Model>>;
    /// Calls [`Method::load`].
    ///
    /// # Errors
    ///
    /// Returns its errors.
    fn load_any(&self, file: &ModelReader, run: &Run) -> Result<Box<dyn Model>>;
    /// Calls [`Method::vector_source`].
    fn vector_source_any(&self, dim: Option<usize>) -> Option<Box<dyn VectorSource>>;
}

impl fmt::Debug for dyn AnyMethod {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("AnyMethod").field("name", &self.name()).field("settings", &self.settings()).finish()
    }
}

impl<M: Method> AnyMethod for M {
    fn name(&self) -> &'static str {
        M::NAME
    }

    fn summary(&self) -> &'static str {
        M::SUMMARY
    }

    fn scores_new_nodes(&self) -> bool {
        M::SCORES_NEW_NODES
            && self.sub_methods().iter().all(|part| part.method().is_ok_and(AnyMethod::scores_new_nodes))
    }

    fn label_support(&self) -> LabelSupport {
        M::LABELS
    }

    fn list_gpu_methods(&self) -> Vec<&'static str> {
        let sub_method_names = self.sub_methods().iter().flat_map(Part::method).flat_map(AnyMethod::list_gpu_methods);
        M::USES_DEVICE.then_some(M::NAME).into_iter().chain(sub_method_names).collect()
    }

    fn settings(&self) -> Settings {
        // Converted through a string, because `to_value` widens an f32 such as 0.1 to 0.10000000149.
        serde_json::to_string(self).and_then(|text| serde_json::from_str(&text)).unwrap_or_default()
    }

    fn list_preset_changes(&self) -> Option<Settings> {
        let mut changes = M::create_paper_preset()?.settings();
        let defaults = M::default().settings();
        changes.retain(|key, value| defaults.get(key) != Some(value));
        Some(changes)
    }

    fn fit_any(&self, data: &TrainSet, run: &Run) -> Result<Box<dyn Model>> {
        if data.labels.is_some() && M::LABELS == LabelSupport::Unsupported {
            let name = M::NAME;
            return Err(Error::Unsupported(format!(
                "{name} learns edges and cannot learn labels; choose another method"
            )));
        }
        Ok(Box::new(self.fit(data, run)?))
    }

    fn load_any(&self, file: &ModelReader, run: &Run) -> Result<Box<dyn Model>> {
        Ok(Box::new(self.load(file, run)?))
    }

    fn vector_source_any(&self, dim: Option<usize>) -> Option<Box<dyn VectorSource>> {
        self.vector_source(dim)
    }
}

/// A setting whose value is a sub-method. It is serialized as a name, or as a `method` with its `settings`. A
/// deserialized part must be [resolved](Self::resolve) before use.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "SerializedPart")]
pub struct Part {
    #[serde(rename = "method")]
    name: String,
    settings: Settings,
    #[serde(skip)]
    resolved: Option<Arc<dyn AnyMethod>>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a method's name, or a table with `method` and `settings`")]
enum SerializedPart {
    Name(String),
    Full {
        method: String,
        #[serde(default)]
        settings: Settings,
    },
}

impl From<SerializedPart> for Part {
    fn from(serialized: SerializedPart) -> Self {
        match serialized {
            SerializedPart::Name(name) => Self { name, settings: Settings::new(), resolved: None },
            SerializedPart::Full { method, settings } => Self { name: method, settings, resolved: None },
        }
    }
}

impl From<Arc<dyn AnyMethod>> for Part {
    fn from(method: Arc<dyn AnyMethod>) -> Self {
        Self { name: method.name().to_owned(), settings: method.settings(), resolved: Some(method) }
    }
}

impl Part {
    /// Creates a resolved part from `method`.
    pub fn new(method: impl Method) -> Self {
        Self::from(Arc::new(method) as Arc<dyn AnyMethod>)
    }

    /// Creates the named method with `resolver`.
    ///
    /// # Errors
    ///
    /// Returns the errors of `resolver`, such as an unknown method or an invalid setting.
    pub fn resolve(&mut self, resolver: Resolver) -> Result<()> {
        *self = resolver(&self.name, &self.settings)?.into();
        Ok(())
    }

    /// Returns the method.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Unsupported`] if the part has not been [resolved](Self::resolve).
    pub fn method(&self) -> Result<&dyn AnyMethod> {
        let create_error =
            || Error::Unsupported(format!("{} is named in a setting, but was not resolved by a registry", self.name));
        self.resolved.as_deref().ok_or_else(create_error)
    }
}

impl PartialEq for Part {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.settings == other.settings
    }
}

impl fmt::Debug for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Part").field(&self.name).field(&self.settings).finish()
    }
}
