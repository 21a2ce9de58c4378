"""Times some steps of each embedding and neural stage on generated graphs, for the tables of docs/scale.md.

    cargo build --release --workspace --bins
    python benches/scale/steps.py DIRECTORY

The graphs are generated in DIRECTORY unless they exist. Each result is cached there too, so an interrupted run
resumes; delete DIRECTORY/steps.json to measure again.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import graphs

BINARY_DIRECTORY = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).resolve().parents[2] / "target")) / "release"
EDGE_COUNTS = {"20k": 20_000, "1m": 1_000_000, "10m": 10_000_000}
SKIP_GRAM_STAGES = ["node2vec", "deepwalk", "metapath2vec", "context-skip-gram"]
SPECTRAL_STAGES = ["laplacian", "sppmi-svd"]
KNOWLEDGE_GRAPH_STAGES = ["transe", "refe"]
MINI_BATCH_STAGES = ["conpi-pair", "conpi-node", "conpi-pair-emb", "pair-pretraining", "slice-pretraining", "slice"]
# Each step of these stages reads the entire graph.
FULL_BATCH_STAGES = ["gae", "compgcn", "gatne-t", "watch-your-step"]
# The number of steps to time, by stage and graph size.
STEP_COUNTS = {
    stage: dict(zip(EDGE_COUNTS, counts, strict=True))
    for stages, counts in [
        (SKIP_GRAM_STAGES, (5, 5, 5)),
        (SPECTRAL_STAGES, (10, 5, 2)),
        (KNOWLEDGE_GRAPH_STAGES, (300, 500, 500)),
        (MINI_BATCH_STAGES, (25, 60, 40)),
        (FULL_BATCH_STAGES, (50, 5, 2)),
    ]
    for stage in stages
}

Measurements = dict[str, float]


class MeasurementCache:
    """Measures each case once, and caches the result in `steps.json`."""

    def __init__(self, directory: Path, prefix: list[str]) -> None:
        self.directory = directory
        self.prefix = prefix
        self.path = directory / "steps.json"
        self.entries: dict[str, Measurements] = json.loads(self.path.read_text()) if self.path.exists() else {}

    def prepare_graph_files(self, size: str, is_typed: bool) -> list[Path]:
        names = [f"{size}-typed.tsv", f"{size}-nodes.tsv"] if is_typed else [f"{size}.tsv"]
        paths = [self.directory / name for name in names]
        if not paths[0].exists():
            graphs.write_graph(EDGE_COUNTS[size], paths[0], paths[1] if is_typed else None)
        return paths

    def get_or_measure(self, stage: str, size: str, is_typed: bool, thread_count: int = 2) -> Measurements:
        key = f"{stage} {size} {'typed' if is_typed else 'plain'} {thread_count}"
        if key not in self.entries:
            command: list[str | Path] = [*self.prefix, BINARY_DIRECTORY / "steps", stage, str(STEP_COUNTS[stage][size])]
            command += self.prepare_graph_files(size, is_typed)
            self.entries[key] = measure_command(command, thread_count)
            self.path.write_text(json.dumps(self.entries, indent=1))
        return self.entries[key]


def measure_command(command: list[str | Path], thread_count: int) -> Measurements:
    environment = os.environ | {"RAYON_NUM_THREADS": str(thread_count)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed")
    measurements: Measurements = json.loads(output)
    full_run = measurements["set_up_s"] + measurements["step_s"] * (measurements["steps_in_all"] - 1)
    return measurements | {"peak_gb": usage.ru_maxrss * 1024 / 1e9, "full_s": full_run}


def format_number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:#.2g}".rstrip(".")


def print_table(headers: list[str], stages: list[str], compute_row: Callable[[str], list[float | None]]) -> None:
    print("| Stage | " + " | ".join(headers) + " |\n" + "|---" * (len(headers) + 1) + "|")
    for stage in stages:
        print(f"| `{stage}` | " + " | ".join(map(format_number, compute_row(stage))) + " |", flush=True)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--stages", default=",".join(STEP_COUNTS))
    parser.add_argument("--prefix", default="", help="a command to run each measurement under, such as `taskset 3`")
    arguments = parser.parse_args()
    arguments.directory.mkdir(parents=True, exist_ok=True)
    cache = MeasurementCache(arguments.directory, arguments.prefix.split())
    stages = arguments.stages.split(",")

    def compute_scaling_row(stage: str, is_typed: bool) -> list[float | None]:
        small, medium, large = (cache.get_or_measure(stage, size, is_typed) for size in EDGE_COUNTS)
        step_times_ms = [1000 * measurements["step_s"] for measurements in (small, medium, large)]
        full_run, peak = ([medium[key], large[key], large[key] / medium[key]] for key in ("full_s", "peak_gb"))
        return [*step_times_ms, full_run[0] / 60, full_run[1] / 60, full_run[2], *peak]

    def compute_latency_row(stage: str) -> list[float | None]:
        medium, large = (
            [cache.get_or_measure(stage, size, is_typed) for is_typed in (False, True)] for size in ("1m", "10m")
        )
        speedup = cache.get_or_measure(stage, "1m", False, thread_count=1)["step_s"] / medium[0]["step_s"]
        latencies = [
            max(measurements[key] for measurements in variants)
            for key in ("set_up_s", "stop_s")
            for variants in (medium, large)
        ]
        return [speedup, *latencies, medium[0]["pairs_per_s"], large[0]["pairs_per_s"]]

    headers = [f"Step, {size} (ms)" for size in EDGE_COUNTS]
    headers += ["Full run, 1m (min)", "10m", "Growth", "Peak, 1m (GB)", "10m", "Growth"]
    print_table(headers, stages, lambda stage: compute_scaling_row(stage, False))
    print_table(headers, stages, lambda stage: compute_scaling_row(stage, True))
    print_table(
        ["Second thread", "Set-up, 1m (s)", "10m", "Stop, 1m (s)", "10m", "Pairs a second, 1m", "10m"],
        stages,
        compute_latency_row,
    )


if __name__ == "__main__":
    main()
