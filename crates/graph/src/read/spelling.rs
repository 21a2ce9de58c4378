//! Notes on names that may not mean what they say: two spellings of one name, and markers of missing values.

use std::hash::BuildHasher;

use unicode_normalization::UnicodeNormalization;

use super::error::{format_count, quote_cell};
use crate::{Endpoint, Graph, Message, NodeId, RelationId};

/// The text that programs write for a missing value.
const MISSING_VALUE_MARKERS: &[&str] = &[
    "NULL",
    "null",
    "Null",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "<NA>",
    "NaN",
    "nan",
    "None",
    "none",
    "nil",
    "undefined",
    "\\N",
    "-",
    "?",
];
const MAX_EXAMPLES: usize = 3;

pub(super) fn create_notes(graph: &Graph) -> impl Iterator<Item = Message> {
    let schema = graph.schema();
    let get_node_name = |index| (schema.name(NodeId(index)), schema.column(NodeId(index)) == Some(Endpoint::Target));
    let get_relation_name = |index| (schema.relation_name(RelationId(index)), false);
    let notes = [
        create_spelling_note("node", schema.node_count(), get_node_name),
        create_spelling_note("relation", schema.relations().len(), get_relation_name),
        create_missing_value_note(graph),
    ];
    notes.into_iter().flatten()
}

/// Replaces `folded` with `name` in lower case and NFKC, without a fraction of zeros or a final full stop.
fn fold_name(name: &str, folded: &mut String) {
    let name = match name.split_once('.') {
        Some((integer, zeros)) if integer.parse::<i64>().is_ok() && zeros.bytes().all(|byte| byte == b'0') => integer,
        _ => name.trim().trim_end_matches('.'),
    };
    folded.clear();
    if name.is_ascii() {
        folded.push_str(name);
        folded.make_ascii_lowercase();
    } else {
        folded.extend(name.nfkc().flat_map(char::to_lowercase));
    }
}

/// Compares `name_count` names of one `kind`. `get_name` returns each, and whether it is in the id space of the targets.
fn create_spelling_note<'s>(
    kind: &str,
    name_count: usize,
    get_name: impl Fn(u32) -> (&'s str, bool),
) -> Option<Message> {
    let mut folded = String::new();
    if (0..name_count as u32).all(|index| get_name(index).0.bytes().all(|byte| byte.is_ascii_digit())) {
        return None;
    }
    // Sorting hashes takes less memory and time than a map of the folded names.
    let hasher = foldhash::quality::FixedState::default();
    let mut hashes = Vec::from_iter((0..name_count as u32).map(|index| {
        let (name, is_target) = get_name(index);
        fold_name(name, &mut folded);
        (hasher.hash_one((&folded, is_target)), index)
    }));
    hashes.sort_unstable();
    let groups = hashes.chunk_by(|left, right| left.0 == right.0).filter(|group| group.len() > 1);
    let mut variants = Vec::from_iter(groups.map(|group| [group[0].1, group[1].1]));
    variants.sort_unstable();
    let format_variants =
        |indices: &[u32; 2]| {
            let names = indices.map(|index| get_name(index).0);
            // Two Unicode forms look alike unless they are escaped.
            let look_alike = names[0].nfc().eq(names[1].nfc());
            names
                .map(|name| {
                    if look_alike {
                        format!("\"{:.200}\"", name.escape_default().to_string())
                    } else {
                        quote_cell(name)
                    }
                })
                .join(" and ")
        };
    let examples = Vec::from_iter(variants.iter().take(MAX_EXAMPLES).map(format_variants)).join(", ");
    let count = format_count(variants.len(), "name");
    (!variants.is_empty())
        .then(|| format!("{count} with several spellings, each read as its own {kind}: {examples}").into())
}

fn create_missing_value_note(graph: &Graph) -> Option<Message> {
    let describe_hub = |marker: &&str| {
        let nodes = [Endpoint::Source, Endpoint::Target].map(|endpoint| graph.schema().find_node(marker, endpoint));
        let degree = nodes.into_iter().flatten().map(|node| graph.degree(node)).max().filter(|&degree| degree > 1)?;
        Some(format!("{} is read as a node with {degree} neighbours", quote_cell(marker)))
    };
    let hubs = Vec::from_iter(MISSING_VALUE_MARKERS.iter().filter_map(describe_hub));
    (!hubs.is_empty())
        .then(|| format!("{}; if it marks a missing value, remove those rows", hubs.join(", and ")).into())
}
