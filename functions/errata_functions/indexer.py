"""The function that SQS feeds. Any other event, such as the schedule's, runs the sweep."""

import json
import time
from collections.abc import Callable
from typing import Any

from aws_lambda_powertools.utilities.batch import BatchProcessor, EventType, process_partial_response
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord

from errata.ports import Ports
from errata.ports.search import EntryRef
from errata.telemetry import reporting
from errata.workflows.jobs import run_jobs, sweep
from errata_functions.runtime import lambda_ports, publish_metrics

# A rebuild's walk stops after this long, well inside the function's timeout, and the sweep resumes it.
_WALK_SECONDS = 15


class Indexer:
    def __init__(self, ports: Callable[[], Ports] = lambda_ports) -> None:
        self._ports = ports

    def using(self, ports: Ports) -> "Indexer":
        return Indexer(lambda: ports)

    def __call__(self, event: dict[str, Any], context: Any) -> dict[str, Any]:
        with reporting() as report:
            try:
                if "Records" in event:
                    return self._process(event, context)
                sweep(self._ports())
                return {}
            finally:
                publish_metrics(self._ports().settings, report)

    def _process(self, event: dict[str, Any], context: Any) -> dict[str, Any]:
        # The whole batch goes to the index in one request; Powertools then reports each message's outcome.
        refs = [ref for record in event["Records"] if (ref := _ref(record["body"]))]
        failures = run_jobs(self._ports(), refs, time.monotonic() + _WALK_SECONDS)

        def outcome(record: SQSRecord) -> None:
            if (ref := _ref(record.body)) is None:
                raise ValueError("the message does not name an entry")
            if ref in failures:
                raise failures[ref]

        processor = BatchProcessor(EventType.SQS, raise_on_entire_batch_failure=False)
        return dict(process_partial_response(event, outcome, processor, context))


def _ref(body: str) -> EntryRef | None:
    try:
        ref = EntryRef(**json.loads(body))
    except (ValueError, TypeError, RecursionError):
        return None
    return ref if all(isinstance(part, str) and part.isascii() and 0 < len(part) <= 200 for part in ref) else None


handler = Indexer()
