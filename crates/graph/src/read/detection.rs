//! Detection of a format from its signature or its file extension.

use super::{
    Format, ReadErrorKind,
    error::{ParseError, ParseResult},
    formats::gml,
    table::Content,
    xml::{Token, Xml},
};
use crate::{Hint, message};

/// A binary format that is read.
pub(super) enum Container {
    Parquet,
    /// An archive or an xlsx workbook.
    Zip,
}

/// The offset, the magic bytes and the description of each binary format that is not read.
const UNSUPPORTED_SIGNATURES: &[(usize, &[u8], &str)] = &[
    (257, b"ustar\0", "a tar archive"),
    (257, b"ustar  \0", "a tar archive"),
    (0, b"7z\xbc\xaf", "a 7z archive"),
    (0, b"Rar!\x1a", "a RAR archive"),
    (4, b"1AY&SY", "compressed with bzip2"),
    (0, b"\xfd7zXZ", "compressed with xz"),
    (0, b"\x04\x22\x4d\x18", "compressed with LZ4"),
    (0, b"\xd0\xcf\x11\xe0", "an xls or encrypted spreadsheet"),
    (0, b"MATLAB 5.0 MAT", "a MATLAB file"),
    (0, b"MATLAB 7.3 MAT", "a MATLAB file"),
    (0, b"\x93NUMPY", "a NumPy array"),
    (0, b"\x80\x02", "a Python pickle"),
    (0, b"\x80\x03", "a Python pickle"),
    (0, b"\x80\x04", "a Python pickle"),
    (0, b"\x80\x05", "a Python pickle"),
    (0, b"\x89HDF", "an HDF5 file"),
    (0, b"ARROW1\0", "an Arrow or Feather file"),
    (0, b"SQLite format 3\0", "an SQLite database"),
    (0, b"%PDF-", "a PDF document"),
];

/// The lower-case prefix and the description of text formats that are not read.
const UNSUPPORTED_PREFIXES: &[(&str, &str)] =
    &[("nodedef>", "GDF"), ("(tlp ", "Tulip TLP"), ("*node data", "Netdraw VNA"), ("leda.graph", "a LEDA graph")];

const UNSUPPORTED_EXTENSIONS: &[(&str, &str)] =
    &[("dot", "Graphviz DOT"), ("gv", "Graphviz DOT"), ("nq", "N-Quads"), ("trig", "TriG"), ("jsonld", "JSON-LD")];

/// The extensions that determine a format if there is no signature. `.net` is also used for plain edge lists.
const EXTENSIONS: &[(&str, Format)] = &[
    ("sif", Format::Sif),
    ("adjlist", Format::AdjacencyList),
    ("json", Format::Json),
    ("cyjs", Format::Json),
    ("jsonl", Format::JsonLines),
    ("ndjson", Format::JsonLines),
    ("nt", Format::NTriples),
    ("ttl", Format::Turtle),
    ("gml", Format::Gml),
];

pub(super) fn create_unsupported_error(description: &str) -> ParseError {
    let message = message![
        format!("the input is {description}, which is not supported; "),
        "extract it or export it as CSV, or set its format with ",
        Hint::FORMAT
    ];
    ReadErrorKind::malformed(message).into()
}

/// Returns the binary format that starts with `magic`, or `None` for text. `format` is the one that the user set.
pub(super) fn detect_container(magic: &[u8], format: Option<Format>) -> ParseResult<Option<Container>> {
    let unsupported_format = UNSUPPORTED_SIGNATURES
        .iter()
        .find(|(offset, signature, _)| magic.get(*offset..).is_some_and(|bytes| bytes.starts_with(signature)));
    if let Some((.., description)) = unsupported_format {
        let message = format!("the input is {description}, which is not supported; extract it or export it as CSV");
        return Err(ReadErrorKind::malformed(message).into());
    }
    Ok(match format {
        _ if magic.starts_with(b"PK\x03\x04") || magic.starts_with(b"PK\x05\x06") => Some(Container::Zip),
        Some(Format::Xlsx) => {
            return Err(ReadErrorKind::malformed(message![Hint::FORMAT, ": the input is not an xlsx workbook"]).into());
        }
        Some(Format::Parquet) => Some(Container::Parquet),
        // PAR1 is also a gene name. In Parquet, a page header or the footer follows it.
        None if magic.starts_with(b"PAR1\x15") => Some(Container::Parquet),
        _ => None,
    })
}

