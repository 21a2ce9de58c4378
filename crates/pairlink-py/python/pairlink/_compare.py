"""Comparison of several methods on the same splits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from . import _graphs, _native, _results
from ._call import call_native
from ._frames import Frame, Pairs, Path
from ._graphs import Edges, GraphInputs
from ._results import Library

if TYPE_CHECKING:
    from ._native import _Figures as Metrics


def compare(
    edges: Edges,
    methods: str | Sequence[str] = _native.DEFAULT_METHOD,
    *,
    nodes: Path | Frame | None = None,
    labels: Pairs | None = None,
    frames: Library | None = None,
    **settings: Any,
) -> Frame:
    """Returns a row for each of `methods` and for `degree`, with each metric's mean and standard deviation over seeds.

    `edges` is split again for each seed, unless it is a `Split` or a split directory. `nodes`, `labels` and `frames`
    are as in `fit`.

    `grid` maps settings to lists of values, of which each run tests the best on its validation pairs.
    Also accepts `runs`, `per_node`, `ranking`, and the keyword arguments of `split`. Any other keyword argument is a
    setting for every method that has it, or a method name with a dict of that method's settings.
    """
    library = _results.select_library(frames, edges)
    inputs = _graphs.read_graph(edges, settings, nodes=nodes, labels=labels)
    return build_comparison_table(compute_metrics(inputs, parse_method_names(methods), None), library)


def parse_method_names(methods: str | Sequence[str]) -> list[str]:
    return methods.split(",") if isinstance(methods, str) else list(methods)


def compute_metrics(inputs: GraphInputs, methods: list[str], task: tuple[int, int] | None) -> Metrics:
    return call_native(_native.compare, inputs.options, inputs.to_native(), methods, task)


def build_comparison_table(metrics: Metrics, library: str) -> Frame:
    return _results.build_frame(_results.decode_columns(_native.comparison_table(metrics)), library)
