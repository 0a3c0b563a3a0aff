"""Other products' files, pages, HTML, and what a spreadsheet shows. The samples follow their makers' documentation."""

import csv
import html
import io
import json
from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errata.transfer import pages
from errata.transfer.rows import Offer
from tests.support.transfer import read, refusal, repacked, told, workbook

AZURE_HEADER = ["Question", "Answer", "Source", "Metadata", "SuggestedQuestions", "IsContextOnly", "Prompts", "QnaId"]


def entries(data, **options):
    return [row.entry for row in read(data, **options).rows if isinstance(row, Offer)]


def asked(data):
    return [(entry.wordings, entry.correct_answer) for entry in entries(data)]


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def bare_tsv(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def azure_row(question, answer, id, metadata="", follow_up="False"):
    return [question, answer, "Editorial", metadata, "[]", follow_up, "[]", id]


@pytest.mark.parametrize("save", [bare_tsv, lambda rows: as_csv(rows, "\t"), lambda rows: workbook(QnAs=rows)])
def test_azure_rows_of_one_id_are_one_correction_with_line_ends(save):
    steps = r"Steps:\n\n1. Open C:\\new\r\n2. Run it"
    file = save(
        [
            AZURE_HEADER,
            azure_row("How do I install it?", steps, 1, "area:setup|system_metadata_qna_edited_manually:true"),
            azure_row("Which motto?", '"Be kind', 2),
            azure_row("Which screen?", 'The 27"', 3),
            azure_row("Installation", steps, 1, "area:setup"),
            azure_row("Yes", "Then call us.", 4, follow_up="True"),
            azure_row("Slogan?", "Be bold", 2),
        ]
    )
    assert asked(file) == [
        (["How do I install it?", "Installation"], "Steps:\n\n1. Open C:\\\\new\n2. Run it"),
        (["Which motto?"], '"Be kind'),
        (["Which screen?"], 'The 27"'),
    ]
    assert (entries(file)[0].tags, entries(file)[0].context) == (["area:setup"], {})
    assert told(file)[3:] == [(6, "skipped"), (7, "refused")]


def test_azure_without_ids_in_json_and_told_apart_by_metadata():
    rows = [
        AZURE_HEADER[:4],
        ["Coffee?", "Pier 1", "a", "city:oslo|kind:food"],
        ["Café?", "Pier 1", "a", "city:oslo|kind:food"],
    ]
    rows += [["Coffee?", "Hall 2", "a", "city:rome|kind:food"]]
    assert [(one.wordings, one.context) for one in entries(bare_tsv(rows))] == [
        (["Coffee?", "Café?"], {"city": "oslo"}),
        (["Coffee?"], {"city": "rome"}),
    ]
    item = {"questions": ["A?", "B?"], "answer": r"C:\new", "metadata": [{"name": "os", "value": "win"}]}
    file = {"qnaDocuments": [item | {"context": {"isContextOnly": only, "prompts": []}} for only in (False, True)]}
    assert told(json.dumps(file)) == [("A?", r"C:\new"), (1, "skipped")]
    assert told("Question\tAnswer\nWhere?\tC:\\new\n") == [("Where?", r"C:\new")]


def test_more_wordings_than_a_correction_holds_are_spread_over_several():
    file = bare_tsv([AZURE_HEADER, *(azure_row(f"Hello {n}", "Hi.", 1) for n in range(120))])
    assert [len(entry.wordings) for entry in entries(file)] == [51, 51, 18]


def qnabot(*items):
    return json.dumps({"qna": [{"qid": f"a.{n}", "type": "qna"} | item for n, item in enumerate(items)]})


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"a": "Hello {{UserInfo.GivenName}}"}, "Handlebars"),
        ({"alt": {"markdown": "{{#ifLang 'es'}}Hola{{/ifLang}}"}}, "Handlebars"),
        ({"l": "QNA:Weather"}, "Lambda"),
        ({"kendraRedirectQueryText": "weather"}, "Kendra"),
        ({"botRouting": {"specialty_bot": "Lambda::QNA-x"}}, "another bot"),
        ({"elicitResponse": {"responsebot_hook": "QNAYesNo"}}, "dialogue"),
    ],
)
def test_a_qnabot_item_that_is_a_program_is_skipped_with_the_reason(more, cause):
    (row,) = read(qnabot({"q": ["Hi"], "a": "Hello", "l": "", "botRouting": {"specialty_bot": ""}} | more)).rows
    assert (row.outcome, row.question, cause in row.reason) == ("skipped", "Hi", True)