/// Returns the format of the file `name`, which starts with `sample`, or `None` if it may be delimited text.
pub(super) fn detect_text_format(sample: &str, name: &str, content: Content) -> ParseResult<Option<Format>> {
    let extension = parse_extension(name);
    let extension_format = EXTENSIONS.iter().find(|entry| entry.0 == extension).map(|entry| entry.1);
    let unsupported_extension = UNSUPPORTED_EXTENSIONS.iter().find(|entry| entry.0 == extension).map(|entry| entry.1);
    if let Some(description) = unsupported_extension.or_else(|| detect_unsupported_text(sample)) {
        return Err(create_unsupported_error(description));
    }
    let format = match (detect_signature(sample)?, extension_format) {
        // The signatures do not distinguish these.
        (Some(Format::Json), Some(Format::JsonLines)) | (Some(Format::NTriples), Some(Format::Turtle)) | (None, _) => {
            extension_format
        }
        (format, _) => format,
    };
    let is_edges_only =
        matches!(format, Some(Format::Sif | Format::AdjacencyList | Format::MatrixMarket | Format::GraphMl));
    Ok(format.filter(|_| !(is_edges_only && matches!(content, Content::Nodes(_)))))
}

/// Returns the extension of `name` in lower case, ignoring that of a compression format.
fn parse_extension(name: &str) -> String {
    let name = name.to_lowercase();
    let name = [".gz", ".zst", ".zstd"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(&name);
    name.rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
}

fn strip_keyword<'t>(text: &'t str, keyword: &str) -> Option<&'t str> {
    let (prefix, suffix) = text.split_at_checked(keyword.len())?;
    prefix.eq_ignore_ascii_case(keyword).then_some(suffix)
}

/// Returns `text` after any whitespace and comments, in the syntax of any format.
fn skip_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        text = if text.starts_with(['#', '%']) || text.starts_with("//") {
            text.trim_start_matches(|letter| letter != '\n' && letter != '\r')
        } else if let Some((_, suffix)) = text.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
            suffix
        } else {
            return text;
        };
    }
}

fn detect_signature(sample: &str) -> ParseResult<Option<Format>> {
    let start = sample.trim_start().trim_start_matches('%');
    let body = skip_comments(sample);
    let first_line = body.split(['\n', '\r']).next().unwrap_or_default().trim_end();
    let has_keyword = |keyword: &&str| {
        strip_keyword(first_line, keyword).is_some_and(|suffix| suffix.is_empty() || suffix.starts_with([' ', '\t']))
    };
    let has_iri = first_line.split_once('<').is_some_and(|(_, suffix)| suffix.contains('>'));
    Ok(if strip_keyword(start, "MatrixMarket").is_some() {
        Some(Format::MatrixMarket)
    } else if ["<?xml", "<graphml", "<!--", "<!DOCTYPE", "<gexf", "<rdf:RDF"].iter().any(|tag| start.starts_with(tag)) {
        match find_root_element(start).as_deref() {
            Some("gexf") => Some(Format::Gexf),
            Some("RDF") => return Err(create_unsupported_error("RDF/XML")),
            _ => Some(Format::GraphMl),
        }
    } else if ["*vertices", "*network"].iter().any(has_keyword) {
        Some(Format::Pajek)
    } else if has_iri && ["@prefix", "@base", "prefix", "base"].iter().any(has_keyword) {
        Some(Format::Turtle)
    } else if let Some(format) = detect_triple(first_line) {
        Some(format)
    } else if is_json(start) {
        Some(Format::Json)
    } else if gml::has_signature(sample) {
        Some(Format::Gml)
    } else {
        // NetworkX's `write_adjlist` writes the command line and then the time as comments.
        let has_time_comment = sample.lines().nth(1).is_some_and(|line| line.starts_with("# GMT "));
        (sample.starts_with('#') && has_time_comment).then_some(Format::AdjacencyList)
    })
}

