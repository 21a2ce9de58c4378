"""Conversion of input tables. A frame library is detected only if the caller has already imported it."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from . import _columns, _native
from ._call import Options
from ._columns import ArrowColumn, convert_literals, convert_values

Path: TypeAlias = str | os.PathLike[str]
Frame: TypeAlias = Any
"""A pandas or Polars frame, a Polars `LazyFrame`, or an Arrow table."""
Pairs: TypeAlias = Path | Frame | Iterable[tuple[Any, Any]]
"""A file, a frame, a list of (source, target), or an edge index of shape (2, E)."""

COLUMN_KEYWORDS = ("source", "target", "relation_column", "label_column", "weight", "rating", "by_time")
NODE_COLUMN_KEYWORDS = ("node_id", "node_type", "node_name")


class ArrowTable(NamedTuple):
    """A named list of Arrow columns. Unlike `_native.Frame`, it can be pickled for another process."""

    name: str
    columns: list[ArrowColumn]


Input: TypeAlias = ArrowTable | Path


def is_instance_of(value: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name, ()))


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def detect_library(value: object) -> str | None:
    """Returns the name of the frame library of `value`, or `None` if it is not a frame."""
    if is_instance_of(value, "polars", "LazyFrame"):
        return "polars"
    for library in ("pandas", "polars"):
        if is_instance_of(value, library, "DataFrame"):
            return library
        if is_instance_of(value, library, "Series"):
            return None
    return "arrow" if hasattr(value, "__arrow_c_stream__") else None


def materialise_table(name: str, data: Any) -> Path | Frame:
    """Returns `data` as a path, or as a frame that can be read more than once. `name` identifies it in errors."""
    library = detect_library(data)
    if library == "arrow":
        return pa.table(data)
    if is_instance_of(data, "polars", "LazyFrame"):
        return data.collect()
    if library or is_path(data):
        return data
    if hasattr(data, "__array__") and getattr(data, "ndim", None) == 2:
        return _convert_array(name, data)
    if not isinstance(data, Iterable):
        raise TypeError(f"{name} must be a path, a frame or a list of pairs, got {type(data).__name__}")
    pairs = data.tolist() if isinstance(data, np.ndarray) else list(data)
    for row, pair in enumerate(pairs):
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise ValueError(
                f"{name}, row {row} (counted from 0): {pair!r} is not a (source, target) pair; use a frame"
            )
    import pandas as pd

    return pd.DataFrame(
        {endpoint: [pair[index] for pair in pairs] for index, endpoint in enumerate(("source", "target"))}
    )


def read_table(name: str, data: Pairs, *, has_literal_ids: bool = False) -> Input:
    """Converts `data` to an Arrow table or a path.

    `has_literal_ids` is true if `data` refers to a graph whose ids are encoded as Python literals.
    """
    table: Any = materialise_table(name, data)
    match detect_library(table):
        case "pandas":
            return ArrowTable(
                name, [_convert_pandas_series(str(label), series, has_literal_ids) for label, series in table.items()]
            )
        case "polars":
            return ArrowTable(name, [_convert_polars_series(series, has_literal_ids) for series in table.get_columns()])
        case "arrow":
            return ArrowTable(
                name, [ArrowColumn(*column) for column in zip(table.column_names, table.columns, strict=True)]
            )
    return os.fspath(table)


def read_tables(name: str, data: Pairs | Sequence[Pairs] | None, *, has_literal_ids: bool) -> list[Input]:
    """Reads `data`, which is `None`, one table or a sequence of tables, for the equivalent of a repeatable flag."""
    if data is None:
        return []
    if isinstance(data, list | tuple) and all(is_path(table) or detect_library(table) for table in data):
        return [read_table(name, table, has_literal_ids=has_literal_ids) for table in data]
    return [read_table(name, data, has_literal_ids=has_literal_ids)]


def to_native_input(data: Input, *, has_nodes: bool = False) -> _native.Frame | Path:
    if not isinstance(data, ArrowTable):
        return data
    row_count = len(data.columns[0].array) if data.columns else 0
    convert = _columns.to_native_node_column if has_nodes else _columns.to_native_column
    return _native.Frame(data.name, row_count, [convert(column) for column in data.columns])


def resolve_column_labels(options: Options, table: object, keywords: Sequence[str] = COLUMN_KEYWORDS) -> dict[str, Any]:
    """Returns `options` with each integer value of `keywords` that labels a column of `table` converted to a string.

    pandas allows integer column labels, which take precedence over column indices.
    """
    labels = list(getattr(table, "columns", ())) if detect_library(table) == "pandas" else []
    integer_options = {
        key: value for key in keywords if type(value := options.get(key)) is int or isinstance(value, np.integer)
    }
    return {**options, **{key: str(value) for key, value in integer_options.items() if value in labels}}


def _convert_array(name: str, data: Any) -> Frame:
    """Converts an array of shape (E, 2), or an edge index of shape (2, E), to a frame."""
    import pandas as pd

    is_tensor = is_instance_of(data, "torch", "Tensor")
    array = np.asarray(data.detach().cpu() if is_tensor else data)
    if 2 not in array.shape:
        raise ValueError(
            f"{name}: an array must have the shape (E, 2) or (2, E), got {array.shape}; "
            "pass an adjacency matrix as scipy.sparse.csr_array(matrix), and further columns in a frame"
        )
    # PyTorch Geometric's convention resolves the shape (2, 2) for a tensor.
    is_edge_index = array.shape[0] == 2 and (array.shape[1] != 2 or is_tensor)
    if array.shape == (2, 2) and not is_tensor and array[0, 1] != array[1, 0]:
        warnings.warn(
            f"{name}: each row of an array of shape (2, 2) is read as a pair; if it is an edge index, pass zip(*array)",
            stacklevel=2,
        )
    sources, targets = array if is_edge_index else array.T
    return pd.DataFrame({"source": sources.tolist(), "target": targets.tolist()})


def _convert_pandas_series(name: str, series: Frame, has_literal_ids: bool) -> ArrowColumn:
    if series.dtype != object and not (has_literal_ids and series.dtype.kind == "O"):
        with suppress(pa.ArrowException, TypeError):
            array = pa.array(series, from_pandas=True)
            # Arrow would convert categories that are tuples to lists.
            if not (pa.types.is_dictionary(array.type) and pa.types.is_nested(array.type.value_type)):
                return ArrowColumn(name, array)
    values = series.astype(object).to_numpy(na_value=None, copy=True).tolist()
    return convert_literals(name, values, allow_mixed_types=True) if has_literal_ids else convert_values(name, values)


def _convert_polars_series(series: Frame, has_literal_ids: bool) -> ArrowColumn:
    if not series.dtype.is_object():
        # Arrow has no 128-bit integer type.
        with suppress(pa.ArrowInvalid):
            return ArrowColumn(series.name, series.to_arrow())
    return convert_values(series.name, series.to_list(), allow_mixed_types=has_literal_ids)
