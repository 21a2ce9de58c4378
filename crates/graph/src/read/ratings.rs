//! Ratings and signs, which divide the rows into edges and dislikes.

use std::collections::{HashMap, HashSet};

use super::{
    ReadErrorKind,
    error::{ParseResult, format_count, quote_cell},
    roles::ColumnRoles,
    values,
};
use crate::{Edge, EdgeColumns, Graph, Hint, Message, RatingScale, graph::rating_history::RatedRow, message};

/// Parses a number, or a sign as a symbol or a word.
pub(super) fn parse_rating(cell: &str) -> Option<f64> {
    match cell {
        "+" => Some(1.0),
        "-" | "\u{2212}" => Some(-1.0),
        _ => match cell.strip_prefix('\u{2212}') {
            Some(magnitude) => values::parse_number(magnitude).map(|rating| -rating),
            None => values::parse_number(cell)
                .or_else(|| values::parse_label(cell).map(|label| if label { 1.0 } else { -1.0 })),
        }
        .filter(|rating| rating.is_finite()),
    }
}

/// Parses `cell`, or returns an error for `line`.
pub(super) fn require_rating(cell: &str, line: u64) -> ParseResult<f64> {
    parse_rating(cell).ok_or_else(|| {
        let message =
            message!["the rating ", quote_cell(cell), " is not a number; ", Hint::NO_RATING, " ignores the column"];
        ReadErrorKind::malformed(message).at_line(line)
    })
}

/// Returns whether the two directions of each of `rows` have equal `ratings`, or there are no ratings.
pub(super) fn are_mirrored(rows: &EdgeColumns, ratings: &[f64]) -> bool {
    ratings.is_empty()
        || EdgeColumns { weights: ratings.iter().map(|&rating| rating as f32).collect(), ..rows.clone() }.is_mirrored()
}

/// The lowest rating that is a link, if ratings have signs: any positive number.
pub(super) const MIN_SIGNED_RATING: f64 = f64::MIN_POSITIVE;

/// The rows of a table, each with whether it is a link.
pub(super) struct RatedRows {
    rows: EdgeColumns,
    is_link: Vec<bool>,
    scale: RatingScale,
}

/// Returns the lowest rating that is a link: any positive one if some are negative, and otherwise the first above the middle
/// of their range. Returns an error if that depends on a few extreme values, or if the range is too narrow to be a scale.
fn infer_min_rating(ratings: &[f64]) -> ParseResult<f64> {
    /// At most one rating in this many at each end of the range may be a typing error or mark a missing value.
    const OUTLIER_DIVISOR: usize = 200;
    let mut sorted = ratings.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let find_bound = |ratings: &[f64]| match *ratings {
        [lowest, ..] if lowest < 0.0 => Some(MIN_SIGNED_RATING),
        [lowest, .., highest] if lowest <= highest / 2.0 && lowest < highest => {
            ratings.iter().copied().find(|&rating| rating > lowest.midpoint(highest))
        }
        _ => None,
    };
    let outlier_count = sorted.len() / OUTLIER_DIVISOR;
    let [bound, robust_bound] = [0, outlier_count].map(|count| find_bound(&sorted[count..sorted.len() - count]));
    let get_position = |bound: f64| sorted.partition_point(|&rating| rating < bound);
    let is_robust = |&bound: &f64| {
        robust_bound.is_none_or(|other| {
            get_position(bound).abs_diff(get_position(other)) <= sorted.len() / 4
                && (bound == MIN_SIGNED_RATING) == (other == MIN_SIGNED_RATING)
        })
    };
    bound.filter(is_robust).ok_or_else(|| {
        let range = sorted.first().zip(sorted.last()).map(|(lowest, highest)| format!(", from {lowest} to {highest},"));
        let cause = format!(
            "the ratings{} do not show their scale; give the lowest that is a link as ",
            range.unwrap_or_default()
        );
        ReadErrorKind::ambiguous(message![cause, Hint::MIN_RATING, ", or use ", Hint::NO_RATING]).into()
    })
}

