import csv
import io
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from errata.errors import Unavailable
from errata.transfer import imports, plan
from errata.transfer.backup import is_data
from errata_functions.routes import files
from tests.support.app import local_only
from tests.support.transfer import contents, encoded, import_file, import_steps, outcomes, upload, workbook

QUESTION = "How do I reset my router to factory settings?"
PARAPHRASE = "How can I reset my router to the factory settings?"
FILE = (
    f"Question,Answer,Variants,Tags\n{QUESTION},Hold reset.,Wipe the router,router\nIs there a warranty?,Two years.\n"
)


def data_revisions(app):
    return {key: revision for key, revision in app.stored().items() if is_data(key)}


def numbered(count):
    return "Question,Answer\n" + "".join(f"What is plan {n}?,Plan {n} is blue.\n" for n in range(count))


def test_imported_corrections_are_served_and_a_second_run_changes_nothing(make_app):
    app = make_app(moderation="review")
    results = import_file(app.admin, FILE)
    assert [(row["line"], row["outcome"]) for row in results] == [(2, "created"), (3, "created")]
    assert app.visitor().lookup("wipe the router")["correction_id"] == results[0]["id"]
    app.drain()
    assert app.visitor().lookup(PARAPHRASE)["answer"] == "Hold reset."
    assert app.admin.stats()["corrections"] == 2

    before = data_revisions(app)
    assert outcomes(import_file(app.admin, FILE)) == ["unchanged", "unchanged"]
    assert data_revisions(app) == before
    assert app.admin.stats()["index_backlog"] == 0
    assert contents(app.admin_in("other")) == {}


def test_a_new_answer_is_a_new_version_that_keeps_the_variants_and_can_be_reverted(app):
    made = app.admin.correct(QUESTION, "Unplug it.", question_variants=["Factory reset?"])
    assert outcomes(import_file(app.admin, FILE)) == ["updated", "created"]
    assert contents(app.admin)[made["id"]]["question_variants"] == ["Factory reset?", "Wipe the router"]
    assert app.admin.post(f"/api/corrections/{made['id']}/revert")["correct_answer"] == "Unplug it."


def test_a_dry_run_foretells_every_row_across_batches_and_changes_nothing(app, monkeypatch):
    monkeypatch.setattr(plan, "BATCH_ROWS", 2)
    app.admin.correct("Who owns this?", "We do.", question_variants=["Taken"])
    file = (
        "question,answer,variants,tags\n"
        "One?,First.,Uno,a\nTwo?,,,\nThree?,Third.,taken,\n"
        "one,First.,Eins,b\nONE?,Another.,,\nUno?,Fourth.,,\nWho owns this?,They do.,,\n"
    )
    before = data_revisions(app)
    foretold = import_file(app.admin, file, dry_run=True)
    assert data_revisions(app) == before
    assert outcomes(foretold) == ["created", "refused", "refused", "unchanged", "refused", "refused", "updated"]
    reasons = [row["reason"] for row in foretold]
    assert "answer is missing" in reasons[1]
    assert "already belongs to correction" in reasons[2]
    assert all("line 2" in reason for reason in reasons[3:6])

    assert import_file(app.admin, file) == [row | {"changes": None} for row in foretold]
    merged = contents(app.admin)[foretold[0]["id"]]
    assert (merged["question_variants"], merged["tags"]) == (["Uno", "Eins"], ["a", "b"])
    before = data_revisions(app)
    assert set(outcomes(import_file(app.admin, file))) == {"unchanged", "refused"}
    assert data_revisions(app) == before


def test_rows_with_the_most_variants_and_sources_fit_the_stores_transactions(app):
    rows = [
        {
            "question": f"Question {n}?",
            "answer": "Yes.",
            "variants": [f"Wording {n} {v}" for v in range(50)],
            "wrong_answer_sources": [f"doc-{s}.md" for s in range(20)],
        }
        for n in range(3)
    ]
    reply = app.admin.post("/api/import", {"rows": [*rows, {"question": "Q?"}, 7]})
    assert outcomes(reply["rows"]) == ["created"] * 3 + ["refused"] * 2
    assert (reply["finished"], reply["counts"]["refused"], reply["rows"][4]["line"]) == (True, 2, 5)


