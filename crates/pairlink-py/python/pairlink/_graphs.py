"""Conversion of input graphs: tables, NetworkX graphs and SciPy sparse matrices."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from . import _frames, _native
from ._call import Options
from ._columns import ArrowColumn, convert_values
from ._frames import ArrowTable, Input, Pairs, Path

Edges: TypeAlias = Any
"""A file, a frame, a list of (source, target), an edge index, a NetworkX graph, a SciPy sparse matrix or a `Split`."""


class Graph(NamedTuple):
    """The input tables for the native module, which reads the fields by name."""

    edges: _native.Frame | Path
    nodes: _native.Frame | Path | None = None
    labels: _native.Frame | Path | None = None
    valid: _native.Frame | Path | None = None
    test: _native.Frame | Path | None = None
    node_vectors: _native.Frame | Path | None = None


@dataclass
class GraphInputs:
    """The input tables of a call, keyed by the field names of `Graph`, and its options."""

    tables: dict[str, Input]
    options: dict[str, Any] = field(default_factory=dict)
    source_files: Sequence[str] = ()
    """If the tables come from a split, the files from which the full graph was read."""

    def to_native(self) -> Graph:
        return Graph(**self.convert_tables())

    def convert_tables(self) -> dict[str, Any]:
        return {name: _frames.to_native_input(table, has_nodes=name == "nodes") for name, table in self.tables.items()}

    def list_files(self) -> list[str]:
        """Returns the absolute path of every direct or indirect input file."""
        paths = {name: table for name, table in self.tables.items() if not isinstance(table, ArrowTable)}
        if "edges" in paths and (node_file := _native.find_node_file(paths["edges"])):
            paths.setdefault("nodes", node_file)
        return [*self.source_files, *map(os.path.abspath, paths.values())]


def read_graph(
    edges: Edges,
    options: Options,
    *,
    has_literal_ids: bool = False,
    has_own_edges: bool = False,
    **auxiliary_tables: Pairs | None,
) -> GraphInputs:
    """Converts `edges` and the `auxiliary_tables`, whose keys are `nodes`, `labels` or `valid`.

    With `has_own_edges`, the call is on a model, so `edges` may be `None`.
    """
    options = _frames.resolve_column_labels(options, edges)
    options = _frames.resolve_column_labels(options, auxiliary_tables.get("nodes"), _frames.NODE_COLUMN_KEYWORDS)
    node_vectors = options.pop("node_vectors", None)
    if edges is None and has_own_edges:
        inputs = GraphInputs({})
    elif isinstance(getattr(edges, "_inputs", None), GraphInputs):
        inputs = GraphInputs(dict(edges._inputs.tables), source_files=edges._inputs.source_files)
    elif _frames.is_instance_of(edges, "networkx", "Graph"):
        inputs = _convert_networkx_graph(edges, options)
    elif "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(edges):
        inputs = _convert_sparse_matrix(edges, bool(options.get("bipartite")))
    else:
        inputs = GraphInputs({"edges": _frames.read_table("the edges", edges, has_literal_ids=has_literal_ids)})

    if options.get("undirected") is not None:
        inputs.options.pop("directed", None)
    if auxiliary_tables.get("nodes") is not None:
        inputs.options.pop("node_id", None)
    inputs.options = options | {key: value for key, value in inputs.options.items() if options.get(key) is None}
    if node_vectors is not None:
        if not _frames.is_path(node_vectors):
            raise TypeError("node_vectors must be a path; give vectors in memory as a column of arrays in nodes")
        inputs.tables["node_vectors"] = os.fspath(node_vectors)
    edge_table = inputs.tables.get("edges")
    has_literal_ids |= isinstance(edge_table, ArrowTable) and any(
        column.is_literal and not column.id_error for column in edge_table.columns
    )
    for name, data in auxiliary_tables.items():
        if name == "nodes" and not (data is None or _frames.is_path(data) or _frames.detect_library(data)):
            raise TypeError(f"the nodes must be a path or a frame with a column `id`, got {type(data).__name__}")
        if data is not None:
            description = "the validation pairs" if name == "valid" else f"the {name}"
            inputs.tables[name] = _frames.read_table(description, data, has_literal_ids=has_literal_ids)
    return inputs


def _convert_networkx_graph(graph: Edges, options: Options) -> GraphInputs:
    """Converts `graph` to edge and node tables. Attributes become columns, as in GraphML."""
    if not graph.is_directed():
        _validate_undirected_options(graph, options)
    ids = convert_values("id", list(graph), allow_mixed_types=True)
    if ids.id_error:
        node_index, message = ids.id_error
        raise ValueError(f"the graph, node {node_index} (counted from 0): {message}")
    # `iter` stops `list` from calling `len` on the view, which would traverse the edges an extra time.
    edges = list(iter(graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges(data=True)))
    node_indices = {node: index for index, node in enumerate(graph)}
    columns = [
        ids._replace(
            name=endpoint, array=ids.array.take(np.array([node_indices[edge[index]] for edge in edges], np.int64))
        )
        for index, endpoint in enumerate(("source", "target"))
    ]
    if graph.is_multigraph() and any(isinstance(edge[2], str) for edge in edges):
        columns.append(convert_values("key", [edge[2] for edge in edges]))
    # In NetworkX the default edge weight is 1.
    defaults = {weight_option if isinstance(weight_option := options.get("weight"), str) else "weight": 1}
    tables: dict[str, Input] = {
        "edges": ArrowTable(
            "the graph's edges", _append_attribute_columns(columns, [edge[-1] for edge in edges], defaults)
        ),
        "nodes": ArrowTable("the graph's nodes", _append_attribute_columns([ids], list(graph.nodes.values()), {})),
    }
    # An attribute named `label` is a caption or a class, and does not say whether the edge exists.
    column_options = {"source": "source", "target": "target", "label_column": False, "node_id": "id"}
    return GraphInputs(tables, {"directed": graph.is_directed()} | column_options)


def _validate_undirected_options(graph: Edges, options: Options) -> None:
    """Raises `ValueError` if `options` depend on edge orientation, which the undirected `graph` does not store.

    NetworkX lists each undirected edge starting from the endpoint that was added to the graph first.
    """
    reason = "an undirected NetworkX graph does not store edge orientation"
    if options.get("directed") or options.get("undirected") not in (None, True):
        raise ValueError(f"{reason}; for directed edges, pass a DiGraph or a frame")
    if options.get("bipartite") and {edge[0] for edge in graph.edges} & {edge[1] for edge in graph.edges}:
        raise ValueError(f"{reason}; omit bipartite=True: the bipartition is inferred from the edges or node types")


def _append_attribute_columns(
    columns: list[ArrowColumn], rows: Sequence[dict[Any, Any]], defaults: Options
) -> list[ArrowColumn]:
    existing_names = {column.name for column in columns}
    keys = [key for key in dict.fromkeys(key for row in rows for key in row) if key not in existing_names]
    return columns + [convert_values(str(key), [row.get(key, defaults.get(key)) for row in rows]) for key in keys]


def _convert_sparse_matrix(matrix: Edges, bipartite: bool) -> GraphInputs:
    """Converts `matrix` to edge and node tables. Every row is a node, as in Matrix Market."""
    if matrix.ndim != 2:
        raise ValueError(f"the matrix must have 2 dimensions, got {matrix.ndim}")
    csr = matrix.tocsr(copy=True)
    csr.sum_duplicates()
    csr.eliminate_zeros()
    entries = csr.tocoo()
    row_count, column_count = csr.shape
    bipartite |= row_count != column_count
    columns = [
        ArrowColumn(endpoint, pa.array(indices, pa.int64()))
        for endpoint, indices in (("source", entries.row), ("target", entries.col))
    ]
    if (entries.data != 1).any():
        if entries.dtype.kind == "c":
            raise ValueError("the matrix has complex entries, but weights must be real numbers")
        columns.append(ArrowColumn("weight", pa.array(entries.data)))
    node_counts = [row_count, column_count] if bipartite else [row_count]
    nodes = [ArrowColumn("id", pa.array(np.concatenate([np.arange(count) for count in node_counts])))]
    if bipartite:
        nodes.append(ArrowColumn("column", pa.array(["source", "target"]).take(np.repeat([0, 1], node_counts))))
    is_directed = not bipartite and (csr != csr.T).nnz > 0
    tables: dict[str, Input] = {
        "edges": ArrowTable("the matrix's entries", columns),
        "nodes": ArrowTable("the matrix", nodes),
    }
    return GraphInputs(tables, {"bipartite": bipartite, "directed": is_directed})
