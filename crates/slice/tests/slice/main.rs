//! SLICE on small graphs whose structure is known.

mod attributes;
mod graphs;
mod layer;
mod model;
mod stages;
