//! A smoothing spline for the log-odds that an unlabelled pair is a missing link, fitted by penalised likelihood.
//!
//! If each validation link represents `missing_per_link` missing links, then a bin whose unlabelled pairs are missing
//! links with probability `p` has `p / missing_per_link` validation links for each unlabelled pair.

use super::bins::{Bin, Counts};

/// The weights of the penalties on the squared first and second derivatives of the log-odds by bin position.
const SLOPE_PENALTY: f64 = 0.1;
const CURVATURE_PENALTY: f64 = 6.0;
/// A further slope penalty, which is divided by the effective sample size at higher scores. It flattens the top of the
/// curve, where a few pairs would otherwise decide the highest probability.
const TOP_SLOPE_PENALTY: f64 = 50.0;
/// The Jeffreys prior: half a missing link and half a non-link, divided among the bins.
const PRIOR_COUNT: f64 = 0.5;

/// The diagonal and the two superdiagonals of a symmetric pentadiagonal matrix, row by row.
type BandMatrix = Vec<[f64; 3]>;

pub(super) fn compute_sigmoid(log_odds: f64) -> f64 {
    (1.0 + (-log_odds).exp()).recip()
}

/// Fits the log-odds of each of `bins`, which must not be empty, by Fisher scoring.
pub(super) fn fit_log_odds(bins: &[Bin], missing_per_link: f64) -> Vec<f64> {
    const MAX_ITERATIONS: usize = 200;
    const TOLERANCE: f64 = 1e-6;
    let dispersions = Vec::from_iter((0..bins.len()).map(|index| estimate_dispersion(bins, index)));
    let penalty = build_penalty(bins, &dispersions);
    let prior_count = PRIOR_COUNT / bins.len() as f64;
    let mut log_odds = vec![0.0; bins.len()];
    for _ in 0..MAX_ITERATIONS {
        let mut matrix = penalty.clone();
        let mut working_response = Vec::with_capacity(bins.len());
        for (index, Bin { counts, .. }) in bins.iter().enumerate() {
            let probability = compute_sigmoid(log_odds[index]);
            let complement = compute_sigmoid(-log_odds[index]);
            let link_rate = probability / (probability + missing_per_link);
            let expected_links = counts.get_total() * link_rate;
            let gradient = (counts.links - expected_links) * complement / dispersions[index];
            // A positive gradient adds curvature, which dominates where `probability` saturates at 1.
            let information = expected_links * (1.0 - link_rate) * complement.powi(2) / dispersions[index]
                + gradient.max(0.0) * probability
                + 2.0 * prior_count * probability * complement;
            matrix[index][0] += information;
            working_response.push(information * log_odds[index] + gradient + prior_count * (complement - probability));
        }
        let target = solve_banded(matrix, working_response);
        let max_change = target.iter().zip(&log_odds).map(|(new, old)| (new - old).abs()).fold(0.0, f64::max);
        let step_size = max_change.recip().min(1.0);
        log_odds.iter_mut().zip(target).for_each(|(old, new)| *old += step_size * (new - *old));
        if max_change < TOLERANCE {
            break;
        }
    }
    log_odds
}

/// Estimates the dispersion of the bins around `index`. The window widens until it has both classes, since a bin that
/// sampled no pair of one class has no information on that class's weights.
fn estimate_dispersion(bins: &[Bin], index: usize) -> f64 {
    const MIN_RADIUS: usize = 3;
    let sum_window = |radius: usize| {
        let window = &bins[index.saturating_sub(radius)..bins.len().min(index + radius + 1)];
        window.iter().fold(Counts::default(), |sum, bin| sum + bin.counts)
    };
    let window = (MIN_RADIUS..bins.len()).map(sum_window).find(|counts| counts.has_both_classes());
    window.unwrap_or_else(|| sum_window(bins.len())).compute_dispersion()
}

/// Builds the quadratic form of both penalties, by finite differences.
fn build_penalty(bins: &[Bin], dispersions: &[f64]) -> BandMatrix {
    const MIN_SPACING: f64 = 0.01;
    let spacings =
        Vec::from_iter(bins.array_windows().map(|[left, right]| (right.position - left.position).max(MIN_SPACING)));
    let mut matrix = vec![[0.0; 3]; bins.len()];
    let mut add_square = |first_row: usize, coefficients: &[f64], weight: f64| {
        for (row, left) in coefficients.iter().enumerate() {
            for (offset, right) in coefficients[row..].iter().enumerate() {
                matrix[first_row + row][offset] += weight * left * right;
            }
        }
    };
    let mut effective_count = 1.0;
    for (index, spacing) in spacings.iter().enumerate() {
        effective_count += bins[index].counts.get_total() / dispersions[index];
        add_square(index, &[-1.0, 1.0], (SLOPE_PENALTY + TOP_SLOPE_PENALTY / effective_count) / spacing);
    }
    for (index, &[left, right]) in spacings.array_windows().enumerate() {
        let coefficients = [left.recip(), -left.recip() - right.recip(), right.recip()];
        add_square(index, &coefficients, CURVATURE_PENALTY / left.midpoint(right));
    }
    matrix
}

/// Solves `matrix * x = values` for a positive definite `matrix`, by Gaussian elimination within the band.
fn solve_banded(mut matrix: BandMatrix, mut values: Vec<f64>) -> Vec<f64> {
    let size = values.len();
    for row in 0..size {
        let pivot_row = matrix[row];
        for offset in 1..3.min(size - row) {
            let factor = pivot_row[offset] / pivot_row[0];
            matrix[row + offset]
                .iter_mut()
                .zip(&pivot_row[offset..])
                .for_each(|(entry, pivot)| *entry -= factor * pivot);
            values[row + offset] -= factor * values[row];
        }
    }
    for row in (0..size).rev() {
        let solved_sum: f64 = matrix[row][1..].iter().zip(&values[row + 1..]).map(|(entry, value)| entry * value).sum();
        values[row] = (values[row] - solved_sum) / matrix[row][0];
    }
    values
}
