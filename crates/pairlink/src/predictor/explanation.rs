//! The explanation of a score, with nodes and relations resolved to their names.

use pairlink_graph::{Graph, NodeId, Pair};
use serde::Serialize;

use crate::Scored;

/// A node with its names and degree.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NamedNode {
    /// Its id in the predictor's graph.
    #[serde(skip)]
    pub node: NodeId,
    /// Its name as it was read.
    pub id: String,
    /// Its display name, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its number of neighbours.
    pub degree: usize,
}

impl NamedNode {
    /// Looks up `node` in `graph`.
    ///
    /// # Panics
    ///
    /// Panics if `node` is not in `graph`.
    pub fn new(graph: &Graph, node: NodeId) -> Self {
        let schema = graph.schema();
        Self {
            node,
            id: schema.name(node).to_owned(),
            name: schema.display_name(node).map(str::to_owned),
            degree: graph.degree(node),
        }
    }

    /// Returns its display name, or else its `id`.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.id)
    }
}

/// The structure of a piece of evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EvidenceKind {
    /// Another edge between the endpoints, such as the reverse.
    DirectEdge,
    /// A node that is adjacent to both endpoints.
    SharedNeighbour,
    /// The inner nodes of a longer path, in order from the source to the target.
    Path,
    /// A neighbour of the source and a neighbour of the target that are not adjacent, but similar according to the model.
    #[serde(rename = "alike")]
    SimilarNodes,
}

impl EvidenceKind {
    /// Returns the display name of the kind.
    pub const fn name(self) -> &'static str {
        match self {
            Self::DirectEdge => "direct edge",
            Self::SharedNeighbour => "shared neighbour",
            Self::Path => "path",
            Self::SimilarNodes => "related neighbours",
        }
    }
}

/// A subgraph that supports a link.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NamedEvidence {
    /// Its structure.
    pub kind: EvidenceKind,
    /// Its nodes, in order from the source to the target.
    pub nodes: Vec<NamedNode>,
    /// If relations have names, the edges along the path from the source to the target, such as `-treats->`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edges: Vec<String>,
    /// The path in words with both endpoints, such as "Vincristine resembles Vinblastine, which treats breast cancer".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sentence: Option<String>,
    /// Its contribution to the score, comparable only within one explanation.
    pub strength: f32,
}

impl NamedEvidence {
    /// Returns its [`sentence`](Self::sentence), or else its [`label`](Self::label).
    pub fn describe(&self) -> String {
        self.sentence.clone().unwrap_or_else(|| self.label())
    }

    /// Returns the labels of its nodes, joined by `>` along a path and by `~` between similar nodes. If relations have
    /// names, the nodes alternate with its [`edges`](Self::edges) instead.
    pub fn label(&self) -> String {
        if let Some((first_edge, remaining_edges)) = self.edges.split_first() {
            let segments =
                self.nodes.iter().zip(remaining_edges).map(|(node, edge)| format!(" {} {edge}", node.label()));
            return segments.fold(first_edge.clone(), |label, segment| label + &segment);
        }
        let separator = if self.kind == EvidenceKind::SimilarNodes { " ~ " } else { " > " };
        Vec::from_iter(self.nodes.iter().map(NamedNode::label)).join(separator)
    }
}

/// The contribution of one feature group to the score, relative to a baseline pair.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FeatureAttribution {
    /// The name of the feature group.
    pub name: String,
    /// The change in the score.
    pub effect: f32,
}

/// The attention weights between the nodes of a context, for each layer.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NamedAssociations {
    /// The nodes of the context, starting with the source and the target.
    pub nodes: Vec<NamedNode>,
    /// For each layer, a matrix with a row of weights for each node. Each row sums to 1.
    pub layers: Vec<Vec<Vec<f32>>>,
}

