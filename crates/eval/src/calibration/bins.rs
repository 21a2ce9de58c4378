//! Grouping scored pairs into bins of adjacent scores, and finding the ranks at which the link rate drops abruptly.

use std::ops::{Add, Range, Sub};

use super::Observation;

/// The width of a cell and of a bin, on the scale of [`RankedSample::get_position`].
const CELL_WIDTH: f64 = 0.02;
const BIN_WIDTH: f64 = 0.2;
/// Added to each rank before its logarithm is taken, so that the first few ranks are not spread over a wide range.
const RANK_OFFSET: f64 = 30.0;

/// Sums of the weights, and of the squared weights, of some observations.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counts {
    pub links: f64,
    pub unlabelled: f64,
    link_squares: f64,
    unlabelled_squares: f64,
}

impl Counts {
    fn from_observation(&Observation { is_link, weight, .. }: &Observation) -> Self {
        match is_link {
            true => Self { links: weight, link_squares: weight * weight, ..Self::default() },
            false => Self { unlabelled: weight, unlabelled_squares: weight * weight, ..Self::default() },
        }
    }

    fn combine(self, other: Self, operation: fn(f64, f64) -> f64) -> Self {
        Self {
            links: operation(self.links, other.links),
            unlabelled: operation(self.unlabelled, other.unlabelled),
            link_squares: operation(self.link_squares, other.link_squares),
            unlabelled_squares: operation(self.unlabelled_squares, other.unlabelled_squares),
        }
    }

    pub fn get_total(self) -> f64 {
        self.links + self.unlabelled
    }

    pub fn has_both_classes(self) -> bool {
        self.links > 0.0 && self.unlabelled > 0.0
    }

    /// Returns the variance of the link rate, relative to that of unweighted independent observations.
    pub fn compute_dispersion(self) -> f64 {
        let Self { links, unlabelled, link_squares, unlabelled_squares } = self;
        let weighted_squares = match self.has_both_classes() {
            true => link_squares / links * unlabelled + unlabelled_squares / unlabelled * links,
            false => link_squares + unlabelled_squares,
        };
        // An undirected pair is observed from both endpoints, which adds one.
        weighted_squares / self.get_total() + 1.0
    }

    /// Returns the binomial log-likelihood at the observed link rate.
    fn compute_log_likelihood(self) -> f64 {
        let compute_term = |count: f64| if count > 0.0 { count * (count / self.get_total()).ln() } else { 0.0 };
        compute_term(self.links) + compute_term(self.unlabelled)
    }
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, |left, right| left + right)
    }
}

impl Sub for Counts {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, |left, right| left - right)
    }
}

/// Observations of adjacent scores. Equal scores are always in one bin.
pub(super) struct Bin {
    /// Indices of the observations.
    pub range: Range<usize>,
    pub counts: Counts,
    /// The [position](RankedSample::get_position) of the middle rank.
    pub position: f64,
}

/// Observations in descending order of score, in narrow cells. A cell boundary lies wherever a run of links ends.
pub(super) struct RankedSample {
    /// For each cell boundary: the number of observations before it, and their counts.
    boundaries: Vec<(usize, Counts)>,
    total_weight: f64,
}

impl RankedSample {
    /// `observations` must be in descending order of score, with positive weights.
    pub fn new(observations: &[Observation]) -> Self {
        let total_weight = observations.iter().map(|observation| observation.weight).sum();
        let mut sample = Self { boundaries: Vec::new(), total_weight };
        let mut index = 0;
        let mut cumulative = Counts::default();
        let mut cell_start = f64::NEG_INFINITY;
        let mut cell_has_links = false;
        for tied in observations.chunk_by(|left, right| left.score == right.score) {
            let next = tied.iter().map(Counts::from_observation).fold(cumulative, Add::add);
            let has_links = tied.iter().any(|observation| observation.is_link);
            if has_links != cell_has_links || sample.get_position(next.get_total()) - cell_start > CELL_WIDTH {
                sample.boundaries.push((index, cumulative));
                (cell_start, cell_has_links) = (sample.get_position(cumulative.get_total()), has_links);
            }
            (index, cumulative) = (index + tied.len(), next);
        }
        sample.boundaries.push((index, cumulative));
        sample
    }

