from errata.workflows.sources import invalidate_changed_documents

QUESTION = "How do I reset a router to factory settings?"
PARAPHRASE = "How can I reset a router to the factory settings?"


def record(client, question, *sources):
    return client.record(question, "Unplug it.", sources=sources, shared=True)


def cached_questions(client):
    return {entry["question"] for entry in client.items("/cache/entries")}


def test_stats_follow_what_happened(model_app):
    app, asker, voter = model_app, model_app.visitor(), model_app.visitor()
    made = app.admin.correct(QUESTION, "A.", tags=["router"], wrong_answer_sources=["old.md#1"])
    dropped = app.admin.correct("Who pays for shipping?", "B.", tags=["router", "billing"])
    app.admin.delete(f"/api/corrections/{dropped['id']}")
    asker.chat("What is a subnet mask?")
    app.drain()
    asker.chat(QUESTION)
    asker.lookup("Where do penguins live?")
    voter.vote(voter.chat("What is a subnet mask?"), "down")

    stats = app.admin.stats()
    assert (stats["configured"], stats["ttl_days"], stats["corrections"]) == (True, 365, 1)
    assert stats["totals"] == {
        "questions": 4,
        "correction": 1,
        "cache": 1,
        "model": 1,
        "none": 1,
        "degraded": 0,
        "new_corrections": 2,
        "up_votes": 0,
        "down_votes": 1,
        "users": 3,
        "feedback_users": 2,
    }
    assert (stats["hit_rate"], stats["model_calls_saved"]) == (0.5, 2)
    assert stats["most_reused"] == [{"id": made["id"], "name": QUESTION, "count": 1}]
    assert [(row["name"], row["count"]) for row in stats["tags"] + stats["wrong_sources"]] == [
        ("router", 1),
        ("old.md#1", 1),
    ]


def test_down_voted_answers_are_ranked_until_they_are_corrected(app):
    for question, voters in (("What is a subnet mask?", "a"), (QUESTION, "abc")):
        answer = record(app.admin, question, "a.md#1")
        for voter in voters:
            app.admin.vote(answer, "down", user=voter)
    app.admin.vote(answer, "none", user="a")

    def ranking():
        return [(row["question"], row["down_votes"]) for row in app.admin.items("/api/review/down-voted")]

    assert ranking() == [(QUESTION, 2), ("What is a subnet mask?", 1)]
    app.admin.correct(QUESTION, "Hold reset.")
    assert ranking() == [("What is a subnet mask?", 1)]


def test_explain_shows_the_decision_and_has_no_side_effects(app):
    made = app.admin.correct(QUESTION, "A.")
    app.drain()
    before = app.stored()
    replies = [
        app.admin.post("/api/explain", {"question": q}) for q in (QUESTION, PARAPHRASE, "Where do penguins live?")
    ]
    assert [reply["decision"] for reply in replies] == ["serve", "serve", "miss"]
    (candidate,) = replies[1]["candidates"]
    assert (candidate["id"], candidate["question"], candidate["reason"]) == (made["id"], QUESTION, replies[1]["reason"])
    assert 0.9 < candidate["cosine"] < 1
    assert (app.stored(), app.admin.stats()["totals"]["questions"]) == (before, 0)
    assert app.admin.get(f"/api/corrections/{made['id']}")["times_reused"] == 0


def test_tune_learns_from_votes_on_matches_by_meaning(app):
    app.admin.correct(QUESTION, "A.")
    app.drain()
    app.admin.vote(app.admin.lookup(QUESTION), "up")
    assert app.admin.get("/api/tune")["votes"] == 0
    served = [app.admin.lookup(PARAPHRASE.replace("can", word)) for word in ("can", "could", "would")]
    for answer in served:
        app.visitor().vote(answer, "up")
    assert app.admin.get("/api/tune")["status"] == "too_few_votes"
    assert app.admin.get("/api/tune", precision=0.5)["threshold"] == min(a["match"]["confidence"] for a in served)
    app.admin.vote(served[0], "down", reason="wrong_match")
    assert app.admin.get("/api/tune")["wrong_matches"] == 1


def test_invalidating_a_source_drops_its_answers_and_marks_its_corrections(app):
    other_space = app.admin_in("shop")
    record(app.admin, "What is a subnet mask?", "net.md#2")
    record(app.admin, "What is a gateway address?", "net.md.bak#1")
    record(other_space, "What is a subnet mask?", "net.md#2")
    made = app.admin.correct(QUESTION, "A.", correct_answer_source="net.md#4")
    app.drain()
    record(app.admin, "What does DNS stand for?", "net.md#1")

    assert app.admin.post("/api/sources/invalidate", {"source": "net.md#9"})["cache_entries"] == 0
    done = app.admin.post("/api/sources/invalidate", {"source": "net.md"})
    app.drain()
    assert (done["cache_entries"], done["corrections"], done["finished"]) == (1, 1, True)
    assert cached_questions(app.admin) == {"What is a gateway address?"}
    assert cached_questions(other_space) == {"What is a subnet mask?"}
    assert app.admin.lookup(QUESTION)["verified"]
    assert [item["id"] for item in app.admin.items("/api/corrections", status="stale")] == [made["id"]]
    assert app.admin.post(f"/api/corrections/{made['id']}/approve")["stale"] is False


def test_only_changed_or_removed_documents_are_invalidated_and_in_every_space(app):
    shop = app.admin_in("shop")
    invalidate_changed_documents(app.ports, {"a.md": "1", "b.md": "1", "c.md": "1"})
    for name, question in {
        "a": "What is a subnet?",
        "b": "What is a gateway?",
        "c": "What does DNS stand for?",
    }.items():
        record(shop, question, f"{name}.md#1")
    app.drain()
    invalidate_changed_documents(app.ports, {"a.md": "1", "b.md": "2", "new.md": "1"})
    assert cached_questions(shop) == {"What is a subnet?"}
