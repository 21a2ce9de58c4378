//! The training loop, runs, atomic files and the model file.

mod atomic;
mod attributes;
mod error;
mod file;
mod run;
mod training;
mod vectors;
