//! Calibration on simulated samples whose true probabilities are known.

use pairlink_core::Run;
use rand::RngExt;

use super::*;

/// Simulates pairs with uniform scores, of which the unlabelled ones are missing links with `get_probability(score)`.
fn simulate_pairs(get_probability: impl Fn(f32) -> f64, missing_per_link: f64, seed: u64) -> Vec<Observation> {
    let mut rng = Run::new(seed).rng("test", 0, 0);
    let sample_pair = |_| {
        let score = rng.random_range(-8.0..4.0);
        let probability = get_probability(score);
        Observation { score, is_link: rng.random_bool(probability / (probability + missing_per_link)), weight: 1.0 }
    };
    (0..200_000).map(sample_pair).collect()
}

fn fit_sample(observations: Vec<Observation>, missing_per_link: f64) -> RankCalibration {
    let missing_fraction = missing_per_link / (1000.0 + missing_per_link);
    let link_counts = LinkCounts { known: 1000, validation: 1, implied: 0, missing_fraction };
    let fitted = RankCalibration::fit(&[CalibrationSample::from_observations(observations)], link_counts).unwrap();
    assert!(fitted.calibration.is_valid());
    fitted
}

fn compute_logistic(score: f32) -> f64 {
    compute_sigmoid(score.into())
}

#[test]
fn recovers_a_logistic_curve_for_any_ratio_of_missing_to_validation_links() {
    for missing_per_link in [0.3, 1.0, 6.0] {
        let calibration =
            fit_sample(simulate_pairs(compute_logistic, missing_per_link, 1), missing_per_link).calibration;
        for score in [-6.0, -3.0, -1.0, 0.0, 1.5, 3.0] {
            let actual = calibration.probability(score);
            let expected = compute_logistic(score);
            assert!((actual - expected).abs() < 0.05_f64.min(0.4 * expected), "{missing_per_link}, {score}: {actual}");
        }
    }
}

#[test]
fn top_score_on_plateau_is_not_overestimated() {
    let get_probability = |score: f32| 0.27 * compute_logistic(4.0 * (score - 2.0));
    let fit_top = |seed| fit_sample(simulate_pairs(get_probability, 1.0, seed), 1.0).calibration.probability(4.0);
    let errors = Vec::from_iter((0..8).map(|seed| fit_top(seed) - 0.27));
    assert!(errors.iter().sum::<f64>().abs() / 8.0 < 0.05 && errors.iter().all(|&error| error < 0.13), "{errors:?}");
}

#[test]
fn change_point_is_not_smoothed() {
    let get_probability = |score: f32| if score > 3.9 { 0.95 } else { 0.001 };
    let calibration = fit_sample(simulate_pairs(get_probability, 1.0, 1), 1.0).calibration;
    assert!(calibration.probability(3.902) > 0.8 && calibration.probability(3.898) < 0.01);
}

#[test]
fn undersampled_top_ranks_do_not_saturate_probability() {
    // There are three unlabelled pairs for each link at every score. Every link is sampled, and one other pair in 300.
    let create_observation = |rank: usize, is_link, weight| Observation { score: -(rank as f32), is_link, weight };
    let unlabelled = (1..100).map(|count| create_observation(100 * count, false, 300.0));
    let observations = Vec::from_iter((0..10_000).map(|rank| create_observation(rank, true, 1.0)).chain(unlabelled));
    let top = fit_sample(observations, 1.0).calibration.probability(0.0);
    assert!((top - 1.0 / 3.0).abs() < 0.15, "{top}");
}

#[test]
fn invalid_inputs_are_rejected() {
    let counts = LinkCounts { known: 10, validation: 2, implied: 0, missing_fraction: 0.1 };
    let create_samples =
        |score, weight| [CalibrationSample::from_observations(vec![Observation { score, is_link: true, weight }])];
    let valid_samples = create_samples(1.0, 1.0);
    for (samples, counts, expected) in [
        (&[][..], counts, "too small"),
        (&create_samples(f32::NAN, 1.0), counts, "score: NaN"),
        (&create_samples(1.0, f64::INFINITY), counts, "weight: inf"),
        (&valid_samples, LinkCounts { validation: 0, ..counts }, "validation"),
        (&valid_samples, LinkCounts { implied: 3, ..counts }, "implied"),
        (&valid_samples, LinkCounts { missing_fraction: 1.0, ..counts }, "missing_fraction"),
    ] {
        let message = RankCalibration::fit(samples, counts).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn constant_score_gets_base_rate() {
    let create_observation = |index| Observation { score: 1.0, is_link: index < 1000, weight: 1.0 };
    let calibration = fit_sample((0..101_000).map(create_observation).collect(), 2.0).calibration;
    for probability in [0.0, 1.0, 2.0].map(|score| calibration.probability(score)) {
        assert!((probability - 0.02).abs() < 1e-4 && (calibration.base_rate() - 0.02).abs() < 1e-4, "{probability}");
    }
}

#[test]
fn transfer_corrects_inflated_scores_and_never_raises_a_probability() {
    let observations = simulate_pairs(compute_logistic, 1.0, 1);
    let fitted = fit_sample(observations.clone(), 1.0);
    let transfer_shifted = |shift: f32| {
        let unlabelled = observations.iter().filter(|observation| !observation.is_link);
        fitted.transfer(&CalibrationSample::from_observations(
            unlabelled.map(|observation| Observation { score: observation.score + shift, ..*observation }).collect(),
        ))
    };
    let inflated = transfer_shifted(2.0);
    let deflated = transfer_shifted(-2.0);
    for score in [-3.0, -1.0, 0.0, 1.5] {
        assert!((inflated.probability(score + 2.0) - compute_logistic(score)).abs() < 0.05, "{score}");
        assert!((deflated.probability(score) - compute_logistic(score)).abs() < 0.05, "{score}");
    }
}

#[test]
fn transfer_does_not_pool_the_best_pair_with_a_large_group_of_ties() {
    let create_observations =
        |score: f32, is_link: bool, count: usize| vec![Observation { score, is_link, weight: 1.0 }; count];
    let ties = create_observations(0.0, false, 5000);
    let hold_out = [create_observations(4.0, true, 40), create_observations(4.0, false, 3), ties.clone()].concat();
    let refitted = CalibrationSample::from_observations([create_observations(4.0, false, 2), ties].concat());
    let calibration = fit_sample(hold_out, 1.0).transfer(&refitted);
    assert!(calibration.probability(4.0) > 0.9 && calibration.probability(0.0) < 0.01, "{calibration:?}");
}
