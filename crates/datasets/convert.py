"""Converts a data set that is not published as an edge list, and verifies its node and edge counts.

An input is a Planetoid pickle (ind.NAME.graph), a MATLAB file (.mat, which needs SciPy), or one of DBLP's files named
for their two columns (paper_author.txt). Nothing is written unless the numbers of nodes and edges are as expected.
"""

import argparse
import collections
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path

Row = tuple[str, ...]


class RestrictedUnpickler(pickle.Unpickler):
    """Loads a dictionary of lists and nothing else, because a pickle can otherwise run any code."""

    def find_class(self, module: str, name: str) -> type:
        if (module, name) == ("collections", "defaultdict"):
            return collections.defaultdict
        if module in ("builtins", "__builtin__") and name == "list":
            return list
        raise pickle.UnpicklingError(f"the class {module}.{name} is not allowed in a graph pickle")


def read_integer_pairs(path: Path) -> Iterator[tuple[int, int]]:
    if path.suffix == ".mat":
        from scipy import io  # Only these files need it.

        variables = io.loadmat(path)
        yield from zip(*variables["network" if "network" in variables else "net"].nonzero(), strict=True)
    else:
        with path.open("rb") as file:
            adjacency = RestrictedUnpickler(file).load()
        yield from ((node, neighbour) for node, neighbours in adjacency.items() for neighbour in neighbours)


def read_edges(path: Path) -> list[Row]:
    """Returns the distinct edges, without self-loops."""
    if path.suffix == ".txt":
        # Each node type has its own id space, so the type becomes part of the id.
        source_type, target_type = path.stem.split("_")
        pairs = {tuple(line.split()[:2]) for line in path.read_text().splitlines() if line.strip()}
        attributes = (path.stem, source_type, target_type)
        return [(f"{source_type}:{source}", f"{target_type}:{target}", *attributes) for source, target in sorted(pairs)]
    edges = {(int(min(pair)), int(max(pair))) for pair in read_integer_pairs(path)}
    return [(str(source), str(target)) for source, target in sorted(edges) if source != target]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--nodes", type=int, required=True)
    parser.add_argument("--edges", type=int, required=True)
    args = parser.parse_args()
    edges: list[Row] = []
    for path in args.inputs:
        try:
            edges += read_edges(path)
        except (OSError, EOFError, ValueError, KeyError, ImportError, pickle.UnpicklingError) as error:
            sys.exit(f"{path}: {error}")
    node_count = len({node for edge in edges for node in edge[:2]})
    if (node_count, len(edges)) != (args.nodes, args.edges):
        sys.exit(f"expected {args.nodes} nodes and {args.edges} edges, got {node_count} and {len(edges)}")
    header = ("source", "target", "relation", "source_type", "target_type")[: len(edges[0])]
    temporary_path = args.out.with_suffix(".partial")
    temporary_path.write_text("".join("\t".join(row) + "\n" for row in [header, *edges]))
    temporary_path.replace(args.out)


if __name__ == "__main__":
    main()
