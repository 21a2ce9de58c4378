"""Every input type produces the same graph, and its ids round-trip."""

import datetime
from collections.abc import Callable
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from conftest import FAST_METHOD, assert_frames_equal

import pairlink

PAIRS = [(source, target) for source in range(10) for target in range(100, 120)]


def score_pairs(model: pairlink.Model, rename: Callable = lambda node: node) -> list[float]:
    return list(model.score([(rename(source), rename(target)) for source, target in PAIRS])["score"])


def compute_expected_scores(graph: nx.Graph) -> object:
    return pytest.approx([score for *_, score in nx.adamic_adar_index(graph, PAIRS)], rel=1e-5)


@pytest.mark.parametrize(
    "dtype", ["int8", "uint64", "Int32", "int64[pyarrow]", "float32", "float64", "category", object]
)
def test_pandas_ids_keep_their_type(graph: nx.Graph, edges: pd.DataFrame, tmp_path: Path, dtype: str) -> None:
    pairlink.fit(edges.astype(dtype), FAST_METHOD).save(tmp_path / "model")
    model = pairlink.load(tmp_path / "model")
    assert score_pairs(model) == compute_expected_scores(graph)
    numpy_dtype = {"Int32": "int32", "int64[pyarrow]": "int64", "category": "int64", object: "int64"}.get(dtype, dtype)
    recommendations = model.recommend(np.dtype(numpy_dtype).type(7))
    assert list(recommendations.dtypes[:2]) == [numpy_dtype] * 2
    assert set(recommendations["source"]) == {7}


@pytest.mark.parametrize("dtype", [pl.Int16, pl.String, pl.Categorical])
def test_polars_input_returns_polars_frames(graph: nx.Graph, edges: pd.DataFrame, dtype: type) -> None:
    frame = pl.from_pandas(edges).cast(pl.String).cast(dtype).with_columns(unused=pl.lit(1, pl.Int128))
    model = pairlink.fit(pl.concat([frame[:99], frame[99:]], rechunk=False), FAST_METHOD)
    assert score_pairs(model) == compute_expected_scores(graph)
    assert model.recommend().schema["target"] == (pl.String if dtype == pl.Categorical else dtype)
    assert model.score(frame[5:9]).drop("score", "probability").equals(frame[5:9])


def test_lazy_frame_is_read_as_polars_frame(graph: nx.Graph, edges: pd.DataFrame) -> None:
    frame = pl.from_pandas(edges)
    model = pairlink.fit(frame.lazy(), FAST_METHOD, nodes=pl.LazyFrame({"id": [9999]}))
    assert score_pairs(model) == compute_expected_scores(graph)
    assert isinstance(model.recommend(exclude=[frame[:3].lazy()]), pl.DataFrame)
    assert model.score(frame[5:9].lazy()).equals(model.score(frame[5:9]))


def test_edge_index_has_one_pair_in_each_column(graph: nx.Graph, edges: pd.DataFrame) -> None:
    model = pairlink.fit(edges.to_numpy().T, FAST_METHOD)
    for array in (np.array(PAIRS).T, np.array(PAIRS)):
        assert list(model.score(array)["score"]) == compute_expected_scores(graph)
    with pytest.warns(UserWarning, match="edge index"):
        assert list(model.score(np.array([[0, 1], [2, 3]]))["source"]) == [0, 2]
    with pytest.raises(ValueError, match=r"got \(3, 3\)"):
        pairlink.fit(np.eye(3), FAST_METHOD)


def test_sliced_and_chunked_arrow_tables_are_read(graph: nx.Graph, edges: pd.DataFrame) -> None:
    table = pa.Table.from_pandas(edges.astype(str))
    extra_row = pa.table({"source": ["é"], "target": ["ü"]}, schema=table.schema)
    for data in (pa.concat_tables([table[:50], table[50:]]), pa.concat_tables([extra_row, table]).combine_chunks()[1:]):
        model = pairlink.fit(data, FAST_METHOD)
        assert score_pairs(model) == compute_expected_scores(graph)
        assert isinstance(model.recommend(), pa.Table)


