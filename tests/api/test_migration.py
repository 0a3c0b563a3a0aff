"""Format 1 folded case and symbols into its ids, and did not record whose words a question was."""

import json
from pathlib import Path

import pytest

from errata.ports.store import Item, Key, Listing, Put
from errata.workflows import migration

FROZEN = json.loads((Path(__file__).parents[1] / "fixtures" / "format-1" / "folded-ids.json").read_text())
IDS = FROZEN["ids"]


@pytest.fixture
def old(app):
    app.clock.advance(FROZEN["time"] - app.clock())
    for row in FROZEN["items"]:
        listing = row["listing"] and Listing(*row["listing"])
        app.ports.store.commit([Put(Item(Key(*row["key"]), row["body"], "1", row["expires_at"], listing))])
    return app


def served(app, question):
    return app.visitor().lookup(question)["correction_id"]


@pytest.mark.parametrize("migrated", [False, True])
def test_old_ids_keep_working_and_a_folded_twin_can_stand_beside_them(old, migrated):
    if migrated:
        old.sweep()
    assert [served(old, question) for question in ("Is CO toxic?", "What does :q! do?")] == [IDS["upper"], IDS["vim"]]
    assert [served(old, question) for question in ("Is Co toxic?", "What does :q do?")] == [None, None]

    twin = old.admin.correct("Is Co toxic?", "Cobalt is, in large doses.")["id"]
    assert old.admin.correct("Is CO toxic?", "Yes, and it has no smell.")["id"] == IDS["upper"] != twin
    old.sweep()
    assert [served(old, question) for question in ("Is CO toxic?", "Is Co toxic?")] == [IDS["upper"], twin]
    assert old.admin.get(f"/api/corrections/{IDS['upper']}")["version"] == 2


def test_only_wordings_that_the_admin_wrote_become_public(old):
    old.sweep()
    private = {each["id"]: each["private_wordings"] for each in old.admin.items("/api/corrections")}
    assert {id for id, wordings in private.items() if wordings} == {IDS["private"]}
    assert "Pat" not in json.dumps(old.visitor().lookup("How do I pause my plan?"))


def test_an_interrupted_migration_goes_on_while_the_service_answers(old, monkeypatch):
    monkeypatch.setattr(migration, "_PAGE_ITEMS", 5)
    before = {each["id"]: each["correct_answer"] for each in old.admin.items("/api/corrections")}
    rounds = 1
    while not migration.migrate(old.ports, seconds=0):
        rounds += 1
        assert served(old, "Is CO toxic?") == IDS["upper"]
    assert rounds > 3
    assert {each["id"]: each["correct_answer"] for each in old.admin.items("/api/corrections")} == before
    finished = old.stored()
    assert migration.migrate(old.ports)
    assert old.stored() == finished
