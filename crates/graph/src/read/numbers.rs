//! Numbers with a decimal comma or with separators between groups of digits.

/// The character between the integer part and the fraction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum DecimalMark {
    Point,
    Comma,
}

/// Parses `cell` with the decimal mark `mark`. The other mark, a space or an apostrophe may separate groups of digits.
pub(super) fn parse_with_mark(cell: &str, mark: DecimalMark) -> Option<f64> {
    let (decimal_mark, other_mark) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let is_separator = |character| character == other_mark || " '\u{a0}\u{202f}\u{2019}".contains(character);
    if !cell.starts_with(|first: char| first.is_ascii_digit() || "+-.,".contains(first)) {
        return None;
    }
    let (integer_part, fraction) = cell.split_once(decimal_mark).unwrap_or((cell, ""));
    let groups = Vec::from_iter(integer_part.strip_prefix(['+', '-']).unwrap_or(integer_part).split(is_separator));
    let is_valid = match groups[..] {
        [first, ref middle @ .., last] => {
            // In Indian notation, the groups before the last have two digits.
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && middle.iter().all(|group| group.len() == middle[0].len() && (2..=3).contains(&group.len()))
                && (mark == DecimalMark::Point || middle.iter().all(|group| group.len() == 3))
        }
        _ => true,
    };
    let digits = integer_part.replace(is_separator, "");
    is_valid.then(|| if fraction.is_empty() { digits } else { format!("{digits}.{fraction}") }.parse().ok())?
}

/// Returns the decimal mark that `cell` proves: the only one with which it is a number.
pub(super) fn find_proven_mark(cell: &str) -> Option<DecimalMark> {
    if !cell.contains(['.', ',']) {
        return None;
    }
    match [DecimalMark::Point, DecimalMark::Comma].map(|mark| parse_with_mark(cell, mark)) {
        [Some(_), None] => Some(DecimalMark::Point),
        [None, Some(_)] => Some(DecimalMark::Comma),
        _ => None,
    }
}
