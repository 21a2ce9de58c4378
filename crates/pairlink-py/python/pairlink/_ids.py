"""Conversion between Python ids and node names, which are strings.

Ids of the type `literal`, such as tuples or a mixture of numbers and strings, are encoded with `repr`. A string is
quoted only if it would otherwise decode to a different value.
"""

import ast
import re
from collections.abc import Hashable

import numpy as np

from . import _native

LITERAL = "literal"
LITERAL_PATTERN = re.compile(r"""-?\d[\d.e+-]*|\(.*\)|'.*'|".*\"""")


def encode_id(node: Hashable, id_type: str) -> str:
    """Returns the node name of the id `node`, in a graph whose ids have the type `id_type`."""
    value = _normalise_id(node)
    if isinstance(value, str):
        return repr(value) if id_type == LITERAL and decode_id(value, LITERAL) is not value else value
    if isinstance(value, float) and id_type != LITERAL:
        return _native.float_name(value, id_type == "float32")
    return repr(value)


def decode_id(name: str, id_type: str) -> Hashable:
    """Returns the id of type `id_type` that `encode_id` encodes as `name`."""
    if id_type == "text" or not LITERAL_PATTERN.fullmatch(name):
        return name
    if id_type != LITERAL:
        return float(name) if id_type.startswith("float") else int(name)
    try:
        value = ast.literal_eval(name)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return name
    return value if is_valid_id(value) and repr(value) == name else name


def is_valid_id(value: object) -> bool:
    """Returns whether `value` round-trips through `encode_id` and `decode_id`."""
    if isinstance(value, tuple):
        return all(element is None or isinstance(element, bool) or is_valid_id(element) for element in value)
    if isinstance(value, float | np.floating):
        return bool(np.isfinite(value))
    return isinstance(value, str | int | np.integer) and not isinstance(value, bool)


def _normalise_id(value: object) -> object:
    """Returns one canonical representation for all values that equal `value` as dict keys."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, tuple):
        return tuple(map(_normalise_id, value))
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int) and not isinstance(value, bool) or isinstance(value, float) and value.is_integer():
        return int(value)
    return value
