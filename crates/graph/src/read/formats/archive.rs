//! Zip archives, and the choice of one part of an archive or a workbook.

use std::io::{self, Cursor, Read};

use zip::{ZipArchive, result::ZipError};

use crate::read::{
    ReadErrorKind,
    error::{ParseError, ParseResult, quote_cell},
    input::{Decompressor, Input},
    table::Content,
};

const DOCUMENTATION_WORDS: &[&str] =
    &["readme", "license", "licence", "copying", "citation", "changelog", "notes", "about"];
const NODE_WORDS: &[&str] = &["nodes", "nodelist", "vertices"];
const EDGE_STEMS: &[&str] = &["edges", "edgelist", "edge list", "edge_list"];
/// The extensions of formats that hold only graphs.
const GRAPH_EXTENSIONS: &[&str] = &["gml", "graphml", "gexf", "net", "mtx", "sif", "edges", "edgelist", "adjlist"];
/// The members that identify a zip file as a document that is not read, with its description.
const UNSUPPORTED_DOCUMENTS: &[(&str, &str)] = &[
    ("xl/workbook.bin", "an xlsb spreadsheet"),
    ("META-INF/manifest.xml", "an OpenDocument file, such as an ods spreadsheet"),
    ("word/document.xml", "a Word document"),
    ("Project_xml", "a Gephi project"),
];

/// A file of an archive, or a sheet as text.
pub(in crate::read) struct Part {
    pub name: String,
    /// The name and the names of the parts that were not read, for the summary.
    pub description: String,
    pub bytes: Vec<u8>,
}

pub(in crate::read) struct Archive {
    zip: ZipArchive<Cursor<Vec<u8>>>,
    /// Indexed by member.
    pub(super) names: Vec<String>,
    pub(super) decompressor: Decompressor,
}

fn convert_error(error: ZipError) -> ParseError {
    ReadErrorKind::malformed(format!("cannot read the zip archive or xlsx spreadsheet: {error}")).into()
}

impl Archive {
    pub fn open(mut input: Input<'_>, decompressor: &Decompressor) -> ParseResult<Self> {
        // The directory is at the end, and the input may be a pipe.
        let mut bytes = Vec::new();
        input.read_to_end(&mut bytes)?;
        let zip = ZipArchive::new(Cursor::new(bytes)).map_err(convert_error)?;
        let names = zip.file_names().map(|name| name.map(String::from)).collect::<Result<Vec<_>, _>>();
        let names = names.map_err(convert_error)?;
        if let Some((_, description)) = UNSUPPORTED_DOCUMENTS.iter().find(|entry| zip.index_for_name(entry.0).is_some())
        {
            let message = format!("the input is {description}, which is not supported; export it as CSV or xlsx");
            return Err(ReadErrorKind::malformed(message).into());
        }
        Ok(Self { zip, names, decompressor: decompressor.clone() })
    }

    pub fn is_workbook(&self) -> bool {
        self.names.iter().any(|name| name.replace('\\', "/").eq_ignore_ascii_case("xl/workbook.xml"))
    }

    /// Returns the contents of the member `index`, and its size. `preceding_bytes` count towards the size limit.
    pub(super) fn open_member(&mut self, index: usize, preceding_bytes: u64) -> ParseResult<(Input<'_>, u64)> {
        let member = self.zip.by_index(index).map_err(convert_error)?;
        let size = member.size();
        self.decompressor.validate_size("zip", preceding_bytes.saturating_add(size))?;
        Ok((Box::new(ExactReader { input: Box::new(member), remaining_bytes: size }), size))
    }

    pub(super) fn into_bytes(self) -> Cursor<Vec<u8>> {
        self.zip.into_inner()
    }

    /// Extracts the one file that holds `content`.
    pub fn extract_member(mut self, content: Content) -> ParseResult<Part> {
        // Hidden files are metadata, such as that of macOS.
        let is_file = |name: &str| !get_base_name(name).is_empty() && !get_base_name(name).starts_with('.');
        let indices = Vec::from_iter((0..self.names.len()).filter(|&index| is_file(&self.names[index])));
        let names = Vec::from_iter(indices.iter().map(|&index| &*self.names[index]));
        let position = match choose_part(&names, content).or_else(|| find_described_graph(&names)) {
            Some(position) => position,
            None if names.is_empty() => return Err(ReadErrorKind::Empty("the zip archive has no files").into()),
            None => {
                let message =
                    format!("the zip archive has the files {}; extract the one to read", format_names(&names));
                return Err(ReadErrorKind::ambiguous(message).into());
            }
        };
        let (name, description) = (names[position].to_owned(), describe_part("zip member", &names, position));
        let mut bytes = Vec::new();
        self.open_member(indices[position], 0)?.0.read_to_end(&mut bytes)?;
        Ok(Part { name, description, bytes })
    }
}

