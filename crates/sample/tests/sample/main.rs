//! The samplers, against brute force.

mod context;
mod graphs;
mod labels;
mod metapaths;
mod negatives;
mod paths;
mod walks;
