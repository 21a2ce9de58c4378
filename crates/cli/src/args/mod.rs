//! The groups of flags that several commands share.

mod calibration;
mod method;
mod model;
mod pairs;
mod read;
mod run;
mod split;
mod text_model;

pub use calibration::CalibrationArgs;
pub use method::{MethodArgs, SettingArgs, parse_value_list};
pub use model::ModelArgs;
pub use pairs::PairArgs;
pub use read::ReadArgs;
pub use run::RunArgs;
pub use split::{HoldOutArgs, SplitArgs};
pub use text_model::TextModelArgs;
