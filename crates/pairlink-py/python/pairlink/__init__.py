"""Predicts the missing links of a graph, with calibrated probabilities and explanations.

>>> model = pairlink.fit("routes.csv")
>>> model.recommend(per_node=10)

Keyword arguments correspond to the command-line flags. One that is omitted or `None` has the flag's default value.
Every call accepts `seed`, `threads`, `device` and `progress`.
"""

from . import _native
from ._compare import compare
from ._embed import Embedding, embed
from ._explanation import Evidence, Explanation
from ._model import Model, fit, load, methods
from ._split import Split, split

__version__ = _native.VERSION
__all__ = [
    "Embedding",
    "Evidence",
    "Explanation",
    "Model",
    "Split",
    "compare",
    "embed",
    "fit",
    "load",
    "methods",
    "split",
]
