import pytest

from errata.errors import Unavailable
from errata.ports.store import ABSENT, Counter, CounterKey, Delete, Item, Key, Listing, Put, Stale
from errata.wiring import aws
from tests.support import aws_faults as faults
from tests.support.aws_faults import ALWAYS

A, B = Key("a"), Key("b")
VOTES = CounterKey("votes", "one")
WRITES = "PutItem DeleteItem TransactWriteItems"
commits = pytest.mark.parametrize("keys", [[A], [A, B]], ids=["one write", "a transaction"])


@pytest.fixture
def store(aws_settings, clock):
    return aws.store(aws_settings, clock)


@pytest.fixture
def counters(aws_settings, clock):
    return aws.counters(aws_settings, clock)


def creating(keys, revision="1"):
    return [Put(Item(key, "{}", revision), ABSENT) for key in keys]


@commits
@pytest.mark.parametrize(
    "fault", [faults.throttle, faults.conflict, faults.crash, faults.hang_up, faults.lose_the_reply]
)
def test_a_commit_outlasts_a_passing_fault(store, server, keys, fault):
    injected = server.inject(WRITES, fault, times=2)
    store.commit(creating(keys))
    assert injected.struck == 2
    assert set(store.get_many([A, B])) == set(keys)


@commits
@pytest.mark.parametrize(("fault", "outcome"), [(faults.conflict, Stale), (faults.throttle, Unavailable)])
def test_a_lasting_fault_is_reported_and_writes_nothing(store, server, keys, fault, outcome):
    server.inject(WRITES, fault, ALWAYS)
    with pytest.raises(outcome):
        store.commit(creating(keys))
    assert store.get_many(keys) == {}


@commits
def test_a_failed_condition_is_stale_even_after_throttling(store, server, keys):
    store.commit(creating([A]))
    server.inject(WRITES, faults.throttle)
    with pytest.raises(Stale):
        store.commit(creating(keys, "2"))


def test_a_delete_whose_reply_was_lost_is_not_stale(store, server):
    store.commit(creating([A]))
    server.inject("DeleteItem", faults.lose_the_reply)
    store.commit([Delete(A, "1")])
    assert store.get_many([A]) == {}


def test_a_write_that_landed_and_was_then_overwritten_is_not_stale(store, server):
    def overtaken(call, forward):
        forward()
        store.commit([Put(Item(A, "{}", "theirs"), "mine")])

    server.inject("PutItem", overtaken)
    with pytest.raises(Unavailable, match="whether the write was made"):
        store.commit(creating([A], "mine"))


def test_unprocessed_keys_are_read_again(store, server):
    keys = [Key("p", str(n)) for n in range(4)]
    store.commit(creating(keys))
    server.inject("BatchGetItem", faults.read_only_one_key, ALWAYS)
    assert set(store.get_many(keys)) == set(keys)


def test_keys_that_stay_unprocessed_are_not_reported_absent(store, server):
    server.inject("BatchGetItem", faults.read_no_key, ALWAYS)
    with pytest.raises(Unavailable):
        store.get_many([A])


def test_a_lagging_listing_shows_no_item_that_has_left_it(store, server):
    store.commit([Put(Item(key, "{}", "1", listing=Listing("pending", key.partition))) for key in (A, B)])

    def lag(call, forward):
        old = forward()
        store.commit([Delete(A), Put(Item(B, "{}", "2", listing=Listing("live", "b")))])
        return old

    server.inject("Query", lag)
    assert store.listed("pending").items == []


def test_an_error_names_no_resource(store, server, aws_settings):
    server.inject("Query", lambda call, forward: faults.error("AccessDeniedException", message=aws_settings.table))
    with pytest.raises(Unavailable) as failure:
        store.query("a")
    assert failure.value.message == "DynamoDB failed (AccessDeniedException)."


@pytest.mark.parametrize("fault", [faults.throttle, faults.conflict, faults.hang_up, faults.lose_the_reply])
def test_an_increment_counts_once_through_a_passing_fault(counters, server, fault):
    server.inject("UpdateItem", fault)
    (state,) = counters.add([Counter(VOTES, {"count": 1})])
    assert state.values == counters.get_many([VOTES])[VOTES].values == {"count": 1}


def test_an_expired_counter_that_is_still_in_the_table_starts_again(counters, clock):
    counters.add([Counter(VOTES, {"count": 5, "old": 1}, expires_at=int(clock.now) + 10)])
    clock.now += 20
    (state,) = counters.add([Counter(VOTES, {"count": 1}, expires_at=int(clock.now) + 10)])
    assert state.values == {"count": 1}
