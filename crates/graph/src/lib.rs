#![doc = include_str!("../README.md")]

pub mod attributes;
mod bipartition;
mod builder;
mod columns;
mod convert;
mod csr;
mod display_names;
mod error;
mod events;
mod graph;
mod hint;
mod id_type;
mod ids;
mod interner;
mod labelled;
mod message;
mod mirror;
mod node_key;
mod ppmi;
mod ppmi_settings;
#[cfg(feature = "read")]
pub mod read;
#[cfg(feature = "read")]
mod renumber;
mod schema;
mod signatures;
mod splice;
pub mod spreadsheet;
mod time_unit;
mod unknown_name;
pub mod write;

pub use builder::{BuildCounts, GraphBuilder};
pub use columns::EdgeColumns;
pub use csr::Csr;
pub use error::{Error, Result};
pub use events::{Event, EventLog};
pub use graph::{Graph, GraphChanges, IncidentEdge, RatingScale};
pub use hint::{Hint, HintValue};
pub use id_type::IdType;
pub use ids::{Edge, Endpoint, NodeId, Pair, RelationId, TypeId};
pub use labelled::LabelledPairs;
pub use message::Message;
pub use node_key::{NodeKey, ToName, ToNodeKey, marker};
pub use ppmi_settings::Ppmi;
pub use schema::{Relation, Schema};
pub use time_unit::format_seconds;
pub use unknown_name::UnknownNameError;
