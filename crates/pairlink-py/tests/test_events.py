"""Logs of events: times in pairs, horizons and cutoffs."""

import datetime

import pandas as pd
import pytest

import pairlink


@pytest.fixture(scope="module")
def log() -> pd.DataFrame:
    rows = [
        (f"n{node}", f"n{(node + 1 + (node + day) // 9) % 12}", pd.Timestamp(2024, 1, day))
        for day in range(1, 31)
        for node in range(12)
    ]
    return pd.DataFrame(rows, columns=["source", "target", "time"])


def test_pairs_are_scored_as_of_their_times(log: pd.DataFrame) -> None:
    model = pairlink.fit(log, "edgebank", directed=True)
    pairs = pd.DataFrame({"source": "n0", "target": "n2", "time": pd.to_datetime(["2024-01-09", "2024-01-10"])})
    assert list(model.score(pairs).score) == [0, 1]
    assert list(model.score(pairs, by_time=False).score) == [1, 1]
    assert "recency_baseline" in model.evaluate(pairs, negatives="historical").columns


def test_horizon_and_cutoff_accept_python_values(log: pd.DataFrame) -> None:
    cutoff = datetime.date(2024, 1, 21)
    model = pairlink.fit(log, "decayed-count", directed=True, cutoff=cutoff, horizon=datetime.timedelta(days=3))
    early_model = pairlink.fit(log[log.time < "2024-01-21"], "decayed-count", directed=True)
    expected = model.recommend(per_node=2, repeats=True)
    pd.testing.assert_frame_equal(early_model.recommend(per_node=2, repeats=True, horizon="3d"), expected)
    first_choices = expected.groupby("source").head(1)
    assert len(first_choices.merge(log[["source", "target"]].drop_duplicates())) == 12
    with pytest.raises(ValueError, match="horizon.* is 90 days"):
        model.with_horizon("90d")
