"""Fitting, loading and using a model."""

from __future__ import annotations

import datetime
import json
import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeAlias

from . import _frames, _graphs, _native, _results
from ._call import Options, call_native, select_execution_options
from ._explanation import Explanation
from ._frames import Frame, Input, Pairs, Path
from ._graphs import Edges
from ._ids import LITERAL, encode_id
from ._outputs import defer_sigterm, validate_outputs
from ._results import Library

Duration: TypeAlias = str | float | datetime.timedelta
_ColumnFunction: TypeAlias = "Callable[[Any, Any], tuple[list[_native.Column], list[str], list[int]]]"


class Model:
    """A fitted method with its graph, from `fit` or `load`. It is thread-safe and can be pickled.

    Its methods default to the `threads`, `device` and `progress` with which it was created.
    """

    def __init__(self, native: _native.Model, library: str, options: Options, files: Sequence[str] = ()) -> None:
        self._native = native
        self._input_files = [*files, *map(os.path.abspath, native.list_setting_files())]
        self._library = library
        self._options = select_execution_options(options)
        self._has_literal_ids = LITERAL in native.id_types
        self._horizon_cache: tuple[str, Model] | None = None

    @property
    def method(self) -> str:
        """The method's name."""
        return self._native.method

    @property
    def settings(self) -> dict[str, Any]:
        """The value of each of the method's settings."""
        return dict(json.loads(self._native.settings))

    @property
    def base_rate(self) -> float:
        """The probability that a uniformly sampled pair is a link."""
        return self._native.base_rate

    @property
    def missing_fraction(self) -> float | None:
        """The fraction of true links that calibration assumes to be missing, or `None` for a version 0.1.0 file."""
        return self._native.missing_fraction

    def score(self, pairs: Pairs, *, prior: float | None = None, **options: Any) -> Frame:
        """Returns the rows and columns of `pairs`, in the same frame type, with `score` and `probability` appended.

        If the model's graph and `pairs` have times, each pair is scored from the events strictly before its time.
        `prior` adjusts the probabilities for a set of pairs in which that fraction are links. Also accepts `relation`,
        `skip_unknown`, and the column options, such as `source` and `target`.
        """
        return self._append_columns(self._native.score, pairs, options | {"prior": prior})

    def features(self, pairs: Pairs, **options: Any) -> Frame:
        """Like `score`, but appends the named features of `auto`. A pair that is an edge has that edge hidden."""
        return self._append_columns(self._native.features, pairs, options)

    def similar(self, node: Hashable, *, top: int | None = None, as_target: bool = False, **options: Any) -> Frame:
        """Returns the `top` nodes most similar to `node`. With separate ids, `as_target` selects its column."""
        name = self._encode_node(node, int(as_target))
        return self._build_frame(
            call_native(self._native.similar, self._options | options | {"top": top}, name, as_target)
        )

    def audit(self, *, top: int | None = None, **options: Any) -> Frame:
        """Returns the `top` least plausible edges, each scored with itself hidden."""
        return self._build_frame(call_native(self._native.audit, self._options | options | {"top": top}))

    def update(
        self,
        add: Edges = None,
        *,
        remove: Pairs | None = None,
        nodes: Path | Frame | None = None,
        remove_nodes: Iterable[Hashable] = (),
        **options: Any,
    ) -> Model:
        """Returns this model with the edges `add` and the `nodes` added, and the others removed, without retraining."""
        options = self._options | options | {"remove_nodes": self._encode_nodes(remove_nodes, 0)}
        inputs = _graphs.read_graph(
            add, options, has_literal_ids=self._has_literal_ids, has_own_edges=True, nodes=nodes
        )
        tables = inputs.convert_tables()
        added = tables.get("edges"), tables.get("nodes"), tables.get("node_vectors")
        native = call_native(
            self._native.update, inputs.options, *added, None if remove is None else self._read_pairs(remove)
        )
        return Model(native, self._library, inputs.options, [*self._input_files, *inputs.list_files()])

    def recommend(
        self,
        node: Hashable | list[Hashable] | None = None,
        *,
        top: int | None = None,
        per_node: int | None = None,
        exclude: Pairs | Sequence[Pairs] | None = None,
        sources: Iterable[Hashable] | None = None,
        targets: Iterable[Hashable] | None = None,
        neighbours: Iterable[Hashable] | None = None,
        as_target: bool = False,
        horizon: Duration | None = None,
        repeats: bool = False,
        **options: Any,
    ) -> Frame:
        """Returns the most probable missing links: the `top` of the graph or of `node`, or `per_node` for each node.

        The pairs in `exclude` are omitted; if they are labelled, only the positives are. Also accepts `relation`,
        `source_type`, `target_type` and `exhaustive`.

        `node` may be a list, and `as_target` makes it the target. `sources` and `targets` are the only nodes allowed
        at each end. `neighbours` replaces `node` by a new node that is linked to them. `reverses=False` omits the pairs
        whose reverse is an edge. `horizon` is as in `with_horizon`, and `repeats` also ranks the pairs that have met.
        """
        model = (
            self._fit_horizon(horizon, repeats, select_execution_options(options))
            if horizon is not None or repeats
            else self
        )
        nodes = [] if node is None else self._encode_nodes(node if isinstance(node, list) else [node], int(as_target))
        if node is not None and not nodes:
            raise ValueError("the list of nodes is empty")
        if neighbours is not None:
            if nodes or as_target:
                raise ValueError("neighbours cannot be combined with node or as_target")
            relation = None if options.get("relation") is None else encode_id(options["relation"], "text")
            names = self._encode_nodes(neighbours, 1)
            native, name = call_native(model._native.add_query_node, self._options, names, relation)
            model, nodes = Model(native, self._library, self._options), [name]
        options |= {"query_nodes": nodes, "top": top, "per_node": per_node, "as_target": as_target, "repeats": repeats}
        for endpoint_index, (key, allowed) in enumerate({"sources": sources, "targets": targets}.items()):
            options[key] = None if allowed is None else self._encode_nodes(allowed, endpoint_index)
        request = model._build_request(self._read_pair_tables("the pairs to exclude", exclude), options)
        return model._run_request(request, None, options)

    def with_horizon(self, horizon: Duration, **options: Any) -> Model:
        """Returns a model of the events within `horizon` after the last one, such as `"30d"`.

        Unless this model has that horizon, the method is fitted again. The latest such fit is cached.
        """
        return self._fit_horizon(horizon, False, options)

    def explain(
        self, source: Hashable, target: Hashable, *, relation: str | None = None, **options: Any
    ) -> Explanation:
        """Returns the explanation of the score of (`source`, `target`) for `relation`."""
        options = self._options | options | {"relation": relation}
        return Explanation(
            call_native(self._native.explain, options, self._encode_node(source, 0), self._encode_node(target, 1))
        )

    def evaluate(
        self, pairs: Pairs, *, known: Pairs | Sequence[Pairs] | None = None, ranking: bool | None = None, **options: Any
    ) -> Frame:
        """Evaluates the model on the held-out `pairs`, which are read as in `score`.

        Returns a row for each `metric`, with its `value`, its interval from `low` to `high`, and the `degree_baseline`.
        Pairs with times are compared with a `recency_baseline` instead.

        `known` contains additional true links to filter out. Also accepts `per_node` and `negatives`, and, if `ranking`
        is true, `hits_at` and `max_queries`.
        """
        options = self._options | _frames.resolve_column_labels(options, pairs) | {"ranking": ranking}
        known_inputs = [_frames.to_native_input(table) for table in self._read_pair_tables("the known pairs", known)]
        return self._build_frame(call_native(self._native.evaluate, options, self._read_pairs(pairs), known_inputs))

    def on_graph(self, edges: Edges = None, *, nodes: Path | Frame | None = None, **options: Any) -> Model:
        """Returns this model applied to another graph, without retraining. `edges` must be that complete graph.

        Without `edges`, `nodes` and `node_vectors` are added to or updated in the model's own graph.
        `text_model` locates the model's sentence encoder, if a text is new and the encoder has moved or is not cached.
        """
        inputs = _graphs.read_graph(
            edges, self._options | options, has_literal_ids=self._has_literal_ids, has_own_edges=True, nodes=nodes
        )
        tables = inputs.convert_tables()
        native = call_native(
            self._native.on_graph, inputs.options, tables.get("edges"), tables.get("nodes"), tables.get("node_vectors")
        )
        return Model(native, self._library, inputs.options, [*self._input_files, *inputs.list_files()])

    def save(self, path: Path) -> None:
        """Atomically writes the model to `path`, as one file that `load` and the command line read."""
        validate_outputs([path], self._input_files)
        with defer_sigterm():
            call_native(self._native.save, self._options, path)

    def __repr__(self) -> str:
        return f"<Model {self.method} on {self._native.node_count} nodes>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened, (self._to_bytes(), self._library, self._options)

    def _fit_horizon(self, horizon: Duration | None, includes_repeats: bool, options: Options) -> Model:
        cached = self._horizon_cache
        if cached is None or cached[0] != repr(horizon):
            native_options = {**self._options, **options, "horizon": horizon}
            native = call_native(self._native.with_horizon, native_options, includes_repeats)
            cached = (repr(horizon), Model(native, self._library, self._options, self._input_files))
            self._horizon_cache = cached
        return cached[1]

    def _to_bytes(self) -> bytes:
        return call_native(self._native.to_bytes, self._options)

    def _encode_node(self, node: Hashable, endpoint_index: int) -> str:
        return encode_id(node, self._native.id_types[endpoint_index])

    def _encode_nodes(self, nodes: Iterable[Hashable], endpoint_index: int) -> list[str]:
        if isinstance(nodes, str):
            raise TypeError(f"expected a collection of nodes, got the string {nodes!r}")
        return [self._encode_node(node, endpoint_index) for node in nodes]

    def _append_columns(self, compute: _ColumnFunction, pairs: Pairs, options: Options) -> Frame:
        table = _frames.materialise_table("the pairs", pairs)
        options = self._options | _frames.resolve_column_labels(options, table)
        columns, names, skipped_rows = call_native(compute, options, self._read_pairs(table))
        if _frames.is_path(table):
            return self._build_frame(columns)
        return _results.append_columns(table, names, skipped_rows, _results.decode_columns(columns))

    def _read_pairs(self, pairs: Pairs) -> _native.Frame | Path:
        return _frames.to_native_input(_frames.read_table("the pairs", pairs, has_literal_ids=self._has_literal_ids))

    def _read_pair_tables(self, name: str, data: Pairs | Sequence[Pairs] | None) -> list[Input]:
        return _frames.read_tables(name, data, has_literal_ids=self._has_literal_ids)

    def _build_frame(self, columns: Sequence[_native.Column]) -> Frame:
        return _results.build_frame(_results.decode_columns(columns), self._library)

    def _build_request(self, exclude: Sequence[Input], options: Options) -> _native.Request:
        return call_native(
            self._native.request, {**self._options, **options}, [_frames.to_native_input(table) for table in exclude]
        )

    def _run_request(self, request: _native.Request, source_range: tuple[int, int] | None, options: Options) -> Frame:
        return self._build_frame(
            call_native(self._native.recommend, {**self._options, **options}, request, source_range)
        )


