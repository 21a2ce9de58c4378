"""Measures the CPU time and peak memory of reading each file format at two sizes ten times apart.

    cargo build --release -p pairlink-graph --features formats --example read_graph
    python benches/formats.py target/release/examples/read_graph

It needs xlsxwriter, zstandard and GNU time.
"""

import argparse
import math
import random
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import xlsxwriter
import zstandard

Edges = list[tuple[int, int]]


def generate_texts(node_count: int, edges: Edges) -> Iterator[tuple[str, str]]:
    """Yields the extension and the contents of each text format."""

    def format_nodes(template: str, separator: str = "\n") -> str:
        return separator.join(template.format(node) for node in range(1, node_count + 1))

    def format_edges(template: str, separator: str = "\n") -> str:
        return separator.join(template.format(*edge) for edge in edges)

    yield "csv", "source,target\n" + format_edges("n{},n{}")
    edge_object = '{{"source": "n{}", "target": "n{}"}}'
    nodes = format_nodes('{{"id": "n{}"}}', ",")
    yield "json", f'{{"nodes": [{nodes}], "links": [{format_edges(edge_object, ",")}]}}'
    yield "jsonl", format_edges(edge_object)
    yield "nt", format_edges("<http://x.org/n{}> <http://x.org/r> <http://x.org/n{}> .")
    yield "ttl", "@prefix : <http://x.org/> .\n" + format_edges(":n{} :r :n{} .")
    nodes = format_nodes('node [ id {0} label "n{0}" ]')
    yield "gml", f"graph [\n{nodes}\n{format_edges('edge [ source {} target {} ]')}\n]"
    nodes, links = format_nodes('<node id="n{}"/>'), format_edges('<edge source="n{}" target="n{}"/>')
    yield "gexf", f"<gexf><graph><nodes>{nodes}</nodes><edges>{links}</edges></graph></gexf>"
    yield "net", f"*Vertices {node_count}\n{format_nodes('{0} n{0}')}\n*Edges\n{format_edges('{} {}')}"
    rows = [[f"n{node}"] for node in range(1, node_count + 1)]
    for source, target in edges:
        rows[source - 1].append(f"n{target}")
    yield "adjlist", "\n".join(map(" ".join, rows))
    # A tenth of the matrix's cells are edges.
    names = [f"n{node}" for node in range(math.isqrt(10 * len(edges)))]
    rows = [["", *names], *([name, *random.choices("0000000001", k=len(names))] for name in names)]
    yield "matrix.csv", "\n".join(map(",".join, rows))


def write_files(directory: Path, edge_count: int) -> Iterator[Path]:
    """Writes a random graph with ten edges for each node in each format, and yields the paths."""
    node_count = edge_count // 10
    edges = [(random.randint(1, node_count), random.randint(1, node_count)) for _ in range(edge_count)]
    for extension, text in generate_texts(node_count, edges):
        (path := directory / f"graph.{extension}").write_text(text)
        yield path
    with zipfile.ZipFile(path := directory / "graph.csv.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(directory / "graph.csv", "graph.csv")
    yield path
    (path := directory / "graph.csv.zst").write_bytes(zstandard.compress((directory / "graph.csv").read_bytes()))
    yield path
    with xlsxwriter.Workbook(path := directory / "graph.xlsx", {"constant_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        for row, cells in enumerate([("source", "target"), *edges]):
            sheet.write_row(row, 0, cells)
    yield path


def measure_read(program: str, path: Path) -> str:
    """Returns the CPU seconds and the peak megabytes of reading `path`, as two cells of a table."""
    result = subprocess.run(["time", "-f", "%U %S %M", program, path], capture_output=True, text=True, check=True)
    user_seconds, system_seconds, kibibytes = map(float, result.stderr.split())
    return f"{user_seconds + system_seconds:.2f} | {kibibytes * 1024 / 1e6:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("--edges", type=int, default=100_000, help="the smaller number of edges")
    args = parser.parse_args()
    random.seed(0)
    results: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as directory:
        for edge_count in (args.edges, 10 * args.edges):
            for path in write_files(Path(directory), edge_count):
                results.setdefault(path.name, []).append(measure_read(args.program, path))
    for name, cells in results.items():
        print(f"| `{name}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
