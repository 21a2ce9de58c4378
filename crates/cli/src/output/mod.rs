//! Results on standard output, and notes on standard error.

mod files;
mod hints;
mod progress;
mod ranked;
mod record;
mod table;

use std::{
    borrow::Cow,
    io::{self, IsTerminal, Write},
};

use anyhow::Result;
pub use files::{validate_distinct_paths, validate_output_paths, write_html_page};
pub use hints::{render_error, render_hint, render_message};
use pairlink::workflow::{Note, NoteSink};
pub use progress::with_progress_bars;
pub use record::format_value;
use serde::Serialize;

pub use ranked::{RankedLayout, RankedTable};
pub use table::{Cell, Table};

/// The format of results on standard output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutputFormat {
    /// Aligned columns, for a terminal.
    Aligned,
    /// Tab-separated values, for a pipe or a file.
    Tsv,
    Json,
}

impl OutputFormat {
    pub fn new(json: bool) -> Self {
        match (json, io::stdout().is_terminal()) {
            (true, _) => Self::Json,
            (false, true) => Self::Aligned,
            (false, false) => Self::Tsv,
        }
    }
}

/// Prints a value as JSON.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", escape_json_controls(&serde_json::to_string_pretty(value)?))?)
}

/// Prints lines of text.
pub fn print_lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    Ok(lines.into_iter().try_for_each(|line| writeln!(stdout, "{}", escape_display_controls(line.as_ref())))?)
}

/// Prints `text` on standard error. Ignores write errors, so that a closed stream does not stop the command.
pub fn print_note(text: impl AsRef<str>) {
    for line in text.as_ref().split('\n') {
        writeln!(io::stderr(), "{}", escape_display_controls(line)).ok();
    }
}

/// Prints the notes of a workflow on standard error.
pub struct StderrSink;

impl NoteSink for StderrSink {
    fn emit(&self, note: Note) {
        match note {
            Note::Info(message) => print_note(render_message(&message)),
            Note::Warning(message) => print_note(format!("note: {}", render_message(&message))),
        }
    }
}

/// Returns whether `character` would control a terminal, or reorder or break a line.
fn is_display_control(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape_characters(text: &str, needs_escape: impl Fn(char) -> bool, escape: impl Fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(&needs_escape) {
        return text.into();
    }
    text.chars().map(|character| if needs_escape(character) { escape(character) } else { character.into() }).collect()
}

/// Replaces the display controls in `text` with escape sequences.
fn escape_display_controls(text: &str) -> Cow<'_, str> {
    escape_characters(text, is_display_control, |character| character.escape_default().to_string())
}

/// Escapes the display controls that JSON allows unescaped in strings. The parsed value is unchanged.
fn escape_json_controls(json: &str) -> Cow<'_, str> {
    let needs_escape = |character| character >= '\u{7f}' && is_display_control(character);
    escape_characters(json, needs_escape, |character| format!("\\u{:04x}", u32::from(character)))
}
