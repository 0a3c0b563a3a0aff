"""From 10,000 to 100,000 corrections: time and recall of each index, and the laptop server's memory.

    python -m benchmarks.scale [FOLDER]

OpenSearch is measured if ERRATA_TEST_OPENSEARCH_URL names a node. A FOLDER keeps the filled data for the next run.
Both sizes are asked in turn, so a busy machine slows them alike.
"""

import os
import re
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import workload
from benchmarks.workload import PARAPHRASES, STORED, percentiles, timed
from errata.adapters.aws.index import OpenSearchIndex, connect
from errata.language.normalise import question_id
from errata.ports.models import Vector
from errata.ports.search import EntryRef, Index, IndexEntry, Part, Shelf
from tests.support import opensearch
from tests.support.server import Server

SMALL, LARGE = 10_000, 100_000
SHELF = Shelf("default", "correction")
K, JUDGED = 60, 5  # as a lookup asks, and how many of them the matcher sees


def compare(name: str, calls: Mapping[int, Callable[[Any], Any]], inputs: Sequence[Any], note: str = "") -> None:
    times = np.array([[timed(call, each)[0] for call in calls.values()] for each in inputs])
    small, large = (percentiles(column)[0] for column in times.T)
    print(f"| {name} | {small:.2f} | {large:.2f} | {large / small:.2f} | {note} |", flush=True)


def compare_indexes(name: str, indexes: Mapping[int, Index], texts: Sequence[str], stored: Vector) -> None:
    asked, found = workload.vectors(PARAPHRASES), 0
    for vector in asked:
        exact = {question_id(texts[number]) for number in np.argpartition(-(stored @ vector), JUDGED)[:JUDGED]}
        found += len(exact & {hit.id for hit in indexes[LARGE].nearest(SHELF, vector, K)[:JUDGED]})
    calls = {size: lambda vector, index=index: index.nearest(SHELF, vector, K) for size, index in indexes.items()}
    for vector in stored[-1_500:]:  # a new JVM gets faster over its first thousands of queries
        for call in calls.values():
            call(vector)
    compare(name, calls, [*asked] * 3, f"finds {found / JUDGED / len(asked):.1%} of the exact top {JUDGED}")


def on_a_laptop(folder: Path, texts: Sequence[str], stored: Vector) -> None:
    for size in (SMALL, LARGE):
        if not (done := folder / str(size) / "filled").exists():
            workload.fill(folder / str(size) / "data", texts[:size])
            done.touch()
    with ExitStack() as stack:
        ports = {n: stack.enter_context(closing(workload.laptop(folder / str(n) / "data"))) for n in (SMALL, LARGE)}
        compare_indexes("k-NN, laptop", {size: each.index for size, each in ports.items()}, texts, stored)
    (folder / "no-docs").mkdir(exist_ok=True)
    with ExitStack() as stack:
        servers, calls, seconds = {}, {}, {}
        for size in (SMALL, LARGE):
            servers[size] = server = Server(folder / str(size), ["--docs", folder / "no-docs"], {})
            seconds[size] = timed(server.start)[0] / 1000
            stack.callback(server.stop)
            calls[size] = lambda text, server=server: server.call("POST", "/lookup", {"question": text})
        compare("hash hit over HTTP, laptop", calls, STORED * 5)
        compare("lookup by meaning over HTTP, laptop", calls, PARAPHRASES)
        for text in texts[-2_500:]:  # fills the embedding cache, which is part of the memory
            calls[LARGE](f"{text}, please")
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{servers[LARGE].process.pid}/status").read_text())
        print(f"\nThe server at {LARGE}: peak memory {int(peak[1]) / 1024:.0f} MB, started in {seconds[LARGE]:.1f} s\n")


def on_opensearch(url: str, texts: Sequence[str], stored: Vector) -> None:
    with ExitStack() as stack:
        indexes = {}
        for size in (SMALL, LARGE):
            prefix = f"bench-{uuid.uuid4().hex[:8]}"
            stack.callback(opensearch.wipe, prefix)
            indexes[size] = index = OpenSearchIndex(connect(url, signed=False), prefix, "granite", 384, time.time)
            index.ensure()
            for start in range(0, size, 500):
                refs = {n: EntryRef(*SHELF[:2], question_id(texts[n])) for n in range(start, start + 500)}
                if index.replace([IndexEntry(ref, 1, [Part("0", stored[n])]) for n, ref in refs.items()]):
                    raise SystemExit("OpenSearch refused some entries")
        compare_indexes("k-NN, OpenSearch", indexes, texts, stored)


def main(folder: Path) -> None:
    texts = workload.questions(LARGE)
    stored = workload.vectors(texts)
    print(f"| Measure | p50 at {SMALL}, ms | p50 at {LARGE}, ms | Growth | |\n|---|---|---|---|---|")
    if url := os.environ.get("ERRATA_TEST_OPENSEARCH_URL"):
        on_opensearch(url, texts, stored)
    on_a_laptop(folder, texts, stored)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
