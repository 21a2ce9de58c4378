"""node2vec in the tools that people pick for speed, then Hadamard products into logistic regression.

Usage: node2vec_peers.py pecanpy|grape SPLIT_DIR
d = 128, 10 walks of 80 per node, window 10, 5 negatives, 1 epoch, p = q = 1, every core.
The time covers walks and skip-gram, not imports, file reading or JIT compilation.
PecanPy is not in requirements.txt; give it an environment of its own.
"""

import os
import sys
import tempfile
import time

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from split import load, report


def pecanpy(path: str) -> tuple[list[str], np.ndarray, float]:
    from pecanpy.pecanpy import FirstOrderUnweighted

    graph = FirstOrderUnweighted(p=1, q=1, workers=os.cpu_count(), verbose=False)
    graph.read_edg(path, weighted=False, directed=False)
    graph.simulate_walks(1, 2)
    start = time.perf_counter()
    graph.simulate_walks(1, 2)
    compiling = time.perf_counter() - start
    start = time.perf_counter()
    vectors = graph.embed(dim=128, num_walks=10, walk_length=80, window_size=10, epochs=1)
    return graph.nodes, vectors, time.perf_counter() - start - compiling


def grape(path: str) -> tuple[list[str], np.ndarray, float]:
    from ensmallen import Graph, models

    graph = Graph.from_csv(
        edge_path=path,
        directed=False,
        edge_list_header=False,
        edge_list_separator="\t",
        sources_column_number=0,
        destinations_column_number=1,
        verbose=False,
    )
    graph.enable()
    model = models.SkipGram(
        embedding_size=128,
        epochs=1,
        walk_length=80,
        iterations=10,
        window_size=10,
        number_of_negative_samples=5,
        return_weight=1.0,
        explore_weight=1.0,
        verbose=False,
    )
    start = time.perf_counter()
    vectors = model.fit_transform(graph)[0]
    return graph.get_node_names(), vectors, time.perf_counter() - start


def main(peer: str, folder: str) -> None:
    split = load(folder)
    with tempfile.NamedTemporaryFile(suffix=".tsv") as edges:
        np.savetxt(edges.name, np.unique(np.sort(split.train[:, :2], axis=1), axis=0), fmt="%d", delimiter="\t")
        names, rows, seconds = {"pecanpy": pecanpy, "grape": grape}[peer](edges.name)
    vectors = np.zeros((split.nodes, 128), np.float32)
    vectors[np.array(names, int)] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    negatives = split.negatives(len(split.train), np.random.default_rng(0))
    pairs = np.vstack([split.train[:, :2], negatives])
    labels = np.arange(len(pairs)) < len(split.train)
    model = LogisticRegression(max_iter=300).fit(vectors[pairs[:, 0]] * vectors[pairs[:, 1]], labels)
    scores = model.decision_function(vectors[split.test[:, 0]] * vectors[split.test[:, 1]])
    report(peer=peer, graph=split.name, seconds=seconds, auc=float(roc_auc_score(split.test_labels, scores)))


if __name__ == "__main__":
    main(*sys.argv[1:])
