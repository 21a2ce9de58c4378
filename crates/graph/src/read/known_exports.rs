//! Well-known tables, as one list from signature to column roles.

use self::{Field::*, Role::*};
use super::{column_names, records::Record};

/// The meaning of a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Source,
    Target,
    Relation,
    Time,
    SourceType,
    TargetType,
    SourceName,
    TargetName,
}

/// A way to find a column. Text is in lower case.
#[derive(Clone, Copy, Debug)]
enum Field {
    /// The column whose [normalised](column_names::normalise) name is this.
    Named(&'static str),
    /// The column whose raw name contains this text.
    Containing(&'static str),
    /// The column with this 0-based index.
    At(usize),
}

/// The evidence that identifies an export.
#[derive(Debug)]
enum Signature {
    /// The header has all of these fields.
    Header(&'static [Field]),
    /// There is no header, and the first row's cells at these indices have these prefixes.
    CellPrefixes(&'static [(usize, &'static str)]),
    /// There is no header, the file name contains this text, and the table has this width.
    FileName(&'static str, usize),
}

/// The treatment of the columns that an export does not list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum OtherColumns {
    /// They get no role.
    Ignored,
    /// They are properties of edges: by name, one may be the relation, the time or the weight, which may be empty.
    Properties,
    /// They get roles as in any table.
    Inferred,
}

/// A table that a well-known database or program writes.
#[derive(Debug)]
pub(super) struct KnownExport {
    /// The name in the summary.
    pub name: &'static str,
    signature: Signature,
    columns: &'static [(Role, Field)],
    pub other_columns: OtherColumns,
    pub directed: Option<bool>,
    /// Whether rows have more cells than the header has names.
    pub has_trailing_cells: bool,
    /// Whether the first line is the number of rows.
    pub has_count_line: bool,
}

const DEFAULTS: KnownExport = KnownExport {
    name: "",
    signature: Signature::Header(&[]),
    columns: &[],
    other_columns: OtherColumns::Ignored,
    directed: None,
    has_trailing_cells: false,
    has_count_line: false,
};

/// The first match applies.
const KNOWN_EXPORTS: &[KnownExport] = &[
    // Pairlink uses Neo4j's annotations for separate ids, but not its rule that every edge is directed.
    KnownExport {
        name: "Pairlink",
        signature: Signature::Header(&[Containing("source:start_id("), Containing("target:end_id(")]),
        columns: &[(Source, Named("startid")), (Target, Named("endid")), (Time, Named("time"))],
        other_columns: OtherColumns::Inferred,
        ..DEFAULTS
    },
    KnownExport {
        name: "Neo4j",
        signature: Signature::Header(&[Containing(":start_id"), Containing(":end_id")]),
        columns: &[(Source, Containing(":start_id")), (Target, Containing(":end_id")), (Relation, Containing(":type"))],
        other_columns: OtherColumns::Properties,
        directed: Some(true),
        ..DEFAULTS
    },
    KnownExport {
        name: "Neptune",
        signature: Signature::Header(&[Containing("~from"), Containing("~to")]),
        columns: &[(Source, Containing("~from")), (Target, Containing("~to")), (Relation, Containing("~label"))],
        other_columns: OtherColumns::Properties,
        directed: Some(true),
        ..DEFAULTS
    },
    KnownExport {
        name: "BioGRID",
        signature: Signature::Header(&[Named("biogrididinteractora"), Named("biogrididinteractorb")]),
        columns: &[
            (Source, Named("biogrididinteractora")),
            (Target, Named("biogrididinteractorb")),
            (SourceName, Named("officialsymbolinteractora")),
            (TargetName, Named("officialsymbolinteractorb")),
        ],
        ..DEFAULTS
    },
    KnownExport {
        name: "PSI-MITAB",
        signature: Signature::Header(&[Containing("interactor a"), Containing("detection method")]),
        columns: &[(Source, At(0)), (Target, At(1))],
        ..DEFAULTS
    },
    KnownExport {
        name: "PSI-MITAB",
        signature: Signature::CellPrefixes(&[(6, "psi-mi:"), (14, "")]),
        columns: &[(Source, At(0)), (Target, At(1))],
        ..DEFAULTS
    },
    KnownExport {
        name: "PSI-MITAB",
        signature: Signature::CellPrefixes(&[(9, "taxid:"), (14, "")]),
        columns: &[(Source, At(0)), (Target, At(1))],
        ..DEFAULTS
    },
    KnownExport {
        name: "PrimeKG",
        signature: Signature::Header(&[Named("xindex"), Named("yindex"), Named("relation")]),
        columns: &[
            (Source, Named("xindex")),
            (Target, Named("yindex")),
            (Relation, Named("relation")),
            (SourceType, Named("xtype")),
            (TargetType, Named("ytype")),
            (SourceName, Named("xname")),
            (TargetName, Named("yname")),
        ],
        ..DEFAULTS
    },
    KnownExport {
        name: "RecBole",
        signature: Signature::Header(&[Containing("user_id:token"), Containing("item_id:token")]),
        columns: &[(Source, Named("userid")), (Target, Named("itemid"))],
        other_columns: OtherColumns::Inferred,
        ..DEFAULTS
    },
    KnownExport {
        name: "RecBole",
        signature: Signature::Header(&[Containing("head_id:token"), Containing("tail_id:token")]),
        columns: &[(Source, Named("headid")), (Target, Named("tailid")), (Relation, Named("relationid"))],
        ..DEFAULTS
    },
    KnownExport {
        name: "JODIE",
        signature: Signature::Header(&[Named("timestamp"), Named("statelabel")]),
        columns: &[(Source, At(0)), (Target, At(1)), (Time, Named("timestamp"))],
        has_trailing_cells: true,
        ..DEFAULTS
    },
    // The column `label` is the state of a node, and does not say whether the row is a link.
    KnownExport {
        name: "TGN",
        signature: Signature::Header(&[Named("u"), Named("i"), Named("ts"), Named("label"), Named("idx")]),
        columns: &[(Source, Named("u")), (Target, Named("i")), (Time, Named("ts"))],
        ..DEFAULTS
    },
    KnownExport {
        name: "OpenKE",
        signature: Signature::FileName("2id.txt", 3),
        columns: &[(Source, At(0)), (Target, At(1)), (Relation, At(2))],
        has_count_line: true,
        ..DEFAULTS
    },
    KnownExport {
        name: "ConceptNet",
        signature: Signature::CellPrefixes(&[(0, "/a/"), (1, "/r/"), (3, "")]),
        columns: &[(Source, At(2)), (Target, At(3)), (Relation, At(1))],
        ..DEFAULTS
    },
];

impl Field {
    fn find_column(self, header: &[impl AsRef<str>]) -> Option<usize> {
        let mut names = header.iter().map(AsRef::as_ref);
        match self {
            Named(key) => names.position(|name| column_names::normalise(name) == key),
            Containing(text) => names.position(|name| name.to_lowercase().contains(text)),
            At(index) => Some(index),
        }
    }
}

impl KnownExport {
    /// Returns the column that has `role`, if the export lists one and `header` has it.
    pub fn find_column(&self, role: Role, header: &[String]) -> Option<usize> {
        self.columns.iter().find(|&&(listed_role, _)| listed_role == role)?.1.find_column(header)
    }
}

pub(super) fn find_by_header(header: &[impl AsRef<str>]) -> Option<&'static KnownExport> {
    KNOWN_EXPORTS.iter().find(|export| match export.signature {
        Signature::Header(fields) => fields.iter().all(|field| field.find_column(header).is_some()),
        _ => false,
    })
}

pub(super) fn find_by_first_row(row: &Record) -> Option<&'static KnownExport> {
    let has_prefix = |&(column, prefix): &(usize, &str)| column < row.len() && row.get(column).starts_with(prefix);
    KNOWN_EXPORTS
        .iter()
        .find(|export| matches!(export.signature, Signature::CellPrefixes(prefixes) if prefixes.iter().all(has_prefix)))
}

pub(super) fn find_by_file_name(file_name: &str, width: usize) -> Option<&'static KnownExport> {
    KNOWN_EXPORTS.iter().find(|export| match export.signature {
        Signature::FileName(text, expected_width) => file_name.contains(text) && width == expected_width,
        _ => false,
    })
}
