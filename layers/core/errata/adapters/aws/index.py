"""The index on OpenSearch k-NN.

Each part of an entry is a document in a numbered slot. A head document holds the entry's newest version and the most
slots that it ever filled, so that a writer knows which slots to blank and a late writer knows to stop.
"""

import hashlib
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from opensearchpy import (
    ConnectionTimeout,
    NotFoundError,
    OpenSearch,
    OpenSearchException,
    RequestError,
    TransportError,
    Urllib3AWSV4SignerAuth,
)

from errata.adapters.aws.services import AWS_ERRORS, CONNECTIONS, session
from errata.errors import Unavailable
from errata.ports import Clock
from errata.ports.models import Vector
from errata.ports.search import EntryRef, Hit, IndexEntry, Shelf

Json = dict[str, Any]

SEARCH_SECONDS = 3.0
REST_SECONDS = 5.0  # after a search times out, so that one question does not wait for each of its searches
_CHECK_SECONDS = 10
_WRITE_SECONDS = 20
_BULK_NUMBERS = 200_000  # about 4 MB of vectors; the smallest domains take requests of 10 MB
_NO_INDEX = "index_not_found_exception"
_FORMAT = 1
_TOMBSTONE_SECONDS = 86_400  # OpenSearch's own tombstones last a minute, too short to stop a late write
_EF_SEARCH = 256
_CLAIM = """
if (params.version < ctx._source.version) { ctx.op = 'none'; return; }
ctx._source.version = params.version;
ctx._source.expires_at = params.expires_at;
if (params.slots > ctx._source.slots) { ctx._source.slots = params.slots; }
"""


def connect(url: str, *, signed: bool) -> OpenSearch:
    auth = Urllib3AWSV4SignerAuth(session().get_credentials(), session().region_name, "es") if signed else None
    # One retry covers a connection that the domain closed while Lambda was frozen.
    return OpenSearch(url, http_auth=auth, timeout=_WRITE_SECONDS, max_retries=1, pool_maxsize=CONNECTIONS)


