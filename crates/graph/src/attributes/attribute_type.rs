//! The names of the attribute types.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::UnknownNameError;

/// The type of an attribute. It parses from, displays as and serializes to its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum AttributeType {
    /// A finite number.
    Number,
    /// A date or a timestamp.
    Date,
    /// One token, such as a country or a boolean.
    Category,
    /// A set of tokens.
    Tags,
    /// Free text.
    Text,
    /// A latitude with a longitude.
    Location,
    /// A dense vector.
    Vector,
}

impl AttributeType {
    const ALL: [Self; 7] =
        [Self::Number, Self::Date, Self::Category, Self::Tags, Self::Text, Self::Location, Self::Vector];

    /// Returns the name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Number => "number",
            Self::Date => "date",
            Self::Category => "category",
            Self::Tags => "tags",
            Self::Text => "text",
            Self::Location => "location",
            Self::Vector => "vector",
        }
    }

    pub(crate) fn find_by_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|candidate| candidate.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for AttributeType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for AttributeType {
    type Err = UnknownNameError;

    fn from_str(text: &str) -> Result<Self, UnknownNameError> {
        Self::find_by_name(text)
            .ok_or_else(|| UnknownNameError::with_suggestion("attribute type", text, Self::ALL.map(Self::name)))
    }
}
