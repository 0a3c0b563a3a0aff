import hashlib
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from tests.support.app import DAY

QUESTION = "How do I reset my router to factory settings?"
PARAPHRASE = "How can I reset my router to the factory settings?"
ANSWER = "Hold the reset button for 30 seconds."


def path(correction):
    return f"/api/corrections/{correction['id']}"


def test_a_wrong_answer_is_corrected_once_and_served_from_then_on(model_app, upstream):
    app, visitor = model_app, model_app.visitor()
    upstream.script("Unplug it.")
    wrong = visitor.chat(QUESTION)
    assert (wrong["source"], wrong["verified"], wrong["match"]) == ("model", False, None)

    made = visitor.post("/api/feedback/correct", {"answer_id": wrong["answer_id"], "correct_answer": ANSWER})
    retyped = app.visitor().chat("  how do i RESET my router to factory settings ")
    assert made["status"] == "live"
    assert (retyped["answer"], retyped["verified"], retyped["correction_id"]) == (ANSWER, True, made["id"])
    assert retyped["match"] == {"kind": "exact", "confidence": 1.0, "question": retyped["question"]}

    app.drain()
    app.restart()
    reworded = app.visitor().chat(PARAPHRASE)
    assert (reworded["answer"], reworded["source"], reworded["degraded"]) == (ANSWER, "correction", [])
    assert reworded["match"]["kind"] == "semantic"
    assert 0.5 < reworded["match"]["confidence"] <= 1
    assert app.admin.get(path(made))["wrong_answer"] == "Unplug it."
    assert len(upstream.requests) == 1


def test_a_correction_has_every_field_of_the_contract(app):
    body = {
        "originalQuestion": QUESTION,
        "correctAnswer": ANSWER,
        "wrongAnswer": "Unplug it.",
        "questionVariants": ["Router factory reset", "router  factory reset?", QUESTION.lower()],
        "wrongAnswerSources": ["old.md#1"],
        "correctAnswerSource": "manual.md",
        "tags": ["router"],
    }
    stored = app.admin.get(path(app.admin.post("/api/feedback/correct", body)))
    normalised = "how do i reset my router to factory settings"
    expected = {
        "id": hashlib.sha256(normalised.encode()).hexdigest(),
        "original_question": QUESTION,
        "normalized_question": normalised,
        "question_variants": ["Router factory reset"],
        "wrong_answer": "Unplug it.",
        "correct_answer": ANSWER,
        "wrong_answer_sources": ["old.md#1"],
        "correct_answer_source": "manual.md",
        "corrected_by": "admin",
        "correction_count": 1,
        "times_reused": 0,
        "last_used": None,
        "tags": ["router"],
        "status": "live",
        "version": 1,
    }
    assert {name: stored[name] for name in expected} == expected
    life = datetime.fromisoformat(stored["expires_at"]) - datetime.fromisoformat(stored["corrected_at"])
    assert round(life.total_seconds() / DAY) == 365


def test_a_variant_answers_by_hash_at_once_and_by_meaning_once_indexed(app):
    app.admin.correct(QUESTION, ANSWER, question_variants=["Where is the pinhole button on the modem?"])
    assert app.admin.lookup("where is the pinhole button on the modem")["match"]["kind"] == "exact"
    assert app.admin.stats()["index_backlog"] == 1
    app.drain()
    assert app.admin.stats()["index_backlog"] == 0
    match = app.admin.lookup("Where's the pinhole button on the modem?")["match"]
    assert (match["kind"], match["question"]) == ("semantic", "Where is the pinhole button on the modem?")


def test_a_miss_on_lookup_has_no_answer_and_calls_no_model(model_app, upstream):
    miss = model_app.visitor().lookup(QUESTION)
    assert (miss["answer"], miss["source"], miss["verified"], miss["match"]) == (None, "none", False, None)
    assert upstream.requests == []


def test_correcting_again_makes_a_version_and_keeps_the_variants(app):
    first = app.admin.correct(QUESTION, "First.", question_variants=["Router wipe"], tags=["a"])
    assert app.visitor().correct(QUESTION.upper(), "Second.", tags=["b"])["id"] == first["id"]
    stored = app.admin.get(path(first))
    assert (stored["version"], stored["correction_count"], stored["tags"]) == (2, 2, ["a", "b"])
    assert app.admin.lookup("router wipe")["answer"] == "Second."
    assert [v["correct_answer"] for v in app.admin.items(f"{path(first)}/history", limit=1)] == ["Second.", "First."]


