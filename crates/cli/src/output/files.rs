//! Output files, and their validation before any computation starts.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use pairlink::core::AtomicFile;
use same_file::Handle;

/// Returns the identity of the regular file at `path`. Opening anything else, such as a FIFO, could block.
fn identify_file(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}

/// Returns an error if an output is the same file as an input, another output, or a redirected standard stream. The input `-` is
/// standard input.
pub fn validate_distinct_paths(outputs: &[&PathBuf], inputs: &[PathBuf]) -> Result<()> {
    let identify_input = |path: &PathBuf| if path == "-" { Handle::stdin().ok() } else { identify_file(path) };
    let input_handles = Vec::from_iter(inputs.iter().filter_map(identify_input));
    let stream_handles = Vec::from_iter([Handle::stdout(), Handle::stderr()].into_iter().flatten());
    let mut resolved_paths = Vec::new();
    for output in outputs {
        let handle = identify_file(output);
        let name = output.display();
        let is_among = |handles: &[Handle]| handle.as_ref().is_some_and(|handle| handles.contains(handle));
        let resolved_path = AtomicFile::resolve_path(output).map_err(pairlink::Error::io(output))?;
        if is_among(&input_handles) {
            bail!("{name} is an input of this command and would be overwritten; choose another output");
        } else if is_among(&stream_handles) {
            bail!("{name} is also the target of a redirection, so it is named for two outputs; give each its own file");
        } else if resolved_paths.contains(&resolved_path) {
            bail!("{name} is named for two outputs; give each its own file");
        }
        resolved_paths.push(resolved_path);
    }
    Ok(())
}

/// Like [`validate_distinct_paths`], and also returns an error if an output cannot be written. No file stays open, so an
/// interrupted run leaves none behind.
pub fn validate_output_paths<'a>(outputs: impl IntoIterator<Item = &'a PathBuf>, inputs: &[PathBuf]) -> Result<()> {
    let outputs = Vec::from_iter(outputs);
    validate_distinct_paths(&outputs, inputs)?;
    Ok(outputs.into_iter().try_for_each(|output| AtomicFile::create(output).map(drop))?)
}

/// Writes an HTML page, and prints its path.
pub fn write_html_page(path: &Path, page: &str) -> Result<()> {
    AtomicFile::write(path, page.as_bytes())?;
    super::print_note(format!("wrote {}", path.display()));
    Ok(())
}