def test_braces_are_text_outside_qnabot():
    assert told("q,a\nHow?,Write {{name}}.\n") == [("How?", "Write {{name}}.")]


@pytest.mark.parametrize("second", [["Help", "Support hours?"], ["Support hours?", "help!"]])
@pytest.mark.parametrize("first", [["Help", "Contact?"], ["Contact?", "Help"]])
def test_of_two_items_that_share_a_wording_the_later_loses_only_that(first, second):
    file = qnabot({"q": first, "a": "Call us."}, {"q": second, "a": "9 to 5."})
    assert asked(file) == [(first, "Call us."), (["Support hours?"], "9 to 5.")]
    assert "is left out" in read(file).rows[1].remarks[0]


def test_qnabots_topics_and_client_filters_become_context():
    file = qnabot(
        {"q": ["How much is it?"], "a": "$50", "t": "Kettle", "tags": "price kitchen"},
        {"q": ["How much is it?"], "a": "$90", "t": "Toaster"},
        {"q": ["Hours?"], "a": "At 9", "t": "Shop"},
        {"q": ["Hours?"], "a": "Always", "t": "Shop", "clientFilterValues": "web, app"},
    )
    assert [(entry.correct_answer, entry.context) for entry in entries(file)] == [
        ("$50", {"topic": "Kettle"}),
        ("$90", {"topic": "Toaster"}),
        ("At 9", {}),
        ("Always", {"client_filter": "web"}),
        ("Always", {"client_filter": "app"}),
    ]
    assert entries(file)[0].tags == ["price", "kitchen", "Kettle"]


@pytest.mark.parametrize(
    "header",
    [
        ["分段标题（选填）", "分段内容（必填，问题答案，最长不超过4096个字符）", "问题（选填，单元格内一行一个）"],
        ["分段標題（選填）", "分段內容（必填，問題答案））", "問題（選填，單元格內一行一個）"],
        [
            "Section title (optional)",
            " Section content (required，question answer)",
            " Question (optional，one per line)",
        ],
    ],
)
def test_maxkb_has_notes_in_its_header_and_a_question_a_line(header):
    rows = [header, ["退货", "七天内可退。", "怎么退货？\n可以退款吗？"], ["营业时间", "九点。", ""]]
    for file in (as_csv(rows), workbook(Sheet=rows)):
        assert asked(file) == [(["怎么退货？", "可以退款吗？"], "七天内可退。"), (["营业时间"], "九点。")]


def test_weknora_in_json_and_as_a_table():
    item = {"tag_name": "售后", "standard_question": "怎么退货？", "similar_questions": ["如何退货", "退货流程"]}
    item |= {"negative_questions": ["怎么换货？"], "answers": ["七天内可退。", "请保留发票。"]}
    items = [item, {"standard_question": "随机？", "answers": ["甲", "乙"], "answer_strategy": "random"}]
    items += [{"standard_question": "停用？", "answers": ["是"], "is_enabled": False}]
    table = (
        "分类(必填),问题(必填),相似问题(选填-多个用##分隔),反例问题(选填-多个用##分隔),机器人回答(必填-多个用##分隔),"
        "是否全部回复(选填-默认FALSE),是否停用(选填-默认FALSE)\n"
        "售后,怎么退货？,如何退货##退货流程,怎么换货？,七天内可退。##请保留发票。,TRUE,FALSE\n,随机？,,,甲##乙,,\n,停用？,,,是,,TRUE\n"
    )
    for file in (json.dumps(items), table):
        first, second, third = read(file).rows
        assert (first.entry.wordings, first.entry.tags) == (["怎么退货？", "如何退货", "退货流程"], ["售后"])
        assert (first.entry.counter_examples, first.entry.correct_answer) == (
            ["怎么换货？"],
            "七天内可退。\n\n请保留发票。",
        )
        assert (second.entry.correct_answer, "first is taken" in second.remarks[0]) == ("甲", True)
        assert third.outcome == "skipped"


QNA = """\
> # Our answers
[More](./more.qna)

> !# @qna.pair.source = leaflet.pdf
### ? Where is coffee?
- I need coffee

**Filters:**
- city = oslo

\t```markdown
\t# Pier 1
\t- open daily
\t```
**Prompts:**
- [Tea](#2) `context-only`

## ? Where is coffee?
***Filters:***
- city = rome
```
Hall 2
```

<a id = "2"></a>

# ?tea
```
That too.
```
# ? Unclosed
```
Oops
# ? Nested
```
Run:
```sh
ls
```
and wait.
```
# ? Last
```Inline.```
"""


