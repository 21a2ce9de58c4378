//! Parsing of weights, labels and directions.

use super::{
    ReadErrorKind,
    error::{ParseResult, format_count, quote_cell},
    numbers::{self, DecimalMark},
};
use crate::{Hint, Message, message};

/// Parses a finite number in any notation. If `cell` is valid with either decimal mark, it is the point.
pub(super) fn parse_number(cell: &str) -> Option<f64> {
    if !cell.ends_with(|last: char| last.is_ascii_digit() || last == '.') {
        return None;
    }
    let parse_localised =
        || [DecimalMark::Point, DecimalMark::Comma].into_iter().find_map(|mark| numbers::parse_with_mark(cell, mark));
    cell.parse().ok().or_else(parse_localised)
}

pub(super) fn is_number(cell: &str) -> bool {
    parse_number(cell).is_some()
}

pub(super) fn parse_label(cell: &str) -> Option<bool> {
    let is_one_of = |keywords: &[&str]| keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(cell));
    match cell.replacen(',', ".", 1).parse::<f64>() {
        Ok(1.0) => Some(true),
        Ok(0.0 | -1.0) => Some(false),
        _ if is_one_of(&["true", "yes", "pos", "positive"]) => Some(true),
        _ => is_one_of(&["false", "no", "neg", "negative"]).then_some(false),
    }
}

pub(super) fn suggest_ignoring_labels() -> Message {
    message![Hint::NO_LABEL, " ignores the column"]
}

/// Parses a binary label, or returns an error that ends with the result of `suggest_fix`.
pub(super) fn require_label(cell: &str, line: u64, suggest_fix: impl FnOnce() -> Message) -> ParseResult<bool> {
    parse_label(cell).ok_or_else(|| {
        let message = message!["the label ", quote_cell(cell), " is not 1, 0, true or false; ", suggest_fix()];
        ReadErrorKind::malformed(message).at_line(line)
    })
}

/// Parses a cell of a direction column, and returns whether it means "directed".
pub(super) fn parse_direction(cell: &str) -> Option<bool> {
    /// The words for "directed" in the languages of Gephi, which translates its column `Type`.
    const DIRECTED: &[&str] = &[
        "directed",
        "orienté",
        "dirigé",
        "dirigida",
        "dirigido",
        "direcionado",
        "direcionada",
        "gerichtet",
        "orientato",
        "diretto",
        "ориентированное",
        "有向",
        "有向的",
    ];
    const NEGATIONS: &[&str] = &["un", "non ", "non-", "no ", "não ", "não-", "не"];
    match cell {
        "directed" | "Directed" => return Some(true),
        "undirected" | "Undirected" => return Some(false),
        _ => {}
    }
    let word = cell.to_lowercase();
    let is_negated = |negation: &&str| word.strip_prefix(negation).is_some_and(|rest| DIRECTED.contains(&rest));
    if word == "true" || DIRECTED.contains(&&*word) {
        Some(true)
    } else {
        (["mutual", "false", "无向", "无向的", "無向"].contains(&&*word) || NEGATIONS.iter().any(is_negated))
            .then_some(false)
    }
}

/// Parses a column of weights, which may have a decimal comma or thousands separators.
#[derive(Default)]
pub(super) struct WeightParser {
    /// The decimal mark that the first rows prove, which decides a cell such as 1,234.
    mark: Option<DecimalMark>,
    /// The line and text of the first cell that `mark` did not decide. Its comma was read as the decimal mark.
    first_ambiguous_comma: Option<(u64, String)>,
    has_decimal_comma: bool,
    /// The line and text of the first positive weight that was rounded to zero.
    first_underflow: Option<(u64, String)>,
    underflow_count: usize,
}

