from concurrent.futures import ThreadPoolExecutor

import pytest

from errata.ports.search import Shelf
from tests.support.app import DAY

QUESTION = "How do I reset a router to factory settings?"
PARAPHRASE = "How can I reset a router to the factory settings?"


@pytest.fixture
def app(model_app):
    return model_app


@pytest.fixture
def cached(app, upstream):
    """The reply to the miss, once its answer is stored."""
    upstream.script("Unplug it.")
    miss = app.visitor().chat(QUESTION)
    app.drain()
    return miss


def path(answer):
    return f"/cache/entries/{answer['cache_entry_id']}"


def source(app, question=QUESTION, **fields):
    return app.admin.lookup(question, **fields)["source"]


def votes(app, answer, vote, count):
    return [app.visitor().vote(answer, vote) for _ in range(count)]


def test_a_good_answer_is_paid_for_once(app, upstream, cached):
    for question, kind in ((QUESTION.lower(), "exact"), (PARAPHRASE, "semantic")):
        hit = app.visitor().chat(question)
        assert (hit["answer"], hit["source"], hit["verified"]) == ("Unplug it.", "cache", False)
        assert (hit["cache_entry_id"], hit["match"]["kind"]) == (cached["cache_entry_id"], kind)
    assert len(upstream.requests) == 1
    assert app.admin.get(path(cached))["times_reused"] == 2


def test_cache_false_neither_reads_nor_writes(app, cached):
    assert app.admin.chat(QUESTION, cache=False)["source"] == "model"
    app.admin.chat("What is a subnet mask?", cache=False)
    app.drain()
    assert [entry["answer"] for entry in app.admin.items("/cache/entries")] == ["Unplug it."]


def test_the_cache_can_be_turned_off(app, cached):
    app.restart(cache_enabled=False)
    assert app.admin.chat(QUESTION)["source"] == "model"


def test_an_app_with_its_own_pipeline_gets_the_same_loop(app):
    own = app.app_client("shop")
    miss = own.lookup(QUESTION, scope="v1")
    recorded = own.record(QUESTION, "Ours.", sources=["a.md"], scope="v1", shared=True)
    app.drain()
    assert (recorded["source"], recorded["cache_entry_id"]) == ("model", miss["cache_entry_id"])
    hit = own.lookup(PARAPHRASE, scope="v1")
    assert (hit["answer"], hit["sources"]) == ("Ours.", ["a.md"])
    assert own.lookup(QUESTION, scope="v2")["source"] == source(app, scope="v1") == "none"
    assert own.vote(recorded, "down", user="u1")["feedback_score"] == -1


def test_a_popular_answer_still_expires_on_time(app, cached):
    for _ in range(6):
        app.clock.advance(DAY)
        app.visitor().vote(app.admin.lookup(QUESTION), "up")
    app.clock.advance(DAY + 1)
    assert source(app) == source(app, PARAPHRASE) == "none"


def test_trust_widens_the_distance(app, cached):
    distance = 1 - float(app.ports.embedder.embed(QUESTION) @ app.ports.embedder.embed(PARAPHRASE))
    app.restart(cache_distance=distance / 2, trusted_distance=distance * 2)
    votes(app, cached, "up", 2)
    assert source(app, PARAPHRASE) == "none"
    votes(app, cached, "up", 1)
    assert source(app, PARAPHRASE) == "cache"
    assert app.admin.get(path(cached))["trusted"]


def test_one_vote_a_voter_which_can_be_changed_or_withdrawn(app, cached):
    visitor = app.visitor()
    hit = visitor.chat(PARAPHRASE)
    cast = [(cached, "up"), (hit, "up"), (hit, "down"), (cached, "down"), (hit, "none"), (hit, "none")]
    assert [visitor.vote(answer, vote)["feedback_score"] for answer, vote in cast] == [1, 1, -1, -1, 0, 0]
    assert visitor.post(f"{path(cached)}/feedback", {"vote": "down", "comment": "Wrong"})["feedback_score"] == -1
    history = app.admin.items(f"{path(cached)}/feedback", limit=3)
    assert [(vote["vote"], vote["comment"]) for vote in history] == [
        ("down", "Wrong"),
        ("none", None),
        ("down", None),
        ("up", None),
    ]
    assert source(app) == "cache"


def test_only_an_app_or_the_admin_can_vote_for_several_users(app, cached):
    visitor, own = app.visitor(), app.app_client()
    assert [visitor.vote(cached, "up", user=user)["feedback_score"] for user in "ab"] == [1, 1]
    assert [own.vote(cached, "up", user=user)["feedback_score"] for user in "aba"] == [2, 3, 3]


def test_at_minus_three_it_is_flagged_and_at_minus_five_deleted(app, cached):
    assert [outcome["flagged"] for outcome in votes(app, cached, "down", 3)] == [False, False, True]
    assert source(app) == source(app, PARAPHRASE) == "none"
    assert [entry["id"] for entry in app.admin.items("/cache/entries", flagged="true")] == [cached["cache_entry_id"]]
    assert [outcome["deleted"] for outcome in votes(app, cached, "down", 2)] == [False, True]
    app.drain()
    assert app.admin.send("GET", path(cached)).status == 404
    assert app.ports.index.nearest(Shelf("default", "cache"), app.ports.embedder.embed(QUESTION), 5) == []
    assert len(app.admin.items(f"{path(cached)}/feedback")) == 5