@local_only
def test_an_update_past_a_limit_is_refused_and_its_neighbours_go_in(app):
    app.admin.correct("Full?", "Yes.", question_variants=[f"Wording {n}" for n in range(50)])
    results = import_file(app.admin, "question,answer,variant\nA?,1.,\nFull?,No.,One more\nB?,2.,\n")
    assert outcomes(results) == ["created", "refused", "created"]
    assert "limit is 50" in results[1]["reason"]
    assert app.visitor().lookup("Full?")["answer"] == "Yes."


@local_only
def test_an_import_fulfils_a_proposal_but_does_not_revive_a_rejected_answer(make_app):
    app = make_app(moderation="review")
    app.visitor().correct("Proposed?", "Yes.")
    rejected = app.visitor().correct("Rejected?", "Yes.")
    app.admin.post(f"/api/corrections/{rejected['id']}/reject")
    results = import_file(app.admin, "question,answer\nProposed?,Yes.\nRejected?,Yes.\n")
    assert outcomes(results) == ["updated", "refused"]
    assert app.admin.items("/api/review") == []
    assert app.visitor().lookup("Rejected?")["answer"] is None


@local_only
def test_a_change_made_during_the_import_is_not_lost(app, monkeypatch):
    commit = app.ports.store.commit

    def commit_after_another_writer(writes, **options):
        monkeypatch.setattr(app.ports.store, "commit", commit)
        with ThreadPoolExecutor() as other:
            other.submit(app.admin.correct, "A?", "Theirs.", tags=["theirs"], question_variants=["B?"]).result()
        commit(writes, **options)

    monkeypatch.setattr(app.ports.store, "commit", commit_after_another_writer)
    results = app.admin.post("/api/import", {"rows": [{"q": q, "a": "Mine."} for q in ("A?", "B?", "C?")]})["rows"]
    assert outcomes(results) == ["updated", "refused", "created"]
    assert contents(app.admin)[results[0]["id"]]["tags"] == ["theirs"]
    assert app.admin.stats()["corrections"] == 2


@local_only
def test_when_the_store_fails_midway_the_rows_so_far_are_reported_and_a_second_run_finishes(app, monkeypatch):
    rows = [{"question": f"Plan {n}?", "answer": "Blue."} for n in range(100)]
    commit, allowed = app.ports.store.commit, iter(range(2))

    def failing(writes, **options):
        if next(allowed, None) is None:
            raise Unavailable("The disk is full.")
        commit(writes, **options)

    with monkeypatch.context() as patch:
        patch.setattr(app.ports.store, "commit", failing)
        reply = app.admin.post("/api/import", {"rows": rows})
        done = len(reply["rows"])
        assert (reply["finished"], set(contents(app.admin))) == (False, {row["id"] for row in reply["rows"]})
        assert app.admin.send("POST", "/api/import", {"rows": rows[done:]}).status == 503
    again = app.admin.post("/api/import", {"rows": rows})
    assert outcomes(again["rows"]) == ["unchanged"] * done + ["created"] * (100 - done)


@local_only
def test_a_run_that_is_out_of_time_goes_on_in_the_next_call(app, monkeypatch):
    monkeypatch.setattr(files, "_SECONDS", 0)
    results = import_file(app.admin, numbered(300))
    assert [(row["line"], row["outcome"]) for row in results] == [(line, "created") for line in range(2, 302)]


