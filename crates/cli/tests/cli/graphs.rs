//! Small synthetic graphs, as edge lists.

/// Yields the edges of 12 disjoint cliques of 6 nodes each, except the edge (0, 1).
pub fn generate_clique_edges() -> impl Iterator<Item = (usize, usize)> {
    (0..72)
        .flat_map(|source| (source + 1..72).map(move |target| (source, target)))
        .filter(|&(source, target)| source / 6 == target / 6 && (source, target) != (0, 1))
}

pub const CLIQUE_EDGE_COUNT: usize = 12 * 15 - 1;

/// Returns the clique graph as lines such as `p0 p2`, with no header.
pub fn create_clique_graph() -> String {
    format_clique_graph("", |source, target| format!("p{source} p{target}"))
}

/// Returns `header`, then one line from `format_edge(source, target)` for each edge of the clique graph.
pub fn format_clique_graph(header: &str, format_edge: impl Fn(usize, usize) -> String) -> String {
    generate_clique_edges().fold(header.to_owned(), |text, (source, target)| text + &format_edge(source, target) + "\n")
}

/// Returns `header`, then one line from `format_edge(user, item)` for each edge of a bipartite graph in which each of
/// 30 users is adjacent to 5 of 20 items.
pub fn format_bipartite_graph(header: &str, format_edge: impl Fn(usize, usize) -> String) -> String {
    (0..150).fold(header.to_owned(), |text, index| text + &format_edge(index / 5, (index / 5 + index % 5) % 20) + "\n")
}

/// Returns the clique graph with the relation `knows`, and a cycle over the same nodes with the relation `follows`.
pub fn create_two_relation_graph() -> String {
    let cliques =
        format_clique_graph("source,target,relation\n", |source, target| format!("p{source},p{target},knows"));
    (0..72).fold(cliques, |text, source| text + &format!("p{source},p{},follows\n", (source + 7) % 72))
}
