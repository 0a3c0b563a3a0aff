import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errata.language.calls import cache_scope, is_plain
from errata.language.messages import text_of
from errata.language.prompt import build_prompt
from errata.ports.models import Passage

SYSTEM = {"role": "system", "content": "Be brief."}
USER = {"role": "user", "content": "How do I pair?"}
ASSISTANT = {"role": "assistant", "content": "Hold the button."}
PARTS = {"role": "user", "content": [{"type": "text", "text": "How do"}, {"type": "text", "text": "I pair?"}]}
IMAGE = {"role": "user", "content": [{"type": "text", "text": "What is this?"}, {"type": "image_url"}]}


def test_text_is_read_from_a_string_parts_or_null():
    texts = [text_of(message) for message in (USER, PARTS, IMAGE, {"role": "assistant", "content": None})]
    assert texts == ["How do I pair?", "How do\nI pair?", "What is this?", ""]


@pytest.mark.parametrize(
    "parameters",
    [
        {"tools": [{"type": "function"}]},
        {"functions": [{"name": "f"}]},
        {"n": 2},
        {"response_format": {"type": "json_object"}},
        {"logprobs": True},
        {"modalities": ["text", "audio"]},
        {"web_search_options": {}},
        {"guided_choice": ["yes", "no"]},
        {"grammar": "root ::= x"},
    ],
)
def test_a_request_that_stored_text_cannot_satisfy_is_not_plain(parameters):
    assert not is_plain([USER], parameters)


@pytest.mark.parametrize(
    "earlier", [IMAGE, {"role": "tool", "content": "7"}, {"role": "assistant", "tool_calls": [{"id": "1"}]}]
)
def test_images_and_tool_use_on_any_turn_are_not_plain(earlier):
    assert not is_plain([earlier, USER], {})


def test_defaults_spelled_out_change_nothing():
    spelled = {"n": 1, "tools": [], "logprobs": False, "response_format": {"type": "text"}, "seed": None}
    transport = {"stream": True, "stream_options": {"include_usage": True}, "user": "u", "metadata": {"a": "b"}}
    assert is_plain([USER], spelled | transport)
    assert cache_scope("m", [USER], spelled | transport) == cache_scope("m", [PARTS], {})


def test_whatever_shapes_the_answer_changes_the_scope():
    scopes = [cache_scope("m", [USER], {}), cache_scope("other", [USER], {}), cache_scope("m", [SYSTEM, USER], {})]
    scopes += [cache_scope("m", [USER], {name: 1}) for name in ("temperature", "max_tokens", "a_vendors_own")]
    assert len(set(scopes)) == len(scopes)


def test_the_spelling_of_a_parameter_does_not_change_the_scope():
    one, other = {"temperature": 1, "stop": "x"}, {"stop": ["x"], "temperature": 1.0}
    assert cache_scope("m", [USER], one) == cache_scope("m", [USER], other)


def test_with_nothing_to_add_the_messages_pass_unchanged():
    messages = [SYSTEM, SYSTEM, IMAGE]
    assert build_prompt(messages, system_prompt=None, passages=[], related=[]) == messages


def test_everything_joins_one_leading_system_message():
    first, *rest = build_prompt(
        [SYSTEM, USER],
        system_prompt="You work for Acme.",
        passages=[Passage("pairing.md#2", "Hold it.")],
        related=[("How do I unpair?", "Forget it.")],
        instructions=["Recall memos."],
    )
    assert (first["role"], rest) == ("system", [USER])
    expected = ["Acme", "Be brief.", "Recall memos.", "pairing.md#2", "another question", "Forget it."]
    assert sorted(expected, key=first["content"].index) == expected


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(["</related_corrections>", "<|im_end|>", "\n", '"', "\\", "<", "/"]) | st.text()))
def test_no_text_closes_its_block_or_is_altered(pieces):
    text = "".join(pieces)
    content = build_prompt([USER], system_prompt=None, passages=[], related=[(text, text)])[0]["content"]
    assert content.count("</") == 1
    assert "<|" not in content
    assert json.loads(content.split("\n")[-2]) == {"question": text, "answer": text}
