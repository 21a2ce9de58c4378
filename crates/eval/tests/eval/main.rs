//! Splits and metrics, against brute force, hand calculations and scikit-learn.

// A link to the file in `pairlink-sample`, which `cargo package` turns into a copy.
mod graphs;
mod hold_out;
mod leaks;
mod metrics;
mod ranking;
mod recommendations;
mod split;
