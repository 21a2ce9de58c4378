//! The storage of each attribute type.

use crate::{Csr, NodeId, interner::Interner};

/// The values of one attribute, indexed by node id.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum AttributeValues {
    /// Finite numbers.
    Number(Vec<Option<f64>>),
    /// Seconds since 1970-01-01 UTC.
    Date(Vec<Option<i64>>),
    /// At most one token for each node.
    Category(TokenColumn),
    /// A set of tokens for each node.
    Tags(TokenColumn),
    /// Free text.
    Text(TextColumn),
    /// Points on the Earth.
    Location(Vec<Option<Location>>),
    /// Dense vectors of one dimension.
    Vector(VectorColumn),
}

impl AttributeValues {
    /// Returns the number of stored values, including missing values.
    pub fn len(&self) -> usize {
        match self {
            Self::Number(values) => values.len(),
            Self::Date(values) => values.len(),
            Self::Category(column) | Self::Tags(column) => column.rows.len(),
            Self::Text(column) => column.ends.len(),
            Self::Location(values) => values.len(),
            Self::Vector(column) => column.is_present.len(),
        }
    }

    /// Returns whether no values are stored.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns whether `node` has a value.
    pub fn has_value(&self, node: NodeId) -> bool {
        match self {
            Self::Number(values) => values.get(node.index()).is_some_and(Option::is_some),
            Self::Date(values) => values.get(node.index()).is_some_and(Option::is_some),
            Self::Category(column) | Self::Tags(column) => !column.get_ids(node).is_empty(),
            Self::Text(column) => column.get(node).is_some(),
            Self::Location(values) => values.get(node.index()).is_some_and(Option::is_some),
            Self::Vector(column) => column.get(node).is_some(),
        }
    }
}

/// A point on the Earth, in degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Location {
    /// From -90 to 90.
    pub latitude: f32,
    /// From -180 to 360.
    pub longitude: f32,
}

impl Location {
    /// Returns whether both coordinates are in range.
    pub fn is_valid(self) -> bool {
        (-90.0..=90.0).contains(&self.latitude) && (-180.0..=360.0).contains(&self.longitude)
    }
}

/// A dictionary-encoded set of tokens for each node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TokenColumn {
    tokens: Interner,
    /// Each row is sorted, and has no duplicates.
    rows: Csr<u32>,
}

impl TokenColumn {
    /// Creates a column from its distinct `tokens`, and the ascending token ids of each node.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Inconsistent`](crate::Error::Inconsistent) if a token is empty or repeated, or if a row is not
    /// strictly ascending or has an id that is not below the token count.
    pub fn from_parts<'a>(tokens: impl IntoIterator<Item = &'a str>, rows: Csr<u32>) -> crate::Result<Self> {
        let mut column = Self { tokens: Interner::default(), rows };
        let is_valid =
            tokens.into_iter().zip(0..).all(|(token, id)| !token.is_empty() && column.tokens.insert(token) == id)
                && column.rows.items().iter().all(|&id| (id as usize) < column.token_count())
                && column.rows.iter().all(|row| row.is_sorted_by(|left, right| left < right));
        is_valid.then_some(column).ok_or(crate::Error::Inconsistent("an attribute has invalid tokens or token ids"))
    }

    /// Appends the tokens of the next node. Empty tokens are ignored, and no tokens are a missing value.
    #[inline]
    pub fn push(&mut self, tokens: impl IntoIterator<Item: AsRef<str>>) {
        let tokens = tokens.into_iter().filter(|token| !token.as_ref().is_empty());
        self.rows.push_set(tokens.map(|token| self.tokens.insert(token.as_ref())));
    }

    /// Iterates over the tokens of `node`, in the order of their ids.
    pub fn get_tokens(&self, node: NodeId) -> impl ExactSizeIterator<Item = &str> {
        self.get_ids(node).iter().map(|&id| self.get_token(id))
    }

    /// Returns the id of `token`, if the column has it.
    pub fn find_token(&self, token: &str) -> Option<u32> {
        self.tokens.find(token)
    }

    /// Returns the token ids of every node.
    pub fn rows(&self) -> &Csr<u32> {
        &self.rows
    }

    /// Returns the given rows. Tokens are numbered by their first row and then by their text, so the result does not
    /// depend on the order of the rows of `self`.
    pub(super) fn select_rows(&self, rows: &[NodeId]) -> Self {
        const UNASSIGNED: u32 = u32::MAX;
        // A loop without dependent branches lets the CPU overlap the cache misses of random rows.
        let selected_rows = Vec::from_iter(rows.iter().map(|&row| self.get_ids(row)));
        let mut selected = Self::default();
        let mut new_ids = vec![UNASSIGNED; self.token_count()];
        let mut unassigned_ids = Vec::new();
        for ids in selected_rows {
            unassigned_ids.extend(ids.iter().filter(|&&id| new_ids[id as usize] == UNASSIGNED));
            unassigned_ids.sort_unstable_by_key(|&id| self.get_token(id));
            unassigned_ids.drain(..).for_each(|id| new_ids[id as usize] = selected.tokens.insert(self.get_token(id)));
            selected.rows.push_set(ids.iter().map(|&id| new_ids[id as usize]));
        }
        selected
    }

    /// Returns the ids of the tokens of `node`, in ascending order.
    #[inline]
    pub fn get_ids(&self, node: NodeId) -> &[u32] {
        if node.index() < self.rows.len() { self.rows.row(node.index()) } else { &[] }
    }

    /// Returns the number of distinct tokens. Their ids are below it.
    pub fn token_count(&self) -> usize {
        self.tokens.len()
    }

    /// Returns the text of a token.
    ///
    /// # Panics
    ///
    /// Panics if `id` is not below the token count.
    pub fn get_token(&self, id: u32) -> &str {
        self.tokens.name(id)
    }
}

