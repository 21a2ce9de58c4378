"""NDCG@10 on the items rated 4 or 5, with low ratings as dislikes, ignored, or dropped.

Usage: ratings.py PAIRLINK RATINGS... [--part valid]
RATINGS are tables with the columns source, target, time and rating. A fifth of each user's ratings is held out: the
last, or a random one, in which case the times are not used. No system may recommend an item that the user has rated.
With `--part valid`, that fifth is dropped, and a fifth of the rest is held out.
"""

import argparse
import io
import json
import subprocess
import tempfile

import numpy as np
import pandas as pd

LIST_LENGTH, TRAINING_FRACTION, MIN_RATING = 10, 0.8, 4
DISCOUNTS = 1 / np.log2(np.arange(LIST_LENGTH) + 2)


def split_users(ratings: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    by_user = ratings.groupby("source")
    is_training = by_user.cumcount() < TRAINING_FRACTION * by_user.rating.transform("size")
    return ratings[is_training], ratings[~is_training]


def compute_ndcg(program: str, rows: pd.DataFrame, flags: list[str], past: pd.DataFrame, likes: pd.DataFrame) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        rows.to_csv(f"{scratch}/rows.csv", index=False)
        past[["source", "target"]].to_csv(f"{scratch}/rated.csv", index=False)
        model = f"{scratch}/model"
        subprocess.run(
            [program, "train", f"{scratch}/rows.csv", "--out", model, *flags], check=True, capture_output=True
        )
        command = [program, "recommend", model, "--per-node", str(LIST_LENGTH), "--exclude", f"{scratch}/rated.csv"]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    lists = pd.read_csv(io.StringIO(output), sep="\t").groupby("source").target.agg(list).to_dict()
    gains = [
        sum(DISCOUNTS[rank] for rank, item in enumerate(lists.get(user, [])) if item in set(items))
        / DISCOUNTS[: len(items)].sum()
        for user, items in likes.groupby("source").target
    ]
    return round(float(np.mean(gains)), 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("ratings", nargs="+")
    parser.add_argument("--part", choices=["valid", "test"], default="test")
    arguments = parser.parse_args()
    shuffled = (
        pd.concat(pd.read_csv(path, sep="\t") for path in arguments.ratings).dropna().sample(frac=1, random_state=0)
    )
    orders = {"last": shuffled.sort_values("time", kind="stable"), "random": shuffled.drop(columns="time")}
    for name, ratings in orders.items():
        past, held_out = split_users(ratings)
        if arguments.part == "valid":
            past, held_out = split_users(past)
        systems = {
            "dislikes": (past, ["--rating", "rating"]),
            "ignored": (past, []),
            "dropped": (past[past.rating >= MIN_RATING], []),
        }
        likes = held_out[held_out.rating >= MIN_RATING]
        results = {key: compute_ndcg(arguments.program, *system, past, likes) for key, system in systems.items()}
        print(json.dumps({"held_out": name} | results), flush=True)


if __name__ == "__main__":
    main()