def test_sending_the_same_correction_twice_changes_nothing(app):
    app.admin.correct(QUESTION, ANSWER, question_variants=["Router wipe"])
    before = app.stored()
    assert app.admin.correct(QUESTION, ANSWER, question_variants=["Router wipe"])["status"] == "live"
    assert app.stored() == before


def test_revert_puts_an_old_version_back_as_a_new_one(app):
    made = app.admin.correct(QUESTION, "First.")
    assert app.admin.send("POST", f"{path(made)}/revert").status == 404
    app.admin.correct(QUESTION, "Second.", question_variants=["Router wipe"])
    reverted = app.admin.post(f"{path(made)}/revert")
    assert (reverted["version"], reverted["correct_answer"]) == (3, "First.")
    assert app.admin.lookup("Router wipe")["answer"] is None
    assert app.admin.post(f"{path(made)}/revert", {"version": 2})["correct_answer"] == "Second."


def test_a_wording_of_another_correction_is_a_conflict_until_it_is_given_up(app):
    owner = app.admin.correct(QUESTION, ANSWER, question_variants=["Router wipe"])
    before = app.stored()
    for question, variants in [("Other?", ["router wipe!"]), ("Other?", [QUESTION]), ("Router wipe", [])]:
        body = {"original_question": question, "correct_answer": "B.", "question_variants": variants}
        refused = app.admin.send("POST", "/api/feedback/correct", body)
        assert refused.status == 409
        assert owner["id"] in refused.message
    assert app.stored() == before

    app.admin.patch(path(owner), {"question_variants": []})
    app.admin.correct("Other?", "B.", question_variants=["Router wipe"])
    assert app.admin.lookup("Router wipe")["answer"] == "B."


def test_of_many_who_claim_one_variant_at_once_exactly_one_gets_it(app):
    def claim(number):
        body = {"original_question": f"Question {number}?", "correct_answer": "A.", "question_variants": ["Shared"]}
        return app.admin.send("POST", "/api/feedback/correct", body).status

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(claim, range(8))) == [200] + [409] * 7


def test_all_fifty_variants_can_be_swapped_in_one_edit(app):
    sources = [f"doc{n}.md" for n in range(20)]
    made = app.admin.correct(
        QUESTION, ANSWER, question_variants=[f"old {n}" for n in range(50)], wrong_answer_sources=sources
    )
    app.admin.patch(path(made), {"question_variants": [f"new {n}" for n in range(50)]})
    assert app.admin.lookup("new 49")["verified"]
    assert not app.admin.lookup("old 49")["verified"]


def test_fixing_an_answer_served_for_a_variant_updates_its_correction(app):
    made = app.admin.correct(QUESTION, "First.", question_variants=["Router wipe"])
    served = app.admin.lookup("Router wipe")
    fixed = app.admin.post("/api/feedback/correct", {"answer_id": served["answer_id"], "correct_answer": "Second."})
    assert fixed["id"] == made["id"]
    assert app.admin.get(path(made))["wrong_answer"] == "First."


def test_an_edit_with_an_outdated_version_or_another_question_is_refused(app):
    made = app.admin.correct(QUESTION, ANSWER)
    assert app.admin.patch(path(made), {"tags": ["x"], "version": 1})["version"] == 2
    assert app.admin.send("PATCH", path(made), {"tags": [], "version": 1}).status == 409
    assert app.admin.send("PATCH", path(made), {"original_question": "Something else?"}).status == 422
    assert app.admin.get(path(made))["tags"] == ["x"]


def test_what_is_deleted_or_edited_away_is_not_served_while_its_vector_remains(app):
    made = app.admin.correct(QUESTION, ANSWER)
    other = app.admin.correct(
        "What is the return window?", "30 days.", question_variants=["How do I pair my headphones?"]
    )
    app.drain()
    app.admin.delete(path(made))
    app.admin.patch(path(other), {"question_variants": []})
    for question in (QUESTION, PARAPHRASE, "How can I pair my headphones?"):
        reply = app.admin.lookup(question)
        assert (reply["source"], reply["related"]) == ("none", [])
    assert app.admin.send("GET", path(made)).status == 404
    assert app.admin.send("DELETE", path(made)).status == 404


