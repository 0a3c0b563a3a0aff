"""What was corrected, flagged or deleted does not come back, by any road."""

import pytest

from errata.workflows import sources
from tests.support.app import DAY, local_only
from tests.support.memos import PROMPT, WORK, recall

QUESTION = "How do I reset a router to factory settings?"
PARAPHRASE = "How can I reset a router to the factory settings?"
LOOSER = "What wipes the configuration of a router?"
WRONG, RIGHT = "Unplug it.", "Hold reset for ten seconds."


def cache(app, question, answer, **fields):
    recorded = app.admin.record(question, answer, shared=True, **fields)
    app.drain()
    return recorded


def vote_out(app, answer):
    for user in "abcde":
        app.admin.vote(answer, "down", user=user)


@local_only
def test_no_scope_serves_an_answer_whose_question_was_corrected_in_other_words(app):
    scopes = [f"scope-{number}" for number in range(100)]
    for scope in scopes:
        app.admin.record(QUESTION, WRONG, shared=True, scope=scope)
    app.drain()
    assert app.admin.lookup(QUESTION, scope=scopes[-1])["answer"] == WRONG
    app.admin.correct("What is the way to restore factory defaults on my router?", RIGHT)
    app.drain()
    assert WRONG not in {app.admin.lookup(QUESTION, scope=scope)["answer"] for scope in scopes}


@pytest.mark.parametrize("cached_first", [True, False])
def test_a_named_wrong_answer_is_served_for_no_wording(app, cached_first):
    if cached_first:
        cache(app, LOOSER, WRONG)
    app.admin.correct(QUESTION, RIGHT, wrong_answer=WRONG)
    if not cached_first:
        cache(app, LOOSER, WRONG)
    assert app.admin.lookup(LOOSER)["answer"] != WRONG


@local_only
@pytest.mark.parametrize("fate", ["edited", "deleted", "expired", "ended"])
def test_a_copy_of_a_corrections_text_goes_with_the_correction(make_app, fate):
    app = make_app(correction_ttl_days=2)
    path = f"/api/corrections/{app.admin.correct(QUESTION, RIGHT)['id']}"
    cache(app, "What does a blinking amber light mean?", RIGHT)
    assert app.admin.lookup("What does a blinking amber light mean?")["source"] == "cache"
    {
        "edited": lambda: app.admin.patch(path, {"correct_answer": "Use the app."}),
        "deleted": lambda: app.admin.delete(path),
        "expired": lambda: app.clock.advance(3 * DAY),
        "ended": lambda: app.admin.patch(path, {"valid_until": "2020-01-01"}),
    }[fate]()
    assert app.admin.lookup("What does a blinking amber light mean?")["answer"] is None


@pytest.mark.parametrize("fate", ["deleted", "voted out", "invalidated"])
def test_a_memo_goes_with_its_answer_before_any_job_has_run(app, fate):
    answer = cache(app, PROMPT, WORK, sources=["sales.md#1"])
    app.admin.vote(answer, "up")
    app.drain()
    assert recall(app)
    {
        "deleted": lambda: app.admin.delete(f"/cache/entries/{answer['cache_entry_id']}"),
        "voted out": lambda: vote_out(app, answer),
        "invalidated": lambda: app.admin.post("/api/sources/invalidate", {"source": "sales.md"}),
    }[fate]()
    assert recall(app) == []
    app.drain()
    assert app.admin.items("/api/memos") == []


def test_a_text_that_was_voted_out_is_not_served_by_its_neighbour(app):
    first = app.admin.record(QUESTION, WRONG, shared=True)
    cache(app, PARAPHRASE, WRONG)
    vote_out(app, first)
    assert [app.admin.lookup(question)["answer"] for question in (QUESTION, PARAPHRASE)] == [None, None]


def test_invalidating_holds_at_once_and_its_sweep_goes_on_from_where_it_stopped(app, monkeypatch):
    questions = [f"What is port {number} for?" for number in range(4)]
    for question in questions:
        cache(app, question, f"See the table. ({question})", sources=["ports.md#1"])
    visited, drop = [], sources.drop_if_outdated
    monkeypatch.setattr(sources, "drop_if_outdated", lambda space, link: visited.append(link.id) or drop(space, link))
    assert not sources.invalidate(app.ports, "default", "ports.md", seconds=0).finished
    assert {app.admin.lookup(question)["source"] for question in questions} == {"none"}
    while not sources.invalidate(app.ports, "default", "ports.md", seconds=0).finished:
        pass
    assert (len(visited), len(set(visited)), app.admin.items("/cache/entries")) == (4, 4, [])


def test_a_hit_stores_a_reference_and_can_still_be_corrected(app):
    long = "Hold reset for ten seconds. " * 100
    made = app.admin.correct(QUESTION, long)
    before = app.stored()
    hit = app.admin.lookup(QUESTION)
    written = app.ports.store.get_many(list(app.stored().keys() - before.keys())).values()
    assert written
    assert not any("Hold reset" in item.body for item in written)
    app.admin.patch(f"/api/corrections/{made['id']}", {"correct_answer": "Meanwhile."})
    app.admin.post("/api/feedback/correct", {"answer_id": hit["answer_id"], "correct_answer": RIGHT})
    assert app.admin.get(f"/api/corrections/{made['id']}")["wrong_answer"] == long
