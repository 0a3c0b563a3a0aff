import numpy as np
import pytest

from errata.adapters.aws import index as adapter
from errata.errors import Unavailable
from errata.ports.search import EntryRef, IndexEntry, Part, Shelf
from errata.wiring import aws
from tests.support import aws_faults as faults
from tests.support import opensearch
from tests.support.aws_faults import ALWAYS

SHELF = Shelf("default", "correction")
ONE, TWO = EntryRef("default", "correction", "one"), EntryRef("default", "correction", "two")
VECTOR = np.array([1, 0, 0], dtype=np.float32)


@pytest.fixture
def index(aws_settings, clock):
    return aws.index(aws_settings, clock, "test", 3)


def entry(version, *labels, ref=ONE):
    return IndexEntry(ref, version, [Part(label, VECTOR) for label in labels])


def labels(index):
    return sorted(hit.label for hit in index.nearest(SHELF, VECTOR, 10))


def fills_slots(call):
    return "index" in call.body[0]


def test_requests_are_signed_for_the_managed_service(index, server):
    index.ensure()
    assert {(call.caller, call.service) for call in server.calls if call.path != "/"} == {("testing", "es")}


def test_a_wiped_domain_gets_a_real_index_again_under_a_new_token(index, aws_backend):
    before = index.ensure()
    aws_backend.wipe_index()
    assert labels(index) == []
    assert index.replace([entry(1, "a")]) == set()
    assert labels(index) == ["a"]
    assert index.ensure() != before


def test_a_wipe_in_the_middle_of_a_write_leaves_no_index_that_cannot_search(index, aws_backend, server):
    server.inject("_bulk", lambda call, forward: aws_backend.wipe_index() or forward(), when=fills_slots)
    assert index.replace([entry(1, "a")]) == {ONE}
    assert index.replace([entry(1, "a")]) == set()
    assert labels(index) == ["a"]


def test_a_lost_alias_is_put_back(index, aws_settings):
    index.replace([entry(1, "a")])
    before = index.ensure()
    assert opensearch.request("DELETE", f"/{aws_settings.opensearch_index}-*/_alias/*")[0] == 200
    assert index.ensure() == before
    assert labels(index) == ["a"]


def test_a_refused_document_fails_only_its_entry_and_a_retry_mends_it(index, server):
    index.replace([entry(1, "old 1", "old 2")])
    server.inject("_bulk", faults.refuse_the_last_document, when=fills_slots)
    assert index.replace([entry(1, "other", ref=TWO), entry(2, "new")]) == {ONE}
    assert index.replace([entry(2, "new")]) == set()
    assert labels(index) == ["new", "other"]


def test_a_slow_writer_that_is_overtaken_leaves_nothing_behind(index, server):
    def overtake(call, forward):
        index.replace([entry(2, "new")])
        return forward()

    server.inject("_bulk", overtake, when=fills_slots)
    assert index.replace([entry(1, "old 1", "old 2", "old 3")]) == set()
    assert labels(index) == ["new"]


def test_a_write_hours_late_does_not_revive_a_removed_entry(index, clock, aws_settings):
    index.replace([entry(1, "a"), entry(2)])
    forget_deletes = {"index.gc_deletes": "0s"}
    assert opensearch.request("PUT", f"/{aws_settings.opensearch_index}-*/_settings", forget_deletes)[0] == 200
    clock.now += 6 * 3600
    index.purge_expired()
    index.replace([entry(1, "a", "b")])
    assert labels(index) == []


def test_purging_leaves_no_document_of_what_expired_or_was_removed(index, clock, aws_settings):
    index.replace([entry(1, "a", "b"), IndexEntry(TWO, 1, [Part("c", VECTOR)], expires_at=int(clock.now) + 5)])
    index.replace([entry(2)])
    clock.now += 2 * 86_400
    index.purge_expired()
    opensearch.request("POST", f"/{aws_settings.opensearch_index}-*/_refresh")
    assert opensearch.request("GET", f"/{aws_settings.opensearch_index}-*/_count")[1]["count"] == 0


@pytest.mark.parametrize("fault", [faults.hang_up, faults.crash, faults.throttle])
def test_every_operation_reports_an_outage(index, server, fault):
    server.inject("es", fault, ALWAYS)
    for operation in (index.ensure, index.purge_expired, lambda: index.replace([entry(1, "a")]), lambda: labels(index)):
        with pytest.raises(Unavailable, match="OpenSearch failed"):
            operation()


def test_a_search_that_fails_under_http_200_is_an_outage_and_not_a_miss(index):
    index.replace([entry(1, "a")])
    with pytest.raises(Unavailable):
        index.nearest(SHELF, np.ones(4, dtype=np.float32), 5)


def test_a_dropped_connection_is_retried(index, server):
    index.replace([entry(1, "a")])
    server.inject("_msearch", faults.hang_up)
    assert labels(index) == ["a"]


def test_after_a_timeout_the_next_searches_do_not_wait(index, server, monkeypatch):
    monkeypatch.setattr(adapter, "SEARCH_SECONDS", 0.2)
    monkeypatch.setattr(adapter, "REST_SECONDS", 3600)
    with faults.silence(server, "_msearch"), pytest.raises(Unavailable, match="Timeout"):
        labels(index)
    with pytest.raises(Unavailable, match="just timed out"):
        labels(index)
