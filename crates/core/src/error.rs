//! The errors of training, scoring, saving and loading.

use std::{
    fmt::Display,
    io,
    ops::{Bound, RangeBounds},
    path::PathBuf,
};

use pairlink_graph::{Message, UnknownNameError, message};

use crate::Device;

/// The result type of Pairlink.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error in training, scoring, saving or loading.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A graph could not be built or read.
    #[error(transparent)]
    Graph(#[from] pairlink_graph::Error),
    /// The name of a node, method, setting or similar is unknown.
    #[error(transparent)]
    Unknown(#[from] UnknownNameError),
    /// A setting is out of range or has the wrong type.
    #[error("setting {name}: {problem}")]
    Setting {
        /// The setting's name.
        name: String,
        /// The invalid value and the requirement that it violates.
        problem: String,
    },
    /// The data is unsuitable for the operation, such as a graph that is too small to split.
    #[error("{0}")]
    Data(String),
    /// The method or the build does not support the operation.
    #[error("{0}")]
    Unsupported(String),
    /// A request that other options would make valid. The message has a hint for each of them.
    #[error("{0}")]
    InvalidOptions(Message),
    /// A GPU is absent, is not in this build, or cannot run the operation.
    #[error("{}", self.to_message())]
    Device {
        /// The requested device.
        device: Device,
        /// The cause, and a remedy that keeps this device.
        problem: String,
    },
    /// The training loss became infinite or NaN.
    #[error("{stage} diverged in epoch {epoch}: the loss is not finite; try a lower learning_rate")]
    Diverged {
        /// The name of the training stage.
        stage: String,
        /// The 1-based epoch.
        epoch: usize,
    },
    /// The run was cancelled.
    #[error("cancelled")]
    Cancelled,
    /// A file could not be read or written.
    #[error("{}: cannot read or write the file", path.display())]
    Io {
        /// The path of the file.
        path: PathBuf,
        /// The underlying error, which is also the [`source`](std::error::Error::source).
        #[source]
        cause: io::Error,
    },
    /// A model file whose parameters this release cannot use, although its graph and settings are readable.
    /// [`Method::load`](crate::Method::load) returns it to have the caller fit the model again.
    #[error("the saved model is outdated: {reason}")]
    OutdatedModel {
        /// What has changed since the file was written.
        reason: String,
    },
    /// A file is truncated, corrupt, or not a model file.
    #[error("{} is not a usable model file: {problem}", path.display())]
    InvalidModelFile {
        /// The path of the file.
        path: PathBuf,
        /// The reason why the file is invalid.
        problem: String,
    },
}

impl Device {
    /// Returns the error for a device whose backend is not in this build.
    pub fn create_missing_backend_error(self) -> Error {
        Error::Device {
            device: self,
            problem: format!("this build has no such backend; build with `--features {self}`"),
        }
    }
}

impl Error {
    /// Returns the message with its [hints](pairlink_graph::Hint). Unlike `Display`, it includes the text of the
    /// [`source`](std::error::Error::source).
    pub fn to_message(&self) -> Message {
        match self {
            Self::Graph(error) => error.to_message(),
            Self::InvalidOptions(message) => message.clone(),
            Self::Device { device, problem } => {
                message![format!("device {device}: {problem}, or use "), Device::CPU_HINT]
            }
            Self::Io { path, cause } => format!("{}: {cause}", path.display()).into(),
            _ => self.to_string().into(),
        }
    }

    /// Creates an [`Error::Setting`].
    pub fn setting(name: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::Setting { name: name.into(), problem: problem.into() }
    }

    /// Checks that `value` of the setting `name` is in `range`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Setting`] if `value` is outside `range`, or is NaN.
    pub fn check_range<T>(name: &str, value: T, range: impl RangeBounds<T>) -> Result<()>
    where
        T: PartialOrd + Display,
    {
        let format_problem = || format!("must be {}, but is {value}", format_range(&range));
        if range.contains(&value) { Ok(()) } else { Err(Self::setting(name, format_problem())) }
    }

    /// Returns a function that wraps an I/O error on `path`, for use with `map_err`.
    pub fn io(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}

fn format_range<T: Display>(range: &impl RangeBounds<T>) -> String {
    if let (Bound::Included(min), Bound::Included(max)) = (range.start_bound(), range.end_bound()) {
        return format!("from {min} to {max}");
    }
    let format_bound = |bound: Bound<&T>, closed: &str, open: &str| match bound {
        Bound::Included(limit) => Some(format!("{closed} {limit}")),
        Bound::Excluded(limit) => Some(format!("{open} {limit}")),
        Bound::Unbounded => None,
    };
    let bounds =
        [format_bound(range.start_bound(), "at least", "above"), format_bound(range.end_bound(), "at most", "below")];
    Vec::from_iter(bounds.into_iter().flatten()).join(" and ")
}
