"""How entries lie in OpenSearch: the index's name, its mapping and its documents.

Each part of an entry is a document in a numbered slot. A head document holds the entry's newest version and the most
slots that it ever filled, so that a writer knows which slots to blank and a late writer knows to stop.
"""

import hashlib
import re
from typing import Any

from errata.ports.index import EntryRef, IndexEntry, Shelf
from errata.ports.models import Vector

Json = dict[str, Any]

_FORMAT = 1
_TOMBSTONE_SECONDS = 86_400  # OpenSearch's own tombstones last a minute, too short to stop a late write
_EF_SEARCH = 256
_CLAIM = """
if (params.version < ctx._source.version) { ctx.op = 'none'; return; }
ctx._source.version = params.version;
ctx._source.expires_at = params.expires_at;
if (params.slots > ctx._source.slots) { ctx._source.slots = params.slots; }
"""


def alias_name(prefix: str, embedder_name: str, dimension: int) -> str:
    readable = re.sub(r"[^a-z0-9]+", "-", embedder_name.lower()).strip("-")[:60]
    digest = hashlib.sha256(embedder_name.encode()).hexdigest()[:8]
    return f"{prefix}-{readable}-{digest}-{dimension}-v{_FORMAT}"


def definition(alias: str, embedder_name: str, dimension: int) -> Json:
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


def claim(entry: IndexEntry, now: int) -> list[Json]:
    """The bulk lines that record this version in the head, unless it has a newer one, and return the head."""
    expires_at = entry.expires_at if entry.parts else now + _TOMBSTONE_SECONDS
    head = {"version": entry.version, "slots": len(entry.parts), "expires_at": expires_at}
    return [
        {"update": {"_id": _document_id(entry.ref, "head"), "retry_on_conflict": 5}},
        {"script": {"source": _CLAIM, "params": head}, "upsert": head, "_source": True},
    ]


def fill(entry: IndexEntry, slot: int, now: int) -> list[Json]:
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


def by_vector(shelf: Shelf, vector: Vector, k: int, now: int) -> Json:
    # The filter goes inside the clause; outside, it would apply after the top k were chosen.
    clause = {"vector": vector.tolist(), "k": k, "filter": {"bool": _on_shelf(shelf, now)}}
    return _search({"knn": {"vector": clause | {"method_parameters": {"ef_search": max(k, _EF_SEARCH)}}}}, k)


def by_keywords(shelf: Shelf, keywords: str, k: int, now: int) -> Json:
    terms = " ".join(list(dict.fromkeys(keywords.split()))[:512])  # a query may have 1,024 clauses
    return _search({"bool": _on_shelf(shelf, now) | {"must": {"match": {"keywords": terms}}}}, k)


def expired(now: int) -> Json:
    return {"range": {"expires_at": {"lte": now}}}


def _search(query: Json, k: int) -> Json:
    # Doc values spare the node from unpacking each hit's source, vector and all.
    fields = {"stored_fields": "_none_", "docvalue_fields": ["entry", "label"]}
    return {"size": k, "query": query, "track_total_hits": False, **fields}


def _on_shelf(shelf: Shelf, now: int) -> Json:
    terms = [{"term": {"shelf": _shelf_name(shelf)}}]
    if shelf.scope is not None:
        terms.append({"term": {"scope": shelf.scope}})
    return {"filter": terms, "must_not": expired(now)}


def _shelf_name(place: Shelf | EntryRef) -> str:
    return f"{place.kind}:{place.space}"


def _document_id(ref: EntryRef, slot: str) -> str:
    return hashlib.sha256("\0".join(ref).encode()).hexdigest()[:40] + ":" + slot
