//! The L3 score.

use pairlink_core::{Result, Run};
use serde::{Deserialize, Serialize};

use crate::{WalkModel, impl_untrained_method, walks::compute_l3_weight};

/// Walks of three edges, each weighted by one over the square root of the product of its inner nodes' degrees.
///
/// Kovács et al., 2019. It suits heterophilous graphs, such as protein interactions or users and items. Each anchor
/// takes time linear in the edges of its neighbours, excluding the graph's largest hubs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct L3 {}

impl_untrained_method!(
    L3,
    "l3",
    "Walks of three edges, each weighted by one over the root of its inner nodes' degrees.",
    WalkModel,
    WalkModel::new(None)
);

impl L3 {
    /// Returns the factor that an inner node of this `degree` contributes to a walk's weight.
    #[inline]
    pub fn compute_weight(degree: usize) -> f32 {
        compute_l3_weight(degree)
    }
}
