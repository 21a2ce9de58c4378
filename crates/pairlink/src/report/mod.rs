//! Evaluation of predictors on held-out edges, and the reports built on it.

mod cold_start;
mod compare;
mod evaluate;
mod events;
mod forecast;
mod holdout;
mod holdout_text;
mod measurement;
mod metrics;
mod options;
mod predict;
mod statistics;
mod test_pairs;
mod text_table;
mod top_k;
mod trial;

pub use cold_start::ColdStartEvaluation;
pub use compare::{CompareOptions, Comparison, MethodResults, compare, compare_on_labels, compare_on_split};
pub use evaluate::{Evaluation, MetricRow};
pub use forecast::{ForecastEvaluation, ForecastMetrics};
pub use holdout::HoldoutEvaluation;
pub use metrics::{Metrics, RelationMetrics, ScoreDistribution, TranslationEffect};
pub use options::EvaluateOptions;
pub use predict::{PredictOptions, Prediction, predict};
pub use statistics::SummaryStatistics;
pub use text_table::TextTable;
pub use top_k::TopKMetrics;
