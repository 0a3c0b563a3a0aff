"""The store on DynamoDB."""

import zlib
from collections.abc import Sequence

from errata.adapters.aws.table import LIVE, ConditionFailed, Contended, Row, Table, integer, is_live, number, row_key
from errata.errors import Unavailable
from errata.ports import Clock
from errata.ports.store import ABSENT, MAX_WRITES, Check, Delete, Item, Key, Listing, Page, Put, Stale, Write

_LISTINGS_INDEX = "listings"
_PLAIN_BYTES = 1024  # writes are billed by the kilobyte, so a longer body is compressed


class DynamoStore:
    def __init__(self, table: Table, clock: Clock) -> None:
        self._table = table
        self._clock = clock

    def get_many(self, keys: Sequence[Key]) -> dict[Key, Item]:
        rows = self._table.read([row_key(*key) for key in dict.fromkeys(keys)])
        return {item.key: item for item in self._live(rows)}

    def commit(self, writes: Sequence[Write], *, durable: bool = True) -> None:
        if len(writes) > MAX_WRITES or len({write.key for write in writes}) < len(writes):
            raise ValueError(f"A commit takes at most {MAX_WRITES} writes, one a key.")
        try:
            if len(writes) == 1 and not isinstance(writes[0], Check):
                self._write_alone(writes[0])
            elif writes:
                self._table.transact([self._action(write) for write in writes])
        except (ConditionFailed, Contended) as error:
            raise Stale from error

    def query(
        self, partition: str, *, prefix: str = "", after: str | None = None, limit: int = 100, reverse: bool = False
    ) -> Page:
        request: Row = {"KeyConditionExpression": "pk = :pk", "ExpressionAttributeValues": {":pk": {"S": partition}}}
        if prefix:
            request["KeyConditionExpression"] += " AND begins_with(sk, :prefix)"
            request["ExpressionAttributeValues"][":prefix"] = {"S": prefix}
        if after:
            request["ExclusiveStartKey"] = row_key(partition, after)
        rows, resume = self._page("sk", limit, ConsistentRead=True, ScanIndexForward=not reverse, **request)
        return Page(self._live(rows), resume)

    def count(self, partition: str) -> int:
        request: Row = {
            "KeyConditionExpression": "pk = :pk",
            "FilterExpression": LIVE,
            "ExpressionAttributeValues": {":pk": {"S": partition}, ":now": number(self._clock())},
        }
        total = 0
        while True:
            reply = self._table.call("query", Select="COUNT", ConsistentRead=True, **request)
            total += int(reply["Count"])
            if "LastEvaluatedKey" not in reply:
                return total
            request["ExclusiveStartKey"] = reply["LastEvaluatedKey"]

    def listed(self, name: str, *, after: str | None = None, limit: int = 100) -> Page:
        rows, resume = self._page(
            "list_order",
            limit,
            IndexName=_LISTINGS_INDEX,
            ScanIndexForward=False,
            KeyConditionExpression="list_name = :name" + (" AND list_order < :after" if after else ""),
            ExpressionAttributeValues={":name": {"S": name}} | ({":after": {"S": after}} if after else {}),
        )
        places = [(_key(row), _listing(row)) for row in rows]
        items = self.get_many([key for key, _ in places])
        return Page([items[key] for key, place in places if key in items and items[key].listing == place], resume)

    def scan(self, *, after: str | None = None, limit: int = 100) -> Page:
        rows, resume = self._table.scan("revision", after, limit)
        return Page(self._live(rows), resume)

    def has_room(self) -> bool:
        return True

    def purge_expired(self) -> None:
        """The table's time to live does this."""

    def _write_alone(self, write: Put | Delete) -> None:
        """Half the price of a transaction, but with no idempotency token."""
        request = self._request(write)
        if write.expect is not None:
            request["ReturnValuesOnConditionCheckFailure"] = "ALL_OLD"
        try:
            self._table.call("put_item" if isinstance(write, Put) else "delete_item", **request)
        except ConditionFailed as failure:
            if not failure.in_doubt:
                raise
            wanted = {"S": write.item.revision} if isinstance(write, Put) else None
            if failure.found.get("revision") != wanted:
                # Stale would promise that nothing was written, and the caller would apply its change again.
                raise Unavailable("DynamoDB did not say whether the write was made.", retry_after=1) from failure

    def _action(self, write: Write) -> Row:
        kind = {Put: "Put", Delete: "Delete", Check: "ConditionCheck"}[type(write)]
        return {kind: {"TableName": self._table.name, **self._request(write)}}

    def _request(self, write: Write) -> Row:
        request: Row = {"Item": _row(write.item)} if isinstance(write, Put) else {"Key": row_key(*write.key)}
        if write.expect is None:
            return request
        values = {":now": number(self._clock())}
        if write.expect == ABSENT:
            condition = "attribute_not_exists(pk) OR expires_at <= :now"
        else:
            condition = f"revision = :expected AND {LIVE}"
            values[":expected"] = {"S": write.expect}
        return request | {"ConditionExpression": condition, "ExpressionAttributeValues": values}

    def _page(self, order: str, limit: int, **request: object) -> tuple[list[Row], str | None]:
        # One row more than was asked for tells whether this is the last page.
        reply = self._table.call("query", Limit=limit + 1, **request)
        rows = reply["Items"][:limit]
        last = rows[-1] if len(reply["Items"]) > limit else reply.get("LastEvaluatedKey")
        return rows, last[order]["S"] if last else None

    def _live(self, rows: Sequence[Row]) -> list[Item]:
        now = self._clock()
        return [_item(row) for row in rows if is_live(row, now)]


def _row(item: Item) -> Row:
    encoded = item.body.encode()
    row = row_key(*item.key)
    row["revision"] = {"S": item.revision}
    row["body"] = {"S": item.body} if len(encoded) <= _PLAIN_BYTES else {"B": zlib.compress(encoded)}
    if item.expires_at is not None:
        row["expires_at"] = number(item.expires_at)
    if item.listing:
        row |= {"list_name": {"S": item.listing.name}, "list_order": {"S": item.listing.order}}
    return row


def _item(row: Row) -> Item:
    body = row["body"]["S"] if "S" in row["body"] else zlib.decompress(row["body"]["B"]).decode()
    return Item(_key(row), body, row["revision"]["S"], integer(row, "expires_at"), _listing(row))


def _key(row: Row) -> Key:
    return Key(row["pk"]["S"], row["sk"]["S"])


def _listing(row: Row) -> Listing | None:
    return Listing(row["list_name"]["S"], row["list_order"]["S"]) if "list_name" in row else None
