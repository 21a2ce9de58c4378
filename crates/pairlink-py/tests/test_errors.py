"""Invalid input raises a built-in exception that gives the location, and a hint that names Python keywords."""

import datetime
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from conftest import FAST_METHOD, ROUTES

import pairlink


@pytest.mark.parametrize(
    ("dtype", "value", "expected_message"),
    [
        ("float64", np.nan, "the target is missing"),
        ("Int64", pd.NA, "the target is missing"),
        (object, None, "the target is missing"),
        (object, np.nan, "the target is missing"),
        ("category", None, "the target is missing"),
        (object, "7", "the id '7' is text, but the first id is a number"),
        (object, (1, 2), "the id .1, 2. is a tuple"),
        (object, True, "True is of the type bool"),
        (object, datetime.date(2024, 1, 1), ".* is of the type date"),
    ],
)
@pytest.mark.parametrize("row", [5, 6000])
def test_invalid_id_error_names_column_and_row(
    edges: pd.DataFrame, dtype: str, value: object, expected_message: str, row: int
) -> None:
    model = pairlink.fit(edges, FAST_METHOD)
    frame = pd.concat([edges] * 15, ignore_index=True).astype({"target": dtype})
    frame.at[row, "target"] = value
    for function in (pairlink.split, model.score):
        with pytest.raises(ValueError, match=f'column "target", row {row} .counted from 0.: {expected_message}'):
            function(frame)


@pytest.mark.parametrize(
    ("columns", "expected_message"),
    [
        ({"source": ["a", None], "target": ["b", "c"]}, 'column "source", row 1 .*missing'),
        ({"source": [1, 2], "target": ["b", "c"]}, 'column "target", row 0 .*is text.*bipartite=True'),
        ({"source": [1, 2], "target": [2, 3], "weight": [1.0, None]}, 'column "weight", row 1 .*missing'),
        ({"source": [1, 2], "target": [2, 3], "weight": [1, -2]}, 'column "weight", row 1 .*dislikes.*rating='),
        ({"source": [1, 2], "target": [2, 3], "relation": ["r", None]}, 'column "relation", row 1 .*missing'),
        ({"source": [True, False], "target": [True, True]}, 'column "source", row 0 .*of the type bool'),
        (
            {"a": [1], "b": [2], "c": [3]},
            'which of "a", "b", "c" hold the nodes; choose a reading:\n  source="a" target="b"',
        ),
        ({"source": [], "target": []}, "no edges"),
        ({}, "a column of sources"),
    ],
)
@pytest.mark.parametrize("library", [pd, pl])
def test_invalid_frame_is_rejected(columns: dict, expected_message: str, library: type) -> None:
    with pytest.raises(ValueError, match=expected_message):
        pairlink.fit(library.DataFrame(columns))


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"source": "sorce"}, 'the edges: unknown column "sorce"; did you mean "source"'),
        ({"method": "kats"}, 'did you mean "katz"'),
        ({"method": "katz", "lenght": 3}, 'did you mean "length"'),
        ({"method": "katz", "length": "long"}, "setting length"),
        ({"seed": -1}, "setting seed"),
        ({"ppmi": np.nan}, "setting ppmi: must be a finite number"),
        ({"threads": 0}, "setting threads"),
        ({"device": "gpu"}, 'unknown device "gpu"'),
        ({"frames": "spark"}, "frames must be one of"),
        ({"directed": True, "undirected": True}, "either directed=True or undirected=True"),
        ({"valid": [(0, 999)]}, 'the validation pairs, column "target", row 0 .*unknown node "999".*nodes='),
    ],
)
def test_invalid_keyword_is_rejected(edges: pd.DataFrame, options: dict, expected_message: str) -> None:
    with pytest.raises(ValueError, match=expected_message):
        pairlink.fit(edges, **options)


@pytest.mark.parametrize(("value", "expected_message"), [(None, "the id is missing"), ("a", "the id 'a' is text")])
def test_invalid_node_id_is_rejected(edges: pd.DataFrame, value: object, expected_message: str) -> None:
    with pytest.raises(ValueError, match=f'the nodes, column "id", row 1 .counted from 0.: {expected_message}'):
        pairlink.fit(edges, nodes=pd.DataFrame({"name": list("xyz"), "id": [1, value, 3]}))


def test_invalid_query_is_rejected(model: pairlink.Model) -> None:
    with pytest.raises(ValueError, match='column "target", row 1 .*unknown node "a --header".*skip_unknown=True'):
        model.score([("JFK", "SEA"), ("JFK", "a --header")])
    with pytest.raises(ValueError, match='did you mean "JFK"'):
        model.explain("jfk", "SEA")
    with pytest.raises(TypeError, match='unknown keyword "priors"; did you mean "prior"'):
        model.score([("JFK", "SEA")], priors=0.5)
    with pytest.raises(ValueError, match="either top=... or per_node="):
        model.recommend(top=3, per_node=3)
    with pytest.raises(ValueError, match="need ranking=True"):
        model.evaluate([("JFK", "SEA")], hits_at=[1])
    with pytest.raises(ValueError, match="cannot be combined with hold_out"):
        pairlink.compare([("a", "b")], ["l3"], labels=[("a", "b")], hold_out="random")


