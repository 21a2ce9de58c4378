//! Splits as directories of text files, for other tools and for later runs.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use pairlink_core::{AtomicFile, Error, Result};
use pairlink_eval::Split;
use pairlink_graph::{
    Endpoint, Graph, GraphBuilder, GraphChanges, LabelledPairs, Message,
    read::{self, ReadOptions},
    write,
};

use crate::workflow::split_checksums::{ChecksumWriter, get_checksum_path, is_unchanged_part};

/// A split that was read from a directory with `train.tsv`, `valid.tsv`, `test.tsv` and optionally `nodes.tsv`. Each
/// file may have the extension `.tsv.gz` or `.txt` instead.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SplitFolder {
    /// The training edges, with the nodes of all three parts.
    pub train: Graph,
    /// The validation pairs.
    pub valid: LabelledPairs,
    /// The test pairs.
    pub test: LabelledPairs,
    /// One line on how each part was read, and one on the attributes if there are any.
    pub summaries: Vec<String>,
    /// What the readers inferred or skipped.
    pub notes: Vec<Message>,
}

const PARTS: [&str; 4] = ["train", "valid", "test", "nodes"];

impl SplitFolder {
    /// Creates a split from parts that are in memory, without summaries or notes.
    pub fn new(train: Graph, valid: LabelledPairs, test: LabelledPairs) -> Self {
        Self { train, valid, test, summaries: Vec::new(), notes: Vec::new() }
    }

    /// Lists the files that [`write`](Self::write) may create or replace.
    pub fn list_output_paths(directory: &Path) -> [PathBuf; 4] {
        PARTS.map(|part| directory.join(format!("{part}.tsv")))
    }

    /// Lists the files of a split that exist in `directory`.
    pub fn present(directory: &Path) -> Vec<PathBuf> {
        PARTS.iter().filter_map(|part| find_part(directory, part)).collect()
    }

    /// Returns the node file next to `edges`, if `edges` is the training part of a split directory that has one.
    pub fn find_node_file(edges: &Path) -> Option<PathBuf> {
        let directory = edges.parent()?;
        let is_train = ["train.tsv", "train.tsv.gz"].contains(&edges.file_name()?.to_str()?);
        (is_train && find_part(directory, "valid").or(find_part(directory, "test")).is_some())
            .then(|| find_part(directory, "nodes"))?
    }

    /// Checks that [`write`](Self::write) would replace only the files of an earlier split, whose checksums are in
    /// `.split-checksums`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Io`] if such a file was not written by a split, has changed since, or cannot be read.
    pub fn validate_output_directory(directory: &Path) -> Result<()> {
        Self::validate_existing_files(directory).or_else(|_| {
            // A concurrent commit makes the split incomplete until it releases the lock.
            let _lock = AtomicFile::lock_directory(directory);
            Self::validate_existing_files(directory)
        })
    }

    fn validate_existing_files(directory: &Path) -> Result<()> {
        for path in Self::list_output_paths(directory).iter().filter(|path| path.exists()) {
            if !is_unchanged_part(directory, path).map_err(Error::io(path))? {
                let message = "the file exists and is not part of an earlier split, or has been edited; move it, or \
                               choose another output directory";
                return Err(Error::io(path)(io::Error::new(io::ErrorKind::AlreadyExists, message)));
            }
        }
        Ok(())
    }

    /// Writes a split, creating the directory if necessary, and returns the files. There is a `nodes.tsv` if some node
    /// has a type, a display name, an attribute or no training edge.
    ///
    /// An earlier split is replaced [atomically](AtomicFile::commit_all). No other file is
    /// [replaced](Self::validate_output_directory) or deleted.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Io`] if another file would be replaced, or if a file cannot be written.
    pub fn write(split: &Split, directory: &Path) -> Result<Vec<PathBuf>> {
        Self::validate_output_directory(directory)?;
        let is_new = !directory.exists();
        let resolved_directory = AtomicFile::resolve_path(directory).map_err(Error::io(directory))?;
        fs::create_dir_all(&resolved_directory).map_err(Error::io(directory))?;
        let result = write_parts(split, directory);
        if result.is_err() && is_new {
            // The write error is reported, not a failure of this cleanup.
            fs::remove_dir(resolved_directory).ok();
        }
        result
    }

