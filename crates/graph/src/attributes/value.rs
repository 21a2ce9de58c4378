//! The value of one attribute for one node.

use std::ops::RangeInclusive;

use super::{AttributeType, Location};

/// The dates from 0001-01-01 to 9999-12-30, in seconds since 1970-01-01 UTC.
pub(crate) const DATE_RANGE: RangeInclusive<i64> = -62_135_596_800..=253_402_207_200;

/// The value of one attribute for one node.
///
/// A number converts to `Number`, a string or a `bool` to `Category`, strings to `Tags`, and `f32`s to `Vector`. It
/// displays as the cell that [`write_nodes`](crate::write::write_nodes) writes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum AttributeValue {
    /// A finite number.
    Number(f64),
    /// Seconds since 1970-01-01 UTC, within the years 1 to 9999.
    Date(i64),
    /// One token.
    Category(String),
    /// A set of tokens.
    Tags(Vec<String>),
    /// Free text.
    Text(String),
    /// A point on the Earth.
    Location(Location),
    /// A dense vector with finite components.
    Vector(Vec<f32>),
}

impl AttributeValue {
    /// Returns the type of the value.
    pub fn attribute_type(&self) -> AttributeType {
        match self {
            Self::Number(_) => AttributeType::Number,
            Self::Date(_) => AttributeType::Date,
            Self::Category(_) => AttributeType::Category,
            Self::Tags(_) => AttributeType::Tags,
            Self::Text(_) => AttributeType::Text,
            Self::Location(_) => AttributeType::Location,
            Self::Vector(_) => AttributeType::Vector,
        }
    }

    /// Returns what is wrong with the value, if it is outside the range of its type.
    pub(super) fn validate(&self) -> Result<(), String> {
        match self {
            Self::Number(number) if !number.is_finite() => Err(format!("the number {number} is not finite")),
            Self::Date(seconds) if !DATE_RANGE.contains(seconds) => {
                Err(format!("the date of {seconds} seconds since 1970 is outside the years 1 to 9999"))
            }
            Self::Location(location) if !location.is_valid() => Err(format!(
                "the latitude {} and longitude {} must be from -90 to 90 and from -180 to 360",
                location.latitude, location.longitude
            )),
            Self::Vector(vector) if vector.is_empty() => Err("the vector has no components".into()),
            Self::Vector(vector) if !vector.iter().all(|component| component.is_finite()) => {
                Err("the vector has a component that is not finite".into())
            }
            _ => Ok(()),
        }
    }
}

macro_rules! impl_from {
    ($($([$($generics:tt)*])? |$value:ident: $source:ty| $conversion:expr;)*) => {$(
        impl$(<$($generics)*>)? From<$source> for AttributeValue {
            fn from($value: $source) -> Self {
                $conversion
            }
        }
    )*};
}

impl_from! {
    |number: f64| Self::Number(number);
    |number: f32| Self::Number(number.into());
    |number: i32| Self::Number(number.into());
    |number: u32| Self::Number(number.into());
    |number: i64| Self::Number(number as f64);
    |number: u64| Self::Number(number as f64);
    |number: usize| Self::Number(number as f64);
    |flag: bool| Self::Category(flag.to_string());
    |token: &str| Self::Category(token.to_owned());
    |token: String| Self::Category(token);
    |tags: Vec<String>| Self::Tags(tags);
    |tags: Vec<&str>| tags.as_slice().into();
    |tags: &[&str]| Self::Tags(tags.iter().map(|&tag| tag.to_owned()).collect());
    [const N: usize] |tags: [&str; N]| tags.as_slice().into();
    |location: Location| Self::Location(location);
    |vector: Vec<f32>| Self::Vector(vector);
    |vector: &[f32]| Self::Vector(vector.to_vec());
    [const N: usize] |vector: [f32; N]| Self::Vector(vector.to_vec());
}
