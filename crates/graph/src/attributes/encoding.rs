//! The provenance of vectors that were computed from text.

use serde::{Deserialize, Serialize};

use super::Attribute;

/// The text attribute and the sentence encoder from which a vector attribute was computed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextEncoding {
    /// The name of the text attribute.
    pub text_attribute: String,
    /// The encoder's location: an absolute path, or `OWNER/NAME@COMMIT`.
    pub model: String,
    /// A hash of the encoder's files.
    pub fingerprint: String,
}

impl Attribute {
    /// Returns the provenance of the values, if they were computed from text.
    pub fn text_encoding(&self) -> Option<&TextEncoding> {
        self.text_encoding.as_deref()
    }

    /// Sets the provenance of the values.
    pub fn with_text_encoding(self, text_encoding: Option<TextEncoding>) -> Self {
        Self { text_encoding: text_encoding.map(Into::into), ..self }
    }
}
