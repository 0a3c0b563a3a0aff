"""What the console's lists and counts show."""

from datetime import UTC, datetime
from itertools import product

import pytest

from tests.support.app import DAY, local_only
from tests.support.upstream import failure

QUESTION = "How do I reset a router to factory settings?"
PARAPHRASE = "How can I reset a router to the factory settings?"
DOWN_VOTED = "/api/review/down-voted"


@local_only
def test_search_folds_case_accents_and_quotes_and_reads_sources_and_tags(app):
    text = "L’écran of O’Brien’s “Straße”, ПРИВЕТ from Łódź on Wi‑Fi"
    app.admin.correct("What is shown?", text, correct_answer_source="Guide.md", tags=["réseau"])
    app.admin.correct("What is hidden?", "Nothing.")
    answer = app.admin.record("What does the screen say?", text, sources=["Guide.md", "réseau.md"], shared=True)
    app.drain()
    memo_id = app.admin.vote(answer, "up")["memo_id"]
    app.admin.patch(f"/api/memos/{memo_id}", {"tags": ["Guide.md", "réseau"]})
    searches = [
        "ÉCRAN",
        "ecran",
        "o'brien's",
        "O’BRIEN",
        '"straße"',
        "STRASSE",
        "привет",
        "lodz",
        "wi-fi",
        "guide.md",
        "RESEAU",
    ]
    for path, typed in product(("/api/corrections", "/cache/entries", "/api/memos"), searches):
        assert len(app.admin.items(path, q=typed)) == 1, (path, typed)
        assert app.admin.items(path, q=f"{typed} absent") == []
    assert [len(app.admin.items(path, tag="Reseau")) for path in ("/api/corrections", "/api/memos")] == [1, 1]


def ranking(app):
    return [(row["question"], row["down_votes"]) for row in app.admin.items(DOWN_VOTED, limit=2)]


def test_the_down_voted_list_is_paged_shows_comments_and_can_be_worked_to_empty(app):
    questions = [QUESTION, "What is a subnet mask?", "Who pays for shipping?", "Where do penguins live?"]
    answers = [app.admin.record(question, f"Answer {place}.") for place, question in enumerate(questions)]
    for answer, voters in zip(answers, ("abcd", "abc", "ab", "a"), strict=True):
        for voter in voters:
            app.admin.vote(answer, "down", user=voter)
    app.admin.vote(answers[0], "down", user="a", comment="Too vague")
    app.admin.vote(answers[0], "down", user="a", comment="It bricked mine")
    assert ranking(app) == list(zip(questions, (4, 3, 2, 1), strict=True))
    first = app.admin.get(DOWN_VOTED, limit=2)
    assert [row["comments"] for row in first["items"]] == [["It bricked mine"], []]

    app.admin.correct(PARAPHRASE, "Hold reset.")
    app.drain()
    dismissed = f"{DOWN_VOTED}/{first['items'][1]['id']}"
    app.admin.patch(dismissed, {"dismissed": True})
    assert [row["question"] for row in app.admin.items(DOWN_VOTED, cursor=first["next_cursor"])] == questions[2:]
    assert ranking(app) == [(questions[2], 2), (questions[3], 1)]

    app.admin.patch(dismissed, {"dismissed": False})
    assert ranking(app)[0] == (questions[1], 3)
    for row in app.admin.items(DOWN_VOTED):
        app.admin.patch(f"{DOWN_VOTED}/{row['id']}", {"dismissed": True})
    app.admin.vote(answers[1], "none", user="a")
    assert ranking(app) == []
    app.admin.vote(answers[1], "down", user="z")
    assert ranking(app) == [(questions[1], 3)]


def test_a_vote_is_listed_once_under_its_own_answer_and_counted_once(app):
    made = app.admin.correct(QUESTION, "Unplug it.")
    old = app.admin.lookup(QUESTION)
    app.admin.vote(old, "down", user="ann", comment="Wrong")
    app.admin.correct(QUESTION, "Hold reset.")
    new = app.admin.lookup(QUESTION)
    app.admin.vote(new, "up", user="bo")
    app.admin.vote(new, "up", user="cy")
    app.clock.advance(DAY)
    app.admin.vote(new, "down", user="bo")
    app.admin.vote(new, "down", user="bo", comment="For how long?")
    app.admin.vote(new, "none", user="cy")

    votes = app.admin.items(f"/api/corrections/{made['id']}/votes", limit=1)
    assert [(vote["voter"], vote["vote"], vote["comment"]) for vote in votes] == [("user:bo", "down", "For how long?")]
    stats = app.admin.stats()
    assert [(day["up_votes"], day["down_votes"]) for day in stats["days"]] == [(0, 1), (0, 1)]
    assert stats["totals"]["new_corrections"] == 1


@local_only
@pytest.mark.parametrize(
    "content",
    [
        "Run this:\n| a | b |\n<sql>\nSELECT 1\n</sql>\nThen read the <output>first</output> row.",
        "<reasoning>\nSum them.\n</reasoning>\nAsk finance first.\n<python>\nprint('&lt;memo>')\n</python>",
    ],
)
def test_editing_a_memo_keeps_all_of_its_text(app, content):
    memo_id = app.admin.vote(app.admin.record(QUESTION, "Hold reset.", shared=True), "up")["memo_id"]
    edited = app.admin.patch(f"/api/memos/{memo_id}", {"content": content})
    assert edited["content"] == f"<memo>\n{content}\n</memo>"
    assert "&lt;" not in (edited["python"] or "")


@local_only
@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"tags": ["x" * 101]}, "tags.0: must be at most 100 characters long."),
        ({"tags": list("abcdefghijklmnopqrstu")}, "tags: must have at most 20 entries."),
        ({"correct_answer": " "}, "correct_answer: must not be blank."),
        ({"correct_answer": 5}, "correct_answer: must be a valid string."),
    ],
)
def test_a_refused_field_is_explained_in_plain_words(app, fields, message):
    body = {"original_question": QUESTION, "correct_answer": "Hold reset."} | fields
    assert app.admin.send("POST", "/api/feedback/correct", body).message == message


@local_only
def test_questions_that_the_model_failed_on_are_counted(make_app, upstream):
    app = make_app(**upstream.settings | {"model_retries": 0})
    upstream.script("Hold reset.", failure(500))
    assert app.admin.stats()["last_failure"] is None
    assert [app.admin.send("POST", "/chat", {"question": each}).status for each in (QUESTION, "Why?")] == [200, 502]
    stats = app.admin.stats()
    assert (stats["totals"]["questions"], stats["failed"], stats["days"][-1]["failed"]) == (2, 1, 1)
    assert stats["last_failure"]


def test_only_corrections_in_force_are_counted_as_live(app):
    tomorrow, later = (datetime.fromtimestamp(app.clock() + days * DAY, UTC).isoformat() for days in (1, 2))
    app.admin.correct(QUESTION, "For now.", valid_until=tomorrow, tags=["router"])
    app.admin.correct("Who pays for shipping?", "We do.")
    scheduled = app.admin.correct("Is there a sale?", "Yes.", valid_from=later)
    counts = []
    for _ in range(3):
        counts.append((app.admin.stats()["corrections"], len(app.admin.stats()["tags"])))
        app.clock.advance(DAY)
    app.admin.delete(f"/api/corrections/{scheduled['id']}")
    assert (counts, app.admin.stats()["corrections"]) == ([(2, 1), (1, 0), (2, 0)], 1)
