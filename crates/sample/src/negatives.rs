//! Negative sampling.

mod degree_order;
mod distinct;
mod labels;
mod roles;

use std::{fmt, str::FromStr, sync::OnceLock};

use pairlink_core::{Error, Query, Result, Rng, TrainSet};
use pairlink_graph::{Csr, Endpoint, Graph, NodeId, Pair, RelationId, UnknownNameError};
use rand::{RngExt, seq::IndexedRandom};
use serde::{Deserialize, Serialize};

use self::{degree_order::DegreeOrder, labels::LabelNegativeSampler, roles::index_nodes_by_role};
use crate::Candidates;

/// The number of attempts before a strategy falls back on a less constrained one.
const MAX_ATTEMPTS: usize = 32;

/// A negative sampling strategy. If 32 attempts find no non-edge, it falls back as documented.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Negatives {
    /// Samples uniformly from the type-valid non-edges.
    #[default]
    Uniform,
    /// Replaces each endpoint by a node of the same type and a similar degree. The tolerance grows as attempts fail.
    /// Falls back on `Uniform`.
    DegreeMatched,
    /// Keeps one endpoint, and replaces the other by the last node of a random walk of two or three steps from it,
    /// unless that node is its neighbour. Falls back on `CorruptOneEnd`.
    Hard,
    /// Keeps one endpoint, and replaces the other by any node of a valid type. Falls back on `Uniform`.
    CorruptOneEnd,
    /// Keeps one endpoint, and replaces the other by a node that has that role in an edge of the relation. Falls back on
    /// `CorruptOneEnd`.
    SameRole,
    /// Uses `SameRole` for half of the samples, and `CorruptOneEnd` and `Uniform` for a quarter each.
    Mixed,
    /// `Mixed` on a graph with several relations of which one is directed, and otherwise `Uniform`. Most uniform pairs of
    /// such a graph have an endpoint that never has its role, so they teach a model little else.
    Auto,
    /// Keeps the source of an event, and replaces its target by one that the source had an earlier event with
    /// (Poursafaei et al., 2022). It applies only to the evaluation of events.
    Historical,
}

impl Negatives {
    /// Every fixed strategy for pairs without times.
    pub const ALL: [Self; 6] =
        [Self::Uniform, Self::DegreeMatched, Self::Hard, Self::CorruptOneEnd, Self::SameRole, Self::Mixed];

    /// Returns the name of the strategy in settings.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Uniform => "uniform",
            Self::DegreeMatched => "degree-matched",
            Self::Hard => "hard",
            Self::CorruptOneEnd => "corrupt-one-end",
            Self::SameRole => "same-role",
            Self::Mixed => "mixed",
            Self::Auto => "auto",
            Self::Historical => "historical",
        }
    }
}

impl fmt::Display for Negatives {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Negatives {
    type Err = UnknownNameError;

    fn from_str(name: &str) -> Result<Self, UnknownNameError> {
        let strategies = Self::ALL.into_iter().chain([Self::Auto, Self::Historical]);
        strategies.clone().find(|strategy| strategy.name() == name).ok_or_else(|| {
            UnknownNameError::with_suggestion("negative sampling strategy", name, strategies.map(Self::name))
        })
    }
}

/// The type-valid pairs of each relation, as disjoint blocks. At least a fifth of a relation's pairs of distinct nodes
/// are non-edges.
#[derive(Debug)]
pub struct UniformSpace<'a> {
    /// A partition of the nodes.
    pub classes: &'a Csr<NodeId>,
    /// For each relation, the indices in `classes` of the sources and of the targets of each block.
    pub blocks: Csr<[usize; 2]>,
}

/// Samples type-valid pairs that are not edges of a graph. Build it once and share it between threads.
///
/// Under a directed relation, the reverse of an edge is an ordinary non-edge. A sample takes a few edge lookups on
/// average, at any graph density.
#[derive(Debug)]
pub struct NegativeSampler {
    strategy: Negatives,
    candidates: Candidates,
    degree_order: OnceLock<DegreeOrder>,
    nodes_by_role: OnceLock<Csr<NodeId>>,
    /// For each relation: all its non-edges, listed on first use if they are at most a quarter of its edges.
    enumerated_non_edges: Vec<OnceLock<Vec<Pair>>>,
    /// `Some` only if the positives are labels.
    label_sampler: Option<LabelNegativeSampler>,
}

