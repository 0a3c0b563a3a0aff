import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from errata.ports.store import ABSENT, MAX_WRITES, Check, Counter, CounterKey, Delete, Item, Key, Listing, Put, Stale

A, B = Key("p", "a"), Key("p", "b")


@pytest.fixture
def store(app):
    return app.ports.store


@pytest.fixture
def counters(app):
    return app.ports.counters


def item(key, revision="r1", **fields):
    return Item(key, '{"text": "héllo 世界"}', revision, **fields)


def walk(read_page):
    found, after = read_page(None)
    while after is not None:
        more, after = read_page(after)
        found += more
    return found


def test_items_come_back_as_they_were_put(app, store):
    noise = random.Random(1).randbytes(150_000).hex()
    items = [item(A, expires_at=int(app.clock()) + 60, listing=Listing("list", "1")), Item(B, f'"{noise}"', "r2")]
    store.commit([Put(each) for each in items])
    assert store.get_many([A, B, A, Key("missing")]) == {A: items[0], B: items[1]}
    assert store.get_many([]) == {}


def test_more_keys_than_one_batch_are_all_read(store):
    keys = [Key(f"p{number}") for number in range(250)]
    for start in range(0, len(keys), 50):
        store.commit([Put(item(key)) for key in keys[start : start + 50]])
    assert set(store.get_many(keys)) == set(keys)
    assert sorted(each.key for each in walk(lambda after: store.scan(after=after, limit=60))) == sorted(keys)


@pytest.mark.parametrize(
    "failing", [Put(item(A, "r2"), "old"), Put(item(A, "r2"), ABSENT), Delete(A, "old"), Check(A, ABSENT)]
)
def test_a_failed_condition_writes_nothing(store, failing):
    store.commit([Put(item(A))])
    for writes in ([failing], [Put(item(B)), failing]):
        with pytest.raises(Stale):
            store.commit(writes)
    assert store.get_many([A, B]) == {A: item(A)}


def test_conditions_that_hold_let_every_write_through(store):
    store.commit([Put(item(A), ABSENT)])
    store.commit([Delete(A, "r1"), Put(item(B), ABSENT), Check(Key("other"), ABSENT), Delete(Key("none"), ABSENT)])
    assert store.get_many([A, B]) == {B: item(B)}


def test_a_commit_beyond_what_dynamodb_takes_is_refused(store):
    for writes in ([Put(item(Key(f"p{n}"))) for n in range(MAX_WRITES + 1)], [Put(item(A)), Delete(A)]):
        with pytest.raises(ValueError, match=r"writes|key"):
            store.commit(writes)


def test_of_writers_who_read_one_revision_exactly_one_wins(store):
    store.commit([Put(item(A))])

    def write(number):
        try:
            store.commit([Put(item(A, f"by-{number}"), "r1"), Put(item(Key("proof", str(number))))])
        except Stale:
            return False
        return True

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(write, range(8))) == 1
    assert store.count("proof") == 1


def test_an_expired_item_is_absent_for_every_purpose(app, store):
    store.commit([Put(item(A, expires_at=int(app.clock()) + 10, listing=Listing("list", "1"))), Put(item(B))])
    app.clock.advance(10)
    assert list(store.get_many([A, B])) == [B]
    assert store.query("p").items == store.scan().items == [item(B)]
    assert (store.count("p"), store.listed("list").items) == (1, [])
    with pytest.raises(Stale):
        store.commit([Put(item(A, "r2"), "r1")])
    store.commit([Put(item(A, "r2"), ABSENT)])
    store.purge_expired()
    assert len(store.get_many([A, B])) == 2


def test_a_partition_is_paged_in_order_within_a_prefix(store):
    sorts = [f"v#{number}" for number in range(5)]
    store.commit([Put(item(Key("p", sort))) for sort in ["u", *sorts, "w"]] + [Put(item(Key("q", "v#9")))])
    for reverse in (False, True):
        found = walk(lambda after, r=reverse: store.query("p", prefix="v#", after=after, limit=2, reverse=r))
        assert [each.key.sort for each in found] == sorted(sorts, reverse=reverse)


def test_a_list_spans_partitions_and_follows_its_items(store):
    store.commit([Put(item(Key(f"p{n}"), listing=Listing("list", str(n)))) for n in range(5)])
    store.commit([Put(item(Key("p0"), listing=Listing("list", "9"))), Put(item(Key("p1"))), Delete(Key("p2"))])
    found = walk(lambda after: store.listed("list", after=after, limit=2))
    assert [each.key.partition for each in found] == ["p0", "p4", "p3"]


def test_counters_add_up_exactly_under_concurrency(counters):
    key = CounterKey("board", "naïve # name " + "長" * 900)
    with ThreadPoolExecutor(8) as pool:
        totals = pool.map(lambda n: counters.add([Counter(key, {"count": 1, "sum": n})])[0].values["count"], range(16))
    assert sorted(totals) == list(range(1, 17))
    assert counters.get_many([key, CounterKey("board", "none")]) == {key: Counter(key, {"count": 16, "sum": 120})}


def test_an_increment_keeps_what_it_does_not_name(app, counters):
    key, later = CounterKey("board", "a"), int(app.clock()) + 100
    counters.add([Counter(key, {"count": 2}, stamp=5, expires_at=later, ranked=True)])
    counters.add([Counter(key, {"count": 0}, expires_at=later + 1), Counter(key, {"other": -1})])
    assert counters.top("board", 5) == [Counter(key, {"count": 2, "other": -1}, 5, later + 1, True)]


def test_ranked_counters_are_listed_highest_first_until_dropped_or_expired(app, counters):
    def counter(name, count, **fields):
        return Counter(CounterKey("board", name), {"count": count}, **{"ranked": True} | fields)

    soon = int(app.clock()) + 10
    counters.add([counter("a", 2), counter("b", 10), counter("c", 5, expires_at=soon), counter("d", 99, ranked=False)])
    assert [each.key.name for each in counters.top("board", 2)] == ["b", "c"]
    counters.drop([CounterKey("board", "b")])
    app.clock.advance(10)
    assert [each.key.name for each in counters.top("board", 5)] == ["a"]
    assert counters.add([counter("c", 1, expires_at=soon + 100)])[0].values == {"count": 1}


def test_counters_can_be_set_and_walked_apart_from_items(store, counters):
    store.commit([Put(item(A))])
    given = [Counter(CounterKey("board", str(n)), {"count": n}, stamp=7, ranked=n % 2 == 0) for n in range(5)]
    counters.add([Counter(given[0].key, {"old": 1})])
    counters.put(given)
    assert sorted(walk(lambda after: counters.scan(after=after, limit=2)), key=lambda each: each.key) == given
    assert walk(lambda after: store.scan(after=after)) == [item(A)]