impl WeightParser {
    /// Creates a parser for a column that starts with `sample_cells`.
    pub fn new<'c>(sample_cells: impl Iterator<Item = &'c str>) -> Self {
        let marks = Vec::from_iter(sample_cells.filter_map(numbers::find_proven_mark));
        Self { mark: marks.first().copied().filter(|first| marks.iter().all(|mark| mark == first)), ..Self::default() }
    }

    #[inline]
    pub fn parse(&mut self, cell: &str, line: u64) -> ParseResult<f32> {
        let has_nonzero_mantissa = || {
            cell.bytes().take_while(|byte| !byte.eq_ignore_ascii_case(&b'e')).any(|byte| matches!(byte, b'1'..=b'9'))
        };
        let weight = match self.mark {
            Some(DecimalMark::Comma) => self.parse_localised(cell, line).or_else(|| cell.parse().ok()),
            _ => cell.parse::<f32>().ok().or_else(|| self.parse_localised(cell, line)),
        };
        let requirement = match weight {
            Some(weight) if weight.is_finite() && weight > 0.0 => return Ok(weight),
            Some(0.0) if !has_nonzero_mantissa() => return Ok(0.0),
            Some(weight @ 0.0) if weight.is_sign_positive() => {
                self.first_underflow.get_or_insert_with(|| (line, quote_cell(cell)));
                self.underflow_count += 1;
                return Ok(0.0);
            }
            Some(f32::INFINITY) if has_nonzero_mantissa() => {
                format!("it exceeds {:.1e}, the maximum of a 32-bit float; rescale the weights", f32::MAX).into()
            }
            Some(weight) if weight.is_finite() => {
                let requirement = " is not usable: a weight must be a finite number and not negative; ";
                let message = message![
                    "the weight ",
                    quote_cell(cell),
                    requirement,
                    "to read negative rows as dislikes, name the column with ",
                    Hint::RATING
                ];
                return Err(ReadErrorKind::malformed(message).at_line(line));
            }
            _ => message!["a weight must be a finite number and not negative; name another column with ", Hint::WEIGHT],
        };
        let message =
            message!["the weight ", quote_cell(cell), " is not usable: ", requirement, ", or use ", Hint::NO_WEIGHT];
        Err(ReadErrorKind::malformed(message).at_line(line))
    }

    fn parse_localised(&mut self, cell: &str, line: u64) -> Option<f32> {
        let weight = match (
            [DecimalMark::Point, DecimalMark::Comma].map(|mark| numbers::parse_with_mark(cell, mark)),
            self.mark,
        ) {
            ([Some(weight), None], _) | ([Some(weight), Some(_)], Some(DecimalMark::Point)) => weight,
            ([_, Some(weight)], Some(DecimalMark::Comma)) => weight,
            // Earlier cells such as 1.234 have been read with a decimal point.
            ([None, Some(_)], _) if cell.contains('.') => return None,
            ([None, Some(weight)], _) => {
                self.has_decimal_comma = true;
                weight
            }
            ([Some(with_point), Some(with_comma)], None) => {
                if with_point != with_comma {
                    self.first_ambiguous_comma.get_or_insert_with(|| (line, cell.to_owned()));
                }
                with_comma
            }
            ([None, None], _) => return None,
        };
        Some(weight as f32)
    }

    pub fn finish(self, notes: &mut Vec<Message>) -> ParseResult<()> {
        if let Some((line, cell)) = self.first_underflow {
            notes.push(
                format!(
                    "{} rounded to 0, first {cell} on line {line}: the minimum positive 32-bit float is 1.4e-45; \
                 rescale the weights to preserve them",
                    format_count(self.underflow_count, "positive weight")
                )
                .into(),
            );
        }
        match self.first_ambiguous_comma.filter(|_| !self.has_decimal_comma) {
            Some((line, cell)) => Err(ReadErrorKind::ambiguous(message![
                format!("the comma in the weight {} may mark decimals or thousands; ", quote_cell(&cell)),
                "write weights as 1234.5, or use ",
                Hint::NO_WEIGHT
            ])
            .at_line(line)),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn label_parses_from_any_numeric_representation() {
        let cells = ["1E+00", "1,0", "1.00", "0E+00", "-1.0", "TRUE", "2", "nan"];
        let expected = [Some(true), Some(true), Some(true), Some(false), Some(false), Some(true), None, None];
        assert_eq!(cells.map(super::parse_label), expected);
    }
}