@pytest.mark.parametrize(
    "rename",
    [
        lambda node: node,
        lambda node: 2**63 + node,
        lambda node: 2**70 + node,
        lambda node: node / 7,
        lambda node: ["NA", "007", "7", " a\t", "#x", '"'][node % 6] + "é" * (node // 6),
        lambda node: (node // 10, f"n{node % 10}"),
        lambda node: [node // 4, str(node // 4), (node // 4,), f"({node // 4},)"][node % 4],
    ],
)
def test_networkx_node_ids_round_trip(graph: nx.Graph, rename: Callable) -> None:
    renamed = nx.relabel_nodes(graph, rename)
    renamed.add_node(rename(500))
    model = pairlink.fit(renamed, FAST_METHOD)
    assert score_pairs(model, rename) == compute_expected_scores(graph)
    recommendations = model.recommend(per_node=1)
    assert set(recommendations["source"]) == set(renamed)
    assert_frames_equal(model.score(recommendations[["source", "target"]]), recommendations)
    explanation = model.explain(rename(3), rename(5))
    assert (explanation.source, explanation.target) == (rename(3), rename(5))
    assert {evidence.nodes[0] for evidence in explanation.evidence} == set(
        nx.common_neighbors(renamed, rename(3), rename(5))
    )
    split = pairlink.split(renamed)
    assert set(split.nodes["id"]) == set(renamed)
    expected = pairlink.fit(split, FAST_METHOD).score(split.test)
    # An edge frame cannot mix id types.
    if len(set(map(type, renamed))) == 1:
        assert_frames_equal(
            pairlink.fit(split.train, FAST_METHOD, nodes=split.nodes, valid=split.valid).score(split.test), expected
        )


def test_networkx_direction_and_attributes_are_preserved(graph: nx.Graph) -> None:
    data = nx.MultiDiGraph(
        [(source, target, "likes", {"weight": 2.5} if source else {}) for source, target in graph.edges]
    )
    nx.set_node_attributes(data, {node: {"type": f"t{node % 2}", "name": f"N{node}"} for node in data})
    split = pairlink.split(data, relation_column="key")
    assert list(split.train.columns) == ["source", "target", "relation", "weight"]
    assert list(split.train["weight"]) == [2.5 if source else 1 for source in split.train["source"]]
    assert list(split.nodes.set_index("id").loc[5]) == ["t1", "N5"]
    assert set(pairlink.split(nx.DiGraph(graph)).train["direction"]) == {"directed"}
    assert "direction" not in pairlink.split(nx.DiGraph(graph), undirected=True).train


def test_missing_networkx_weight_defaults_to_one(graph: nx.Graph) -> None:
    nx.set_edge_attributes(graph, dict.fromkeys(graph.edges(0), 3), "calls")
    train = pairlink.split(graph, weight="calls").train
    assert list(train["weight"]) == [1 if source else 3 for source in train["source"]]


def test_square_matrix_is_read_as_adjacency_matrix(graph: nx.Graph) -> None:
    graph.add_node(120)
    matrix = nx.to_scipy_sparse_array(graph, nodelist=range(121))
    model = pairlink.fit(matrix, FAST_METHOD)
    assert score_pairs(model) == compute_expected_scores(graph)
    assert set(model.recommend(per_node=1)["source"]) == set(range(121))
    train = pairlink.split(scipy.sparse.triu(scipy.sparse.csc_matrix(matrix)) * 3).train
    assert (set(train["direction"]), set(train["weight"])) == ({"directed"}, {3})


def test_rectangular_matrix_is_bipartite() -> None:
    dense = np.random.default_rng(0).random((30, 50)) < 0.2
    dense[29] = False
    recommendations = pairlink.fit(scipy.sparse.coo_array(dense), "l3").recommend(per_node=3)
    assert set(recommendations["source"]) == set(range(30))
    assert not dense[recommendations["source"], recommendations["target"]].any()


def test_bipartite_id_columns_keep_their_types(edges: pd.DataFrame) -> None:
    frame = pd.DataFrame({"user": edges["source"].astype("int16"), "item": edges["target"].map("{:03}".format)})
    split = pairlink.split(frame, bipartite=True)
    recommendations = pairlink.fit(split.train, "l3", nodes=split.nodes).recommend()
    assert recommendations["source"].dtype == "int16"
    assert set(recommendations["target"]) <= set(frame["item"])


@pytest.mark.parametrize(
    "convert_times",
    [lambda times: times, lambda times: times.tz_localize("UTC").tz_convert("Asia/Tokyo"), lambda times: times.date],
)
def test_timestamp_column_holds_out_latest_edges(edges: pd.DataFrame, convert_times: Callable) -> None:
    days = pd.date_range("1969-06-01", periods=len(edges))
    train = pairlink.split(edges.assign(sent_at=convert_times(days))).train
    start_timestamp = datetime.datetime(1969, 6, 1, tzinfo=datetime.UTC).timestamp()
    assert sorted(train["time"]) == [start_timestamp + day * 86400 for day in range(len(train))]


def test_score_preserves_input_rows_and_columns(edges: pd.DataFrame) -> None:
    model = pairlink.fit(edges, FAST_METHOD)
    input_columns = {"a": [1, 999, 3], "b": [50, 2, 60], "score": [0.5, 0.6, 0.7], "more": [[1], [2], [3]]}
    expected = list(model.score([(1, 50), (3, 60)])["score"])
    pairs = pd.DataFrame(input_columns, index=["x", "y", "x"])
    for data in (pairs, pl.DataFrame(input_columns), pa.table(input_columns)):
        result = model.score(data, source="a", target="b", skip_unknown=True)
        assert type(result) is type(data)
        columns = pa.table(result).to_pydict()
        assert (columns["input_score"], columns["more"], columns["score"]) == ([0.5, 0.7], [[1], [3]], expected)
    assert list(model.score(pairs, source="a", target="b", skip_unknown=True).index) == ["x", "x"]
    assert_frames_equal(pairs, pd.DataFrame(input_columns, index=["x", "y", "x"]))
    assert list(model.score(edges[:0]).columns) == ["source", "target", "score", "probability"]
    assert len(model.score([])) == 0


def test_any_iterable_of_pairs_is_accepted(graph: nx.Graph, edges: pd.DataFrame) -> None:
    for data in (graph.edges, iter(graph.edges), edges.to_numpy()):
        assert score_pairs(pairlink.fit(data, FAST_METHOD)) == compute_expected_scores(graph)


def test_integer_column_labels_select_columns(graph: nx.Graph, edges: pd.DataFrame) -> None:
    frame = pd.DataFrame(np.column_stack([np.zeros(len(edges), int), edges]))
    assert score_pairs(pairlink.fit(frame, FAST_METHOD, source=1, target=2)) == compute_expected_scores(graph)
    assert score_pairs(
        pairlink.fit(frame, FAST_METHOD, source=np.int64(1), target=np.int64(2))
    ) == compute_expected_scores(graph)
    nodes = pd.DataFrame([("x", node, f"N{node}") for node in graph])
    node_table = pairlink.split(edges, nodes=nodes, node_id=1, node_name=2).nodes
    assert dict(zip(node_table["id"], node_table["name"], strict=True)) == {node: f"N{node}" for node in graph}


@pytest.mark.parametrize("number_type", [int, float])
def test_numeric_relations_become_strings(edges: pd.DataFrame, number_type: type) -> None:
    typed_edges = edges.assign(relation=(edges["target"] % 2).astype(number_type))
    split = pairlink.split(typed_edges, directed=[number_type(1)], relation=number_type(1))
    assert set(split.test["relation"]) == {"1"}
    assert set(split.train.query("direction == 'directed'")["relation"]) == {"1"}
