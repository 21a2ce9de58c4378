"""Times the usual Python way to load an edge list: pandas.read_csv, factorize, and a symmetric SciPy CSR matrix.

Usage: load_pandas.py EDGES.tsv [--generate EDGES] [--engine c|pyarrow]
Prints one JSON line. With --generate, it writes a seeded file of that many edges instead.
"""

import argparse
import json
import resource
import time
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

EDGES_PER_NODE = 10


def generate(path: Path, edges: int) -> dict[str, float]:
    """Writes edges in random order between nodes with text names and skewed degrees."""
    rng = np.random.default_rng(0)
    nodes = max(edges // EDGES_PER_NODE, 2)
    names = [f"user_{number:x}" for number in rng.choice(1 << 32, nodes, replace=False)]
    with path.open("w") as out:
        out.write("source\ttarget\n")
        for start in range(0, edges, 1 << 20):
            ends = (rng.random((2, min(1 << 20, edges - start))) ** 2 * nodes).astype(int).tolist()
            out.writelines(f"{names[source]}\t{names[target]}\n" for source, target in zip(*ends, strict=True))
    return {"rows": edges, "bytes": path.stat().st_size}


def load(path: Path, engine: Literal["c", "pyarrow"]) -> dict[str, float]:
    start = time.perf_counter()
    table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False, engine=engine)
    ids, names = pd.factorize(pd.concat([table["source"], table["target"]], ignore_index=True))
    ids = ids.astype(np.int32)
    other_end = np.roll(ids, len(table))
    matrix = sparse.csr_array((np.ones(len(ids), dtype=bool), (ids, other_end)), shape=(len(names), len(names)))
    seconds = time.perf_counter() - start
    return {
        "nodes": len(names),
        "edges": int(matrix.nnz - matrix.diagonal().sum()) // 2,
        "load_s": round(seconds, 3),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--generate", type=int, metavar="EDGES")
    parser.add_argument("--engine", choices=["c", "pyarrow"], default="c")
    args = parser.parse_args()
    figures = generate(args.path, args.generate) if args.generate else load(args.path, args.engine)
    print(json.dumps({"peer": "pandas", **figures}))


if __name__ == "__main__":
    main()
