"""Scoring, recommending and comparing on a Ray cluster, with Ray's own scheduling and retries.

The work is partitioned, but the graph is not: each worker holds the full model. Install with `pairlink[ray]`.
"""

from __future__ import annotations

import os
import pathlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

try:
    import ray
    import ray.data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("pairlink.ray needs Ray; install it with: pip install 'ray[data]'") from error

from . import _compare, _graphs, _model, _native, _results
from ._call import Options, call_native, select_execution_options
from ._frames import ArrowTable, Frame, Input, Pairs, Path
from ._graphs import Edges
from ._model import Model
from ._results import Library

__all__ = ["compare", "recommend", "score"]

# A task is the unit of retry after a worker failure, and all its rows are in memory at once.
MAX_NODES_PER_TASK = 8192
MIN_TASK_COUNT = 16
GPU_BATCH_PAIR_COUNT = 1 << 16


def score(
    model: Model | Path,
    pairs: ray.data.Dataset,
    out: Path | None = None,
    *,
    workers: int | None = None,
    threads: int = 1,
    **options: Any,
) -> ray.data.Dataset | None:
    """Appends the columns of `Model.score` to the Dataset `pairs`. Accepts the keyword arguments of `Model.score`.

    If `out` is set, writes the rows as Parquet to that directory or URI, which must not exist yet. Otherwise returns
    them as a lazy Dataset. `workers` is the worker count, which Ray chooses by default, and `threads` is the thread
    count of each worker.
    """
    if not isinstance(pairs, ray.data.Dataset):
        raise TypeError(f"the pairs must be a Ray Dataset, got {type(pairs).__name__}")
    options |= {"threads": threads}
    call_native(_native.check_scoring, options | {"device": None})
    return _map_batches(
        pairs, _Scorer, (ray.put(_read_model_bytes(model)), options), workers, out, GPU_BATCH_PAIR_COUNT
    )


