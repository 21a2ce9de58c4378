//! The default output of NetworkX's `write_edgelist`: `a b {'weight': 2}`. Each attribute is a column.

use super::{
    ReadErrorKind, column_names,
    error::{ParseResult, quote_cell},
    input::Input,
    records::{Lines, Record},
    table::{FileMetadata, RowSource, Table},
};

/// Splits `line` into the source, the target and the text between the braces.
fn parse_line(line: &str) -> Option<[&str; 3]> {
    let (nodes, attributes) = line.trim_end().strip_suffix('}')?.split_once('{')?;
    let delimiter = nodes.chars().next_back().filter(|&last| " \t,;|".contains(last))?;
    let (source, target) =
        nodes[..nodes.len() - 1].split_once(delimiter).filter(|(_, target)| !target.contains([delimiter, '\t']))?;
    (attributes.is_empty() || attributes.starts_with('\'')).then_some([source, target, attributes])
}

/// Splits Python source text at the first `separator` outside strings and brackets.
fn split_literal(text: &str, separator: char) -> (&str, &str) {
    let mut depth = 0usize;
    let mut open_quote = None;
    let mut characters = text.char_indices();
    while let Some((offset, character)) = characters.next() {
        match (open_quote, character) {
            (Some(_), '\\') => drop(characters.next()),
            (Some(quote), _) => open_quote = Some(quote).filter(|&quote| quote != character),
            (None, '\'' | '"') => open_quote = Some(character),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            (None, _) if character == separator && depth == 0 => return (&text[..offset], &text[offset + 1..]),
            (None, _) => {}
        }
    }
    (text, "")
}

/// Returns the text of a Python literal: a string without its quotes, and nothing for `None`.
fn extract_value(literal: &str) -> &str {
    let literal = literal.trim();
    // NumPy 2 prints np.float64(0.5), and pandas Timestamp('2024-03-14').
    let is_wrapped = literal.starts_with("np.") || literal.starts_with("Timestamp(");
    let argument = literal.strip_suffix(')').and_then(|call| call.split_once('(')).filter(|_| is_wrapped);
    match argument.map_or(literal, |(_, arguments)| split_literal(arguments, ',').0) {
        "None" => "",
        value => ['\'', '"'].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(value),
    }
}

/// Iterates over the keys and values in the text between the braces of a dictionary.
fn parse_attributes(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        let (item, remainder) = (!text.is_empty()).then(|| split_literal(text, ','))?;
        text = remainder;
        let (key, value) = split_literal(item, ':');
        Some((extract_value(key), extract_value(value)))
    })
}

pub(super) fn is_edge_list(sample: &str) -> bool {
    sample.lines().find(|line| !line.trim().is_empty() && !line.starts_with("# ")).and_then(parse_line).is_some()
}

pub(super) fn open<'a>(text: Input<'a>, sample: &str) -> ParseResult<Table<'a>> {
    /// The maximum number of attributes that become columns.
    const MAX_KEYS: usize = 256;
    let mut keys = Vec::<String>::new();
    for (key, _) in sample.lines().filter_map(parse_line).flat_map(|[_, _, attributes]| parse_attributes(attributes)) {
        if keys.len() < MAX_KEYS && !keys.iter().any(|known_key| known_key == key) {
            keys.push(key.to_owned());
        }
    }
    let columns = Vec::from_iter(["source".to_owned(), "target".to_owned()].into_iter().chain(keys.clone()));
    let table = Table::with_columns(
        "NetworkX edge list",
        &columns,
        EdgeList { lines: Lines::new(text), line: Record::default(), keys },
    )?;
    Ok(Table { metadata: FileMetadata { has_optional_weights: true, ..table.metadata }, ..table })
}

struct EdgeList<'a> {
    lines: Lines<Input<'a>>,
    line: Record,
    /// The attributes that occur in the first lines.
    keys: Vec<String>,
}

impl RowSource for EdgeList<'_> {
    fn next(&mut self, record: &mut Record) -> ParseResult<bool> {
        while self.lines.next_line(&mut self.line)? {
            if let Some([source, target, attributes]) = parse_line(&self.line.text) {
                let mut values = vec![""; self.keys.len()];
                for (key, value) in parse_attributes(attributes) {
                    if let Some(index) = self.keys.iter().position(|known_key| known_key == key) {
                        values[index] = value;
                    } else if [column_names::RELATION, column_names::WEIGHT, column_names::TIME]
                        .iter()
                        .any(|names| names.contains(&key))
                    {
                        let message = format!(
                            "the attribute {} first occurs here; move this line to the top of the file",
                            quote_cell(key)
                        );
                        return Err(ReadErrorKind::ambiguous(message).at_line(self.line.line));
                    }
                }
                record.fill(self.line.line, [source, target].into_iter().chain(values));
                return Ok(true);
            } else if !self.line.is_comment() && !self.line.text.trim().is_empty() {
                let message = "expected two names without spaces and then attributes in braces, as on the first line";
                return Err(ReadErrorKind::malformed(message).at_line(self.line.line));
            }
        }
        Ok(false)
    }
}
