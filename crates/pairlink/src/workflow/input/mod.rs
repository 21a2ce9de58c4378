//! Reading a user's graphs, labels and pairs, and resolving the names in arguments and settings.

mod later_graph;
mod names;
mod node_vectors;
mod read;
mod relation;
mod request;

pub use later_graph::LaterGraphSource;
pub use names::read_node_ids;
pub use node_vectors::{NODE_VECTORS_ATTRIBUTE, add_node_vectors};
pub(super) use read::read_excluded_links;
pub use read::{GraphSource, PairSource, read_split_directory};
pub use relation::resolve_split_options;
pub(super) use relation::{log_redundant_relations, resolve_relation, select_placeholder_class};
pub use request::RecommendArgs;

pub use crate::predictor::vector_files::{describe_unverifiable_vectors, list_setting_files};
