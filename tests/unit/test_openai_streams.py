import json
import threading
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errata.errors import UpstreamError
from errata.ports.completions import Assembly, choices_of, chunks_of, reply_of, text_in
from errata.ports.models import ModelRequest
from errata.settings import Settings
from errata.wiring import models
from tests.support.upstream import (
    DONE,
    USAGE,
    Reply,
    Upstream,
    chunk,
    completion,
    silence,
    streamed,
    tool_calls,
    with_fields,
)

MESSAGES = [{"role": "user", "content": "How do I pair?"}]
STOP = f"data: {json.dumps(chunk(finish_reason='stop'))}\n\n".encode()


@pytest.fixture
def chat(upstream):
    return models.model(Settings(**upstream.settings))


def request(within=20, **parameters):
    return ModelRequest(MESSAGES, time.monotonic() + within, None, parameters)


def assembled(chunks):
    assembly = Assembly()
    for each in chunks:
        assembly.add(each)
    return assembly.reply()


@pytest.mark.parametrize(
    "reply",
    [
        completion("Hold the button.", "Or ask."),
        tool_calls(rain={"city": "Oslo"}, wind={"city": "Bodø"}),
        with_fields(completion("See [1].", annotations=[{"type": "url_citation"}], reasoning="Hm."), citations=["a"]),
    ],
)
def test_a_stream_adds_up_to_the_whole_reply_and_back(upstream, chat, reply):
    upstream.script(reply)
    whole, live = reply_of(reply.body), assembled(chat.stream(request(stream_options={"include_usage": True})).chunks)
    for each in (live, assembled(chunks_of(whole))):
        assert (choices_of(each), each.fields, each.usage) == (choices_of(whole), whole.fields, USAGE)


def test_events_are_read_however_they_are_cut_and_lines_are_ended():
    upstream = Upstream()
    chat, text = models.model(Settings(**upstream.settings)), "Bodø \u2028长 data: [DONE]"
    data = json.dumps(chunk(text), ensure_ascii=False).replace(', "choices"', ',\ndata: "choices"')
    wire = f"\ufeffdata:{data}\n\n: ping\n\nevent: x\nid: 1\ndata:\n\n".encode() + STOP + b"data: [DONE]"

    @settings(max_examples=25)
    @given(st.sampled_from([b"\n", b"\r\n"]), st.integers(1, 60))
    def check(line_end, size):
        sent = wire.replace(b"\n", line_end)
        upstream.script(Reply(events=[sent[at : at + size] for at in range(0, len(sent), size)]))
        assert list(chat.stream(request()).chunks) == [chunk(text), {}, chunk(finish_reason="stop")]

    check()
    upstream.stop()


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (streamed("Hold", finish_reason=None), "upstream_cut_off"),
        (streamed("Hold", hang_up=True), "upstream_cut_off"),
        (streamed("Hold", STOP[:30], finish_reason=None), "upstream_cut_off"),
        (Reply(events=[DONE]), "upstream_cut_off"),
        (streamed("Hold", b"data: {nonsense\n\n"), "upstream_bad_reply"),
        (streamed("Hold", {"choices": "none"}), "upstream_bad_reply"),
        (streamed("Hold", {"error": {"message": "Overloaded.", "code": "overloaded"}}), "overloaded"),
        (streamed("Hold", threading.Event()), "upstream_timeout"),
    ],
)
def test_a_stream_that_does_not_end_well_is_a_failure(upstream, chat, reply, code):
    upstream.script(reply)
    with pytest.raises(UpstreamError) as raised:
        list(chat.stream(request(within=1 if code == "upstream_timeout" else 20)).chunks)
    assert (raised.value.code, len(upstream.requests)) == (code, 1)


def test_the_deadline_bounds_a_streams_silences_and_not_its_length(upstream, chat):
    upstream.script(streamed(*["a", 0.1] * 12))
    assert assembled(chat.stream(request(within=1)).chunks).text == "a" * 12


@pytest.mark.parametrize(
    "reply",
    [
        Reply(json.dumps(completion("Hold").body).encode()),
        streamed("Hold", DONE, finish_reason=None),
        streamed({"choices": [{"index": 0, "content_filter_results": {}}]}, "Hold"),
        streamed("Hold", STOP, DONE, threading.Event()),
    ],
    ids=["not streamed", "no finish_reason", "no delta", "left open"],
)
def test_a_servers_odd_ways_are_no_failure(upstream, chat, reply):
    upstream.script(reply)
    chunks = list(chat.stream(request()).chunks)
    assert ("".join(map(text_in, chunks)), assembled(chunks).finish_reason) == ("Hold", "stop")
    assert any(choice.get("finish_reason") for each in chunks for choice in each["choices"])


def test_closing_a_stream_hangs_up(upstream, chat):
    upstream.script(streamed(threading.Event()))
    chunks = chat.stream(request()).chunks
    next(chunks)
    chunks.close()
    assert upstream.requests[0].hung_up.wait(20)


@pytest.mark.parametrize("reply", [silence(), streamed(threading.Event())], ids=["before headers", "after"])
def test_cancelling_hangs_up_on_a_silent_model_and_nothing_is_tried_again(upstream, chat, reply):
    asked = request()
    upstream.script(lambda _: threading.Timer(0.1, asked.cancelled.set_result, [None]).start() or reply)
    with pytest.raises(UpstreamError):
        list(chat.stream(asked).chunks)
    assert upstream.requests[0].hung_up.wait(20)
    assert len(upstream.requests) == 1


def test_cancelling_a_finished_call_leaves_the_next_one_on_its_connection_alone(upstream, chat):
    first, gate = request(), threading.Event()
    upstream.script("One", streamed(gate, "Two"))
    list(chat.stream(first).chunks)
    chunks = chat.stream(request()).chunks
    first.cancelled.set_result(None)
    gate.set()
    assert assembled(chunks).text == "Two"
    assert upstream.requests[0].port == upstream.requests[1].port