@pytest.mark.parametrize("down_votes", [3, 5])
def test_after_a_flag_the_same_answer_is_not_reinstated_and_another_starts_afresh(app, upstream, cached, down_votes):
    votes(app, cached, "down", down_votes)
    upstream.script("Unplug it.", "Hold reset.")
    assert app.admin.chat(QUESTION)["source"] == "model"
    app.drain()
    assert source(app) == "none"

    app.admin.chat(QUESTION)
    app.drain()
    votes(app, cached, "down", 3)
    entry = app.admin.get(path(cached))
    assert (entry["answer"], entry["feedback_score"], entry["flagged"]) == ("Hold reset.", 0, False)
    assert source(app) == "cache"


def test_a_flagged_answer_does_not_return_under_a_paraphrase(app, upstream, cached):
    votes(app, cached, "down", 3)
    upstream.script("Unplug it.")
    app.admin.chat(PARAPHRASE)
    app.drain()
    assert source(app, PARAPHRASE) == "none"


@pytest.mark.parametrize("by", ["answer_id", "cache_entry_id"])
def test_a_down_vote_on_a_waiting_answer_suppresses_storing_for_300_seconds(app, by):
    miss = app.admin.chat(QUESTION)
    route, body = ("/api/feedback", {by: miss[by]}) if by == "answer_id" else (f"{path(miss)}/feedback", {})
    assert app.visitor().post(route, body | {"vote": "down"})["feedback_score"] == -1
    app.drain()
    app.clock.advance(200)
    app.admin.chat(QUESTION)
    app.drain()
    assert source(app) == "none"
    app.clock.advance(101)
    app.admin.chat(QUESTION)
    app.drain()
    assert source(app) == "cache"


def test_a_down_vote_that_lands_while_the_indexer_decides_still_suppresses(app, monkeypatch):
    miss = app.admin.chat(QUESTION)
    commit, pending, voter = app.ports.store.commit, [miss], app.visitor()

    def vote_first(writes, **options):
        if pending and any(write.key.sort == "entry" for write in writes):
            voter.vote(pending.pop(), "down")
        commit(writes, **options)

    monkeypatch.setattr(app.ports.store, "commit", vote_first)
    app.drain()
    assert (pending, source(app)) == ([], "none")


def test_an_early_up_vote_is_kept(app):
    miss = app.admin.chat(QUESTION)
    votes(app, miss, "up", 2)
    app.drain()
    assert app.admin.get(path(miss))["feedback_score"] == 2


def test_a_vote_on_an_answer_that_was_never_cached_is_counted_and_harmless(app, cached):
    uncached = app.admin.chat(QUESTION, cache=False)
    outcome = votes(app, uncached, "down", 5)[-1]
    assert (outcome["feedback_score"], outcome["flagged"], outcome["deleted"]) == (-5, False, False)
    assert app.admin.get(path(cached))["feedback_score"] == 0
    greeting = app.admin.chat("Hello there!")
    assert app.admin.post(f"{path(greeting)}/feedback", {"vote": "down"})["feedback_score"] == -1


def test_a_wrong_match_blocks_only_that_pairing(app, cached):
    outcome = app.visitor().vote(app.admin.lookup(PARAPHRASE), "down", reason="wrong_match")
    assert outcome["feedback_score"] == app.admin.get(path(cached))["feedback_score"] == 0
    assert (source(app, PARAPHRASE), source(app)) == ("none", "cache")


def test_fifty_concurrent_voters_give_exactly_the_right_score(app, cached):
    app.restart(flag_threshold=-100, auto_delete_threshold=-100)
    with ThreadPoolExecutor(50) as pool:
        list(pool.map(lambda n: app.admin.vote(cached, "down" if n % 5 == 0 else "up", user=f"u{n}"), range(50)))
    assert app.admin.get(path(cached))["feedback_score"] == 30
    assert len(app.admin.items(f"{path(cached)}/feedback", limit=200)) == 50


def test_a_correction_outranks_and_retires_the_cached_answers_to_its_question(app, cached):
    app.admin.chat(PARAPHRASE, scope="another")
    unrelated = app.admin.chat("What is a subnet mask?")
    app.drain()
    app.admin.chat(PARAPHRASE, scope="still waiting")
    made = app.admin.correct(QUESTION, "Hold reset.")
    assert source(app) == "correction"
    app.drain()
    assert [entry["id"] for entry in app.admin.items("/cache/entries")] == [unrelated["cache_entry_id"]]
    app.admin.delete(f"/api/corrections/{made['id']}")
    assert source(app) == "none"


def test_a_pending_correction_retires_nothing(app, cached):
    app.restart(moderation="review")
    app.visitor().correct(QUESTION, "Hold reset.")
    app.drain()
    assert source(app) == "cache"


def test_an_answer_that_drew_on_a_related_correction_goes_when_that_changes(app, upstream):
    app.restart(match_threshold=0.999)
    app.admin.correct(QUESTION, "Hold reset.")
    app.drain()
    assert app.admin.chat(PARAPHRASE)["related"]
    app.drain()
    app.admin.correct(QUESTION, "Hold reset.", tags=["router"])
    app.drain()
    assert source(app, PARAPHRASE) == "cache"
    app.admin.correct(QUESTION, "Use the app.")
    app.drain()
    assert source(app, PARAPHRASE) == "none"


def test_a_deleted_entry_is_not_served_while_its_vector_remains(app, cached):
    app.admin.delete(path(cached))
    assert source(app) == source(app, PARAPHRASE) == "none"
    assert app.admin.send("DELETE", path(cached)).status == 404