impl NegativeSampler {
    /// Creates a sampler for `graph`, in time linear in its size.
    ///
    /// # Errors
    ///
    /// Returns an error if no relation has a non-edge.
    pub fn new(graph: &Graph, strategy: Negatives) -> Result<Self> {
        if strategy == Negatives::Historical {
            let problem = "historical negatives apply only to test pairs with times, and a model with features of time";
            return Err(Error::setting("negatives", problem));
        }
        let schema = graph.schema();
        let strategy = match strategy {
            Negatives::Auto
                if schema.relations().len() > 1 && schema.has_directed_relations() && !schema.has_classes() =>
            {
                Negatives::Mixed
            }
            Negatives::Auto => Negatives::Uniform,
            fixed => fixed,
        };
        let candidates = Candidates::new(graph);
        let relations = graph.schema().relation_ids();
        if relations.clone().all(|relation| candidates.non_edge_count(relation) == 0) {
            return Err(Error::Data(format!(
                "there is no non-edge to sample: every possible link between the {} nodes is already an edge",
                graph.node_count()
            )));
        }
        let enumerated_non_edges = relations.map(|_| OnceLock::new()).collect();
        Ok(Self {
            strategy,
            candidates,
            degree_order: OnceLock::new(),
            nodes_by_role: OnceLock::new(),
            enumerated_non_edges,
            label_sampler: None,
        })
    }

    /// Creates the sampler of negatives for [`TrainSet::positives`]. It samples non-edges or, if `data` has labels,
    /// pairs that are not positive labels, whether or not an edge joins them.
    ///
    /// Each class uses its negative labels. If they are fewer than its positives, the difference is generated: half
    /// keep one endpoint of the positive, a quarter reverse it, and a quarter use `strategy`. With several classes, a
    /// third of all samples are the positive's nodes under another class, and the others are distributed uniformly over
    /// the classes, so that scores are comparable across classes.
    ///
    /// # Errors
    ///
    /// Returns an error if there is no negative to sample, or if a label's nodes or class are not in the graph.
    pub fn for_training(data: &TrainSet, strategy: Negatives) -> Result<Self> {
        let Some(labels) = data.labels else { return Self::new(data.graph, strategy) };
        let label_graph = data.graph.with_replaced_edges(labels.positives())?;
        let label_sampler = LabelNegativeSampler::new(&label_graph, labels, data.relation)?;
        Ok(Self { label_sampler: Some(label_sampler), ..Self::new(&label_graph, strategy)? })
    }

    /// Returns the index of the type-valid pairs.
    pub fn candidates(&self) -> &Candidates {
        &self.candidates
    }