fn find_root_element(text: &str) -> Option<String> {
    let mut xml = Xml::new(Box::new(text.as_bytes()));
    loop {
        match xml.next().ok()? {
            Token::Open(tag) => return Some(tag.name),
            Token::End => return None,
            _ => {}
        }
    }
}

/// Returns the RDF format of a `line` that has a subject, a predicate and a terminator.
fn detect_triple(line: &str) -> Option<Format> {
    let is_iri = |token: &str| token.starts_with('<') && token.ends_with('>');
    let mut tokens = line.split_ascii_whitespace();
    let (subject, predicate) = (tokens.next()?, tokens.next()?);
    if !(is_iri(subject) || subject.starts_with("_:")) || !(is_iri(predicate) || predicate == "a") {
        return None;
    }
    match tokens.next_back()?.as_bytes().last()? {
        b'.' => Some(Format::NTriples),
        b';' | b',' => Some(Format::Turtle),
        _ => None,
    }
}

/// Returns whether `text` starts with an object's key, an array of objects or arrays, or an array of strings.
fn is_json(text: &str) -> bool {
    let is_object = |text: &str| {
        let key = text.strip_prefix('{').and_then(|text| text.trim_start().strip_prefix('"')?.split_once('"'));
        key.is_some_and(|(_, suffix)| suffix.trim_start().starts_with(':'))
    };
    let Some(element) = text.strip_prefix('[').map(str::trim_start) else { return is_object(text) };
    match element.strip_prefix('[').map(str::trim_start) {
        Some(item) => {
            let suffix = item.trim_start_matches(|letter: char| letter.is_ascii_digit() || ".-".contains(letter));
            item.starts_with('"') || suffix.len() < item.len() && suffix.trim_start().starts_with(',')
        }
        None => is_object(element) || element.starts_with('"'),
    }
}

fn detect_unsupported_text(sample: &str) -> Option<&'static str> {
    let body = skip_comments(sample);
    let prefix_match = UNSUPPORTED_PREFIXES.iter().find(|(prefix, _)| strip_keyword(body, prefix).is_some());
    prefix_match
        .map(|entry| entry.1)
        .or_else(|| is_dot(body).then_some("Graphviz DOT"))
        .or_else(|| is_ucinet(body).then_some("UCINET DL"))
        .or_else(|| is_dimacs(body).then_some("DIMACS"))
}

/// Returns whether `text` starts with a problem line such as `p edge 30 70`, after any comment lines.
fn is_dimacs(text: &str) -> bool {
    let mut lines = text.lines().map(|line| Vec::from_iter(line.split_ascii_whitespace().take(5)));
    let problem_line = lines.find(|words| words.first().is_some_and(|&word| word != "c"));
    matches!(problem_line.as_deref(), Some(["p", "edge" | "edges" | "col" | "sp" | "max" | "min" | "tw", counts @ ..])
        if counts.len() == 2 && counts.iter().all(|count| count.parse::<u64>().is_ok()))
}

/// Returns whether `text` starts with `[strict] (graph | digraph) [name] {`.
fn is_dot(text: &str) -> bool {
    let text = strip_keyword(text, "strict").unwrap_or(text).trim_start();
    let suffix = strip_keyword(text, "graph").or_else(|| strip_keyword(text, "digraph"));
    suffix.and_then(|suffix| suffix.split_once('{')).is_some_and(|(name, body)| {
        let is_separated = name.is_empty() || name.starts_with([' ', '\t', '\r', '\n', '"']);
        let name = name.trim();
        let is_quoted = name.starts_with('"') && name.ends_with('"') && !name.contains('\n');
        // `graph b {}` and `graph b {'weight': 2}` are lines of a NetworkX edge list.
        is_separated
            && !body.starts_with(['\'', '}'])
            && (is_quoted || name.chars().all(|letter| letter.is_alphanumeric() || letter == '_'))
    })
}

/// Returns whether `text` starts with `DL` and a parameter such as `n=8`. `dl` alone is also a gene name.
fn is_ucinet(text: &str) -> bool {
    let parameter = strip_keyword(text, "dl").and_then(|suffix| suffix.split_once('='));
    parameter.is_some_and(|(key, _)| {
        let key = key.trim_start_matches(',').trim();
        ["n", "nr", "nc", "nm", "format"].iter().any(|known| key.eq_ignore_ascii_case(known))
    })
}
