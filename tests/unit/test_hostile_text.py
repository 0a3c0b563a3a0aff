"""Texts of the largest size that once took a pattern or a loop quadratic time, up to a minute each."""

import pytest

from errata.language.eligibility import why_not_cacheable
from errata.language.normalise import normalise, unicode_form
from errata.limits import ANSWER_CHARS
from errata.memos.content import extract
from errata.memos.tags import parse


def filled(unit):
    return unit * (ANSWER_CHARS // len(unit))


def test_a_long_run_of_tildes_is_no_fence():
    assert parse("~" * 49_990 + "`<rec").text == "~" * 49_990 + "`"


@pytest.mark.parametrize("reply", [filled("<rec"), "<rec" * 6_000 + "<recall/>" + "all/>" * 6_000], ids=len)
def test_tags_nested_beyond_reason_are_made_harmless(reply):
    text = parse(reply).text
    assert "<" not in text
    assert parse(text) == (text, [])


def test_many_tags_among_much_code_are_all_taken_out():
    assert parse(filled("`a`<recall/>")).text == "`a`" * (ANSWER_CHARS // 12)


def test_many_unclosed_results_are_all_left_behind():
    assert [element.text for element in extract("<sql>SELECT 1</sql>" + filled("<dataframe>"))] == ["SELECT 1"]


@pytest.mark.parametrize("answer", ["your order " + filled("1"), "a" + filled("\u0301\u0323")], ids=len)
def test_a_long_run_of_digits_or_accents_is_nobodys_record(answer):
    assert why_not_cacheable("How are orders numbered?", answer) is None


def test_a_long_run_of_accents_is_normalised_once_and_for_all():
    text = unicode_form("NFC", "a" + filled("\u0301\u0323"))
    assert text.startswith("ạ")
    assert normalise(normalise(text)) == normalise(text)
