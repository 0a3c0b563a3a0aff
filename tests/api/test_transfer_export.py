import csv
import io
import json

import pytest
from openpyxl import load_workbook

from errata.transfer import exports
from tests.support.app import local_only
from tests.support.transfer import contents, download, import_file, outcomes, pieces

FORMATS = pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx"])
AWKWARD = [
    '=HYPERLINK("http://example.com")',
    "'=quoted already",
    "'tis \"so\", isn't it; really",
    "- a list\r\n- with Windows line ends\n",
    "  indented\ttext  ",
    "007",
    "#N/A",
    "<p>Tags that are <b>meant</b></p>",
    "bell\x07 escape\x1b separator\u2028 _x000D_",
    "𝄞" * 20_000 + "x" * 30_000,
]


def lines(data):
    return [json.loads(line) for line in data.decode().splitlines()]


@FORMATS
def test_an_export_imports_back_unchanged(app, format):
    for number, text in enumerate(AWKWARD):
        made = app.admin.correct(
            f"+{number} more?",
            text,
            question_variants=[f"Two\nlines {number}", f"@user {number}"],
            tags=["a, b", "=c"],
            wrong_answer=text,
            wrong_answer_sources=["old.md#1", "older.md"],
            correct_answer_source="new.md",
        )
    app.admin.patch(f"/api/corrections/{made['id']}", {"counter_examples": ["Something else?"]})
    file = download(app.admin, "/api/export", format=format)

    assert set(outcomes(import_file(app.admin, file))) == {"unchanged"}
    assert outcomes(import_file(app.admin_in("copy"), file)) == ["created"] * len(AWKWARD)
    assert contents(app.admin_in("copy")) == contents(app.admin)


@local_only
@FORMATS
def test_what_is_out_of_service_comes_back_out_of_service(make_app, format):
    app = make_app(flag_threshold=-1)
    app.admin.correct("Flagged?", "Wrong.")
    voter = app.visitor()
    voter.vote(voter.lookup("Flagged?"), "down")
    app.restart(moderation="review")
    pending = app.visitor().correct("Pending?", "Perhaps.")
    app.admin.post(f"/api/corrections/{app.visitor().correct('Rejected?', 'Spam.')['id']}/reject")
    file, copy = download(app.admin, "/api/export", format=format), app.admin_in("copy")

    assert outcomes(import_file(copy, file)) == ["created"] * 3
    assert outcomes(import_file(copy, file)) == ["unchanged"] * 3
    assert contents(copy) == contents(app.admin)
    assert {item["status"] for item in contents(copy).values()} == {"flagged", "pending", "rejected"}
    assert [copy.lookup(question)["answer"] for question in ("Flagged?", "Pending?", "Rejected?")] == [None] * 3
    assert sorted(item["kind"] for item in copy.items("/api/review")) == ["correction", "disputed"]

    copy.post(f"/api/corrections/{pending['id']}/approve")
    assert sorted(outcomes(import_file(copy, file))) == ["skipped", "unchanged", "unchanged"]
    assert copy.lookup("Pending?")["answer"] == "Perhaps."


@local_only
def test_a_spreadsheet_takes_every_cell_as_text(app):
    texts = ["=1+1", "+49 30 1234", "-5", "@home", "\t=1", " =1", "007", "1e5", "1/2", "March 1", "true", "#N/A"]
    for number, text in enumerate(texts):
        app.admin.correct(f"Cell {number}?", text)
    rows = csv.DictReader(io.StringIO(download(app.admin, "/api/export", format="csv").decode("utf-8-sig")))
    assert [row["correct_answer"] for row in rows] == [f"'{text}" for text in reversed(texts)]
    cells = load_workbook(io.BytesIO(download(app.admin, "/api/export", format="xlsx"))).active["B"][1:]
    assert [(cell.value, cell.data_type, cell.number_format) for cell in cells] == [(t, "s", "@") for t in texts[::-1]]


