"""Conversion of native result columns to frames."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np
import pyarrow as pa

from ._columns import ArrowColumn
from ._frames import Frame, detect_library
from ._ids import LITERAL, decode_id

if TYPE_CHECKING:
    from ._native import Column

Library: TypeAlias = Literal["pandas", "polars", "arrow"]


def select_library(frames: Library | None, data: object = None) -> str:
    """Returns `frames` if it is set, otherwise the frame library of `data`, otherwise pandas."""
    if frames is not None and frames not in get_args(Library):
        raise ValueError(f"frames must be one of {', '.join(get_args(Library))}, got {frames!r}")
    return frames or getattr(data, "_library", None) or detect_library(data) or "pandas"


def decode_columns(columns: Sequence[Column]) -> list[ArrowColumn]:
    return [ArrowColumn(column["name"], _decode_array(column), column["kind"] == LITERAL) for column in columns]


def _decode_array(column: Column) -> pa.Array:
    if column["text"] is None:
        return pa.array(np.frombuffer(column["values"], column["kind"]), from_pandas=True)
    offsets = pa.py_buffer(column["values"])
    text = pa.py_buffer(column["text"])
    array = pa.LargeStringArray.from_buffers(offsets.size // 8 - 1, offsets, text)
    if column["kind"] not in ("text", LITERAL):
        # If source and target ids have different types, a column that contains both must remain a string column.
        with suppress(pa.ArrowInvalid):
            return array.cast(column["kind"])
    return array


def build_frame(columns: Sequence[ArrowColumn], library: str) -> Frame:
    """Builds a `library` frame from `columns`. Literal ids are decoded only for pandas, which can store objects."""
    table = pa.Table.from_arrays([column.array for column in columns], [column.name for column in columns])
    if library == "arrow":
        return table
    if library == "polars":
        import polars as pl

        return pl.from_arrow(table)
    result = table.to_pandas()
    for index, column in enumerate(columns):
        if column.is_literal:
            names = column.array.dictionary_encode()
            ids = np.fromiter((decode_id(name, LITERAL) for name in names.dictionary.to_pylist()), object)
            result.isetitem(index, ids[names.indices.to_numpy()])
    return result


def append_columns(
    input_frame: Frame, names: list[str], skipped_rows: list[int], new_columns: Sequence[ArrowColumn]
) -> Frame:
    """Returns `input_frame` without `skipped_rows`, with its columns renamed to `names` and `new_columns` appended."""
    library = select_library(None, input_frame)
    new_frame = build_frame(new_columns, library)
    if skipped_rows:
        kept_rows = np.delete(np.arange(len(input_frame)), skipped_rows)
        input_frame = input_frame[kept_rows] if library == "polars" else input_frame.take(kept_rows)
    if library == "arrow":
        return pa.Table.from_arrays(input_frame.columns + new_frame.columns, names + new_frame.column_names)
    name_changes = {old: new for old, new in zip(input_frame.columns, names, strict=True) if str(old) != new}
    if library == "polars":
        return input_frame.rename(name_changes).hstack(new_frame)
    return input_frame.rename(columns=name_changes).assign(**{name: series.array for name, series in new_frame.items()})