class OpenSearchIndex:
    def __init__(self, client: OpenSearch, prefix: str, embedder_name: str, dimension: int, clock: Clock) -> None:
        self._client = client
        self._clock = clock
        self._prefix = prefix
        self._alias = _alias_name(prefix, embedder_name, dimension)
        self._definition = _definition(self._alias, embedder_name, dimension)
        self._bulk_documents = max(1, _BULK_NUMBERS // max(dimension, 200))
        self._resting_until = 0.0

    def ensure(self) -> str:
        with _translated():
            with suppress(NotFoundError):
                return self._uuid()
            name = f"{self._alias}-data"
            try:
                self._client.indices.create(index=name, body=self._definition)
            except RequestError as error:
                if error.error != "resource_already_exists_exception":
                    raise
                self._client.indices.put_alias(index=name, name=self._alias)
            return self._uuid()

    def replace(self, entries: Sequence[IndexEntry]) -> set[EntryRef]:
        now = int(self._clock())
        failed: set[EntryRef] = set()
        slots: list[tuple[IndexEntry, int]] = []
        with _translated():
            for entry, result in zip(entries, self._claim(entries, now), strict=True):
                if "error" in result:
                    failed.add(entry.ref)
                elif (head := result["get"]["_source"])["version"] == entry.version:
                    slots += [(entry, slot) for slot in range(head["slots"])]
            results = self._bulk([_slot_lines(entry, slot, now) for entry, slot in slots], refresh=True)
        for (entry, _), result in zip(slots, results, strict=True):
            if "error" in result and result["status"] != 409:  # 409: a newer version is there
                failed.add(entry.ref)
        return failed

    def nearest(self, shelf: Shelf, vector: Vector, k: int) -> list[Hit]:
        return self.search(shelf, vector, "", k)[0]

    def search(self, shelf: Shelf, vector: Vector | None, keywords: str, k: int) -> tuple[list[Hit], list[Hit]]:
        now = int(self._clock())
        searches: dict[str, Json] = {}
        if vector is not None:
            searches["vector"] = _by_vector(shelf, vector, k, now)
        if keywords.strip():
            searches["keywords"] = _by_keywords(shelf, keywords, k, now)
        found = dict(zip(searches, self._search_all(list(searches.values())), strict=True))
        # A cosinesimil score is (1 + cosine) / 2.
        return [hit._replace(score=2 * hit.score - 1) for hit in found.get("vector", [])], found.get("keywords", [])

    def purge_expired(self) -> None:
        body = {"query": _expired(int(self._clock())), "max_docs": 10_000}
        with _translated(), suppress(NotFoundError):
            self._client.delete_by_query(index=self._alias, body=body, params={"conflicts": "proceed"})

    def discard(self, embedder_id: str) -> None:
        name, _, dimension = embedder_id.rpartition("/")
        with _translated(), suppress(NotFoundError):
            self._client.indices.delete(index=f"{_alias_name(self._prefix, name, int(dimension))}-data")

    def _uuid(self) -> str:
        params = {"request_timeout": _CHECK_SECONDS}
        (index,) = self._client.indices.get_settings(index=self._alias, name="index.uuid", params=params).values()
        return str(index["settings"]["index"]["uuid"])

    def _claim(self, entries: Sequence[IndexEntry], now: int) -> list[Json]:
        claims = [_claim_lines(entry, now) for entry in entries]
        results = self._bulk(claims)
        if any(result.get("error", {}).get("type") == _NO_INDEX for result in results):
            self.ensure()
            return self._bulk(claims)
        return results

    def _bulk(self, actions: Sequence[list[Json]], *, refresh: bool = False) -> list[Json]:
        results: list[Json] = []
        for start in range(0, len(actions), self._bulk_documents):
            lines = [line for action in actions[start : start + self._bulk_documents] for line in action]
            # Without require_alias, a write to a wiped domain would make an index that cannot do k-NN.
            params = {"require_alias": "true", "refresh": str(refresh).lower()}
            reply = self._client.bulk(index=self._alias, body=lines, params=params)
            results += [result for item in reply["items"] for result in item.values()]
        return results

    def _search_all(self, searches: Sequence[Json]) -> list[list[Hit]]:
        if not searches:
            return []
        if time.monotonic() < self._resting_until:
            raise Unavailable("OpenSearch failed (a search has just timed out).")
        lines = [line for search in searches for line in ({}, search)]
        with _translated():
            try:
                reply = self._client.msearch(index=self._alias, body=lines, params={"request_timeout": SEARCH_SECONDS})
            except ConnectionTimeout:
                self._resting_until = time.monotonic() + REST_SECONDS
                raise
        return [_hits(response) for response in reply["responses"]]


def _hits(response: Json) -> list[Hit]:
    if error := response.get("error"):
        if error.get("type") == _NO_INDEX:  # the next sweep makes and fills it
            return []
        raise Unavailable(f"OpenSearch failed ({error.get('type')}).")
    return [
        Hit(hit["fields"]["entry"][0], hit["fields"]["label"][0], hit["_score"]) for hit in response["hits"]["hits"]
    ]


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (OpenSearchException, *AWS_ERRORS) as error:
        status = error.status_code if isinstance(error, TransportError) else None
        cause = f"HTTP {status}" if isinstance(status, int) else type(error).__name__
        raise Unavailable(f"OpenSearch failed ({cause}).") from error


def _alias_name(prefix: str, embedder_name: str, dimension: int) -> str:
    readable = re.sub(r"[^a-z0-9]+", "-", embedder_name.lower()).strip("-")[:60]
    digest = hashlib.sha256(embedder_name.encode()).hexdigest()[:8]
    return f"{prefix}-{readable}-{digest}-{dimension}-v{_FORMAT}"


def _definition(alias: str, embedder_name: str, dimension: int) -> Json:
    method = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}
    return {
        "aliases": {alias: {}},
        "settings": {"knn": True, "number_of_shards": 1, "auto_expand_replicas": "0-1", "refresh_interval": "1s"},
        "mappings": {
            "_meta": {"format": _FORMAT, "embedder": embedder_name, "dimension": dimension},
            "dynamic": False,
            "properties": {
                "shelf": {"type": "keyword"},
                "scope": {"type": "keyword"},
                "entry": {"type": "keyword", "index": False},
                "label": {"type": "keyword", "index": False},
                "expires_at": {"type": "long"},
                "keywords": {"type": "text", "analyzer": "whitespace"},
                "vector": {"type": "knn_vector", "dimension": dimension, "method": method},
            },
        },
    }


