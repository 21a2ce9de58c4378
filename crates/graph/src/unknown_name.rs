//! The error for an unknown name, with a spelling suggestion.

use std::fmt;

/// A name that is not among the known names.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownNameError {
    /// The category of the name, such as "node", "relation" or "method".
    pub kind: &'static str,
    /// The unknown name.
    pub name: String,
    /// The most similar known name, if any is sufficiently similar.
    pub nearest: Option<String>,
}

impl UnknownNameError {
    /// Creates the error, and suggests the most similar of `known_names`. Takes time linear in their number.
    pub fn with_suggestion<'a>(kind: &'static str, name: &str, known_names: impl IntoIterator<Item = &'a str>) -> Self {
        const MAX_COMPARED_CHARS: usize = 64;
        const MIN_SIMILARITY: f64 = 0.6;
        let fold_case =
            |text: &str| text.chars().take(MAX_COMPARED_CHARS).flat_map(char::to_lowercase).collect::<String>();
        let folded_name = fold_case(name);
        let mut max_similarity = MIN_SIMILARITY;
        let mut nearest = None;
        for candidate in known_names {
            let folded_candidate = fold_case(candidate);
            // Edit distance detects transposed letters in short names, which Jaro-Winkler alone misses.
            let similarity = strsim::jaro_winkler(&folded_name, &folded_candidate)
                .max(strsim::normalized_damerau_levenshtein(&folded_name, &folded_candidate));
            if similarity > max_similarity {
                max_similarity = similarity;
                nearest = Some(candidate);
            }
        }
        Self { kind, name: name.to_owned(), nearest: nearest.map(str::to_owned) }
    }
}

impl fmt::Display for UnknownNameError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "unknown {} {:?}", self.kind, self.name)?;
        match &self.nearest {
            Some(nearest) => write!(formatter, "; did you mean {nearest:?}?"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for UnknownNameError {}