def test_qna_pairs_with_their_filters_sources_and_faults():
    assert told(QNA) == [
        (2, "skipped"),
        ("Where is coffee?", "# Pier 1\n- open daily"),
        ("Where is coffee?", "Hall 2"),
        *((27, "skipped"), (31, "refused"), (34, "refused")),
        ("Last", "Inline."),
    ]
    oslo, rome, _ = entries(QNA)
    assert (oslo.question_variants, oslo.correct_answer_source) == (["I need coffee"], "leaflet.pdf")
    assert (oslo.context, rome.context, rome.correct_answer_source) == ({"city": "oslo"}, {"city": "rome"}, None)


PAGE = """\
---
title: Help
---
# Help

Welcome, and thanks for asking.

## Billing

### 1. How do I **pay**? {#pay}

By card, see [prices].

#### By invoice

```sh
# is this a heading?
```

---

### I lost my receipt
Write to us.

### Refunds?

Can I visit?
------------

Yes.

[prices]: https://example.org/prices
"""


@pytest.mark.parametrize("window", [60_000, 70])
def test_a_page_gives_its_headings_as_questions_and_their_text_as_written(monkeypatch, window):
    monkeypatch.setattr(pages, "_WINDOW_CHARS", window)
    link, paying = "[prices]: https://example.org/prices", "By card, see [prices].\n\n#### By invoice\n\n```sh\n"
    assert told(PAGE) == [
        (4, "skipped"),
        ("How do I pay?", f"{paying}# is this a heading?\n```\n\n{link}"),
        ("I lost my receipt", "Write to us."),
        (25, "refused"),
        ("Can I visit?", "Yes."),
    ]
    assert [entry.tags for entry in entries(PAGE)] == [["Billing"], ["Billing"], []]


@pytest.mark.parametrize(
    "page",
    [
        "# FAQ\n\n**Why?**\nBecause.\n\n**How?**\n\nSo.\n",
        "#\xa0FAQ\n##\xa0Why?\nBecause.\n##How?\nSo.\n",
        "Q: Why?\nA: Because.\n\nQ: How?\nA: So.\n",
        "## FAQ\n<details>\n<summary>Why?</summary>\n\nBecause.\n</details>\n"
        "<details><summary><b>How?</b></summary>\nSo.\n</details>",
        "| Question | Answer |\n|---|:---|\n| Why? | Because. |\n| How? | So. |\n",
        "# Our FAQ?\nQuestion,Answer\nWhy?,Because.\nHow?,So.\n",
    ],
)
def test_other_ways_to_write_a_page(page):
    assert told(page) == [("Why?", "Because."), ("How?", "So.")]


@pytest.mark.parametrize(
    ("given", "answer"),
    [
        (
            '<p>Open <strong>Settings</strong>&nbsp;&amp; see <a href="https://example.org/a">this</a>.</p>\n'
            "<ol><li>One</li><li>Two</li></ol><script>alert(1)</script><pre><code>a  &lt; b</code></pre>",
            "Open **Settings** & see [this](https://example.org/a).\n\n1. One\n2. Two\n\n```\na  < b\n```",
        ),
        ("One<br>two", "One  \ntwo"),
        (
            "Type <name> in <b>bold </b>if a < b.\n\n    *kept* `<i>`",
            "Type <name> in **bold** if a < b.\n\n    *kept* `<i>`",
        ),
        (
            '<p>See</p><iframe src="https://example.org/v"></iframe>',
            "See\n\n[https://example.org/v](https://example.org/v)",
        ),
        ("Use <b> for bold, or `<p>a</p>`.", None),
        ("Mail <help@example.org> if 1 < 2 > 0.", None),
    ],
)
def test_html_becomes_markdown_and_text_about_it_stays(given, answer):
    file = json.dumps([{"q": "How?", "a": given}])
    assert told(file) == [("How?", answer or given)]
    assert bool(read(file).notes) == bool(answer)
    assert told(file, keep_html=True) == [("How?", given)]


@pytest.mark.parametrize("error", ["#N/A", "#REF!", "#DIV/0!", "#NAME?", "#BEZUG!", "#¡VALOR!", "#Н/Д", "########"])
def test_a_cell_that_shows_an_error_is_refused_unless_it_is_marked_as_text(error):
    rows = [["Question", "Answer", "Owner"], ["Broken?", error, ""], ["Meant?", f"'{error}", error]]
    for file in (as_csv(rows), workbook(FAQ=rows)):
        assert told(file) == [(2, "refused"), ("Meant?", error)]
        assert f'"Answer" shows the error {error}' in read(file).rows[0].reason


