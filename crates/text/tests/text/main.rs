//! The tests of the sentence encoder, in one binary.

mod errors;
mod hub;
mod pretrained;
mod reference;
mod tiny_model;
mod vectors;

// The command line's tests also compile `tiny_model`, and reach this crate through the facade.
use pairlink_text as text;
