"""Checks `probability` against links that are removed from the input graph.

    python benches/calibration.py GRAPH... [--top 200] [--missing-fraction 0.1] [--seed 0] [-- PREDICT_OPTIONS...]

GRAPH is an undirected edge list (TSV, or CSV by its name) with the columns `source` and `target`, or a split directory,
whose links are merged. A random fraction of the edges is removed, and `pairlink predict` runs on the remainder.
The mean probability of its top pairs should equal their precision: the fraction of them that are removed edges.
The exit status is 1 if the two differ by more than the tolerance on any graph.
"""

import argparse
import io
import subprocess
import sys
from pathlib import Path

import pandas as pd

TOLERANCE = 0.08


def read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="," if ".csv" in path.suffixes else "\t", dtype=str, keep_default_na=False)


def sort_endpoints(table: pd.DataFrame) -> list[tuple[str, str]]:
    return [(min(pair), max(pair)) for pair in zip(table["source"], table["target"], strict=True)]


def read_edges(path: Path) -> pd.DataFrame:
    """Returns the distinct undirected edges, without self-loops."""
    split_files = [file for name in ("train", "valid", "test") for file in path.glob(f"{name}.tsv*")]
    table = pd.concat(map(read_table, split_files or [path]))
    if "label" in table:
        table = table[table["label"] != "0"]
    edges = sorted({(source, target) for source, target in sort_endpoints(table) if source != target})
    return pd.DataFrame(edges, columns=["source", "target"])


def measure_graph(path: Path, args: argparse.Namespace, options: list[str]) -> tuple[float, float]:
    """Returns the mean probability and the precision of the top pairs."""
    edges = read_edges(path)
    removed = edges.sample(frac=args.missing_fraction, random_state=args.seed)
    command = [args.pairlink, "predict", "-", "--top", str(args.top), "--missing-fraction", str(args.missing_fraction)]
    remaining = edges.drop(removed.index).to_csv(sep="\t", index=False)
    result = subprocess.run([*command, *options], input=remaining, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(result.stderr)
    top_pairs = pd.read_csv(io.StringIO(result.stdout), sep="\t", dtype=str, keep_default_na=False)
    hit_count = len(set(sort_endpoints(top_pairs)) & set(sort_endpoints(removed)))
    return top_pairs["probability"].astype(float).mean(), hit_count / len(top_pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graphs", nargs="+", type=Path)
    parser.add_argument("--pairlink", default="pairlink", help="the executable")
    parser.add_argument("--top", type=int, default=200)
    parser.add_argument("--missing-fraction", type=float, default=0.1)
    parser.add_argument("--seed", type=int, default=0, help="selects the removed edges")
    separator_index = [*sys.argv, "--"].index("--")
    args, options = parser.parse_args(sys.argv[1:separator_index]), sys.argv[separator_index + 1 :]

    print("graph\tmean_probability\tprecision\terror")
    errors = []
    for path in args.graphs:
        probability, precision = measure_graph(path, args, options)
        errors.append(probability - precision)
        print(f"{path.name}\t{probability:.3f}\t{precision:.3f}\t{errors[-1]:+.3f}", flush=True)
    sys.exit(int(max(map(abs, errors)) > TOLERANCE))


if __name__ == "__main__":
    main()
