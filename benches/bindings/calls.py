"""Times each Python call against the equivalent command, and fails if one is over 10% slower.

    python benches/bindings/calls.py edges.tsv --cli target/release/pairlink

The command's time is that of its process, with its output redirected to a file. Python's time excludes interpreter
startup and imports, and, like the command's, includes loading or saving the model. Each call is timed with file paths
and with in-memory pandas frames. The three variants are interleaved, and the minimum time of each is reported.
"""

import argparse
import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import pairlink

MAX_TIME_RATIO = 1.1
EMBEDDING_METHOD = "line"
COMPARED_METHOD = "adamic-adar"


def measure_seconds(operation: Callable[[], object]) -> float:
    start = time.perf_counter()
    operation()
    return time.perf_counter() - start


def create_cases(
    edges: Path, nodes: Path | None, directory: Path, method: str
) -> dict[str, tuple[list[Any], Callable[[Any], object], Path | None]]:
    """Returns, by case name, the command's arguments, the Python call, and the call's input file."""
    train = directory / "train.tsv"
    test = directory / "test.tsv"
    model = directory / f"{method}.model"
    output_path = directory / "out"
    source, target = pd.read_csv(test, sep="\t", dtype=str, nrows=1).iloc[0, :2]
    added_edges = directory / "added.tsv"
    pd.read_csv(edges, sep="\t", dtype=str, nrows=1).to_csv(added_edges, sep="\t", index=False)
    load_model = partial(pairlink.load, model)

    def split_graph(data: object) -> object:
        parts = pairlink.split(data)
        return parts.train, parts.valid, parts.test, parts.nodes

    return {
        "fit": (
            ["train", edges, "-m", method, "-o", output_path, *(["--nodes", nodes] if nodes else [])],
            lambda data: pairlink.fit(data, method, nodes=nodes).save(output_path),
            edges,
        ),
        "score": (["score", model, test], lambda data: load_model().score(data), test),
        "evaluate": (["evaluate", model, test], lambda data: load_model().evaluate(data), test),
        "recommend-node": (["recommend", model, "--node", source], lambda _: load_model().recommend(source), None),
        "recommend-all": (
            ["recommend", model, "--per-node", "10"],
            lambda _: load_model().recommend(per_node=10),
            None,
        ),
        "explain": (["explain", model, source, target], lambda _: load_model().explain(source, target), None),
        "similar": (["similar", model, source], lambda _: load_model().similar(source), None),
        "audit": (["audit", model], lambda _: load_model().audit(), None),
        "features": (["features", model, test], lambda data: load_model().features(data), test),
        "update": (
            ["update", model, "--add", added_edges, "-o", output_path],
            lambda data: load_model().update(data).save(output_path),
            added_edges,
        ),
        "split": (["split", edges, "-o", directory / "parts"], split_graph, edges),
        "compare": (
            ["compare", edges, "--methods", COMPARED_METHOD, "--runs", "1"],
            lambda data: pairlink.compare(data, COMPARED_METHOD, runs=1),
            edges,
        ),
        "embed": (
            ["embed", train, "-m", EMBEDDING_METHOD, "-o", directory / "out.npy"],
            lambda data: pairlink.embed(data, EMBEDDING_METHOD),
            train,
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("edges", type=Path, help="an untyped graph, tab-separated with a header")
    parser.add_argument("--nodes", type=Path, help="a file of node attributes, for the call fit")
    parser.add_argument("--cli", default="pairlink")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument(
        "--only", nargs="*", help="the calls to time; with none, only the split and the model are written to --folder"
    )
    parser.add_argument("--folder", type=Path, help="a directory that keeps the split and the model for the next run")
    args = parser.parse_args()
    logging.getLogger("pairlink").setLevel(logging.ERROR)

    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = args.folder or Path(temporary_directory)

        def run_command(arguments: list[Any]) -> None:
            with open(Path(temporary_directory, "output"), "wb") as output:
                subprocess.run([args.cli, *arguments], stdout=output, stderr=subprocess.DEVNULL, check=True)

        model = directory / f"{args.method}.model"
        if not model.exists():
            run_command(["split", args.edges, "-o", directory])
            run_command(
                ["train", directory / "train.tsv", "--valid", directory / "valid.tsv", "-m", args.method, "-o", model]
            )

        print("call\tcommand_s\tfile_s\tframe_s\tworst_ratio")
        max_ratio = 0.0
        for name, (arguments, operation, path) in create_cases(args.edges, args.nodes, directory, args.method).items():
            if args.only is not None and name not in args.only:
                continue
            variants: list[Callable[[], object]] = [partial(run_command, arguments), partial(operation, path)]
            variants += [partial(operation, pd.read_csv(path, sep="\t"))] if path else []
            rounds = [[measure_seconds(variant) for variant in variants] for _ in range(args.repeats)]
            min_times = [min(times) for times in zip(*rounds, strict=True)]
            ratio = max(min_times[1:]) / min_times[0]
            max_ratio = max(max_ratio, ratio)
            print(
                name,
                *[f"{seconds:.4f}" for seconds in min_times],
                *[""] * (3 - len(min_times)),
                f"{ratio:.2f}",
                sep="\t",
                flush=True,
            )
    sys.exit(max_ratio > MAX_TIME_RATIO)


if __name__ == "__main__":
    main()
