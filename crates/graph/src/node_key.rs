//! The argument types that identify a node: strings, integers and ids.

use std::{borrow::Cow, fmt::Display};

use crate::NodeId;

/// The types that distinguish the implementations of [`ToName`] and [`ToNodeKey`]. The compiler infers them.
///
/// Without them, coherence rules would forbid implementing a trait both for integers and for every `AsRef<str>`.
pub mod marker {
    /// Selects the implementation for strings.
    #[derive(Debug)]
    pub enum Text {}

    /// Selects the implementation for integers.
    #[derive(Debug)]
    pub enum Integer {}

    /// Selects the implementation for [`NodeId`](crate::NodeId).
    #[derive(Debug)]
    pub enum Id {}

    /// Selects the implementation for every [`ToName<M>`](crate::ToName).
    #[derive(Debug)]
    pub struct Name<M>(std::marker::PhantomData<M>);
}

/// A value that names a node or a relation: any `AsRef<str>`, or an integer, which stands for its decimal
/// representation. `M` is an inferred [`marker`].
pub trait ToName<M> {
    /// Returns the name.
    fn to_name(&self) -> Cow<'_, str>;
}

impl<T: AsRef<str>> ToName<marker::Text> for T {
    #[inline]
    fn to_name(&self) -> Cow<'_, str> {
        self.as_ref().into()
    }
}

/// A primitive integer, or a reference to one.
trait Integer: Display {}

macro_rules! impl_integer {
    ($($integer:ty),*) => {$(impl Integer for $integer {})*};
}
impl_integer!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);

impl<T: Integer> Integer for &T {}

impl<T: Integer> ToName<marker::Integer> for T {
    fn to_name(&self) -> Cow<'_, str> {
        self.to_string().into()
    }
}

/// A node's id or name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeKey<'a> {
    /// The id of an existing node.
    Id(NodeId),
    /// The name of an existing or new node.
    Name(Cow<'a, str>),
}

/// A value that identifies a node: a [`NodeId`], or a [name](ToName). `M` is an inferred [`marker`].
pub trait ToNodeKey<M> {
    /// Returns the id or the name.
    fn to_node_key(&self) -> NodeKey<'_>;
}

impl ToNodeKey<marker::Id> for NodeId {
    #[inline]
    fn to_node_key(&self) -> NodeKey<'_> {
        NodeKey::Id(*self)
    }
}

impl<M, T: ToName<M>> ToNodeKey<marker::Name<M>> for T {
    #[inline]
    fn to_node_key(&self) -> NodeKey<'_> {
        NodeKey::Name(self.to_name())
    }
}
