//! The steps from a user's files and names to result tables, shared by the command line and the Python package.
//!
//! An interface parses its arguments, calls these functions and renders the results. They take the names of nodes,
//! relations and methods, and send what the user should know to a [`NoteSink`]. A program that already has a
//! [`Graph`](crate::graph::Graph) can call [`Predictor`](crate::Predictor) directly.
//!
//! | Module | Purpose |
//! |---|---|
//! | [`input`] | Reads graphs, labels and pairs, and resolves names |
//! | [`method`] | Creates methods by name, and loads models |
//! | [`text_model`] | Adds the vectors of a sentence encoder to a graph |
//! | [`time`] | Parses horizons and cutoffs, and fits a predictor for a horizon |
//! | [`train`] | Reads the training data and fits a predictor |
//! | [`query`] | Scores, evaluates, recommends and explains with a fitted predictor |
//! | [`update`] | Changes the graph of a fitted predictor |
//! | [`compare`] | Compares methods |
//! | [`tables`] | Converts results to rows and columns |
//!
//! ```
//! use pairlink::{
//!     FitOptions, Run, Settings,
//!     graph::read::Source,
//!     workflow::{Note, input::GraphSource, train::TrainArgs},
//! };
//!
//! let directory = tempfile::tempdir()?;
//! let path = directory.path().join("edges.tsv");
//! let rows = (0..40).flat_map(|node| [1, 2].map(|offset| format!("{node}\t{}\n", (node + offset) % 40)));
//! std::fs::write(&path, String::from_iter(rows))?;
//!
//! let arguments = TrainArgs {
//!     graph: GraphSource::from_file(&path, Default::default()),
//!     text_model: None,
//!     labels: None,
//!     valid: None,
//!     method: "jaccard",
//!     settings: &Settings::new(),
//!     relation: None,
//!     strategy: None,
//!     missing_fraction: FitOptions::DEFAULT_MISSING_FRACTION,
//!     horizon: None,
//!     cutoff: None,
//! };
//! let run = Run::new(0);
//! let predictor = arguments.prepare_job(&run, &|note: Note| eprintln!("{note:?}"))?.fit(&run)?;
//! assert_eq!(predictor.graph().node_count(), 40);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod compare;
pub(crate) mod graph_summary;
pub mod input;
pub mod method;
mod notes;
pub mod query;
mod split_checksums;
pub(crate) mod split_directory;
pub mod tables;
pub mod text_model;
pub mod time;
pub mod train;
pub mod update;

pub use notes::{Note, NoteSink};
