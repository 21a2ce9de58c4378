//! Attributes that span several columns: latitude with longitude, and runs of numbered columns.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use super::{
    cell_table::CellColumn,
    names::split_words,
    numbers::parse_amount,
    parser::{CellResult, ColumnParser},
};
use crate::{
    attributes::{AttributeType, AttributeValues, Location, TokenColumn, VectorColumn},
    read::error::format_count,
};

/// The minimum number of numbered columns that form one attribute, unless their name indicates a vector.
pub(in crate::read) const MIN_RUN_LENGTH: usize = 8;
/// A run of this many columns is one attribute even if some cells are invalid, or if it has 0/1 columns of any names.
pub(super) const MIN_LONG_RUN_LENGTH: usize = 32;

const VECTOR_PREFIXES: &[&str] = &["emb", "embed", "embedding", "vec", "vector", "dim"];
const LATITUDE_WORDS: &[&str] = &["lat", "latitude"];
const LONGITUDE_WORDS: &[&str] = &["lon", "lng", "long", "longitude"];

/// Columns that may form one attribute.
pub(super) struct Group {
    pub name: String,
    /// Indices into the table's columns, in the order of the components.
    pub members: Vec<usize>,
    pub is_location: bool,
}

/// Finds disjoint groups among `columns`, of which only those with `is_free` set may be members. Numbered columns are
/// grouped in any number if `is_stated` accepts their prefix.
pub(super) fn find_groups(
    columns: &[CellColumn],
    has_header: bool,
    mut is_free: Vec<bool>,
    is_stated: impl Fn(&str) -> bool,
) -> Vec<Group> {
    let mut groups = Vec::new();
    if has_header {
        let free_columns = columns.iter().enumerate().filter(|&(index, _)| is_free[index]);
        groups = find_locations(free_columns.clone());
        groups.extend(find_numbered_runs(free_columns, is_stated));
        groups.iter().flat_map(|group| &group.members).for_each(|&index| is_free[index] = false);
    }
    // Without a header any adjacent numbers are a run, and with one only 0/1 columns, which are named after words.
    let is_member = |cell: &str| {
        if has_header {
            matches!(cell, "" | "0" | "1" | "0.0" | "1.0")
        } else {
            cell.is_empty() || parse_amount(cell, '.').or_else(|| parse_amount(cell, ',')).is_some()
        }
    };
    let min_length = if has_header { MIN_LONG_RUN_LENGTH } else { MIN_RUN_LENGTH };
    if is_free.iter().filter(|&&is_free| is_free).count() >= min_length {
        let members = Vec::from_par_iter(
            (0..columns.len())
                .into_par_iter()
                .filter(|&index| is_free[index] && columns[index].cells.iter().all(is_member)),
        );
        for run in members.chunk_by(|left, right| left + 1 == *right).filter(|run| run.len() >= min_length) {
            let name = format!("{} to {}", columns[run[0]].name, columns[run[run.len() - 1]].name);
            groups.push(Group { name, members: run.to_vec(), is_location: false });
        }
    }
    groups
}

/// Pairs the columns whose names differ only in a word for latitude and one for longitude.
fn find_locations<'a>(columns: impl Iterator<Item = (usize, &'a CellColumn)> + Clone) -> Vec<Group> {
    let find_axis = |axis_words: &'static [&str]| {
        columns.clone().filter_map(move |(index, column)| {
            let mut words = split_words(&column.name);
            words.remove(words.iter().position(|word| axis_words.contains(&&**word))?);
            words.retain(|word| !["deg", "degrees", "location"].contains(&&**word));
            words.push("location".into());
            Some((words.join("_"), index))
        })
    };
    let mut longitudes = HashMap::<_, _>::from_iter(
        find_axis(LONGITUDE_WORDS).filter(|(name, _)| !name.split('_').any(|word| LATITUDE_WORDS.contains(&word))),
    );
    let create_group =
        |(name, latitude)| Some(Group { members: vec![latitude, longitudes.remove(&name)?], name, is_location: true });
    find_axis(LATITUDE_WORDS).filter_map(create_group).collect()
}