def test_a_file_larger_than_a_request_is_uploaded_in_parts(app):
    generator = random.Random(1)
    answers = [encoded(generator.randbytes(30_000)) for _ in range(30)]
    file = workbook(FAQ=[["Question", "Answer"], *([f"Key {n}?", text[:32_000]] for n, text in enumerate(answers))])
    assert len(file) > 700_000
    assert outcomes(import_file(app.admin, file)) == ["created"] * 30
    assert app.admin.lookup("Key 29?")["answer"] == answers[29][:32_000]


@local_only
def test_an_upload_is_checked_kept_to_its_space_and_expires(app):
    def status(path, body, admin=app.admin):
        return admin.send("POST", f"/api/import/{path}", body).status

    assert status("uploads", {"data": "", "size": 11 * 2**20}) == 413
    assert status("uploads", {"data": "not base64!", "size": 3}) == 422
    assert status("uploads", {"data": encoded(b"ab"), "size": 3}) == 422
    assert app.stored() == {}
    half = app.admin.post("/api/import/uploads", {"data": encoded(b"x" * 700_000), "size": 800_000})
    assert "700000 of the file's 800000" in app.admin.send("POST", "/api/import/read", half).message

    whole = {"upload_id": upload(app.admin, FILE)}
    run = {"import_id": app.admin.post("/api/import/read", whole)["import_id"]}
    assert (status("read", whole, app.admin_in("other")), status("run", run, app.admin_in("other"))) == (404, 404)
    assert status("run", run | {"cursor": "made.up"}) == 400
    app.clock.advance(3 * 3600)
    assert (status("read", whole), status("run", run), app.stored()) == (404, 404, {})


@local_only
def test_an_unclear_file_is_read_again_with_options(app):
    file = {"upload_id": upload(app.admin, "Topic;Ask;Say\nBills;Why?;Because.\n")}
    refusal = app.admin.send("POST", "/api/import/read", file)
    assert (refusal.status, refusal.json["error"]["code"]) == (422, "unknown_columns")
    read = app.admin.post("/api/import/read", file | {"question_column": "ask", "answer_column": "3"})
    assert (read["rows"], read["format"], read["encoding"]) == (1, "csv", "utf-8")
    assert import_file(app.admin, json.dumps({"qna": []})) == []


@local_only
def test_nothing_is_imported_while_corrections_are_off(make_app):
    app = make_app(corrections_enabled=False)
    assert app.admin.send("POST", "/api/import", {"rows": [{"q": "A?", "a": "B."}]}).status == 403


@local_only
@pytest.mark.parametrize(
    "route",
    [
        *("POST /api/import", "POST /api/import/uploads", "POST /api/import/read", "POST /api/import/run"),
        *("POST /api/import/columns", "GET /api/imports", "POST /api/imports/a/undo"),
        *("GET /api/export", "GET /api/backup", "POST /api/restore"),
    ],
)
def test_only_the_admin_moves_files(app, route):
    assert app.visitor().send(*route.split()).status == 401
    assert app.app_client().send(*route.split()).status == 403


def test_a_column_that_the_file_lacks_changes_nothing_and_an_empty_cell_clears(app):
    kept = {"correct_answer_source": "manual.pdf", "wrong_answer": "Shake it.", "wrong_answer_sources": ["old.md"]}
    dates = {"valid_from": "2020-01-01T00:00:00Z", "valid_until": "2099-01-01T00:00:00Z"}
    made = app.admin.correct(QUESTION, "Unplug it.", **kept, **dates)
    before = contents(app.admin)[made["id"]]
    assert outcomes(import_file(app.admin, f"question,answer\n{QUESTION},Hold reset.\n")) == ["updated"]
    assert contents(app.admin) == {made["id"]: before | {"correct_answer": "Hold reset."}}
    import_file(app.admin, f"question,answer,source,valid until\n{QUESTION},Hold reset.,,\n")
    cleared = {"correct_answer": "Hold reset.", "correct_answer_source": None, "valid_until": None}
    assert contents(app.admin) == {made["id"]: before | cleared}


