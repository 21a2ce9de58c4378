"""The Python package and the command line produce identical results."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from conftest import (
    AIRPORTS,
    FAST_METHOD,
    REPOSITORY_ROOT,
    ROUTES,
    assert_frames_equal,
    drop_timing_columns,
    run_cli,
    run_cli_table,
)

import pairlink


def format_flags(options: dict[str, Any]) -> list[str]:
    return [f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}") for key, value in options.items()]


def test_package_is_installed_outside_repository() -> None:
    assert not Path(pairlink.__file__).is_relative_to(REPOSITORY_ROOT)


def test_split_and_fit_on_frames_match_cli_files(split_directory: Path, tmp_path: Path) -> None:
    split = pairlink.split(pd.read_csv(ROUTES), nodes=pd.read_csv(AIRPORTS), seed=3)
    split.save(tmp_path)
    for name in ("train", "valid", "test", "nodes"):
        expected = pd.read_csv(split_directory / f"{name}.tsv", sep="\t", keep_default_na=False)
        assert_frames_equal(getattr(split, name), expected)
        assert (tmp_path / f"{name}.tsv").read_bytes() == (split_directory / f"{name}.tsv").read_bytes()
    pairlink.fit(split, seed=3, threads=3).save(tmp_path / "python.model")
    assert (tmp_path / "python.model").read_bytes() == (split_directory / "auto.model").read_bytes()


@pytest.mark.parametrize(
    ("method", "options", "settings"),
    [
        ("katz", {"seed": 5, "directed": True, "missing_fraction": 0.3}, {"length": 3}),
        ("line", {"ppmi": 0.1, "subsample": 0}, {"dim": 8, "epochs": 2}),
        (FAST_METHOD, {"bipartite": True, "source": "destination", "target": 1}, {}),
    ],
)
def test_keywords_match_cli_flags(tmp_path: Path, method: str, options: dict, settings: dict) -> None:
    python_model_path = tmp_path / "python.model"
    cli_model_path = tmp_path / "cli.model"
    set_flags = [f"--set={key}={value}" for key, value in settings.items()]
    run_cli("train", ROUTES, "--method", method, "--out", cli_model_path, *format_flags(options), *set_flags)
    pairlink.fit(ROUTES, method, **options, **settings).save(python_model_path)
    assert python_model_path.read_bytes() == cli_model_path.read_bytes()


def test_no_keyword_shadows_method_setting() -> None:
    methods = {entry["name"]: entry["settings"] for entry in json.loads(run_cli("methods", "--json"))}
    assert pairlink.methods()["auto"] == methods["auto"]
    for name in {name for settings in methods.values() for name in settings} - set(methods["degree"]):
        with pytest.raises(ValueError, match=f'unknown setting "{name}"'):
            pairlink.fit(ROUTES, "degree", **{name: 1})


def test_cli_loads_model_with_numeric_ids(edges: pd.DataFrame, tmp_path: Path) -> None:
    model = pairlink.fit(edges, FAST_METHOD)
    model_path = tmp_path / "model"
    model.save(model_path)
    assert_frames_equal(model.recommend(per_node=2), run_cli_table("recommend", model_path, "--per-node", 2))


@pytest.mark.parametrize("options", [{}, {"prior": 0.5}])
def test_score_matches_cli(model: pairlink.Model, split_directory: Path, options: dict) -> None:
    expected = run_cli_table(
        "score", split_directory / "auto.model", split_directory / "test.tsv", *format_flags(options)
    )
    assert_frames_equal(model.score(split_directory / "test.tsv", **options), expected)
    assert_frames_equal(model.score(pd.read_csv(split_directory / "test.tsv", sep="\t"), **options), expected)


@pytest.mark.parametrize("options", [{}, {"node": "SEA", "top": 4}, {"per_node": 2}])
def test_recommend_matches_cli(model: pairlink.Model, split_directory: Path, options: dict) -> None:
    files = [split_directory / "valid.tsv", split_directory / "test.tsv"]
    expected = run_cli_table(
        "recommend", split_directory / "auto.model", *format_flags(options), *[f"--exclude={path}" for path in files]
    )
    assert_frames_equal(model.recommend(exclude=[files[0], pd.read_csv(files[1], sep="\t")], **options), expected)


def test_evaluate_matches_cli(model: pairlink.Model, split_directory: Path) -> None:
    options = {
        "ranking": True,
        "max_queries": 30,
        "negatives": "hard",
        "known": split_directory / "valid.tsv",
        "seed": 2,
    }
    expected = run_cli_table(
        "evaluate", split_directory / "auto.model", split_directory / "test.tsv", *format_flags(options)
    )
    assert_frames_equal(model.evaluate(split_directory / "test.tsv", **options), expected)


def test_explain_matches_cli(model: pairlink.Model, split_directory: Path, tmp_path: Path) -> None:
    expected = run_cli("explain", split_directory / "auto.model", "JFK", "EWR", "--json", "--html", tmp_path / "page")
    explanation = model.explain("JFK", "EWR")
    assert explanation.to_dict() == json.loads(expected)
    assert explanation.to_html() == (tmp_path / "page").read_text()


def test_on_graph_matches_cli(model: pairlink.Model, split_directory: Path) -> None:
    expected = run_cli_table("recommend", split_directory / "auto.model", "--graph", ROUTES, "--node", "SEA")
    assert_frames_equal(model.on_graph(pd.read_csv(ROUTES)).recommend("SEA"), expected)


def test_compare_matches_cli(split_directory: Path) -> None:
    def run_cli_compare(data: Path) -> pd.DataFrame:
        return drop_timing_columns(
            run_cli_table("compare", data, "--methods=katz,jaccard", "--runs=2", "--set=katz.length=2")
        )

    for data, cli_input in [
        (ROUTES, ROUTES),
        (split_directory, split_directory),
        (pairlink.split(ROUTES, nodes=AIRPORTS, seed=3), split_directory),
    ]:
        assert_frames_equal(
            drop_timing_columns(pairlink.compare(data, ["katz", "jaccard"], runs=2, katz={"length": 2})),
            run_cli_compare(cli_input),
        )


def test_embed_matches_cli(tmp_path: Path) -> None:
    run_cli("embed", ROUTES, "--set=dim=8", "--set=walks=1", "--set=walk_length=8", "--out", tmp_path / "v.npy")
    nodes, vectors = pairlink.embed(ROUTES, dim=8, walks=1, walk_length=8)
    assert list(nodes["id"]) == (tmp_path / "v.names.txt").read_text().split()
    assert np.array_equal(vectors, np.load(tmp_path / "v.npy"))


def test_relations_and_labels_match_cli(edges: pd.DataFrame, tmp_path: Path) -> None:
    typed_edges = edges.assign(relation=np.where(edges["target"] % 2, "odd", "even"))
    labels = pd.DataFrame({"source": range(100), "target": range(1, 101), "class": ["x", "y"] * 50})
    paths = {name: tmp_path / name for name in ("typed", "labels", "pairs", "model")}
    for name, frame in [("typed", typed_edges), ("labels", labels), ("pairs", edges[:20])]:
        frame.to_csv(paths[name], index=False)
    train_arguments = ("train", paths["typed"], "--method", FAST_METHOD, "--out", paths["model"])

    run_cli(*train_arguments, "--relation=odd", "--undirected=even", "--keep-connected")
    model = pairlink.fit(typed_edges, FAST_METHOD, relation="odd", undirected=["even"], hold_out="keep-connected")
    assert_frames_equal(model.recommend(), run_cli_table("recommend", paths["model"]))
    run_cli(*train_arguments, "--labels", paths["labels"])
    assert_frames_equal(
        pairlink.fit(typed_edges, FAST_METHOD, labels=labels).score(edges[:20]),
        run_cli_table("score", paths["model"], paths["pairs"]),
    )
