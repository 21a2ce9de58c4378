//! Node attributes in a model file: a JSON list of columns, and a section of arrays for each.

use pairlink_graph::{
    Csr, NodeId,
    attributes::{
        Attribute, AttributeType, AttributeValues, Location, TextColumn, TextEncoding, TokenColumn, VectorColumn,
    },
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{ModelReader, ModelWriter};
use crate::{Error, Result};

const COLUMNS_ENTRY: &str = "attributes";
const MISSING_DATE: i64 = i64::MIN;
const MISSING_TOKEN: u32 = u32::MAX;

#[derive(Serialize, Deserialize)]
struct ColumnMetadata {
    name: String,
    #[serde(rename = "type")]
    attribute_type: AttributeType,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dimension: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text_encoding: Option<TextEncoding>,
}

fn format_section_name(column_index: usize) -> String {
    format!("{COLUMNS_ENTRY}/{column_index}")
}

/// Adds `attributes`, or no entry if there are none.
pub(super) fn write_attributes(file: &mut ModelWriter, attributes: &[Attribute]) -> Result<()> {
    let mut columns = Vec::new();
    for (index, attribute) in attributes.iter().enumerate() {
        let values = attribute.values();
        file.section(&format_section_name(index), |file| write_values(file, values))?;
        columns.push(ColumnMetadata {
            name: attribute.name().to_owned(),
            attribute_type: values.attribute_type(),
            dimension: values.dimension(),
            text_encoding: attribute.text_encoding().cloned(),
        });
    }
    if columns.is_empty() { Ok(()) } else { file.put_json(COLUMNS_ENTRY, &columns) }
}

fn write_values(file: &mut ModelWriter, values: &AttributeValues) -> Result<()> {
    match values {
        AttributeValues::Number(numbers) => {
            let values = numbers.iter().map(|number| number.unwrap_or(f64::NAN));
            if numbers.iter().flatten().all(|&number| f64::from(number as f32) == number) {
                file.put_list("float32", &Vec::from_iter(values.map(|number| number as f32)));
            } else {
                file.put_list("float64", &Vec::from_iter(values));
            }
        }
        AttributeValues::Date(dates) => {
            file.put_list("seconds", &Vec::from_iter(dates.iter().map(|date| date.unwrap_or(MISSING_DATE))))
        }
        AttributeValues::Category(column) => {
            write_tokens(file, column)?;
            file.put_list(
                "ids",
                &Vec::from_iter(column.rows().iter().map(|ids| *ids.first().unwrap_or(&MISSING_TOKEN))),
            );
        }
        AttributeValues::Tags(column) => {
            write_tokens(file, column)?;
            file.put_list("counts", &Vec::from_iter(column.rows().iter().map(|ids| ids.len() as u32)));
            file.put_list("ids", column.rows().items());
        }
        AttributeValues::Text(column) => write_strings(file, column.iter())?,
        AttributeValues::Location(locations) => {
            let get_degrees = |location: &Option<Location>| {
                location.map_or([f32::NAN; 2], |location| [location.latitude, location.longitude])
            };
            file.put("degrees", &[locations.len(), 2], &Vec::from_iter(locations.iter().flat_map(get_degrees)));
        }
        AttributeValues::Vector(column) => {
            let vectors = (0..values.len() as u32).map(|node| column.get(NodeId(node)));
            file.put_list("presence", &Vec::from_iter(vectors.map(|vector| u8::from(vector.is_some()))));
            file.put("components", &[values.len(), column.dimension()], column.components());
        }
        _ => return Err(Error::Data(format!("cannot save an attribute of the type {}", values.attribute_type()))),
    }
    Ok(())
}

fn write_tokens(file: &mut ModelWriter, column: &TokenColumn) -> Result<()> {
    write_strings(file, (0..column.token_count() as u32).map(|id| column.get_token(id)))
}

fn write_strings<'a>(file: &mut ModelWriter, strings: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
    let lengths = strings.clone().map(|string| u32::try_from(string.len())).collect::<Result<Vec<_>, _>>();
    file.put_list(
        "lengths",
        &lengths.map_err(|_| Error::Data("cannot save an attribute value of 4 GiB or more".into()))?,
    );
    file.put_list("text", String::from_iter(strings).as_bytes());
    Ok(())
}