@local_only
def test_a_dry_run_shows_each_field_that_would_change_in_replies_that_fit(app, monkeypatch):
    monkeypatch.setattr(imports, "_REPLY_BYTES", 1)
    app.admin.correct(QUESTION, "Unplug it.", tags=["router"])
    steps = import_steps(app.admin, FILE, dry_run=True)
    assert [[row["changes"] for row in step["rows"]] for step in steps] == [
        [
            {
                "correct_answer": {"before": "Unplug it.", "after": "Hold reset."},
                "question_variants": {"before": "", "after": "Wipe the router"},
            }
        ],
        [{"correct_answer": {"before": "", "after": "Two years."}}],
    ]


@local_only
def test_refused_rows_come_as_a_file_that_imports_once_it_is_mended(app, monkeypatch):
    monkeypatch.setattr(plan, "BATCH_ROWS", 2)
    app.admin.correct("Price?", "Ask us.", correct_answer_source="prices.md", question_variants=["Taken"])
    file = "Question,Answer,Variants,context.plan\nFine?,Yes.,,\nPrice?,#N/A,,\n=Blank?,,Void,pro\nMine?,Yes.,Taken,\n"
    refused = "".join(step["refused_csv"] for step in import_steps(app.admin, file))
    rows = list(csv.DictReader(io.StringIO(refused.lstrip("\ufeff"))))
    assert [row["original_question"] for row in rows] == ["Price?", "'=Blank?", "Mine?"]
    assert rows[0]["refused_because"].startswith('On line 3: The cell under "Answer" shows the error #N/A')
    assert outcomes(import_file(app.admin, refused)) == ["refused"] * 3

    mended = refused.replace('"#N/A"', '"$5"').replace('Blank?",""', 'Blank?","Filled."').replace('"Taken"', '""')
    price, blank, _ = results = import_file(app.admin, mended)
    assert outcomes(results) == ["updated", "created", "created"]
    now = contents(app.admin)
    assert (now[price["id"]]["correct_answer"], now[price["id"]]["correct_answer_source"]) == ("$5", "prices.md")
    assert (now[blank["id"]]["question_variants"], now[blank["id"]]["context"]) == (["Void"], {"plan": "pro"})


@local_only
def test_the_columns_of_a_file_that_cannot_be_read_yet_are_listed(app):
    file = {"upload_id": upload(app.admin, "Topic;Ask;Say\nBills;Why?;Because.\n")}
    assert [tuple(column.values()) for column in app.admin.post("/api/import/columns", file)["columns"]] == [
        ("Topic", "tags", "Bills"),
        ("Ask", None, "Why?"),
        ("Say", None, "Because."),
    ]
    assert app.admin.post("/api/import/read", file | {"columns": {"Ask": "question", "Say": "answer"}})["rows"] == 1


@local_only
def test_an_item_does_without_a_wording_that_another_correction_has(app):
    app.admin.correct("Where is the shop?", "In town.", question_variants=["Address?", "Location?"])
    file = json.dumps(
        {"qna": [{"qid": "a", "q": ["Address?", "Where do I send returns?", "Location?"], "a": "Dock 4."}]}
    )
    (result,) = import_file(app.admin, file)
    assert (result["outcome"], result["reason"].count("is left out")) == ("created", 2)
    assert [app.admin.lookup(one)["answer"] for one in ("Address?", "Where do I send returns?")] == [
        "In town.",
        "Dock 4.",
    ]
    assert outcomes(import_file(app.admin, file)) == ["unchanged"]


@local_only
def test_an_answer_without_a_start_stands_beside_a_dated_one_in_the_same_file(app):
    rows = [{"q": "Price?", "a": "$6.", "valid_from": "2020-01-01"}, {"q": "Price?", "a": "$5."}]
    assert outcomes(import_file(app.admin, json.dumps(rows))) == ["created"] * 2
    assert outcomes(import_file(app.admin, json.dumps(rows))) == ["unchanged"] * 2
    assert app.admin.lookup("Price?")["answer"] == "$6."