@pytest.mark.parametrize(
    ("file_name", "text", "options", "expected"),
    [
        ("a --header.csv", "from,to,weight\na,b,--no-weight\n", {}, ['"--no-weight"', "weight=...", "weight=False"]),
        ("edges.csv", "from,to,date\na,b,01/02/2024\n", {}, ['date_order="dmy" or date_order="mdy"']),
        ("edges.csv", "from,to,date\na,b,soon\n", {}, ["by_time=..., or use by_time=False"]),
        ("edges.csv", "1,2\n", {"source": 4}, ["source=4: "]),
        ("edges.csv", "1,2\n", {"target": "to"}, ['target="to": ', "use header=True"]),
    ],
)
def test_hints_render_as_keywords_and_user_text_is_unchanged(
    tmp_path: Path, file_name: str, text: str, options: dict, expected: list[str]
) -> None:
    (tmp_path / file_name).write_text(text)
    with pytest.raises(ValueError, match=file_name) as raised:
        pairlink.split(tmp_path / file_name, **options)
    assert all(substring in str(raised.value) for substring in expected), raised.value


def test_text_model_is_passed_to_every_call(edges: pd.DataFrame, tmp_path: Path) -> None:
    expected_message = r"text_model=\.\.\. needs a text attribute|feature `text`"
    with pytest.raises(ValueError, match=expected_message):
        pairlink.fit(edges, method=FAST_METHOD, text_model=tmp_path)
    with pytest.raises(ValueError, match=expected_message):
        pairlink.compare(edges, methods=[FAST_METHOD], text_model=tmp_path)
    with pytest.raises(ValueError, match=r"trained without text_model=\.\.\."):
        pairlink.fit(edges, method=FAST_METHOD).on_graph(edges, text_model=tmp_path)


def test_invalid_graph_input_is_rejected() -> None:
    with pytest.raises(TypeError, match="must be a path, a frame or a list of pairs, got float"):
        pairlink.fit(1.5)
    with pytest.raises(ValueError, match="row 1 .* is not a .source, target."):
        pairlink.fit([(1, 2), (2, 3, 4)])
    with pytest.raises(ValueError, match="node 1 .*frozenset"):
        pairlink.fit(nx.Graph([(1, frozenset())]))
    with pytest.raises(ValueError, match='column "weight", row 1 .*"-1"'):
        pairlink.fit(scipy.sparse.csr_array([[0, 2], [-1, 0]]))


def test_missing_or_invalid_file_is_rejected(model: pairlink.Model, tmp_path: Path) -> None:
    for function in (pairlink.fit, pairlink.load, model.save):
        with pytest.raises(FileNotFoundError, match="absent"):
            function(tmp_path / "absent" / "file")
    with pytest.raises(ValueError, match="routes.csv is not a usable model file"):
        pairlink.load(ROUTES)


def test_save_does_not_overwrite_inputs(edges: pd.DataFrame, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    train_path, nodes_path, new_graph_path = (tmp_path / name for name in ("train.tsv", "nodes.tsv", "later.tsv"))
    for frame, path in [(edges, train_path), (pd.DataFrame({"id": range(121)}), nodes_path), (edges, new_graph_path)]:
        frame.to_csv(path, sep="\t", index=False)
    expected_contents = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.chdir(tmp_path)
    model = pairlink.fit("train.tsv", FAST_METHOD)
    splits = [pairlink.split("train.tsv"), pairlink.split(edges, nodes=nodes_path)]
    monkeypatch.chdir(tmp_path.parent)
    for artifact, output in [
        (model, train_path),
        (model.on_graph(new_graph_path), new_graph_path),
        *((split, tmp_path) for split in splits),
    ]:
        with pytest.raises(FileExistsError, match="is an input and would be overwritten"):
            artifact.save(output)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == expected_contents
    for _ in range(2):
        model.save(tmp_path / "model")
        splits[0].save(tmp_path / "parts")
    pairlink.load(tmp_path / "model").save(tmp_path / "model")


@pytest.mark.parametrize("options", [{"directed": True}, {"undirected": False}, {"bipartite": True}])
def test_undirected_networkx_graph_rejects_orientation_options(graph: nx.Graph, options: dict) -> None:
    with pytest.raises(ValueError, match="does not store edge orientation"):
        pairlink.split(nx.Graph((f"user {source}", f"item {target}") for source, target in graph.edges), **options)
