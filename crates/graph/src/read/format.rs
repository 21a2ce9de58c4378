//! Removal of an input's containers, and the dispatch to the reader of its format.

#[cfg(feature = "formats")]
use super::formats::{archive::Archive, json, rdf, xlsx};
use super::{
    Format, ReadOptions, delimited,
    detection::{self, Container},
    error::ParseResult,
    formats::{adjacency_list, dense_matrix, gexf, gml, pajek},
    graphml,
    input::{self, Decompressor, Input},
    matrix_market, networkx, sif,
    table::{Content, Table},
};

/// The number of bytes from which a binary format is detected. A tar archive has its signature at offset 257.
const MAGIC_BYTES: usize = 512;
/// The number of bytes from which a text format is detected.
const PEEK_BYTES: usize = 1 << 20;

pub(super) fn open<'a>(
    input: Input<'a>,
    name: &str,
    content: Content,
    options: &ReadOptions,
) -> ParseResult<Table<'a>> {
    let (decompressor, input) = Decompressor::new(input);
    open_bytes(input, &decompressor, name, content, options)
}

fn open_bytes<'a>(
    input: Input<'a>,
    decompressor: &Decompressor,
    name: &str,
    content: Content,
    options: &ReadOptions,
) -> ParseResult<Table<'a>> {
    let (magic, input) = input::peek(decompressor.decompress(input)?, MAGIC_BYTES)?;
    match detection::detect_container(&magic, options.format)? {
        #[cfg(feature = "parquet")]
        Some(Container::Parquet) => super::parquet::open(input, content),
        #[cfg(not(feature = "parquet"))]
        Some(Container::Parquet) => Err(input::create_feature_error("Parquet", "parquet")),
        #[cfg(feature = "formats")]
        Some(Container::Zip) => open_zip(input, decompressor, content, options),
        #[cfg(not(feature = "formats"))]
        Some(Container::Zip) => Err(input::create_feature_error("a zip archive or an xlsx spreadsheet", "formats")),
        None => open_text(input::decode(input, options.encoding.as_deref())?, name, content, options),
    }
}

#[cfg(feature = "formats")]
fn open_zip<'a>(
    input: Input<'a>,
    decompressor: &Decompressor,
    content: Content,
    options: &ReadOptions,
) -> ParseResult<Table<'a>> {
    let archive = Archive::open(input, decompressor)?;
    let (description, mut table) = if archive.is_workbook() {
        let sheet = xlsx::read_sheet(archive, content)?;
        let format = options.format.filter(|&format| format != Format::Xlsx);
        let options = ReadOptions { format, delimiter: Some(xlsx::DELIMITER), ..options.clone() };
        let mut table = open_text(Box::new(std::io::Cursor::new(sheet.bytes)), "", content, &options)?;
        table.format = table.format.trim_start_matches("tab-separated, ").to_owned();
        (sheet.description, table)
    } else {
        let member = archive.extract_member(content)?;
        let input = Box::new(std::io::Cursor::new(member.bytes));
        let mut table = open_bytes(input, &decompressor.enter_archive()?, &member.name, content, options)?;
        table.metadata.member_name = Some(member.name);
        (member.description, table)
    };
    table.format = format!("{description}, {}", table.format);
    Ok(table)
}

fn open_text<'a>(text: Input<'a>, name: &str, content: Content, options: &ReadOptions) -> ParseResult<Table<'a>> {
    let (sample, text) = input::peek(text, PEEK_BYTES)?;
    let is_complete = sample.len() < PEEK_BYTES;
    let sample = String::from_utf8_lossy(&sample);
    let format = match options.format {
        Some(format) => Some(format),
        None => detection::detect_text_format(&sample, name, content)?,
    };
    match format {
        Some(Format::MatrixMarket) => matrix_market::open(text),
        Some(Format::GraphMl) => graphml::open(text, options),
        Some(Format::Sif) => sif::open(text, options),
        Some(Format::Gml) => gml::parse(text)?.into_table(content, options),
        Some(Format::Gexf) => gexf::parse(text)?.into_table(content, options),
        Some(Format::Pajek) => pajek::parse(text)?.into_table(content, options),
        Some(Format::AdjacencyList) => adjacency_list::open(text, &sample, options),
        Some(Format::Matrix) => dense_matrix::open(text, &sample, options),
        #[cfg(feature = "formats")]
        Some(format @ (Format::Json | Format::JsonLines)) => json::open(text, format, content, options),
        #[cfg(feature = "formats")]
        Some(format @ (Format::NTriples | Format::Turtle)) => rdf::open(text, format, content),
        #[cfg(not(feature = "formats"))]
        Some(Format::Json | Format::JsonLines) => Err(input::create_feature_error("JSON", "formats")),
        #[cfg(not(feature = "formats"))]
        Some(Format::NTriples | Format::Turtle) => Err(input::create_feature_error("N-Triples or Turtle", "formats")),
        None if matches!(content, Content::Nodes(_)) => delimited::open(text, content, options),
        None if options.delimiter.is_none() && networkx::is_edge_list(&sample) => networkx::open(text, &sample),
        None if dense_matrix::has_matching_names(&sample, is_complete, options) => {
            dense_matrix::open(text, &sample, options)
        }
        _ => delimited::open(text, content, options),
    }
}
