//! Selection of the edges to hold out.

use pairlink_core::{Error, Result, Run};
use pairlink_graph::{Graph, Pair, RelationId};
use petgraph::unionfind::UnionFind;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::{
    HeldOutEdges, RedundantRelation, Unit, by_time,
    held_out_edges::{Assignment, MAX_PART_COUNT},
    units::Units,
};

/// Which edges may be held out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Strategy {
    /// Any edges, sampled uniformly.
    #[default]
    Random,
    /// Any edges outside a random spanning forest, so that no component is disconnected. An edge at a leaf is never
    /// held out, which inflates the metrics of every method.
    KeepConnected,
    /// The latest edges. Edges with equal timestamps are in the same part, and every training edge, of any relation, is
    /// earlier than every held-out edge.
    ByTime,
}

impl Strategy {
    /// Returns the name of the strategy in settings and reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Random => "random",
            Self::KeepConnected => "keep-connected",
            Self::ByTime => "by-time",
        }
    }

    /// Returns `ByTime` if `graph` has timestamps, and otherwise `Random`.
    pub fn default_for(graph: &Graph) -> Self {
        if graph.has_timestamps() { Self::ByTime } else { Self::Random }
    }
}

/// The configuration of a hold-out. Fractions are of the [`Unit`]s under the held-out relations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HoldOut {
    /// Which edges may be held out.
    pub strategy: Strategy,
    /// The only relation whose edges are held out. The other relations remain as context, even between the nodes of a
    /// held-out edge, except for a [`RedundantRelation`].
    pub relation: Option<RelationId>,
    /// The group of edges that is held out together.
    pub unit: Unit,
}

impl HoldOut {
    /// Creates a hold-out of linked pairs, under every relation.
    pub fn new(strategy: Strategy) -> Self {
        Self { strategy, ..Self::default() }
    }

    /// Restricts the hold-out to `relation`, if it is `Some`.
    pub fn with_relation(self, relation: Option<RelationId>) -> Self {
        Self { relation, ..self }
    }

    /// Holds out one part for each of `fractions`. In a temporal hold-out, the last part is the latest.
    ///
    /// A positive fraction gets at least one unit, and at least one unit remains for training. If too few units are
    /// outside the spanning forest, the parts shrink in proportion. Takes linear time, plus a sort if the hold-out is
    /// temporal.
    ///
    /// # Errors
    ///
    /// Returns an error if `fractions` is empty, has more than 255 values, has a negative value or sums to 1 or more;
    /// if `relation` is not in `graph`; if `graph` has too few units or distinct timestamps for the parts; or if `run`
    /// is cancelled.
    pub fn select_edges(&self, graph: &Graph, fractions: &[f64], run: &Run) -> Result<HeldOutEdges> {
        Error::check_range("parts", fractions.len(), 1..=MAX_PART_COUNT)?;
        fractions.iter().try_for_each(|&fraction| Error::check_range("fraction", fraction, 0.0..=1.0))?;
        let total: f64 = fractions.iter().sum();
        if total >= 1.0 {
            return Err(Error::setting(
                "fraction",
                format!("the held-out fractions must add up to less than 1, not {total}"),
            ));
        }
        run.install(|| {
            let units = self.group_edges(graph)?;
            let redundant_relations = self.find_redundant_relations(graph);
            let part_count = fractions.iter().filter(|&&fraction| fraction > 0.0).count();
            if units.len() <= part_count {
                return Err(self.create_too_small_error(graph, units.len(), part_count + 1));
            }
            let assignments = if self.strategy == Strategy::ByTime {
                by_time::assign_edges(graph, &units, &compute_part_sizes(fractions, units.len(), units.len() - 1))?
            } else {
                let eligible_units = self.list_eligible_units(graph, &units, &redundant_relations, part_count, run)?;
                let sizes = compute_part_sizes(fractions, units.len(), eligible_units.len().min(units.len() - 1));
                assign_random_parts(&units, eligible_units, &sizes, run)
            };
            let is_temporal = self.strategy == Strategy::ByTime;
            let held_out = HeldOutEdges {
                graph: graph.clone(),
                assignments,
                part_count: fractions.len(),
                is_temporal,
                redundant_relations,
            };
            Ok(held_out.with_redundant_edges_removed())
        })
    }

