import io
import json
import zipfile
from dataclasses import replace
from datetime import date, time, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errata.errors import ErrataError
from errata.transfer.exports import write_text, write_workbook
from errata.transfer.options import BY_COMMAND
from errata.transfer.rows import Entry, fields_of
from errata.transfer.texts import is_blank
from tests.support.transfer import CONTENT, read, refusal, repacked, told, workbook

CLEAN = 'Question,Answer\nOù est le café?,"À côté, ça coûte 5 €."\nSteps?,"First ""this""\nthen that"\n'
PAIRS = [("Où est le café?", "À côté, ça coûte 5 €."), ("Steps?", 'First "this"\nthen that')]
OBJECTS = [{"question": question, "answer": answer} for question, answer in PAIRS]
CHATS = "".join(
    json.dumps({"messages": [{"role": r, "content": c} for r, c in (("system", ""), ("user", q), ("assistant", a))]})
    + "\n"
    for q, a in PAIRS
)


def delimited(delimiter):
    return CLEAN.replace("n,A", f"n{delimiter}A").replace("?,", f"?{delimiter}")


SAVED = {
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")},
    **{f"delimiter {delimiter!r}": delimited(delimiter) for delimiter in ";\t|"},
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "Excel's hint": "sep=;\n" + delimited(";"),
    "title and empty rows": "FAQ, as of March\n;\n\n" + delimited(";").replace("Steps", ";\n\nSteps"),
    "padding": CLEAN.replace("Question,Answer", " QUESTION , answer: ").replace(',"', ' , "').replace('"\nS', '" \nS'),
    "Dify in Chinese": CLEAN.replace("Question,Answer", "问题,答案"),
    "Dify's JSONL": CHATS,
    "fenced JSONL": f"```jsonl\n{CHATS}```\n",
    "commented JSON": "// exported today\n" + json.dumps(OBJECTS, indent=2),
    "wrapped JSON": json.dumps({"total": 2, "data": OBJECTS}).encode("utf-16"),
    "a page": "# FAQ\n\n" + "".join(f"## {question}\n\n{answer}\n\n" for question, answer in PAIRS),
    "qna": "".join(f"# ? {question}\r\n```\r\n{answer}\r\n```\r\n" for question, answer in PAIRS),
    "xlsx": workbook(
        Notes=[["Read me"]], FAQ=[["Title"], [], [None, "Answer", "Question"]] + [[None, a, q] for q, a in PAIRS]
    ),
    "xlsx that understates its size": repacked(
        workbook(FAQ=[["Question", "Answer"], *PAIRS]), "sheet1.xml", lambda xml: xml.replace(b"A1:B3", b"A1:A1")
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_a_file_was_saved_it_reads_as_the_clean_one(way):
    assert told(SAVED[way]) == PAIRS


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Jak zmienić hasło? Otwórz ustawienia i naciśnij zieloną strzałkę."),
        (
            "cp1251",
            "Как изменить пароль? Откройте настройки и нажмите кнопку внизу страницы, затем введите новый пароль.",
        ),
        ("cp932", "パスワードを変更するには、設定を開いてボタンを押してください。"),
        ("gbk", "如何修改密码？请在设置中点击这个按钮，您可以随时修改。"),
        ("mac_roman", "Öffnen Sie das Menü und wählen Sie die Größe."),
    ],
)
def test_a_legacy_code_page_is_recognised_and_named(encoding, text):
    reading = read(f"question;answer\nHow?;{text}\n".encode(encoding))
    assert reading.rows[0].entry.correct_answer == text
    assert reading.encoding in reading.notes[0]


def test_a_guessed_encoding_is_shown_and_a_broken_one_refused():
    unclear = "question,answer\nKje?,Tukaj čakam.\n".encode("cp1250")
    reading = read(unclear)
    assert all(part in reading.notes[0] for part in (reading.rows[0].entry.correct_answer, "line 2", "--encoding"))
    assert told(unclear, encoding="windows-1250") == [("Kje?", "Tukaj čakam.")]
    assert told("question,answer\nCost?,It costs £5.\n".encode("cp1252")) == [("Cost?", "It costs £5.")]
    assert "mixes UTF-8 with another encoding" in refusal(CLEAN.encode() + b"Caf\xe9?,Yes.\n")
    assert "Line 5 is not valid utf-8" in refusal(CLEAN.encode() + b"Caf\xc3")
    assert "is unknown" in refusal(unclear, encoding="base64")


