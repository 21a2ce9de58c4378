"""Splitting a graph into training, validation and test sets."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from . import _graphs, _native, _results
from ._call import Options, call_native, select_execution_options
from ._frames import ArrowTable, Frame, Path
from ._graphs import Edges, GraphInputs
from ._outputs import defer_sigterm, validate_outputs
from ._results import Library

TABLE_DESCRIPTIONS = {
    "edges": "the training edges",
    "valid": "the validation pairs",
    "test": "the test pairs",
    "nodes": "the nodes",
}
SPLIT_FILE_NAMES = ("train.tsv", "valid.tsv", "test.tsv", "nodes.tsv")


class Split:
    """The tables that `pairlink split` writes. `fit` and `compare` accept a `Split` as `edges`."""

    def __init__(self, native: _native.Split, library: str, options: Options, files: Sequence[str]) -> None:
        self._native = native
        self._library = library
        tables = zip(
            TABLE_DESCRIPTIONS.items(), call_native(native.tables, select_execution_options(options)), strict=True
        )
        self._arrow_tables = {
            key: ArrowTable(description, _results.decode_columns(columns)) for (key, description), columns in tables
        }
        self._inputs = GraphInputs(dict(self._arrow_tables), source_files=files)

    @cached_property
    def train(self) -> Frame:
        """The training edges."""
        return self._build_frame("edges")

    @cached_property
    def valid(self) -> Frame:
        """Labelled pairs for early stopping and calibration."""
        return self._build_frame("valid")

    @cached_property
    def test(self) -> Frame:
        """Labelled pairs for the final evaluation."""
        return self._build_frame("test")

    @cached_property
    def nodes(self) -> Frame:
        """All nodes, including those with no training edge. Attributes are text, with names such as `age:number`."""
        return self._build_frame("nodes")

    def save(self, folder: Path) -> None:
        """Writes the tables to the directory `folder`, as `pairlink split` does.

        Replaces all files of an earlier split together, and never any other file.
        """
        validate_outputs((os.path.join(folder, name) for name in SPLIT_FILE_NAMES), self._inputs.source_files)
        with defer_sigterm():
            self._native.save(folder)

    def __repr__(self) -> str:
        train, valid, test, nodes = (len(table.columns[0].array) for table in self._arrow_tables.values())
        return f"<Split of {nodes} nodes: {train} training edges, {valid} validation pairs, {test} test pairs>"

    def _build_frame(self, key: str) -> Frame:
        return _results.build_frame(self._arrow_tables[key].columns, self._library)


def split(edges: Edges, *, nodes: Path | Frame | None = None, frames: Library | None = None, **options: Any) -> Split:
    """Splits `edges` into training edges, validation pairs and test pairs. `nodes` and `frames` are as in `fit`.

    Also accepts `valid_share`, `test_share`, `negatives`, `relation`, `hold_out`, `cutoff`, and the input options.
    """
    library = _results.select_library(frames, edges)
    inputs = _graphs.read_graph(edges, options, nodes=nodes)
    return Split(call_native(_native.split, inputs.options, inputs.to_native()), library, options, inputs.list_files())
