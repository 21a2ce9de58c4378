//! The [`Hint`]s for the options of this crate. Those for reading files are constants of `Hint`.

use pairlink_graph::{Hint, HintValue};

/// Refers to applying a model to another graph.
pub const GRAPH: Hint = Hint::new("graph", HintValue::Unspecified, "Predictor::on_graph");
/// Refers to a file of node vectors.
pub const NODE_VECTORS: Hint = Hint::new("node_vectors", HintValue::Unspecified, "GraphSource::node_vectors");
/// Refers to the relation or class of a pair.
pub const RELATION: Hint = Hint::new("relation", HintValue::Unspecified, "Predictor::pair");
/// Refers to the number of recommendations overall.
pub const TOP: Hint = Hint::new("top", HintValue::Unspecified, "Scope::Top");
/// Refers to the number of recommendations for each node.
pub const PER_NODE: Hint = Hint::new("per_node", HintValue::Unspecified, "Scope::PerNode");
/// Refers to the prior probability of a link.
pub const PRIOR: Hint = Hint::new("prior", HintValue::Unspecified, "prior");
/// Refers to selecting the method SLICE.
pub const SLICE_METHOD: Hint = Hint::new("method", HintValue::Choice("slice"), "pairlink::slice::Slice");
/// Refers to holding out edges at random.
pub const RANDOM_HOLD_OUT: Hint =
    Hint::new("hold_out", HintValue::Choice("random"), "SplitOptions::strategy = Some(Strategy::Random)");
/// Refers to the sentence encoder of text attributes.
pub const TEXT_MODEL: Hint = Hint::new("text_model", HintValue::Unspecified, "text_model");
/// Refers to the length of the forecast window.
pub const HORIZON: Hint = Hint::new("horizon", HintValue::Unspecified, "FitOptions::horizon");
/// Refers to the end of the training period.
pub const CUTOFF: Hint = Hint::new("cutoff", HintValue::Unspecified, "SplitOptions::cutoff");
/// Refers to recommending pairs that have met.
pub const REPEATS: Hint = Hint::new("repeats", HintValue::Enabled, "Request::repeats");
/// Refers to recommending sources for a target.
pub const AS_TARGET: Hint = Hint::new("as_target", HintValue::Enabled, "Request::as_target");

/// Every hint that this module defines.
pub const ALL: &[Hint] = &[
    GRAPH,
    NODE_VECTORS,
    RELATION,
    TOP,
    PER_NODE,
    PRIOR,
    SLICE_METHOD,
    RANDOM_HOLD_OUT,
    TEXT_MODEL,
    HORIZON,
    CUTOFF,
    REPEATS,
    AS_TARGET,
];