    /// Returns the logit of `rank` as a fraction of all pairs, which expands both extremes of the ranking.
    fn get_position(&self, rank: f64) -> f64 {
        const BOTTOM_OFFSET_FRACTION: f64 = 0.05;
        ((rank + RANK_OFFSET) / (self.total_weight * (1.0 + BOTTOM_OFFSET_FRACTION) - rank)).ln()
    }

    fn get_rank(&self, boundary: usize) -> f64 {
        self.boundaries[boundary].1.get_total()
    }

    fn sum_counts(&self, cells: Range<usize>) -> Counts {
        self.boundaries[cells.end].1 - self.boundaries[cells.start].1
    }

    /// Returns the bins of each segment between two change points, in descending order of score (binary segmentation).
    pub fn split_segments(&self) -> Vec<Vec<Bin>> {
        let mut pending = Vec::from_iter(Some(0..self.boundaries.len() - 1));
        let mut segments = Vec::new();
        while let Some(cells) = pending.pop() {
            match self.find_change_point(cells.clone()) {
                Some(boundary) => pending.extend([boundary..cells.end, cells.start..boundary]),
                None => segments.push(self.merge_cells(cells)),
            }
        }
        segments
    }

    /// Finds the boundary inside `cells` with the most significant abrupt drop of the link odds, by a G-test on a
    /// window of ranks on either side. Returns `None` if there is no such drop.
    fn find_change_point(&self, cells: Range<usize>) -> Option<usize> {
        const WINDOW_FRACTION: f64 = 1.0 / 3.0;
        const MIN_WINDOW: f64 = 4.0;
        const MIN_ODDS_RATIO: f64 = 8.0;
        const MIN_G_STATISTIC: f64 = 25.0;
        let find_boundary = |rank: f64| self.boundaries.partition_point(|(_, counts)| counts.get_total() < rank);
        let test_boundary = |boundary: usize| {
            let rank = self.get_rank(boundary);
            let window = WINDOW_FRACTION * rank + MIN_WINDOW;
            let above = self.sum_counts(find_boundary(rank - window).clamp(cells.start, boundary - 1)..boundary);
            let below = self.sum_counts(boundary..find_boundary(rank + window).clamp(boundary + 1, cells.end));
            let pooled = above + below;
            let gain =
                above.compute_log_likelihood() + below.compute_log_likelihood() - pooled.compute_log_likelihood();
            let statistic = 2.0 * gain / pooled.compute_dispersion();
            let is_abrupt = above.links * below.unlabelled > MIN_ODDS_RATIO * below.links * above.unlabelled;
            (is_abrupt && statistic > MIN_G_STATISTIC).then_some((boundary, statistic))
        };
        let change_points = (cells.start + 1..cells.end).filter_map(test_boundary);
        change_points.max_by(|left, right| left.1.total_cmp(&right.1)).map(|(boundary, _)| boundary)
    }

    /// Merges consecutive cells into bins of at most `BIN_WIDTH`. A wider cell becomes a bin by itself.
    fn merge_cells(&self, cells: Range<usize>) -> Vec<Bin> {
        let get_position = |boundary: usize| self.get_position(self.get_rank(boundary));
        let mut bins = Vec::new();
        let mut start = cells.start;
        for end in cells.start + 1..=cells.end {
            if end == cells.end || get_position(end + 1) - get_position(start) > BIN_WIDTH {
                bins.push(Bin {
                    range: self.boundaries[start].0..self.boundaries[end].0,
                    counts: self.sum_counts(start..end),
                    position: self.get_position(self.get_rank(start).midpoint(self.get_rank(end))),
                });
                start = end;
            }
        }
        bins
    }
}
