"""Counters on DynamoDB: one small row each, in the store's table."""

import hashlib
import secrets
from collections.abc import Sequence

from errata.adapters.aws.table import LIVE, ConditionFailed, Row, Table, integer, is_live, number, row_key
from errata.ports import Clock
from errata.ports.store import Counter, CounterKey

_FORMAT = 1
_RANKS_INDEX = "ranks"
_VALUE = "n_"  # prefixes each value's attribute, as ADD works only on top-level ones


class DynamoCounters:
    def __init__(self, table: Table, clock: Clock) -> None:
        self._table = table
        self._clock = clock

    def add(self, increments: Sequence[Counter]) -> list[Counter]:
        return self._table.at_once(self._add, increments)

    def get_many(self, keys: Sequence[CounterKey]) -> dict[CounterKey, Counter]:
        rows = self._table.read([_row_key(key) for key in dict.fromkeys(keys)])
        return {counter.key: counter for counter in self._live(rows)}

    def top(self, board: str, limit: int) -> list[Counter]:
        request: Row = {
            "KeyConditionExpression": "ranked_on = :board",
            "ExpressionAttributeValues": {":board": {"S": board}},
        }
        found: list[Counter] = []
        while len(found) < limit:
            reply = self._table.call("query", IndexName=_RANKS_INDEX, ScanIndexForward=False, Limit=limit, **request)
            found += self._live(self._table.read([{"pk": row["pk"], "sk": row["sk"]} for row in reply["Items"]]))
            if "LastEvaluatedKey" not in reply:
                break
            request["ExclusiveStartKey"] = reply["LastEvaluatedKey"]
        distinct = {counter.key: counter for counter in found}.values()
        return sorted(distinct, key=lambda counter: -counter.values.get("count", 0))[:limit]

    def drop(self, keys: Sequence[CounterKey]) -> None:
        self._table.at_once(lambda key: self._table.call("delete_item", Key=_row_key(key)), keys)

    def put(self, counters: Sequence[Counter]) -> None:
        self._table.at_once(lambda counter: self._table.call("put_item", Item=_row(counter)), counters)

    def scan(self, *, after: str | None = None, limit: int = 100) -> tuple[list[Counter], str | None]:
        rows, resume = self._table.scan("board", after, limit)
        return self._live(rows), resume

    def _add(self, increment: Counter) -> Counter:
        # ADD is not idempotent. The row remembers its last writer, so a repeat of a try that landed is refused.
        writer = {"S": secrets.token_urlsafe(8)}
        while True:
            now = number(self._clock())
            try:
                return _counter(self._table.call("update_item", **_update(increment, writer, now))["Attributes"])
            except ConditionFailed as failure:
                if failure.found.get("last_writer") == writer:
                    return _counter(failure.found)
            try:
                # The row has expired but is still there: start again from nothing, unless another writer just did.
                self._table.call(
                    "delete_item",
                    Key=_row_key(increment.key),
                    ConditionExpression="expires_at <= :now",
                    ExpressionAttributeValues={":now": now},
                )
            except ConditionFailed:
                continue

    def _live(self, rows: Sequence[Row]) -> list[Counter]:
        now = self._clock()
        return [_counter(row) for row in rows if is_live(row, now)]


def _update(increment: Counter, writer: Row, now: Row) -> Row:
    attributes = list((_attributes(increment) | {"last_writer": writer}).items())
    added = [f"#{n} :{n}" for n, (name, _) in enumerate(attributes) if name.startswith(_VALUE)]
    replaced = [f"#{n} = :{n}" for n, (name, _) in enumerate(attributes) if not name.startswith(_VALUE)]
    return {
        "Key": _row_key(increment.key),
        "UpdateExpression": f"SET {', '.join(replaced)}" + (f" ADD {', '.join(added)}" if added else ""),
        "ConditionExpression": f"{LIVE} AND (attribute_not_exists(last_writer) OR last_writer <> :writer)",
        "ExpressionAttributeNames": {f"#{n}": name for n, (name, _) in enumerate(attributes)},
        "ExpressionAttributeValues": {f":{n}": value for n, (_, value) in enumerate(attributes)}
        | {":now": now, ":writer": writer},
        "ReturnValues": "ALL_NEW",
        "ReturnValuesOnConditionCheckFailure": "ALL_OLD",
    }


def _row_key(key: CounterKey) -> Row:
    # Hashed, because a name can be longer than a key may be.
    return row_key("#counter#" + hashlib.sha256("\0".join(key).encode()).hexdigest()[:40], "-")


def _row(counter: Counter) -> Row:
    return _row_key(counter.key) | _attributes(counter)


def _attributes(counter: Counter) -> Row:
    row = {"format": number(_FORMAT), "board": {"S": counter.key.board}, "name": {"S": counter.key.name}}
    row |= {_VALUE + name: number(value) for name, value in counter.values.items()}
    if counter.stamp is not None:
        row["stamp"] = number(counter.stamp)
    if counter.expires_at is not None:
        row["expires_at"] = number(counter.expires_at)
    if counter.ranked:
        row["ranked_on"] = {"S": counter.key.board}
    return row


def _counter(row: Row) -> Counter:
    return Counter(
        key=CounterKey(row["board"]["S"], row["name"]["S"]),
        values={name.removeprefix(_VALUE): int(value["N"]) for name, value in row.items() if name.startswith(_VALUE)},
        stamp=integer(row, "stamp"),
        expires_at=integer(row, "expires_at"),
        ranked="ranked_on" in row,
    )
