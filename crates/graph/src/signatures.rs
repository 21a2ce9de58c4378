//! The pairs of node types that each relation joins.

use std::collections::BTreeSet;

use crate::{Pair, Schema, TypeId};

/// The source and target types of an edge.
pub(crate) type Signature = (Option<TypeId>, Option<TypeId>);

/// The signatures of one relation, indexed for binary search.
#[derive(Clone, Debug)]
pub(crate) struct SignatureIndex {
    /// Sorted and distinct.
    pub signatures: Vec<Signature>,
    /// Sorted and distinct.
    target_types: Vec<Option<TypeId>>,
    /// The union of the [bits](get_signature_bit) of `signatures`.
    signature_bits: u64,
}

/// Returns a distinct bit for each signature of two of the first eight types, which then needs no search.
#[inline]
fn get_signature_bit(signature: Signature) -> Option<u64> {
    match signature {
        (Some(TypeId(source @ ..8)), Some(TypeId(target @ ..8))) => Some(1 << (8 * source + target)),
        _ => None,
    }
}

impl SignatureIndex {
    /// Builds the index of each relation of `schema` from the pairs of a graph's edges.
    pub fn build_all(schema: &Schema, pairs: impl Iterator<Item = Pair>) -> Vec<Self> {
        let mut signature_sets = vec![BTreeSet::new(); schema.relations().len()];
        for pair in pairs {
            let source = schema.node_type(pair.source);
            let target = schema.node_type(pair.target);
            let signatures = &mut signature_sets[pair.relation.index()];
            if signatures.insert((source, target)) && !schema.is_directed(pair.relation) {
                signatures.insert((target, source));
            }
        }
        let build_index = |signatures: BTreeSet<Signature>| Self {
            target_types: Vec::from_iter(BTreeSet::from_iter(signatures.iter().map(|signature| signature.1))),
            signature_bits: signatures.iter().copied().filter_map(get_signature_bit).sum(),
            signatures: Vec::from_iter(signatures),
        };
        signature_sets.into_iter().map(build_index).collect()
    }

    /// Whether a signature matches `source` and `target`, of which `None` matches any type.
    #[inline]
    pub fn contains_match(&self, source: Option<TypeId>, target: Option<TypeId>) -> bool {
        if let Some(bit) = get_signature_bit((source, target)) {
            return self.signature_bits & bit != 0;
        }
        match (source, target) {
            (None, None) => !self.signatures.is_empty(),
            (None, Some(_)) => self.target_types.binary_search(&target).is_ok(),
            (Some(_), None) => self.signatures.binary_search_by_key(&source, |signature| signature.0).is_ok(),
            (Some(_), Some(_)) => self.signatures.binary_search(&(source, target)).is_ok(),
        }
    }
}
