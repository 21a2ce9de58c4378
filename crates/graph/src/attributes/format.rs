//! Attribute values as text that the readers parse back exactly.

use std::fmt::{self, Write};

use super::AttributeValue;

impl fmt::Display for AttributeValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(formatter, "{number}"),
            Self::Date(seconds) => write_date(formatter, *seconds),
            Self::Category(text) | Self::Text(text) => formatter.write_str(text),
            Self::Tags(tags) => {
                let is_plain = |tag: &String| !tag.contains('|') && !tag.starts_with('[') && tag.trim() == tag;
                if tags.iter().all(is_plain) {
                    formatter.write_str(&tags.join("|"))
                } else {
                    write!(formatter, "[{}]", Vec::from_iter(tags.iter().map(|tag| quote_item(tag))).join(","))
                }
            }
            Self::Location(location) => write!(formatter, "POINT({} {})", location.longitude, location.latitude),
            Self::Vector(vector) => {
                formatter.write_char('[')?;
                for (index, component) in vector.iter().enumerate() {
                    write!(formatter, "{}{component}", if index > 0 { "," } else { "" })?;
                }
                formatter.write_char(']')
            }
        }
    }
}

/// Quotes an item of a list in brackets.
pub(crate) fn quote_item(item: &str) -> String {
    format!("\"{}\"", item.replace('\\', "\\\\").replace('"', "\\\""))
}

/// Writes ISO 8601, by Hinnant's `civil_from_days`, because the date library is compiled only for the readers.
fn write_date(output: &mut impl Write, seconds: i64) -> fmt::Result {
    let days = seconds.div_euclid(86_400) + 719_468;
    let day_of_era = days.rem_euclid(146_097);
    let year_of_era = (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
    let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
    let month_from_march = (5 * day_of_year + 2) / 153;
    let day = day_of_year - (153 * month_from_march + 2) / 5 + 1;
    let month = (month_from_march + 2) % 12 + 1;
    let year = 400 * days.div_euclid(146_097) + year_of_era + i64::from(month <= 2);
    write!(output, "{year:04}-{month:02}-{day:02}")?;
    match seconds.rem_euclid(86_400) {
        0 => Ok(()),
        time => write!(output, "T{:02}:{:02}:{:02}Z", time / 3600, time / 60 % 60, time % 60),
    }
}
