use pairlink_core::Run;
use pairlink_eval::{Bootstrap, Curve, Quality, auc, average_precision};
use pairlink_graph::RelationId;
use proptest::{collection::vec, prelude::*, sample::select};

use crate::graphs::{create_pair, create_seeded_config};

/// Generates 500 pairs with 29 distinct scores. Their expected metrics are from scikit-learn 1.9.1.
fn generate_tied_sample() -> (Vec<f32>, Vec<bool>) {
    let score = |index: u32| ((index * 37) % 23 + if index.is_multiple_of(3) { 6 } else { 0 }) as f32 / 4.0 - 3.0;
    (0..500).map(|index| (score(index), index.is_multiple_of(3) != index.is_multiple_of(11))).unzip()
}

/// Generates scores with many ties, with at least one positive and one negative.
fn arbitrary_scored_pairs() -> impl Strategy<Value = (Vec<f32>, Vec<bool>)> {
    let special = select(&[f32::NEG_INFINITY, -1.5, -0.0, 0.0, 1e-40, 2.0, f32::MAX, f32::INFINITY]);
    vec((prop_oneof![special, -3.0..3.0f32], any::<bool>()), 2..40).prop_map(|mut scored| {
        (scored[0].1, scored[1].1) = (true, false);
        scored.into_iter().unzip()
    })
}

fn select_class_scores(scores: &[f32], labels: &[bool], class_label: bool) -> Vec<f32> {
    scores.iter().zip(labels).filter(|(_, label)| **label == class_label).map(|(&score, _)| score).collect()
}

#[track_caller]
pub fn assert_close(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-12, "{actual} is not {expected}");
}

#[test]
fn auc_and_ap_equal_scikit_learn_under_ties() {
    let (scores, labels) = generate_tied_sample();
    assert_close(auc(&scores, &labels).unwrap(), 0.6952319922409463);
    assert_close(average_precision(&scores, &labels).unwrap(), 0.5924181568063549);
}

#[test]
fn constant_scores_give_random_baseline_metrics() {
    let labels: Vec<_> = (0..10).map(|index| index == 0).collect();
    assert_close(auc(&[1.0; 10], &labels).unwrap(), 0.5);
    assert_close(average_precision(&[1.0; 10], &labels).unwrap(), 0.1);
}

#[test]
fn invalid_score_errors_name_the_cause() {
    let get_error_message = |scores: &[f32], labels: &[bool]| auc(scores, labels).unwrap_err().to_string();
    assert!(get_error_message(&[1.0, 2.0], &[true, true]).contains("is a negative"));
    assert!(get_error_message(&[], &[]).contains("is a positive"));
    assert!(get_error_message(&[1.0, f32::NAN], &[true, false]).contains("score 2 of 2 is not a number"));
    assert!(get_error_message(&[1.0], &[true, false]).contains("1 scores for 2 pairs"));
}

#[test]
fn threshold_metrics_equal_scikit_learn() {
    let (scores, labels) = generate_tied_sample();
    let curve = Curve::new(&scores, &labels).unwrap();
    let quality = curve.quality(1.0);
    assert_close(quality.f1, 0.5145888594164456);
    assert_close(quality.micro_f1, 0.634);
    assert_close(quality.precision, 0.49489795918367346);
    assert_close(quality.recall, 0.5359116022099447);
    assert_eq!(curve.best_threshold(), -1.5);
    assert_close(curve.quality(-1.5).f1, 0.5892255892255892);
    assert_eq!((curve.quality(99.0).precision, curve.quality(99.0).f1), (0.0, 0.0));
}

#[test]
fn curve_has_point_per_score_and_subsampling_keeps_extremes() {
    let curve = Curve::new(&[3.0, 2.0, 2.0, 1.0], &[true, true, false, false]).unwrap();
    let points = |max_count| {
        Vec::from_iter(
            curve
                .compute_points(max_count)
                .iter()
                .map(|point| (point.threshold, point.recall, point.false_positive_rate, point.precision)),
        )
    };
    assert_eq!(points(9), [(3.0, 0.5, 0.0, 1.0), (2.0, 1.0, 0.5, 2.0 / 3.0), (1.0, 1.0, 1.0, 0.5)]);
    assert_eq!(points(2), [(3.0, 0.5, 0.0, 1.0), (1.0, 1.0, 1.0, 0.5)]);
}

