#![doc = include_str!("../README.md")]

mod compgcn;
mod gae;
mod gatne;
mod gtn;
mod model;
mod negatives;
mod samples;
mod sparse;
mod training;
mod watch_your_step;

pub use compgcn::{CompGcn, Composition};
pub use gae::Gae;
pub use gatne::{GatneScoring, GatneT};
pub use gtn::{Gtn, GtnModel};
pub use model::DotModel;
pub use pairlink_core as core;
pub use pairlink_graph as graph;
pub use watch_your_step::WatchYourStep;
