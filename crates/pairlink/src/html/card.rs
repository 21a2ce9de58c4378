//! The HTML card of one explanation: a drawing of its evidence, and a bar for each feature attribution.

use askama::Template;
use pairlink_graph::Graph;

use super::drawing::Drawing;
use crate::PairExplanation;

#[derive(Template)]
#[template(path = "card.html")]
pub(super) struct Card<'a> {
    pub explanation: &'a PairExplanation,
    drawing: Drawing,
    bars: Vec<Bar<'a>>,
    /// The position of a zero attribution, as a percentage of the track's width.
    zero_position: f32,
}

/// The bar of one attribution. `start` and `width` are percentages of the track's width.
struct Bar<'a> {
    name: &'a str,
    attribution: f32,
    start: f32,
    width: f32,
}

impl<'a> Card<'a> {
    pub fn new(graph: &Graph, explanation: &'a PairExplanation) -> Self {
        let attributions = explanation.factors.iter().map(|factor| factor.effect);
        let min_attribution = attributions.clone().fold(0.0, f32::min);
        let max_attribution = attributions.fold(0.0, f32::max);
        let scale = 100.0 / (max_attribution - min_attribution).max(1e-6);
        let bars = explanation.factors.iter().map(|factor| Bar {
            name: &factor.name,
            attribution: factor.effect,
            start: (factor.effect.min(0.0) - min_attribution) * scale,
            width: factor.effect.abs() * scale,
        });
        Self {
            explanation,
            drawing: Drawing::new(graph, explanation),
            bars: bars.collect(),
            zero_position: -min_attribution * scale,
        }
    }
}
