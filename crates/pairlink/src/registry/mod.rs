//! Creates methods from their names and settings.
//!
//! The functions of this module cover the built-in methods. A [`Registry`] can also hold custom ones.
//!
//! ```
//! let settings = serde_json::from_str(r#"{"length": 3}"#).unwrap();
//! let katz = pairlink::registry::method("katz", &settings)?;
//! assert_eq!(katz.settings()["length"], 3);
//! # Ok::<(), pairlink::Error>(())
//! ```

mod settings;

use std::{
    fmt,
    sync::{Arc, LazyLock},
};

use pairlink_core::{AnyMethod, Error, Method, Resolver, Result, Settings, VectorSource};
use pairlink_graph::UnknownNameError;

/// Returns the built-in methods, one on each line. The first is the default.
fn list_built_in_methods() -> Vec<Entry> {
    vec![
        Entry::new::<pairlink_auto::Auto>(),
        #[cfg(feature = "conpi")]
        Entry::new::<pairlink_conpi::ConpiPair>(),
        #[cfg(feature = "conpi")]
        Entry::new::<pairlink_conpi::ConpiNode>(),
        #[cfg(feature = "conpi")]
        Entry::new::<pairlink_conpi::ConpiPairEmb>(),
        #[cfg(feature = "slice")]
        Entry::new::<pairlink_slice::Slice>(),
        Entry::new::<pairlink_heuristics::Degree>(),
        Entry::new::<pairlink_heuristics::CommonNeighbours>(),
        Entry::new::<pairlink_heuristics::Jaccard>(),
        Entry::new::<pairlink_heuristics::AdamicAdar>(),
        Entry::new::<pairlink_heuristics::ResourceAllocation>(),
        Entry::new::<pairlink_heuristics::L3>(),
        Entry::new::<pairlink_heuristics::Katz>(),
        Entry::new::<pairlink_heuristics::PageRank>(),
        Entry::new::<pairlink_heuristics::EdgeBank>(),
        Entry::new::<pairlink_heuristics::DecayedCount>(),
        Entry::new::<pairlink_embed::Line>(),
        Entry::new::<pairlink_embed::DeepWalk>(),
        Entry::new::<pairlink_embed::Node2Vec>(),
        Entry::new::<pairlink_embed::ContextSkipGram>(),
        Entry::new::<pairlink_embed::Laplacian>(),
        Entry::new::<pairlink_embed::SppmiSvd>(),
        #[cfg(feature = "gnn")]
        Entry::new::<pairlink_gnn::Gae>(),
        #[cfg(feature = "gnn")]
        Entry::new::<pairlink_gnn::WatchYourStep>(),
        #[cfg(feature = "gnn")]
        Entry::new::<pairlink_gnn::GatneT>(),
        #[cfg(feature = "gnn")]
        Entry::new::<pairlink_gnn::CompGcn>(),
        #[cfg(feature = "gnn")]
        Entry::new::<pairlink_gnn::Gtn>(),
        Entry::new::<pairlink_embed::Metapath2Vec>(),
        Entry::new::<pairlink_embed::TransE>(),
        Entry::new::<pairlink_embed::RefE>(),
    ]
}

/// The names of the built-in methods that depend on each Cargo feature.
const METHODS_BY_FEATURE: [(&str, &[&str]); 3] = [
    ("conpi", &["conpi-pair", "conpi-node", "conpi-pair-emb"]),
    ("slice", &["slice"]),
    ("gnn", &["gae", "watch-your-step", "gatne-t", "compgcn", "gtn"]),
];

/// The [`UnknownNameError::kind`] of a method that is not registered.
pub(crate) const METHOD_NAME_KIND: &str = "method";

static BUILT_IN_REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::default);

/// The constructors of one method type.
#[derive(Clone)]
struct Entry {
    name: &'static str,
    create_default: Arc<dyn Fn() -> Arc<dyn AnyMethod> + Send + Sync>,
    create: Arc<Constructor>,
}

type Constructor = dyn Fn(&Settings, Resolver) -> Result<Arc<dyn AnyMethod>> + Send + Sync;

impl Entry {
    fn new<M: Method>() -> Self {
        Self::from_hook::<M>(std::convert::identity)
    }

    fn from_hook<M: Method>(hook: fn(M) -> M) -> Self {
        Self {
            name: M::NAME,
            create_default: Arc::new(move || Arc::new(hook(M::default()))),
            create: Arc::new(move |overrides, resolver| {
                Ok(Arc::new(hook(settings::configure_method(overrides, resolver)?)))
            }),
        }
    }
}

/// A set of method types, indexed by [name](Method::NAME). The default contains the built-in methods of this build.
///
/// A model file stores the name and settings of its method. To load a model that uses a custom [`Method`], alone or as
/// a [sub-method](pairlink_core::Part), add its type with [`with`](Self::with) and call
/// [`Predictor::load_with`](crate::Predictor::load_with), as `examples/own_scorer.rs` does.
///
/// ```
/// use pairlink::{Registry, Settings};
///
/// let registry = Registry::default();
/// assert!(registry.methods().any(|method| method.name() == "jaccard"));
/// assert_eq!(registry.create_method("jaccard", &Settings::new())?.name(), "jaccard");
/// # Ok::<(), pairlink::Error>(())
/// ```
#[derive(Clone)]
pub struct Registry {
    entries: Vec<Entry>,
}

impl Default for Registry {
    fn default() -> Self {
        Self { entries: list_built_in_methods() }
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Registry").field(&Vec::from_iter(self.names())).finish()
    }
}

impl Registry {
    /// Adds the method type `M`. It replaces a registered method of the same [name](Method::NAME).
    pub fn register<M: Method>(&mut self) {
        self.insert_entry(Entry::new::<M>());
    }