def fit(
    edges: Edges,
    method: str = _native.DEFAULT_METHOD,
    *,
    nodes: Path | Frame | None = None,
    valid: Pairs | None = None,
    labels: Pairs | None = None,
    frames: Library | None = None,
    **settings: Any,
) -> Model:
    """Fits `method` on `edges`, as `pairlink train` does.

    `edges` is a path, a frame, a list of pairs, a NetworkX graph, a SciPy sparse matrix, or a `Split`, which also
    supplies its nodes and validation pairs. `nodes` adds isolated nodes, types, display names and attributes. `valid`
    contains the pairs for early stopping and calibration, and `labels` contains pairs to learn instead of the edges.
    `frames` selects the frame library of the results.

    Also accepts `relation`, `hold_out`, `missing_fraction`, `horizon`, `cutoff`, `text_model`, and the input options,
    such as `source`, `directed`, `attributes` and `node_vectors`. Any other keyword argument is a setting of `method`;
    `methods()` lists them.
    """
    library = _results.select_library(frames, edges)
    inputs = _graphs.read_graph(edges, settings, nodes=nodes, valid=valid, labels=labels)
    inputs.tables.pop("test", None)
    return Model(
        call_native(_native.fit, inputs.options, inputs.to_native(), method), library, settings, inputs.list_files()
    )


def load(path: Path, *, frames: Library | None = None, **options: Any) -> Model:
    """Loads the model at `path`, written by `Model.save` or the command line. `frames` is as in `fit`."""
    return _opened(os.fsdecode(path), _results.select_library(frames), options)


def _opened(model_data: bytes | Path, library: str, options: Options) -> Model:
    """Loads a model from bytes or a path. Existing pickles refer to this function by name, so it cannot be renamed."""
    return Model(call_native(_native.load, options, model_data), library, options)


def methods() -> dict[str, dict[str, Any]]:
    """Returns the default settings of each method in this build, keyed by method name."""
    return {name: json.loads(settings) for name, settings in _native.methods()}
