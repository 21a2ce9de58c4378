"""Node attributes from frames and NetworkX, observed through the node table of a split."""

import datetime
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import FAST_METHOD

import pairlink

EXPECTED_VALUES = {
    "age:number": "21",
    "level:category": "3",
    "joined:date": "2024-03-02",
    "hobbies:tags": 'a, "b"\\|h1',
    "embedding:vector(2)": "[1,2]",
    "active:category": "true",
}


@pytest.fixture
def nodes() -> pd.DataFrame:
    ids = range(120)
    return pd.DataFrame(
        {
            "id": ids,
            "age": [20 + node % 7 if node else None for node in ids],
            "level": pd.Categorical([2 + node % 3 for node in ids]),
            "joined": [datetime.datetime(2024, 3, 1 + node % 9) for node in ids],
            "hobbies": [[f"h{node % 4}", 'a, "b"\\'] if node else None for node in ids],
            "embedding": [np.array([node % 5, 2], np.float32) if node else None for node in ids],
            "active": [node % 2 == 1 for node in ids],
        }
    )


def get_values(edges: object, node: int, **options: object) -> dict[str, str]:
    row = pairlink.split(edges, frames="pandas", **options).nodes.set_index("id").loc[node]
    return {str(name): value for name, value in row.items()}


def test_frames_retain_column_types(edges: pd.DataFrame, nodes: pd.DataFrame) -> None:
    assert get_values(edges, 1, nodes=nodes) == EXPECTED_VALUES
    assert get_values(edges, 0, nodes=nodes)["hobbies:tags"] == ""
    polars_nodes = pl.from_pandas(nodes.astype({"level": str}).astype({"level": "category"}))
    polars_nodes = polars_nodes.with_columns(pl.col("embedding").list.to_array(2))
    assert get_values(edges, 1, nodes=polars_nodes) == EXPECTED_VALUES


def test_networkx_attributes_are_read_without_statistics(graph: nx.Graph) -> None:
    nx.set_node_attributes(graph, nx.pagerank(graph), "importance")
    for node, data in graph.nodes(data=True):
        data.update(hobbies={f"h{node % 4}"}, vector=(node % 5 / 2, 1.5), details={"key": node})
    assert get_values(graph, 1) == {"hobbies:tags": "h1", "vector:vector(2)": "[0.5,1.5]"}


def test_options_select_attributes(edges: pd.DataFrame, nodes: pd.DataFrame, tmp_path: Path) -> None:
    assert get_values(edges, 1, nodes=nodes, attributes=False) == {}
    options = {"attributes": ["age"], "attribute_type": {"age": "category"}}
    assert get_values(edges, 1, nodes=nodes, **options) == {"age:category": "21"}
    (tmp_path / "vectors").write_text("1 0.5 2\n")
    assert get_values(edges, 1, node_vectors=tmp_path / "vectors") == {"node_vectors:vector(2)": "[0.5,2]"}
    with pytest.raises(ValueError, match='attribute type "numbr"'):
        pairlink.split(edges, nodes=nodes, attribute_type={"age": "numbr"})


def test_vector_of_wrong_length_names_column_and_row(edges: pd.DataFrame, nodes: pd.DataFrame) -> None:
    nodes["embedding"] = [[0.5] * (3 if node == 5 else 2) for node in nodes["id"]]
    with pytest.raises(ValueError, match='column "embedding", row 5 .* has length 3'):
        pairlink.split(edges, nodes=nodes)


def test_model_accepts_new_nodes_without_edges(edges: pd.DataFrame, nodes: pd.DataFrame) -> None:
    model = pairlink.fit(edges, FAST_METHOD, nodes=nodes)
    updated = model.on_graph(nodes=pd.DataFrame({"id": [500], "age": [30]}))
    assert updated.score([(0, 50), (500, 0)])["score"][0] == model.score([(0, 50)])["score"][0]
    with pytest.raises(ValueError, match='"old" of "age"'):
        model.on_graph(nodes=pd.DataFrame({"id": [500], "age": ["old"]}))
