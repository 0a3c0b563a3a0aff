"""Counts the round trips in sequence, and the DynamoDB units, of each kind of request on the AWS back end.

    ERRATA_TEST_OPENSEARCH_URL=http://127.0.0.1:9200 python -m benchmarks.round_trips

Every call is held up for a while, so that calls which overlap are seen to. Units follow DynamoDB's billing rules,
applied to the rows that were really sent and returned.
"""

import base64
import math
import time
from dataclasses import dataclass

from errata.recent import FRESH_SECONDS
from tests.support.app import App
from tests.support.aws import fresh_backend
from tests.support.aws_faults import ALWAYS
from tests.support.aws_server import Call
from tests.support.upstream import Upstream

LATENCY_SECONDS = 0.4
QUESTION, VARIANT = "How do I reset my password?", "I forgot my password"
ANSWER = "Open the sign-in page, choose the reset link, and follow the steps in the email that we send. " * 5


@dataclass
class Trip:
    call: Call
    reply: dict
    began: float
    ended: float


def trips_of(app, request):
    trips = []

    def delay(call, forward):
        began = time.monotonic()
        time.sleep(LATENCY_SECONDS)
        status, reply = forward()
        trips.append(Trip(call, reply, began, time.monotonic()))
        return status, reply

    app.clock.advance(FRESH_SECONDS + 1)  # the worst case: nothing that a process remembers briefly is fresh
    app.aws.server.inject("*", delay, ALWAYS)
    try:
        return request(), trips
    finally:
        app.aws.server.heal()


def in_sequence(trips):
    """The longest chain of calls of which each began after the one before had ended."""
    length, free_at = 0, 0.0
    for trip in sorted(trips, key=lambda trip: trip.ended):
        if trip.began >= free_at:
            length, free_at = length + 1, trip.ended
    return length


def row_bytes(row):
    def value_bytes(kind, value):
        return (
            len(base64.b64decode(value)) if kind == "B" else len(value) // 2 + 2 if kind == "N" else len(value.encode())
        )

    return sum(len(name) + value_bytes(*pair) for name, typed in row.items() for pair in typed.items())


def write_units(trip):
    def of(row, factor=1):
        # A listed row is written to its index too; a ranked one moves within its index, a delete and a put.
        return factor * max(1, math.ceil(row_bytes(row) / 1024)) + ("list_name" in row) + 2 * ("ranked_on" in row)

    match trip.call.operation:
        case "PutItem" | "DeleteItem":
            return of(trip.call.body.get("Item", {}))
        case "UpdateItem":
            return of(trip.reply.get("Attributes", {}))
        case "TransactWriteItems":
            return sum(of(a.get("Item", {}), 2) for item in trip.call.body["TransactItems"] for a in item.values())
    return 0


def read_units(trip):
    if trip.call.operation == "Query":
        return max(1, math.ceil(sum(map(row_bytes, trip.reply.get("Items", []))) / 4096))
    if trip.call.operation != "BatchGetItem":
        return 0
    asked = sum(len(table["Keys"]) for table in trip.call.body["RequestItems"].values())
    rows = [row for table in trip.reply["Responses"].values() for row in table]
    return asked - len(rows) + sum(math.ceil(row_bytes(row) / 4096) for row in rows)


def report(app, name, request, source=None):
    reply, trips = trips_of(app, request)
    if source and (reply["source"], reply["degraded"]) != (source, []):
        raise SystemExit(f"{name} did not happen: {reply}")
    figures = in_sequence(trips), len(trips), sum(map(read_units, trips)), sum(map(write_units, trips))
    print("|", " | ".join(map(str, (name, *figures))), "|", flush=True)
    return reply


def measure(app):
    visitor, keyed = app.visitor(), app.app_client()
    app.admin.correct(QUESTION, ANSWER, question_variants=[VARIANT])
    app.drain()
    for client in (visitor, keyed):
        client.lookup("How could I reset my password?")  # warm: secrets read, models loaded, connections open

    print("| Request | In sequence | Calls | Read units | Write units |\n|---|---|---|---|---|")
    for who, client in {"visitor": visitor, "app key": keyed}.items():
        for kind, question in {
            "hash hit": QUESTION,
            "hash hit on a variant": VARIANT,
            "hit by meaning": "How can I reset my password?",
        }.items():
            report(app, f"{kind}, {who}", lambda c=client, q=question: c.chat(q), "correction")
    report(app, "model answer, visitor", lambda: visitor.chat("What is a vector index?"), "model")
    report(app, "indexer, storing that answer", app.drain)
    for who, client in {"app key": keyed, "visitor": visitor}.items():
        cached = report(
            app, f"cached answer by hash, {who}", lambda c=client: c.chat("What is a vector index?"), "cache"
        )
        report(app, f"cached answer by meaning, {who}", lambda c=client: c.chat("What's a vector index?"), "cache")
    unseen = app.app_client()
    report(app, "hash hit on a variant, a key new to the process", lambda: unseen.chat(VARIANT), "correction")
    report(app, "down-vote, visitor", lambda: visitor.vote(cached, "down"))
    app.drain()
    report(app, "correction, admin", lambda: app.admin.correct("How do I delete my account?", ANSWER))
    report(app, "indexer, for that correction", app.drain)
    report(app, "idle sweep", lambda: app.indexer({}, None))


def main():
    upstream = Upstream()
    upstream.default = lambda request: ANSWER.replace("sign-in", "index")
    with fresh_backend() as backend:
        app = App({"matcher": "verified", "rate_limit_per_minute": 60, **upstream.settings}, backend)
        measure(app)
        app.close()
    upstream.stop()


if __name__ == "__main__":
    main()
