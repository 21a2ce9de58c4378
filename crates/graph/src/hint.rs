//! References to options, which each interface renders in its own syntax.

use std::fmt;

/// An option that a [`Message`](crate::Message) refers to, usually one that would resolve an error.
///
/// It displays as the Rust API, such as `ReadOptions::weight = Column::Absent`. Other interfaces derive their syntax
/// from [`option`](Self::option) and [`value`](Self::value). Each crate defines the hints for its own options.
#[derive(Clone, Debug, PartialEq)]
pub struct Hint {
    /// The option's name in snake case, which is independent of the interface.
    pub option: &'static str,
    /// The option's value.
    pub value: HintValue,
    rust_syntax: &'static str,
}

/// The value of the option in a [`Hint`].
#[derive(Clone, Debug, PartialEq)]
pub enum HintValue {
    /// A value that the user must supply.
    Unspecified,
    /// A boolean option is set.
    Enabled,
    /// A boolean option is cleared, or a column is not read.
    Disabled,
    /// One of the option's named choices.
    Choice(&'static str),
    /// A number that the user supplied.
    Number(f64),
    /// Text that the user supplied.
    Text(String),
}

impl Hint {
    /// Creates a hint that displays as `rust_syntax`.
    pub const fn new(option: &'static str, value: HintValue, rust_syntax: &'static str) -> Self {
        Self { option, value, rust_syntax }
    }

    /// Returns the hint with `number` as its value.
    pub fn with_number(self, number: f64) -> Self {
        Self { value: HintValue::Number(number), ..self }
    }

    /// Returns the hint with `text` as its value.
    pub fn with_text(self, text: &str) -> Self {
        Self { value: HintValue::Text(text.to_owned()), ..self }
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            HintValue::Number(number) => write!(formatter, "`{} = {number}`", self.rust_syntax),
            HintValue::Text(text) => write!(formatter, "`{} = {text:?}`", self.rust_syntax),
            _ => write!(formatter, "`{}`", self.rust_syntax),
        }
    }
}

macro_rules! define_hints {
    ($($name:ident: $option:literal, $value:expr, $rust_syntax:literal;)*) => {
        /// The hints for reading a graph.
        impl Hint {
            $(
                #[doc = concat!("Refers to `", $rust_syntax, "`.")]
                pub const $name: Self = Self::new($option, $value, $rust_syntax);
            )*

            /// Every hint that this crate defines.
            pub const READ_OPTIONS: &[Self] = &[$(Self::$name),*];
        }
    };
}

define_hints! {
    FORMAT: "format", HintValue::Unspecified, "ReadOptions::format";
    DELIMITED_FORMAT: "format", HintValue::Choice("delimited"), "ReadOptions::format = Some(Format::Delimited)";
    MATRIX_FORMAT: "format", HintValue::Choice("matrix"), "ReadOptions::format = Some(Format::Matrix)";
    ADJLIST_FORMAT: "format", HintValue::Choice("adjlist"), "ReadOptions::format = Some(Format::AdjacencyList)";
    DELIMITER: "delimiter", HintValue::Unspecified, "ReadOptions::delimiter";
    HEADER: "header", HintValue::Enabled, "ReadOptions::header = Some(true)";
    NO_HEADER: "header", HintValue::Disabled, "ReadOptions::header = Some(false)";
    SKIP_ROWS: "skip_rows", HintValue::Unspecified, "ReadOptions::skip_rows";
    COMMENTS: "comments", HintValue::Enabled, "ReadOptions::comments = Some(true)";
    NO_COMMENTS: "comments", HintValue::Disabled, "ReadOptions::comments = Some(false)";
    ENCODING: "encoding", HintValue::Unspecified, "ReadOptions::encoding";
    SOURCE: "source", HintValue::Unspecified, "ReadOptions::source";
    TARGET: "target", HintValue::Unspecified, "ReadOptions::target";
    RELATION_COLUMN: "relation_column", HintValue::Unspecified, "ReadOptions::relation";
    WEIGHT: "weight", HintValue::Unspecified, "ReadOptions::weight";
    NO_WEIGHT: "weight", HintValue::Disabled, "ReadOptions::weight = Column::Absent";
    RATING: "rating", HintValue::Unspecified, "ReadOptions::rating";
    NO_RATING: "rating", HintValue::Disabled, "ReadOptions::rating = Column::Absent";
    MIN_RATING: "min_rating", HintValue::Unspecified, "ReadOptions::min_rating";
    TIME: "by_time", HintValue::Unspecified, "ReadOptions::time";
    NO_TIME: "by_time", HintValue::Disabled, "ReadOptions::time = Column::Absent";
    LABEL_COLUMN: "label_column", HintValue::Unspecified, "ReadOptions::label";
    NO_LABEL: "label_column", HintValue::Disabled, "ReadOptions::label = Column::Absent";
    DATE_ORDER: "date_order", HintValue::Unspecified, "ReadOptions::date_order";
    DAY_FIRST: "date_order", HintValue::Choice("dmy"), "ReadOptions::date_order = Some(DateOrder::DayFirst)";
    MONTH_FIRST: "date_order", HintValue::Choice("mdy"), "ReadOptions::date_order = Some(DateOrder::MonthFirst)";
    DIRECTED: "directed", HintValue::Enabled, "ReadOptions::direction = Direction::Directed";
    UNDIRECTED: "undirected", HintValue::Enabled, "ReadOptions::direction = Direction::Undirected";
    BIPARTITE: "bipartite", HintValue::Enabled, "ReadOptions::bipartite = true";
    SHARED_IDS: "shared_ids", HintValue::Enabled, "ReadOptions::shared_ids = true";
    NO_INFER_SIDES: "infer_sides", HintValue::Disabled, "ReadOptions::infer_sides = false";
    PPMI: "ppmi", HintValue::Unspecified, "Ppmi::min";
    SUBSAMPLE: "subsample", HintValue::Unspecified, "Ppmi::subsample";
    NODES: "nodes", HintValue::Unspecified, "ReadOptions::nodes";
    NODE_ID: "node_id", HintValue::Unspecified, "ReadOptions::node_id";
    NODE_TYPE: "node_type", HintValue::Unspecified, "ReadOptions::node_type";
    NODE_NAME: "node_name", HintValue::Unspecified, "ReadOptions::node_name";
    ATTRIBUTES: "attributes", HintValue::Unspecified, "ReadOptions::attributes";
    NO_ATTRIBUTES: "attributes", HintValue::Disabled, "ReadOptions::attributes = Some(vec![])";
    ATTRIBUTE_TYPE: "attribute_type", HintValue::Unspecified, "ReadOptions::attribute_types";
    DEFAULT_RELATION: "relation", HintValue::Unspecified, "ReadOptions::default_relation";
    SKIP_UNKNOWN: "skip_unknown", HintValue::Enabled, "ReadOptions::skip_unknown = true";
}
