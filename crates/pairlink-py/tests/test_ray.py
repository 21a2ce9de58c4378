"""The output on two worker nodes matches that of a single process, even if a worker or a node fails."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
import ray
from conftest import FAST_METHOD, assert_frames_equal, drop_timing_columns
from local_cluster import local_cluster
from ray.cluster_utils import Cluster

import pairlink
import pairlink.ray


@pytest.fixture(scope="module", autouse=True)
def cluster() -> Iterator[Cluster]:
    with local_cluster() as running_cluster:
        yield running_cluster


def sort_by_source(rows: pd.DataFrame) -> pd.DataFrame:
    """Sorts `rows` by source, preserving the order of each source's rows."""
    return rows.sort_values("source", kind="stable", ignore_index=True)


def inject_worker_failure(
    monkeypatch: pytest.MonkeyPatch, class_name: str, directory: Path, fail: Callable[[], None]
) -> None:
    """Patches the worker class `class_name` to record each model load in `directory`.

    The first worker to run a second task records its node id there, and calls `fail`.
    """

    def record_model_loads() -> None:
        load_model = pairlink._model._opened

        def record_and_load(*arguments: object) -> pairlink.Model:
            with open(directory / "loads", "a") as loads:
                print(os.getpid(), file=loads)
            return load_model(*arguments)

        pairlink._model._opened = record_and_load

    class FailingWorker(getattr(pairlink.ray, class_name)):
        def __init__(self, *arguments: object) -> None:
            record_model_loads()
            super().__init__(*arguments)
            self.task_count = 0

        def __call__(self, batch: pa.Table) -> Iterator[pa.Table]:
            self.task_count += 1
            result = super().__call__(batch)
            yield from [result] if isinstance(result, pa.Table) else result
            if self.task_count == 2:
                try:
                    os.symlink(ray.get_runtime_context().get_node_id(), directory / "failed-node")
                except FileExistsError:
                    return
                fail()

    monkeypatch.setattr(pairlink.ray, class_name, FailingWorker)


def assert_each_worker_loaded_once(directory: Path) -> None:
    assert (directory / "failed-node").is_symlink()
    loads = (directory / "loads").read_text().split()
    assert 2 <= len(loads) == len(set(loads)) <= 3


def test_score_recovers_from_killed_worker(
    model: pairlink.Model, split_directory: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    pairs = pd.read_csv(split_directory / "test.tsv", sep="\t").reset_index(names="row")
    blocks = [pa.table(pairs[start : start + 40].reset_index(drop=True)) for start in range(0, len(pairs), 40)]
    inject_worker_failure(monkeypatch, "_Scorer", tmp_path, lambda: os.kill(os.getpid(), signal.SIGKILL))
    pairlink.ray.score(
        split_directory / "auto.model", ray.data.from_arrow(blocks), tmp_path / "out", workers=2, prior=0.5
    )
    rows = pd.read_parquet(tmp_path / "out").sort_values("row", ignore_index=True)
    assert_frames_equal(rows, pa.concat_tables(model.score(block, prior=0.5) for block in blocks).to_pandas())
    # The rounding of a score can depend on its batch.
    pd.testing.assert_frame_equal(rows, model.score(pairs, prior=0.5), rtol=0, atol=1e-5)
    assert_each_worker_loaded_once(tmp_path)


def test_lazy_dataset_preserves_id_type(edges: pd.DataFrame) -> None:
    model = pairlink.fit(edges.astype("int16"), FAST_METHOD)
    blocks = pairlink.ray.recommend(model, 3).iter_batches(batch_format="pyarrow", batch_size=None)
    rows = pa.concat_tables(blocks).to_pandas()
    assert rows["source"].dtype == "int16"
    assert_frames_equal(sort_by_source(rows), sort_by_source(model.recommend(per_node=3)))


def test_ray_accepts_gpu_execution_plan(model: pairlink.Model, edges: pd.DataFrame) -> None:
    assert isinstance(pairlink.ray.score(model, ray.data.from_pandas(edges), device="cuda"), ray.data.Dataset)
    assert isinstance(pairlink.ray.recommend(model, 3, device="cuda"), ray.data.Dataset)


@pytest.mark.parametrize("methods", [["katz", "jaccard"], ["degree", "katz"]])
def test_compare_matches_single_process(edges: pd.DataFrame, methods: list[str]) -> None:
    options = {"runs": 2, "seed": 4, "length": 2}
    actual = pairlink.ray.compare(edges, methods, **options)
    expected = pairlink.compare(edges, methods, **options)
    assert_frames_equal(drop_timing_columns(actual), drop_timing_columns(expected))


def test_invalid_arguments_are_rejected_before_workers_start(
    model: pairlink.Model, edges: pd.DataFrame, tmp_path: Path
) -> None:
    with pytest.raises(TypeError, match='did you mean "relation"'):
        pairlink.ray.recommend(model, 3, relations="x")
    with pytest.raises(TypeError, match='did you mean "prior"'):
        pairlink.ray.score(model, ray.data.from_pandas(edges), priors=0.5)
    with pytest.raises(ValueError, match='did you mean "katz"'):
        pairlink.ray.compare(edges, ["kats"])
    with pytest.raises(TypeError, match="must be a Ray Dataset"):
        pairlink.ray.score(model, edges)
    with pytest.raises(ValueError, match="already exists"):
        pairlink.ray.recommend(model, 3, tmp_path)


def test_recommend_recovers_from_node_failure(
    cluster: Cluster, model: pairlink.Model, split_directory: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    known = pd.read_csv(split_directory / "valid.tsv", sep="\t")
    inject_worker_failure(monkeypatch, "_Recommender", tmp_path, lambda: time.sleep(600))
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(pairlink.ray.recommend, model, 5, tmp_path / "out", exclude=known, workers=2)
        while not (tmp_path / "failed-node").is_symlink() and not job.done():
            time.sleep(0.05)
        failed_node = next(
            node for node in cluster.worker_nodes if node.node_id == os.readlink(tmp_path / "failed-node")
        )
        cluster.remove_node(failed_node, allow_graceful=False)
        job.result()
    assert_frames_equal(
        sort_by_source(pd.read_parquet(tmp_path / "out")), sort_by_source(model.recommend(per_node=5, exclude=known))
    )
    assert_each_worker_loaded_once(tmp_path)