impl RatedRows {
    /// Rates `rows`, which have one of `ratings` each, from the column of `roles` named `column`.
    pub fn new(
        rows: EdgeColumns,
        ratings: &[f64],
        roles: &ColumnRoles,
        column: Option<String>,
        notes: &mut Vec<Message>,
    ) -> ParseResult<Self> {
        let min_rating = match roles.min_rating {
            _ if roles.is_sign_column => MIN_SIGNED_RATING,
            Some(min_rating) if min_rating.is_finite() => min_rating,
            Some(min_rating) => {
                let message = message![Hint::MIN_RATING, format!(" must be a finite number, but is {min_rating}")];
                return Err(ReadErrorKind::malformed(message).into());
            }
            None => infer_min_rating(ratings)?,
        };
        let is_link = Vec::from_iter(ratings.iter().map(|&rating| rating >= min_rating));
        let dislikes = format_count(is_link.iter().filter(|&&is_link| !is_link).count(), "row");
        notes.push(match min_rating {
            MIN_SIGNED_RATING => format!("{dislikes} not above 0 read as dislikes").into(),
            _ => message![
                format!("{dislikes} rated below {min_rating} read as dislikes; "),
                Hint::MIN_RATING,
                " sets that bound"
            ],
        });
        Ok(Self {
            rows,
            is_link,
            scale: RatingScale { column, min_rating: (!roles.is_sign_column).then_some(min_rating) },
        })
    }

    /// Divides the edges of `graph`, which was built from all rows, into edges and dislikes. If the rows of a pair
    /// disagree, the latest decides, and the contrary ones count only before a cutoff.
    pub fn divide_graph(self, graph: Graph, notes: &mut Vec<Message>) -> Graph {
        let Self { rows, is_link, scale } = self;
        let graph = graph.with_schema(|schema| schema.rating_scale = Some(scale));
        let get_key = |index: usize| graph.schema().canonical(rows.pair(index));
        let mut latest_rows = HashMap::<_, usize, foldhash::fast::RandomState>::default();
        for index in 0..rows.len() {
            let latest_index = latest_rows.entry(get_key(index)).or_insert(index);
            if rows.times.get(index) >= rows.times.get(*latest_index) {
                *latest_index = index;
            }
        }
        let indices =
            Vec::from_iter((0..rows.len()).filter(|&index| is_link[latest_rows[&get_key(index)]] == is_link[index]));
        if indices.len() < rows.len() {
            let hint = message!["; if each direction has its own rating, use ", Hint::DIRECTED];
            let has_one_side = !graph.schema().has_directed_relations() && graph.schema().type_count() == 0;
            notes.push(message![
                format_count(rows.len() - indices.len(), "row"),
                " superseded, since the latest row of the same pair has the opposite rating",
                if has_one_side { hint } else { Message::default() }
            ]);
        }
        let select_rows = |label: bool| {
            indices.iter().filter(|&&index| is_link[index] == label).map(|&index| rows.edge(index)).collect()
        };
        let dislikes = EdgeColumns { weights: Vec::new(), ..select_rows(false) };
        let dated_rows = 0..rows.times.len();
        let contrary_rows = dated_rows.clone().filter(|&index| is_link[latest_rows[&get_key(index)]] != is_link[index]);
        let rerated_pairs =
            HashSet::<_>::from_iter(contrary_rows.map(get_key).filter(|pair| pair.source != pair.target));
        let history = dated_rows
            .filter(|&index| rerated_pairs.contains(&get_key(index)))
            .map(|index| RatedRow { row: Edge { pair: get_key(index), ..rows.edge(index) }, is_link: is_link[index] });
        graph
            .with_rows(select_rows(true))
            .with_dislike_graph(Some(graph.with_rows(dislikes)))
            .with_rating_history(history.collect())
    }
}