    fn insert_entry(&mut self, new_entry: Entry) {
        match self.entries.iter_mut().find(|entry| entry.name == new_entry.name) {
            Some(entry) => *entry = new_entry,
            None => self.entries.push(new_entry),
        }
    }

    /// Like [`with`](Self::with), but passes each method of type `M` through `hook` once its settings are applied. The
    /// hook supplies what settings cannot hold, as in `with_hook(Auto::with_feature_group::<MyGroup>)`.
    #[must_use]
    pub fn with_hook<M: Method>(mut self, hook: fn(M) -> M) -> Self {
        self.insert_entry(Entry::from_hook(hook));
        self
    }

    /// Returns this registry with `M` [registered](Self::register).
    #[must_use]
    pub fn with<M: Method>(mut self) -> Self {
        self.register::<M>();
        self
    }

    /// Returns the names of the methods, in order of registration.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.entries.iter().map(|entry| entry.name)
    }

    /// Returns each method with its default settings, in order of registration.
    pub fn methods(&self) -> impl Iterator<Item = Arc<dyn AnyMethod>> {
        self.entries.iter().map(|entry| (entry.create_default)())
    }

    /// Creates the method `name`, with `settings` overriding its defaults. Sub-methods that the settings name are
    /// created by this registry too.
    ///
    /// A key may be a dotted path to a nested setting. A list may be given as one comma-separated string. With
    /// `"preset": "paper"`, the other keys override [the paper's settings](Method::create_paper_preset) instead.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Unknown`] for an unknown method or key, [`Error::Setting`] for a value of the wrong type, and
    /// [`Error::Unsupported`] for a built-in method whose Cargo feature is disabled.
    pub fn create_method(&self, name: &str, settings: &Settings) -> Result<Arc<dyn AnyMethod>> {
        (self.find_entry(name)?.create)(settings, &|name, settings| self.create_method(name, settings))
    }

    /// Creates the methods `names`. A setting whose key is `METHOD.KEY`, or that is in a table named after a method,
    /// applies to that method. Any other setting applies to each method that has it.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`create_method`](Self::create_method), [`Error::Setting`] if `names` has a duplicate,
    /// and [`Error::Unknown`] for a setting that none of the methods has.
    pub fn create_methods(&self, names: &[impl AsRef<str>], settings: &Settings) -> Result<Vec<Arc<dyn AnyMethod>>> {
        let names = Vec::from_iter(names.iter().map(AsRef::as_ref));
        if let Some(index) = (0..names.len()).find(|&index| names[..index].contains(&names[index])) {
            return Err(Error::setting("methods", format!("{} is named twice", names[index])));
        }
        let get_defaults =
            |name: &&str| Ok(settings::list_accepted_settings(&*(self.find_entry(name)?.create_default)()));
        let defaults = names.iter().map(get_defaults).collect::<Result<Vec<_>>>()?;
        let overrides = settings::distribute_settings(&names, &defaults, settings)?;
        names.iter().zip(overrides).map(|(name, overrides)| self.create_method(name, &overrides)).collect()
    }

    /// Creates the method `name` as a source of node vectors.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`create_method`](Self::create_method), and [`Error::Unsupported`] if the method
    /// produces no node vectors.
    pub fn create_vector_source(&self, name: &str, settings: &Settings) -> Result<Box<dyn VectorSource>> {
        self.create_method(name, settings)?.vector_source_any(None).ok_or_else(|| {
            let embedding_methods = self.methods().filter(|method| method.vector_source_any(None).is_some());
            let names = Vec::from_iter(embedding_methods.map(|method| method.name())).join(", ");
            Error::Unsupported(format!("{name} produces no node vectors; choose one of {names}"))
        })
    }

    fn find_entry(&self, name: &str) -> Result<&Entry> {
        let create_error = || match METHODS_BY_FEATURE.iter().find(|(_, names)| names.contains(&name)) {
            Some((feature, _)) => {
                Error::Unsupported(format!("this build does not include {name}; build with the feature `{feature}`"))
            }
            None => UnknownNameError::with_suggestion(METHOD_NAME_KIND, name, self.names()).into(),
        };
        self.entries.iter().find(|entry| entry.name == name).ok_or_else(create_error)
    }
}

/// Returns each built-in method of this build, with its default settings.
pub fn methods() -> impl Iterator<Item = Arc<dyn AnyMethod>> {
    BUILT_IN_REGISTRY.methods()
}

/// Returns the default method, `auto`, with its default settings.
pub fn default_method() -> Arc<dyn AnyMethod> {
    (BUILT_IN_REGISTRY.entries[0].create_default)()
}

/// Creates the built-in method `name`, with `settings` overriding its defaults.
///
/// # Errors
///
/// See [`Registry::create_method`].
pub fn method(name: &str, settings: &Settings) -> Result<Arc<dyn AnyMethod>> {
    BUILT_IN_REGISTRY.create_method(name, settings)
}

/// Creates the built-in methods `names`, and distributes `settings` among them.
///
/// # Errors
///
/// See [`Registry::create_methods`].
pub fn several(names: &[impl AsRef<str>], settings: &Settings) -> Result<Vec<Arc<dyn AnyMethod>>> {
    BUILT_IN_REGISTRY.create_methods(names, settings)
}

/// Creates the built-in method `name` as a source of node vectors.
///
/// # Errors
///
/// See [`Registry::create_vector_source`].
pub fn vector_source(name: &str, settings: &Settings) -> Result<Box<dyn VectorSource>> {
    BUILT_IN_REGISTRY.create_vector_source(name, settings)
}
