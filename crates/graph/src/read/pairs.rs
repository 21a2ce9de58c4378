//! Pairs of the nodes of a known graph, with their input rows.

use std::collections::HashMap;

use super::{
    Column, ReadErrorKind, ReadOptions, column_names, edge_table,
    error::{ParseResult, format_count, quote_cell},
    node_types,
    opened_source::OpenedSource,
    ratings,
    records::Record,
    roles::ColumnRoles,
    table::{Content, Table},
    time::TimeParser,
    values,
};
use crate::{
    Endpoint, Event, Hint, LabelledPairs, Message, Pair, RelationId, Schema, TypeId, message,
    spreadsheet::unescape_formula,
};

/// The pairs of a file in order, including duplicates.
#[derive(Clone, Debug, Default)]
pub struct LoadedPairs {
    /// One pair for each row that was not skipped.
    pub pairs: Vec<Pair>,
    /// The label of each pair, if the file has a label column. A column of signs or of the graph's ratings gives labels too.
    pub labels: Option<Vec<bool>>,
    /// The time of each pair, with [`ReadOptions::reads_pair_times`], if the file has a time column and the graph has timestamps.
    pub times: Option<Vec<i64>>,
    /// Whether a column gave each pair's relation.
    pub has_relations: bool,
    /// The file's header. If it has none, each column is named for its role, or else `column_N`.
    pub header: Vec<String>,
    /// The number of rows that [`ReadOptions::skip_unknown`] skipped.
    pub skipped_count: usize,
    /// The line number of each skipped row, or its row index in a frame.
    pub skipped_lines: Vec<u64>,
    /// The 0-based indices of the source column and the target column.
    pub endpoint_columns: [usize; 2],
    /// The 0-based index of the label column.
    pub label_column: Option<usize>,
    /// One line with the file name, its format, the role of each column and the number of pairs.
    pub summary: String,
    /// What was skipped or ambiguous.
    pub notes: Vec<Message>,
    text: String,
    /// The offset of each cell in `text`, followed by the length of `text`.
    cell_offsets: Vec<usize>,
}

impl LoadedPairs {
    /// Returns the input cells of `pairs[row]`, one for each column of the header.
    ///
    /// # Panics
    ///
    /// Panics if `row` is out of range.
    pub fn cells(&self, row: usize) -> impl ExactSizeIterator<Item = &str> + Clone {
        let width = self.header.len();
        self.cell_offsets[row * width..=(row + 1) * width].windows(2).map(|cell| &self.text[cell[0]..cell[1]])
    }

    /// Returns each pair with its time, if the pairs have times.
    pub fn to_events(&self) -> Option<Vec<Event>> {
        Some(self.pairs.iter().zip(self.times.as_ref()?).map(|(&pair, &time)| Event { time, pair }).collect())
    }

    /// Returns the pairs with their labels, if the file has a label column.
    pub fn to_labelled_pairs(&self) -> Option<LabelledPairs> {
        Some(self.pairs.iter().copied().zip(self.labels.as_ref()?.iter().copied()).collect())
    }

    /// Returns the pairs with their labels. Without a label column, every pair is positive.
    pub fn to_labelled_or_positive(&self) -> LabelledPairs {
        self.to_labelled_pairs().unwrap_or_else(|| LabelledPairs::new(self.positives(), []))
    }

    /// Iterates over the positive pairs, which are all pairs if the file has no label column.
    pub fn positives(&self) -> impl Iterator<Item = Pair> + '_ {
        let is_positive = |row: usize| self.labels.as_ref().is_none_or(|labels| labels[row]);
        self.pairs.iter().enumerate().filter_map(move |(row, &pair)| is_positive(row).then_some(pair))
    }
}

