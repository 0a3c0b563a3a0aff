"""Ways in which AWS fails and moto does not, for `AwsServer.inject`."""

import math
import threading
from contextlib import contextmanager

from tests.support.aws_server import error

ALWAYS = math.inf


def throttle(call, forward):
    if call.operation == "TransactWriteItems":
        return _cancelled(call, "ThrottlingError")
    return error("ProvisionedThroughputExceededException" if call.service == "dynamodb" else "ThrottlingException")


def conflict(call, forward):
    if call.operation == "TransactWriteItems":
        return _cancelled(call, "TransactionConflict")
    return error("TransactionConflictException")


def crash(call, forward):
    return error("InternalServerError", 500)


def hang_up(call, forward):
    return None


def lose_the_reply(call, forward):
    forward()


def read_only_one_key(call, forward):
    ((table, request),) = call.body["RequestItems"].items()
    first, *others = request["Keys"]
    status, reply = forward({"RequestItems": {table: request | {"Keys": [first]}}})
    return status, reply | {"UnprocessedKeys": {table: request | {"Keys": others}} if others else {}}


def read_no_key(call, forward):
    return 200, {"Responses": {}, "UnprocessedKeys": call.body["RequestItems"]}


def refuse_the_first_message(call, forward):
    first, *others = call.body["Entries"]
    _, reply = forward(call.body | {"Entries": others}) if others else (200, {"Successful": []})
    return 200, reply | {"Failed": [{"Id": first["Id"], "Code": "InternalError", "SenderFault": False}]}


def refuse_the_last_document(call, forward):
    _, reply = forward(call.body[:-2]) if call.body[:-2] else (200, {"items": []})
    (action,) = call.body[-2]
    refusal = {action: {"status": 429, "error": {"type": "rejected_execution_exception"}}}
    return 200, {"errors": True, "items": [*reply["items"], refusal]}


@contextmanager
def silence(server, operations):
    """Calls get no answer while the block runs, so the client's timeout has to end them."""
    over = threading.Event()

    def wait(call, forward):
        over.wait(120)

    try:
        yield server.inject(operations, wait, ALWAYS)
    finally:
        server.heal()
        over.set()


def _cancelled(call, code):
    reasons = [{"Code": code}] + [{"Code": "None"}] * (len(call.body["TransactItems"]) - 1)
    return error("TransactionCanceledException", CancellationReasons=reasons)
