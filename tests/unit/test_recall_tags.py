import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata.memos.tags import parse

words = st.lists(st.text("abcxyzé_,.1", min_size=1, max_size=8), min_size=1, max_size=4).map(" ".join)
openings = st.sampled_from(["<recall>", "<RECALL>", "<recall >", "< recall>", '<recall top="2">'])
closings = st.sampled_from(["</recall>", "</Recall>", "</recall >", "</ recall>"])
fences = st.sampled_from(["```", "````", "~~~"])
MARKUP = ["<recall>", "</recall>", "<recall/>", "<rec", "all>", "</", "<", ">", "recall", "\n", " ", "a", "b c"]
markup = st.lists(st.sampled_from(MARKUP), max_size=25).map("".join)
markup_and_code = st.lists(st.sampled_from([*MARKUP, "`", "\n```\n", "\n~~~\n"]), max_size=25).map("".join)


@given(st.text().filter(lambda text: "rec" not in text.lower()))
def test_a_reply_without_tags_is_untouched(text):
    assert parse(text) == (text, [])


@given(st.lists(st.tuples(words, openings, words, closings), min_size=1, max_size=5), words)
def test_every_tag_is_found_in_order_and_the_text_around_it_stays(tagged, ending):
    text, queries = parse("".join(map("".join, tagged)) + ending)
    assert text == "".join(before for before, *_ in tagged) + ending
    assert queries == list(dict.fromkeys(query for _, _, query, _ in tagged))


@given(words, openings, words, words)
def test_an_unclosed_tag_ends_with_its_line(before, opening, query, after):
    assert parse(f"{before}{opening}{query}\n{after}") == (f"{before}\n{after}", [query])


@given(st.lists(words, min_size=2, max_size=5), words)
def test_nested_tags_are_one_query(levels, after):
    nested = "".join(f"<recall>{level}" for level in levels) + "</recall>" * len(levels)
    assert parse(nested + after) == (after, [" ".join(levels)])


@given(fences, words, words, words)
def test_a_tag_within_code_belongs_to_the_code(fence, code, quoted, query):
    for sample in (f"{fence}xml\n{code}\n<recall>{quoted}</recall>\n{fence}", f"`{code} <recall>{quoted}</recall>`"):
        assert parse(sample) == (sample, [])
        assert parse(f"{sample}\n<recall>{query}</recall>") == (sample, [query])


@given(fences, words, words)
def test_code_that_holds_only_a_tag_is_a_tag(fence, before, query):
    assert parse(f"{before}\n{fence}xml\n<recall>{query}</recall>\n{fence}") == (before, [query])
    assert parse(f"{before} `<recall>{query}</recall>`") == (before, [query])


@given(fences, words, words)
def test_a_fence_that_never_closes_hides_no_tag(fence, code, query):
    assert parse(f"{fence}\n{code}\n<recall>{query}</recall>") == (f"{fence}\n{code}", [query])


@given(words, words, st.data())
def test_a_tag_cut_off_at_any_point_does_not_show(before, query, data):
    tag = f"<recall>{query}</recall>"
    assert parse(before + tag[: data.draw(st.integers(len("<rec"), len(tag)))]).text == before


@given(markup)
def test_no_tag_survives_outside_code(reply):
    text, queries = parse(reply)
    assert not any(re.search(r"</?recall/?>", each) for each in [text, *queries])


@given(markup_and_code)
def test_what_was_cleaned_is_clean(reply):
    text = parse(reply).text
    assert parse(text) == (text, [])


@pytest.mark.parametrize("text", ["<recall-id>7</recall-id>", "<recalled>yes</recalled>", "<rect/> and recall > 0.9"])
def test_what_only_looks_like_a_tag_stays(text):
    assert parse(text) == (text, [])


def test_taking_a_tag_out_does_not_leave_another():
    assert parse("<rec<recall>a</recall>all>b\nDone.") == ("Done.", ["a", "b"])
