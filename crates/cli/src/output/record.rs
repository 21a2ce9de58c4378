//! A flat struct as a table of two columns, or as a JSON object.

use std::fmt;

use anyhow::Result;
use serde::{
    Deserializer, Serialize,
    de::{MapAccess, Visitor},
};
use serde_json::Value;

use super::{OutputFormat, Table};

impl OutputFormat {
    /// Prints each field with its value, under the names and in the order of the JSON output.
    pub fn print_record(self, value: &impl Serialize) -> Result<()> {
        if self == Self::Json {
            return super::print_json(value);
        }
        let mut table = Table::new(self, ["property", "value"]);
        for (name, value) in
            serde_json::Deserializer::from_str(&serde_json::to_string(value)?).deserialize_map(OrderedFieldVisitor)?
        {
            let text = value.as_array().map_or_else(|| format_value(&value), |items| format_names(items));
            table.write_row(&[name.into(), text.into()])?;
        }
        table.finish()
    }
}

/// Formats `value` as JSON, except that a string has no quotes.
pub fn format_value(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Lists the `name` of each of `items`, or the item itself if it has none.
fn format_names(items: &[Value]) -> String {
    let names = Vec::from_iter(items.iter().map(|item| format_value(item.get("name").unwrap_or(item))));
    if names.is_empty() { "none".into() } else { names.join(", ") }
}

/// Collects the fields of an object in their original order, which `Value` does not preserve.
struct OrderedFieldVisitor;

impl<'de> Visitor<'de> for OrderedFieldVisitor {
    type Value = Vec<(String, Value)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| fields.next_entry().transpose()).collect()
    }
}
