import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata.memos.tag_filter import ChunkFilter, TextFilter
from errata.memos.tags import parse
from tests.support.upstream import chunk

MARKUP = ["<recall>", "</recall>", "<RECALL >", "<recall/>", "<rec", "all>", "</", "<", ">", "\n", " ", "a", "b c"]
sizes = st.integers(1, 12)


def shown(text, size, **options):
    """What leaves before the end, and what at the end."""
    text_filter = TextFilter(**options)
    return "".join(text_filter.feed(text[at : at + size]) for at in range(0, len(text), size)), text_filter.finish()


@given(st.text("ab <>/`~\nré"), sizes)
def test_a_reply_without_tags_is_untouched(text, size):
    assert "".join(shown(text, size)) == text


@given(st.lists(st.sampled_from(MARKUP), max_size=20).map("".join), sizes, st.booleans())
def test_no_tag_shows_however_the_reply_is_cut(text, size, goes_on):
    assert not re.search(r"</?recall ?/?>", "".join(shown(text, size, goes_on=goes_on)), re.IGNORECASE)


@pytest.mark.parametrize("size", [1, 2, 3, 7, 100])
@pytest.mark.parametrize(
    "text",
    [
        "One <recall>secret\nsecret</recall> two, and more",
        "One\n```xml\n<recall>secret</recall>\n```\ntwo, and more",
        "One `<recall>secret</recall>` two, and more",
        "One\n```xml\n<score><recall>0.9</recall></score>\n```\ntwo, and more",
        "If a < b, <rect/> or <recalled> in `code`, and more",
    ],
)
def test_it_shows_what_the_whole_reply_would_and_keeps_nothing_else_waiting(text, size):
    live, last = shown(text, size)
    assert (live.split(), last) == (parse(text).text.split(), "")


@pytest.mark.parametrize("end", ["<rec", "<recall", "<recall>secr", "<recall>secret</rec"])
def test_a_tag_that_is_cut_off_does_not_show(end):
    assert "".join(shown(f"One {end}", 1)) == "One "


def test_what_follows_a_tag_waits_if_another_round_may_replace_it():
    assert shown("One <recall>a</recall> two", 1, goes_on=False) == ("One ", " two")


def test_reasoning_is_filtered_too_and_tool_calls_are_not():
    call = [{"index": 0, "function": {"arguments": "<recall>a</recall>"}}]
    details = [{"type": "reasoning.text", "text": "x <recall>a</recall> <"}]
    chunk_filter = ChunkFilter(goes_on=True)
    sent = [chunk(reasoning="Hm <rec"), chunk(reasoning="all>a</recall>."), chunk(reasoning_details=details)]
    passed = [each for one in [*sent, chunk("So", "stop", tool_calls=call)] for each in chunk_filter.feed(one)]
    assert [each["choices"][0]["delta"] for each in passed] == [
        {"reasoning": "Hm "},
        {"reasoning": "."},
        {"reasoning_details": [{"type": "reasoning.text", "text": "x "}]},
        {"reasoning_details": [{"type": "reasoning.text", "text": " <"}]},
        {"content": "So", "tool_calls": call},
    ]
    assert [each["choices"][0]["finish_reason"] for each in [passed[-1], *chunk_filter.ending]] == [None, "stop"]