/// Reads the attributes of a graph. `Graph::with_attributes` validates the ranges of their values.
pub(super) fn read_attributes(file: &ModelReader) -> Result<Vec<Attribute>> {
    let columns: Vec<ColumnMetadata> =
        if file.contains_entry(COLUMNS_ENTRY) { file.get_json(COLUMNS_ENTRY)? } else { Vec::new() };
    let read_column = |(index, column): (usize, ColumnMetadata)| match read_values(
        &file.section(&format_section_name(index)),
        &column,
    )? {
        Some(values) => Ok(Attribute::new(column.name, values).with_text_encoding(column.text_encoding)),
        None => Err(file.create_error(format!("the arrays of the attribute {:?} are inconsistent", column.name))),
    };
    Vec::from_par_iter(columns.into_par_iter().enumerate().map(read_column)).into_iter().collect()
}

/// Returns `None` if the arrays are inconsistent.
fn read_values(file: &ModelReader, column: &ColumnMetadata) -> Result<Option<AttributeValues>> {
    let to_number = |number: f64| Some(number).filter(|number| !number.is_nan());
    let read_tokens = |rows: Option<Csr<u32>>| -> Result<_> {
        Ok(read_strings(file)?.zip(rows).and_then(|(tokens, rows)| TokenColumn::from_parts(tokens.iter(), rows).ok()))
    };
    Ok(match column.attribute_type {
        AttributeType::Number if file.contains_entry("float32") => Some(AttributeValues::Number(
            file.get_list::<f32>("float32")?.into_iter().map(f64::from).map(to_number).collect(),
        )),
        AttributeType::Number => {
            Some(AttributeValues::Number(file.get_list("float64")?.into_iter().map(to_number).collect()))
        }
        AttributeType::Date => {
            let dates = file
                .get_list("seconds")?
                .into_iter()
                .map(|seconds| Some(seconds).filter(|&seconds| seconds != MISSING_DATE));
            Some(AttributeValues::Date(dates.collect()))
        }
        AttributeType::Category => {
            let rows = file.get_list("ids")?.into_iter().map(|id| Some(id).filter(|&id| id != MISSING_TOKEN));
            read_tokens(Some(rows.collect()))?.map(AttributeValues::Category)
        }
        AttributeType::Tags => {
            let ids = file.get_list::<u32>("ids")?;
            let mut remainder = &ids[..];
            let counts = file.get_list::<u32>("counts")?;
            let rows: Option<Csr<u32>> =
                counts.into_iter().map(|count| Some(remainder.split_off(..count as usize)?.iter().copied())).collect();
            read_tokens(rows.filter(|_| remainder.is_empty()))?.map(AttributeValues::Tags)
        }
        AttributeType::Text => read_strings(file)?.map(AttributeValues::Text),
        AttributeType::Location => {
            let degrees = file.get_list::<f32>("degrees")?;
            let (points, remainder) = degrees.as_chunks();
            let to_location =
                |&[latitude, longitude]: &[f32; 2]| (!latitude.is_nan()).then_some(Location { latitude, longitude });
            remainder.is_empty().then(|| AttributeValues::Location(points.iter().map(to_location).collect()))
        }
        AttributeType::Vector => {
            let presence = file.get_list("presence")?;
            let components = file.get_list("components")?;
            column
                .dimension
                .and_then(|dimension| build_vectors(dimension, &presence, &components))
                .map(AttributeValues::Vector)
        }
        _ => None,
    })
}

fn read_strings(file: &ModelReader) -> Result<Option<TextColumn>> {
    let Ok(text) = String::from_utf8(file.get_list("text")?) else { return Ok(None) };
    let mut remainder = &*text;
    let split_string = |length: u32| {
        let string;
        (string, remainder) = remainder.split_at_checked(length as usize)?;
        Some(string)
    };
    let strings: Option<TextColumn> = file.get_list("lengths")?.into_iter().map(split_string).collect();
    Ok(strings.filter(|_| remainder.is_empty()))
}

/// `components` has a vector for each node, which is zero where `presence` is.
fn build_vectors(dimension: usize, presence: &[u8], components: &[f32]) -> Option<VectorColumn> {
    if dimension == 0 || presence.len().checked_mul(dimension)? != components.len() {
        return None;
    }
    let mut column = VectorColumn::new(dimension);
    for (&flag, vector) in presence.iter().zip(components.chunks_exact(dimension)) {
        column.push((flag != 0).then_some(vector)).ok()?;
    }
    Some(column)
}
