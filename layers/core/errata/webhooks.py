"""Tells other systems what happened: signed as Standard Webhooks are, at least once, and in no set order."""

import base64
import hmac
import json
import secrets
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import islice

from errata import VERSION, limits
from errata.errors import Conflict, ErrataError, NotFound
from errata.ports import Space, Storage
from errata.ports.search import EntryRef
from errata.ports.store import MAX_WRITES, Delete, Item, Put, Stale, Store
from errata.ports.team import WebhookSender
from errata.records.base import new_token
from errata.records.webhooks import DELIVERY_JOB, EVENTS_JOB, WEBHOOKS, Attempt, Delivery, Event, EventType, Webhook
from errata.storage.outbox import Announcement, Job, webhooks_of
from errata.storage.reader import Reader, decode, encode, walk_partition
from errata.storage.transactions import Transaction, transact
from errata.telemetry import count, log

_SECRET_PREFIX = "whsec_"
_KEPT_DAYS = 3
_FIRST_RETRY_SECONDS = 5
_LAST_RETRY_SECONDS = 3_600
_TURN_SECONDS = 2
_TURN_DELIVERIES = 50


def create(space: Space, sender: WebhookSender, url: str, events: Sequence[EventType]) -> Webhook:
    sender.check(url)
    if len(webhooks_of(space.store, space.name)) >= limits.WEBHOOKS:
        raise Conflict(f"A space can have {limits.WEBHOOKS} webhooks; delete one first.")
    webhook = Webhook(
        space=space.name,
        id=new_token(),
        url=url,
        events=sorted(set(events)),
        secret=_SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode(),
        created_at=space.now(),
    )
    transact(space, lambda tx: tx.put(webhook))
    return webhook


def delete(space: Space, webhook_id: str) -> None:
    """The deliveries that wait for it expire unsent."""

    def work(tx: Transaction) -> None:
        tx.delete(_get(tx, space, webhook_id).key())
        tx.delete(Attempt.key_of(webhook_id))

    transact(space, work)


def ping(space: Space, sender: WebhookSender, webhook_id: str) -> Attempt:
    webhook = _get(Reader(space.store), space, webhook_id)
    return _send(space, sender, webhook, Event(id=new_token(), type="ping", at=space.now(), data={}))


def latest_attempt(store: Store, webhook_id: str) -> Attempt | None:
    return Reader(store).get(Attempt, Attempt.key_of(webhook_id))


def waiting(store: Store, webhook_id: str) -> int:
    return store.count(Delivery.partition_of(webhook_id))


def fan_out(space: Space, job_id: str) -> None:
    """The job that a transaction left: a delivery of each event for each webhook that wants it."""
    store, expires_at = space.store, space.in_days(_KEPT_DAYS)
    job = Reader(store).get(Announcement, Job.key_of(EntryRef(space.name, EVENTS_JOB, job_id)))
    if not job:
        return
    for webhook in webhooks_of(store, space.name):
        deliveries = [
            Delivery(space=space.name, webhook_id=webhook.id, event=event, due_at=event.at, expires_at=expires_at)
            for event in job.events
            if event.type in webhook.events
        ]
        for start in range(0, len(deliveries), MAX_WRITES):
            store.commit([Put(encode(delivery)) for delivery in deliveries[start : start + MAX_WRITES]])
        if deliveries:
            _wake(space, webhook.id)


def deliver(space: Space, sender: WebhookSender, webhook_id: str) -> None:
    """A short turn, which ends at the first failure: a receiver that is down holds up no other job."""
    store, give_up = space.store, time.monotonic() + _TURN_SECONDS
    webhook, latest = (
        Reader(store).get(Webhook, Webhook.key_of(space.name, webhook_id)),
        latest_attempt(store, webhook_id),
    )
    if not webhook or (latest and latest.error and space.now() < latest.at + _FIRST_RETRY_SECONDS):
        return
    for item in _due(space, webhook_id):
        if not (delivery := _postponed(space, item)):
            continue
        if _send(space, sender, webhook, delivery.event).error:
            return
        store.commit([Delete(delivery.key())], durable=False)
        if time.monotonic() > give_up:
            break
    if _due(space, webhook_id):
        _wake(space, webhook_id)


def retry_due(storage: Storage) -> None:
    for item in walk_partition(storage.store, WEBHOOKS):
        webhook = decode(Webhook, item)
        if _due(space := Space(webhook.space, storage), webhook.id):
            _wake(space, webhook.id)


def _get(reader: Reader, space: Space, webhook_id: str) -> Webhook:
    if webhook := reader.get(Webhook, Webhook.key_of(space.name, webhook_id)):
        return webhook
    raise NotFound(f"No webhook has the id {webhook_id}.")


def _wake(space: Space, webhook_id: str) -> None:
    transact(space, lambda tx: tx.schedule(DELIVERY_JOB, webhook_id), durable=False)


def _due(space: Space, webhook_id: str) -> list[Item]:
    first = islice(walk_partition(space.store, Delivery.partition_of(webhook_id)), _TURN_DELIVERIES)
    return [item for item in first if decode(Delivery, item).due_at <= space.now()]


def _postponed(space: Space, item: Item) -> Delivery | None:
    """The retry is booked before the attempt, so a crash loses nothing. None if another worker has it."""
    delivery = decode(Delivery, item)
    delivery.due_at = space.now() + min(_FIRST_RETRY_SECONDS * 2**delivery.attempts, _LAST_RETRY_SECONDS)
    delivery.attempts += 1
    try:
        space.store.commit([Delete(item.key, item.revision), Put(encode(delivery))], durable=False)
    except Stale:
        return None
    return delivery


def _send(space: Space, sender: WebhookSender, webhook: Webhook, event: Event) -> Attempt:
    timestamp = datetime.fromtimestamp(event.at, UTC).isoformat()
    body = json.dumps({"type": event.type, "timestamp": timestamp, "space": space.name, "data": event.data}).encode()
    attempt = Attempt(space=space.name, webhook_id=webhook.id, at=space.now(), error=None)
    try:
        sender.post(webhook.url, _headers(webhook, event.id, int(attempt.at), body), body)
    except ErrataError as error:
        attempt.error = error.message
        log.warning("webhook %s failed: %s", webhook.id, error.message)
        count("WebhookFailures")
    space.store.commit([Put(encode(attempt))], durable=False)
    return attempt


def _headers(webhook: Webhook, event_id: str, sent_at: int, body: bytes) -> dict[str, str]:
    key = base64.b64decode(webhook.secret.removeprefix(_SECRET_PREFIX))
    signature = hmac.digest(key, f"{event_id}.{sent_at}.".encode() + body, "sha256")
    return {
        "Content-Type": "application/json",
        "User-Agent": f"Errata/{VERSION}",
        "webhook-id": event_id,
        "webhook-timestamp": str(sent_at),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
