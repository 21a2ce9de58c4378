"""Saving never overwrites an unrelated file, and leaves no temporary files."""

import fcntl
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import pairlink

EDGES = [(f"n{index}", f"n{(index + offset) % 40}") for index in range(40) for offset in (1, 2, 3)]


def test_split_does_not_replace_unrelated_node_file(tmp_path: Path) -> None:
    (tmp_path / "nodes.tsv").write_text("id\tnotes\nn1\tunrelated\n")
    with pytest.raises(FileExistsError, match="not part of an earlier split"):
        pairlink.split(EDGES).save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["nodes.tsv"]


def test_model_does_not_replace_indirect_input(tmp_path: Path) -> None:
    edge_file = tmp_path / "edges.csv"
    edge_file.write_text("source,target\nloop,loop\n" + "".join(f"{source},{target}\n" for source, target in EDGES))
    split = pairlink.split(edge_file)
    split.save(tmp_path)
    for edges, output in [(split, edge_file), (tmp_path / "train.tsv", tmp_path / "nodes.tsv")]:
        with pytest.raises(FileExistsError, match="is an input"):
            pairlink.fit(edges, "jaccard").save(output)


def test_sigterm_is_deferred_until_split_is_committed(tmp_path: Path) -> None:
    # The directory lock blocks the commit after the temporary files are written.
    descriptor = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    script = f"import pairlink; pairlink.split({EDGES!r}).save({str(tmp_path)!r})"
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        while process.poll() is None and not list(tmp_path.glob(".pairlink-*")):
            time.sleep(0.01)
        process.terminate()
        os.close(descriptor)
        assert process.wait() == -signal.SIGTERM
    names = {path.name for path in tmp_path.iterdir()} - {"nodes.tsv"}
    assert names == {".split-checksums", "train.tsv", "valid.tsv", "test.tsv"}


def test_empty_recommendations_have_reason(caplog: pytest.LogCaptureFixture) -> None:
    excluded = [("n0", f"n{index}") for index in range(1, 40)]
    assert len(pairlink.fit(EDGES, "jaccard").recommend("n0", exclude=excluded)) == 0
    assert "already known or is excluded" in caplog.text
