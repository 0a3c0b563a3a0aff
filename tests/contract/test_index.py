import numpy as np
import pytest

from errata.ports.search import EntryRef, IndexEntry, Part, Shelf
from tests.support.app import local_only

SHELF = Shelf("s", "cache")


@pytest.fixture
def index(app):
    app.ports.index.ensure()
    return app.ports.index


def at(cosine):
    """A unit vector with this cosine to `at(1)`."""
    vector = np.zeros(384, dtype=np.float32)
    vector[:2] = cosine, (1 - cosine**2) ** 0.5
    return vector


def entry(id, *cosines, version=1, space="s", kind="cache", **fields):
    return IndexEntry(EntryRef(space, kind, id), version, [Part(str(c), at(c)) for c in cosines], **fields)


def found(index, shelf=SHELF, k=10):
    return [(hit.id, hit.label) for hit in index.nearest(shelf, at(1), k)]


def test_the_nearest_parts_come_with_their_cosines(index):
    assert found(index) == []
    assert index.replace([entry("a", 0.9, -0.5), entry("b", 0.6)]) == set()
    hits = index.nearest(SHELF, at(1), 3)
    assert [hit.id for hit in hits] == ["a", "b", "a"]
    assert [hit.score for hit in hits] == pytest.approx([0.9, 0.6, -0.5], abs=1e-3)


def test_filters_apply_before_the_top_k(index):
    crowd = [entry(f"other{n}", 0.99, **{"space": "t"} if n % 2 else {"kind": "memo"}) for n in range(40)]
    index.replace([*crowd, *(entry(f"x{n}", 0.98, scope="x") for n in range(20)), entry("mine", 0.3, scope="y")])
    assert found(index, Shelf("s", "cache", "y"), k=1) == [("mine", "0.3")]
    assert len(found(index, k=30)) == 21


def test_replacing_leaves_exactly_the_new_parts(index):
    index.replace([entry("a", 0.9, 0.8, 0.7)])
    index.replace([entry("a", 0.5, version=2)])
    assert found(index) == [("a", "0.5")]
    index.replace([entry("a", version=3), entry("never-there")])
    assert found(index) == []


def test_a_late_write_neither_undoes_an_edit_nor_revives_a_deletion(index):
    index.replace([entry("a", 0.5, version=5), entry("b", version=5)])
    assert index.replace([entry("a", 0.9, 0.8, version=4), entry("b", 0.9, version=4)]) == set()
    assert found(index) == [("a", "0.5")]
    index.replace([entry("a", 0.6, version=5)])
    assert found(index) == [("a", "0.6")]


def test_a_bad_entry_fails_alone(index):
    bad = IndexEntry(EntryRef("s", "cache", "bad"), 1, [Part("short", np.ones(3, dtype=np.float32))])
    assert index.replace([bad, entry("good", 0.5)]) == {bad.ref}
    assert found(index) == [("good", "0.5")]


def test_expired_parts_are_hidden_and_then_removed(app, index):
    index.replace([entry("a", 0.9, expires_at=int(app.clock()) + 10), entry("b", 0.5)])
    app.clock.advance(10)
    assert found(index) == [("b", "0.5")]
    index.purge_expired()
    index.replace([entry("b", 0.5)])  # a write makes the removal visible to searches
    app.clock.advance(-10)
    assert found(index) == [("b", "0.5")]


def test_keywords_find_parts_with_or_without_a_vector(index):
    def memo(id, keywords, vector=None, space="s"):
        return IndexEntry(EntryRef(space, "memo", id), 1, [Part("0", vector, keywords)])

    index.replace([memo("a", "orders refunds"), memo("b", "orders and", at(0.5)), memo("c", "refunds", space="t")])
    near, matching = index.search(Shelf("s", "memo"), at(1), "refunds and orders or not", 5)
    assert ([hit.id for hit in near], {hit.id for hit in matching}) == (["b"], {"a", "b"})
    near, matching = index.search(Shelf("s", "memo"), None, "refunds", 5)
    assert (near, [hit.id for hit in matching]) == ([], ["a"])


def test_the_index_outlives_its_process(app, index):
    token = index.ensure()
    index.replace([entry("a", 0.9), entry("b", 0.8)])
    app.restart()
    app.ports.index.replace([entry("a", version=2), entry("c", 0.7)])
    assert app.ports.index.ensure() == token
    assert found(app.ports.index) == [("b", "0.8"), ("c", "0.7")]


@local_only
@pytest.mark.parametrize("damage", ["outdated", "cut short", "garbage", "missing"])
def test_a_large_graph_recovers_from_any_state_of_its_snapshot(app, index, damage):
    vectors = np.random.default_rng(1).normal(size=(2_400, 8)) @ np.random.default_rng(2).normal(size=(8, 384))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)

    def entries(numbers, version):
        return [
            IndexEntry(EntryRef("s", "cache", str(n)), version, [Part("0", vectors[n])], f"x{n % 2}") for n in numbers
        ]

    index.replace(entries(range(2_300), 1))
    app.restart()
    (snapshot,) = app.settings["data_dir"].rglob("*.usearch")
    old = snapshot.read_bytes()
    app.ports.index.replace(entries(range(2_200, 2_400), 2) + [entry(str(n), version=2) for n in range(100)])
    app.restart()
    snapshot.write_bytes({"outdated": old, "cut short": old[: len(old) // 2]}.get(damage, b"garbage" * 100))
    if damage == "missing":
        snapshot.unlink()

    def nearest(number):
        return app.ports.index.nearest(Shelf("s", "cache", f"x{number % 2}"), vectors[number], 5)

    assert [nearest(number)[0].id for number in (150, 2_251, 2_399)] == ["150", "2251", "2399"]
    assert len(nearest(7)) == 5
    assert "7" not in [hit.id for hit in nearest(7)]
