"""Calls to the DynamoDB table, with the retries that the store and the counters share.

botocore's own retries are off: they skip transaction conflicts, and hide whether an earlier try may have landed.
"""

import random
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from botocore.exceptions import ClientError, HTTPClientError
from botocore.exceptions import ConnectionError as NotConnected

from errata.adapters.aws.services import AWS_ERRORS, CONNECTIONS, error_code, unavailable
from errata.errors import Unavailable

Row = dict[str, Any]  # attributes in DynamoDB's typed JSON
T = TypeVar("T")
R = TypeVar("R")

LIVE = "(attribute_not_exists(expires_at) OR expires_at > :now)"

_ATTEMPTS = 7
_PATIENCE_SECONDS = 5
_BATCH_KEYS = 100
_CONDITION = {"ConditionalCheckFailedException", "ConditionalCheckFailed"}
_CONFLICT = {"TransactionConflictException", "TransactionConflict"}
_THROTTLED = {
    "ProvisionedThroughputExceededException",
    "ProvisionedThroughputExceeded",
    "RequestLimitExceeded",
    "ThrottlingException",
    "ThrottlingError",
}


class ConditionFailed(Exception):
    def __init__(self, found: Row, *, in_doubt: bool) -> None:
        self.found = found
        self.in_doubt = in_doubt  # an earlier try got no answer, so it may be what made the condition fail


class Contended(Unavailable):
    """Transactions kept getting in the way. Nothing was written."""


class Table:
    def __init__(self, client: Any, name: str) -> None:
        self.name = name
        self._client = client
        self._pool = ThreadPoolExecutor(CONNECTIONS, thread_name_prefix="dynamodb")

    def call(self, operation: str, **request: Any) -> Row:
        return self._retrying(lambda: getattr(self._client, operation)(TableName=self.name, **request))

    def transact(self, actions: Sequence[Row]) -> None:
        token = str(uuid.uuid4())

        def send() -> Any:
            nonlocal token
            try:
                return self._client.transact_write_items(TransactItems=actions, ClientRequestToken=token)
            except ClientError as error:
                # A token makes the repeat of an unanswered try harmless. A cancelled one has had its answer.
                if error_code(error) == "TransactionCanceledException":
                    token = str(uuid.uuid4())
                raise

        self._retrying(send)

    def read(self, keys: Sequence[Row]) -> list[Row]:
        """Strongly consistent; the keys must differ."""
        batches = [keys[start : start + _BATCH_KEYS] for start in range(0, len(keys), _BATCH_KEYS)]
        return [row for rows in self.at_once(self._read_batch, batches) for row in rows]

    def scan(self, having: str, after: str | None, limit: int) -> tuple[list[Row], str | None]:
        """One page of the rows that have this attribute, and where to resume."""
        request: Row = {"FilterExpression": f"attribute_exists({having})", "Limit": limit, "ConsistentRead": True}
        if after is not None:
            length, _, joined = after.partition(":")
            request["ExclusiveStartKey"] = row_key(joined[: int(length)], joined[int(length) :])
        reply = self.call("scan", **request)
        if last := reply.get("LastEvaluatedKey"):
            return reply["Items"], f"{len(last['pk']['S'])}:{last['pk']['S']}{last['sk']['S']}"
        return reply["Items"], None

    def at_once(self, call: Callable[[T], R], values: Sequence[T]) -> list[R]:
        if len(values) < 2:
            return [call(value) for value in values]
        futures = [self._pool.submit(call, value) for value in values]
        for future in futures:
            future.exception()  # let all finish before any raises: Lambda freezes threads on return
        return [future.result() for future in futures]

    def _read_batch(self, keys: Sequence[Row]) -> list[Row]:
        rows: list[Row] = []
        waiting = {self.name: {"Keys": keys, "ConsistentRead": True}}

        def send() -> Any:
            return self._client.batch_get_item(RequestItems=waiting)

        for _ in _tries():
            # An answer that stops at 16 MB, or at a busy partition, returns the remaining keys.
            reply = self._retrying(send)
            rows += reply["Responses"].get(self.name, [])
            if not (waiting := reply.get("UnprocessedKeys", {})):
                return rows
        raise Unavailable("DynamoDB kept leaving keys unread.", retry_after=1)

    def _retrying(self, send: Callable[[], Row]) -> Row:
        in_doubt = False
        for _ in _tries():
            try:
                return send()
            except AWS_ERRORS as error:
                failure, causes = error, _causes(error)
            if causes & _CONDITION:
                raise ConditionFailed(failure.response.get("Item", {}), in_doubt=in_doubt)
            if _may_have_landed(failure):
                in_doubt = True
            elif not (causes <= _CONFLICT | _THROTTLED or isinstance(failure, NotConnected)):
                break
        if causes <= _CONFLICT and not in_doubt:
            raise Contended("DynamoDB is busy with this item.", retry_after=1) from failure
        raise unavailable("DynamoDB", failure) from failure


def row_key(partition: str, sort: str) -> Row:
    return {"pk": {"S": partition}, "sk": {"S": sort}}


def number(value: float) -> Row:
    return {"N": str(int(value))}


def integer(row: Row, name: str) -> int | None:
    return int(row[name]["N"]) if name in row else None


def is_live(row: Row, now: float) -> bool:
    """DynamoDB deletes expired rows days late."""
    expires_at = integer(row, "expires_at")
    return expires_at is None or now < expires_at


def _tries() -> Iterator[None]:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    yield
    for retry in range(_ATTEMPTS - 1):
        time.sleep(random.uniform(0, 0.02 * 2**retry))
        if time.monotonic() > deadline:
            return
        yield


def _causes(error: Any) -> set[str]:
    reasons = error.response.get("CancellationReasons", []) if isinstance(error, ClientError) else []
    return {reason.get("Code", "None") for reason in reasons} - {"None"} or {error_code(error)}


def _may_have_landed(error: Any) -> bool:
    if isinstance(error, ClientError):
        status: int = error.response["ResponseMetadata"]["HTTPStatusCode"]
        return status >= 500 or error_code(error) == "TransactionInProgressException"
    return isinstance(error, HTTPClientError)
