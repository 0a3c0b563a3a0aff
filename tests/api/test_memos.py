"""How votes, corrections and the admin make and remove memos."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from errata.memos import life
from tests.support.app import DAY, local_only
from tests.support.memos import PROMPT, QUERY, REASONING, SQL, WORK, memo_from, recall, remember
from tests.support.upstream import completion, failure

PARAPHRASE = "What was the total revenue for each region in 2023?"
RIGHT = "<sql>SELECT region, SUM(net_amount) FROM orders WHERE year = 2023 GROUP BY region</sql>"


def status(app, memo_id):
    response = app.admin.send("GET", f"/api/memos/{memo_id}")
    return response.json.get("status", response.status)


def test_an_up_voted_answer_is_recalled_for_someone_else_until_the_vote_is_withdrawn(model_app, upstream):
    app, author, colleague = model_app, model_app.visitor(), model_app.visitor()
    upstream.script(WORK)
    answer = author.chat(PROMPT)
    voted = author.vote(answer, "up")
    assert (voted["memo_status"], recall(app)) == ("pending", [])

    app.drain()
    progress = author.get(f"/api/memos/{voted['memo_id']}/status")
    assert progress == {"id": voted["memo_id"], "status": "completed", "awaits_review": False}
    upstream.script(f"<recall>{QUERY}</recall>", "<sql>SELECT 1</sql>")
    helped = colleague.chat("Which sales region earned most in 2022?")
    injected = upstream.requests[-1].messages[-1]
    assert (helped["answer"], helped["degraded"]) == ("<sql>SELECT 1</sql>", [])
    assert [(memo["id"], memo["sql"], memo["reasoning"]) for memo in helped["memos"]] == [
        (voted["memo_id"], SQL, REASONING)
    ]
    assert injected["role"] == "user"
    assert injected["content"].startswith("<memo>\n<reasoning>")

    assert author.vote(answer, "none")["memo_status"] == "cancelled"
    assert (status(app, voted["memo_id"]), recall(app)) == (404, [])
    app.drain()
    upstream.script(f"<recall>{QUERY}</recall>", "On my own.")
    alone = colleague.chat("Which sales region earned most in 2022?")
    assert (alone["answer"], alone["memos"]) == ("On my own.", [])
    assert upstream.requests[-1].question.startswith(f'No memo matches "{QUERY}".')


def test_a_memo_keeps_the_work_and_where_it_came_from(app):
    answer = app.admin.record(PROMPT, WORK, shared=True)
    memo = app.admin.get(f"/api/memos/{app.admin.vote(answer, 'up')['memo_id']}")
    expected = {
        "prompt": PROMPT,
        "content": f"<memo>\n<reasoning>\n{REASONING}\n</reasoning>\n<sql>\n{SQL}\n</sql>\n</memo>",
        "origin": "model",
        "answer_ids": [answer["answer_id"]],
        "created_by": "admin",
        "up_votes": 1,
        "times_recalled": 0,
        "error": None,
        "text": None,
    }
    assert {name: memo[name] for name in expected} == expected


def test_votes_on_a_fresh_a_cached_and_a_rerun_answer_hold_one_memo(make_app, upstream):
    app = make_app(**upstream.settings, matcher="cosine")
    upstream.script(WORK, WORK.replace("1200", "1350"))
    people = [app.visitor() for _ in range(3)]
    answers = [people[0].chat(PROMPT)]
    app.drain()
    answers.append(people[1].chat(PARAPHRASE))
    answers.append(people[2].chat(PROMPT.upper(), instead_of=answers[1]["answer_id"]))
    assert [answer["source"] for answer in answers] == ["model", "cache", "model"]
    for place in (1, 0, 2):
        people[place].vote(answers[place], "up")
    app.drain()
    (memo,) = app.admin.items("/api/memos")
    assert (memo["prompt"], memo["origin"], memo["up_votes"]) == (PROMPT, "cache", 3)
    assert set(memo["answer_ids"]) == {answer["answer_id"] for answer in answers}

    assert app.visitor().vote(answers[0], "down")["memo_status"] is None
    assert people[0].vote(answers[0], "down")["memo_status"] == "completed"
    assert people[2].vote(answers[2], "none")["memo_status"] == "completed"
    assert recall(app) == [memo["id"]]
    people[1].post(f"/cache/entries/{answers[1]['cache_entry_id']}/feedback", {"vote": "none"})
    assert app.admin.items("/api/memos") == []


@pytest.mark.parametrize("vote", ["none", "down"])
def test_taking_the_vote_back_cancels_pending_work(app, vote):
    answer, memo_id = memo_from(app)
    assert app.admin.vote(answer, vote)["memo_status"] == "cancelled"
    app.drain()
    assert (status(app, memo_id), recall(app), app.admin.items("/api/memos")) == ("cancelled", [], [])
    assert [memo["id"] for memo in app.admin.items("/api/memos", status="cancelled")] == [memo_id]

    app.admin.vote(answer, "up")
    app.drain()
    assert recall(app) == [memo_id]


def test_a_vote_withdrawn_while_the_memo_is_processed_wins(app, monkeypatch):
    answer, memo_id = memo_from(app)
    begin, seen = life.begin, []

    def withdrawing(space, id):
        memo = begin(space, id)
        seen.append(status(app, id))
        app.admin.vote(answer, "none")
        return memo

    monkeypatch.setattr(life, "begin", withdrawing)
    app.drain()
    assert (seen[0], status(app, memo_id), recall(app)) == ("processing", "cancelled", [])
    assert app.admin.stats()["index_backlog"] == 0


def test_no_hold_is_lost_among_voters_at_once(app):
    answer, memo_id = memo_from(app)

    def waver(number):
        for vote in ["up", "none", "up"][: 2 + number % 2]:
            app.admin.vote(answer, vote, user=f"user-{number}")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(waver, range(6)))
    assert app.admin.get(f"/api/memos/{memo_id}")["up_votes"] == 4


def test_a_deleted_memos_old_votes_do_not_touch_its_successor(app):
    answer, memo_id = memo_from(app)
    app.admin.delete(f"/api/memos/{memo_id}")
    assert (app.admin.vote(answer, "up")["memo_status"], status(app, memo_id)) == ("cancelled", 404)
    app.visitor().vote(answer, "up")
    app.admin.vote(answer, "none")
    app.drain()
    assert recall(app) == [memo_id]


def test_a_memo_of_a_follow_up_keeps_the_turns_that_led_to_it(model_app, upstream):
    visitor = model_app.visitor()
    upstream.script(WORK, '<chart>{"mark": "bar"}</chart>')
    first = visitor.chat(PROMPT)
    foreign = model_app.admin_in("other").lookup(PROMPT)
    turns = [
        {"role": "assistant", "content": "Hello.", "answer_id": foreign["answer_id"]},
        {"role": "user", "content": PROMPT},
        {"role": "assistant", "content": first["answer"], "answerId": first["answer_id"]},
        {"role": "user", "content": "Now chart it"},
    ]
    second = visitor.chat(turns)
    memo = model_app.admin.get(f"/api/memos/{visitor.vote(second, 'up')['memo_id']}")
    assert (memo["prompt"], memo["chart"]) == (f"{PROMPT}\nNow chart it", '{"mark": "bar"}')
    assert memo["answer_ids"] == [first["answer_id"], second["answer_id"]]
    assert all(set(message) == {"role", "content"} for message in upstream.requests[-1].messages)

    model_app.drain()
    model_app.admin.correct("Chart the total revenue by region in 2023", "A pie.", wrong_answer=second["answer"])
    model_app.drain()
    assert status(model_app, memo["id"]) == 404


@local_only
@pytest.mark.parametrize(
    ("prompt", "reply", "refusal"),
    [
        ("Which orders came from jane.doe@gmail.com?", "<sql>SELECT 1</sql>", "personal_data"),
        (PROMPT, "<sql>SELECT * FROM users WHERE ssn = '078-05-1120'</sql>", "personal_data"),
        ("What is my balance?", "It stands at 40 euros.", "personal_data"),
        (PROMPT, "<sql>SELECT email FROM users</sql><dataframe>jane.doe@gmail.com</dataframe>", None),
        ("What are my top accounts?", "<sql>SELECT name FROM accounts</sql>", None),
        ("What is our definition of churn?", "No order for 90 days.", None),
        (PROMPT, completion("<sql>SELECT 1</sql> and th", finish_reason="length"), "incomplete"),
        (PROMPT, "<dataframe>1, 2</dataframe>", "incomplete"),
    ],
)
def test_some_answers_make_no_memo(model_app, upstream, prompt, reply, refusal):
    upstream.script(reply)
    voted = model_app.admin.vote(model_app.admin.chat(prompt), "up")
    assert (voted["feedback_score"], voted["memo_refusal"]) == (1, refusal)
    assert len(model_app.admin.items("/api/memos")) == (refusal is None)


def test_an_up_vote_on_a_correction_makes_no_memo(app):
    app.admin.correct(PROMPT, RIGHT)
    assert app.admin.vote(app.admin.chat(PROMPT), "up")["memo_status"] is None
    assert app.admin.items("/api/memos") == []


def test_a_correction_retires_the_wrong_memo_at_once_and_spares_the_right_one(app):
    wrong, right = remember(app), remember(app, answer=RIGHT)
    other = remember(app, "How many orders were refunded?", "<sql>SELECT count(*) FROM refunds</sql>")
    app.admin.correct(PROMPT, f"Use the net amount.\n{RIGHT}", wrong_answer=WORK)
    assert wrong not in recall(app, top_k=5)
    app.drain()
    assert [status(app, id) for id in (wrong, right, other)] == [404, "completed", "completed"]


def test_a_correction_in_other_words_retires_the_memo_too(app):
    memo_id = remember(app)
    app.admin.correct(PARAPHRASE, RIGHT, wrong_answer=WORK)
    app.drain()
    assert status(app, memo_id) == 404


def test_a_proposed_correction_retires_nothing(make_app):
    app = make_app(moderation="review")
    memo_id = remember(app)
    app.visitor().correct(PROMPT, RIGHT, wrong_answer=WORK)
    app.drain()
    assert recall(app) == [memo_id]


@pytest.mark.parametrize("corrected", [PROMPT, PARAPHRASE])
def test_a_late_up_vote_does_not_bring_a_corrected_answer_back(app, corrected):
    answer = app.admin.record(PROMPT, WORK, shared=True)
    app.admin.correct(corrected, RIGHT, wrong_answer=WORK)
    app.drain()
    assert app.admin.vote(answer, "up")["memo_refusal"] == "corrected"
    app.drain()
    assert (recall(app), app.admin.items("/api/memos")) == ([], [])


def test_under_review_a_visitors_memo_waits_for_the_admin(make_app):
    app = make_app(moderation="review")
    visitor = app.visitor()
    answer, memo_id = memo_from(app, voter=visitor)
    app.admin.vote(answer, "up", user="someone")
    app.drain()
    (item,) = app.admin.items("/api/review", kind="memo")
    assert (item["supporters"], item["memo"]["sql"], item["memo"]["awaits_review"]) == (2, SQL, True)
    assert (status(app, memo_id), recall(app)) == ("pending", [])

    visitor.vote(answer, "none")
    assert app.admin.items("/api/review")[0]["supporters"] == 1
    app.admin.post(f"/api/review/{item['id']}/approve")
    app.drain()
    assert (recall(app), app.admin.items("/api/review")) == ([memo_id], [])


@pytest.mark.parametrize(
    ("ending", "expected"), [("reject", "cancelled"), ("withdraw", "cancelled"), ("delete", 404), ("up", "completed")]
)
def test_a_memo_leaves_the_review_queue_however_its_wait_ends(make_app, ending, expected):
    app = make_app(moderation="review")
    visitor = app.visitor()
    answer, memo_id = memo_from(app, voter=visitor)
    (item,) = app.admin.items("/api/review")
    {
        "reject": lambda: app.admin.post(f"/api/review/{item['id']}/reject"),
        "withdraw": lambda: visitor.vote(answer, "none"),
        "delete": lambda: app.admin.delete(f"/api/memos/{memo_id}"),
        "up": lambda: app.admin.vote(answer, "up"),
    }[ending]()
    app.drain()
    assert (status(app, memo_id), app.admin.items("/api/review")) == (expected, [])


def test_a_memo_that_cannot_be_embedded_fails_is_found_by_keyword_and_is_retried(make_app, upstream):
    app = make_app(**upstream.embedder_settings(64), cache_enabled=False)
    working, upstream.default_embedding = upstream.default_embedding, failure(400, "No such model.")
    memo_id = remember(app)
    failed = app.admin.get(f"/api/memos/{memo_id}")
    found = app.admin.post("/api/memos/recall", {"query": "gross_amount by region"})
    assert (failed["status"], "No such model" in failed["error"]) == ("failed", True)
    assert ([memo["id"] for memo in found["items"]], found["degraded"]) == ([memo_id], ["embedder"])
    assert recall(app, "orders of pizza for the office party") == []

    upstream.default_embedding = working
    assert app.admin.post(f"/api/memos/{memo_id}/retry")["status"] == "pending"
    app.drain()
    mended = app.admin.get(f"/api/memos/{memo_id}")
    assert (mended["status"], mended["error"]) == ("completed", None)
    assert app.admin.send("POST", f"/api/memos/{memo_id}/retry").status == 409


@local_only
def test_a_memo_that_the_index_refuses_fails_and_the_queue_mends_it(app, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(app.ports.index, "replace", lambda entries: {entry.ref for entry in entries})
        memo_id = remember(app)
    assert app.admin.get(f"/api/memos/{memo_id}")["error"] == "The index refused the entry."
    app.drain()
    assert (status(app, memo_id), recall(app)) == ("completed", [memo_id])


def test_the_admin_edits_tags_and_filters(app):
    memo_id, other = remember(app), remember(app, "How do I pair the speaker?", "Hold the button.")
    path = f"/api/memos/{memo_id}"
    before = app.admin.get(path)
    tagged = app.admin.patch(path, {"tags": ["finance", "finance"], "content": before["content"]})
    assert tagged == before | {"tags": ["finance"]}
    assert [memo["id"] for memo in app.admin.items("/api/memos", limit=1)] == [other, memo_id]
    assert [memo["id"] for memo in app.admin.items("/api/memos", tag="finance")] == [memo_id]
    assert [memo["id"] for memo in app.admin.items("/api/memos", q="BUTTON pair")] == [other]

    rewrite = {"prompt": "Which lifts are overdue for inspection?", "content": "```sql\nSELECT id FROM lifts\n```"}
    edited = app.admin.patch(path, rewrite)
    assert (edited["status"], edited["sql"], edited["reasoning"]) == ("pending", "SELECT id FROM lifts", None)
    app.drain()
    assert (recall(app), recall(app, "lifts overdue for an inspection")) == ([], [memo_id])
    assert app.admin.send("PATCH", path, {"content": "<dataframe>1</dataframe>"}).status == 422


def test_a_memo_stays_in_its_space(app):
    memo_id, stranger = remember(app), app.app_client("other")
    assert stranger.post("/api/memos/recall", {"query": QUERY})["items"] == []
    assert stranger.send("GET", f"/api/memos/{memo_id}/status").status == 404


def test_being_recalled_is_counted_and_does_not_extend_a_life(make_app):
    app = make_app(memo_ttl_days=2)
    memo_id = remember(app)
    app.clock.advance(1.5 * DAY)
    assert recall(app) == recall(app) == [memo_id]
    assert app.admin.get(f"/api/memos/{memo_id}")["times_recalled"] == 2
    app.clock.advance(DAY)
    assert (status(app, memo_id), recall(app)) == (404, [])


def test_turned_off_no_memo_is_made_or_recalled_but_a_vote_can_be_withdrawn(model_app, upstream):
    app = model_app
    answer, memo_id = memo_from(app)
    app.drain()
    app.restart(memos_enabled=False)
    upstream.script(f"Fine. <recall>{QUERY}</recall>")
    plain = app.admin.chat("How many lifts are there?")
    assert (plain["answer"], len(upstream.requests)) == ("Fine.", 1)
    assert "recall" not in upstream.requests[0].prompt
    assert (app.admin.vote(plain, "up")["memo_status"], recall(app)) == (None, [])
    app.admin.vote(answer, "none")
    assert status(app, memo_id) == 404


def test_a_reindex_brings_memos_to_a_new_embedder(app, upstream):
    memo_id = remember(app)
    app.restart(**upstream.embedder_settings(64))
    app.admin.post("/api/reindex")
    app.drain()
    assert recall(app, PROMPT) == [memo_id]
