"""The behaviour of calls with threads, processes, signals and notebooks."""

import logging
import multiprocessing
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import networkx as nx
import pandas as pd
import pytest
from conftest import FAST_METHOD, ROUTES, assert_frames_equal

import pairlink

# This script runs until a second thread detects the progress bar and sends SIGINT, which requires a released GIL.
LONG_RUNNING_SCRIPT = """
import io, os, signal, sys, threading, time, pairlink

model = pairlink.fit(sys.argv[1], "jaccard")
sys.stderr = io.StringIO()

def send_sigint():
    while "%|" not in sys.stderr.getvalue():
        time.sleep(0.01)
    print(len(model.recommend("SEA")))
    os.kill(os.getpid(), signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=send_sigint, daemon=True).start()
try:
    pairlink.embed(sys.argv[1], "line", epochs=10000, progress=True)
except KeyboardInterrupt:
    for _ in range(100):
        start_cpu_time = time.process_time()
        time.sleep(0.2)
        if time.process_time() - start_cpu_time < 0.005:
            print("idle", len(model.recommend("SEA")))
            break
    raise
"""


def test_long_call_shows_progress_releases_gil_and_stops_on_sigint() -> None:
    process = subprocess.run(
        [sys.executable, "-c", LONG_RUNNING_SCRIPT, ROUTES], capture_output=True, text=True, timeout=120
    )
    assert (process.stdout, process.returncode) == ("10\nidle 10\n", -signal.SIGINT)


def test_model_is_thread_safe(model: pairlink.Model) -> None:
    nodes = ["SEA", "JFK", "ATL", "ABE"] * 3
    with ThreadPoolExecutor(4) as pool:
        for node, actual in zip(nodes, pool.map(model.recommend, nodes), strict=True):
            assert_frames_equal(actual, model.recommend(node))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_model_works_after_pickling_and_fork(model: pairlink.Model) -> None:
    expected = model.recommend("SEA")
    assert_frames_equal(pickle.loads(pickle.dumps(model)).recommend("SEA"), expected)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_frames_equal(pool.apply_async(model.recommend, ["SEA"]).get(60), expected)


def test_messages_are_logged(
    edges: pd.DataFrame, caplog: pytest.LogCaptureFixture, capfd: pytest.CaptureFixture
) -> None:
    with caplog.at_level(logging.INFO, "pairlink"):
        pairlink.fit(edges.assign(distance=2), FAST_METHOD)
    summary, warning = caplog.records
    assert (summary.levelname, warning.levelname) == ("INFO", "WARNING")
    assert summary.message.startswith("read the edges: 120 nodes")
    assert warning.message.endswith("weight=... and by_time=... give a column a role")
    assert capfd.readouterr() == ("", "")


class ParsedPage(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.tags: dict[str, dict] = {}
        self.text = ""
        self.feed(text)

    def handle_starttag(self, tag: str, attributes: list) -> None:
        self.tags[tag] = dict(attributes)

    def handle_data(self, data: str) -> None:
        self.text += data


def test_explanation_renders_as_html_with_escaped_names(graph: nx.Graph) -> None:
    name = '"></iframe><script>&amp;'
    explanation = pairlink.fit(nx.relabel_nodes(graph, {3: name}), FAST_METHOD).explain(name, 5)
    outer_page = ParsedPage(explanation._repr_html_())
    assert list(outer_page.tags) == ["iframe"]
    assert "sandbox" in outer_page.tags["iframe"]
    inner_page = ParsedPage(outer_page.tags["iframe"]["srcdoc"])
    assert "svg" in inner_page.tags
    assert "script" not in inner_page.tags
    assert name in inner_page.text
