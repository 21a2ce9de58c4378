//! The recency and the decayed counts of one stream of events.

/// The number of time scales. A further count does not decay.
pub const SCALE_COUNT: usize = 5;
const COUNTER_COUNT: usize = SCALE_COUNT + 1;

/// The number of halvings of each counter in one unit of time.
pub type DecayRates = [f32; COUNTER_COUNT];

/// Approximates `2^-exponent` for a non-negative `exponent` to within 0.02%. Unlike `exp2`, it vectorises.
#[inline(always)]
pub fn compute_decay(exponent: f32) -> f32 {
    const MAX_EXPONENT: f32 = 40.0;
    let exponent = if exponent < MAX_EXPONENT { exponent } else { MAX_EXPONENT };
    let whole = exponent as i32;
    let fraction = exponent - whole as f32;
    let mantissa = 1.0 + fraction * (-0.691_66 + fraction * (0.231_23 - fraction * 0.039_57));
    mantissa * f32::from_bits(((127 - whole) as u32) << 23)
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    /// The time of the last event. It is meaningless if there is none.
    pub last_time: i64,
    /// As of `last_time`.
    counts: [f32; COUNTER_COUNT],
    /// The time between the last two distinct timestamps.
    last_gap: f32,
    /// The time between the first and the last event.
    lifetime: f32,
}

impl Activity {
    pub const FEATURE_COUNT: usize = COUNTER_COUNT + 1;

    pub fn list_feature_names(prefix: &str) -> impl Iterator<Item = String> {
        let decayed_names = (1..=SCALE_COUNT).map(move |scale| format!("{prefix}_decayed_count_{scale}"));
        decayed_names.chain(["count", "age"].map(|name| format!("{prefix}_{name}")))
    }

    #[inline(always)]
    pub fn total(&self) -> f32 {
        self.counts[SCALE_COUNT]
    }

    /// Returns the time since the last event, or zero if there is none.
    #[inline(always)]
    pub fn get_age(&self, time: i64) -> f32 {
        if self.total() > 0.0 { time.saturating_sub(self.last_time) as f32 } else { 0.0 }
    }

    #[inline(always)]
    pub fn get_counts(&self, time: i64, rates: &DecayRates) -> [f32; COUNTER_COUNT] {
        let age = self.get_age(time);
        std::array::from_fn(|index| self.counts[index] * compute_decay(age * rates[index]))
    }

    #[inline(always)]
    pub fn add_event(&mut self, time: i64, rates: &DecayRates) {
        let gap = self.get_age(time);
        self.counts = self.get_counts(time, rates).map(|count| count + 1.0);
        self.last_time = time;
        self.last_gap = if gap > 0.0 { gap } else { self.last_gap };
        self.lifetime += gap;
    }

    /// Returns the counts, and one more than the age. Without events, the age is `max_age`.
    #[inline(always)]
    pub fn compute_features(&self, time: i64, rates: &DecayRates, max_age: f32) -> [f32; Self::FEATURE_COUNT] {
        /// A smaller count would only repeat the age.
        const MIN_COUNT: f32 = 1e-3;
        let counts = self.get_counts(time, rates).map(|count| (count - MIN_COUNT).max(0.0));
        let age = if self.total() > 0.0 { 1.0 + self.get_age(time) } else { max_age };
        std::array::from_fn(|index| if index < COUNTER_COUNT { counts[index] } else { age })
    }

    /// Returns the last gap, and the time since the first event.
    #[inline(always)]
    pub fn compute_intervals(&self, time: i64) -> [f32; 2] {
        [self.last_gap, self.lifetime + self.get_age(time)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_equal_the_sum_of_exact_decays() {
        let rates = [1.0, 0.3, 0.01, 0.001, 1e-5, 0.0];
        let times = [-50, -50, 0, 3, 700, 704];
        let mut activity = Activity::default();
        times.iter().for_each(|&time| activity.add_event(time, &rates));
        for (actual, rate) in activity.get_counts(706, &rates).into_iter().zip(rates) {
            let expected: f32 = times.iter().map(|&time| (-(706 - time) as f32 * rate).exp2()).sum();
            assert!((actual / expected - 1.0).abs() < 2e-3, "{actual} for {expected}");
        }
        assert_eq!(activity.compute_intervals(706), [4.0, 756.0]);
    }
}