def test_deleting_leaves_none_of_its_text_and_a_new_correction_starts_afresh(app):
    made = app.admin.correct(QUESTION, "Secret one.")
    app.admin.correct(QUESTION, "Secret two.")
    app.admin.lookup("Unrelated?")
    app.admin.delete(path(made))
    app.admin.correct(QUESTION, ANSWER)
    assert [version["correct_answer"] for version in app.admin.items(f"{path(made)}/history")] == [ANSWER]
    app.admin.delete(path(made))
    app.drain()
    assert not [item for item in app.ports.store.get_many(list(app.stored())).values() if "Secret" in item.body]


def test_being_served_does_not_extend_a_life(app):
    made = app.admin.correct(QUESTION, ANSWER, question_variants=["Router wipe"], tags=["router"])
    app.drain()
    app.clock.advance(364 * DAY)
    assert app.admin.lookup(QUESTION)["verified"]
    app.admin.patch(path(made), {"tags": ["network"]})
    app.clock.advance(2 * DAY)
    assert [app.admin.lookup(q)["source"] for q in (QUESTION, PARAPHRASE, "Router wipe")] == ["none"] * 3
    assert app.admin.items("/api/corrections") == []
    assert (app.admin.stats()["corrections"], app.admin.stats()["tags"]) == (0, [])
    assert app.admin.get(path(app.admin.correct("Router wipe", "Free again.")))["version"] == 1


def test_renewing_starts_the_life_again_for_variants_and_counts_too(app):
    made = app.admin.correct(QUESTION, ANSWER, question_variants=["Router wipe"])
    app.admin.lookup(QUESTION)
    app.clock.advance(300 * DAY)
    app.admin.patch(path(made), {"renew": True})
    app.clock.advance(300 * DAY)
    assert app.admin.lookup("Router wipe")["verified"]
    assert app.admin.get(path(made))["times_reused"] == 2


def test_concurrent_hits_are_all_counted(app):
    made = app.admin.correct(QUESTION, ANSWER)
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda _: app.visitor().lookup(QUESTION), range(20)))
    stored = app.admin.get(path(made))
    assert stored["times_reused"] == 20
    assert stored["last_used"] is not None


def test_lists_page_and_filter(app):
    for number in range(7):
        app.admin.correct(
            f"Question {number}?", f"Answer about {'cats' if number < 3 else 'dogs'}.", tags=[f"t{number % 2}"]
        )

    def numbers(**query):
        return [int(item["original_question"][9]) for item in app.admin.items("/api/corrections", limit=2, **query)]

    assert numbers() == [6, 5, 4, 3, 2, 1, 0]
    assert numbers(tag="t0") == [6, 4, 2, 0]
    assert numbers(q="CATS answer") == [2, 1, 0]
    assert numbers(status="pending") == []


def test_deleting_what_a_filtered_list_returns_skips_nothing(app):
    for number in range(5):
        app.admin.correct(f"Question {number}?", "A.", tags=["old"])
    page = {"next_cursor": ""}
    while page["next_cursor"] is not None:
        page = app.admin.get("/api/corrections", tag="old", limit=2, cursor=page["next_cursor"])
        for item in page["items"]:
            app.admin.delete(path(item))
    assert app.admin.items("/api/corrections") == []


def test_the_largest_texts_are_kept_whole(app):
    question, answer = "長" * 8_000, "答え " * 16_666
    app.admin.correct(question, answer, wrong_answer="誤" * 50_000)
    app.drain()
    assert app.admin.lookup(question)["answer"] == answer
    assert app.admin.stats()["index_backlog"] == 0


def test_a_text_longer_than_the_embedder_reads_is_not_matched_on_its_start(app):
    preamble = "Our office network has many devices and a long history of changes. " * 40
    app.admin.correct(preamble + "How do I add a printer?", ANSWER)
    app.drain()
    assert app.admin.lookup(preamble + "Who pays the invoice?")["source"] == "none"


def test_corrections_can_be_turned_off(app):
    app.admin.correct(QUESTION, ANSWER)
    app.drain()
    app.restart(corrections_enabled=False)
    assert app.admin.lookup(QUESTION)["source"] == "none"
    assert app.admin.stats()["configured"] is False
    assert (
        app.admin.send("POST", "/api/feedback/correct", {"original_question": "Q", "correct_answer": "A"}).status == 403
    )
