#![doc = include_str!("../README.md")]

pub mod devices;
pub mod format;
pub mod hints;
pub mod html;
mod predictor;
pub mod registry;
pub mod report;
mod retrieval;
pub mod text_vectors;
pub mod workflow;

pub use pairlink_auto as auto;
#[cfg(feature = "conpi")]
pub use pairlink_conpi as conpi;
pub use pairlink_core::{
    self as core, AnyMethod, Device, Error, LabelSupport, Method, Model, Result, Run, Scorer, Settings,
};
pub use pairlink_embed as embed;
pub use pairlink_eval as eval;
#[cfg(feature = "gnn")]
pub use pairlink_gnn as gnn;
pub use pairlink_graph as graph;
pub use pairlink_heuristics as heuristics;
pub use pairlink_numeric as numeric;
pub use pairlink_sample as sample;
#[cfg(feature = "slice")]
pub use pairlink_slice as slice;
#[cfg(feature = "text")]
pub use pairlink_text as text;
pub use predictor::{
    Predictor, Scored,
    explanation::{EvidenceKind, FeatureAttribution, NamedAssociations, NamedEvidence, NamedNode, PairExplanation},
    fit_options::FitOptions,
    metapaths::RankedMetapath,
    update::Update,
};
pub use registry::Registry;
pub use retrieval::{
    recall::RetrievalRecall,
    request::{Request, Scope},
};
pub use workflow::{graph_summary::GraphSummary, split_directory::SplitFolder};

/// The default number of recommendations in a list.
pub const DEFAULT_LIST_LENGTH: usize = 10;
