"""One question, several answers: by context and by date."""

from datetime import UTC, datetime

import pytest

from tests.support.app import DAY, Client, local_only

QUESTION = "How many seats does a workspace include?"
PARAPHRASE = "How many seats are included in a workspace?"
PRO, EU = {"plan": "pro"}, {"region": "eu"}


def answers(app, *contexts, question=QUESTION):
    return [app.admin.lookup(question, context=context)["answer"] for context in contexts]


def in_days(app, days):
    return datetime.fromtimestamp(app.clock() + days * DAY, UTC).isoformat()


@pytest.mark.parametrize("question", [QUESTION, PARAPHRASE, "Seat limit"])
def test_the_most_specific_answer_wins_by_any_wording(app, question):
    general = app.admin.correct(QUESTION, "Three.", question_variants=["Seat limit"])
    app.admin.correct(QUESTION, "Ten.", context=PRO)
    app.admin.correct(QUESTION, "Twelve.", context=PRO | EU)
    app.drain()
    contexts = [{}, {"plan": "free"}, PRO | {"language": "de"}, {"Plan": " PRO"}, EU | PRO]
    assert answers(app, *contexts, question=question) == ["Three.", "Three.", "Ten.", "Ten.", "Twelve."]
    together = app.admin.items(f"/api/corrections/{general['id']}/siblings")
    assert [each["context"] for each in together] == [{}, PRO, PRO | EU]


@local_only
def test_an_answer_for_one_context_is_neither_served_nor_shown_in_another(model_app, upstream):
    for number in range(70):
        model_app.admin.correct(QUESTION, f"Seats: {number}.", context={"product": str(number)})
    model_app.drain()
    assert answers(model_app, {"product": "0"}, {"product": "69"}, question=PARAPHRASE) == ["Seats: 0.", "Seats: 69."]
    reply = model_app.admin.chat(PARAPHRASE, context={"product": "other"})
    assert (reply["source"], reply["related"], "Seats:" in upstream.requests[-1].prompt) == ("model", [], False)


@local_only
@pytest.mark.parametrize("question", [QUESTION, PARAPHRASE])
def test_a_tie_guides(model_app, upstream, question):
    ids = {model_app.admin.correct(QUESTION, text, context=on)["id"] for text, on in [("Ten.", PRO), ("Five.", EU)]}
    model_app.drain()
    reply = model_app.admin.chat(question, context=PRO | EU)
    assert (reply["verified"], set(reply["guided_by"])) == (False, ids)


@local_only
def test_the_cache_keeps_to_its_context_and_a_key_can_give_one(model_app, upstream):
    own = Client(model_app, model_app.admin.post("/api/keys", {"name": "pro", "context": PRO})["key"])
    upstream.script("Ten, I think.", "Three, I think.")
    own.chat(QUESTION)
    model_app.drain()
    assert model_app.admin.chat(QUESTION, context=PRO)["source"] == "cache"
    assert model_app.admin.chat(QUESTION)["answer"] == "Three, I think."
    model_app.admin.correct(QUESTION, "Twenty.", context=PRO)
    model_app.drain()
    assert [own.chat(QUESTION)["answer"], model_app.admin.chat(QUESTION)["source"]] == ["Twenty.", "cache"]


def test_a_scheduled_fix_takes_over_on_its_date_and_hands_back_at_its_end(app):
    app.admin.correct(QUESTION, "Three.")
    offer = app.admin.correct(QUESTION, "Five.", valid_from=in_days(app, 2), valid_until=in_days(app, 5))
    app.drain()
    seen = []
    for _ in range(3):
        listed = [
            status for status in ("scheduled", "ending", "ended") if app.admin.items("/api/corrections", status=status)
        ]
        seen.append((*answers(app, {}), *answers(app, {}, question=PARAPHRASE), *listed))
        app.clock.advance(3 * DAY)
    assert seen == [("Three.", "Three.", "scheduled"), ("Five.", "Five.", "ending"), ("Three.", "Three.", "ended")]
    assert app.admin.get(f"/api/corrections/{offer['id']}")["timing"] == "ended"


@local_only
def test_a_cached_answer_gives_way_when_a_scheduled_fix_starts(app):
    app.admin.correct("What is the limit on members of a workspace?", "Five.", valid_from=in_days(app, 2))
    app.admin.record(QUESTION, "Three.", shared=True)
    app.drain()
    assert (answers(app, {}), app.admin.lookup(QUESTION)["related"]) == (["Three."], [])
    app.clock.advance(3 * DAY)
    assert answers(app, {}) != ["Three."]


@local_only
def test_a_fix_without_dates_replaces_the_answer_of_today(app):
    app.admin.correct(QUESTION, "Three.")
    started = app.admin.correct(QUESTION, "Five.", valid_from=in_days(app, -1))
    assert app.admin.correct(QUESTION, "Six.")["id"] == started["id"]
    assert answers(app, {}) == ["Six."]
    ended = app.admin.correct("Is there a sale?", "Yes.", valid_until=in_days(app, -1))
    assert app.admin.correct("Is there a sale?", "Yes, again.")["id"] == ended["id"]
    assert app.admin.lookup("Is there a sale?")["answer"] == "Yes, again."


@local_only
def test_fixing_a_served_answer_keeps_to_its_context(app):
    app.admin.correct(QUESTION, "Three.")
    app.admin.correct(QUESTION, "Ten.", context=PRO)
    served = app.admin.lookup(QUESTION, context=PRO | EU)
    app.admin.post("/api/feedback/correct", {"answer_id": served["answer_id"], "correct_answer": "Eleven."})
    assert answers(app, {}, PRO) == ["Three.", "Eleven."]


def test_a_context_can_be_edited_but_not_into_anothers(app):
    first, second = app.admin.correct(QUESTION, "Three."), app.admin.correct(QUESTION, "Ten.", context=PRO)
    assert app.admin.send("PATCH", f"/api/corrections/{second['id']}", {"context": {}}).status == 409
    app.admin.patch(f"/api/corrections/{first['id']}", {"context": EU})
    assert answers(app, {}, EU, PRO) == [None, "Three.", "Ten."]
    assert app.admin.correct(QUESTION, "One.")["id"] != first["id"]
    assert app.admin.correct(QUESTION, "Four.", context=EU)["id"] == first["id"]
    assert answers(app, {}, EU, PRO) == ["One.", "Four.", "Ten."]


@local_only
def test_dates_are_iso_8601_and_a_last_day_counts(app):
    made = app.admin.correct(QUESTION, "Three.", valid_from="2090-01-01T09:00+01:00", valid_until="2090-01-31")
    stored = app.admin.get(f"/api/corrections/{made['id']}")
    assert (stored["valid_from"], stored["valid_until"]) == ("2090-01-01T08:00:00Z", "2090-02-01T00:00:00Z")
    assert stored["expires_at"] > stored["valid_until"]
    for bad in [{"valid_from": "next week"}, {"valid_from": 5}, {"valid_until": "2089-01-01"}, {"context": {"a": 1}}]:
        refusal = app.admin.send("PATCH", f"/api/corrections/{made['id']}", bad)
        assert (refusal.status, next(iter(bad)) in refusal.message) == (422, True)
