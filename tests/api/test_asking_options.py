QUESTION = "How do I reset my router to factory settings?"


def test_the_model_answers_instead_of_a_correction_for_one_request(model_app, upstream):
    model_app.admin.correct(QUESTION, "Hold the button.")
    model_app.drain()
    visitor = model_app.visitor()
    served = visitor.chat(QUESTION)
    other = visitor.chat(QUESTION, instead_of=served["answer_id"])
    assert (other["source"], other["verified"], other["match"], other["related"]) == ("model", False, None, [])
    assert "Hold the button." not in upstream.requests[0].prompt
    assert visitor.chat(QUESTION)["source"] == "correction"
    assert visitor.send("POST", "/chat", {"question": QUESTION, "instead_of": "unknown"}).status == 404


def test_an_answer_given_instead_of_another_is_not_cached(model_app):
    first = model_app.admin.chat(QUESTION, cache=False)
    model_app.admin.chat(QUESTION, instead_of=first["answer_id"])
    model_app.drain()
    assert model_app.admin.items("/cache/entries") == []


def test_an_answer_says_which_question_memory_saw(model_app):
    turns = [("user", "Who wrote Dracula?"), ("assistant", "Bram Stoker."), ("user", "And when was he born?")]
    messages = [{"role": role, "content": text} for role, text in turns]
    assert model_app.admin.chat(messages[:1])["question"] == "Who wrote Dracula?"
    assert model_app.admin.lookup(messages)["question"] is None


def test_a_preview_moves_no_counter_and_can_be_voted_on(app):
    app.admin.correct(QUESTION, "Hold the button.")
    visitor, before = app.visitor(), app.ports.counters.scan(limit=1000)
    previewed = visitor.lookup(QUESTION, preview=True)
    assert (previewed["source"], app.ports.counters.scan(limit=1000)) == ("correction", before)
    assert visitor.vote(previewed, "up")["feedback_score"] == 1


def test_only_an_apps_own_answer_waits_for_the_disk(app, monkeypatch):
    client, store, flushed = app.app_client(), app.ports.store, []
    commit = store.commit
    monkeypatch.setattr(store, "commit", lambda writes, durable: flushed.append(durable) or commit(writes))
    client.lookup(QUESTION)
    client.lookup(QUESTION, preview=True)
    assert set(flushed) == {False}
    client.post("/api/answers", {"question": QUESTION, "answer": "Hold the button."})
    assert flushed.count(True) == 1
