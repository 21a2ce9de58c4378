"""Graph fixtures, and helpers that run the reference binary: `$PAIRLINK_CLI`, by default that of `cargo build`."""

import io
import os
import subprocess
from pathlib import Path

import local_cluster  # noqa: F401  # Before any test imports Ray.
import networkx as nx
import pandas as pd
import pytest

import pairlink

REPOSITORY_ROOT = Path(__file__).parents[3]
ROUTES = REPOSITORY_ROOT / "datasets" / "us-flights" / "routes.csv"
AIRPORTS = ROUTES.with_name("airports.csv")
FAST_METHOD = "adamic-adar"


def run_cli(*arguments: object) -> str:
    program = os.environ.get("PAIRLINK_CLI", REPOSITORY_ROOT / "target" / "debug" / "pairlink")
    process = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


def run_cli_table(*arguments: object) -> pd.DataFrame:
    """Runs the command line with `arguments` and parses its table, with `score` as float32 for exact comparison."""
    text = io.StringIO(run_cli(*arguments))
    return pd.read_csv(text, sep="\t", dtype={"score": "float32"})


def assert_frames_equal(actual: pd.DataFrame, expected: pd.DataFrame) -> None:
    assert len(actual)
    pd.testing.assert_frame_equal(actual, expected, check_exact=True, check_dtype=False)


def drop_timing_columns(comparison: pd.DataFrame) -> pd.DataFrame:
    return comparison.drop(columns=["train_s", "train_s_sd", "test_s", "test_s_sd"])


@pytest.fixture
def graph() -> nx.Graph:
    return nx.powerlaw_cluster_graph(120, 4, 0.6, seed=1)


@pytest.fixture
def edges(graph: nx.Graph) -> pd.DataFrame:
    return nx.to_pandas_edgelist(graph)


@pytest.fixture(scope="session")
def split_directory(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A directory with the command line's split of the routes, and the `auto.model` trained on it."""
    directory = tmp_path_factory.mktemp("split")
    run_cli("split", ROUTES, "--nodes", AIRPORTS, "--out", directory, "--seed", 3)
    run_cli(
        "train",
        directory / "train.tsv",
        "--valid",
        directory / "valid.tsv",
        "--out",
        directory / "auto.model",
        "--seed",
        3,
    )
    return directory


@pytest.fixture(scope="session")
def model(split_directory: Path) -> pairlink.Model:
    return pairlink.load(split_directory / "auto.model")
