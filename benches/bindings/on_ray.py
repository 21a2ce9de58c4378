"""Measures Ray's overhead: two single-threaded workers on a local cluster, against one process with two threads.

    python benches/bindings/on_ray.py graph.model pairs.tsv edges.tsv

Scoring and recommending start from the model file and end with Parquet on disk, and the two outputs are checked to be
equal within a rounding tolerance. Ray's time includes the startup of its workers, but not of the cluster.
"""

import argparse
import logging
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow.csv
import pyarrow.parquet as pq
from calls import measure_seconds
from local_cluster import local_cluster

import pairlink

WORKER_COUNT = 2
COMPARED_METHODS = ["auto", "l3"]
RUN_COUNT = 4


def read_sorted_rows(path: Path) -> pd.DataFrame:
    table = pd.read_parquet(path)
    return table.sort_values(list(table.columns), ignore_index=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("model", "pairs", "edges"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", nargs="+", help="score, recommend or compare")
    args = parser.parse_args()
    logging.getLogger("pairlink").setLevel(logging.ERROR)

    with tempfile.TemporaryDirectory() as temporary_directory, local_cluster():
        import ray.data

        from pairlink import ray as on_ray

        directory = Path(temporary_directory)
        pairs = directory / "pairs.parquet"
        tsv_options = pyarrow.csv.ParseOptions(delimiter="\t")
        pq.write_table(pyarrow.csv.read_csv(args.pairs, parse_options=tsv_options), pairs)

        def load_model() -> pairlink.Model:
            return pairlink.load(args.model, frames="arrow", threads=WORKER_COUNT)

        jobs = {
            "score": (
                lambda output_path: pq.write_table(load_model().score(pq.read_table(pairs)), output_path),
                lambda output_path: on_ray.score(
                    args.model, ray.data.read_parquet(str(pairs)), output_path, workers=WORKER_COUNT
                ),
            ),
            "recommend": (
                lambda output_path: pq.write_table(load_model().recommend(per_node=10), output_path),
                lambda output_path: on_ray.recommend(args.model, 10, output_path, workers=WORKER_COUNT),
            ),
            "compare": (
                lambda output_path: pairlink.compare(
                    args.edges, COMPARED_METHODS, runs=RUN_COUNT, threads=WORKER_COUNT
                ).to_parquet(output_path),
                lambda output_path: on_ray.compare(args.edges, COMPARED_METHODS, runs=RUN_COUNT).to_parquet(
                    output_path
                ),
            ),
        }
        print("job\trows\tone_process_s\tray_s")
        for name, variants in jobs.items():
            if args.only and name not in args.only:
                continue
            output_paths = [directory / f"{name}-{backend}" for backend in ("local", "ray")]
            times = [
                measure_seconds(partial(variant, output_path))
                for variant, output_path in zip(variants, output_paths, strict=True)
            ]
            local_rows, ray_rows = (
                read_sorted_rows(output_path).filter(regex=r"^(?!train_s|test_s)") for output_path in output_paths
            )
            pd.testing.assert_frame_equal(local_rows, ray_rows, rtol=0, atol=1e-5)
            print(name, len(local_rows), *[f"{seconds:.1f}" for seconds in times], sep="\t", flush=True)


if __name__ == "__main__":
    main()
