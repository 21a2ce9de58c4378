"""sentence-transformers against pairlink-text: the difference of their vectors, and their speed on the CPU.

Usage: text_encoder.py ENCODE_PROGRAM TABLE... [--model NAME] [--count N] [--threads N] [--repeats N]
ENCODE_PROGRAM is built by `cargo build --release -p pairlink-text --example encode`. Each TABLE is a TSV file, which
may be gzipped, with a column `text`. The two sides alternate, and the best time of each is reported. Times cover
tokenizing and encoding, and not loading the model. sentence-transformers keeps its default batch size.
"""

import argparse
import csv
import gzip
import json
import os
import random
import resource
import subprocess
import time
from typing import NamedTuple

import numpy as np

EDGE_CASES = [
    "",
    " \t\n",
    "Crème brûlée à São Paulo, İSTANBUL, Straße, ΟΔΟΣ",
    "東京は日本の首都です。서울 Москва القاهرة नई दिल्ली กรุงเทพ",
    "e\u0301 \ufb01 \uff21 \u00a0\u200b\u0000\ufffd \U0001f600 a\u00adb",
    "  a literal [SEP] and [MASK], <s> and </s>  ",
    "x" * 500,
    "a very long text about protein sequences " * 3000,
]


class Measurement(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    vectors: np.ndarray


def read_texts(path: str, count: int) -> list[str]:
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        texts = [row["text"] for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]
    return random.Random(0).sample(texts, min(count, len(texts)))


def run_program(command: list[str], texts: list[str]) -> Measurement:
    """Measures the CPU time of the whole process, and the wall time that it reports for encoding."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = json.loads(subprocess.check_output(command, input=json.dumps(texts).encode()))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Measurement(cpu_seconds, output["seconds"], np.array(output["vectors"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    # The tokenizer's thread pool reads this when it starts.
    os.environ["RAYON_NUM_THREADS"] = str(arguments.threads)
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(arguments.threads)
    command = [arguments.program, arguments.model, str(arguments.threads)]
    edge_vectors = run_program(command, EDGE_CASES).vectors
    model = SentenceTransformer(arguments.model, device="cpu")
    differences = np.abs(edge_vectors - model.encode(EDGE_CASES)).max(axis=1)
    print("edge cases, max differences:", " ".join(f"{difference:.1e}" for difference in differences))
    loading_seconds = min(run_program(command, []).cpu_seconds for _ in range(arguments.repeats))
    print(f"pairlink loads the model in {loading_seconds:.2f} CPU s, which is subtracted below")

    for path in arguments.tables:
        texts = read_texts(path, arguments.count)
        ours, peers = [], []
        for _ in range(arguments.repeats):
            measurement = run_program(command, texts)
            ours.append(measurement._replace(cpu_seconds=measurement.cpu_seconds - loading_seconds))
            cpu_start, wall_start = time.process_time(), time.perf_counter()
            vectors = model.encode(texts)
            peers.append(Measurement(time.process_time() - cpu_start, time.perf_counter() - wall_start, vectors))
        token_count = sum(map(len, model.tokenizer(texts, truncation=True)["input_ids"]))
        difference = np.abs(ours[0].vectors - peers[0].vectors).max()
        print(f"{path}: {len(texts)} texts, {token_count} tokens, max difference {difference:.1e}")
        for clock in ["cpu_seconds", "wall_seconds"]:
            our_time, peer_time = (min(getattr(item, clock) for item in side) for side in (ours, peers))
            print(f"  {clock}: pairlink {our_time:.2f}, peer {peer_time:.2f}, speedup {peer_time / our_time:.2f}")


if __name__ == "__main__":
    main()
