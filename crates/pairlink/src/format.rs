//! Formatting of the numbers and phrases that all reports share.

/// Formats `fraction` as a percentage, with two significant digits near 0 and enough near 1 not to round up to 100%.
///
/// ```
/// use pairlink::format::format_percent;
///
/// assert_eq!([0.5, 0.0123, 0.000456, 0.0].map(format_percent), ["50%", "1.2%", "0.046%", "0%"]);
/// assert_eq!([0.99, 0.996, 0.9999, 1.0].map(format_percent), ["99%", "99.6%", "99.99%", "100%"]);
/// ```
pub fn format_percent(fraction: f64) -> String {
    const MAX_DECIMALS: f64 = 8.0;
    let value = 100.0 * fraction;
    let decimals = match value {
        99.5..100.0 => (-(2.0 * (100.0 - value)).log10()).floor() + 1.0,
        _ if value > 0.0 => 1.0 - value.log10().floor(),
        _ => 0.0,
    };
    format!("{value:.0$}%", decimals.clamp(0.0, MAX_DECIMALS) as usize)
}

/// Formats `count` followed by `noun`, in the plural unless `count` is 1: "1 edge", "2 edges".
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Returns a sentence that defines the probabilities of `predictor`. `base_rate` is the probability of a random pair:
/// [the predictor's](crate::Predictor::base_rate), or the prior that the probabilities were adjusted to.
pub fn describe_probability(predictor: &crate::Predictor, base_rate: f64) -> String {
    if let Some(horizon) = predictor.horizon() {
        let period = predictor.graph().format_duration(horizon);
        return format!(
            "probability is that of an event in the next {period}; for a random new pair it is {}",
            format_percent(base_rate)
        );
    }
    let event = match predictor.missing_fraction() {
        Some(fraction) => format!("a missing link, if {} of all links are missing", format_percent(fraction)),
        None => "a held-out edge".to_owned(),
    };
    format!("probability is that of being {event}; for a random pair it is {}", format_percent(base_rate))
}

/// Like [`describe_probability`], for the scores of [events](crate::Predictor::score_events).
pub fn describe_event_probability(base_rate: f64) -> String {
    format!(
        "each pair is scored from the events before its time; probability is that of its target, if its source has an \
         event then; for a random target it is {}",
        format_percent(base_rate)
    )
}