def test_a_cells_link_becomes_markdown():
    def link(sheet):
        for cell in ("A2", "B2", "C2", "B3", "B4"):
            sheet[cell].hyperlink = "https://example.org/a_(b)"

    rows = [["Question", "Answer", "Source"], ["Where?", "See [1]", "Manual"], ["Long?", "One.\n\nTwo."]]
    rows += [["Bare?", "https://example.org/a_(b)"], ["Formula?", '=HYPERLINK("https://example.org","Home")']]
    rows += [["Computed?", '=HYPERLINK(C2,"Home")']]
    book = repacked(
        workbook(link, FAQ=rows),
        "sheet1.xml",
        lambda xml: xml.replace(b"<f>", b"<v>Home</v><f>").replace(b'"><v>H', b'" t="str"><v>H'),
    )
    assert told(book) == [
        ("Where?", r"[See \[1\]](https://example.org/a_%28b%29)"),
        ("Long?", "One.\n\nTwo.\n\n<https://example.org/a_%28b%29>"),
        ("Bare?", "https://example.org/a_(b)"),
        ("Formula?", "[Home](https://example.org)"),
        (6, "refused"),
    ]
    assert entries(book)[0].correct_answer_source == "https://example.org/a_(b)"


def test_hidden_rows_are_skipped_and_a_merged_answer_is_every_rows():
    def arrange(sheet):
        for cells in ("A1:C1", "B3:B6", "C3:C5", "A8:B8"):
            sheet.merge_cells(cells)
        sheet.row_dimensions[3].hidden = sheet.row_dimensions[7].hidden = sheet.column_dimensions["C"].hidden = True

    rows = [
        ["FAQ"],
        ["Question", "Answer", "Tags"],
        ["One?", "All.", "x"],
        ["Two?"],
        ["Three?"],
        [],
        ["Old?", "No."],
        ["Part 2"],
    ]
    book = workbook(arrange, FAQ=rows)
    assert told(book) == [(3, "skipped"), ("Two?", "All."), ("Three?", "All."), (7, "skipped"), (8, "refused")]
    assert "hidden or filtered" in read(book).rows[0].reason
    assert 'The column "Tags" is hidden' in read(book).notes[0]


def test_a_status_is_read_plainly_or_the_way_on_is_named():
    file = "Question,Answer,Status\nA?,1.,Published\nB?,2.,Draft\nC?,3.,Blue\n"
    assert told(file) == [("A?", "1."), (3, "skipped"), (4, "refused")]
    assert '--column "status=ignore"' in read(file).rows[2].reason
    assert len(entries(file, columns={"status": "ignore"})) == 3


def test_any_column_can_be_mapped_and_a_slip_is_named():
    file = "Ask,Say,Answer,Area,Tier\nWhy?,So.,Old.,shop,pro\n"
    (entry,) = entries(file, columns={"ask": "Question", "2": "answer", "Area": "tags", "Tier": "context.plan"})
    assert (entry.correct_answer, entry.tags, entry.context) == ("So.", ["shop"], {"plan": "pro"})
    assert 'no column "Aera"' in refusal(file, columns={"Ask": "question", "Aera": "tags"})
    assert '"colour" is no field' in refusal(file, columns={"Ask": "colour"})
    assert told("Question (required),Answer,Answer (old)\nWhy?,New.,Old.\n") == [("Why?", "New.")]
    assert "--answer-column" in refusal("Question,Answer (EN),Answer (DE)\nWhy?,So.,Darum.\n")


def test_context_and_dates_are_read_or_refused_but_never_guessed():
    header = ["Question", "Answer", "Context", "Valid from", "Valid until"]
    rows = [header, ["A?", "1.", "plan=pro; region = eu", (date(2027, 3, 1), "dd/mm/yyyy"), "2027/03/31"]]
    rows += [
        ["B?", "2.", "Note: a passage"],
        ["C?", "3.", "", "01/02/2027"],
        ["D?", "4.", "", "2027-02-01", "2027-01-01"],
    ]
    first, *refused = read(workbook(FAQ=rows)).rows
    start, end = (datetime(2027, month, 1, tzinfo=UTC).timestamp() for month in (3, 4))
    assert (first.entry.context, first.entry.valid_from, first.entry.valid_until) == (
        {"plan": "pro", "region": "eu"},
        start,
        end,
    )
    assert [row.reason.partition(":")[0] for row in refused] == ["context", "valid_from", "valid_until"]


