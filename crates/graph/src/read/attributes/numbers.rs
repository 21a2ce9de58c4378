//! Numbers as people and spreadsheets write them.

const CURRENCY_SYMBOLS: [char; 8] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺'];
/// The thousands separators that are valid with either decimal separator.
const GROUP_SEPARATORS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
/// The fullwidth forms of the ASCII digits and punctuation from `!` to `9`.
const FULLWIDTH_FORMS: std::ops::RangeInclusive<char> = '\u{ff01}'..='\u{ff19}';

/// A number, with its currency symbol if it has one.
pub(super) type Amount = (f64, Option<char>);

/// Parses a finite number whose decimal separator is `decimal_separator`, a point or a comma. It may have thousands
/// separators, a currency symbol or a percent sign, and parentheses or a trailing minus if it is negative.
#[inline]
pub(super) fn parse_amount(cell: &str, decimal_separator: char) -> Option<Amount> {
    match cell.parse::<f64>() {
        Ok(number) if decimal_separator == '.' || !cell.contains('.') => number.is_finite().then_some((number, None)),
        _ => parse_formatted_amount(cell, decimal_separator),
    }
}

fn parse_formatted_amount(cell: &str, decimal_separator: char) -> Option<Amount> {
    if cell.starts_with(char::is_alphabetic) {
        return None;
    }
    if cell.contains(|character| FULLWIDTH_FORMS.contains(&character)) {
        let to_ascii = |character: char| match FULLWIDTH_FORMS.contains(&character) {
            true => char::from((u32::from(character) - 0xfee0) as u8),
            false => character,
        };
        return parse_amount(&String::from_iter(cell.chars().map(to_ascii)), decimal_separator);
    }
    let parenthesised = cell.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    let negated = parenthesised.or_else(|| cell.strip_suffix('-'));
    let (has_leading_minus, text) = strip_sign(negated.unwrap_or(cell));
    let currency =
        [text.chars().next()?, text.chars().next_back()?].into_iter().find(|symbol| CURRENCY_SYMBOLS.contains(symbol));
    let text =
        currency.and_then(|symbol| text.strip_prefix(symbol).or_else(|| text.strip_suffix(symbol))).unwrap_or(text);
    let (has_inner_minus, text) = if currency.is_some() { strip_sign(text.trim()) } else { (false, text) };
    let (text, exponent) = match (text.strip_suffix('%'), text.find(['e', 'E'])) {
        (Some(percentage), _) => (percentage.trim_end(), "e-2"),
        (None, offset) => text.split_at(offset.unwrap_or(text.len())),
    };
    let (integer, fraction) = text.split_once(decimal_separator).unwrap_or((text, ""));
    let is_group_separator = |character| GROUP_SEPARATORS.contains(&character) || matches!(character, '.' | ',');
    let mut groups = integer.split(is_group_separator);
    let first_group = groups.next()?;
    let is_grouped = first_group.len() < integer.len();
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let has_valid_groups = groups.all(|group| group.len() == 3 && is_digits(group))
        && !(is_grouped && (!(1..=3).contains(&first_group.len()) || first_group.starts_with('0')));
    let may_be_tuple = parenthesised.is_some() && currency.is_none() && cell.contains(',');
    if !has_valid_groups || !is_digits(first_group) || !is_digits(fraction) || may_be_tuple {
        return None;
    }
    let number: f64 = format!("{}.{fraction}{exponent}", integer.replace(is_group_separator, "")).parse().ok()?;
    let is_negative = has_leading_minus || has_inner_minus || negated.is_some();
    number.is_finite().then_some((if is_negative { -number } else { number }, currency))
}

/// Returns whether `text` starts with a minus sign, and the text after any sign.
fn strip_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix(['-', '−']) {
        Some(magnitude) => (true, magnitude),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// Returns whether `cell` is a code such as the postal code 02134.
#[inline]
pub(super) fn has_leading_zero(cell: &str) -> bool {
    cell.len() > 1 && cell.starts_with('0') && cell.bytes().all(|byte| byte.is_ascii_digit())
}