    /// Selects disjoint folds, each to be held out alone with [`HeldOutEdges::build_fold_graph`].
    ///
    /// Each fold has `fraction` of the units, or an equal partition of the eligible units if that is less. No fold is
    /// empty, so a very small graph gets fewer than `fold_count`. Takes linear time.
    ///
    /// # Errors
    ///
    /// Returns an error if `fold_count` is not in `1..=255`, `fraction` is not strictly between 0 and 1, the strategy
    /// is `ByTime`, `relation` is not in `graph`, no edge can be held out, or `run` is cancelled.
    pub fn select_folds(&self, graph: &Graph, fold_count: usize, fraction: f64, run: &Run) -> Result<HeldOutEdges> {
        Error::check_range("fold_count", fold_count, 1..=MAX_PART_COUNT)?;
        if !(fraction > 0.0 && fraction < 1.0) {
            return Err(Error::setting("fraction", format!("must be above 0 and below 1, but is {fraction}")));
        } else if self.strategy == Strategy::ByTime {
            return Err(Error::setting("strategy", "folds are random or keep-connected, not by time"));
        }
        run.install(|| {
            let units = self.group_edges(graph)?;
            let redundant_relations = self.find_redundant_relations(graph);
            if units.len() < 2 {
                return Err(self.create_too_small_error(graph, units.len(), 2));
            }
            let eligible_units = self.list_eligible_units(graph, &units, &redundant_relations, 1, run)?;
            let part_count = fold_count.min(eligible_units.len());
            let sizes = compute_part_sizes(&vec![fraction; part_count], units.len(), eligible_units.len());
            let assignments = assign_random_parts(&units, eligible_units, &sizes, run);
            let held_out =
                HeldOutEdges { graph: graph.clone(), assignments, part_count, is_temporal: false, redundant_relations };
            Ok(held_out.with_redundant_edges_removed())
        })
    }

    /// Returns the fraction of the units whose first edge is at or after `cutoff`.
    pub(crate) fn compute_fraction_from(&self, graph: &Graph, cutoff: i64) -> Result<f64> {
        if self.strategy != Strategy::ByTime {
            return Err(Error::setting("cutoff", "it needs edges with times, and a hold-out by time"));
        }
        let first_times = by_time::compute_first_times(graph, &self.group_edges(graph)?)?;
        match first_times.iter().filter(|&&time| time >= cutoff).count() {
            0 => Err(Error::setting("cutoff", "no new link is at or after it, so there is nothing to test")),
            count if count == first_times.len() => {
                Err(Error::setting("cutoff", "no link is before it, so there is nothing to train on"))
            }
            count => Ok(count as f64 / first_times.len() as f64),
        }
    }

    fn group_edges(&self, graph: &Graph) -> Result<Units> {
        match self.relation {
            Some(id) if id.index() >= graph.schema().relations().len() => {
                Err(Error::setting("relation", format!("the graph has no relation with id {}", id.0)))
            }
            _ => Ok(Units::new(graph, self.relation, self.unit)),
        }
    }

    fn find_redundant_relations(&self, graph: &Graph) -> Vec<RedundantRelation> {
        self.relation.map(|predicted| RedundantRelation::find_all(graph, predicted)).unwrap_or_default()
    }

    fn create_too_small_error(&self, graph: &Graph, unit_count: usize, min_count: usize) -> Error {
        let name = |id: RelationId| format!(" under the relation {:?}", graph.schema().relations()[id.index()].name);
        let qualifier = self.relation.map(name).unwrap_or_default();
        Error::Data(format!(
            "the graph is too small to split: it needs at least {min_count} linked pairs{qualifier}, and there \
             are {unit_count}"
        ))
    }

