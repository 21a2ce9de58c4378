"""The accuracy of `audit`, and of a model that is fitted on `features`.

Usage: questions.py PAIRLINK EDGES
`audit_auc` separates 5% planted random edges from the others. `stacked_auc` is that of LightGBM on the features of a
split's training edges and as many random non-edges, and `auto_auc` that of `auto` on the same test pairs.
"""

import io
import json
import subprocess
import sys
import tempfile

import lightgbm
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

PLANTED_FRACTION = 0.05
COLUMNS = ["source", "target"]


def run_command(*arguments: str) -> pd.DataFrame:
    output = subprocess.run([sys.argv[1], *arguments], check=True, capture_output=True, text=True).stdout
    return pd.read_csv(
        io.StringIO(output or "empty"), sep="\t", dtype=dict.fromkeys(COLUMNS, str), keep_default_na=False
    )


def sample_non_edges(edges: pd.DataFrame, count: int) -> pd.DataFrame:
    known_pairs = {frozenset(pair) for pair in edges[COLUMNS].to_numpy()}
    pairs = np.random.default_rng(0).choice(np.unique(edges[COLUMNS]), (2 * count, 2))
    distinct_pairs = {frozenset(pair): pair for pair in pairs if pair[0] != pair[1]}
    return pd.DataFrame(
        [pair for key, pair in distinct_pairs.items() if key not in known_pairs][:count], columns=COLUMNS
    )


def main(path: str, scratch: str) -> None:
    edges = pd.read_csv(path, sep=None, engine="python", dtype=str, keep_default_na=False).iloc[:, :2]
    edges.columns = COLUMNS
    planted = sample_non_edges(edges, int(PLANTED_FRACTION * len(edges)))
    pd.concat([edges, planted]).to_csv(f"{scratch}/noisy.csv", index=False)
    run_command("train", f"{scratch}/noisy.csv", "--out", f"{scratch}/model")
    audit = run_command("audit", f"{scratch}/model", "--top", str(2 * len(edges)))
    planted_pairs = {frozenset(pair) for pair in planted.to_numpy()}
    audit_auc = roc_auc_score([frozenset(pair) in planted_pairs for pair in audit[COLUMNS].to_numpy()], -audit.score)

    edges.to_csv(f"{scratch}/edges.csv", index=False)
    run_command("split", f"{scratch}/edges.csv", "--out", scratch)
    run_command("train", f"{scratch}/train.tsv", "--valid", f"{scratch}/valid.tsv", "--out", f"{scratch}/model")
    links = pd.read_csv(f"{scratch}/train.tsv", sep="\t", dtype=str, keep_default_na=False)
    examples = pd.concat([links.assign(label=1), sample_non_edges(edges, len(links)).assign(label=0)])
    examples.to_csv(f"{scratch}/examples.csv", index=False)
    train, test = (
        run_command("features", f"{scratch}/model", f"{scratch}/{name}") for name in ("examples.csv", "test.tsv")
    )
    model = lightgbm.LGBMClassifier(n_estimators=200, learning_rate=0.03, verbose=-1).fit(
        train.iloc[:, 3:], train.label
    )
    stacked_auc = roc_auc_score(test.label, model.predict_proba(test.iloc[:, 3:])[:, 1])
    auto_auc = roc_auc_score(test.label, run_command("score", f"{scratch}/model", f"{scratch}/test.tsv").score)
    print(json.dumps({"audit_auc": audit_auc, "stacked_auc": stacked_auc, "auto_auc": auto_auc}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(sys.argv[2], directory)