def test_columns_are_never_guessed():
    assert "--no-header" in refusal("Why?,Because.\nHow?,So.\n")
    assert told("Why, then?;Because.\nHow?;So.\n", header=False) == [("Why, then?", "Because."), ("How?", "So.")]
    rivals = "Question,Answer,Correct answer\nWhy?,Old.,New.\n"
    assert "--answer-column" in refusal(rivals)
    assert told(rivals, answer_column="correct answer") == [("Why?", "New.")]
    assert 'the column "Reply"' in refusal(CLEAN, answer_column="Reply")
    assert '"ask", "say"' in refusal('[{"ask": "Why?", "say": "So."}]')
    assert read("Question,Owner,Answer\nWhy?,Kim,So.\n").notes == ["Ignored columns: Owner."]


def test_a_bad_row_is_refused_on_its_own_with_the_line_that_it_starts_on():
    rows = f"Comma?,Yes, twice\nBlank?, \nNul?,a\0b\nLong?,{'x' * 50_001}\n"
    rows += 'Quote?,"a "b" c"\nQuestion,Answer\nLast?,"Hi" he said'
    refused = [(line, "refused") for line in range(5, 10)]
    assert told(CLEAN + rows) == [*PAIRS, *refused, (10, "skipped"), ("Last?", '"Hi" he said')]
    assert told('{"q": "Cut\n\n' + CHATS + '{"q": "A?", "a": "\\ud800"}') == [(1, "refused"), *PAIRS, (5, "refused")]
    assert told('[\n{"q": "A?", "a": 1.50},\n\n{"q": "B?", "a": {}},\nnull]') == [
        ("A?", "1.50"),
        (4, "refused"),
        (5, "refused"),
    ]
    conversation = {"messages": [{"role": role, "content": "Hi"} for role in ("user", "assistant") * 2]}
    assert told(json.dumps(conversation)) == [(1, "refused")]


def test_cells_stay_text_as_typed_and_only_a_guarding_apostrophe_goes():
    cells = ["007", "1.50", "1e5", "3/4/2024", "NA", "null", "'tis", "'90s music", "'=1+1", "'- a"]
    file = "Question,Answer\n" + "".join(f"Cell {n}?,{cell}\n" for n, cell in enumerate(cells))
    assert [answer for _, answer in told(file)] == [*cells[:-2], "=1+1", "- a"]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        *((42, "42"), (0.1 + 0.2, "0.3"), (True, "TRUE"), ((7, "000"), "007"), ((0.15, "0%"), "15%")),
        *(((-1234.5, '"$"#,##0.00'), "-$1,234.50"), ((9.5, "0.00\\ [$€-407]"), "9.50 €"), ((1.5, "# ?/?"), "1 1/2")),
        *(((5551234, "000\\-0000"), "555-1234"), (date(2024, 3, 1), "2024-03-01"), ((time(9, 30), "h:mm"), "9:30")),
        *(((15000, '0,"K"'), "15K"), ((-5, "0;(0)"), "(5)"), ((0, '0;(0);"free"'), "free"), (2**40, "1099511627776")),
        *(((date(2024, 3, 1), "d mmmm yyyy"), "1 March 2024"), ((date(2024, 3, 1), "mm-dd-yy"), "2024-03-01")),
        *(((date(2024, 3, 1), "[$-407]d. mmmm yyyy"), "2024-03-01"), ((timedelta(hours=30), "[h]:mm"), "30:00")),
    ],
)
def test_a_worksheets_numbers_and_dates_read_as_it_shows_them(cell, text):
    assert told(workbook(FAQ=[["Question", "Answer"], ["Value?", cell]])) == [("Value?", text)]


def test_a_formula_gives_its_result_and_without_one_is_refused():
    book = workbook(FAQ=[["Question", "Answer"], ["Sum?", "=1+1"]])
    assert "B2 is a formula that was never calculated" in read(book).rows[0].reason
    assert told(repacked(book, "sheet1.xml", lambda xml: xml.replace(b"</f>", b"</f><v>2</v>"))) == [("Sum?", "2")]


def test_qnabot_json_gives_variants_markdown_and_topic_and_skips_other_types():
    items = [
        {"qid": "a.1", "type": "qna", "q": ["Open?", "Hours?"], "a": "At 9", "t": "shop", "alt": {"markdown": "**9**"}},
        {"qid": "a.2", "q": ["Closed?"], "a": "At 5", "alt": {"ssml": "<speak/>", "markdown": ""}},
        {"qid": "quiz.1", "type": "quiz", "question": "2+2?", "correctAnswers": ["4"]},
        {"qid": "text.1", "type": "text", "passage": "Long ago."},
    ]
    for file in (json.dumps({"qna": items}), "\n".join(map(json.dumps, items))):
        first, second, *others = read(file).rows
        assert (first.entry.wordings, first.entry.correct_answer, first.entry.tags) == (
            ["Open?", "Hours?"],
            "**9**",
            ["shop"],
        )
        assert (second.entry.correct_answer, [row.outcome for row in others]) == ("At 5", ["skipped"] * 2)


