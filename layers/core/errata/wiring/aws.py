"""Builds the AWS adapters. Each imports its own, so that a hash hit loads no search client."""

from functools import cache
from typing import TYPE_CHECKING

from errata.ports import Clock, Secrets
from errata.ports.search import Index
from errata.ports.store import Counters, Queue, Store
from errata.settings import Settings

if TYPE_CHECKING:
    from errata.adapters.aws.services import SecretCache
    from errata.adapters.aws.table import Table


def store(settings: Settings, clock: Clock) -> Store:
    from errata.adapters.aws.store import DynamoStore

    return DynamoStore(_table(settings), clock)


def counters(settings: Settings, clock: Clock) -> Counters:
    from errata.adapters.aws.counters import DynamoCounters

    return DynamoCounters(_table(settings), clock)


def index(settings: Settings, clock: Clock, embedder_name: str, dimension: int) -> Index:
    from errata.adapters.aws.index import OpenSearchIndex, connect

    client = connect(str(settings.opensearch_url), signed=settings.opensearch_auth == "sigv4")
    return OpenSearchIndex(client, settings.opensearch_index, embedder_name, dimension, clock)


def queue(settings: Settings) -> Queue:
    from errata.adapters.aws.services import SqsQueue, client

    return SqsQueue(client("sqs"), str(settings.queue_url))


def secrets(settings: Settings) -> Secrets:
    from errata.adapters.aws.services import AwsSecrets

    return AwsSecrets(settings, _secret_cache())


def read_secret(secret_id: str) -> str:
    """Cached for a few minutes, so call it for each use and a rotation is picked up."""
    return _secret_cache().read(secret_id)


def _table(settings: Settings) -> "Table":
    from errata.adapters.aws.services import client
    from errata.adapters.aws.table import Table

    return Table(client("dynamodb", attempts=1), str(settings.table))


@cache
def _secret_cache() -> "SecretCache":
    from errata.adapters.aws.services import SecretCache, client

    return SecretCache(lambda: client("secretsmanager"))
