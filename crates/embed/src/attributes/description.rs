//! Phrases that say what two nodes' attributes have in common.

use pairlink_graph::{NodeId, attributes::AttributeValues, format_seconds};
use pairlink_numeric::select_top_k;

use super::{EncodedColumn, column::get_number, split_words};

/// The number of shared words or tags that a phrase names.
const MAX_TERM_COUNT: usize = 2;
/// A word that is in a larger fraction of the texts, such as "the", is no reason.
const MAX_WORD_FREQUENCY: f32 = 0.2;
const MIN_NUMBER_SIMILARITY: f32 = 0.8;
const MIN_SIMILARITY: f32 = 0.2;

fn format_kilometres(kilometres: f64) -> String {
    match kilometres {
        ..0.9995 => format!("{:.0} m apart", 1000.0 * kilometres),
        _ => format!("{kilometres:.0} km apart"),
    }
}

impl EncodedColumn {
    /// Returns the terms of both nodes, in descending order of their contribution to the similarity.
    fn find_shared_terms(&self, first: NodeId, second: NodeId) -> impl Iterator<Item = u32> {
        let mut first_terms = Vec::new();
        self.for_each_term(first, |term, value| first_terms.push((term, value)));
        let mut products = Vec::new();
        self.for_each_term(second, |term, value| {
            if let Ok(index) = first_terms.binary_search_by_key(&term, |entry| entry.0) {
                products.push((term, value * first_terms[index].1));
            }
        });
        select_top_k(products, first_terms.len()).into_iter().map(|(term, _)| term)
    }

    /// Says what `first` and `second` have in common, such as "same country (FR)", "180 km apart" or "both mention
    /// protein and sequence". Returns `None` if their values are missing or not similar.
    pub fn describe_similarity(&self, first: NodeId, second: NodeId) -> Option<String> {
        let name = self.attribute().name();
        let values = self.attribute().values();
        let similarity = self.create_query(first).compute_similarity(second);
        let distance = self.compute_distance(first, second);
        let shared_terms = || self.find_shared_terms(first, second);
        Some(match values {
            _ if similarity <= 0.0 => return None,
            AttributeValues::Category(column) => {
                format!("same {name} ({})", column.get_token(column.get_ids(first)[0]))
            }
            AttributeValues::Tags(column) => {
                let tags = Vec::from_iter(shared_terms().take(MAX_TERM_COUNT).map(|term| column.get_token(term)));
                format!("shared {name} ({})", tags.join(", "))
            }
            AttributeValues::Text(column) => {
                let find_word = |term| {
                    let (node, word_index) = self.find_first_occurrence(term, MAX_WORD_FREQUENCY)?;
                    let (_, term_text) = split_words(column.get(node)?).nth(word_index)?;
                    Some(split_words(column.get(first)?).find(|(_, other_text)| *other_text == term_text)?.0)
                };
                let words = Vec::from_iter(shared_terms().filter_map(find_word).take(MAX_TERM_COUNT));
                return (!words.is_empty()).then(|| format!("both mention {}", words.join(" and ")));
            }
            AttributeValues::Number(_) | AttributeValues::Date(_) if similarity < MIN_NUMBER_SIMILARITY => return None,
            AttributeValues::Number(_) if distance == Some(0.0) => {
                format!("same {name} ({})", get_number(values, first)?)
            }
            AttributeValues::Number(_) => {
                format!("similar {name} ({} and {})", get_number(values, first)?, get_number(values, second)?)
            }
            AttributeValues::Date(_) if distance == Some(0.0) => format!("same {name}"),
            AttributeValues::Date(_) => format!("{name} {} apart", format_seconds(distance?)),
            _ if similarity < MIN_SIMILARITY => return None,
            AttributeValues::Location(_) => format_kilometres(distance?),
            _ => format!("similar {name} (cosine {similarity:.2})"),
        })
    }
}
