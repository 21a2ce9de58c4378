"""Times commands and library calls on generated graphs of increasing size.

    cargo build --release -p pairlink-cli -p pairlink-benches --bins
    python benches/scale/jobs.py --methods auto,l3 --edges 1_000_000,10_000_000

Each job prints a line of JSON with its duration and peak memory, and their ratios to those of the previous size. The
graphs and models are kept in the --work directory, so that a single job can be rerun.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryFile
from typing import TypeAlias

Measurements: TypeAlias = dict[str, float]

PAIR_COUNT = 100_000
JOB_EXECUTABLES = {"calls": "scale", "serve": "scale", "threads": "scale"}
JOB_TEMPLATES = {
    "info": "info {edges}",
    "split": "split {edges} --out {directory}/parts",
    "train": "train {edges} --method {method} --out {model}",
    "score": "score {model} {directory}/pairs.tsv",
    "evaluate": "evaluate {model} {directory}/pairs.tsv",
    "explain": "explain {model} {pair}",
    "node": "recommend {model} --node {node}",
    "top": "recommend {model} --top 1000",
    "per-node": "recommend {model} --per-node 10",
    "predict": "predict {edges} --method {method}",
    "compare": "compare {edges} --methods {method} --runs 1",
    "embed": "embed {edges} --method {method} --out {directory}/vectors.npy",
    "serve": "serve {model}",
    "calls": "calls {method} {files}",
    "threads": "calls {method} {files}",
}
DEFAULT_JOBS = "train,score,evaluate,explain,node,serve,top,per-node"


def measure_command(command: list[str], parse_output: bool, thread_count: int | None = None) -> Measurements:
    """Returns the duration and peak memory of `command`, merged with its JSON output if `parse_output` is set."""
    extra_environment = {"RAYON_NUM_THREADS": str(thread_count)} if thread_count else {}
    with TemporaryFile() as stdout_file, TemporaryFile() as stderr_file:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=stdout_file, stderr=stderr_file, env=os.environ | extra_environment)
        _, status, usage = os.wait4(child.pid, 0)
        measurements = {"seconds": time.perf_counter() - start, "megabytes": usage.ru_maxrss / 1024}
        measurements["cpu_seconds"] = usage.ru_utime + usage.ru_stime
        stdout_file.seek(0)
        stderr_file.seek(0)
        if status != 0:
            sys.exit(f"{' '.join(command)} failed:\n{stderr_file.read().decode()}")
        return measurements | (json.load(stdout_file) if parse_output else {})


def prepare_inputs(directory: Path, edge_count: int, is_typed: bool) -> dict[str, str]:
    """Writes the graph, unless it exists, and pairs to score. Returns the placeholder values for `JOB_TEMPLATES`."""
    directory.mkdir(parents=True, exist_ok=True)
    edges_path, nodes_path, pairs_path = (directory / name for name in ["edges.tsv", "nodes.tsv", "pairs.tsv"])
    if not edges_path.exists():
        # Uses a subprocess, since a child's peak memory includes that of its parent at the fork.
        generator_command = [
            sys.executable,
            str(Path(__file__).with_name("graphs.py")),
            str(edge_count),
            str(edges_path),
        ]
        subprocess.run(generator_command + ["--nodes", str(nodes_path)] * is_typed, check=True)
    with edges_path.open() as lines:
        header, *rows = (line.rstrip("\n").split("\t") for line, _ in zip(lines, range(PAIR_COUNT + 1), strict=False))
    # Each row takes the target of the next row with its relation, so that all pairs are type-valid and few are edges.
    rows.sort(key=lambda row: row[1:-1])
    shifted_rows = [
        [*row[:-1], next_row[-1]] for row, next_row in zip(rows, rows[1:], strict=False) if row[1:-1] == next_row[1:-1]
    ]
    pairs_path.write_text("".join("\t".join(row) + "\n" for row in [header, *shifted_rows]))
    source, *relation, target = shifted_rows[0]
    return {
        "directory": str(directory),
        "edges": f"{edges_path} --nodes {nodes_path}" if is_typed else str(edges_path),
        "files": f"{edges_path} {nodes_path}" if is_typed else str(edges_path),
        "node": source,
        "pair": " ".join([source, target] + ["--relation"] * is_typed + relation),
    }


def run_job(job: str, placeholders: dict[str, str], binary_directory: Path) -> Measurements:
    command = [
        str(binary_directory / JOB_EXECUTABLES.get(job, "pairlink")),
        *JOB_TEMPLATES[job].format(**placeholders).split(),
    ]
    if job != "threads":
        return measure_command(command, job in JOB_EXECUTABLES)
    one_thread, two_threads = (measure_command(command, True, thread_count) for thread_count in [1, 2])
    return {
        f"{call}_speed_up": one_thread[call] / two_threads[call]
        for call in one_thread
        if call not in ["megabytes", "auc"]
    } | two_threads


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--methods", default="auto")
    parser.add_argument("--edges", default="20_000,1_000_000,10_000_000")
    parser.add_argument("--jobs", default=DEFAULT_JOBS, help=f"a comma-separated subset of {', '.join(JOB_TEMPLATES)}")
    parser.add_argument("--typed", action="store_true", help="three node types and six directed relations")
    parser.add_argument("--built", type=Path, default=Path("target/release"))
    parser.add_argument("--work", type=Path, default=Path("target/scale"), help="a directory with no space in its path")
    args = parser.parse_args()

    previous_by_job: dict[tuple[str, str], Measurements] = {}
    for edge_count in map(int, args.edges.split(",")):
        directory = args.work / f"{edge_count}{'-typed' * args.typed}"
        placeholders = prepare_inputs(directory, edge_count, args.typed)
        for method in args.methods.split(","):
            for job in args.jobs.split(","):
                measurements = run_job(
                    job, placeholders | {"method": method, "model": f"{directory}/{method}.model"}, args.built
                )
                previous = previous_by_job.get((method, job))
                previous_by_job[method, job] = measurements
                growth = {
                    f"{key}_growth": measurements[key] / previous[key]
                    for key in ["seconds", "cpu_seconds", "megabytes"]
                    if previous
                }
                rounded = {key: float(f"{value:.4g}") for key, value in (measurements | growth).items()}
                print(json.dumps({"edges": edge_count, "method": method, "job": job} | rounded), flush=True)


if __name__ == "__main__":
    main()
