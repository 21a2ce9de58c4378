"""Checks a GPU against the CPU, and then times Pairlink on it beside torch_gpu.py.

It builds and downloads nothing. It needs the program `gpu`, which docs/devices.md says how to build, and for the
timings an NVIDIA GPU, PyTorch and pandas. Without a split directory, it generates a graph of 10,099 nodes. If a job
fails, the others still run. The timeout ends them all. In either case the exit status is 1.
"""

import argparse
import json
import os
import select
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from run import BUILT, HERE

NODE_COUNT, EDGE_COUNT = 10_099, 130_000
PRECISIONS = ("f32", "tf32", "bf16")
# Each method's default batch size, and 16 times that.
BATCH_SIZES = {"conpi": (1024, 16_384), "slice": (256, 4096)}

Process = subprocess.Popen[str]


class Jobs:
    """Runs programs until a deadline, and records which failed."""

    def __init__(self, timeout_seconds: float) -> None:
        self.deadline = time.monotonic() + timeout_seconds
        self.failed_names: list[str] = []

    def get_remaining_seconds(self) -> float:
        return max(self.deadline - time.monotonic(), 0)

    def start_process(self, *command: object, device: str = "cpu") -> Process:
        environment = os.environ | {"PAIRLINK_DEVICE": device}
        arguments = [str(argument) for argument in command]
        return subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment)

    def collect_output(self, name: str, process: Process) -> str:
        """Closes the standard input of `process`, and returns what it has printed when it ends."""
        try:
            output = process.communicate(timeout=self.get_remaining_seconds())[0]
        except subprocess.TimeoutExpired:
            process.kill()
            output, name = process.communicate()[0], f"{name} (timed out)"
        if process.returncode:
            self.failed_names.append(name)
        return output


def check_parity(jobs: Jobs, program: Path, devices: list[str], only: str | None) -> None:
    # Concurrently, since most of it is compiling kernels on one core.
    selection = [only] if only else []
    processes = {device: jobs.start_process(program, "parity", *selection, device=device) for device in devices}
    for device, process in processes.items():
        print(jobs.collect_output(f"parity on {device}", process), flush=True)


def measure_peer(jobs: Jobs, split: Path) -> dict[tuple[str, str, int], dict[str, float]]:
    """Compiles every configuration concurrently, and then times one at a time."""
    processes = {
        (method, precision, size): jobs.start_process(
            sys.executable,
            HERE / "torch_gpu.py",
            method,
            split,
            "--precision",
            precision,
            "--batch-size",
            size,
            "--wait",
        )
        for method, sizes in BATCH_SIZES.items()
        for precision in PRECISIONS
        for size in sizes
    }
    for process in processes.values():
        assert process.stdout is not None
        if select.select([process.stdout], [], [], jobs.get_remaining_seconds())[0]:
            process.stdout.readline()
    return {key: json.loads(jobs.collect_output(f"peer {key}", process) or "{}") for key, process in processes.items()}


def compare_speed(jobs: Jobs, program: Path, devices: list[str], split: Path) -> None:
    peer_rates = measure_peer(jobs, split)
    print(f"{'method':7}{'device':7}{'precision':10}{'batch':>6} {'job':6}{'Pairlink':>12}{'PyTorch':>12}{'ratio':>7}")
    for device in devices:
        for method, sizes in BATCH_SIZES.items():
            process = jobs.start_process(program, "speed", method, split, *sizes, device=device)
            for rates in map(json.loads, jobs.collect_output(f"{method} on {device}", process).splitlines()):
                precision, size = rates["precision"], rates["batch_size"]
                for job in ("train", "score"):
                    ours, peer = (
                        rates[f"{job}_per_s"],
                        peer_rates[method, precision, size].get(f"{job}_per_s", float("nan")),
                    )
                    labels = f"{method:7}{device:7}{precision:10}{size:6} {job:6}"
                    print(f"{labels}{ours:12,.0f}{peer:12,.0f}{ours / peer:7.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("split", nargs="?", type=Path, help="a split directory")
    parser.add_argument("--built", type=Path, default=BUILT, help="the directory that holds the program gpu")
    parser.add_argument("--devices", default="cuda,wgpu")
    parser.add_argument("--jobs", default="parity,speed")
    parser.add_argument("--only", help="check the parity of only this method, or of `operations` or `sampling`")
    parser.add_argument("--timeout-seconds", type=float, default=600, help="the timeout for everything")
    arguments = parser.parse_args()
    program, devices = arguments.built.resolve() / "gpu", arguments.devices.split(",")
    jobs = Jobs(arguments.timeout_seconds)
    selected_jobs = set(arguments.jobs.split(","))
    if unknown_jobs := selected_jobs - {"parity", "speed"}:
        parser.error(f"unknown jobs: {', '.join(sorted(unknown_jobs))}")
    if not program.exists():
        parser.error(f"{program} does not exist; docs/devices.md says how to build it")

    if "parity" in selected_jobs:
        check_parity(jobs, program, devices, arguments.only)
    if "speed" in selected_jobs:
        with tempfile.TemporaryDirectory() as scratch:
            split = arguments.split or Path(scratch, "generated")
            if not arguments.split:
                jobs.collect_output("graph", jobs.start_process(program, "graph", split, NODE_COUNT, EDGE_COUNT))
            compare_speed(jobs, program, devices, split)
    if jobs.failed_names:
        sys.exit(f"failed: {', '.join(jobs.failed_names)}")


if __name__ == "__main__":
    main()
