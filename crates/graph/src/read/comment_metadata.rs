//! What the first comment of a KONECT or SNAP file declares.

use super::{Column, ReadErrorKind, ReadOptions, error::ParseResult, records::Record, table::FileMetadata};
use crate::{Hint, message};

/// The columns of a KONECT file, of which the last two are optional.
const KONECT_COLUMNS: [&str; 4] = ["source", "target", "weight", "timestamp"];

pub(super) struct CommentMetadata {
    pub metadata: FileMetadata,
    /// The column names of a KONECT file.
    pub columns: Option<[&'static str; 4]>,
}

/// Parses `% sym|asym|bip WEIGHTS` or `# Directed graph`.
pub(super) fn parse_comments(comments: &[Record], options: &ReadOptions) -> ParseResult<CommentMetadata> {
    let first = comments.first().map_or(String::new(), |comment| comment.text.to_lowercase());
    let mut metadata = FileMetadata::default();
    let mut columns = None;
    match Vec::from_iter(
        first.trim_start().split(|character: char| character.is_whitespace()).filter(|word| !word.is_empty()).take(3),
    )[..]
    {
        ["%", format @ ("sym" | "asym" | "bip"), ref weights @ ..] => {
            if weights == ["dynamic"] && options.weight != Column::Absent {
                let message = message![
                    "this KONECT network is dynamic: a row with -1 removes an edge; keep only the edges that remain, \
                     or use ",
                    Hint::NO_WEIGHT,
                    " to read every edge that ever existed"
                ];
                return Err(ReadErrorKind::ambiguous(message).at_line(comments[0].line));
            }
            metadata.directed = (format != "bip").then_some(format == "asym");
            metadata.bipartite = format == "bip";
            let mut names = KONECT_COLUMNS;
            // An unweighted network has a column of ones only so that the timestamp is the fourth.
            if weights == ["unweighted"] {
                names[2] = "";
            }
            columns = Some(names);
        }
        ["#", "directed", graph] if graph.starts_with("graph") => metadata.directed = Some(true),
        _ => {}
    }
    Ok(CommentMetadata { metadata, columns })
}
