//! SVG line charts: ROC curves, precision-recall curves and histograms of scores.

use askama::Template;
use pairlink_eval::CurvePoint;

use crate::report::{Metrics, ScoreDistribution};

/// The size of the plot area, in SVG user units.
const WIDTH: f64 = 240.0;
const HEIGHT: f64 = 190.0;
/// The number of series colours in the style sheet.
pub(super) const COLOUR_COUNT: usize = 7;

#[derive(Template)]
#[template(path = "chart.html")]
pub(super) struct Chart {
    title: String,
    x_axis: Axis,
    y_axis: Axis,
    series: Vec<Series>,
}

struct Axis {
    name: &'static str,
    ticks: Vec<Tick>,
}

struct Tick {
    /// The distance from the origin, in SVG user units.
    offset: f64,
    label: String,
}

struct Series {
    name: String,
    class: String,
    points: String,
}

impl Chart {
    /// Plots the ROC curves and the precision-recall curves of `methods`. The method at `baseline_index` is grey.
    pub fn plot_curves(methods: &[(&str, &Metrics)], baseline_index: usize) -> [Self; 2] {
        let create_series = |get_area: fn(&Metrics) -> f64, compute_points: fn(&[CurvePoint]) -> Vec<(f64, f64)>| {
            Vec::from_iter(methods.iter().enumerate().map(|(index, &(name, metrics))| {
                let class =
                    if index == baseline_index { "baseline".to_owned() } else { format!("c{}", index % COLOUR_COUNT) };
                Series::new(format!("{name} {:.3}", get_area(metrics)), class, compute_points(&metrics.curve))
            }))
        };
        [
            Self {
                title: "ROC curve, with AUC".to_owned(),
                x_axis: Axis::new("false positive rate", 0.0, 1.0, WIDTH),
                y_axis: Axis::new("true positive rate", 0.0, 1.0, HEIGHT),
                series: create_series(|metrics| metrics.quality.auc, compute_roc_points),
            },
            Self {
                title: "Precision and recall, with AP".to_owned(),
                x_axis: Axis::new("recall", 0.0, 1.0, WIDTH),
                y_axis: Axis::new("precision", 0.0, 1.0, HEIGHT),
                series: create_series(|metrics| metrics.quality.ap, compute_precision_recall_points),
            },
        ]
    }

    /// Plots the score histograms of `metrics`, preceded by those before contextual translation if it has any.
    pub fn plot_scores(title: &str, metrics: &Metrics) -> impl Iterator<Item = Self> + use<> {
        let before_translation = metrics.translation.as_ref().map(|effect| {
            Self::plot_histograms(
                &format!("{title}, before translation (AUC {:.3})", effect.auc_before),
                &effect.before,
            )
        });
        before_translation.into_iter().chain([Self::plot_histograms(title, &metrics.distribution)])
    }

    fn plot_histograms(title: &str, distribution: &ScoreDistribution) -> Self {
        let max_fraction = distribution.positives.iter().chain(&distribution.negatives).copied().fold(0.1, f64::max);
        let y_max = (max_fraction * 10.0 - 1e-9).ceil() / 10.0;
        let create_series = |name: &str, class: &str, fractions: &[f64]| {
            let steps = fractions.iter().enumerate().flat_map(|(bin, fraction)| {
                [bin, bin + 1].map(|boundary| (boundary as f64 / fractions.len() as f64, fraction / y_max))
            });
            Series::new(name.to_owned(), class.to_owned(), [(0.0, 0.0)].into_iter().chain(steps).chain([(1.0, 0.0)]))
        };
        Self {
            title: title.to_owned(),
            x_axis: Axis::new("score", distribution.low, distribution.high, WIDTH),
            y_axis: Axis::new("fraction of pairs", 0.0, y_max, HEIGHT),
            series: vec![
                create_series("held-out edges", "area c0", &distribution.positives),
                create_series("negatives", "area c1", &distribution.negatives),
            ],
        }
    }
}

fn compute_roc_points(curve: &[CurvePoint]) -> Vec<(f64, f64)> {
    [(0.0, 0.0)].into_iter().chain(curve.iter().map(|point| (point.false_positive_rate, point.recall))).collect()
}

/// Returns a step function whose area is the average precision. Linear interpolation would overstate it.
fn compute_precision_recall_points(curve: &[CurvePoint]) -> Vec<(f64, f64)> {
    let previous_recalls = [0.0].into_iter().chain(curve.iter().map(|point| point.recall));
    previous_recalls
        .zip(curve)
        .flat_map(|(previous_recall, point)| [(previous_recall, point.precision), (point.recall, point.precision)])
        .collect()
}

impl Axis {
    /// Creates an axis of `length` SVG user units from `low` to `high`, with up to six ticks at round numbers.
    fn new(name: &'static str, low: f64, high: f64, length: f64) -> Self {
        let min_step = (high - low) / 5.0;
        let magnitude = 10f64.powf(min_step.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .into_iter()
            .map(|digit| digit * magnitude)
            .find(|&step| step >= min_step * 0.999)
            .unwrap_or(10.0 * magnitude);
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        let values = (0..6).map(|index| ((low / step).ceil() + f64::from(index)) * step + 0.0);
        let ticks = values.filter(|&value| value <= high + step * 1e-6).map(|value| {
            let label = if value != 0.0 && (decimals > 3 || step >= 1e5) {
                format!("{value:.1e}")
            } else {
                format!("{value:.0$}", decimals.min(3))
            };
            Tick { offset: ((value - low) / (high - low) * length).round(), label }
        });
        Self { name, ticks: ticks.collect() }
    }
}

impl Series {
    /// Creates a polyline through `points`, whose coordinates are in `[0, 1]`.
    fn new(name: String, class: String, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut points =
            Vec::from_iter(points.into_iter().map(|(x, y)| format!("{:.1},{:.1}", x * WIDTH, (1.0 - y) * HEIGHT)));
        points.dedup();
        Self { name, class, points: points.join(" ") }
    }
}
