//! The inputs that describe the two endpoints themselves, for the task of predicting labels.

use std::collections::HashMap;

use pairlink_core::{ModelReader, ModelWriter, Query, Result, Vectors};
use pairlink_graph::{Endpoint, NodeId, Pair};
use pairlink_numeric::dot;

const ENDPOINTS: [Endpoint; 2] = [Endpoint::Source, Endpoint::Target];

/// For each endpoint: its label count in its own role and in the opposite one, and the mean cosine of its labelled
/// partners with the other endpoint. Then the cosine of the two endpoints.
const SCALAR_COUNT: usize = 7;

/// The cosines of unit vectors vary little, so their weights would otherwise be learned slowly.
const COSINE_SCALE: f32 = 4.0;

/// The positive labels of one node, in one role and class.
#[derive(Debug)]
struct Partners {
    count: u32,
    vector_sum: Vec<f32>,
}

/// The positive labels, and the initial node vectors. A context describes only a node's neighbours, whereas labels often
/// depend on the node itself.
///
/// The vectors are not trained. Trained ones would memorise each node's label count, and so reveal a pair's own label,
/// which its counts exclude.
#[derive(Debug)]
pub struct EndpointFeatures {
    vectors: Vectors,
    /// Sorted and distinct.
    labels: Vec<Pair>,
    partners: HashMap<Query, Partners>,
    /// The vector of a node that is new since training.
    zeros: Vec<f32>,
}

impl EndpointFeatures {
    /// `vectors` must have unit length, and cover the nodes of `labels`.
    pub(crate) fn new(vectors: Vectors, mut labels: Vec<Pair>) -> Self {
        labels.sort_unstable();
        labels.dedup();
        let zeros = vec![0.0; vectors.dim()];
        let mut partners = HashMap::new();
        for (label, endpoint) in labels.iter().flat_map(|&label| ENDPOINTS.map(|endpoint| (label, endpoint))) {
            let entry = partners.entry(Query::from_pair(label, endpoint));
            let Partners { count, vector_sum } =
                entry.or_insert_with(|| Partners { count: 0, vector_sum: zeros.clone() });
            *count += 1;
            vector_sum.iter_mut().zip(vectors.row(label.node(endpoint.other()))).for_each(|(sum, value)| *sum += value);
        }
        Self { vectors, labels, partners, zeros }
    }

    /// Returns the number of features of a pair.
    pub(crate) fn get_width(&self) -> usize {
        SCALAR_COUNT + 3 * self.vectors.dim()
    }

    fn get_vector(&self, node: NodeId) -> &[f32] {
        if node.index() < self.vectors.node_count() { self.vectors.row(node) } else { &self.zeros }
    }

    /// Appends the features of `pair` to `output`. They exclude the pair's own label, and its reverse, which is held out with it.
    pub(crate) fn append_features(&self, pair: Pair, output: &mut Vec<f32>) {
        let [own_count, reverse_count] =
            [pair, pair.reversed()].map(|pair| u32::from(self.labels.binary_search(&pair).is_ok()));
        for endpoint in ENDPOINTS {
            let query = Query::from_pair(pair, endpoint);
            let (count, cosine_sum) = self.partners.get(&query).map_or((0, 0.0), |partners| {
                let other_vector = self.get_vector(pair.node(endpoint.other()));
                let own_cosine = own_count as f32 * dot(other_vector, other_vector);
                (partners.count - own_count, dot(&partners.vector_sum, other_vector) - own_cosine)
            });
            let opposite_partners = self.partners.get(&Query { endpoint: endpoint.other(), ..query });
            output.extend(
                [count, opposite_partners.map_or(0, |partners| partners.count - reverse_count)]
                    .map(|count| (count as f32).ln_1p()),
            );
            output.push(COSINE_SCALE * cosine_sum / count.max(1) as f32);
        }
        let [source, target] = [pair.source, pair.target].map(|node| self.get_vector(node));
        output.push(COSINE_SCALE * dot(source, target));
        output.extend(source.iter().chain(target));
        output.extend(source.iter().zip(target).map(|(source, target)| source * target));
    }

    pub(crate) fn save(&self, file: &mut ModelWriter) {
        file.put_vectors("vectors", &self.vectors);
        file.put_pairs("labels", self.labels.iter().copied());
    }

    /// Returns `None` if `file` has no entries.
    pub(crate) fn load(file: &ModelReader) -> Result<Option<Self>> {
        if file.is_empty() {
            return Ok(None);
        }
        let vectors = file.vectors("vectors")?;
        let labels = file.pairs("labels")?;
        if vectors.node_count() == 0 || !vectors.values().iter().all(|value| value.is_finite()) {
            return Err(file.create_error("its endpoint vectors are empty or have a non-finite value"));
        } else if labels.iter().any(|label| label.sorted_endpoints().1.index() >= vectors.node_count()) {
            return Err(file.create_error("one of its labels has a node without a vector"));
        }
        Ok(Some(Self::new(vectors, labels)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_match_hand_computed_values_and_exclude_own_label() {
        let vectors = Vectors::new(2, vec![1.0, 0.0, 0.0, 1.0, 0.6, 0.8]).unwrap();
        let create_pair = |(source, target)| Pair::new(NodeId(source), NodeId(target));
        let compute_features = |labels: &[(u32, u32)]| {
            let mut output = Vec::new();
            EndpointFeatures::new(vectors.clone(), labels.iter().copied().map(create_pair).collect())
                .append_features(create_pair((0, 1)), &mut output);
            output
        };
        let ln_2 = 2f32.ln();
        let expected = [ln_2, 0.0, COSINE_SCALE * 0.8, 0.0, ln_2, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0];
        for labels in [&[(0, 2), (1, 2)][..], &[(0, 2), (1, 2), (0, 1)], &[(0, 2), (1, 2), (0, 1), (1, 0)]] {
            let actual = compute_features(labels);
            assert_eq!(actual.len(), expected.len());
            assert!(
                actual.iter().zip(expected).all(|(actual, expected)| (actual - expected).abs() < 1e-5),
                "{actual:?}"
            );
        }
    }
}
