"""A laptop's files, damaged or out of room."""

import random
import shutil

import numpy as np
import pytest

from errata.adapters.local.index import LocalIndex
from errata.errors import Unavailable
from errata.ports.search import EntryRef, IndexEntry, Part, Shelf
from tests.support.app import local_only

QUESTION = "How do I reset a router to factory settings?"
PARAPHRASE = "How can I reset a router to the factory settings?"
SHELF = Shelf("s", "memo")
VECTORS = np.random.default_rng(1).standard_normal((520, 16)).astype(np.float32)
VECTORS /= np.linalg.norm(VECTORS, axis=1, keepdims=True)


def opened(folder):
    return LocalIndex(folder, VECTORS.shape[1], lambda: 1_000)


def fill(index, numbers):
    parts = {n: [Part(f"label{n}", VECTORS[n], f"word{n}")] for n in numbers}
    index.replace([IndexEntry(EntryRef("s", "memo", f"id{n}"), 1, parts[n], expires_at=2_000) for n in numbers])
    return index.ensure()


def finds(index, numbers):
    found = [index.search(SHELF, VECTORS[n], f"word{n}", 1) for n in numbers]
    return [[hit[:2] for hit in near + by_word] for near, by_word in found] == [
        [(f"id{n}", f"label{n}")] * 2 for n in numbers
    ]


def overwrite(file, seed):
    """A few bytes that are in use."""
    generator, data = random.Random(seed), file.read_bytes()
    place = generator.choice([place for place, byte in enumerate(data) if byte])
    with file.open("r+b") as target:
        target.seek(place)
        target.write(generator.randbytes(generator.choice([1, 1, 4, 64])))


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
def test_a_damaged_index_is_whole_or_says_that_it_is_new(tmp_path, running):
    index, renewed = opened(tmp_path / "whole"), 0
    generation = fill(index, range(20))
    index.close()
    for seed in range(20):
        folder = shutil.copytree(tmp_path / "whole", tmp_path / str(seed))
        index = opened(folder) if running else None
        overwrite(folder / "parts.sqlite", seed)
        index = index or opened(folder)
        try:
            assert finds(index, range(20)), seed
        except Unavailable:
            renewed += 1
            assert index.ensure() != generation
            fill(index, range(20))
            assert finds(index, range(20))
        index.close()
    assert renewed > 10


def test_an_index_that_lost_the_end_of_its_log_in_a_crash_says_that_it_is_new(tmp_path):
    index = opened(tmp_path / "live")
    generation = fill(index, range(10))
    fill(index, range(10, 20))
    for name, cut in [("whole", 0), ("cut", 100)]:
        log = shutil.copytree(tmp_path / "live", tmp_path / name) / "parts.sqlite-wal"
        log.write_bytes(log.read_bytes()[: log.stat().st_size - cut])
        crashed = opened(tmp_path / name)
        assert (crashed.ensure() == generation) == (name == "whole")
        crashed.close()
    index.close()


def test_a_damaged_snapshot_is_not_loaded(tmp_path):
    index = opened(tmp_path)
    generation = fill(index, range(len(VECTORS)))
    index.close()
    (snapshot,) = tmp_path.glob("*.usearch")
    for seed in range(30):
        overwrite(snapshot, seed)
    index = opened(tmp_path)
    assert finds(index, range(len(VECTORS)))
    assert index.ensure() == generation
    index.close()


@local_only
def test_damage_while_serving_shows_as_degraded_and_mends_by_itself(app):
    app.admin.correct(QUESTION, "Hold reset.")
    app.drain()
    app.restart()
    assert app.admin.lookup(PARAPHRASE)["verified"]
    (file,) = app.settings["data_dir"].rglob("parts.sqlite")
    file.write_bytes(file.read_bytes().replace(b"correction", b"corruption"))
    assert app.admin.lookup(PARAPHRASE)["degraded"]
    app.drain()
    found = app.admin.lookup(PARAPHRASE)
    assert (found["verified"], found["degraded"], app.admin.get("/health")["index"]) == (True, [], "ready")


@local_only
def test_health_says_when_writes_find_no_room_and_when_they_do_again(app):
    def allow(pages):
        with app.ports.laptop._database.write() as connection:
            connection.execute(f"PRAGMA max_page_count = {pages}")

    app.admin.correct(QUESTION, "Hold reset.")
    allow(1)
    body = {"original_question": "Long?", "correct_answer": "Yes. " * 9_000}
    assert app.admin.send("POST", "/api/feedback/correct", body).status == 503
    health = app.visitor().get("/health")
    assert (health["ok"], health["status"], health["problems"][0]["code"]) == (False, "degraded", "disk_full")
    allow(1_000_000)
    assert app.visitor().get("/health")["ok"]


@local_only
def test_health_says_that_the_disk_is_full_before_any_write_fails(app, monkeypatch):
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=4_096))
    assert [problem["code"] for problem in app.visitor().get("/health")["problems"]] == ["disk_full"]