/// Returns the pairs and, for labels, the classes that are not in `schema`, which are numbered after its relations.
pub(super) fn read_pairs(
    input: OpenedSource,
    name: &str,
    content: Content,
    schema: &Schema,
    options: &ReadOptions,
) -> ParseResult<(LoadedPairs, Vec<String>)> {
    let discovers_classes = matches!(content, Content::Labels(_));
    let mut table = input.into_table(name, content, options)?;
    if table.sample.is_empty() && table.header.is_none() {
        return Err(ReadErrorKind::Empty("the input has no pairs").into());
    }
    // The name of the time column may be that of another input's.
    let lacks_column = |name| table.header.as_ref().is_none_or(|header| !header.contains(name));
    let time = if matches!(&options.time, Column::Name(name) if lacks_column(name)) {
        Column::Auto
    } else {
        options.time.clone()
    };
    let options = &ReadOptions { time, ..options.clone() };
    let mut roles = edge_table::assign_roles(&mut table, name, content, options)?;
    if [&options.source, &options.target] == [&Column::Auto; 2] && has_swapped_columns(&table, &roles, schema) {
        roles.endpoints.reverse();
        roles.types.reverse();
    }
    let header = table.header.clone().unwrap_or_else(|| create_role_header(&roles, table.width));
    let time_scale = schema.time_scale().filter(|_| options.reads_pair_times);
    roles.unused.extend([roles.weight.take(), roles.time.take_if(|_| time_scale.is_none())].into_iter().flatten());
    let mut time_parser = TimeParser::new(options.date_order);
    roles.relation = roles.relation.filter(|_| discovers_classes || schema.has_named_relations());
    let default_relation = match &options.default_relation {
        _ if discovers_classes => options.default_relation.as_deref().unwrap_or_default(),
        Some(name) => schema.relation_name(schema.relation(name)?),
        None if roles.relation.is_some() || schema.predicted_relations().count() == 1 => {
            schema.relation_name(schema.predicted_relations().next().unwrap_or_default())
        }
        None => {
            let relation_count = format_count(schema.predicted_relations().count(), "relation");
            let message = message![
                format!("the graph has {relation_count} and the pairs name none; add a column `relation`, or use "),
                Hint::RELATION_COLUMN,
                " or ",
                Hint::DEFAULT_RELATION
            ];
            return Err(ReadErrorKind::ambiguous(message).into());
        }
    };
    let known_relations = schema.predicted_relations().filter(|_| !discovers_classes || schema.has_classes());
    let mut relations =
        HashMap::<String, RelationId>::from_iter(known_relations.map(|id| (schema.relation_name(id).into(), id)));
    let mut classes = Vec::new();
    let find_pair = |[source, target]: [&str; 2]| {
        // The fallback is for columns that were extracted from a result table.
        let find_node = |name, endpoint| {
            schema.find_node(name, endpoint).or_else(|| schema.find_node(unescape_formula(name), endpoint))
        };
        let resolve_pair = |first, second| Some(Pair::new(find_node(source, first)?, find_node(target, second)?));
        // With separate ids, a row that matches only with its columns swapped is unambiguous.
        resolve_pair(Endpoint::Source, Endpoint::Target).or_else(|| resolve_pair(Endpoint::Target, Endpoint::Source))
    };

    let labels = roles.label.or(roles.rating).map(|_| Vec::new());
    let min_rating = roles.min_rating.filter(|_| !roles.is_sign_column);
    let min_rating = min_rating.unwrap_or(ratings::MIN_SIGNED_RATING);
    let has_relations = roles.relation.is_some();
    let mut loaded = LoadedPairs { header, labels, has_relations, cell_offsets: vec![0], ..LoadedPairs::default() };
    loaded.endpoint_columns = roles.endpoints;
    loaded.label_column = roles.label;
    let mut record = Record::default();
    while table.next(&mut record)? {
        if table.metadata.has_node_rows && roles.require_endpoint_names(&record).is_err() {
            continue;
        }
        let names = roles.require_endpoint_names(&record)?;
        let endpoints = find_pair(names).or_else(|| {
            let qualify = |index: usize| Some(node_types::qualify_id(record.get(roles.types[index]?), names[index]));
            find_pair([&qualify(0)?, &qualify(1)?])
        });
        let relation = roles.relation.map_or(default_relation, |column| record.get(column));
        if discovers_classes && endpoints.is_some() && !relations.contains_key(relation) {
            if has_relations && relation.is_empty() {
                return Err(ReadErrorKind::malformed("the class is missing").at_line(record.line));
            }
            relations.insert(relation.to_owned(), RelationId((schema.relations().len() + classes.len()) as u32));
            classes.push(relation.to_owned());
        }
        let Some(pair) =
            endpoints.zip(relations.get(relation)).map(|(endpoints, &relation)| endpoints.with_relation(relation))
        else {
            if !options.skip_unknown {
                let create_error = |message| ReadErrorKind::Unknown(message).at_line(record.line);
                let are_both_unknown = names.iter().all(|name| {
                    schema.find_node(name, Endpoint::Source).or(schema.find_node(name, Endpoint::Target)).is_none()
                });
                if discovers_classes && are_both_unknown && loaded.pairs.is_empty() && table.header.is_none() {
                    let [source, target] = names.map(quote_cell);
                    let message = format!(
                        "neither {source} nor {target} is a node; if this row is a header, \
                         name its columns source and target"
                    );
                    return Err(ReadErrorKind::ambiguous(message).at_line(record.line));
                }
                schema.node_at(names[0], Endpoint::Source).map_err(create_error)?;
                schema.node_at(names[1], Endpoint::Target).map_err(create_error)?;
                schema.relation(relation).map_err(create_error)?;
            }
            loaded.skipped_count += 1;
            loaded.skipped_lines.push(record.line);
            continue;
        };
        loaded.pairs.push(pair);
        match roles.time.map(|column| record.get(column)) {
            Some("") => {
                let message =
                    message!["the time is missing; to score every pair after the last event, use ", Hint::NO_TIME];
                return Err(ReadErrorKind::malformed(message).at_line(record.line));
            }
            cell => cell.map_or(Ok(()), |cell| time_parser.push(cell, record.line))?,
        }
        if let (Some(labels), Some(column)) = (&mut loaded.labels, roles.label) {
            let suggest_fix = || {
                if discovers_classes {
                    "if the column contains classes, name it `class`".into()
                } else {
                    values::suggest_ignoring_labels()
                }
            };
            labels.push(values::require_label(record.get(column), record.line, suggest_fix)?);
        } else if let (Some(labels), Some(column)) = (&mut loaded.labels, roles.rating) {
            labels.push(ratings::require_rating(record.get(column), record.line)? >= min_rating);
        }
        for column in 0..table.width {
            let cell = record.get(column);
            // An escaped name is stored as the name that it resolved to, so that writing it escapes it once.
            let is_escaped_name = cell.starts_with('\'')
                && roles.endpoints.contains(&column)
                && [pair.source, pair.target].iter().all(|&node| schema.name(node) != cell);
            loaded.text.push_str(if is_escaped_name { unescape_formula(cell) } else { cell });
            loaded.cell_offsets.push(loaded.text.len());
        }
    }
    loaded.times = roles.time.and(time_scale).map(|scale| time_parser.finish_in_scale(scale)).transpose()?;
    loaded.notes = table.source.notes();
    if loaded.skipped_count > 0 {
        loaded.notes.push(
            format!("{} with an unknown node or relation skipped", format_count(loaded.skipped_count, "row")).into(),
        );
    }
    if discovers_classes && !roles.unused.is_empty() {
        let unused = Vec::from_iter(roles.unused.iter().map(|&column| table.format_column(column))).join(", ");
        loaded
            .notes
            .push(format!("not used: {unused}; a column `class` gives classes, and `label` binary labels").into());
    }
    loaded.summary = format!("{name}: {} ({})", format_count(loaded.pairs.len(), "pair"), roles.describe(&table));
    Ok((loaded, classes))
}

/// Returns whether the header names the two id spaces of `schema` in reverse, as `movie,user` does for users and movies.
fn has_swapped_columns(table: &Table, roles: &ColumnRoles, schema: &Schema) -> bool {
    let Some(header) = table.header.as_ref().filter(|_| schema.has_separate_ids() && schema.type_count() > 1) else {
        return false;
    };
    let names_space = |endpoint: usize, space: u32| {
        let name = &header[roles.endpoints[endpoint]];
        column_names::is_entity(name)
            && column_names::compare_kinds(name, schema.type_name(TypeId(space))) == Some(true)
    };
    names_space(0, 1) && names_space(1, 0) && !names_space(0, 0)
}

fn create_role_header(roles: &ColumnRoles, width: usize) -> Vec<String> {
    let get_role_name = |column| {
        roles.list_roles().into_iter().find(|&(_, index)| index == Some(column)).map(|(role, _)| role.to_owned())
    };
    (0..width).map(|column| get_role_name(column).unwrap_or_else(|| format!("column_{}", column + 1))).collect()
}
