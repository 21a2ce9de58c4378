//! The explanation of a pair's score.

use pairlink_graph::NodeId;

/// The evidence and the feature attributions for one pair's score.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Explanation {
    /// The pair's score.
    pub score: f32,
    /// The subgraphs that contributed, in descending order of strength.
    pub evidence: Vec<Evidence>,
    /// The contribution of each feature group to the score, largest first. Empty for a method with only one group.
    pub factors: Vec<Factor>,
    /// The node attributes that raised the score, in words, with their total effect.
    pub attribute_reason: Option<Factor>,
    /// The recent events that raised the score, in words, with the effect of all times.
    pub time_reason: Option<Factor>,
}

impl Explanation {
    /// The maximum length of `evidence`.
    pub const MAX_EVIDENCE_COUNT: usize = 30;

    /// Creates an explanation with the strongest items of `evidence`, in descending order of strength.
    pub fn new(score: f32, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        let mut evidence: Vec<_> = evidence.into_iter().collect();
        evidence.sort_by(|left, right| right.strength.total_cmp(&left.strength));
        evidence.truncate(Self::MAX_EVIDENCE_COUNT);
        Self { score, evidence, factors: Vec::new(), attribute_reason: None, time_reason: None }
    }
}

/// A subgraph that supports a link.
#[derive(Clone, Debug, PartialEq)]
pub struct Evidence {
    /// The nodes of the subgraph.
    pub witness: Witness,
    /// The size of its contribution, which is comparable within one explanation.
    pub strength: f32,
}

/// The nodes of one item of [`Evidence`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Witness {
    /// The inner nodes of a path from the source to the target. A single inner node is a common neighbour.
    /// Without inner nodes, it is another edge between the two, such as the reverse.
    Path(Vec<NodeId>),
    /// A neighbour of the source and a neighbour of the target that are not adjacent, but that the model relates.
    Alike(NodeId, NodeId),
}

/// The contribution of one feature group to a score.
#[derive(Clone, Debug, PartialEq)]
pub struct Factor {
    /// The human-readable name of the group.
    pub name: String,
    /// The signed change of the score.
    pub effect: f32,
}