/// The score of a pair with the evidence for it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PairExplanation {
    /// The pair, by ids of the predictor's graph.
    #[serde(skip)]
    pub pair: Pair,
    /// The source node.
    pub source: NamedNode,
    /// The target node.
    pub target: NamedNode,
    /// The relation, if relations have names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relation: Option<String>,
    /// See [`Scored::score`].
    pub score: f32,
    /// See [`Scored::probability`].
    pub probability: f64,
    /// Why the pair cannot be a link, if its score is [`Scored::IMPOSSIBLE`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub impossible_reason: Option<String>,
    /// Whether the pair is an edge of the graph already.
    pub is_edge: bool,
    /// Whether the pair is one of the graph's [dislikes](Graph::dislikes).
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_disliked: bool,
    /// Whether the pair is one of the [validation links](crate::Predictor::validation_links), which are known to be true.
    pub is_validation_link: bool,
    /// The pair's label, if it is one of the training labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<bool>,
    /// The number of neighbours that the endpoints share.
    pub shared_neighbours: usize,
    /// The supporting subgraphs, in descending order of strength.
    pub evidence: Vec<NamedEvidence>,
    /// The contribution of each feature group, largest first. Empty if the method has only one group.
    pub factors: Vec<FeatureAttribution>,
    /// The node attributes that raised the score, in words, with the total effect of all attributes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attribute_reason: Option<FeatureAttribution>,
    /// The recent events that raised the score, in words, with the total effect of time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_reason: Option<FeatureAttribution>,
    /// Whether an endpoint is a new node without edges, and `probability` is calibrated for new nodes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_cold_start: bool,
    /// The association matrices of the pair's strongest context, if the method is SLICE.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub associations: Option<NamedAssociations>,
}

impl PairExplanation {
    /// Returns the pair with its score and probability.
    pub fn to_scored(&self) -> Scored {
        Scored { pair: self.pair, score: self.score, probability: self.probability }
    }

    /// Returns a sentence that says so if the pair is a known link, has a training label or is a cold start.
    pub fn describe_known_status(&self) -> Option<String> {
        match self.label {
            Some(label) => Some(format!("The model was given this pair, labelled {}.", u8::from(label))),
            None if self.is_edge => Some("This pair is an edge of the graph already.".to_owned()),
            None if self.is_disliked => Some("This pair is a dislike, so it is known not to be a link.".to_owned()),
            None if self.is_validation_link => Some("This pair is a known link: it is a validation link.".to_owned()),
            None => self
                .is_cold_start
                .then(|| "One node has no edges, so the probability is that for a new node.".to_owned()),
        }
    }

    /// Returns a one-line summary of the strongest evidence. Attributes or recent events come first if they decided most
    /// of the score.
    pub fn summary(&self) -> String {
        let total_effect: f32 = self.factors.iter().map(|factor| factor.effect).sum();
        let reasons = self.attribute_reason.iter().chain(&self.time_reason);
        let mut parts = Vec::from_iter(reasons.map(|reason| (reason.effect, reason.name.clone())));
        if parts.is_empty() || !self.evidence.is_empty() {
            parts.insert(0, (total_effect - parts.iter().map(|part| part.0).sum::<f32>(), self.summarise_paths()));
        }
        parts.sort_by(|left, right| right.0.total_cmp(&left.0));
        Vec::from_iter(parts.into_iter().map(|(_, text)| text)).join("; ")
    }

    fn summarise_paths(&self) -> String {
        const MAX_LISTED_NEIGHBOURS: usize = 3;
        let Some(strongest) = self.evidence.first() else {
            return self.impossible_reason.clone().unwrap_or_else(|| {
                format!(
                    "no particular evidence; the endpoints have {} and {} neighbours",
                    self.source.degree, self.target.degree
                )
            });
        };
        let format_evidence = |max_count| {
            let same_kind = self.evidence.iter().filter(|evidence| evidence.kind == strongest.kind);
            let labels = Vec::from_iter(same_kind.take(max_count).map(NamedEvidence::label));
            labels.join(if labels.iter().any(|label| label.contains(',')) { " / " } else { ", " })
        };
        let suffix = match self.shared_neighbours {
            0 => String::new(),
            1 => "; 1 shared neighbour".to_owned(),
            count => format!("; {count} shared neighbours"),
        };
        match (strongest.kind, self.shared_neighbours) {
            (EvidenceKind::SharedNeighbour, 1) if !strongest.edges.is_empty() => strongest.describe(),
            (EvidenceKind::SharedNeighbour, _) if !strongest.edges.is_empty() && strongest.strength >= 0.0 => {
                strongest.describe() + &suffix
            }
            (EvidenceKind::SharedNeighbour, 1) => format!("both link to {}", format_evidence(MAX_LISTED_NEIGHBOURS)),
            (EvidenceKind::SharedNeighbour, count) if strongest.strength < 0.0 => {
                format!("{count} shared neighbours, none of which raises the score")
            }
            (EvidenceKind::SharedNeighbour, count) => {
                format!("{count} shared neighbours, led by {}", format_evidence(MAX_LISTED_NEIGHBOURS))
            }
            (EvidenceKind::DirectEdge | EvidenceKind::Path, _) => strongest.describe() + &suffix,
            (EvidenceKind::SimilarNodes, _) => format!("related neighbours {}{suffix}", format_evidence(2)),
        }
    }
}
