import shutil

import pytest

from errata.errors import Unavailable
from tests.support import opensearch
from tests.support.app import DAY, local_only

QUESTION = "How do I reset a router to factory settings?"
PARAPHRASE = "How can I reset a router to the factory settings?"


def break_part(monkeypatch, part, *methods):
    def fail(*arguments, **options):
        raise Unavailable("down")

    for method in methods:
        monkeypatch.setattr(part, method, fail)


@pytest.mark.parametrize(
    ("part", "methods", "reported"),
    [
        ("index", ["nearest"], "search"),
        ("embedder", ["embed"], "embedder"),
        ("queue", ["send"], "queue"),
        ("counters", ["add"], "statistics"),
        ("store", ["get_many", "commit"], "store"),
    ],
)
def test_a_failing_part_degrades_a_question_but_never_fails_it(model_app, monkeypatch, part, methods, reported):
    model_app.admin.correct(QUESTION, "Hold reset.")
    model_app.drain()
    break_part(monkeypatch, getattr(model_app.ports, part), *methods)
    answer = model_app.visitor().chat("What is a subnet mask?")
    assert (answer["source"], reported in answer["degraded"]) == ("model", True)
    assert model_app.visitor().chat(QUESTION)["verified"] == (part != "store")


def test_a_write_is_not_acknowledged_while_the_store_is_down(app, monkeypatch):
    break_part(monkeypatch, app.ports.store, "commit")
    assert (
        app.admin.send("POST", "/api/feedback/correct", {"original_question": "Q", "correct_answer": "A"}).status == 503
    )


def test_the_sweep_repairs_a_failed_send(app, monkeypatch):
    with monkeypatch.context() as broken:
        break_part(broken, app.ports.queue, "send")
        app.admin.correct(QUESTION, "Hold reset.")
    app.drain()
    assert (app.admin.stats()["index_backlog"], app.admin.lookup(PARAPHRASE)["verified"]) == (1, False)
    app.sweep()
    assert (app.admin.stats()["index_backlog"], app.admin.lookup(PARAPHRASE)["verified"]) == (0, True)


def test_while_the_index_is_down_the_cache_fills_and_answers_by_hash(model_app, monkeypatch):
    app = model_app
    with monkeypatch.context() as broken:
        break_part(broken, app.ports.index, "ensure", "replace", "nearest")
        app.admin.chat(QUESTION)
        app.drain()
        assert app.admin.chat(QUESTION)["source"] == "cache"
    app.drain()
    assert app.admin.lookup(PARAPHRASE)["source"] == "cache"


@local_only
def test_an_answer_that_missed_a_correction_in_an_outage_is_made_again_with_it(model_app, upstream, monkeypatch):
    app, in_french = model_app, "Combien de temps dure la garantie ?"
    upstream.default = lambda request: "Deux ans." if "Two years." in request.prompt else "Un an."
    app.admin.correct("How long is the warranty?", "Two years.")
    app.drain()
    app.clock.advance(DAY)
    with monkeypatch.context() as broken:
        break_part(broken, app.ports.index, "nearest")
        assert app.visitor().chat(in_french)["answer"] == "Un an."
        app.drain()
    for source in ("model", "cache"):
        answer = app.visitor().chat(in_french)
        assert (answer["source"], answer["answer"]) == (source, "Deux ans.")
        app.drain()


def test_an_edit_made_while_its_entry_is_being_indexed_is_indexed_too(app, monkeypatch):
    app.admin.correct(QUESTION, "Hold reset.")
    replace, pending = app.ports.index.replace, ["How do I pair my headphones?"]

    def edit_first(entries):
        if pending:
            app.admin.correct(QUESTION, "Hold reset.", question_variants=[pending.pop()])
        return replace(entries)

    monkeypatch.setattr(app.ports.index, "replace", edit_first)
    app.drain()
    assert app.admin.lookup("How can I pair my headphones?")["verified"]


def test_a_rebuild_leaves_no_gap_in_service(model_app):
    app = model_app
    app.admin_in("shop").correct(QUESTION, "Hold reset.")
    app.admin.chat(QUESTION)
    app.drain()
    app.admin.post("/api/reindex")
    for backlog in (1, 0):
        answers = [client.lookup(PARAPHRASE) for client in (app.admin_in("shop"), app.admin)]
        assert [(answer["source"], answer["degraded"]) for answer in answers] == [("correction", []), ("cache", [])]
        assert app.admin.stats()["index_backlog"] == backlog
        app.drain()


@pytest.mark.parametrize("asked", [False, True])
def test_a_changed_embedder_gets_a_new_index_while_hashes_answer(app, upstream, asked):
    app.admin.correct(QUESTION, "Hold reset.")
    app.drain()
    app.restart(**upstream.embedder_settings(1_024), match_threshold=0.8)
    assert app.admin.get("/health")["index"] == app.admin.stats()["index"] == "rebuilding"
    assert app.admin.lookup(QUESTION)["verified"]
    unmatched = app.admin.lookup(PARAPHRASE)
    assert (unmatched["source"], "index" in unmatched["degraded"]) == ("none", True)

    if asked:
        app.admin.post("/api/reindex")
    app.sweep()
    matched = app.admin.lookup(PARAPHRASE)
    assert (matched["source"], matched["degraded"], app.admin.stats()["index"]) == ("correction", [], "ready")
    if app.aws:
        indexes = opensearch.request("GET", f"/{app.settings['opensearch_index']}-*")[1]
    else:
        indexes = list((app.settings["data_dir"] / "index").iterdir())
    assert len(indexes) == 1


def test_a_lost_index_is_rebuilt_unasked(app):
    app.admin.correct(QUESTION, "Hold reset.")
    app.drain()
    app.close()
    app.aws.wipe_index() if app.aws else shutil.rmtree(app.settings["data_dir"] / "index")
    app.restart()
    assert not app.admin.lookup(PARAPHRASE)["verified"]
    app.sweep()
    assert app.admin.lookup(PARAPHRASE)["verified"]


@local_only
def test_a_damaged_index_file_is_replaced(app):
    app.admin.correct(QUESTION, "Hold reset.")
    app.drain()
    app.close()
    next(app.settings["data_dir"].rglob("parts.sqlite")).write_bytes(b"garbage" * 1_000)
    app.restart()
    app.sweep()
    assert app.admin.lookup(PARAPHRASE)["verified"]
