//! Cells with several items: lists of tags, vectors and coordinates.

use std::str::Chars;

use crate::attributes::Location;

/// Returns the text inside the brackets, braces or parentheses that enclose `cell`.
pub(super) fn strip_brackets(cell: &str) -> Option<&str> {
    [('[', ']'), ('{', '}'), ('(', ')')]
        .into_iter()
        .find_map(|(open, close)| cell.strip_prefix(open)?.strip_suffix(close))
}

/// Parses a list as JSON, Python, NumPy or PostgreSQL prints it: `["a", "b"]`, `['a' 'b']` or `{a,b}`.
pub(super) fn parse_list(cell: &str) -> Option<Vec<String>> {
    let mut remainder = strip_brackets(cell)?;
    let mut items = Vec::new();
    loop {
        remainder = remainder.trim_start_matches(|character: char| character == ',' || character.is_whitespace());
        let mut characters = remainder.chars();
        match characters.next() {
            None => return Some(items),
            Some(quote @ ('"' | '\'')) => {
                items.push(parse_quoted_item(&mut characters, quote)?);
                remainder = characters.as_str();
            }
            Some(_) => {
                let item;
                (item, remainder) = remainder.split_once(',').unwrap_or((remainder, ""));
                let item = item.trim_end();
                items.extend((!["null", "None", "nan"].contains(&item)).then(|| item.to_owned()));
            }
        }
    }
}

/// Consumes `characters` up to the closing `quote`, and resolves backslash escapes.
fn parse_quoted_item(characters: &mut Chars, quote: char) -> Option<String> {
    // JSON escapes UTF-16 code units, so a character may span two escapes.
    let mut units = Vec::new();
    loop {
        let character = match characters.next()? {
            character if character == quote => return Some(String::from_utf16_lossy(&units)),
            '\\' => match characters.next()? {
                'u' => {
                    let (digits, remainder) = characters.as_str().split_at_checked(4)?;
                    units.push(u16::from_str_radix(digits, 16).ok()?);
                    *characters = remainder.chars();
                    continue;
                }
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            },
            other => other,
        };
        units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    }
}

/// Iterates over the components of a vector, with or without brackets. A component that is not a number is `None`.
pub(super) fn parse_components(cell: &str) -> impl Iterator<Item = Option<f32>> {
    let text = strip_brackets(cell).unwrap_or(cell);
    let has_decimal_commas = text.contains(';');
    let is_separator = move |character: char| {
        character.is_ascii_whitespace() || matches!(character, ';' | '|') || (character == ',' && !has_decimal_commas)
    };
    text.split(is_separator).filter(|item| !item.is_empty()).map(|item| {
        item.parse().ok().or_else(|| {
            // NumPy 2 prints a number in a list as np.float32(0.5).
            let number = item.strip_prefix("np.").and_then(|call| call.split_once('(')?.1.strip_suffix(')'));
            number.unwrap_or(item).replacen(',', ".", 1).parse().ok()
        })
    })
}

/// Parses WKT's `POINT(longitude latitude)`, which may have an SRID prefix.
pub(super) fn parse_wkt_point(cell: &str) -> Option<Location> {
    let text = cell.strip_prefix("SRID=4326;").unwrap_or(cell);
    let (_, coordinates) = text.split_at_checked(5).filter(|(keyword, _)| keyword.eq_ignore_ascii_case("point"))?;
    let [longitude, latitude] = parse_coordinates(coordinates.trim_start())?;
    Some(Location { latitude, longitude }).filter(|location| location.is_valid())
}

/// Parses a WKT point, or `latitude,longitude`.
pub(super) fn parse_location(cell: &str) -> Option<Location> {
    parse_wkt_point(cell).or_else(|| {
        let [latitude, longitude] = parse_coordinates(cell)?;
        Some(Location { latitude, longitude }).filter(|location| location.is_valid())
    })
}

fn parse_coordinates(text: &str) -> Option<[f32; 2]> {
    let mut components = parse_components(text);
    let coordinates = [components.next()??, components.next()??];
    components.next().is_none().then_some(coordinates)
}
