//! Inference of the node and relation columns of a table without column names, from their values.
//!
//! By convention the nodes come first. Another layout needs positive evidence: node columns share names, and a relation
//! column has few distinct values. Evidence that does not exclude the conventional layout makes the table ambiguous.

use std::collections::HashSet;

use super::{
    Format,
    table::{Content, Table},
    time, values,
};
use crate::{Endpoint, Schema};

/// The column indices of the source, the target and the relation.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Layout {
    pub source: usize,
    pub target: usize,
    pub relation: Option<usize>,
}

const PLAIN: Layout = Layout { source: 0, target: 1, relation: None };
const RELATION_LAST: Layout = Layout { source: 0, target: 1, relation: Some(2) };
const TRIPLE: Layout = Layout { source: 0, target: 2, relation: Some(1) };
const RELATION_FIRST: Layout = Layout { source: 1, target: 2, relation: Some(0) };
const ATTRIBUTE_FIRST: Layout = Layout { source: 1, target: 2, relation: None };

/// A first column with more distinct numbers than this contains nodes.
const MAX_NUMERIC_RELATIONS: usize = 32;
/// A column with at most this many distinct integers may hold ratings that coincide with ids.
const MAX_RATING_LEVELS: usize = 5;
/// The minimum number of rows from which distinct or sorted values are evidence.
const MIN_EVIDENCE_ROWS: usize = 8;

impl Layout {
    /// Maps each index to the element of `columns` at that index.
    fn select(self, columns: &[usize]) -> Self {
        let Self { source, target, relation } = self;
        Self { source: columns[source], target: columns[target], relation: relation.map(|index| columns[index]) }
    }

    fn without_relation(self) -> Self {
        Self { relation: None, ..self }
    }
}

pub(super) fn get_fixed_layout(format: Option<Format>) -> Option<Layout> {
    match format? {
        Format::Triples => Some(TRIPLE),
        Format::RelationFirst => Some(RELATION_FIRST),
        _ => None,
    }
}

/// Returns the plausible layouts of `columns`, of which there must be at least two. The result is never empty.
pub(super) fn list_plausible_layouts(table: &Table, columns: &[usize], content: Content) -> Vec<Layout> {
    if columns.len() < 3 {
        return vec![PLAIN.select(columns)];
    }
    let layouts = Evidence::new(table, columns).list_layouts();
    match content {
        Content::Pairs(schema) | Content::Labels(schema) => {
            vec![match_schema(table, columns, schema, content, layouts[layouts.len() - 1])]
        }
        _ => layouts.into_iter().map(|layout| layout.select(columns)).collect(),
    }
}

/// Returns the layout under which most rows name known nodes and relations.
fn match_schema(table: &Table, columns: &[usize], schema: &Schema, content: Content, inferred: Layout) -> Layout {
    let discovers_classes = matches!(content, Content::Labels(_));
    let relation_names = HashSet::<&str>::from_iter(schema.predicted_relations().map(|id| schema.relation_name(id)));
    let score_layout = |&Layout { source, target, relation }: &Layout| {
        let has_classes = discovers_classes && relation.is_some_and(|column| may_contain_classes(table, column));
        let rows = table.sample.iter().take(200).filter(|row| {
            schema.find_node(row.get(source), Endpoint::Source).is_some()
                && schema.find_node(row.get(target), Endpoint::Target).is_some()
                && relation.is_none_or(|column| {
                    if discovers_classes { has_classes } else { relation_names.contains(row.get(column)) }
                })
        });
        // A tie goes to a layout with a relation if the graph needs one, and then to the preferred layout.
        (rows.count(), relation.is_some() == (discovers_classes || relation_names.len() > 1))
    };
    // Numeric classes can also match numeric node names, and are conventionally the last column.
    let has_numeric_classes = discovers_classes && table.has_majority(columns[2], values::is_number);
    let preferred = if has_numeric_classes && inferred == PLAIN { RELATION_LAST } else { inferred };
    let layouts = [PLAIN, RELATION_LAST, RELATION_FIRST, TRIPLE, preferred].map(|layout| layout.select(columns));
    layouts.into_iter().max_by_key(score_layout).unwrap_or(layouts[0])
}

/// Returns whether `column` could contain class names: most cells are not binary labels, fractions or dates.
pub(super) fn may_contain_classes(table: &Table, column: usize) -> bool {
    let is_measurement = |cell: &str| time::is_date(cell) || values::is_number(cell) && cell.contains(['.', ',']);
    !table.has_majority(column, |cell| values::parse_label(cell).is_some() || is_measurement(cell))
}

/// Returns whether `column` numbers the sampled rows consecutively.
pub(super) fn is_row_counter(table: &Table, column: usize) -> bool {
    let numbers = table.sample.iter().map(|row| row.get(column).parse::<u32>().map(u64::from).ok());
    table.sample.len() >= MIN_EVIDENCE_ROWS
        && numbers
            .clone()
            .zip(numbers.skip(1))
            .all(|(number, next)| number.is_some_and(|number| next == Some(number + 1)))
}

