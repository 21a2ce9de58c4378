//! The column of ratings or signs.

use super::{ColumnPicker, ColumnRoles, assign_if_auto};
use crate::{
    Hint, RatingScale, message,
    read::{
        Column, ReadErrorKind, ReadOptions, column_names,
        error::ParseResult,
        ratings::parse_rating,
        table::{Content, Table},
    },
};

/// Returns the scale of the graph that `content` belongs to, or that it updates.
fn get_earlier_scale<'a>(content: Content<'a>, options: &'a ReadOptions) -> Option<&'a RatingScale> {
    match content {
        Content::Edges => options.expected_ratings.as_ref(),
        Content::Pairs(schema) => schema.rating_scale(),
        _ => None,
    }
}

impl ColumnRoles {
    /// Finds the column of ratings by its name.
    pub(super) fn assign_rating(&mut self, picker: &mut ColumnPicker, content: Content, options: &ReadOptions) {
        let table = picker.table;
        let is_edge_list = matches!(content, Content::Edges);
        if !is_edge_list && (self.label.is_some() || !matches!(content, Content::Pairs(_))) {
            return;
        }
        let earlier_scale = get_earlier_scale(content, options);
        let has_scale = earlier_scale.is_some() || options.min_rating.is_some();
        let has_ratings = |column| table.has_majority(column, |cell| parse_rating(cell).is_some());
        let is_signed = |column| table.sample_cells(column).filter_map(parse_rating).any(|rating| rating < 0.0);
        let earlier_name = earlier_scale.and_then(|scale| scale.column.as_deref()).map(column_names::normalise);
        assign_if_auto(&mut self.rating, &options.rating, || {
            picker
                .take_by_name(
                    &Vec::from_iter(earlier_name.as_deref().into_iter().chain([column_names::SIGN])),
                    has_ratings,
                )
                .or_else(|| {
                    picker.take_by_name(column_names::RATING, |column| {
                        has_ratings(column) && (has_scale || is_signed(column))
                    })
                })
        });
        self.is_sign_column = self.rating.is_some_and(|column| picker.keys[column] == column_names::SIGN);
        let is_rating = |&column: &usize| column_names::RATING.contains(&&*picker.keys[column]) && has_ratings(column);
        self.unused_rating = picker.free_columns().find(is_rating).filter(|_| options.rating == Column::Auto);
    }

    /// Sets `min_rating`, and returns an error if a low rating could be read as a link.
    pub(super) fn validate_rating(
        &mut self,
        table: &Table,
        content: Content,
        options: &ReadOptions,
    ) -> ParseResult<()> {
        let earlier_scale = get_earlier_scale(content, options);
        let is_edge_list = matches!(content, Content::Edges);
        self.min_rating = options.min_rating.or(earlier_scale.and_then(|scale| scale.min_rating));
        let is_signed = |column| table.sample_cells(column).filter_map(parse_rating).any(|rating| rating < 0.0);
        let message = match self.rating {
            None if options.rating == Column::Auto
                && is_edge_list
                && (earlier_scale.is_some() || options.min_rating.is_some()) =>
            {
                message![
                    "ratings are expected, and no column of them was found; name it with ",
                    Hint::RATING,
                    ", or read every row as a link with ",
                    Hint::NO_RATING
                ]
            }
            // The range of a few further rows, or of pairs, does not show the scale.
            Some(column)
                if self.min_rating.is_none()
                    && !self.is_sign_column
                    && !is_signed(column)
                    && (earlier_scale.is_some() || !is_edge_list) =>
            {
                message![
                    "the model does not know the scale of ",
                    table.format_column(column),
                    "; give the lowest rating that is a link as ",
                    Hint::MIN_RATING,
                    ", or use ",
                    Hint::NO_RATING
                ]
            }
            _ => return Ok(()),
        };
        Err(ReadErrorKind::ambiguous(message).into())
    }
}