    /// Reads a split. `options` describe the training edges, and their encoding and format apply to every part.
    /// Nodes that occur only in held-out pairs are added to the graph.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Data`] if a part is missing, or the errors of reading it.
    pub fn read(directory: &Path, options: &ReadOptions) -> Result<Self> {
        let require_part = |part| {
            let message = format!(
                "{} is not a split directory: it has no {part}.tsv, {part}.tsv.gz or {part}.txt",
                directory.display()
            );
            find_part(directory, part).ok_or(Error::Data(message))
        };
        let train_path = require_part("train")?;
        let held_out_paths = [require_part("valid")?, require_part("test")?];
        let nodes = options.nodes.clone().or_else(|| find_part(directory, "nodes"));
        let loaded = read::graph(train_path, &ReadOptions { nodes, ..options.clone() })?;

        let schema = loaded.graph.schema();
        let pair_options = ReadOptions {
            encoding: options.encoding.clone(),
            format: options.format,
            skip_rows: options.skip_rows,
            header: options.header,
            ..ReadOptions::default()
        };
        let bipartite = schema.has_separate_ids();
        let node_options = ReadOptions {
            bipartite,
            shared_ids: !bipartite,
            time: read::Column::Absent,
            rating: read::Column::Absent,
            ..pair_options.clone()
        };
        let mut builder = GraphBuilder::from_schema(schema);
        for path in &held_out_paths {
            let pair_graph = read::graph(path, &node_options)?.graph;
            for node in pair_graph.nodes() {
                builder.add_node_at(
                    pair_graph.schema().name(node),
                    pair_graph.schema().column(node).unwrap_or(Endpoint::Source),
                );
            }
        }
        let train = loaded.graph.with_changes(&GraphChanges { nodes: Some(&builder.build()), ..Default::default() })?;

        let mut summaries = Vec::from_iter([loaded.summary].into_iter().chain(loaded.attribute_report.format_line()));
        let mut notes = loaded.notes;
        let [valid, test] = held_out_paths.map(|path| -> Result<_> {
            let loaded_pairs = read::pairs(path, train.schema(), &pair_options)?;
            let pairs = loaded_pairs.to_labelled_or_positive();
            summaries.push(loaded_pairs.summary);
            notes.extend(loaded_pairs.notes);
            Ok(pairs)
        });
        Ok(Self { valid: valid?, test: test?, train, summaries, notes })
    }
}

fn find_part(directory: &Path, part: &str) -> Option<PathBuf> {
    ["tsv", "tsv.gz", "txt"]
        .iter()
        .map(|extension| directory.join(format!("{part}.{extension}")))
        .find(|path| path.is_file())
}

type PartWriter<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

fn write_parts(split: &Split, directory: &Path) -> Result<Vec<PathBuf>> {
    let graph = &split.train;
    let schema = graph.schema();
    let paths = SplitFolder::list_output_paths(directory);
    let writers: [PartWriter; 4] = [
        &|file| write::write_edges(file, graph),
        &|file| write::write_labelled_pairs(file, schema, &split.valid),
        &|file| write::write_labelled_pairs(file, schema, &split.test),
        &|file| write::write_nodes(file, graph),
    ];
    // The node file of an earlier split would be read with this one, so it is replaced even if none is needed.
    let has_node_file = schema.type_count() > 0
        || schema.has_display_names()
        || !graph.attributes().is_empty()
        || graph.nodes().any(|node| graph.degree(node) == 0)
        || find_part(directory, "nodes").is_some();
    let paths = &paths[..3 + usize::from(has_node_file)];

    let mut files = Vec::new();
    let checksum_path = get_checksum_path(directory);
    let mut checksum_file = AtomicFile::create(&checksum_path)?;
    for (path, write) in paths.iter().zip(writers) {
        let mut file = AtomicFile::create(path)?;
        let mut writer = ChecksumWriter::new(&mut file);
        write(&mut writer).map_err(Error::io(path))?;
        writeln!(checksum_file, "{}", writer.format_line(path)).map_err(Error::io(&checksum_path))?;
        files.push(file);
    }
    files.push(checksum_file);
    AtomicFile::commit_all(files)?;
    Ok(paths.to_vec())
}