def recommend(
    model: Model | Path,
    per_node: int,
    out: Path | None = None,
    *,
    exclude: Pairs | Sequence[Pairs] | None = None,
    workers: int | None = None,
    threads: int = 1,
    **options: Any,
) -> ray.data.Dataset | None:
    """Computes the rows of `Model.recommend(per_node=...)`, and accepts its filters by relation and type.

    `out`, `workers` and `threads` are as in `score`. The rows of each node are contiguous and sorted by descending
    score. The order of the nodes is unspecified.
    """
    model_bytes = _read_model_bytes(model)
    driver_model = model if isinstance(model, Model) else _model._opened(model_bytes, "arrow", {})
    excluded = [_make_path_absolute(table) for table in driver_model._read_pair_tables("the pairs to exclude", exclude)]
    options |= {"per_node": per_node, "threads": threads}
    if "node" in options:
        raise TypeError("pairlink.ray.recommend does not accept node=...; for a single node, use Model.recommend")
    # Validates the options before any worker starts. Only the workers need the device.
    driver_model._build_request(excluded, options | {"device": None})
    node_count = driver_model._native.node_count
    task_count = min(node_count, max(MIN_TASK_COUNT, 4 * (workers or 1), -(-node_count // MAX_NODES_PER_TASK)))
    offsets = np.linspace(0, node_count, task_count + 1).astype(np.int64)
    ranges = ray.data.from_blocks([pa.table({"offset": offsets[index : index + 2]}) for index in range(task_count)])
    return _map_batches(
        ranges, _Recommender, (ray.put(model_bytes), options, ray.put(excluded)), workers, out, gpu_batch_size=2
    )


def compare(
    edges: Edges,
    methods: str | Sequence[str] = _native.DEFAULT_METHOD,
    *,
    nodes: Path | Frame | None = None,
    labels: Pairs | None = None,
    frames: Library | None = None,
    threads: int = 1,
    **settings: Any,
) -> Frame:
    """Returns the table of `pairlink.compare`, running one task with `threads` threads for each method and seed."""
    library = _results.select_library(frames, edges)
    method_names = _compare.parse_method_names(methods)
    inputs = _graphs.read_graph(edges, settings | {"threads": threads, "progress": False}, nodes=nodes, labels=labels)
    inputs.tables = {name: _make_path_absolute(table) for name, table in inputs.tables.items()}
    tasks = call_native(_native.comparison_parts, inputs.options | {"device": None}, method_names)
    remote_function = ray.remote(**_get_resources(inputs.options))(_compare.compute_metrics)
    inputs_ref = ray.put(inputs)
    pending = [remote_function.remote(inputs_ref, method_names, task) for task in tasks]
    try:
        results = ray.get(pending)
    except BaseException:
        for result_ref in pending:
            ray.cancel(result_ref)
        raise

    # Every task also evaluates the baseline, so the results can contain duplicates of a (method, run) pair.
    runs: dict[str, dict[int, list[tuple[str, list[float]]]]] = {name: {} for name in method_names}
    for (_, run_index), result in zip(tasks, results, strict=True):
        for method, metrics in result:
            runs.setdefault(method, {}).setdefault(run_index, metrics)
    merged_metrics = []
    for method, method_runs in runs.items():
        values = defaultdict(list)
        for metrics in method_runs.values():
            for name, (value,) in metrics:
                values[name].append(value)
        merged_metrics.append((method, list(values.items())))
    return _compare.build_comparison_table(merged_metrics, library)


class _Worker:
    """Loads the model once. The bytes come from Ray's object store, so no worker needs the file."""

    def __init__(self, model_bytes: ray.ObjectRef[bytes], options: Options) -> None:
        self.options = {**options, "progress": False}
        self.model = _model._opened(ray.get(model_bytes), "arrow", select_execution_options(self.options))


class _Scorer(_Worker):
    def __call__(self, pairs: pa.Table) -> pa.Table:
        return self.model.score(pairs, **self.options)


class _Recommender(_Worker):
    def __init__(
        self, model_bytes: ray.ObjectRef[bytes], options: Options, excluded: ray.ObjectRef[list[Input]]
    ) -> None:
        super().__init__(model_bytes, options)
        self.request = self.model._build_request(ray.get(excluded), self.options)

    def __call__(self, ranges: pa.Table) -> Iterator[pa.Table]:
        for start, end in ranges["offset"].to_numpy().reshape(-1, 2).tolist():
            yield self.model._run_request(self.request, (start, end), self.options)


def _map_batches(
    dataset: ray.data.Dataset,
    worker_class: type,
    arguments: tuple[Any, ...],
    workers: int | None,
    out: Path | None,
    gpu_batch_size: int,
) -> ray.data.Dataset | None:
    pool = ray.data.ActorPoolStrategy() if workers is None else ray.data.ActorPoolStrategy(size=workers)
    resources = _get_resources(arguments[1])
    # Ray requires an explicit batch size for a worker that has a GPU.
    batch_size = gpu_batch_size if "num_gpus" in resources else None
    mapped = dataset.map_batches(
        worker_class,
        batch_size=batch_size,
        batch_format="pyarrow",
        compute=pool,
        fn_constructor_args=arguments,
        **resources,
    )
    if out is None:
        return mapped
    # A fixed-size pool can reserve every CPU, so write tasks reserve none and are limited by `concurrency` instead.
    write_resources = {"num_cpus": 0} if workers else None
    # Appending to the output of an earlier run would duplicate its rows.
    mapped.write_parquet(
        os.fspath(out), mode=ray.data.SaveMode.ERROR, concurrency=workers, ray_remote_args=write_resources
    )
    return None


def _get_resources(options: Options) -> dict[str, Any]:
    uses_gpu = options.get("device") not in (None, "cpu")
    return {"num_cpus": options["threads"], **({"num_gpus": 1} if uses_gpu else {})}


def _read_model_bytes(model: Model | Path) -> bytes:
    return model._to_bytes() if isinstance(model, Model) else pathlib.Path(model).read_bytes()


def _make_path_absolute(data: Input) -> Input:
    """Returns `data` with a relative path made absolute, because a worker has a different working directory."""
    return data if isinstance(data, ArrowTable) else os.path.abspath(data)
