//! Parsing of a column as a given type.

use std::{borrow::Cow, collections::BTreeMap};

use super::{
    cell_table::CellColumn,
    lists,
    numbers::{self, parse_amount},
};
use crate::{
    Csr, Hint, Message, NodeId,
    attributes::{AttributeType, AttributeValues, DATE_RANGE, Location, TextColumn, TokenColumn, VectorColumn},
    message,
    read::{DateOrder, error::quote_cell, time::TimeParser, values},
    spreadsheet::unescape_formula,
};

/// The separators of tags, in order of precedence.
pub(super) const TAG_SEPARATORS: [char; 3] = ['|', ';', ','];

/// A cell that is invalid or ambiguous.
pub(super) struct CellProblem {
    pub row: usize,
    pub column: String,
    pub cell: String,
    /// The predicate of a sentence about the cell.
    pub description: Message,
}

pub(super) type CellResult<T> = Result<T, Box<CellProblem>>;

/// A problem that does not prevent its column from being read.
type CellWarning = Option<Box<CellProblem>>;

/// The values of a column, indexed by row.
pub(super) struct ParsedColumn {
    pub values: AttributeValues,
    pub warning: CellWarning,
}

impl From<AttributeValues> for ParsedColumn {
    fn from(values: AttributeValues) -> Self {
        Self { values, warning: None }
    }
}

#[inline]
pub(in crate::read) fn is_missing_marker(cell: &str) -> bool {
    matches!(cell, "" | "NA" | "N/A" | "n/a" | "#N/A" | "<NA>" | "NaN" | "nan" | "NaT" | "NULL" | "null" | "\\N" | "[]")
}

/// Returns whether `cell` marks a missing value among numbers, dates, locations or vectors, although it could be a token.
#[inline]
fn is_placeholder(cell: &str) -> bool {
    matches!(
        cell,
        "-" | "--"
            | "–"
            | "—"
            | "?"
            | "."
            | "None"
            | "none"
            | "na"
            | "unknown"
            | "Unknown"
            | "inf"
            | "-inf"
            | "Inf"
            | "-Inf"
            | "Infinity"
            | "-Infinity"
            | "#DIV/0!"
            | "#VALUE!"
            | "POINT EMPTY"
            | "0000-00-00"
            | "9999-12-31"
    )
}

/// Parses the cells of one column.
pub(super) struct ColumnParser<'a> {
    pub column: &'a CellColumn,
    /// The values that an earlier graph has for the attribute.
    pub expected: Option<&'a AttributeValues>,
    pub date_order: Option<DateOrder>,
}

impl<'a> ColumnParser<'a> {
    fn is_verbatim(&self) -> bool {
        self.column.declared_type.is_some()
    }

