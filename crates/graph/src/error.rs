//! The errors of building and reading a graph.

use crate::{Message, UnknownNameError};

/// The result type of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error in building or reading a graph.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A node, node type or relation name is not in the graph.
    #[error(transparent)]
    Unknown(#[from] UnknownNameError),
    /// A file could not be read.
    #[cfg(feature = "read")]
    #[error(transparent)]
    Read(#[from] Box<crate::read::ReadError>),
    /// A weight is negative, infinite or NaN.
    #[error("the weight {0} is invalid: a weight must be finite and non-negative")]
    Weight(f32),
    /// The PPMI settings are out of range, or remove every edge.
    #[error("{0}")]
    Ppmi(Message),
    /// The number of nodes or edges exceeds its limit.
    #[error("the graph exceeds the limit of {limit} {unit}")]
    TooLarge {
        /// The counted items, in the plural.
        unit: &'static str,
        /// The maximum count.
        limit: usize,
    },
    /// Two nodes of a converted graph have the same name.
    #[error("two nodes are both named {0:?}; node names must be unique")]
    DuplicateName(String),
    /// A node attribute has an invalid value, or values of another type than expected.
    #[error(
        "the attribute {attribute:?}{} is invalid: {problem}",
        node.as_ref().map(|node| format!(" of the node {node:?}")).unwrap_or_default()
    )]
    InvalidAttribute {
        /// The attribute's name.
        attribute: String,
        /// The node's name, if one value is invalid.
        node: Option<String>,
        /// What is wrong.
        problem: String,
    },
    /// The schema and the edges do not form a graph, as when an edge has a node that is not in the schema.
    #[error("inconsistent graph data: {0}")]
    Inconsistent(&'static str),
}

impl Error {
    /// Returns the message with its [hints](crate::Hint). Unlike `Display`, it includes the text of the
    /// [`source`](std::error::Error::source).
    pub fn to_message(&self) -> Message {
        match self {
            #[cfg(feature = "read")]
            Self::Read(error) => error.to_message(),
            Self::Ppmi(message) => message.clone(),
            _ => self.to_string().into(),
        }
    }
}
