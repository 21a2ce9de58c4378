"""Writes the samples of leaks.rs: shuffled edges, and node columns of which all but the last three are statistics."""

import gzip
import math
import random
from collections.abc import Iterable
from pathlib import Path

import networkx as nx


def number_groups(groups: Iterable[set[int]]) -> dict[int, int]:
    return {node: index for index, group in enumerate(groups) for node in group}


def write_table(name: str, rows: Iterable[Iterable[object]]) -> None:
    lines = ("\t".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row) + "\n" for row in rows)
    Path(__file__).with_name(name).write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


def write_sample(name: str, graph: nx.Graph) -> None:
    generator = random.Random(0)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    communities = number_groups(nx.community.louvain_communities(graph, seed=0))
    statistics = {"degree": {node: -math.sqrt(degree) for node, degree in graph.degree}, "pagerank": nx.pagerank(graph)}
    if graph.is_directed():
        hubs, authorities = nx.hits(graph)
        statistics |= {
            "in": dict(graph.in_degree),
            "out": dict(graph.out_degree),
            "hub": hubs,
            "authority": authorities,
        }
    else:
        statistics |= {
            "betweenness": nx.betweenness_centrality(graph),
            "closeness": nx.closeness_centrality(graph),
            "eigenvector": nx.eigenvector_centrality(graph, max_iter=5000),
            "clustering": nx.clustering(graph),
            "triangles": nx.triangles(graph),
            "core": nx.core_number(graph),
            "louvain": communities,
            "component": number_groups(nx.connected_components(graph)),
        }
    columns = {f"my_{key}_copy": values for key, values in statistics.items()} | {
        "views": {node: (1 + degree) * generator.lognormvariate(0, 1) for node, degree in graph.degree},
        "subject": {node: "ABCDEFGHIJ"[index % 10] + "ology" for node, index in communities.items()},
        "noise": {node: generator.randrange(7) for node in graph},
    }
    write_table(
        f"{name}.nodes.gz", [["id", *columns], *([node, *(c[node] for c in columns.values())] for node in graph)]
    )
    write_table(f"{name}.edges.gz", [("source", "target"), *generator.sample(list(graph.edges), len(graph.edges))])


sparse_parts = [nx.powerlaw_cluster_graph(250, 2, 0.6, seed=0), nx.powerlaw_cluster_graph(100, 1, 0.6, seed=0)]
write_sample("sparse", nx.disjoint_union_all(sparse_parts))
write_sample("dense", nx.disjoint_union(nx.powerlaw_cluster_graph(150, 14, 0.5, seed=0), nx.complete_graph(8)))
write_sample("directed", nx.DiGraph(nx.scale_free_graph(300, 0.15, 0.75, 0.1, seed=0)))
