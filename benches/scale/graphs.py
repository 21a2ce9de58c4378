"""Generates seeded power-law graphs with communities and hubs, untyped or typed.

    python benches/scale/graphs.py 10_000_000 big.tsv
    python benches/scale/graphs.py 10_000_000 typed.tsv --nodes typed-nodes.tsv

There are ten edges for each node. A node's expected degree follows a power law, community sizes follow another, and
most edges stay inside a community. Names and rows are shuffled, so that the file's order leaks no structure.
"""

import argparse
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

IdArray: TypeAlias = NDArray[np.int64]

EDGES_PER_NODE = 10
DEGREE_EXPONENT = 2.3
COMMUNITY_SIZE_RANGE = (30, 3000)
INTRA_COMMUNITY_FRACTION = 0.8
TYPES = np.array(["person", "item", "topic"])
TYPE_FRACTIONS = (0.6, 0.3, 0.1)


def sample_community_bounds(node_count: int, rng: np.random.Generator) -> IdArray:
    """Returns the index of each community's first node, followed by `node_count`."""
    min_size, max_size = COMMUNITY_SIZE_RANGE
    sizes = 1 / rng.uniform(1 / max_size, 1 / min_size, node_count // min_size + 1)
    starts = np.concatenate([[0], np.cumsum(sizes.astype(np.int64))])
    return np.append(starts[starts < node_count], node_count)


def sample_edges(edge_count: int, rng: np.random.Generator) -> tuple[IdArray, IdArray]:
    """Samples exactly `edge_count` distinct undirected edges, in random order."""
    node_count = edge_count // EDGES_PER_NODE
    weights = rng.permutation(np.arange(1, node_count + 1) ** (-1 / (DEGREE_EXPONENT - 1)))
    cumulative_weights = np.concatenate([[0], np.cumsum(weights)])
    bounds = sample_community_bounds(node_count, rng)
    community = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))

    def sample_weighted_nodes(low: NDArray[np.float64], high: NDArray[np.float64]) -> IdArray:
        return np.minimum(np.searchsorted(cumulative_weights, rng.uniform(low, high), side="right") - 1, node_count - 1)

    keys = np.empty(0, np.int64)
    while len(keys) < edge_count:
        sample_count = 2 * (edge_count - len(keys)) + 100
        sources = np.sort(sample_weighted_nodes(np.zeros(sample_count), np.full(sample_count, cumulative_weights[-1])))
        is_intra_community = rng.random(sample_count) < INTRA_COMMUNITY_FRACTION
        low = np.where(is_intra_community, bounds[community[sources]], 0)
        high = np.where(is_intra_community, bounds[community[sources] + 1], node_count)
        targets = sample_weighted_nodes(cumulative_weights[low], cumulative_weights[high])
        sampled_keys = np.minimum(sources, targets) * node_count + np.maximum(sources, targets)
        keys = np.sort(np.concatenate([keys, sampled_keys[sources != targets]]))
        keys = keys[np.append(True, keys[1:] != keys[:-1])]
    keys = rng.permutation(keys)[:edge_count]
    node_ids = rng.permutation(node_count)
    return node_ids[keys // node_count], node_ids[keys % node_count]


def write_graph(edge_count: int, path: Path, nodes_path: Path | None = None, seed: int = 0) -> None:
    """Writes a graph. With `nodes_path`, nodes have types, and each pair of types has a distinct directed relation."""
    rng = np.random.default_rng(seed)
    source, target = sample_edges(edge_count, rng)
    table = pd.DataFrame({"source": source, "target": target})
    if nodes_path:
        types = rng.choice(len(TYPES), edge_count // EDGES_PER_NODE, p=TYPE_FRACTIONS)
        swapped = types[source] > types[target]
        source, target = np.where(swapped, target, source), np.where(swapped, source, target)
        relation_names = [f"{source_type}-{target_type}" for source_type in TYPES for target_type in TYPES]
        relation = pd.Categorical.from_codes(types[source] * len(TYPES) + types[target], relation_names)
        table = pd.DataFrame({"source": source, "relation": relation, "target": target})
        pd.DataFrame({"id": np.arange(len(types)), "type": TYPES[types]}).to_csv(nodes_path, sep="\t", index=False)
    table.to_csv(path, sep="\t", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("edges", type=int)
    parser.add_argument("out", type=Path)
    parser.add_argument("--nodes", type=Path, help="generate a typed graph, and write its node file to this path")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    write_graph(args.edges, args.out, args.nodes, args.seed)


if __name__ == "__main__":
    main()
