"""Does what SQS and the schedule do for a laptop, and watches the docs folder."""

import threading
from collections.abc import Callable
from functools import partial

from errata.ports.models import WatchedRetriever
from errata.telemetry import degradable
from errata.wiring import Wiring
from errata.workflows.sources import invalidate_changed_documents
from errata_functions import indexer

_BATCH = 50
_RETRY_SECONDS = 0.5
_SWEEP_SECONDS = 15
_DOCS_SECONDS = 2
_STOP_SECONDS = 1


def deliver_batch(ports: Wiring) -> int:
    """Hand the indexer the messages that are due; returns how many there were."""
    if not ports.laptop or not (messages := ports.laptop.queue.receive(_BATCH)):
        return 0
    records = [{"messageId": str(id), "body": body, "eventSource": "aws:sqs"} for id, body in messages]
    response = indexer.handler.using(ports)({"Records": records}, None)
    failed = {failure["itemIdentifier"] for failure in response["batchItemFailures"]}
    ports.laptop.queue.delete([id for id, _ in messages if str(id) not in failed])
    return len(messages)


def check_documents(ports: Wiring) -> None:
    if isinstance(retriever := ports.retriever, WatchedRetriever):
        retriever.refresh()
        invalidate_changed_documents(ports, retriever.fingerprints())


class Background:
    """With the AWS back end, the queue and the sweep are left to the deployed indexer."""

    def __init__(self, ports: Wiring) -> None:
        self._ports = ports
        self._stopping = threading.Event()
        self._arrived = ports.laptop.queue.arrived if ports.laptop else threading.Event()
        loops: list[Callable[[], None]] = [partial(self._every, _DOCS_SECONDS, "docs", partial(check_documents, ports))]
        if ports.laptop:
            sweep = partial(indexer.handler.using(ports), {}, None)
            loops += [self._drain, partial(self._every, _SWEEP_SECONDS, "sweep", sweep)]
        self._threads = [threading.Thread(target=loop, name="errata-background", daemon=True) for loop in loops]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._arrived.set()
        for thread in self._threads:
            thread.join(_STOP_SECONDS)  # a job that is cut short is still in the queue at the next start

    def _drain(self) -> None:
        while not self._stopping.is_set():
            self._arrived.clear()
            delivered = 0
            with degradable("queue"):
                delivered = deliver_batch(self._ports)
            if not delivered:
                self._arrived.wait(_RETRY_SECONDS)

    def _every(self, seconds: float, name: str, task: Callable[[], object]) -> None:
        while True:
            with degradable(name):
                task()
            if self._stopping.wait(seconds):
                return
