"""Brings the index in line with the store for a batch of entries, and repairs what the queue dropped."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice

from errata import webhooks
from errata.errors import ErrataError, Unavailable
from errata.ports import Ports, Space
from errata.ports.search import EntryRef, IndexEntry
from errata.ports.store import Delete, Item, Stale
from errata.records.corrections import KIND as CORRECTION
from errata.records.erasures import ERASURE_JOB
from errata.records.memos import PHRASES_JOB
from errata.records.provenance import RETIRED_JOB
from errata.records.verdicts import EXAM_JOB, VERDICT_JOB
from errata.records.webhooks import DELIVERY_JOB, EVENTS_JOB
from errata.storage.outbox import OUTBOX, Job, backlog, wake_indexer
from errata.storage.reader import decode, walk_partition
from errata.telemetry import count, degradable, log
from errata.workflows import erasure, hearings, phrases, qualification
from errata.workflows.index import KINDS, sweep_text
from errata.workflows.migration import migrate
from errata.workflows.rebuild import REBUILD, complete_if_drained, continue_rebuild, ensure_index

OVERDUE_SECONDS = 30
_CHORE_SECONDS = 5
_MIGRATION_SECONDS = 15
# Jobs that write nothing to the index.
_CHORES: dict[str, Callable[[Space, Ports, str], None]] = {
    PHRASES_JOB: phrases.write,
    VERDICT_JOB: hearings.finish,
    EXAM_JOB: qualification.sit,
    RETIRED_JOB: lambda space, ports, text_id: sweep_text(space, text_id),
    ERASURE_JOB: lambda space, ports, erasure_id: erasure.go_on(space, erasure_id),
    EVENTS_JOB: lambda space, ports, job_id: webhooks.fan_out(space, job_id),
    DELIVERY_JOB: lambda space, ports, webhook_id: webhooks.deliver(space, ports.webhook_sender, webhook_id),
}
_RESENT_A_SWEEP = 2_000
_RESENT_IN_AN_OUTAGE_SECONDS = 300


def run_jobs(ports: Ports, refs: Sequence[EntryRef], deadline: float) -> dict[EntryRef, Exception]:
    """Returns the failures. A message whose job is gone is a repeat, and needs nothing."""
    # The job is read before its entry, so the entry is at least as new as the version that it is indexed under.
    items = ports.store.get_many([Job.key_of(ref) for ref in refs]).values()
    jobs = {job.ref: (job, item) for item in items if (job := decode(Job, item))}
    failures: dict[EntryRef, Exception] = {}
    if not jobs:
        return failures
    chores = {ref: jobs.pop(ref)[1] for ref in list(jobs) if ref.kind in _CHORES}
    index_error = _index_error(ports)

    entries = []
    for ref, (job, item) in jobs.items():
        with _noting(failures, ref):
            if ref.kind != REBUILD:
                wanted = KINDS[ref.kind].prepare(Space(ref.space, ports), ports, ref.id)
                version = int(job.queued_at * 1_000_000)
                entries.append(IndexEntry(ref, version, wanted.parts, wanted.scope, wanted.expires_at))
                if wanted.shortfall:
                    raise wanted.shortfall
            elif index_error:
                raise index_error
            elif continue_rebuild(ports, deadline):
                _close(ports, item)

    refused = _write(ports, entries) if not index_error else dict.fromkeys((e.ref for e in entries), index_error)
    for entry in entries:
        with _noting(failures, entry.ref):
            if entry.ref in refused:
                raise refused[entry.ref]
            if entry.ref not in failures:
                KINDS[entry.ref.kind].finish(Space(entry.ref.space, ports), ports, entry.ref.id)
                _close(ports, jobs[entry.ref][1])
    for ref, error in failures.items():
        with degradable("store"):
            if ref.kind in KINDS:
                KINDS[ref.kind].fail(Space(ref.space, ports), ref.id, error)
    if corrected := next((ref for ref in jobs if ref.kind == CORRECTION), None):
        with degradable("judge"):
            qualification.enrol(Space(corrected.space, ports))
    # Last, so that no entry of this batch waits for a chat model.
    failures |= _do_chores(ports, chores)
    with degradable("store"):
        complete_if_drained(ports)
    count("IndexFailures", len(failures))
    return failures


def sweep(ports: Ports, overdue_seconds: float = OVERDUE_SECONDS) -> None:
    """Send overdue jobs again, notice a lost index, migrate old records, and clear out what has expired."""
    # While search is down, each copy of a job would only end in the dead-letter queue.
    since = ports.now() - _RESENT_IN_AN_OUTAGE_SECONDS
    with degradable("search"):
        ensure_index(ports)
        since = 0
        ports.index.purge_expired()
    ports.store.purge_expired()
    webhooks.retry_due(ports)
    migrate(ports, _MIGRATION_SECONDS)
    jobs = (decode(Job, item) for item in walk_partition(ports.store, OUTBOX))
    overdue = (job.ref for job in jobs if since <= job.queued_at <= ports.now() - overdue_seconds)
    count("IndexBacklog", backlog(ports.store))
    wake_indexer(ports.queue, list(islice(overdue, _RESENT_A_SWEEP)))
    complete_if_drained(ports)


def _do_chores(ports: Ports, jobs: Mapping[EntryRef, Item]) -> dict[EntryRef, Exception]:
    """A laptop runs them in turn, and leaves to the sweep those that would hold up its one queue."""
    last_start = time.monotonic() + _CHORE_SECONDS
    failures: dict[EntryRef, Exception] = {}

    def run(ref: EntryRef) -> None:
        with _noting(failures, ref):
            if time.monotonic() < last_start:
                _CHORES[ref.kind](Space(ref.space, ports), ports, ref.id)
                _close(ports, jobs[ref])

    wait([ports.start(partial(run, ref)) for ref in jobs])
    return failures


def _index_error(ports: Ports) -> Exception | None:
    try:
        ensure_index(ports)
    except Unavailable as error:
        return error
    return None


def _write(ports: Ports, entries: Sequence[IndexEntry]) -> dict[EntryRef, Exception]:
    try:
        return dict.fromkeys(
            ports.index.replace(entries) if entries else (), Unavailable("The index refused the entry.")
        )
    except Unavailable as error:
        return dict.fromkeys((entry.ref for entry in entries), error)


def _close(ports: Ports, job: Item) -> None:
    # A job that was written again meanwhile stays, for the message that came with that write.
    with suppress(Stale):
        ports.store.commit([Delete(job.key, job.revision)], durable=False)


@contextmanager
def _noting(failures: dict[EntryRef, Exception], ref: EntryRef) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.warning("indexing %s %s failed: %s", ref.kind, ref.id, error, exc_info=not isinstance(error, ErrataError))
        failures[ref] = error
