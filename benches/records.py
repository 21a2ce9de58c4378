"""The default method beside the published records, as a Markdown table.

Usage: records.py PAIRLINK DATA_DIR [NAME...] [--max-queries N] [--effort high]
DATA_DIR has a split directory of gzipped tables for each benchmark. That of an inductive benchmark also has the test
graph `inference`, and its validation triples `inference-valid`, which are ranked with the test triples.
"""

import argparse
import io
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

LIST_LENGTH = 20
# The published value of each metric of each benchmark, and its source.
RECORDS = {
    "fb15k-237": ({"MRR": 0.430}, "KnowFormer"),
    "wn18rr": ({"MRR": 0.579}, "KnowFormer"),
    "codex-s": ({"MRR": 0.473}, "ComplEx-RP"),
    "grail-wn18rr-v1": ({"MRR": 0.752}, "KnowFormer"),
    "grail-nell-v1": ({"MRR": 0.827}, "KnowFormer"),
    "gowalla": ({"Recall@20": 0.1924, "NDCG@20": 0.1628}, "HILL"),
    "yelp2018": ({"Recall@20": 0.0745, "NDCG@20": 0.0612}, "HILL"),
    "ogbl-ddi": ({"Hits@20": 0.944}, "Refined GAE"),
}


def read_table(source: Path | io.StringIO) -> pd.DataFrame:
    return pd.read_csv(source, sep="\t", dtype=str, keep_default_na=False)


class Benchmark:
    """Runs the program on the parts of one split directory."""

    def __init__(self, program: str, directory: Path, scratch: Path, effort: str) -> None:
        self.program, self.directory, self.scratch, self.effort = program, directory, scratch, effort
        self.model = scratch / "model"
        self.train_seconds = 0.0

    def get_path(self, part: str) -> Path:
        return self.directory / f"{part}.tsv.gz"

    def read_links(self, *parts: str) -> pd.DataFrame:
        tables = [read_table(self.get_path(part)) for part in parts]
        return pd.concat(table[table.pop("label") == "1"] if "label" in table else table for table in tables)

    def write_table(self, name: str, table: pd.DataFrame) -> Path:
        table.to_csv(self.scratch / name, sep="\t", index=False)
        return self.scratch / name

    def run_command(self, *arguments: object) -> str:
        command = [self.program, *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def train_model(self, *flags: object) -> None:
        start = time.perf_counter()
        self.run_command("train", self.get_path("train"), "--out", self.model, "--set", f"effort={self.effort}", *flags)
        self.train_seconds = time.perf_counter() - start

    def measure_mrr(self, max_queries: int) -> list[float]:
        is_inductive = self.get_path("inference").exists()
        triples = self.read_links("train", "valid", *([] if is_inductive else ["test"]))
        nodes = self.write_table("nodes", pd.concat([triples.source, triples.target]).drop_duplicates().to_frame("id"))
        valid = self.read_links("valid")
        valid = valid[valid.relation.isin(set(self.read_links("train").relation))]
        self.train_model("--directed", "--nodes", nodes, "--valid", self.write_table("valid", valid))
        test = self.write_table("test", self.read_links("test", *(["inference-valid"] if is_inductive else [])))
        graph = ["--graph", self.get_path("inference"), "--directed"] if is_inductive else []
        flags = ["--ranking", "--max-queries", max_queries, "--json", *graph]
        return [json.loads(self.run_command("evaluate", self.model, test, *flags))["mrr"]]

    def measure_recall_and_ndcg(self) -> list[float]:
        self.train_model("--bipartite")
        lists = read_table(io.StringIO(self.run_command("recommend", self.model, "--per-node", LIST_LENGTH)))
        test = self.read_links("test")
        discounts = 1 / np.log2(np.arange(LIST_LENGTH) + 2)
        lists["gain"] = discounts[lists.groupby("source").cumcount()]
        link_counts = test.groupby("source").size()
        hits = lists.merge(test).groupby("source").gain.agg(["size", "sum"]).reindex(link_counts.index, fill_value=0)
        ideal_gains = np.cumsum(discounts)[link_counts.clip(upper=LIST_LENGTH) - 1]
        return [(hits["size"] / link_counts).mean(), (hits["sum"] / ideal_gains).mean()]

    def measure_hits(self) -> list[float]:
        self.train_model("--valid", self.get_path("valid"))
        scored = read_table(io.StringIO(self.run_command("score", self.model, self.get_path("test"))))
        scores = scored.score.astype(float)
        return [(scores[scored.label == "1"] > scores[scored.label == "0"].nlargest(LIST_LENGTH).min()).mean()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(RECORDS))
    parser.add_argument("--max-queries", type=int, default=1_000_000)
    parser.add_argument("--effort", default="normal")
    arguments = parser.parse_args()
    print("| Benchmark | Metric | `auto` | Record | By | Seconds to train |\n|---|---|---|---|---|---|")
    for name in arguments.names:
        records, source = RECORDS[name]
        with tempfile.TemporaryDirectory() as scratch:
            benchmark = Benchmark(arguments.program, arguments.data / name, Path(scratch), arguments.effort)
            if "MRR" in records:
                values = benchmark.measure_mrr(arguments.max_queries)
            else:
                values = benchmark.measure_hits() if "Hits@20" in records else benchmark.measure_recall_and_ndcg()
        for (metric, record), value in zip(records.items(), values, strict=True):
            print(
                f"| {name} | {metric} | {value:.4f} | {record} | {source} | {benchmark.train_seconds:.0f} |", flush=True
            )


if __name__ == "__main__":
    main()
