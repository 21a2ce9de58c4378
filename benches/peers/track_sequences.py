"""The next items of each user, with the last fifth of each user's ratings held out.

Usage: track_sequences.py SPLIT_DIR PAIRLINK [valid|test]
For `valid`, the last fifth is dropped, and the last fifth of the rest is held out.
The baseline is EASE with inputs that decay by rank, with the best of several settings on the evaluated items.
"""

import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

LIST_LENGTH, TRAINING_FRACTION = 10, 0.8
DISCOUNTS = 1 / np.log2(np.arange(LIST_LENGTH) + 2)


def split_users(log: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    by_user = log.groupby("source")
    is_training = by_user.cumcount() < TRAINING_FRACTION * by_user.time.transform("size")
    return log[is_training], log[~is_training]


def compute_ndcg(lists: dict[str, list[str]], held_out: pd.DataFrame) -> float:
    gains = [
        sum(DISCOUNTS[rank] for rank, item in enumerate(lists.get(str(user), [])) if item in set(items))
        / DISCOUNTS[: len(items)].sum()
        for user, items in held_out.groupby("source").target
    ]
    return round(float(np.mean(gains)), 4)


def recommend_by_ease(past: pd.DataFrame, penalty: float, decay: float) -> dict[str, list[str]]:
    (user_ids, users), (item_ids, items) = pd.factorize(past.source), pd.factorize(past.target)
    ratings, inputs = np.zeros((2, len(users), len(items)))
    ratings[user_ids, item_ids] = 1
    inputs[user_ids, item_ids] = decay ** past.groupby("source").cumcount(ascending=False).to_numpy()
    inverse = np.linalg.inv(ratings.T @ ratings + penalty * np.eye(len(items)))
    scores = inputs @ (np.eye(len(items)) - inverse / np.diag(inverse)) - 1e9 * ratings
    return {user: list(items[top]) for user, top in zip(users, np.argsort(-scores)[:, :LIST_LENGTH], strict=True)}


def main(directory: Path, program: str, part: str = "test") -> None:
    paths = [directory / f"{name}.tsv.gz" for name in ("train", "valid", "test")]
    log = pd.concat(pd.read_csv(path, sep="\t") for path in paths).dropna(subset="time")[["source", "target", "time"]]
    past, held_out = split_users(log.sample(frac=1, random_state=0).sort_values("time", kind="stable"))
    if part == "valid":
        past, held_out = split_users(past)
    with tempfile.TemporaryDirectory() as scratch:
        past.to_csv(f"{scratch}/log.tsv", sep="\t", index=False)
        subprocess.run(
            [program, "train", f"{scratch}/log.tsv", "--out", f"{scratch}/model"], check=True, capture_output=True
        )
        command = [program, "recommend", f"{scratch}/model", "--per-node", str(LIST_LENGTH)]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    lists = pd.read_csv(io.StringIO(output), sep="\t").groupby("source").target.agg(list).to_dict()
    baselines = [recommend_by_ease(past, penalty, decay) for penalty in (300, 1000) for decay in (0.8, 0.9, 0.95)]
    baseline = max(compute_ndcg(baseline_lists, held_out) for baseline_lists in baselines)
    print(json.dumps({"graph": directory.name, "ndcg": compute_ndcg(lists, held_out), "baseline": baseline}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
