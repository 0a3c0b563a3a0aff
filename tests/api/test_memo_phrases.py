"""Search phrases for memos, by the model and by the admin."""

import time

import pytest

from errata.workflows import jobs
from tests.support.app import local_only
from tests.support.memos import PROMPT, SQL, WORK, memo_from, recall, remember
from tests.support.upstream import MODEL, failure

# The embedder alone does not tie this to revenue by region.
JARGON = "EMEA APAC top line split"
REPLY = f"Here are some queries:\n1. {JARGON}\n2. takings in each part of the world\n"
PHRASES = [JARGON, "takings in each part of the world"]


@pytest.fixture
def app(make_app, upstream):
    upstream.default = lambda request: REPLY
    return make_app(upstream_url=upstream.url, model=MODEL, judge_enabled=False, model_retries=0)


def memo(app, memo_id):
    return app.admin.get(f"/api/memos/{memo_id}")


def test_the_model_is_not_asked_while_the_setting_is_off_and_a_reindex_catches_up(app, upstream):
    app.restart(memo_phrases=False)
    memo_id = remember(app)
    assert (upstream.requests, memo(app, memo_id)["phrases"], recall(app, JARGON)) == ([], [], [])

    app.restart(memo_phrases=True)
    for _ in range(2):
        app.admin.post("/api/reindex")
        app.drain()
    assert (memo(app, memo_id)["phrases"], recall(app, JARGON)) == (PHRASES, [memo_id])
    (request,) = upstream.requests
    assert SQL in request.question
    assert app.admin.stats()["index_backlog"] == 0


def test_a_private_memo_is_not_sent_to_the_model(app, upstream):
    shop = app.app_client()
    memo_id = shop.vote(shop.record(PROMPT, WORK, user="pat"), "up", user="pat")["memo_id"]
    app.drain()
    assert (memo(app, memo_id)["status"], memo(app, memo_id)["phrases"], upstream.requests) == ("completed", [], [])


def test_phrases_find_a_memo_but_the_model_is_never_shown_them(app):
    memo_id = remember(app)
    (found,) = app.admin.post("/api/memos/recall", {"query": JARGON})["items"]
    assert (found["id"], "EMEA" in str(found)) == (memo_id, False)
    assert recall(app, "How do I descale a kettle?") == []


@pytest.mark.parametrize("reply", [failure(500), "\n---\n"])
def test_when_the_model_fails_the_memo_still_works_says_why_and_can_be_retried(app, upstream, reply):
    upstream.script(reply)
    memo_id = remember(app)
    shown = memo(app, memo_id)
    assert (shown["status"], shown["phrases"], recall(app)) == ("completed", [], [memo_id])
    assert shown["error"].startswith("It has no search phrases.")
    assert (len(upstream.requests), app.admin.stats()["index_backlog"]) == (1, 0)

    app.admin.post(f"/api/memos/{memo_id}/retry")
    app.drain()
    assert (memo(app, memo_id)["error"], recall(app, JARGON)) == (None, [memo_id])
    assert app.admin.send("POST", f"/api/memos/{memo_id}/retry").status == 409


def test_phrases_count_against_the_daily_cap(app, upstream):
    app.restart(daily_model_calls=1)
    first, second = remember(app), remember(app, "How many orders were refunded?", "<sql>SELECT 2</sql>")
    assert (memo(app, first)["phrases"], len(upstream.requests)) == (PHRASES, 1)
    assert "cap of 1 model calls" in memo(app, second)["error"]


def test_a_memo_that_waits_for_review_is_not_sent_to_the_model(app, upstream):
    app.restart(moderation="review")
    memo_from(app, voter=app.visitor())
    app.drain()
    assert (app.admin.items("/api/memos")[0]["awaits_review"], upstream.requests) == (True, [])


@local_only
def test_a_vote_withdrawn_while_the_model_writes_wins(app, upstream):
    answer, memo_id = memo_from(app)
    upstream.script(lambda request: app.admin.vote(answer, "none") and REPLY)
    app.drain()
    assert (len(upstream.requests), recall(app, JARGON)) == (1, [])
    assert app.admin.send("GET", f"/api/memos/{memo_id}").status == 404


@local_only
def test_phrases_for_what_a_memo_said_before_an_edit_are_not_kept(app, upstream):
    _, memo_id = memo_from(app)
    path = f"/api/memos/{memo_id}"
    upstream.script(lambda request: app.admin.patch(path, {"content": "<sql>SELECT 2</sql>"}) and REPLY, "second")
    app.drain()
    assert memo(app, memo_id)["phrases"] == ["second"]

    upstream.script("third")
    app.admin.patch(path, {"prompt": "How many orders were refunded?"})
    app.drain()
    assert memo(app, memo_id)["phrases"] == ["third"]


def test_the_admins_phrases_need_no_model_and_outlast_an_edit(make_app):
    app = make_app()
    memo_id = remember(app)
    path = f"/api/memos/{memo_id}"
    assert app.admin.patch(path, {"phrases": [f" {JARGON} ", JARGON]})["status"] == "completed"
    app.admin.patch(path, {"content": "<sql>SELECT region, SUM(net_amount) FROM orders GROUP BY 1</sql>"})
    app.drain()
    assert (memo(app, memo_id)["phrases"], recall(app, JARGON)) == ([JARGON], [memo_id])

    for bad in ([" "], ["x" * 201], [str(number) for number in range(13)], "text"):
        assert app.admin.send("PATCH", path, {"phrases": bad}).status == 422
    app.admin.patch(path, {"phrases": []})
    app.drain()
    assert recall(app, JARGON) == []


@local_only
def test_a_slow_model_leaves_the_rest_of_a_batch_to_the_sweep(app, upstream, monkeypatch):
    monkeypatch.setattr(jobs, "_CHORE_SECONDS", 0.2)
    upstream.script(lambda request: time.sleep(0.2) or REPLY)
    ids = [memo_from(app, prompt)[1] for prompt in ("Revenue by region?", "Revenue by country?")]
    app.drain()
    assert sorted(bool(memo(app, id)["phrases"]) for id in ids) == [False, True]

    app.sweep()
    assert [memo(app, id)["phrases"] for id in ids] == [PHRASES, PHRASES]
