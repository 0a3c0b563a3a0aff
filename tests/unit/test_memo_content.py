import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata.memos.content import as_written, example_of, extract, fingerprint, shown
from errata.memos.parts import names_in, stretches_of, terms_of
from errata.memos.search import Candidate, rank
from errata.records.memos import Element, Memo
from errata.workflows.phrases import phrases_in

DAY = 86_400
texts = st.lists(st.text("abc*=(<1", min_size=1, max_size=6), min_size=1, max_size=5).map(" ".join)
works = st.lists(st.builds(Element, kind=st.sampled_from(["reasoning", "sql", "chart", "python"]), text=texts))
HOSTILE = ["</memo>", "</MEMO >", "< /memo", "<memo>", "</prompt>", "<recall>", "<|im_end|>", "<", "/", "memo>", "\n"]
hostile = st.lists(st.sampled_from(HOSTILE), min_size=1).map("".join)


def memo_of(elements, prompt="Revenue by region", created_at=0):
    fixed = {"space": "default", "id": "1", "life": "1", "origin": "model", "created_by": "admin"}
    return Memo(prompt=prompt, elements=elements, created_at=created_at, **fixed)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Hi.<REASONING>Why</REASONING><sql>a < b</sql>It is 7.", [("reasoning", "Why"), ("sql", "a < b")]),
        ("<sql>\n```sql\nSELECT 1\n```\n</sql>", [("sql", "SELECT 1")]),
        ("<python>\n  if a:\n      b()\n</python><output>7</output>", [("python", "if a:\n    b()")]),
        ("<python>print('<error>x</error>')</python>", [("python", "print('<error>x</error>')")]),
        ("<reasoning>So<dataframe>7</dataframe>.</reasoning>", [("reasoning", "So.")]),
        ("<dataframe>7, 8\n<sql>SELECT 1</sql>", [("sql", "SELECT 1")]),
        ("<dataframe><sql>SELECT 1</sql></dataframe>Done.", [("text", "Done.")]),
        (
            "Count them:\n| n |\n```PostgreSQL\nSELECT 1\n```\nThere are 7.\n```output\n7\n```\n~~~py\nplot()\n~~~",
            [("reasoning", "Count them:"), ("sql", "SELECT 1"), ("python", "plot()")],
        ),
        ("<reasoning>Why</reasoning>So:\r\n```vega-lite\r\n{}\r\n```\r\n", [("reasoning", "Why"), ("chart", "{}")]),
        ('<dataframe rows="2"/>', []),
    ],
)
def test_the_work_is_kept_and_its_results_are_not(answer, expected):
    assert [(each.kind, each.text) for each in extract(answer)] == expected


@pytest.mark.parametrize(
    "answer",
    [
        "Hold the button.\n\n| Light | Meaning |\n|---|---|",
        "Run:\n```sh\nls -l\n```\nThen look.",
        "Put the query in an <sql> tag, and rows in `<dataframe>`.",
        "```html\n<output>7</output><sql>x</sql>\n```",
    ],
)
def test_a_plain_answer_is_kept_as_it_is(answer):
    assert extract(answer) == [Element(kind="text", text=answer)]


def test_a_chart_keeps_its_attributes():
    assert '<chart type="bar" x="region">' in shown(memo_of(extract('<chart type="bar" x="region" />'))).content


def test_spacing_and_markup_make_no_other_memo():
    assert fingerprint(extract("<sql>SELECT\n  1</sql>")) == fingerprint(extract("```sql\nSELECT 1\n```"))
    assert fingerprint(extract("<sql>SELECT 1</sql>")) != fingerprint(extract("<sql>SELECT 2</sql>"))


@given(works.filter(bool))
def test_content_read_back_is_the_same_memo(elements):
    assert as_written(shown(memo_of(elements)).content) == elements


@given(works.filter(bool), st.sampled_from(["<dataframe>SECRET</dataframe>", "\n```output\nSECRET\n```\n"]))
def test_results_between_the_elements_are_left_out(elements, result):
    assert extract(result.join(f"<{each.kind}>{each.text}</{each.kind}>" for each in elements) + result) == elements


@given(hostile, hostile, hostile)
def test_no_text_closes_its_own_block(prompt, text, attributes):
    block = example_of(memo_of([Element(kind="sql", text=text, attributes=attributes)], prompt))
    found = re.findall(r"<\s*(/?\s*(?:memo|prompt|recall)\b|\|)", block, re.IGNORECASE)
    assert found == ["memo", "prompt", "/prompt", "/memo"]


@given(st.integers(1, 3_000), st.sampled_from([" ", ""]))
def test_the_stretches_of_a_long_memo_leave_nothing_out(count, gap):
    sql = gap.join(f"c{number}" for number in range(count))
    code = [stretch.code for stretch in stretches_of(memo_of([Element(kind="sql", text=sql)])).values()]
    assert "".join(code) == sql
    assert max(map(len, code)) <= 800


def test_a_name_is_found_whole_and_by_its_parts_however_it_is_spelt():
    assert terms_of("SELECT o.unit_prices FROM Orders o ORDER BY 1") == [*terms_of("unitPrice"), *terms_of("order")]
    assert set(terms_of("unit price")) < set(terms_of("UNIT_PRICE"))
    assert names_in("the unit_price of orders") == set(terms_of("unitprice"))
    assert set(terms_of("売上")) < set(terms_of("地域別の売上"))


def test_age_decides_between_near_equals_only_and_keeps_no_memo_out():
    def candidate(cosine, day):
        return Candidate(memo_of([Element(kind="text", text="A.")], created_at=day * DAY), {"opening": cosine})

    candidates = [candidate(0.701, 0), candidate(0.7, 300), candidate(0.8, 1), candidate(0.501, 2), candidate(0.4, 299)]
    ranked = rank("turnover", candidates, 0.4, 300 * DAY)
    assert [each.memo.created_at / DAY for each in ranked] == [1, 300, 0, 2]


def test_phrases_are_read_from_a_chatty_reply():
    reply = '<think>\nHmm.\n</think>Sure, here they are:\n```text\n1. "AOV trend"\n- 30 day  churn\n\n* AOV trend\n```'
    assert phrases_in(reply) == ["AOV trend", "30 day churn"]
    assert phrases_in("<think>cut off before it ends") == []


@given(st.lists(st.text() | st.sampled_from(["- ", "1. ", "```", "<think>", "</think>", "x" * 201])).map("\n".join))
def test_whatever_a_model_replies_the_phrases_are_few_short_and_distinct(reply):
    phrases = phrases_in(reply)
    assert len(set(phrases)) == len(phrases) <= 12
    assert all(0 < len(phrase) <= 200 and phrase == phrase.strip() and "\n" not in phrase for phrase in phrases)