    /// Returns the sample space if the sampler is equivalent to uniform rejection sampling, which a GPU can do itself.
    pub fn get_uniform_space(&self) -> Option<UniformSpace<'_>> {
        let relations = self.candidates.graph().schema().relation_ids();
        let is_uniform = self.strategy == Negatives::Uniform && self.label_sampler.is_none();
        (is_uniform && relations.clone().all(|relation| !self.candidates.is_dense(relation))).then(|| UniformSpace {
            classes: self.candidates.nodes_by_class(),
            blocks: relations.map(|relation| self.candidates.list_blocks(relation)).collect(),
        })
    }

    /// Samples a negative under the relation of `positive`, or returns `None` if that relation has no non-edge. For a
    /// label, the negative may have another class.
    ///
    /// # Panics
    ///
    /// May panic if the nodes or the relation of `positive` are not in the graph.
    #[inline]
    pub fn sample(&self, positive: Pair, rng: &mut Rng) -> Option<Pair> {
        match &self.label_sampler {
            Some(label_sampler) => label_sampler.sample(self, positive, rng),
            None => self.sample_by_strategy(positive, rng),
        }
    }

    #[inline]
    fn sample_by_strategy(&self, positive: Pair, rng: &mut Rng) -> Option<Pair> {
        let negative = match self.strategy {
            Negatives::Uniform | Negatives::Auto => None,
            Negatives::DegreeMatched => self.sample_degree_matched(positive, rng),
            Negatives::Hard => self.sample_hard(positive, rng).or_else(|| self.sample_corrupted(positive, rng)),
            Negatives::SameRole => self.sample_same_role(positive, rng),
            Negatives::Mixed => match rng.random_range(0..4) {
                0 => None,
                1 => self.sample_corrupted(positive, rng),
                _ => self.sample_same_role(positive, rng),
            },
            Negatives::CorruptOneEnd | Negatives::Historical => self.sample_corrupted(positive, rng),
        };
        negative.or_else(|| self.sample_uniform(positive.relation, rng))
    }

    #[inline]
    fn sample_uniform(&self, relation: RelationId, rng: &mut Rng) -> Option<Pair> {
        if self.candidates.is_dense(relation) {
            let enumerated_non_edges = self.enumerated_non_edges[relation.index()]
                .get_or_init(|| self.candidates.non_edges(relation).collect());
            return enumerated_non_edges.choose(rng).copied();
        }
        // At least a fifth of the pairs of distinct nodes are non-edges here, so few iterations are expected.
        loop {
            let pair = self.candidates.sample_pair(relation, rng)?;
            if pair.source != pair.target && !self.candidates.graph().contains(pair) {
                return Some(pair);
            }
        }
    }

    fn sample_degree_matched(&self, positive: Pair, rng: &mut Rng) -> Option<Pair> {
        const ATTEMPTS_PER_DOUBLING: usize = 3;
        let degree_order = self.degree_order.get_or_init(|| DegreeOrder::new(&self.candidates));
        self.find_negative(positive, |attempt| {
            let radius = 2 << (attempt / ATTEMPTS_PER_DOUBLING);
            let mut sample_similar =
                |node| degree_order.sample_similar(node, self.candidates.get_node_class(node), radius, rng);
            Some(Pair { source: sample_similar(positive.source), target: sample_similar(positive.target), ..positive })
        })
    }

    fn sample_hard(&self, positive: Pair, rng: &mut Rng) -> Option<Pair> {
        let graph = self.candidates.graph();
        self.find_negative(positive, |_| {
            let query = sample_query(positive, rng);
            let step_count = rng.random_range(2..=3);
            let last_node =
                (0..step_count).try_fold(query.node, |node, _| graph.neighbours(node).choose(rng).copied())?;
            (!graph.linked(query.node, last_node)).then(|| query.pair(last_node))
        })
    }

    fn sample_same_role(&self, positive: Pair, rng: &mut Rng) -> Option<Pair> {
        let graph = self.candidates.graph();
        let nodes_by_role = self.nodes_by_role.get_or_init(|| index_nodes_by_role(graph));
        let negative = self.find_negative(positive, |_| {
            let query = sample_query(positive, rng);
            let role = graph.schema().directed_relation_index(query.relation, query.endpoint.other());
            Some(query.pair(*nodes_by_role.row(role).choose(rng)?))
        });
        negative.or_else(|| self.sample_corrupted(positive, rng))
    }

    fn sample_corrupted(&self, positive: Pair, rng: &mut Rng) -> Option<Pair> {
        self.find_negative(positive, |_| {
            let query = sample_query(positive, rng);
            Some(query.pair(*self.candidates.get_candidates(query).choose(rng)?))
        })
    }

    fn find_negative(&self, positive: Pair, propose: impl FnMut(usize) -> Option<Pair>) -> Option<Pair> {
        let graph = self.candidates.graph();
        let is_negative = |&pair: &Pair| {
            pair.sorted_endpoints() != positive.sorted_endpoints() && graph.is_type_valid(pair) && !graph.contains(pair)
        };
        (0..MAX_ATTEMPTS).filter_map(propose).find(is_negative)
    }
}

fn sample_query(pair: Pair, rng: &mut Rng) -> Query {
    Query::from_pair(pair, if rng.random() { Endpoint::Source } else { Endpoint::Target })
}
