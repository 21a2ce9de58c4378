//! The distinction between categories, tags, free text and unique identifiers.

use foldhash::{HashMap, HashSet};

use super::{
    inference::MIN_VALUE_COUNT,
    lists,
    parser::{ColumnParser, TAG_SEPARATORS},
};
use crate::attributes::AttributeValues;

/// Cells with this mean number of words are text, even if they repeat.
const MIN_PROSE_WORDS: f64 = 6.0;
/// Cells with this mean number of words are text if most are distinct. A tag has at most this many words on average.
const MIN_PHRASE_WORDS: f64 = 3.0;
/// Cells with this mean number of words are text if their words recombine, or if nearly all are distinct.
const MIN_TEXT_WORDS: f64 = 1.5;

/// Counts the words between spaces. Two characters of a script without spaces count as one word.
fn count_words(text: &str) -> usize {
    let is_unspaced = |character: &char| matches!(character, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}');
    let unspaced_count = if text.is_ascii() { 0 } else { text.chars().filter(is_unspaced).count() };
    (1 + text.bytes().filter(|&byte| byte == b' ').count()).max(unspaced_count / 2)
}

fn compute_mean_word_count<'a>(texts: impl Iterator<Item = &'a str>) -> f64 {
    let (count, word_count) =
        texts.fold((0, 0), |(count, word_count), text| (count + 1, word_count + count_words(text)));
    word_count as f64 / count.max(1) as f64
}

fn is_url(cell: &str) -> bool {
    ["http://", "https://", "www."].iter().any(|prefix| cell.starts_with(prefix)) && !cell.contains(' ')
}

/// Returns the column as categories, tags or text. Returns `None` for unique identifiers, unless `is_requested` is set.
pub(super) fn infer_strings(parser: &ColumnParser, is_requested: bool) -> Option<AttributeValues> {
    let cells = parser.iter_strings(false).flatten();
    if cells.clone().all(|cell| lists::parse_list(cell).is_some()) {
        return Some(parser.parse_tags(None));
    }
    let has_separator = |separator: char| parser.column.cells.contains(separator);
    let mean_word_count = if has_separator(' ') || !parser.column.cells.is_ascii() {
        compute_mean_word_count(cells.clone())
    } else {
        1.0
    };
    // Only these can separate tags, because the other separators leave long items.
    let separators = Vec::from_iter(TAG_SEPARATORS.into_iter().filter(|&separator| {
        has_separator(separator)
            && compute_mean_word_count(cells.clone().flat_map(|cell| cell.split(separator)).map(str::trim_ascii))
                <= MIN_PHRASE_WORDS
    }));
    if separators.is_empty() && mean_word_count >= MIN_PROSE_WORDS {
        return Some(parser.parse_text());
    }

    let categories = parser.parse_categories();
    let distinct_cells = (0..categories.token_count() as u32).map(|id| categories.get_token(id));
    let value_count = categories.rows().items().len();
    let distinct_fraction = categories.token_count() as f64 / value_count as f64;
    let has_urls = distinct_cells.clone().all(is_url);
    if !has_urls
        && let Some(separator) =
            separators.into_iter().find(|&separator| separates_tags(distinct_cells.clone(), separator))
    {
        return Some(parser.parse_tags(Some(separator)));
    }
    let is_unique = distinct_fraction >= 0.99 && (value_count >= MIN_VALUE_COUNT || has_urls);
    let has_recombined_words = || {
        HashSet::from_iter(distinct_cells.clone().flat_map(str::split_ascii_whitespace)).len()
            < categories.token_count()
    };
    if mean_word_count >= MIN_PROSE_WORDS
        || mean_word_count >= MIN_PHRASE_WORDS && distinct_fraction > 0.5
        || mean_word_count >= MIN_TEXT_WORDS && (is_unique || has_recombined_words())
    {
        return Some(parser.parse_text());
    }
    (is_requested || !is_unique).then_some(AttributeValues::Category(categories))
}

/// Returns whether `separator` separates tags, rather than occurring in names such as "Korea, Republic of".
fn separates_tags<'a>(distinct_cells: impl ExactSizeIterator<Item = &'a str> + Clone, separator: char) -> bool {
    let lists = distinct_cells.clone().filter(|cell| cell.contains(separator));
    let list_fraction = lists.clone().count() as f64 / distinct_cells.len() as f64;
    let split_cell = |cell: &'a str| cell.split(separator).map(str::trim_ascii);
    match separator {
        '|' => list_fraction >= 0.01,
        _ if list_fraction < 0.1 => false,
        ';' => true,
        _ if distinct_cells.len() < MIN_VALUE_COUNT
            && compute_mean_word_count(lists.clone().flat_map(split_cell)) < MIN_TEXT_WORDS =>
        {
            true
        }
        _ => {
            // A tag recurs in other combinations.
            let mut counts = HashMap::<&str, usize>::default();
            distinct_cells.flat_map(split_cell).for_each(|item| *counts.entry(item).or_default() += 1);
            let items = lists.flat_map(split_cell);
            5 * items.clone().filter(|item| counts[item] > 1).count() > 3 * items.count()
        }
    }
}
