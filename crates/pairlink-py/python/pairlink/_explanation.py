"""The explanation of one pair's score."""

import html
import json
from collections.abc import Hashable
from typing import Any, NamedTuple

from . import _native
from ._ids import decode_id


class Evidence(NamedTuple):
    """A subgraph that supports a predicted link."""

    kind: str
    nodes: list[Hashable]
    """The node ids, ordered from the source to the target."""
    strength: float
    label: str


class Explanation:
    """The evidence and feature attributions for a pair's score. Renders as HTML in a notebook."""

    def __init__(self, native: _native.Explanation) -> None:
        self._native = native
        details = self.to_dict()
        self.source, self.target = (decode_id(*endpoint) for endpoint in native.ends())
        self.relation: str | None = details.get("relation")
        self.score: float = details["score"]
        self.probability: float = details["probability"]
        self.impossible_reason: str | None = details.get("impossible_reason")
        self.summary = native.summary()
        self.evidence = [
            Evidence(kind, [decode_id(*node) for node in nodes], strength, label)
            for kind, nodes, strength, label in native.evidence()
        ]
        self.factors: dict[str, float] = {factor["name"]: factor["effect"] for factor in details["factors"]}

    def to_dict(self) -> dict[str, Any]:
        """Returns the object that `pairlink explain --json` prints, in which ids are strings."""
        details: dict[str, Any] = json.loads(self._native.json())
        return details

    def to_html(self) -> str:
        """Returns a self-contained HTML page with no scripts."""
        return self._native.html()

    def __repr__(self) -> str:
        return f"<Explanation of {self.source!r} and {self.target!r}: {self.probability:.1%}, {self.summary}>"

    def _repr_html_(self) -> str:
        # The iframe isolates the styles of the page from those of the notebook.
        style = "width: 100%; height: 720px; border: 0; resize: vertical"
        return f'<iframe sandbox title="Explanation" style="{style}" srcdoc="{html.escape(self.to_html())}"></iframe>'
