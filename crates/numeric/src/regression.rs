//! Logistic regression on a few inputs and their products.

use faer::{Mat, Side, linalg::solvers::Solve};

/// A model whose log-odds are a polynomial of degree two in `N` inputs.
#[derive(Clone, Debug)]
pub struct QuadraticClassifier<const N: usize> {
    coefficients: Vec<f64>,
}

/// Iterates over the constant, each of `inputs`, and each product of two of them.
fn iterate_terms(inputs: &[f32]) -> impl Iterator<Item = f64> {
    let get_factor = |index| inputs.get(index).map_or(1.0, |&input: &f32| f64::from(input));
    (0..=inputs.len()).flat_map(move |left| (0..=left).map(move |right| get_factor(left) * get_factor(right)))
}

impl<const N: usize> QuadraticClassifier<N> {
    /// Fits the labels of `examples` by Newton's method, with a standard normal prior on each coefficient. The inputs
    /// should therefore have a magnitude of about 1 to 10. Returns `None` if one is not finite, or far too large.
    pub fn fit(examples: &[([f32; N], bool)]) -> Option<Self> {
        const STEP_COUNT: usize = 12;
        let term_count = iterate_terms(&[0.0; N]).count();
        let mut model = Self { coefficients: vec![0.0; term_count] };
        for _ in 0..STEP_COUNT {
            let mut gradient = Mat::from_fn(term_count, 1, |row, _| model.coefficients[row]);
            let mut hessian = Mat::<f64>::identity(term_count, term_count);
            for (inputs, label) in examples {
                let terms = Vec::from_iter(iterate_terms(inputs));
                let add_terms = |sums: &mut [f64], factor: f64| {
                    sums.iter_mut().zip(&terms).for_each(|(sum, term)| *sum += factor * term);
                };
                let probability = (1.0 + (-model.compute_log_odds(inputs)).exp()).recip();
                add_terms(gradient.col_as_slice_mut(0), probability - f64::from(*label));
                for (column, term) in terms.iter().enumerate() {
                    add_terms(hessian.col_as_slice_mut(column), term * probability * (1.0 - probability));
                }
            }
            let step = hessian.llt(Side::Lower).ok()?.solve(gradient);
            model.coefficients.iter_mut().zip(step.col_as_slice(0)).for_each(|(value, change)| *value -= change);
        }
        Some(model)
    }

    /// Returns the log-odds that the label of `inputs` is `true`.
    pub fn compute_log_odds(&self, inputs: &[f32; N]) -> f64 {
        iterate_terms(inputs).zip(&self.coefficients).map(|(term, coefficient)| term * coefficient).sum()
    }
}

#[cfg(test)]
mod tests {
    use pairlink_core::Run;
    use rand::RngExt;

    use super::*;

    #[test]
    fn recovers_the_log_odds_from_collinear_inputs() {
        let compute_expected = |[x, y, _]: [f32; 3]| f64::from(1.0 - x + 0.5 * x * y - y * y);
        let mut rng = Run::new(0).rng("test", 0, 0);
        let examples = Vec::from_iter((0..20_000).map(|_| {
            let [x, y] = [(); 2].map(|()| rng.random_range(-3.0..3.0));
            ([x, y, x], rng.random_bool((1.0 + (-compute_expected([x, y, x])).exp()).recip()))
        }));
        let model = QuadraticClassifier::fit(&examples).unwrap();
        for inputs in [[0.0; 3], [1.0, -1.5, 1.0], [-2.0, 1.0, -2.0]] {
            assert!((model.compute_log_odds(&inputs) - compute_expected(inputs)).abs() < 0.25, "{inputs:?}");
        }
        assert!(QuadraticClassifier::fit(&[([f32::NAN], true)]).is_none());
    }
}