#[test]
fn metrics_are_computed_per_relation_with_both_classes() {
    let rows = [(0, true), (1, true), (0, false), (1, false), (2, true)];
    let pairs = rows.into_iter().map(|(id, label)| (create_pair(0, 1).with_relation(RelationId(id)), label)).collect();
    let actual = Quality::compute_by_relation(&[2.0, 3.0, 1.0, 4.0, 0.0], &pairs, 0.0).unwrap();
    assert_eq!(Vec::from_iter(actual.iter().map(|(id, quality)| (id.0, quality.auc))), [(0, 1.0), (1, 0.0)]);
}

/// The expected bounds are percentiles of scikit-learn's metrics on 5,000 stratified resamples from NumPy.
#[test]
fn intervals_agree_with_resampling_in_scikit_learn() {
    let (mut scores, labels) = generate_tied_sample();
    scores.iter_mut().enumerate().for_each(|(index, score)| *score += index as f32 / 4096.0);
    let curve = Curve::new(&scores, &labels).unwrap();
    let bootstrap = Bootstrap { resamples: 4000, confidence: 0.95 };
    let compute_intervals = |thread_count| {
        bootstrap.compute_intervals(&curve, 1.0, &Run::new(0).with_threads(thread_count).unwrap()).unwrap()
    };
    let actual = compute_intervals(1);
    let expected = [(0.6475, 0.742), (0.5412, 0.6639), (0.4591, 0.5707), (0.592, 0.676)];
    for (actual, (low, high)) in [actual.auc, actual.ap, actual.f1, actual.micro_f1].into_iter().zip(expected) {
        assert!((actual.low - low).abs() < 0.005 && (actual.high - high).abs() < 0.005, "{actual:?}");
    }
    assert_eq!(actual, compute_intervals(3));
}

#[test]
fn mean_interval_radius_is_about_two_standard_errors() {
    let bernoulli_values: Vec<_> = (0..400).map(|index| f64::from(index % 2)).collect();
    let actual =
        Bootstrap { resamples: 4000, confidence: 0.95 }.compute_mean_interval(&bernoulli_values, &Run::new(0)).unwrap();
    assert!((actual.low - 0.451).abs() < 0.005 && (actual.high - 0.549).abs() < 0.005, "{actual:?}");
    assert!(Bootstrap::default().compute_mean_interval(&[], &Run::new(0)).is_err());
}

proptest! {
    #![proptest_config(create_seeded_config())]

    #[test]
    fn auc_and_ap_equal_their_definitions((scores, labels) in arbitrary_scored_pairs()) {
        let positives = select_class_scores(&scores, &labels, true);
        let negatives = select_class_scores(&scores, &labels, false);
        let compare_scores =
            |positive: f32, negative: f32| if positive == negative { 0.5 } else { f64::from(positive > negative) };
        let wins: f64 = positives
            .iter()
            .flat_map(|&positive| negatives.iter().map(move |&negative| compare_scores(positive, negative)))
            .sum();
        assert_close(auc(&scores, &labels).unwrap(), wins / (positives.len() * negatives.len()) as f64);

        let count_at_least =
            |scores: &[f32], threshold: f32| scores.iter().filter(|&&score| score >= threshold).count() as f64;
        let precisions: f64 = positives
            .iter()
            .map(|&positive| count_at_least(&positives, positive) / count_at_least(&scores, positive))
            .sum();
        assert_close(average_precision(&scores, &labels).unwrap(), precisions / positives.len() as f64);
    }

    #[test]
    fn hits_count_positives_above_the_kth_negative((scores, labels) in arbitrary_scored_pairs(), k in 1..25usize) {
        let positives = select_class_scores(&scores, &labels, true);
        let mut negatives = select_class_scores(&scores, &labels, false);
        negatives.sort_by(|left, right| right.total_cmp(left));
        let hits =
            positives.iter().filter(|&score| negatives.get(k - 1).is_none_or(|threshold| score > threshold)).count();
        assert_close(Curve::new(&scores, &labels).unwrap().compute_hits_at(k), hits as f64 / positives.len() as f64);
    }

    #[test]
    fn best_threshold_maximises_f1((scores, labels) in arbitrary_scored_pairs()) {
        let positives = select_class_scores(&scores, &labels, true);
        let count_at_least =
            |scores: &[f32], threshold: f32| scores.iter().filter(|&&score| score >= threshold).count() as f64;
        let f1 = |&threshold: &f32| {
            2.0 * count_at_least(&positives, threshold) / (positives.len() as f64 + count_at_least(&scores, threshold))
        };
        let curve = Curve::new(&scores, &labels).unwrap();
        assert_close(curve.quality(curve.best_threshold()).f1, scores.iter().map(f1).fold(0.0, f64::max));
    }
}
