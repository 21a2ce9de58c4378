//! The part of the ranker that is learned from validation pairs.
//!
//! It is cross-fitted. A hash assigns every pair to one partition, and the network that scores a partition is fine-tuned
//! on the examples of the other partitions only. Validation links therefore score like any other missing link, and
//! probabilities can be calibrated on them.

use pairlink_core::{EarlyStopping, ModelReader, ModelWriter, Result, Run, train};
use pairlink_graph::Pair;
use pairlink_numeric::FeatureScaler;
use rayon::prelude::*;

use super::{
    Ranker,
    guard::Benchmark,
    stacking::{BASE_INPUT, BaseOverride, FINE_TUNED_INPUT, FIRST_HEURISTIC, Stack, StackInput},
    training::Training,
};
use crate::{
    examples::{Examples, ValidationData},
    features::{HEURISTIC_COUNT, HeuristicColumns},
};

const PARTITION_COUNT: usize = 4;
const EPOCH_COUNT: usize = 3;
const LEARNING_RATE: f32 = 0.004;

/// Returns the partition of `pair`, which depends on neither its direction nor its relation. Saved models depend on
/// this function.
fn get_partition(pair: Pair) -> usize {
    let (low, high) = pair.sorted_endpoints();
    let key = (u64::from(low.0) << 32 | u64::from(high.0)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((key ^ key >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93) >> 32) as usize % PARTITION_COUNT
}

#[derive(Debug)]
pub struct Adaptation {
    /// The fine-tuned network of each partition.
    networks: Vec<Vec<f32>>,
    heuristic_columns: HeuristicColumns,
    heuristic_scales: [FeatureScaler; HEURISTIC_COUNT],
    pub stack: Stack,
}

/// Returns, for each partition, a network of `base` that is fine-tuned on the `examples` of the other partitions.
fn fine_tune_networks(base: &Ranker, mut examples: Examples, run: &Run) -> Result<Vec<Vec<f32>>> {
    FeatureScaler::apply_to_rows(&base.scales, &mut examples.values);
    let fine_tune = |partition: usize| {
        let indices = (0..).zip(&examples.pairs).filter(|&(_, &pair)| get_partition(pair) != partition);
        let indices = indices.map(|(index, _)| index).collect();
        let networks = vec![base.networks[partition % base.networks.len()].clone()];
        let mut training = Training::from_weights(base.shape, &examples, indices, networks, EPOCH_COUNT, LEARNING_RATE);
        train("fine-tuning", &mut training, EarlyStopping { max_epochs: EPOCH_COUNT, patience: EPOCH_COUNT }, run)?;
        Ok(training.into_networks().remove(0))
    };
    (0..PARTITION_COUNT).into_par_iter().map(fine_tune).collect()
}

fn fit_heuristic_scales(examples: &Examples, heuristic_columns: &HeuristicColumns) -> [FeatureScaler; HEURISTIC_COUNT] {
    let compute_scores = |index| heuristic_columns.compute_scores(|column| examples.get_row(index)[column]);
    let scores = Vec::from_iter((0..examples.len()).map(compute_scores));
    std::array::from_fn(|heuristic| {
        let mut scale = FeatureScaler::fit(&Vec::from_iter(scores.iter().map(|scores| scores[heuristic])));
        // Clamping to the range of the examples would tie the highest scores.
        scale.extend_range(f32::MAX);
        scale
    })
}

impl Adaptation {
    /// Fine-tunes the networks of `base`, fits the stack to their out-of-fold scores, and checks it against the
    /// heuristics. Returns `None` if `base` needs no adaptation. Must be called on the thread pool of `run`.
    pub fn fit(base: &Ranker, data: &ValidationData, run: &Run) -> Result<Option<Self>> {
        let ValidationData { examples, has_verified_negatives, heuristic_columns, labelled_pairs, candidate_lists } =
            data;
        let adaptation = Self {
            networks: fine_tune_networks(base, examples.clone(), run)?,
            heuristic_columns: *heuristic_columns,
            heuristic_scales: fit_heuristic_scales(examples, heuristic_columns),
            stack: Stack::from_input(BASE_INPUT),
        };
        let compute_inputs = |examples| adaptation.compute_example_inputs(base, examples);
        let inputs = compute_inputs(examples);
        let mut stack = Stack::fit(&inputs, examples);
        stack.base_override = BaseOverride::fit(&stack, &inputs, examples);
        run.check_cancelled()?;
        // If no term helps significantly, the stack is constant, and the order of the base is still the best estimate.
        if inputs.iter().all(|input| stack.score(input) == stack.score(&inputs[0])) {
            stack = Stack::from_input(BASE_INPUT);
        }

        let compute_labelled_inputs = |examples| {
            let inputs = compute_inputs(examples);
            Vec::from_iter(inputs.into_iter().zip(examples.targets.iter().map(|target| target.is_link)))
        };
        let labelled_inputs = compute_labelled_inputs(labelled_pairs);
        let [positives, negatives] = [true, false]
            .map(|label| labelled_inputs.iter().filter(|entry| entry.1 == label).map(|entry| entry.0).collect());
        let candidate_lists = candidate_lists.par_iter().map(compute_labelled_inputs).collect();
        let benchmark = Benchmark { positives, negatives, candidate_lists };
        // Neither AUC nor recall is sensitive to the few highest negatives, which verified examples correct.
        Ok((*has_verified_negatives || !benchmark.is_base_sufficient(&stack))
            .then(|| Self { stack: benchmark.correct_stack(stack), ..adaptation }))
    }

    /// Computes the stack's input for each of `examples`, in parallel.
    fn compute_example_inputs(&self, base: &Ranker, examples: &Examples) -> Vec<StackInput> {
        const BATCH_SIZE: usize = 120;
        let batches =
            examples.values.par_chunks(BATCH_SIZE * examples.feature_count).zip(examples.pairs.par_chunks(BATCH_SIZE));
        let compute_batch = |(rows, pairs): (&[f32], &[Pair])| {
            let columns =
                (0..examples.feature_count).flat_map(|column| rows[column..].iter().step_by(examples.feature_count));
            self.compute_inputs(base, columns.copied().collect(), pairs)
        };
        batches.flat_map_iter(compute_batch).collect()
    }

    /// Computes the stack's input for each of `pairs`, whose unscaled features are `columns` in column-major order.
    pub fn compute_inputs(&self, base: &Ranker, mut columns: Vec<f32>, pairs: &[Pair]) -> Vec<StackInput> {
        let pair_count = pairs.len();
        let mut inputs = vec![StackInput::default(); pair_count];
        for (row, input) in inputs.iter_mut().enumerate() {
            let scores = self.heuristic_columns.compute_scores(|column| columns[column * pair_count + row]);
            for ((value, score), scale) in input[FIRST_HEURISTIC..].iter_mut().zip(scores).zip(&self.heuristic_scales) {
                *value = scale.apply(score);
            }
        }
        base.scale_columns(&mut columns);
        inputs
            .iter_mut()
            .zip(base.average_networks(&base.networks, &columns))
            .for_each(|(input, score)| input[BASE_INPUT] = score);
        let mut rows = Vec::new();
        let mut selected_columns = Vec::new();
        for (partition, network) in self.networks.chunks(1).enumerate() {
            rows.clear();
            rows.extend((0..pair_count).filter(|&row| get_partition(pairs[row]) == partition));
            selected_columns.clear();
            for column in columns.chunks_exact(pair_count.max(1)) {
                selected_columns.extend(rows.iter().map(|&row| column[row]));
            }
            rows.iter()
                .zip(base.average_networks(network, &selected_columns))
                .for_each(|(&row, score)| inputs[row][FINE_TUNED_INPUT] = score);
        }
        inputs
    }

    pub fn save(&self, file: &mut ModelWriter) -> Result<()> {
        file.put("networks", &[PARTITION_COUNT, self.networks[0].len()], &self.networks.concat());
        file.put_json("heuristic_scales", &self.heuristic_scales)?;
        file.put_json("stack", &self.stack)
    }

    /// Returns `None` if `file` has no adaptation. `weight_count` is that of one network.
    pub fn load(file: &ModelReader, weight_count: usize, column_names: &[String]) -> Result<Option<Self>> {
        if !file.contains_entry("stack") {
            return Ok(None);
        }
        let weights: Vec<f32> = file.get("networks", &[PARTITION_COUNT, weight_count])?;
        let networks = weights.chunks(weight_count).map(<[f32]>::to_vec).collect();
        Ok(Some(Self {
            networks,
            heuristic_columns: HeuristicColumns::new(column_names)?,
            heuristic_scales: file.get_json("heuristic_scales")?,
            stack: file.get_json("stack")?,
        }))
    }
}
