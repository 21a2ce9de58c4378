"""Who interacts in the next 30 days, on a log that is split by time.

Usage: track_forecast.py SPLIT_DIR PAIRLINK [valid|test]
Trains on the parts before the named one, and compares each source's top 10 with the events of the next 30 days.
Recall is hits divided by the smaller of 10 and the number of the source's targets, over the sources that had events.
Each baseline gets the best of several half-lives, chosen on the evaluated window, which favours it.
"""

import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

DAY = 86_400
HORIZON_DAYS, LIST_LENGTH = 30, 10
HALF_LIFE_DAYS = (1, 3, 7, 14, 30, 60, 120)
PARTS = ("train", "valid", "test")


def compute_recall(scores: np.ndarray, is_link: np.ndarray) -> float:
    top = np.argsort(-scores, axis=1)[:, :LIST_LENGTH]
    hit_counts, link_counts = np.take_along_axis(is_link, top, axis=1).sum(axis=1), is_link.sum(axis=1)
    return float(np.mean((hit_counts / np.clip(link_counts, 1, LIST_LENGTH))[link_counts > 0]))


def main(directory: Path, program: str, part: str = "test") -> None:
    parts = [
        pd.read_csv(directory / f"{name}.tsv.gz", sep="\t", dtype={"source": str, "target": str}) for name in PARTS
    ]
    log, end_time = pd.concat(parts).query("source != target"), parts[PARTS.index(part) - 1].time.max()
    past, future = log[log.time <= end_time], log[log.time.between(end_time + 1, end_time + HORIZON_DAYS * DAY)]
    names = pd.Index(pd.unique(pd.concat([past.source, past.target])))

    def build_matrix(rows: pd.DataFrame, values: np.ndarray | float) -> np.ndarray:
        matrix = np.zeros((len(names) + 1, len(names) + 1))  # The last index stands for every new node.
        np.add.at(matrix, (names.get_indexer(rows.source), names.get_indexer(rows.target)), values)
        return matrix[:-1, :-1]

    has_met, is_link = build_matrix(past, 1.0) > 0, build_matrix(future, 1.0) > 0
    decayed_counts = [
        build_matrix(past, 0.5 ** ((end_time - past.time.to_numpy()) / DAY / days)) for days in HALF_LIFE_DAYS
    ]
    result: dict[str, object] = {"graph": directory.name}
    with tempfile.TemporaryDirectory() as scratch:
        past.to_csv(f"{scratch}/log.tsv", sep="\t", index=False)
        command = [program, "train", f"{scratch}/log.tsv", "--directed", "--horizon", f"{HORIZON_DAYS}d"]
        subprocess.run([*command, "--out", f"{scratch}/model"], check=True, capture_output=True)
        for kind, flags in (("all", ["--repeats"]), ("new", [])):
            command = [program, "recommend", f"{scratch}/model", "--per-node", str(LIST_LENGTH), *flags]
            output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            lists = pd.read_csv(io.StringIO(output), sep="\t", dtype={"source": str, "target": str})
            is_candidate = ~np.eye(len(names), dtype=bool) & (True if flags else ~has_met)
            is_listed, links = build_matrix(lists, 1.0), is_link & is_candidate
            baselines = []
            for counts in decayed_counts:
                activity = (counts.sum(axis=0) + counts.sum(axis=1)) / counts.sum()
                for reply_weight in (0.0, 0.3, 1.0):
                    scores = counts + reply_weight * counts.T + 1e-3 * activity
                    baselines.append(compute_recall(np.where(is_candidate, scores, -1), links))
            result[kind] = {
                "recall": round(compute_recall(is_listed, links), 4),
                "baseline": round(max(baselines), 4),
                "predicted": round(lists.probability.mean(), 4),
                "observed": round((is_listed * links).sum() / len(lists), 4),
            }
    print(json.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