impl<R: IntoIterator<Item: AsRef<str>>> FromIterator<R> for TokenColumn {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let mut column = Self::default();
        rows.into_iter().for_each(|tokens| column.push(tokens));
        column
    }
}

/// A string for each node, in one buffer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TextColumn {
    text: String,
    ends: Vec<usize>,
}

impl TextColumn {
    /// Appends the text of the next node. An empty string is a missing value.
    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.ends.push(self.text.len());
    }

    /// Iterates over the text of every node, which is empty where it is missing.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.text[std::mem::replace(&mut start, end)..end])
    }

    /// Returns whether the text of any node contains `character`.
    #[cfg(feature = "read")]
    pub(crate) fn contains(&self, character: char) -> bool {
        self.text.contains(character)
    }

    /// Returns whether all of the text is ASCII.
    #[cfg(feature = "read")]
    pub(crate) fn is_ascii(&self) -> bool {
        self.text.is_ascii()
    }

    /// Returns the text of `node`, if it has any.
    pub fn get(&self, node: NodeId) -> Option<&str> {
        let end = *self.ends.get(node.index())?;
        let start = node.index().checked_sub(1).map_or(0, |previous| self.ends[previous]);
        (start < end).then(|| &self.text[start..end])
    }
}

impl<S: AsRef<str>> FromIterator<S> for TextColumn {
    fn from_iter<I: IntoIterator<Item = S>>(texts: I) -> Self {
        let mut column = Self::default();
        texts.into_iter().for_each(|text| column.push(text.as_ref()));
        column
    }
}

/// A dense vector for each node, in one buffer.
#[derive(Clone, Debug, PartialEq)]
pub struct VectorColumn {
    dimension: usize,
    /// Row-major, with zeros for a missing vector.
    values: Vec<f32>,
    is_present: Vec<bool>,
}

impl VectorColumn {
    /// Creates an empty column of vectors with `dimension` components.
    pub fn new(dimension: usize) -> Self {
        Self { dimension, values: Vec::new(), is_present: Vec::new() }
    }

    /// Returns the number of components of each vector.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// Returns the components of every node's vector, in row-major order, with zeros for a missing vector.
    pub fn components(&self) -> &[f32] {
        &self.values
    }

    /// Appends the vector of the next node.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Inconsistent`](crate::Error::Inconsistent) if `vector` has another dimension, or a component
    /// that is not finite.
    pub fn push(&mut self, vector: Option<&[f32]>) -> crate::Result<()> {
        if vector.is_some_and(|vector| vector.len() != self.dimension || !vector.iter().all(|value| value.is_finite()))
        {
            return Err(crate::Error::Inconsistent("a vector has another dimension than its column, or is not finite"));
        }
        self.push_unchecked(vector);
        Ok(())
    }

    /// Appends a vector that has the column's dimension and is finite.
    pub(crate) fn push_unchecked(&mut self, vector: Option<&[f32]>) {
        self.values.extend_from_slice(vector.unwrap_or_default());
        self.is_present.push(vector.is_some());
        self.values.resize(self.is_present.len() * self.dimension, 0.0);
    }

    /// Returns the vector of `node`, if it has one.
    #[inline]
    pub fn get(&self, node: NodeId) -> Option<&[f32]> {
        self.is_present.get(node.index())?.then(|| &self.values[node.index() * self.dimension..][..self.dimension])
    }
}
