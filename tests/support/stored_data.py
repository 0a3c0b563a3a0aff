"""Freezes what a release stores, so that later releases can prove that they open it.

    python -m tests.support.stored_data tests/fixtures/format-N     (needs ERRATA_TEST_OPENSEARCH_URL)

Run it once for each new format, and never over an existing folder.
"""

import base64
import gzip
import json
import sys
import tempfile
from pathlib import Path

from tests.support.app import App
from tests.support.aws import aws_client, fresh_backend

LISTS = ["/api/corrections", "/api/review", "/api/review/down-voted", "/cache/entries", "/api/memos", "/api/keys"]
SPACE = "shop"
QUESTION = "How do I reset a router to factory settings?"
PARAPHRASE = "How can I reset a router to the factory settings?"
CACHED = "What is a subnet mask?"
WAITING = "What does DNS stand for?"
MEMO = "Total revenue by month"


def populate(app):
    """One of every kind of record. Returns what a caller would have kept."""
    admin, own = app.admin_in(SPACE), app.app_client(SPACE)
    admin.correct(QUESTION, "Unplug it.", wrong_answer="Call us.", wrong_answer_sources=["old.md#1"], tags=["réseau"])
    made = admin.correct(
        QUESTION, "Hold reset.", question_variants=["Is 5 mW of -F “OK”?"], correct_answer_source="a.md"
    )
    admin.patch(f"/api/corrections/{made['id']}", {"counter_examples": ["How do I reset a modem to factory settings?"]})
    admin.correct("Is there a long answer?", "Long enough to be stored compressed. " * 1_000)
    own.correct("Who pays for shipping?", "We do.", user="u1")
    cached = own.record(CACHED, "A bit mask.", sources=["net.md#2"], shared=True)
    work = "<reasoning>Sum the orders.</reasoning><sql>SELECT month, sum(total) FROM orders GROUP BY 1</sql>"
    admin.vote(admin.record(MEMO, work, shared=True), "up")
    app.drain()
    own.vote(cached, "down", user="u1", comment="Too short")
    own.vote(own.lookup(PARAPHRASE), "up", user="u1")
    admin.post("/api/sources/invalidate", {"source": "a.md"})
    app.drain()
    own.record(WAITING, "Domain Name System.", shared=True)

    correction, entry = f"/api/corrections/{made['id']}", f"/cache/entries/{cached['cache_entry_id']}"
    paths = [*LISTS, f"{correction}/history", f"{correction}/feedback", f"{entry}/feedback"]
    return {
        "time": app.clock(),
        "key": own.token,
        "cached": cached,
        "lists": {path: admin.items(path) for path in paths},
        "totals": admin.stats()["totals"],
    }


def freeze(folder, backend, scratch, aws):
    app = App({"data_dir": scratch, "moderation": "review"}, aws)
    kept = populate(app)
    app.close()
    if aws:
        pages = aws_client("dynamodb").get_paginator("scan").paginate(TableName=aws.settings["table"])
        rows = [row for page in pages for row in page["Items"]]
        data = json.dumps(rows, default=lambda binary: base64.b64encode(binary).decode()).encode()
    else:
        data = (scratch / "errata.sqlite").read_bytes()
    (folder / f"{backend}.data.gz").write_bytes(gzip.compress(data, mtime=0))
    (folder / f"{backend}.json").write_text(json.dumps(kept, ensure_ascii=False, indent=1) + "\n")


def thaw(folder, app):
    """Put the frozen data under an app that has stored nothing yet, at the time it was frozen."""
    backend = "aws" if app.aws else "local"
    data = gzip.decompress((folder / f"{backend}.data.gz").read_bytes())
    app.close()
    if app.aws:
        for row in json.loads(
            data, object_hook=lambda value: {"B": base64.b64decode(value["B"])} if "B" in value else value
        ):
            aws_client("dynamodb").put_item(TableName=app.settings["table"], Item=row)
    else:
        app.settings["data_dir"].mkdir(exist_ok=True)
        (app.settings["data_dir"] / "errata.sqlite").write_bytes(data)
    kept = json.loads((folder / f"{backend}.json").read_text())
    app.clock.advance(kept["time"] - app.clock())
    app.restart()
    return kept


if __name__ == "__main__":
    (target := Path(sys.argv[1])).mkdir(parents=True)
    with tempfile.TemporaryDirectory() as temporary, fresh_backend() as stack:
        freeze(target, "local", Path(temporary), None)
        freeze(target, "aws", Path(temporary), stack)