    /// Lists the units that may be held out. Returns an error if a spanning forest leaves fewer than `min_count`.
    fn list_eligible_units(
        &self,
        graph: &Graph,
        units: &Units,
        redundant_relations: &[RedundantRelation],
        min_count: usize,
        run: &Run,
    ) -> Result<Vec<u32>> {
        run.check_cancelled()?;
        if self.strategy != Strategy::KeepConnected {
            return Ok((0..units.len() as u32).collect());
        }
        let mut forest = UnionFind::<u32>::new(graph.node_count());
        // A redundant edge may be removed with a held-out edge, so connectivity must not depend on it.
        let is_removable = |pair: Pair| {
            let has_predicted_edge =
                |predicted| [pair, pair.reversed()].iter().any(|pair| graph.contains(pair.with_relation(predicted)));
            redundant_relations.iter().any(|redundant| redundant.relation == pair.relation)
                && self.relation.is_some_and(has_predicted_edge)
        };
        for (pair, _) in
            graph.pairs().zip(units.iter_unit_indices()).filter(|&(pair, unit)| unit.is_none() && !is_removable(pair))
        {
            forest.union(pair.source.0, pair.target.0);
        }
        let mut order: Vec<_> = units.endpoints.iter().copied().zip(0..).collect();
        order.shuffle(&mut run.rng("spanning forest", 0, 0));
        let cycle_edges = order.into_iter().filter(|&((source, target), _)| !forest.union(source.0, target.0));
        let eligible_units: Vec<u32> = cycle_edges.map(|(_, unit)| unit).collect();
        if eligible_units.len() < min_count {
            return Err(Error::Data(format!(
                "the graph is too small to split and keep connected: it needs {min_count} links outside a spanning \
                 forest, and there are {}; use a random split",
                eligible_units.len()
            )));
        }
        run.check_cancelled()?;
        Ok(eligible_units)
    }
}

/// Computes the number of units in each part: its fraction of `unit_count`, but at least 1, scaled down to a total of
/// at most `capacity`, which must be at least the number of positive `fractions`.
fn compute_part_sizes(fractions: &[f64], unit_count: usize, capacity: usize) -> Vec<usize> {
    let scale = (unit_count as f64).min(capacity as f64 / fractions.iter().sum::<f64>());
    let mut remaining_capacity = capacity;
    let mut remaining_part_count = fractions.iter().filter(|&&fraction| fraction > 0.0).count();
    let size = |&fraction: &f64| {
        if fraction == 0.0 {
            return 0;
        }
        remaining_part_count -= 1;
        let size = ((fraction * scale).round() as usize).clamp(1, remaining_capacity - remaining_part_count);
        remaining_capacity -= size;
        size
    };
    fractions.iter().map(size).collect()
}

/// Assigns each edge, by sampling parts of `sizes` from `eligible_units`.
fn assign_random_parts(units: &Units, mut eligible_units: Vec<u32>, sizes: &[usize], run: &Run) -> Vec<Assignment> {
    // Shuffles again, because the order from the spanning forest lists the units of dense regions first.
    let (sampled_units, _) = eligible_units.partial_shuffle(&mut run.rng("hold-out", 0, 0), sizes.iter().sum());
    let part_assignments =
        (0..=u8::MAX).zip(sizes).flat_map(|(part, &size)| std::iter::repeat_n(Assignment::Part(part), size));
    let mut unit_assignments = vec![Assignment::Training; units.len()];
    sampled_units.iter().zip(part_assignments).for_each(|(&unit, part)| unit_assignments[unit as usize] = part);
    units.iter_unit_indices().map(|unit| unit.map_or(Assignment::Training, |unit| unit_assignments[unit])).collect()
}