@local_only
def test_training_data_has_every_wording_of_live_corrections_only(make_app):
    app = make_app(moderation="review")
    app.admin.correct("Plain?", "Yes.")
    app.admin.correct("Open?", "At 9.", wrong_answer="At 8.", question_variants=["When?"], tags=["hours"])
    app.visitor().correct("Pending?", "Spam.", wrong_answer="No.")

    chats = lines(download(app.admin, "/api/export", format="finetune"))
    assert [[turn["content"] for turn in chat["messages"]] for chat in chats] == [
        ["Open?", "At 9."],
        ["When?", "At 9."],
        ["Plain?", "Yes."],
    ]
    assert [turn["role"] for turn in chats[0]["messages"]] == ["user", "assistant"]
    assert lines(download(app.admin, "/api/export", format="pairs")) == [
        {"prompt": prompt, "chosen": "At 9.", "rejected": "At 8."} for prompt in ("Open?", "When?")
    ]
    assert app.admin.send("GET", "/api/export", format="pairs", status="pending").status == 422
    assert [row["original_question"] for row in lines(download(app.admin, "/api/export", tag="hours"))] == ["Open?"]
    assert [row["correct_answer"] for row in lines(download(app.admin, "/api/export", status="pending"))] == ["Spam."]


@local_only
def test_training_data_for_the_largest_correction_fits_a_reply(app):
    variants = [f"Wording {number}" for number in range(50)]
    app.admin.correct("Long?", "語" * 50_000, wrong_answer="誤" * 50_000, question_variants=variants)
    reply = app.admin.send("GET", "/api/export", format="pairs")
    assert reply.json["rows"] > 1
    assert len(reply.body) < 6_000_000


@FORMATS
def test_a_large_export_comes_in_pieces_that_miss_nothing(app, monkeypatch, format):
    monkeypatch.setattr(exports, "_PIECE_BYTES", 1)
    monkeypatch.setattr(exports, "_STEP_BYTES", 2_000)
    app.admin.post("/api/import", {"rows": [{"q": f"Plan {n}?", "a": "Blue. " * 20 * n + "."} for n in range(12)]})
    parts = pieces(app.admin, "/api/export", format=format)
    assert len(parts) > 2
    for file in parts if format == "xlsx" else [b"".join(parts)]:
        assert set(outcomes(import_file(app.admin_in("copy"), file))) <= {"created"}
    assert contents(app.admin_in("copy")) == contents(app.admin)


@local_only
@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_an_empty_space_exports_a_file_that_imports_nothing(app, format):
    assert import_file(app.admin, download(app.admin, "/api/export", format=format)) == []


@FORMATS
def test_context_and_dates_come_back(app, format):
    app.admin.correct("Price?", "$5.")
    app.admin.correct("Price?", "$6.", valid_from="2020-01-01T09:30:00+01:00", valid_until="2099-12-31")
    app.admin.correct("Price?", "$9.", context={"plan": "pro; annual", "region": "eu"})
    file, copy = download(app.admin, "/api/export", format=format), app.admin_in("copy")
    assert outcomes(import_file(copy, file)) == ["created"] * 3
    assert outcomes(import_file(copy, file)) == ["unchanged"] * 3
    assert contents(copy) == contents(app.admin)


MESSAGE = "I'm Pat (pat@example.org), how do I pause my plan?"


@pytest.fixture
def with_a_message(app):
    asked = app.visitor().chat(MESSAGE)
    body = {"answer_id": asked["answer_id"], "correct_answer": "In Billing.", "public_question": "Can I pause?"}
    app.admin.post("/api/feedback/correct", body)
    return app


def private_wordings(admin):
    return [one["private_wordings"] for one in contents(admin).values()]


@local_only
@FORMATS
def test_a_customers_message_stays_private_through_export_and_import(with_a_message, format):
    app, copy = with_a_message, with_a_message.admin_in("copy")
    import_file(copy, download(app.admin, "/api/export", format=format))
    assert private_wordings(copy) == private_wordings(app.admin) == [[MESSAGE]]


@local_only
def test_no_edit_to_an_export_and_no_training_data_publishes_a_message(with_a_message):
    app = with_a_message
    (row,) = lines(download(app.admin, "/api/export"))
    respelled = json.dumps(row | {"original_question": MESSAGE.replace("pause", "freeze")})
    assert "change it in both places" in import_file(app.admin_in("copy"), respelled)[0]["reason"]
    assert outcomes(import_file(app.admin, json.dumps(row | {"private_wordings": []}))) == ["unchanged"]
    del row["private_wordings"]
    import_file(app.admin_in("copy"), json.dumps(row))
    assert private_wordings(app.admin_in("copy")) == [[MESSAGE, "Can I pause?"]]
    chats = lines(download(app.admin, "/api/export", format="finetune"))
    assert [chat["messages"][0]["content"] for chat in chats] == ["Can I pause?"]