def test_a_bare_quote_swallows_no_rows():
    unclosed = 'Question\tAnswer\nMotto?\t"Be kind\nSay?\t"Hi" and "bye"\nSize?\tSmall\n'
    assert told(unclosed) == [("Motto?", '"Be kind'), ("Say?", '"Hi" and "bye"'), ("Size?", "Small")]
    for delimiter in "\t,":
        closed = 'Question\tAnswer\nMotto?\t"Be kind\nSize?\t27"\n'.replace("\t", delimiter)
        assert "joins line 2 to line 3" in refusal(closed)
        assert told(closed, quotes=False) == [("Motto?", '"Be kind'), ("Size?", '27"')]
        assert told(closed, quotes=True) == [("Motto?", f"Be kind\nSize?{delimiter}27")]


# Whatever is written in a format reads back as it was.

WORD = st.sampled_from(["pay", "café", "退货", '"', '27"', ",", ";", "|", "'a", "*b*", "c_d", "&", "1.5", "x<y", "?"])
LINE = st.lists(WORD, max_size=4).map(lambda words: " ".join(["So", *words]))
ANSWERS = st.lists(LINE | st.just(""), max_size=3).map(lambda lines: "\n".join(["Well", *lines, "then."]))
FAQS = st.lists(st.tuples(st.integers(1, 3), ANSWERS), min_size=1, max_size=4).map(
    lambda items: [([f"What is {n} in way {w}?" for w in range(ways)], text) for n, (ways, text) in enumerate(items)]
)
WRITERS = {
    "Azure": lambda faq: bare_tsv(
        [AZURE_HEADER] + [azure_row(q, a.replace("\n", r"\n"), n) for n, (qs, a) in enumerate(faq, 1) for q in qs]
    ),
    "TSV": lambda faq: as_csv([["q", "a", "variants"], *([q, a, "\n".join(qs)] for (q, *qs), a in faq)], "\t"),
    "qna": lambda faq: "".join("# ? " + "\n- ".join(qs) + f"\n```markdown\n{a}\n```\n\n" for qs, a in faq),
    "QnABot": lambda faq: qnabot(*({"q": qs, "a": a} for qs, a in faq)),
    "MaxKB": lambda faq: as_csv([["分段内容（必填）", "问题（选填）"], *([a, "\n".join(qs)] for qs, a in faq)]),
    "WeKnora": lambda faq: as_csv(
        [["问题", "相似问题", "机器人回答"], *([q, "##".join(qs), a] for (q, *qs), a in faq)]
    ),
    "CSV": lambda faq: as_csv(
        [["Question", "Variants", "Answer"], *([q, "\n".join(qs), a] for (q, *qs), a in faq)], ";"
    ),
}


@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=40)
@given(FAQS, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_faq_reads_back_from_each_products_file(format, faq, line_end, encoding):
    assert asked(WRITERS[format](faq).replace("\r\n", "\n").replace("\n", line_end).encode(encoding)) == faq


@settings(max_examples=40)
@given(FAQS, st.integers(2, 6), st.booleans())
def test_any_faq_reads_back_from_a_page(faq, level, titled):
    page = "# FAQ\n" * titled + "".join(f"{'#' * level} {wordings[0]}\n{answer}\n\n" for wordings, answer in faq)
    assert told(page) == [(wordings[0], answer) for wordings, answer in faq]


@settings(max_examples=40)
@given(st.lists(LINE, min_size=1, max_size=4))
def test_any_paragraphs_in_html_keep_their_text(paragraphs):
    answer = "".join(f"<p>{html.escape(text)}</p>\n" for text in paragraphs)
    assert told(as_csv([["q", "a"], ["Why?", answer]])) == [("Why?", "\n\n".join(paragraphs).replace("*", r"\*"))]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(1, 3), st.booleans()), min_size=1, max_size=4))
def test_any_merged_and_hidden_rows_read_as_the_sheet_shows_them(groups):
    rows = [(f"Answer {n}.", hidden and not place) for n, (size, hidden) in enumerate(groups) for place in range(size)]

    def arrange(sheet):
        first = 2
        for size, hidden in groups:
            sheet.merge_cells(f"B{first}:B{first + size - 1}")
            sheet.row_dimensions[first].hidden = hidden
            first += size

    book = workbook(arrange, FAQ=[["q", "a"], *([f"Row {n}?", answer] for n, (answer, _) in enumerate(rows, 2))])
    assert told(book) == [(n, "skipped") if hidden else (f"Row {n}?", text) for n, (text, hidden) in enumerate(rows, 2)]