def _claim_lines(entry: IndexEntry, now: int) -> list[Json]:
    """The bulk lines that record this version in the head, unless it has a newer one, and return the head."""
    expires_at = entry.expires_at if entry.parts else now + _TOMBSTONE_SECONDS
    head = {"version": entry.version, "slots": len(entry.parts), "expires_at": expires_at}
    return [
        {"update": {"_id": _document_id(entry.ref, "head"), "retry_on_conflict": 5}},
        {"script": {"source": _CLAIM, "params": head}, "upsert": head, "_source": True},
    ]


def _slot_lines(entry: IndexEntry, slot: int, now: int) -> list[Json]:
    """The bulk lines that write one slot: its part, or a blank that no search finds."""
    document: Json = {"expires_at": now + _TOMBSTONE_SECONDS}
    if slot < len(entry.parts):
        part = entry.parts[slot]
        document = {
            "shelf": _shelf_name(entry.ref),
            "scope": entry.scope,
            "entry": entry.ref.id,
            "label": part.label,
            "expires_at": entry.expires_at,
            "keywords": part.keywords,
        }
        if part.vector is not None:
            document["vector"] = part.vector.tolist()
    action = {"_id": _document_id(entry.ref, str(slot)), "version": entry.version, "version_type": "external_gte"}
    return [{"index": action}, document]


def _by_vector(shelf: Shelf, vector: Vector, k: int, now: int) -> Json:
    # The filter goes inside the clause; outside, it would apply after the top k were chosen.
    clause = {"vector": vector.tolist(), "k": k, "filter": {"bool": _on_shelf(shelf, now)}}
    return _search({"knn": {"vector": clause | {"method_parameters": {"ef_search": max(k, _EF_SEARCH)}}}}, k)


def _by_keywords(shelf: Shelf, keywords: str, k: int, now: int) -> Json:
    terms = " ".join(list(dict.fromkeys(keywords.split()))[:512])  # a query may have 1,024 clauses
    return _search({"bool": _on_shelf(shelf, now) | {"must": {"match": {"keywords": terms}}}}, k)


def _expired(now: int) -> Json:
    return {"range": {"expires_at": {"lte": now}}}


def _search(query: Json, k: int) -> Json:
    # Doc values spare the node from unpacking each hit's source, vector and all.
    fields = {"stored_fields": "_none_", "docvalue_fields": ["entry", "label"]}
    return {"size": k, "query": query, "track_total_hits": False, **fields}


def _on_shelf(shelf: Shelf, now: int) -> Json:
    terms = [{"term": {"shelf": _shelf_name(shelf)}}]
    if shelf.scope is not None:
        terms.append({"term": {"scope": shelf.scope}})
    return {"filter": terms, "must_not": _expired(now)}


def _shelf_name(place: Shelf | EntryRef) -> str:
    return f"{place.kind}:{place.space}"


def _document_id(ref: EntryRef, slot: str) -> str:
    return hashlib.sha256("\0".join(ref).encode()).hexdigest()[:40] + ":" + slot
