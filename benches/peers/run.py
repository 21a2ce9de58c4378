"""Runs Pairlink and its peers sequentially, and prints their measurements and the ratios.

Usage: run.py [--jobs auto,conpi,adamic-adar,node2vec,transe,slice,load] [SPLIT_DIR...]
SPLIT_DIR is an output directory of `pairlink split`, optionally gzipped. The default is a split of `us-flights`.
It builds Pairlink first. Run it on an idle machine, with the packages of requirements.txt.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILT = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release"
# Without these allocator settings, PyTorch is slower and its timings vary more.
TORCH_ALLOCATOR_ENVIRONMENT = {"MALLOC_MMAP_THRESHOLD_": "4294967296", "MALLOC_TRIM_THRESHOLD_": "4294967296"}
LOAD_EDGE_COUNT = 10_000_000

Measurements = dict[str, float]
Comparison = dict[str, tuple[float, float]]
"""Pairlink's value and the peer's value, by metric name."""


def run_command(*command: str | Path, env: dict[str, str] | None = None) -> str:
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (env or {}), cwd=ROOT, check=False
    )
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
    return result.stdout


def run_binary(program: str, *arguments: str | Path) -> Measurements:
    measurements: Measurements = json.loads(run_command(BUILT / program, *arguments))
    return measurements


def run_script(name: str, *arguments: str | Path, env: dict[str, str] | None = None) -> Measurements:
    measurements: Measurements = json.loads(run_command(sys.executable, HERE / name, *arguments, env=env))
    return measurements


def compare_auto(split: Path) -> Comparison:
    pairlink = run_script("referee.py", BUILT / "pairlink", split, "auto", "--recommend")
    boosted = run_script("boosted.py", split)
    topk = run_script("topk.py", split)
    return {
        "1 - AUC": (1 - pairlink["auc"], 1 - boosted["auc"]),
        "recall@10": (pairlink["recall_at_10"], topk["best"]),
        "seconds": (
            pairlink["train_s"] + pairlink["score_s"] + pairlink["recommend_s"],
            boosted["seconds"] + topk["seconds"],
        ),
        "stated, observed": (pairlink["stated"], pairlink["observed"]),
    }


def compare_conpi(split: Path) -> Comparison:
    pairlink = run_binary("conpi_speed", split)
    peer = run_script("conpi_torch.py", split, env=TORCH_ALLOCATOR_ENVIRONMENT)
    return {key: (pairlink[key], peer[key]) for key in ("train_pairs_per_s", "score_pairs_per_s")}


def compare_adamic_adar(split: Path) -> Comparison:
    pairlink = run_binary("adamic_adar_speed", split)
    peer = run_script("heuristics_networkit.py", split)
    return {"pairs_per_s": (pairlink["pairs_per_s"], peer["pairs_per_s"])}


def compare_transe(split: Path) -> Comparison:
    pairlink = run_binary("transe_speed", split)
    peer = run_script("transe_pykeen.py", split, env=TORCH_ALLOCATOR_ENVIRONMENT)
    return {"triples_per_s": (pairlink["triples_per_s"], peer["triples_per_s"])}


def compare_slice(split: Path) -> Comparison:
    peer = run_script("slice_torch.py", env=TORCH_ALLOCATOR_ENVIRONMENT)
    pairlink = {contexts: run_binary("slice_speed", split, contexts) for contexts in ("real", "full")}
    keys = ("pretrain_per_s", "finetune_per_s", "score_per_s")
    return {f"{key}, {contexts}": (pairlink[contexts][key], peer[key]) for contexts in pairlink for key in keys}


def compare_node2vec(split: Path) -> Comparison:
    """Pairlink's time covers all of `train`; GRAPE's covers only its walks and skip-gram."""
    pairlink = run_script("referee.py", BUILT / "pairlink", split, "node2vec")
    peer = run_script("node2vec_peers.py", "grape", split)
    return {"seconds": (pairlink["train_s"], peer["seconds"]), "AUC": (pairlink["auc"], peer["auc"])}


def compare_loading(temporary_directory: Path) -> Comparison:
    edges = temporary_directory / "edges.tsv"
    run_script("load_pandas.py", edges, "--generate", str(LOAD_EDGE_COUNT))
    start = time.perf_counter()
    run_binary("pairlink", "info", edges, "--json")
    seconds = time.perf_counter() - start
    return {
        f"seconds, engine {engine}": (seconds, run_script("load_pandas.py", edges, "--engine", engine)["load_s"])
        for engine in ("c", "pyarrow")
    }


SPLIT_JOBS: dict[str, Callable[[Path], Comparison]] = {
    "auto": compare_auto,
    "conpi": compare_conpi,
    "adamic-adar": compare_adamic_adar,
    "transe": compare_transe,
    "slice": compare_slice,
    "node2vec": compare_node2vec,
}


def print_comparison(job: str, graph: str, comparison: Comparison) -> None:
    for metric, (pairlink, peer) in comparison.items():
        print(f"{job:12} {graph:14} {metric:24} {pairlink:12.6g} {peer:12.6g} {pairlink / peer:10.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("splits", nargs="*", type=Path)
    parser.add_argument("--jobs", default=",".join([*SPLIT_JOBS, "load"]))
    arguments = parser.parse_args()
    jobs = arguments.jobs.split(",")
    if unknown := set(jobs) - {*SPLIT_JOBS, "load"}:
        parser.error(f"unknown jobs: {', '.join(sorted(unknown))}")
    run_command("cargo", "build", "--release", "--workspace", "--bins")

    with tempfile.TemporaryDirectory() as temporary_directory:
        splits = [split.resolve() for split in arguments.splits]
        if not splits:
            splits = [Path(temporary_directory, "us-flights")]
            run_command(
                BUILT / "pairlink", "split", "datasets/us-flights/routes.csv", "--keep-connected", "--out", splits[0]
            )
        print(f"{'job':12} {'graph':14} {'measure':24} {'Pairlink':>12} {'peer':>12} {'ratio':>10}")
        for job in (job for job in jobs if job in SPLIT_JOBS):
            results = []
            for split in splits:
                results.append(SPLIT_JOBS[job](split))
                print_comparison(job, split.name, results[-1])
            if len(splits) > 1:
                columns = {key: list(zip(*(result[key] for result in results), strict=True)) for key in results[0]}
                mean = statistics.geometric_mean
                print_comparison(
                    job,
                    "geometric mean",
                    {key: (mean(pairlink), mean(peer)) for key, (pairlink, peer) in columns.items()},
                )
        if "load" in jobs:
            print_comparison("load", "generated", compare_loading(Path(temporary_directory)))


if __name__ == "__main__":
    main()
