"""Conversion of input columns: from Python values to Arrow, and from Arrow to buffers for the native module."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ._ids import LITERAL, encode_id, is_valid_id

ID_TYPE_HINT = "ids must be strings, numbers or tuples of those"


class ArrowColumn(NamedTuple):
    """A named Arrow array.

    `id_error` is the row index and message of the first value that is not a valid id. The error is deferred, because
    only the native reader knows which columns contain node ids.
    """

    name: str
    array: pa.Array | pa.ChunkedArray
    is_literal: bool = False
    id_error: tuple[int, str] | None = None


class Column(NamedTuple):
    """A column for the native module, which reads its fields by name.

    For strings, `text` contains the UTF-8 bytes and `values` contains the offsets into them.
    """

    name: str
    id_type: str
    values: np.ndarray
    text: np.ndarray | None
    missing: np.ndarray | None
    not_an_id: tuple[int, str] | None
    attribute_type: str | None = None


def convert_values(name: str, values: Sequence[Any], *, allow_mixed_types: bool = False) -> ArrowColumn:
    """Converts `values`, in which `None` is a missing value, to a column.

    Unless `allow_mixed_types` is true, a column that mixes strings, numbers and tuples gets an `id_error`.
    """
    categories = {_classify_type(value_type) for value_type in set(map(type, values)) - {type(None)}}
    if len(categories) <= 1 and "a tuple" not in categories:
        with suppress(pa.ArrowException, OverflowError, TypeError):
            return ArrowColumn(name, pa.array(values, from_pandas=True))
    return convert_literals(name, values, allow_mixed_types=allow_mixed_types)


def convert_literals(name: str, values: Sequence[Any], *, allow_mixed_types: bool) -> ArrowColumn:
    """Converts `values` to a column of strings, encoding each as a literal id."""
    names: list[str | None] = []
    first_category = None
    id_error = None
    for row, value in enumerate(values):
        if value is None:
            names.append(None)
        elif is_valid_id(value):
            names.append(encode_id(value, LITERAL))
            category = _classify_type(type(value))
            first_category = first_category or category
            if category != first_category and not allow_mixed_types and not id_error:
                id_error = (
                    row,
                    f"the id {value!r} is {category}, but the first id is {first_category}; give the column one type",
                )
        else:
            names.append(str(value))
            id_error = id_error or (row, f"{value!r} is of the type {type(value).__name__}; {ID_TYPE_HINT}")
    if id_error:
        # The column cannot contain ids, so strings stay unquoted: in any other role, "2" must parse as the number 2.
        names = [value if isinstance(value, str) else encoded for value, encoded in zip(values, names, strict=True)]
    return ArrowColumn(name, pa.array(names, pa.large_string()), True, id_error)


def _classify_type(value_type: type) -> str:
    if issubclass(value_type, str):
        return "text"
    if issubclass(value_type, int | float | np.number) and value_type is not bool:
        return "a number"
    return "a tuple" if issubclass(value_type, tuple) else value_type.__name__


def to_native_column(column: ArrowColumn) -> Column:
    """Converts `column` to buffers. Numbers stay numeric, and other values become the strings of a text file."""
    array = column.array
    id_error = column.id_error
    if pa.types.is_dictionary(array.type):
        value_type = pa.large_string() if _is_string_type(array.type.value_type) else array.type.value_type
        array = array.cast(pa.dictionary(array.type.index_type, value_type)).cast(value_type)
    data_type = array.type
    missing_mask = None
    if array.null_count or pa.types.is_floating(data_type):
        missing_mask = np.asarray(pc.is_null(array, nan_is_null=True)).view(np.uint8)

    if pa.types.is_integer(data_type) or pa.types.is_floating(data_type):
        id_type = str(data_type) if pa.types.is_integer(data_type) else f"float{max(data_type.bit_width, 32)}"
        buffer_type = "int64" if pa.types.is_integer(data_type) and id_type != "uint64" else id_type
        values = _combine_chunks(array.cast(buffer_type))
        values = values.fill_null(0) if values.null_count else values
        return Column(column.name, id_type, values.to_numpy(), None, missing_mask, id_error)

    if not _is_string_type(data_type) and array.null_count < len(array):
        row = 0 if missing_mask is None else int(missing_mask.argmin())
        id_error = id_error or (row, f"the column is of the type {data_type}; {ID_TYPE_HINT}")
    text = _combine_chunks(_cast_to_string(array))
    offsets = np.zeros(1, np.int64)
    data = np.zeros(0, np.uint8)
    if len(text):
        offsets = np.frombuffer(text.buffers()[1], np.int64, len(text) + 1, text.offset * 8)
        data = np.frombuffer(text.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
    id_type = LITERAL if column.is_literal else "text"
    return Column(column.name, id_type, offsets - offsets[0], data, missing_mask, id_error)


def to_native_node_column(column: ArrowColumn) -> Column:
    """Like `to_native_column`, for a column of a node table, which may be categorical or contain lists."""
    data_type = column.array.type
    if pa.types.is_dictionary(data_type):
        return to_native_column(column)._replace(attribute_type="category")
    if not pa.types.is_nested(data_type):
        return to_native_column(column)
    invalid_ids = to_native_column(column).not_an_id
    value_type = getattr(data_type, "value_type", data_type)
    if pa.types.is_nested(value_type):
        text = pa.nulls(len(column.array), pa.large_string())
    else:
        text = _format_lists(_combine_chunks(column.array).cast(pa.large_list(value_type)))
    # A list of integers may be a vector or a set of ids, which the native reader infers from the values.
    attribute_type = "vector" if pa.types.is_floating(value_type) else None
    return to_native_column(ArrowColumn(column.name, text, id_error=invalid_ids))._replace(
        attribute_type=attribute_type
    )


def _format_lists(lists: pa.Array) -> pa.Array:
    """Formats each list as text such as `[1,2]` or `["a","b"]`."""

    def enclose(strings: pa.Array, prefix: str, suffix: str) -> pa.Array:
        start, end, separator = (pa.scalar(text, pa.large_string()) for text in (prefix, suffix, ""))
        return pc.binary_join_element_wise(start, strings, end, separator)

    items = _cast_to_string(lists.values)
    if not (pa.types.is_integer(lists.type.value_type) or pa.types.is_floating(lists.type.value_type)):
        items = enclose(pc.replace_substring_regex(items, r'["\\]', r"\\\0"), '"', '"')
    string_lists = pa.LargeListArray.from_arrays(lists.offsets, items.fill_null("nan"))
    text = enclose(pc.binary_join(string_lists, pa.scalar(",", pa.large_string())), "[", "]")
    return pc.if_else(lists.is_valid(), text, None)


def _is_string_type(data_type: pa.DataType) -> bool:
    return data_type in (pa.string(), pa.large_string(), pa.string_view())


def _combine_chunks(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(array, pa.ChunkedArray):
        return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return array


def _cast_to_string(array: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    string_type = pa.large_string()
    if pa.types.is_timestamp(array.type):
        # Arrow stores timestamps in UTC, so dropping the time zone preserves them.
        times = array.cast(pa.timestamp(array.type.unit)).cast(string_type)
        # Without a fraction of zeros, the text is the same for every unit.
        times = pc.replace_substring_regex(times, r"\.0+$", "")
        return pc.binary_join_element_wise(times, pa.scalar("Z", string_type), pa.scalar("", string_type))
    try:
        return array.cast(string_type)
    except pa.ArrowException:
        # No column role accepts a nested type such as a list. The reader rejects this placeholder if it is used.
        return pa.repeat(pa.scalar(str(array.type), string_type), len(array))
