//! Compares a stack with each heuristic on validation pairs, and moves it towards one that is significantly better.

use pairlink_numeric::{Moments, select_top_k};

use super::stacking::{BASE_INPUT, FIRST_HEURISTIC, INPUT_COUNT, Stack, StackInput};

/// The length of the recommendation lists whose recall is compared.
const LIST_LENGTH: usize = 10;
/// A heuristic that leads by more than this many standard errors is significantly better.
const MAX_Z_SCORE: f64 = 1.5;
/// The lower bound of a standard error, so that a negligible lead is never significant.
const MIN_STANDARD_ERROR: f64 = 0.001;
/// The fractions of a heuristic that are tried in a mixture, in this order.
const MIXING_FRACTIONS: [f32; 7] = [0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.999];

/// The out-of-fold inputs of the validation pairs on which stacks are compared.
pub struct Benchmark {
    pub positives: Vec<StackInput>,
    pub negatives: Vec<StackInput>,
    /// The retrieved candidates of some queries, each with whether it is a validation link.
    pub candidate_lists: Vec<Vec<(StackInput, bool)>>,
}

/// The terms whose means are a stack's metrics, kept for paired comparisons.
struct MetricTerms {
    /// DeLong's placement values of the positives and of the negatives. The mean of either is the AUC.
    placements: [Vec<f64>; 2],
    /// The recall of each candidate list.
    recalls: Vec<f64>,
}

/// Returns, for each of `scores`, the fraction of `other_scores` below it. Ties count half.
fn compute_placements(scores: &[f32], other_scores: &[f32]) -> Vec<f64> {
    let mut sorted = other_scores.to_vec();
    sorted.sort_unstable_by(f32::total_cmp);
    let count_below =
        |score| sorted.partition_point(|&other| other < score) + sorted.partition_point(|&other| other <= score);
    scores.iter().map(|&score| count_below(score) as f64 / (2 * sorted.len()).max(1) as f64).collect()
}

impl MetricTerms {
    /// Returns the larger of the z-scores by which `other` leads in AUC and in recall.
    fn compute_deficit(&self, other: &Self) -> f64 {
        let compare_terms = |terms: &[f64], other_terms: &[f64]| {
            let Moments { mean, variance } =
                Moments::new(terms.iter().zip(other_terms).map(|(term, other)| other - term));
            (mean, variance / terms.len().max(1) as f64)
        };
        let [positives, negatives] =
            [0, 1].map(|class| compare_terms(&self.placements[class], &other.placements[class]));
        let leads = [(positives.0, positives.1 + negatives.1), compare_terms(&self.recalls, &other.recalls)];
        leads
            .into_iter()
            .map(|(lead, variance)| lead / variance.sqrt().max(MIN_STANDARD_ERROR))
            .fold(f64::MIN, f64::max)
    }
}

impl Benchmark {
    fn evaluate(&self, stack: &Stack) -> MetricTerms {
        let [positives, negatives] = [&self.positives, &self.negatives]
            .map(|inputs| Vec::from_iter(inputs.iter().map(|input| stack.score(input))));
        let negative_placements = compute_placements(&negatives, &positives).into_iter().map(|fraction| 1.0 - fraction);
        let compute_recall = |candidates: &Vec<(StackInput, bool)>| {
            let top = select_top_k(candidates.iter().map(|(input, _)| stack.score(input)).enumerate(), LIST_LENGTH);
            let link_count = candidates.iter().filter(|candidate| candidate.1).count();
            top.iter().filter(|&&(index, _)| candidates[index].1).count() as f64
                / link_count.clamp(1, LIST_LENGTH) as f64
        };
        MetricTerms {
            placements: [compute_placements(&positives, &negatives), negative_placements.collect()],
            recalls: self.candidate_lists.iter().map(compute_recall).collect(),
        }
    }

    /// Returns `stack` with `fraction` of its standard deviation replaced by the input at `index`.
    fn mix_input(&self, stack: &Stack, index: usize, fraction: f32) -> Stack {
        let [stack_deviation, input_deviation] = [*stack, Stack::from_input(index)].map(|stack| {
            Moments::new(self.positives.iter().map(|input| f64::from(stack.score(input)))).variance.sqrt().max(0.1)
                as f32
        });
        let mut weights = stack.weights.map(|weight| (1.0 - fraction) * weight);
        weights[index] += fraction * stack_deviation / input_deviation;
        Stack { weights, bias: stack.bias, base_override: None }
    }

