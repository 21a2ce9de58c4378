//! Positive pointwise mutual information (PPMI) from co-occurrence counts.

use std::sync::Arc;

use crate::{Edge, EdgeColumns, Error, Graph, Hint, Ppmi, Result, Schema, message};

/// The row and column sums of the count matrix, in which an undirected edge has two entries.
struct Marginals {
    rows: Vec<f64>,
    columns: Vec<f64>,
    total: f64,
}

impl Marginals {
    fn new(graph: &Graph, get_count: impl Fn(Edge) -> f64) -> Self {
        let mut rows = vec![0.0; graph.node_count()];
        let mut columns = vec![0.0; graph.node_count()];
        for edge in graph.edges() {
            let entry_count = if graph.schema().is_directed(edge.pair.relation) { 1 } else { 2 };
            for pair in &[edge.pair, edge.pair.reversed()][..entry_count] {
                rows[pair.source.index()] += get_count(edge);
                columns[pair.target.index()] += get_count(edge);
            }
        }
        Self { total: rows.iter().sum(), rows, columns }
    }
}

impl Graph {
    /// Treats the weights as co-occurrence counts, and replaces each by its pointwise mutual information. Edges whose
    /// PMI is below `settings.min`, or not positive, are dropped; all nodes are retained. Takes linear time.
    ///
    /// First, frequent nodes are subsampled as in word2vec (Mikolov et al., 2013): a node with a fraction `f` of all
    /// counts is kept with probability `√(subsample / f)`. Each count becomes its expectation, deterministically. Then
    /// `PMI(a, b) = ln(count(a, b) · total / (count(a, ·) · count(·, b)))`. An edge without a weight counts once.
    ///
    /// The result retains the counts, from which [`build_training_graph`](Self::build_training_graph) recomputes PPMI.
    ///
    /// ```
    /// use pairlink_graph::{Graph, Ppmi};
    ///
    /// let graph = Graph::from_edges([("the", "cat"), ("the", "dog"), ("new", "york")])?.ppmi(Ppmi::at_least(1.3))?;
    /// assert_eq!((graph.node_count(), graph.edge_count()), (5, 1));
    /// # Ok::<(), pairlink_graph::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Returns [`Error::Ppmi`] if `settings` is out of range or removes every edge.
    pub fn ppmi(&self, settings: Ppmi) -> Result<Self> {
        let Ppmi { min, subsample } = settings;
        if !(min.is_finite() && min >= 0.0) {
            return Err(Error::Ppmi(message![Hint::PPMI, format!(" must be a number of at least 0, but is {min}")]));
        } else if !(0.0..=1.0).contains(&subsample) {
            return Err(Error::Ppmi(message![Hint::SUBSAMPLE, format!(" must be from 0 to 1, but is {subsample}")]));
        }
        let (edges, max_pmi) = self.compute_ppmi(settings);
        if edges.len() == 0 {
            return Err(Error::Ppmi(message![
                Hint::PPMI.with_number(min),
                format!(" leaves no edge: the maximum PPMI is {max_pmi:.3}")
            ]));
        }
        let schema = Arc::new(Schema { ppmi: Some(settings), ..self.schema().clone() });
        Ok(Self::assemble(schema, edges).with_ppmi_counts(self.clone()))
    }

    /// Returns the edges that pass the threshold, weighted by PMI, and the maximum PMI of any edge.
    pub(crate) fn compute_ppmi(&self, Ppmi { min, subsample }: Ppmi) -> (EdgeColumns, f64) {
        let get_raw_count = |edge: Edge| f64::from(edge.weight.unwrap_or(1.0));
        let raw_margins = Marginals::new(self, get_raw_count);
        let get_keep_probability = |(row, column): (&f64, &f64)| {
            let fraction = (row + column) / (2.0 * raw_margins.total);
            if subsample > 0.0 && fraction > subsample { (subsample / fraction).sqrt() } else { 1.0 }
        };
        let keep_probabilities =
            Vec::from_iter(raw_margins.rows.iter().zip(&raw_margins.columns).map(get_keep_probability));
        let get_count = |edge: Edge| {
            get_raw_count(edge)
                * keep_probabilities[edge.pair.source.index()]
                * keep_probabilities[edge.pair.target.index()]
        };
        let Marginals { rows, columns, total } = Marginals::new(self, get_count);

        let mut retained_edges = EdgeColumns::default();
        let mut max_pmi = 0.0f64;
        for edge in self.edges().filter(|&edge| get_count(edge) > 0.0) {
            let pmi =
                (get_count(edge) / rows[edge.pair.source.index()] * (total / columns[edge.pair.target.index()])).ln();
            max_pmi = max_pmi.max(pmi);
            if pmi >= min && pmi > 0.0 {
                retained_edges.push(Edge { weight: Some(pmi as f32), ..edge });
            }
        }
        (retained_edges, max_pmi)
    }
}