/// Groups the columns with a common prefix and consecutive numbers from 0 or 1, such as `emb_0` to `emb_63`.
fn find_numbered_runs<'a>(
    columns: impl Iterator<Item = (usize, &'a CellColumn)>,
    is_stated: impl Fn(&str) -> bool,
) -> Vec<Group> {
    let mut runs = BTreeMap::<&str, Vec<(usize, usize)>>::new();
    for (index, column) in columns {
        let prefix = column.name.trim_end_matches(|character: char| character.is_ascii_digit());
        let is_coordinate = || {
            split_words(prefix)
                .iter()
                .any(|word| LATITUDE_WORDS.contains(&&**word) || LONGITUDE_WORDS.contains(&&**word))
        };
        if let Ok(number) = column.name[prefix.len()..].parse()
            && !is_coordinate()
        {
            runs.entry(prefix).or_default().push((number, index));
        }
    }
    let create_group = |(prefix, mut run): (&str, Vec<(usize, usize)>)| {
        run.sort_unstable();
        let name =
            Some(prefix.trim_end_matches(['_', '-', '.', ' '])).filter(|name| !name.is_empty()).unwrap_or("features");
        let is_consecutive =
            run[0].0 <= 1 && run.array_windows().all(|[left, right]| left.0.checked_add(1) == Some(right.0));
        let min_length = if VECTOR_PREFIXES.contains(&&*name.to_lowercase()) { 2 } else { MIN_RUN_LENGTH };
        (is_consecutive && run.len() >= min_length || is_stated(name)).then(|| Group {
            name: name.to_owned(),
            members: run.into_iter().map(|(_, index)| index).collect(),
            is_location: false,
        })
    };
    runs.into_iter().filter_map(create_group).collect()
}

/// Parses a latitude column and a longitude column. A row that lacks either coordinate is missing.
pub(super) fn parse_location(latitudes: &ColumnParser, longitudes: &ColumnParser) -> CellResult<AttributeValues> {
    let parse_axis = |parser: &ColumnParser, range: std::ops::RangeInclusive<f32>, axis: &str| {
        let create_problem = |row| {
            parser.create_problem(row, format!("is not a {axis} from {} to {} degrees", range.start(), range.end()))
        };
        let parse_row = |(row, cell): (usize, Option<&str>)| {
            // A coordinate has no thousands separator, so a comma marks decimals.
            let parse_cell = |cell: &str| {
                parse_amount(cell, if cell.contains(',') { ',' } else { '.' }).map(|(degrees, _)| degrees as f32)
            };
            cell.map(|cell| {
                parse_cell(cell).filter(|degrees| range.contains(degrees)).ok_or_else(|| create_problem(row))
            })
            .transpose()
        };
        parser.iter_values().enumerate().map(parse_row).collect::<CellResult<Vec<_>>>()
    };
    let latitudes = parse_axis(latitudes, -90.0..=90.0, "latitude")?;
    let longitudes = parse_axis(longitudes, -180.0..=360.0, "longitude")?;
    let create_location = |(latitude, longitude): (Option<f32>, Option<f32>)| {
        Some(Location { latitude: latitude?, longitude: longitude? })
    };
    Ok(AttributeValues::Location(latitudes.into_iter().zip(longitudes).map(create_location).collect()))
}

/// Parses a run as vectors or, if every number is 0 or 1, as tags that are the names of the columns with a 1.
pub(super) fn parse_run(parsers: &[ColumnParser], stated_type: Option<AttributeType>) -> CellResult<AttributeValues> {
    // A missing component is NaN.
    let parse_component = |parser: &ColumnParser| {
        let components = Vec::from_iter(
            parser.parse_numbers()?.0.into_iter().map(|number| number.map_or(f32::NAN, |number| number as f32)),
        );
        match components.iter().position(|component| component.is_infinite()) {
            Some(row) => Err(parser.create_problem(row, "exceeds the range of a 32-bit float")),
            None => Ok(components),
        }
    };
    let columns =
        Vec::from_par_iter(parsers.par_iter().map(parse_component)).into_iter().collect::<CellResult<Vec<_>>>()?;
    let rows = 0..columns[0].len();
    let is_binary = || columns.iter().flatten().all(|&value| value == 0.0 || value == 1.0 || value.is_nan());
    if stated_type.map_or_else(is_binary, |stated_type| stated_type == AttributeType::Tags) {
        let get_tags = |row: usize| {
            columns
                .iter()
                .zip(parsers)
                .filter(move |(column, _)| column[row] > 0.0)
                .map(|(_, parser)| &parser.column.name)
        };
        return Ok(AttributeValues::Tags(TokenColumn::from_iter(rows.map(get_tags))));
    }
    let mut vectors = VectorColumn::new(columns.len());
    let mut vector = Vec::new();
    for row in rows {
        vector.splice(.., columns.iter().map(|column| column[row]));
        match vector.iter().position(|component| component.is_nan()) {
            None => vectors.push_unchecked(Some(&vector)),
            Some(_) if vector.iter().all(|component| component.is_nan()) => vectors.push_unchecked(None),
            Some(index) => {
                let description = format!("is missing from a vector of {}", format_count(columns.len(), "component"));
                return Err(parsers[index].create_problem(row, description));
            }
        }
    }
    Ok(AttributeValues::Vector(vectors))
}
