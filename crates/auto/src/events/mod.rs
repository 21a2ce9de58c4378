//! Features of a pair from the events before a time, and the ranker of the next event.

mod activity;
mod examples;
mod features;
mod history;
mod ranker;
mod reasons;
mod relations;
mod settings;

pub use features::{SourceContext, list_feature_names};
pub use history::History;
pub use ranker::EventRanker;
pub use reasons::describe_recent_events;
pub use settings::EventSettings;
