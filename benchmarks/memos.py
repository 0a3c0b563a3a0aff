"""Recall of memos: how often it is right, how long it takes among 10,000, and the room that 100 take.

    python -m benchmarks.memos [--set FILE] [quality] [size] [speed]

With ERRATA_TEST_OPENSEARCH_URL, each is also measured with OpenSearch as the index. The store is SQLite either way.
If FILE has a neighbour FILE-phrases.json, each is also measured with search phrases: a server on loopback
replays those replies in the chat model's place.
"""

import argparse
import json
import logging
import os
import random
import re
import sqlite3
import tempfile
import time
import uuid
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from benchmarks.workload import new_granite, percentiles, timed
from errata.adapters.aws.index import OpenSearchIndex, connect
from errata.errors import Unavailable
from errata.memos.content import defused, extract
from errata.memos.parts import parts_of
from errata.ports.search import EntryRef, IndexEntry
from errata.ports.store import Put
from errata.records.memos import KIND, Memo
from errata.storage.reader import encode
from tests.support import opensearch
from tests.support.app import App
from tests.support.upstream import Upstream

SETS = Path(__file__).parent / "sets"
MANY, FEW = 10_000, 100
OTHERS = ("%#answer#%", "%#votes#%", "%#cache#%")


class Setup(NamedTuple):
    engine: str
    phrases: dict[str, list[str]]  # by prompt; none with the setting off

    def __str__(self):
        return f"{self.engine}, with phrases" if self.phrases else self.engine


def replaying(phrases):
    replies, upstream = {defused(prompt): "\n".join(lines) for prompt, lines in phrases.items()}, Upstream()
    upstream.default = lambda request: replies[re.search("<prompt>(.*)</prompt>", request.question, re.DOTALL)[1]]
    return upstream


@contextmanager
def deployment(setup):
    """The app, its folder, and the prefix of its OpenSearch index."""
    with ExitStack() as stack:
        folder, prefix = Path(stack.enter_context(tempfile.TemporaryDirectory())), f"bench-{uuid.uuid4().hex[:8]}"
        settings = {"data_dir": folder, "cache_enabled": False}
        if setup.phrases:
            upstream = replaying(setup.phrases)
            stack.callback(upstream.stop)
            settings |= upstream.settings | {"memo_phrases": True}
        app = stack.enter_context(closing(App(settings)))
        vars(app.ports)["local_embedder"] = granite = new_granite()
        if setup.engine == "OpenSearch":
            stack.callback(opensearch.wipe, prefix)
            client = connect(opensearch.node_url(), signed=False)
            vars(app.ports)["index"] = OpenSearchIndex(client, prefix, granite.name, granite.dimension, time.time)
        yield app, folder, prefix


def up_vote(app, rows):
    """Through the API and the indexer. Returns the set's id for each memo's."""
    ids = {}
    for row in rows:
        answer = app.admin.record(row["prompt"], row["answer"], shared=True)
        ids[app.admin.vote(answer, "up")["memo_id"]] = row["id"]
        app.drain()
    assert app.admin.stats()["index_backlog"] == 0
    assert not any(memo["error"] for memo in app.admin.items("/api/memos"))
    return ids


def recall(app, text, degraded=()):
    reply = app.admin.post("/api/memos/recall", {"query": text})
    assert reply["degraded"] == list(degraded), reply
    return next((memo["id"] for memo in reply["items"]), None)


class NoEmbedder:
    def embed(self, text):
        raise Unavailable("Turned off for the benchmark.")


def quality(setup, labelled):
    with deployment(setup) as (app, _, _):
        ids = up_vote(app, labelled["memos"])
        print(f"{setup}: {len(ids.keys() - {None})} memos made of {len(labelled['memos'])} answers")
        if setup.engine == "Laptop":
            other_floors(app, ids, labelled["queries"])
        for name, degraded in (("hybrid", []), ("embedder down", ["embedder"])):
            if degraded:
                vars(app.ports)["embedder"] = NoEmbedder()
            found = [(row["expect"], recall(app, row["text"], degraded)) for row in labelled["queries"]]
            related = [(expected, id) for expected, id in found if expected]
            print(
                f"  {name}: right memo first {share([bool(id) and ids[id] == expected for expected, id in related])},",
                f"none returned {share([not id for _, id in related])};",
                f"a memo for an unrelated query {share([bool(id) for expected, id in found if not expected])}",
            )


