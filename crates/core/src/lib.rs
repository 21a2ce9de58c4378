#![doc = include_str!("../README.md")]

mod atomic;
mod cancel;
mod device;
mod epoch_log;

mod error;
mod explanation;
mod file;
mod metapath;
mod method;
mod model;
mod progress;
mod query;
mod run;
mod scorer;
mod train_set;
mod training;
mod vectors;

pub use atomic::AtomicFile;
pub use cancel::CancellationToken;
pub use device::Device;
pub use epoch_log::EpochLog;
pub use error::{Error, Result};
pub use explanation::{Evidence, Explanation, Factor, Witness};
pub use file::{Element, FORMAT_VERSION, ModelReader, ModelWriter};
pub use metapath::{Direction, Hop, Metapath};
pub use method::{AnyMethod, LabelSupport, Method, Part, Resolver, Settings};
pub use model::Model;
pub use pairlink_graph as graph;
pub use progress::{Progress, Task};
pub use query::Query;
pub use run::{GradientSink, Rng, Run};
pub use scorer::{Cost, Scorer};
pub use train_set::TrainSet;
pub use training::{EarlyStopping, History, Learner, train};
pub use vectors::{VectorSource, Vectors};