/// A member, which fails if it exceeds its declared size.
struct ExactReader<'a> {
    input: Input<'a>,
    remaining_bytes: u64,
}

impl Read for ExactReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let create_error =
            |cause: &dyn std::fmt::Display| io::Error::other(format!("the zip data is corrupt: {cause}"));
        let count = self.input.read(buffer).map_err(|error| create_error(&error))?;
        let remaining_bytes = self.remaining_bytes.checked_sub(count as u64);
        self.remaining_bytes = remaining_bytes.ok_or_else(|| create_error(&"a member exceeds its declared size"))?;
        Ok(count)
    }
}

fn get_base_name(name: &str) -> &str {
    name.rsplit(['/', '\\']).next().unwrap_or_default()
}

/// Returns the base name of `name` in lower case, as its stem and its extensions.
fn split_extension(name: &str) -> (String, String) {
    let name = get_base_name(name).to_lowercase();
    let (stem, extension) = name.split_once('.').unwrap_or((&name, ""));
    (stem.to_owned(), extension.to_owned())
}

/// Returns the only index below `count` that satisfies `predicate`.
pub(super) fn find_unique(count: usize, predicate: impl Fn(usize) -> bool) -> Option<usize> {
    let mut indices = (0..count).filter(|&index| predicate(index));
    indices.next().filter(|_| indices.next().is_none())
}

/// Returns the index of the part that holds `content`, if `names` identify one: it is the only part, the only one that
/// is named for neither documentation nor nodes, or the only one named `edges`.
pub(super) fn choose_part(names: &[&str], content: Content) -> Option<usize> {
    let has_word = |index: usize, words: &[&str]| {
        let name = get_base_name(names[index]).to_lowercase();
        name.split(|letter: char| !letter.is_alphabetic()).any(|word| words.contains(&word))
    };
    let is_documentation = |index: usize| DOCUMENTATION_WORDS.contains(&&*split_extension(names[index]).0);
    let find_part = |predicate: &dyn Fn(usize) -> bool| find_unique(names.len(), predicate);
    find_part(&|_| true).or_else(|| find_part(&|index| !is_documentation(index))).or_else(|| match content {
        Content::Nodes(_) => find_part(&|index| has_word(index, NODE_WORDS)),
        _ => find_part(&|index| !is_documentation(index) && !has_word(index, NODE_WORDS))
            .or_else(|| find_part(&|index| EDGE_STEMS.contains(&&*split_extension(names[index]).0))),
    })
}

/// Returns the index of `x.gml` or the like, if the only other file is its description `x.txt`.
fn find_described_graph(names: &[&str]) -> Option<usize> {
    let parts = <[&str; 2]>::try_from(names).ok()?.map(split_extension);
    find_unique(2, |index| {
        let ((stem, extension), (other_stem, other_extension)) = (&parts[index], &parts[1 - index]);
        GRAPH_EXTENSIONS.contains(&&**extension) && stem == other_stem && other_extension == "txt"
    })
}

pub(super) fn format_names(names: &[&str]) -> String {
    const MAX_LISTED_NAMES: usize = 12;
    let mut listed_names = Vec::from_iter(names.iter().take(MAX_LISTED_NAMES).map(|name| quote_cell(name)));
    listed_names
        .extend((names.len() > MAX_LISTED_NAMES).then(|| format!("and {} more", names.len() - MAX_LISTED_NAMES)));
    listed_names.join(", ")
}

/// Describes the part `index` of `names`, which is a `noun`, and names the others.
pub(super) fn describe_part(noun: &str, names: &[&str], index: usize) -> String {
    let other_names = [&names[..index], &names[index + 1..]].concat();
    let mut description = format!("{noun} {}", quote_cell(names[index]));
    if !other_names.is_empty() {
        description += &format!(" and not {}", format_names(&other_names));
    }
    description
}
