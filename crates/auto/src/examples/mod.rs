//! The ranker's training data.

mod edges;
mod fold_sampler;
mod folds;
mod hidden_nodes;
mod labels;
mod periods;
mod pools;
mod query_lists;
mod validation;
mod verified_negatives;

pub use edges::{sample_edge_examples, sample_validation_fold, select_validation_fold};
pub use hidden_nodes::sample_cold_start_examples;
pub use labels::sample_label_examples;
use pairlink_graph::Pair;
pub use periods::Periods;
pub use query_lists::QUERY_LIST_LENGTH;
pub use validation::ValidationData;

/// The number of random negatives of each fold from which the Shapley baseline is computed.
const BASELINE_ROWS_PER_FOLD: usize = 256;

/// The supervision of one example.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub is_link: bool,
    /// The importance-weighting term that the loss adds to the ranker's output: the logarithm of the ratio of the
    /// sampling rates of positives and negatives like this example.
    pub offset: f32,
}

impl Target {
    /// A negative that fills a list, and has no effect on the loss.
    pub const PADDING: Self = Self { is_link: false, offset: -40.0 };

    /// Creates a target without importance weighting.
    pub fn new(is_link: bool) -> Self {
        Self { is_link, offset: 0.0 }
    }
}

#[derive(Clone, Default)]
pub struct Examples {
    pub feature_count: usize,
    /// For each held-out link, the number of links that the training graph is also missing, which are false negatives.
    pub missing_per_held_out: f32,
    /// The features in row-major order.
    pub values: Vec<f32>,
    pub targets: Vec<Target>,
    /// The pair of each example. Only the validation examples need it, and [`append`](Self::append) drops it.
    pub pairs: Vec<Pair>,
    /// If set, the examples are lists of this length that each start with their link, and the loss includes their softmax.
    pub list_length: Option<usize>,
    /// Further lists, to which only the softmax loss applies.
    pub query_lists: Option<Box<Examples>>,
    /// The features of some random negatives.
    pub baseline_rows: Vec<Vec<f32>>,
}

impl Examples {
    pub fn len(&self) -> usize {
        self.targets.len()
    }

    #[inline]
    pub fn get_row(&self, index: usize) -> &[f32] {
        &self.values[index * self.feature_count..][..self.feature_count]
    }

    /// Returns the constant output that approximately minimises the loss.
    pub fn compute_base_logit(&self) -> f32 {
        let positive_count = self.targets.iter().filter(|target| target.is_link).count() as f32;
        let offsets = self.targets.iter().map(|target| target.offset).filter(|&offset| offset > Target::PADDING.offset);
        let mean_offset = offsets.map(f64::from).sum::<f64>() / self.len() as f64;
        ((positive_count + 1.0) / (self.len() as f32 - positive_count + 1.0)).ln() - mean_offset as f32
    }

    fn append(&mut self, mut other: Self) {
        self.feature_count = other.feature_count;
        self.values.append(&mut other.values);
        self.targets.append(&mut other.targets);
        self.baseline_rows.append(&mut other.baseline_rows);
        match (&mut self.query_lists, other.query_lists) {
            (Some(lists), Some(other_lists)) => lists.append(*other_lists),
            (lists, other_lists) => *lists = lists.take().or(other_lists),
        }
    }
}
