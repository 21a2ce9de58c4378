//! End-to-end tests of the `pairlink` binary.

mod attributes;
mod completions;
mod devices;
mod embedding;
mod errors;
mod evaluation;
mod events;
mod graphs;
mod html_reports;
mod input;
#[cfg(unix)]
mod interrupts;
mod labels;
mod node_names;
#[cfg(unix)]
mod output_files;
mod probabilities;
mod questions;
mod scoring;
mod slice;
mod splitting;
mod test_directory;
mod text_model;
mod text_output;
#[cfg(feature = "text")]
#[allow(dead_code, reason = "these tests use a part of it")]
#[path = "../../../text/tests/text/tiny_model.rs"]
mod tiny_model;

#[cfg(feature = "text")]
use pairlink::text;