    /// Returns whether the base score leads every heuristic in AUC and recall, and `stack` is significantly better in
    /// neither. The stack would then add only variance and scoring time.
    pub fn is_base_sufficient(&self, stack: &Stack) -> bool {
        let base_terms = self.evaluate(&Stack::from_input(BASE_INPUT));
        let compute_deficit = |other: &Stack| base_terms.compute_deficit(&self.evaluate(other));
        compute_deficit(stack) <= MAX_Z_SCORE
            && (FIRST_HEURISTIC..INPUT_COUNT).all(|index| compute_deficit(&Stack::from_input(index)) <= 0.0)
    }

    /// Returns `stack` if no heuristic is significantly better in AUC or recall. Otherwise returns its mixture with
    /// the smallest fraction of one heuristic for which that holds, or else the mixture with the smallest deficit.
    pub fn correct_stack(&self, stack: Stack) -> Stack {
        let heuristics = FIRST_HEURISTIC..INPUT_COUNT;
        let baselines = Vec::from_iter(heuristics.clone().map(|index| self.evaluate(&Stack::from_input(index))));
        let attach_deficit = |stack: Stack| {
            let terms = self.evaluate(&stack);
            (stack, baselines.iter().map(|baseline| terms.compute_deficit(baseline)).fold(f64::MIN, f64::max))
        };
        let mut selected = attach_deficit(stack);
        for fraction in MIXING_FRACTIONS {
            if selected.1 <= MAX_Z_SCORE {
                break;
            }
            let mixtures = heuristics.clone().map(|index| attach_deficit(self.mix_input(&stack, index, fraction)));
            selected = mixtures.fold(selected, |best, next| if next.1 < best.1 { next } else { best });
        }
        selected.0
    }
}

#[cfg(test)]
mod tests {
    use pairlink_core::Run;
    use rand::RngExt;

    use super::*;

    /// Creates uniform noise, to which links add `shifts[0]` in the base score and `shifts[1]` in the first heuristic.
    fn create_benchmark(pair_shifts: [f32; 2], list_shifts: [f32; 2]) -> Benchmark {
        let mut rng = Run::new(0).rng("test", 0, 0);
        let mut sample_input = |is_link: bool, shifts: [f32; 2]| {
            let mut input: StackInput = std::array::from_fn(|_| rng.random());
            input[BASE_INPUT] += shifts[0] * f32::from(is_link);
            input[FIRST_HEURISTIC] += shifts[1] * f32::from(is_link);
            input
        };
        let [positives, negatives] =
            [true, false].map(|is_link| (0..500).map(|_| sample_input(is_link, pair_shifts)).collect());
        let create_list = |_| (0..48).map(|index| (sample_input(index == 20, list_shifts), index == 20)).collect();
        Benchmark { positives, negatives, candidate_lists: (0..300).map(create_list).collect() }
    }

    #[test]
    fn stack_that_leads_every_heuristic_is_unchanged() {
        let stack = Stack::from_input(BASE_INPUT);
        assert_eq!(create_benchmark([0.6, 0.3], [0.6, 0.3]).correct_stack(stack), stack);
    }

    #[test]
    fn base_score_is_sufficient_only_if_it_trails_neither_a_heuristic_nor_the_stack() {
        let base = Stack::from_input(BASE_INPUT);
        let benchmark = create_benchmark([0.4, 0.3], [0.4, 0.3]);
        assert!(benchmark.is_base_sufficient(&base));
        assert!(!benchmark.is_base_sufficient(&benchmark.mix_input(&base, FIRST_HEURISTIC, 0.5)));
        assert!(!create_benchmark([0.4, 0.3], [0.2, 0.4]).is_base_sufficient(&base));
    }

    #[test]
    fn stack_that_trails_a_heuristic_in_auc_or_in_recall_is_corrected() {
        for (pair_shifts, list_shifts) in [([-0.2, 0.5], [0.5, 0.5]), ([0.5, 0.5], [0.0, 0.5])] {
            let benchmark = create_benchmark(pair_shifts, list_shifts);
            let compute_metrics = |stack: Stack| {
                let MetricTerms { placements: [placements, _], recalls } = benchmark.evaluate(&stack);
                [placements, recalls].map(|terms| Moments::new(terms.into_iter()).mean)
            };
            let [auc, recall] = compute_metrics(benchmark.correct_stack(Stack::from_input(BASE_INPUT)));
            // Uniform scores shifted by 0.5 have an AUC of 7/8, and are among the best 10 of 48 in 71% of the lists.
            assert!(auc > 0.84 && recall > 0.63, "AUC {auc}, recall {recall}");
        }
    }
}