    fn get_expected_tokens(&self) -> Option<&'a TokenColumn> {
        match self.expected? {
            AttributeValues::Category(tokens) | AttributeValues::Tags(tokens) => Some(tokens),
            _ => None,
        }
    }

    /// Iterates over the cells, which are `None` where they are missing. `NA` is a value if `is_na_value` is set.
    #[inline]
    pub fn iter_strings(&self, is_na_value: bool) -> impl Iterator<Item = Option<&'a str>> + Clone + use<'a> {
        let is_verbatim = self.is_verbatim();
        self.column.cells.iter().map(move |cell| match is_verbatim {
            true => Some(unescape_formula(cell)).filter(|cell| !cell.is_empty()),
            false => Some(cell.trim_ascii()).filter(|&cell| !is_missing_marker(cell) || (is_na_value && cell == "NA")),
        })
    }

    /// Iterates over the cells of a column of numbers, dates, locations or vectors.
    #[inline]
    pub fn iter_values(&self) -> impl Iterator<Item = Option<&'a str>> + Clone + use<'a> {
        let cells = self.column.cells.iter().map(str::trim_ascii);
        cells.map(|cell| Some(cell).filter(|cell| !is_missing_marker(cell) && !is_placeholder(cell)))
    }

    pub fn create_problem(&self, row: usize, description: impl Into<Message>) -> Box<CellProblem> {
        let cell = quote_cell(self.column.cells.get(NodeId(row as u32)).unwrap_or_default());
        Box::new(CellProblem { row, column: self.column.name.clone(), cell, description: description.into() })
    }

    /// Applies `parse` to each value, and reports the first one that it rejects with `description`.
    #[inline]
    fn parse_cells<T>(
        &self,
        description: &str,
        mut parse: impl FnMut(&str) -> Option<T>,
    ) -> CellResult<Vec<Option<T>>> {
        let parse_row = |(row, cell): (usize, Option<&str>)| {
            cell.map(|cell| parse(cell).ok_or_else(|| self.create_problem(row, description))).transpose()
        };
        self.iter_values().enumerate().map(parse_row).collect()
    }

    pub fn parse(&self, attribute_type: AttributeType) -> CellResult<ParsedColumn> {
        let values = match attribute_type {
            AttributeType::Number => {
                let (numbers, warning) = self.parse_numbers()?;
                return Ok(ParsedColumn { values: AttributeValues::Number(numbers), warning });
            }
            AttributeType::Date => self.parse_dates(true)?.ok_or_else(|| self.create_date_order_problem())?,
            AttributeType::Category => AttributeValues::Category(self.parse_categories()),
            AttributeType::Tags => self.parse_tags(self.find_tag_separator()),
            AttributeType::Text => self.parse_text(),
            AttributeType::Location => self.parse_locations(lists::parse_location)?,
            AttributeType::Vector => self.build_vectors(&self.parse_number_lists()?)?,
        };
        Ok(values.into())
    }

    /// Returns the numbers, and a warning if their commas could be decimal or thousands separators.
    pub fn parse_numbers(&self) -> CellResult<(Vec<Option<f64>>, CellWarning)> {
        let parse_with = |decimal_separator| {
            let mut column_currency = None;
            self.parse_cells("is not a number like the rest of its column", |cell| {
                let (number, currency) = parse_amount(cell, decimal_separator)?;
                currency.is_none_or(|currency| *column_currency.get_or_insert(currency) == currency).then_some(number)
            })
        };
        let numbers = match parse_with('.') {
            Ok(numbers) => numbers,
            // The separator under which more rows are valid is the intended one.
            Err(first) => {
                return parse_with(',')
                    .map(|numbers| (numbers, None))
                    .map_err(|second| if second.row > first.row { second } else { first });
            }
        };
        let is_ambiguous = |cell: &str| cell.contains(',') && !cell.contains(['$', '£']);
        let ambiguous_row =
            self.column.cells.contains(',').then(|| self.column.cells.iter().position(is_ambiguous)).flatten();
        let description = "was read with a thousands separator; if its comma marks decimals, write it with a point";
        let warning =
            ambiguous_row.filter(|_| parse_with(',').is_ok()).map(|row| self.create_problem(row, description));
        Ok((numbers, warning))
    }

    /// Returns `None` if the order of day and month is ambiguous. With `accepts_numbers`, a value may also be a year,
    /// `YYYYMMDD` or Unix seconds.
    pub fn parse_dates(&self, accepts_numbers: bool) -> CellResult<Option<AttributeValues>> {
        let mut parser = TimeParser::new(self.date_order);
        let presence = self.parse_cells("is not a date like the rest of its column, such as 2024-01-31", |cell| {
            let is_digits = cell.bytes().all(|byte| byte.is_ascii_digit());
            let date = match cell.len() {
                _ if !accepts_numbers && values::is_number(cell) => return None,
                4 if is_digits => format!("{cell}-01-01").into(),
                8 if is_digits => format!("{}-{}-{}", &cell[..4], &cell[4..6], &cell[6..]).into(),
                _ if values::is_number(cell)
                    && !cell.parse().is_ok_and(|seconds: i64| (100_000_000..100_000_000_000).contains(&seconds)) =>
                {
                    return None;
                }
                _ => Cow::Borrowed(cell),
            };
            parser.push(&date, 0).ok()
        })?;
        let Ok((times, scale)) = parser.finish(&mut Vec::new()) else { return Ok(None) };
        let mut times = times.into_iter().map(|time| time.div_euclid(scale));
        let dates = Vec::from_iter(presence.into_iter().map(|presence| presence.and_then(|()| times.next())));
        match dates.iter().position(|date| date.is_some_and(|seconds| !DATE_RANGE.contains(&seconds))) {
            Some(row) => Err(self.create_problem(row, "is outside the years 1 to 9999")),
            None => Ok(Some(AttributeValues::Date(dates))),
        }
    }

    pub fn create_date_order_problem(&self) -> Box<CellProblem> {
        let description =
            message!["may have its day or its month first; choose ", Hint::DAY_FIRST, " or ", Hint::MONTH_FIRST];
        self.create_problem(self.iter_values().position(|cell| cell.is_some()).unwrap_or_default(), description)
    }

    /// Returns whether `NA` is a code, as it is for Namibia and North America.
    fn is_na_value(&self) -> bool {
        let is_code = |cell: &str| cell.len() == 2 && cell.bytes().all(|byte| byte.is_ascii_uppercase());
        match self.get_expected_tokens() {
            Some(tokens) if tokens.find_token("NA").is_some() => true,
            Some(tokens) => {
                tokens.token_count() > 0 && (0..tokens.token_count() as u32).all(|id| is_code(tokens.get_token(id)))
            }
            None => {
                let cells = self.iter_strings(false).flatten();
                self.column.cells.contains('N')
                    && 2 * cells.clone().filter(|cell| is_code(cell)).count() > cells.count()
            }
        }
    }

    pub fn parse_categories(&self) -> TokenColumn {
        let expected_tokens = self.get_expected_tokens();
        // Tools differ in how they print a boolean, and an integer in a column with missing values.
        let normalise = |cell: &'a str| match cell {
            _ if self.is_verbatim() || expected_tokens.is_some_and(|tokens| tokens.find_token(cell).is_some()) => cell,
            "True" | "TRUE" => "true",
            "False" | "FALSE" => "false",
            _ => cell.strip_suffix(".0").filter(|integer| integer.parse::<i64>().is_ok()).unwrap_or(cell),
        };
        self.iter_strings(self.is_na_value()).map(|cell| cell.map(normalise)).collect()
    }

    /// Returns the first separator that occurs in a cell, but in no tag of the earlier graph.
    fn find_tag_separator(&self) -> Option<char> {
        let is_in_expected_tag = |separator: char| {
            self.get_expected_tokens().is_some_and(|tokens| {
                (0..tokens.token_count() as u32).any(|id| tokens.get_token(id).contains(separator))
            })
        };
        if self.is_verbatim() {
            return Some('|');
        }
        let separator = TAG_SEPARATORS
            .into_iter()
            .find(|&separator| self.column.cells.contains(separator) && !is_in_expected_tag(separator));
        // Without an earlier graph, the user has stated that a column without punctuation has tags.
        separator.or_else(|| {
            (!is_in_expected_tag(' ')).then_some(' ').filter(|_| {
                self.get_expected_tokens().is_none_or(|tokens| tokens.rows().iter().any(|row| row.len() > 1))
            })
        })
    }

    /// Parses cells that are lists in brackets, or else tags between `separator`s.
    pub fn parse_tags(&self, separator: Option<char>) -> AttributeValues {
        let mut column = TokenColumn::default();
        for cell in self.iter_strings(self.is_na_value()).map(Option::unwrap_or_default) {
            match lists::parse_list(cell).filter(|_| !self.is_verbatim() || cell.starts_with('[')) {
                Some(tags) => column.push(tags),
                None => column.push(cell.split(|character| Some(character) == separator).map(str::trim)),
            }
        }
        AttributeValues::Tags(column)
    }

    pub fn parse_text(&self) -> AttributeValues {
        AttributeValues::Text(TextColumn::from_iter(self.iter_strings(false).map(Option::unwrap_or_default)))
    }

    pub fn parse_locations(&self, parse: fn(&str) -> Option<Location>) -> CellResult<AttributeValues> {
        let description = "is not `latitude,longitude` or `POINT(longitude latitude)`, in degrees";
        self.parse_cells(description, parse).map(AttributeValues::Location)
    }

    /// Parses a list of numbers for each row, which is empty if the value is missing.
    pub fn parse_number_lists(&self) -> CellResult<Csr<f32>> {
        let mut rows = Csr::default();
        let mut components = Vec::new();
        for (row, cell) in self.iter_values().enumerate() {
            for component in lists::parse_components(cell.unwrap_or_default()) {
                components.push(component.ok_or_else(|| self.create_problem(row, "is not a list of numbers"))?);
            }
            if components.iter().all(|component| component.is_nan()) {
                components.clear();
            }
            rows.push(components.drain(..));
        }
        Ok(rows)
    }

    pub fn build_vectors(&self, rows: &Csr<f32>) -> CellResult<AttributeValues> {
        let stated_dimension = self
            .expected
            .and_then(AttributeValues::dimension)
            .or(self.column.declared_type.and_then(|declared| declared.dimension));
        let dimension = stated_dimension.unwrap_or_else(|| find_modal_length(rows).0).max(1);
        if let Some(row) = rows.iter().position(|vector| !vector.is_empty() && vector.len() != dimension) {
            let length = rows.row(row).len();
            return Err(self.create_problem(
                row,
                format!("has length {length}, and the vectors of its column have length {dimension}"),
            ));
        } else if let Some(row) = rows.iter().position(|vector| !vector.iter().all(|component| component.is_finite())) {
            return Err(self.create_problem(row, "has a component that is not a finite 32-bit float"));
        }
        let mut column = VectorColumn::new(dimension);
        // Missing vectors are stored densely, so a column without any stays empty, whatever its declared dimension.
        for vector in rows.iter().filter(|_| !rows.items().is_empty()) {
            column.push_unchecked(Some(vector).filter(|vector| !vector.is_empty()));
        }
        Ok(AttributeValues::Vector(column))
    }

    pub fn has_leading_zeros(&self) -> bool {
        self.column.cells.iter().any(|cell| numbers::has_leading_zero(cell.trim_ascii()))
    }
}

/// Returns the most frequent length of the non-empty rows, and the fraction of them that have it.
pub(super) fn find_modal_length(rows: &Csr<f32>) -> (usize, f64) {
    let mut counts = BTreeMap::<usize, usize>::new();
    rows.iter().filter(|row| !row.is_empty()).for_each(|row| *counts.entry(row.len()).or_default() += 1);
    let total_count: usize = counts.values().sum();
    let mode = counts.into_iter().max_by_key(|&(_, count)| count);
    mode.map_or((0, 0.0), |(length, count)| (length, count as f64 / total_count as f64))
}