/// The kind of most cells of a column.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Integer,
    /// Numbers of which some have a fraction or a sign.
    Real,
    Date,
}

struct ColumnProfile<'t> {
    kind: Kind,
    values: HashSet<&'t str>,
    is_unix_time: bool,
    is_sorted: bool,
    is_row_counter: bool,
    max_number: f64,
}

impl<'t> ColumnProfile<'t> {
    fn new(table: &'t Table, column: usize) -> Self {
        let cells = || table.sample_cells(column);
        let numbers = || cells().filter_map(values::parse_number);
        let kind = match table.has_majority(column, values::is_number) {
            true if numbers().all(|number| number >= 0.0 && number.fract() == 0.0) => Kind::Integer,
            true => Kind::Real,
            false if table.has_majority(column, time::is_date) => Kind::Date,
            false => Kind::Text,
        };
        Self {
            kind,
            values: cells().collect(),
            is_unix_time: table.has_majority(column, time::is_unix_time),
            is_sorted: numbers().count() >= MIN_EVIDENCE_ROWS && numbers().is_sorted(),
            is_row_counter: is_row_counter(table, column),
            max_number: numbers().fold(1.0, f64::max),
        }
    }
}

/// The statistics of the first three columns.
struct Evidence<'t> {
    profiles: [ColumnProfile<'t>; 3],
    row_count: usize,
    /// The number of rows whose first two cells repeat those of an earlier row.
    repeat_count: usize,
}

impl<'t> Evidence<'t> {
    fn new(table: &'t Table, columns: &[usize]) -> Self {
        let pairs: HashSet<_> = table.sample.iter().map(|row| (row.get(columns[0]), row.get(columns[1]))).collect();
        Self {
            profiles: [0, 1, 2].map(|index| ColumnProfile::new(table, columns[index])),
            row_count: table.sample.len(),
            repeat_count: table.sample.len() - pairs.len(),
        }
    }

    fn count_distinct(&self, index: usize) -> usize {
        self.profiles[index].values.len()
    }

    fn count_shared(&self, left: usize, right: usize) -> usize {
        self.profiles[left].values.intersection(&self.profiles[right].values).count()
    }

    fn compute_jaccard(&self, left: usize, right: usize) -> f64 {
        let shared_count = self.count_shared(left, right);
        shared_count as f64 / (self.count_distinct(left) + self.count_distinct(right) - shared_count).max(1) as f64
    }

    /// Returns the smaller number of distinct values of the node columns of `layout`.
    fn count_nodes(&self, layout: Layout) -> usize {
        self.count_distinct(layout.source).min(self.count_distinct(layout.target))
    }

    /// Returns whether the third column of `layout` has at most `1 / factor` as many values as each node column.
    fn has_few_relations(&self, layout: Layout, factor: usize) -> bool {
        factor * self.count_distinct(3 - layout.source - layout.target) <= self.count_nodes(layout)
    }

    fn list_layouts(&self) -> Vec<Layout> {
        let [first, second, third] = &self.profiles;
        let has_labels = third.values.len() <= 2 && third.values.iter().all(|cell| values::parse_label(cell).is_some());
        let has_time_first =
            first.kind == Kind::Date || first.is_unix_time && !second.is_unix_time && !third.is_unix_time;
        if has_time_first && third.kind != Kind::Real {
            // Ids can resemble Unix times, but a log is sorted and its nodes occur in both columns.
            let is_certain = first.kind == Kind::Date || first.is_sorted && self.count_shared(1, 2) > 0;
            return if is_certain { vec![ATTRIBUTE_FIRST] } else { vec![PLAIN, ATTRIBUTE_FIRST] };
        } else if matches!(third.kind, Kind::Real | Kind::Date)
            || third.is_unix_time && !(first.is_unix_time && second.kind == Kind::Text)
            || has_labels && self.count_shared(1, 2) < 2
            || third.values.is_empty()
        {
            return vec![PLAIN];
        }
        match (first.kind, second.kind, third.kind) {
            (_, _, Kind::Text) => self.list_text_layouts(),
            (Kind::Integer, Kind::Text, _) => self.list_numeric_triple_layouts(),
            (Kind::Integer, Kind::Real, _) if self.count_shared(0, 2) > 2 * self.count_shared(0, 1) => {
                vec![PLAIN, TRIPLE.without_relation()]
            }
            (_, Kind::Integer, _) => self.list_integer_layouts(),
            _ => vec![PLAIN],
        }
    }