def other_floors(app, ids, queries):
    app.restart(memo_threshold=0)
    best = [(row["expect"], app.admin.post("/api/memos/recall", {"query": row["text"]})["items"][0]) for row in queries]
    app.restart(memo_threshold=None)
    for floor in (0, 0.35, 0.4, 0.47):
        right = [memo["score"] >= floor and ids[memo["id"]] == expected for expected, memo in best if expected]
        unrelated = [memo["score"] >= floor for expected, memo in best if not expected]
        print(f"  with a floor of {floor}: right memo first {share(right)}; for an unrelated query {share(unrelated)}")


def share(outcomes):
    return f"{sum(outcomes)}/{len(outcomes)} ({sum(outcomes) / len(outcomes):.1%})"


def size(setup, labelled):
    with deployment(setup) as (app, folder, prefix):
        made = len(up_vote(app, labelled["memos"][:FEW]).keys() - {None})
        app.close()
        app.ports = None
        store = (folder / "errata.sqlite").stat().st_size
        with closing(sqlite3.connect(folder / "errata.sqlite")) as database:
            # What remains is the memos, their holds and their links.
            database.execute("DELETE FROM items WHERE partition LIKE ? OR partition LIKE ? OR partition LIKE ?", OTHERS)
            database.commit()
            database.execute("VACUUM")
        own = (folder / "errata.sqlite").stat().st_size
        if setup.engine == "OpenSearch":
            opensearch.request("POST", f"/{prefix}-*/_flush")
            index = opensearch.request("GET", f"/{prefix}-*/_stats/store")[1]["_all"]["primaries"]["store"]
            index = index["size_in_bytes"]
        else:
            index = sum(file.stat().st_size for file in (folder / "index").rglob("*") if file.is_file())
        print(
            f"{setup}: {made} memos take {own + index:,} bytes ({own:,} in the store, {index:,} in the index);",
            f"{store + index:,} with the answers and votes that made them",
        )


def fill(app, rows, phrases):
    """Each memo joins one row's prompt and reasoning to another's code, so few texts need embedding."""
    works = [extract(row["answer"]) for row in rows]
    pairs = random.Random(1).sample([(a, b) for a in range(len(rows)) for b in range(len(rows))], MANY)
    app.ports.index.ensure()
    for start in tqdm(range(0, MANY, 100), desc="storing", unit=" hundred", leave=False, disable=None):
        memos = [
            Memo(
                space="default",
                id=f"{a}-{b}",
                life=f"{a}-{b}",
                prompt=rows[a]["prompt"],
                elements=[each for each in works[a] if each.kind in ("reasoning", "text")]
                + [each for each in works[b] if each.kind not in ("reasoning", "text")],
                phrases=phrases.get(rows[a]["prompt"], []),
                origin="model",
                question_ids=[f"{a}-{b}"],
                status="completed",
                created_by="admin",
                created_at=time.time(),
            )
            for a, b in pairs[start : start + 100]
        ]
        app.ports.store.commit([Put(encode(memo)) for memo in memos], durable=False)
        embed = app.ports.embedder.embed
        assert not app.ports.index.replace(
            [IndexEntry(EntryRef("default", KIND, memo.id), 1, parts_of(memo, embed)) for memo in memos]
        )


def speed(setup, labelled):
    tuning = json.loads((SETS / "memos-dev.json").read_text())
    with deployment(setup) as (app, _, _):
        fill(app, labelled["memos"] + tuning["memos"], setup.phrases)
        for row in tuning["queries"] * (6 if setup.engine == "OpenSearch" else 1):  # a JVM is slow until it is warm
            recall(app, f"{row['text']}, please")
        # Each query is asked once, so its embedding is in the time.
        p50, p95 = percentiles([timed(recall, app, row["text"])[0] for row in labelled["queries"]])
        load = f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
        print(f"{setup}: among {MANY:,} memos p50 {p50:.1f} ms, p95 {p95:.1f} ms ({load})")


def main():
    logging.disable(logging.WARNING)  # each search without the embedder would log it
    measures = {"quality": quality, "size": size, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--set", type=Path, default=SETS / "memos.json")
    parser.add_argument("measures", nargs="*", default=list(measures))
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - measures.keys():
        parser.error(f"no such measure: {', '.join(unknown)}")
    labelled = json.loads(arguments.set.read_text())
    variants, recorded = [{}], arguments.set.with_stem(f"{arguments.set.stem}-phrases")
    if recorded.exists():
        by_id = json.loads(recorded.read_text())["phrases"]
        variants.append({row["prompt"]: by_id[row["id"]] for row in labelled["memos"]})
    for name in arguments.measures:
        for engine in ["Laptop", "OpenSearch"][: 2 if os.environ.get("ERRATA_TEST_OPENSEARCH_URL") else 1]:
            for phrases in variants:
                measures[name](Setup(engine, phrases), labelled)


if __name__ == "__main__":
    main()