def test_qnabot_xlsx_is_read_on_every_visible_sheet():
    book = workbook(
        Shop=[["qid", "question10", "question2", "question1", "Answer"], ["a.1", "Ten?", "Two?", "One?", "Yes."]],
        Help=[["qid", "question1", "answer", "markdown", "topic"], ["b.1", "Help?", "Call.", "*Call.*", "help"]],
        hidden=[["question", "answer"], ["Draft?", "No."]],
    )
    reading = read(book)
    assert [(row.sheet, row.entry.wordings, row.entry.correct_answer) for row in reading.rows] == [
        ("Shop", ["One?", "Two?", "Ten?"], "Yes."),
        ("Help", ["Help?"], "*Call.*"),
    ]
    assert "is hidden" in reading.notes[-1]
    assert told(book, sheet="Hidden") == [("Draft?", "No.")]


def test_a_file_that_cannot_be_read_is_refused_with_the_cause():
    book = SAVED["xlsx"]
    entities = b'<!DOCTYPE x [<!ENTITY a "aaaa">]>'
    for file, cause in [
        (b" \n", "empty"),
        (CLEAN + 'Open?,"Never closed\nNext?,Lost\n', "opens on line 5"),
        (json.dumps({"qna": OBJECTS}, indent=2)[:-9], "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        (book[:-200], "damaged or cut off"),
        (repacked(book, "sheet2.xml", lambda xml: entities + xml), "damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", ".xls"),
        ('{"errata_backup":1}\n', "errata restore"),
    ]:
        assert cause in refusal(file)


def test_a_file_past_a_limit_is_refused_however_small_it_packs():
    small = replace(BY_COMMAND, megabytes=1, unpacked_megabytes=1, rows=1)
    bomb = repacked(SAVED["xlsx"], "sheet2.xml", lambda xml: xml + b" " * 2**21)
    understated = bomb.replace(
        zipfile.ZipFile(io.BytesIO(bomb)).getinfo("xl/worksheets/sheet2.xml").file_size.to_bytes(4, "little"),
        b"\x10\0\0\0",
    )
    assert "limit of 1 MB" in refusal(b"x" * (2**20 + 1), small)
    assert "Unpacked" in refusal(bomb, small)
    assert "damaged" in refusal(understated, small)
    assert "more rows than the limit of 1" in refusal(CLEAN, small)


PIECES = [
    "'",
    '"',
    "=",
    "-",
    ",",
    ";",
    "\n",
    "\r",
    "\t",
    " ",
    "[",
    "#N/A",
    "<p>a</p>",
    "?,",
    "]",
    "_x000D",
    "_",
    "1",
    "a",
    "\x1b",
    "\ufeff",
    "\x85",
]
TEXT = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8", min_codepoint=1), max_size=8).map("".join)
FILLED = TEXT.filter(lambda text: not is_blank(text) and not is_blank(text.strip()))
TRIMMED = FILLED.map(str.strip)


@settings(max_examples=60)
@given(
    TRIMMED,
    FILLED,
    TRIMMED,
    st.lists(TRIMMED, max_size=3, unique=True),
    st.dictionaries(TRIMMED, TRIMMED, max_size=3),
    st.none() | st.integers(10**9, 2 * 10**9),
    st.booleans(),
)
def test_any_correction_survives_every_format(question, answer, variant, tags, context, start, private):
    values = (f"{question}q", answer, [f"{variant}v"], tags, answer, answer, tags, [f"{variant}c"], "live")
    values += (context, start, start and start + 0.5, [f"{variant}v"] if private else [])
    content = dict(zip(CONTENT, values, strict=True))
    rows = [
        fields_of(Entry(**content))
        | {"corrected_by": "admin", "corrected_at": "2026-01-01T00:00:00Z", "times_reused": 0, "id": "a"}
    ]
    for file in (write_text("csv", rows, first=True), write_text("jsonl", rows, first=True), write_workbook(rows)):
        assert [row.entry.model_dump(exclude={"typed_by"}) for row in read(file).rows] == [content]


@settings(max_examples=300)
@given(
    st.sampled_from(sorted(SAVED)), st.floats(0, 1), st.integers(0, 20), st.binary(max_size=4) | TEXT.map(str.encode)
)
def test_a_damaged_file_gives_rows_that_can_be_reported_or_a_clear_error(way, where, lost, added):
    data = SAVED[way].encode() if isinstance(SAVED[way], str) else SAVED[way]
    at = int(where * len(data))
    try:
        rows = read(data[:at] + added + data[at + lost :]).rows
    except ErrataError as error:
        assert error.status in (413, 422)
        assert error.message.encode().endswith(b".")
    else:
        assert all(json.loads(row.model_dump_json())["line"] > 0 for row in rows)