    /// The third column is text, so it holds nodes or relations.
    fn list_text_layouts(&self) -> Vec<Layout> {
        let candidates = [TRIPLE, RELATION_LAST, RELATION_FIRST];
        let count_shared = |layout: &Layout| self.count_shared(layout.source, layout.target);
        let has_shared_nodes = |layout: &Layout| {
            let shared_count = count_shared(layout);
            candidates.iter().all(|other| other == layout || 2 * count_shared(other) < shared_count)
                && (4 * shared_count >= self.count_nodes(*layout) || self.has_few_relations(*layout, 1))
        };
        let [first, second, _] = self.profiles.each_ref().map(|profile| profile.kind);
        let layout = match candidates.into_iter().find(has_shared_nodes) {
            Some(layout) => layout,
            None if first == Kind::Integer && second == Kind::Integer => RELATION_LAST,
            None if self.profiles[0].is_row_counter && second == Kind::Text => {
                return vec![RELATION_LAST, ATTRIBUTE_FIRST];
            }
            None if self.has_few_relations(RELATION_LAST, 2) && !self.has_few_relations(TRIPLE, 1) => RELATION_LAST,
            None if self.has_few_relations(TRIPLE, if self.row_count > 3 { 2 } else { 1 }) => TRIPLE,
            None => return candidates.to_vec(),
        };
        let other = &self.profiles[3 - layout.source - layout.target];
        let is_edge_id = self.row_count >= MIN_EVIDENCE_ROWS && other.values.len() == self.row_count;
        match other.kind {
            _ if is_edge_id || other.is_unix_time => vec![layout.without_relation()],
            Kind::Real | Kind::Date => vec![layout.without_relation()],
            Kind::Integer if !self.has_few_relations(layout, 2) || layout == TRIPLE => {
                vec![layout.without_relation(), layout]
            }
            Kind::Integer | Kind::Text => vec![layout],
        }
    }

    /// Text between integers is a relation, or the target of a weighted edge.
    fn list_numeric_triple_layouts(&self) -> Vec<Layout> {
        let has_shared_nodes = self.count_shared(0, 2) > 0 && 4 * self.count_distinct(2) >= self.count_distinct(0);
        if has_shared_nodes && self.has_few_relations(TRIPLE, 1) {
            vec![TRIPLE]
        } else if self.has_few_relations(TRIPLE, 2) || has_shared_nodes && self.compute_jaccard(0, 2) > 0.5 {
            vec![PLAIN, TRIPLE]
        } else {
            vec![PLAIN]
        }
    }

    /// The last two columns are integers, so the third may be a weight, a time or a node.
    fn list_integer_layouts(&self) -> Vec<Layout> {
        let [first, second, third] = &self.profiles;
        let compare_range = |profile: &ColumnProfile| (profile.max_number / second.max_number).ln().abs();
        let are_last_columns_alike = self.compute_jaccard(1, 2) > 1.25 * self.compute_jaccard(0, 1)
            || self.count_shared(1, 2) > 0 && compare_range(third) < compare_range(first);
        // In a weighted edge list few rows repeat a pair, but a node has many edges of one relation.
        let has_repeats = self.repeat_count > 0 && 20 * self.repeat_count >= self.row_count;
        let is_triple = first.kind == Kind::Integer
            && self.has_few_relations(TRIPLE, 2)
            && (has_repeats
                || self.count_shared(0, 2) > 2 * self.count_shared(0, 1)
                || self.compute_jaccard(0, 2) > 1.25 * self.compute_jaccard(0, 1).max(0.25));
        // The first column may be a time, a weight or an edge id, whatever its kind.
        let has_nodes_last = self.row_count >= MIN_EVIDENCE_ROWS
            && self.count_distinct(0) > 1
            && self.count_nodes(ATTRIBUTE_FIRST) > MAX_RATING_LEVELS
            && self.compute_jaccard(1, 2) > (2.0 * self.compute_jaccard(0, 1)).max(0.5);
        let has_own_relation_names =
            self.count_shared(0, 1) == 0 && 2 * self.count_shared(1, 2) >= self.count_nodes(RELATION_FIRST);
        let is_relation_first = (first.kind == Kind::Text || first.values.len() <= MAX_NUMERIC_RELATIONS)
            && self.has_few_relations(RELATION_FIRST, 2)
            && 4 * self.count_distinct(2) >= self.count_distinct(1)
            && self.count_shared(1, 2) > self.count_shared(0, 1)
            && (has_repeats || has_own_relation_names);
        if third.is_sorted && third.values.len() > 1 && self.compute_jaccard(1, 2) < 0.5 {
            vec![PLAIN]
        } else if first.is_row_counter && are_last_columns_alike {
            vec![PLAIN, ATTRIBUTE_FIRST]
        } else if is_relation_first {
            let is_certain = first.kind == Kind::Text || has_repeats && self.has_few_relations(RELATION_FIRST, 20);
            if is_certain { vec![RELATION_FIRST] } else { vec![PLAIN, RELATION_FIRST] }
        } else if first.kind == Kind::Text && self.has_few_relations(RELATION_FIRST, 2) && compare_range(third) < 0.5 {
            vec![PLAIN, RELATION_FIRST]
        } else if is_triple {
            vec![PLAIN, TRIPLE]
        } else if has_nodes_last {
            vec![PLAIN, ATTRIBUTE_FIRST]
        } else {
            vec![PLAIN]
        }
    }
}
