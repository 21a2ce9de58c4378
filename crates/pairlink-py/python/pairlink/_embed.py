"""Node embeddings."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _graphs, _native, _results
from ._call import call_native
from ._frames import Frame, Path
from ._graphs import Edges
from ._results import Library


class Embedding(NamedTuple):
    """An embedding vector for each node."""

    nodes: Frame
    """The `id` of each node, and its `type`, `name` and `column` if the graph has those."""
    vectors: NDArray[np.float32]
    """A matrix with one row for each row of `nodes`."""


def embed(
    edges: Edges,
    method: str = _native.DEFAULT_EMBEDDING,
    *,
    nodes: Path | Frame | None = None,
    frames: Library | None = None,
    **settings: Any,
) -> Embedding:
    """Computes node embeddings from all `edges` with `method`. `nodes`, `frames` and `settings` are as in `fit`."""
    library = _results.select_library(frames, edges)
    inputs = _graphs.read_graph(edges, settings, nodes=nodes)
    columns, values, dimension = call_native(_native.embed, inputs.options, inputs.to_native(), method)
    vectors = np.frombuffer(values, np.float32).reshape(-1, dimension)
    return Embedding(_results.build_frame(_results.decode_columns(columns), library), vectors)
