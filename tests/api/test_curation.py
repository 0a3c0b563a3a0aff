"""Gaps, hits, contradictions, changes in bulk and clearing the cache."""

import json

from tests.support.app import DAY, local_only

RESET = ["How do I reset my password?", "How can I reset my password?", "I need to reset my password, how?"]
INVOICE = "Where can I download an invoice?"
ROUTER = "How do I reset a router to factory settings?"
ROUTER_AGAIN = "How can I reset a router to the factory settings?"


def gaps(app):
    return [[each["question"] for each in gap["wordings"]] for gap in app.admin.items("/api/gaps")]


def test_gaps_are_grouped_ranked_and_closed_in_one_step(app):
    for question in [RESET[0], *RESET, INVOICE, INVOICE, "Hello!"]:
        app.visitor().lookup(question)
    app.admin.lookup("Only a preview?", preview=True)
    first, _ = app.admin.items("/api/gaps")
    assert ([set(group) for group in gaps(app)], first["asked"], first["question"]) == (
        [{*RESET}, {INVOICE}],
        4,
        RESET[0],
    )

    app.admin.vote(app.admin.record(INVOICE, "You cannot."), "down")
    assert [(gap["question"], gap["down_votes"]) for gap in app.admin.items("/api/gaps")] == [
        (INVOICE, 1),
        (RESET[0], 0),
    ]

    body = {"wording_ids": [each["id"] for each in first["wordings"]], "public_question": "Resetting a password"}
    app.admin.post("/api/gaps/correct", body | {"correct_answer": "Choose Forgot."})
    app.drain()
    assert {app.visitor().lookup(question)["answer"] for question in RESET} == {"Choose Forgot."}
    other = json.dumps(app.visitor().lookup("What if I have forgotten the password?"))
    assert "Choose Forgot." in other
    assert not any(question in other for question in RESET)
    assert not {*RESET} & {question for group in gaps(app) for question in group}


@local_only
def test_a_gap_leaves_the_list_when_it_is_answered_dismissed_or_old(app):
    for question in (ROUTER_AGAIN, INVOICE, "What is port 22 for?", "What is port 25 for?"):
        app.visitor().lookup(question)
    assert (len(gaps(app)), app.admin_in("other").items("/api/gaps")) == (4, [])
    app.admin.correct(ROUTER, "Hold reset.")
    app.drain()
    (invoice,) = [gap for gap in app.admin.items("/api/gaps") if gap["question"] == INVOICE]
    app.admin.post("/api/gaps/dismiss", {"wording_ids": [invoice["wordings"][0]["id"]]})
    assert sorted(gaps(app)) == [["What is port 22 for?"], ["What is port 25 for?"]]
    app.clock.advance(31 * DAY)
    assert gaps(app) == []


@local_only
def test_a_gap_is_ranked_by_its_unanswered_wordings(app):
    modem = "How do I reset a modem to factory settings?"
    for question in [ROUTER] * 3 + [modem, INVOICE, INVOICE]:
        app.visitor().lookup(question)
    assert gaps(app) == [[ROUTER, modem], [INVOICE]]
    app.admin.correct(ROUTER, "Hold reset.")
    assert gaps(app) == [[INVOICE], [modem]]


def test_a_correction_shows_its_wordings_and_learns_from_them(app):
    path = f"/api/corrections/{app.admin.correct(ROUTER, 'Hold reset.')['id']}"
    app.drain()
    modem = "How do I reset a printer to factory settings?"
    app.visitor().vote(app.visitor().lookup(ROUTER_AGAIN), "up")
    app.visitor().lookup(ROUTER_AGAIN)
    app.visitor().lookup(modem)
    served, guided = app.admin.items(f"{path}/hits")
    assert [(hit["question"], hit["served"], hit["guided"], hit["up_votes"]) for hit in (served, guided)] == [
        (ROUTER_AGAIN, 2, 0, 1),
        (modem, 0, 1, 0),
    ]
    app.admin.post(f"{path}/hits/{served['id']}", {"make": "variant"})
    learnt = app.admin.post(f"{path}/hits/{guided['id']}", {"make": "counter_example"})
    assert (learnt["private_wordings"], learnt["counter_examples"]) == ([ROUTER_AGAIN], [modem])
    assert [hit["known_as"] for hit in app.admin.items(f"{path}/hits")] == ["wording", "counter_example"]
    assert app.admin.send("POST", f"{path}/hits/{'0' * 64}", {"make": "variant"}).status == 404


