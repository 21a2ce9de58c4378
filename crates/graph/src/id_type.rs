//! The data type of the caller's node ids, from which the names were formatted.

use std::{fmt::Display, str::FromStr};

use serde::{Deserialize, Serialize};

/// The data type of a column of ids. Names are always text; this type is what converts them back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the numeric types are those of Arrow and NumPy")]
pub enum IdType {
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float32,
    Float64,
    /// Python literals, such as the tuple `(0, 1)`, named by their source text. A name that is not a literal is text.
    Literal,
    /// Text, or a type that a later release added.
    #[default]
    #[serde(other)]
    Text,
}

impl IdType {
    pub(crate) fn is_number(self) -> bool {
        !matches!(self, Self::Text | Self::Literal)
    }

    /// Returns whether `name` is the exact representation of a value of this type, which `007` is not.
    pub(crate) fn can_represent(self, name: &str) -> bool {
        fn round_trips<T: FromStr + Display>(name: &str) -> bool {
            name.parse::<T>().is_ok_and(|value| value.to_string() == name)
        }
        match self {
            Self::Int8 => round_trips::<i8>(name),
            Self::Int16 => round_trips::<i16>(name),
            Self::Int32 => round_trips::<i32>(name),
            Self::Int64 => round_trips::<i64>(name),
            Self::UInt8 => round_trips::<u8>(name),
            Self::UInt16 => round_trips::<u16>(name),
            Self::UInt32 => round_trips::<u32>(name),
            Self::UInt64 => round_trips::<u64>(name),
            Self::Float32 => round_trips::<f32>(name),
            Self::Float64 => round_trips::<f64>(name),
            Self::Literal | Self::Text => true,
        }
    }
}
