"""Calls into the native module: option encoding, logging and progress bars."""

from __future__ import annotations

import datetime
import json
import logging
import math
import os
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeAlias, TypeVar

import numpy as np

from ._ids import encode_id

if TYPE_CHECKING:
    from ._native import Bar

Options: TypeAlias = Mapping[str, Any]
P = ParamSpec("P")
T = TypeVar("T")

LOGGER = logging.getLogger("pairlink")
# The native module takes names as strings, but the relations or node types of a frame can be numbers.
NAME_OPTIONS = ("relation", "source_type", "target_type")
TIME_OPTIONS = ("horizon", "cutoff")
NAME_LIST_OPTIONS = ("directed", "undirected", "attributes")


class Call:
    """The context of a native call. The native module reads `options`, `shows_progress` and `report`."""

    def __init__(self, options: Options) -> None:
        encoded_options = {key: _encode_names(key, value) for key, value in options.items()}
        progress = encoded_options.pop("progress", None)
        self.shows_progress = _is_interactive() if progress is None else bool(progress)
        for key, value in encoded_options.items():
            if isinstance(value, float) and not math.isfinite(value):
                raise ValueError(f"setting {key}: must be a finite number, but is {value}")
        self.options = json.dumps(encoded_options, default=_to_json_value, allow_nan=False)
        self._bars: dict[int, Any] = {}

    def report(self, messages: list[tuple[bool, str]], bars: dict[int, Bar]) -> None:
        """Logs the `(is_warning, text)` pairs in `messages`, updates `bars`, and closes every other progress bar."""
        for task_id in sorted(self._bars.keys() - bars.keys(), reverse=True):
            self._bars.pop(task_id).close()
        for is_warning, text in messages:
            LOGGER.log(logging.WARNING if is_warning else logging.INFO, text)
        for task_id, bar in bars.items():
            if task_id not in self._bars:
                from tqdm.auto import tqdm

                self._bars[task_id] = tqdm(desc=bar["name"], total=bar["total"], leave=False)
            progress_bar = self._bars[task_id]
            progress_bar.update(bar["done"] - progress_bar.n)
            progress_bar.set_postfix_str(bar["status"])


def call_native(
    function: Callable[Concatenate[Call, P], T], options: Options, /, *args: P.args, **kwargs: P.kwargs
) -> T:
    """Calls `function` with a context built from `options`, then `args` and `kwargs`, and closes its progress bars."""
    context = Call(options)
    try:
        return function(context, *args, **kwargs)
    finally:
        context.report([], {})


def select_execution_options(options: Options) -> dict[str, Any]:
    """Returns the `threads`, `device` and `progress` entries of `options`, which a call's result inherits."""
    return {key: options[key] for key in ("threads", "device", "progress") if key in options}


def _encode_names(key: str, value: Any) -> Any:
    if key in NAME_OPTIONS and value is not None:
        return encode_id(value, "text")
    if key in NAME_LIST_OPTIONS and isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return [encode_id(name, "text") for name in value]
    if key in TIME_OPTIONS and value is not None:
        return _format_time(value)
    return value


def _format_time(value: object) -> str:
    """Formats a time or a duration as on the command line."""
    if isinstance(value, np.timedelta64):
        value = datetime.timedelta(seconds=float(value / np.timedelta64(1, "s")))
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds():f}s"
    return value.isoformat() if isinstance(value, datetime.date) else str(value)


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def _to_json_value(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, range | set | frozenset):
        return list(value)
    raise TypeError(f"a keyword argument must be a number, string, list or dict, got {type(value).__name__}")