def test_saving_points_out_a_contradiction_and_merging_ends_it(app):
    first = app.admin.correct(ROUTER, "Hold reset.", tags=["network"])
    app.admin.correct(ROUTER, "Use the app.", context={"model": "x1"})
    app.admin.correct(INVOICE, "Under Billing.")
    app.drain()
    second = app.admin.correct(ROUTER_AGAIN, "Unplug it.")
    assert [each["id"] for each in second["contradictions"]] == [first["id"]]
    app.drain()
    (pair,) = app.admin.items("/api/contradictions")
    assert {pair["first"]["id"], pair["second"]["id"]} == {first["id"], second["id"]}

    merged = app.admin.post(f"/api/corrections/{second['id']}/merge", {"other_id": first["id"]})
    assert (merged["question_variants"], merged["tags"]) == ([ROUTER], ["network"])
    assert (app.admin.lookup(ROUTER)["answer"], app.admin.items("/api/contradictions")) == ("Unplug it.", [])


@local_only
def test_a_dismissed_contradiction_returns_only_with_a_new_answer(app):
    app.visitor().correct(ROUTER, "Hold reset.")
    second = app.visitor().correct(ROUTER_AGAIN, "Unplug it.")
    app.drain()
    (pair,) = app.admin.items("/api/contradictions")
    app.admin.delete(f"/api/contradictions/{pair['id']}")
    for change, listed in [
        ({"tags": ["a"]}, 0),
        ({"correct_answer": "Wait."}, 1),
        ({"correct_answer": "Hold reset."}, 0),
    ]:
        app.admin.patch(f"/api/corrections/{second['id']}", change)
        app.drain()
        assert len(app.admin.items("/api/contradictions")) == listed
    assert app.visitor().correct(ROUTER_AGAIN, "Shake it.")["contradictions"] == []


def test_changes_in_bulk_succeed_or_fail_one_by_one(make_app):
    app = make_app(moderation="review")
    ids = [app.visitor().correct(f"What is error {number}?", f"Fault {number}.")["id"] for number in range(3)]

    def bulk(action, ids, **fields):
        return app.admin.post("/api/corrections/bulk", {"action": action, "ids": ids, **fields})

    outcome = bulk("approve", [ids[0], "missing", ids[1]])
    assert (outcome["done"], [failure["id"] for failure in outcome["failed"]]) == (ids[:2], ["missing"])
    (item,) = app.admin.items("/api/review")
    assert app.admin.post("/api/review/bulk", {"action": "reject", "ids": [item["id"]]})["done"] == [item["id"]]
    bulk("tag", ids[:2], tags=["errors", "old"])
    bulk("untag", ids[:1], tags=["old"])
    bulk("delete", ids[1:2])
    left = {each["id"]: (each["status"], each["tags"]) for each in app.admin.items("/api/corrections")}
    assert left == {ids[0]: ("live", ["errors"]), ids[2]: ("rejected", [])}


def test_clearing_a_scope_or_a_space_takes_waiting_answers_too_and_retires_no_text(app):
    def cached(client=app.admin):
        return [client.lookup(INVOICE, scope=scope)["source"] == "cache" for scope in ("eu", "us", "late")]

    shop = app.admin_in("shop")
    for client, scope in [(app.admin, "eu"), (app.admin, "us"), (shop, "eu")]:
        client.record(INVOICE, "Under Billing.", shared=True, scope=scope)
    app.drain()
    assert (app.admin.post("/cache/clear", {"scope": "eu"})["cleared"], cached()) == (1, [False, True, False])
    app.admin.record(INVOICE, "Under Billing.", shared=True, scope="late")
    app.admin.post("/cache/clear", {})
    app.drain()
    assert (cached(), cached(shop), app.admin.items("/cache/entries")) == ([False] * 3, [True, False, False], [])
    app.admin.record(INVOICE, "Under Billing.", shared=True, scope="eu")
    app.drain()
    assert cached() == [True, False, False]
