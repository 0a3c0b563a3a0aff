"""The client against a scripted server that fails."""

import socket
import threading

import pytest

from errata.client import ApiError, Client, Unreachable
from tests.support.upstream import Reply, failure, silence

MISS = Reply({"answer": None, "source": "none", "verified": False, "answer_id": "1", "added_later": 7})
SAVED = Reply({"id": "1", "status": "live"})


@pytest.fixture
def client(scripted):
    return Client(scripted.url, "key", timeout=10)


def busy(status, retry_after=0):
    return failure(status, "Not now.", code="busy", retry_after=retry_after)


@pytest.mark.parametrize("fault", [busy(429), busy(503), busy(502, "soon"), Reply(hang_up=True)])
def test_a_call_that_may_arrive_twice_is_tried_again(client, scripted, fault):
    scripted.script(fault, MISS)
    assert client.lookup("Why?").added_later == 7
    assert len(scripted.requests) == 2


@pytest.mark.parametrize("fault", [busy(503), busy(504), Reply(hang_up=True)])
def test_a_write_that_may_have_been_carried_out_is_not_sent_again(client, scripted, fault):
    scripted.script(fault, SAVED)
    with pytest.raises(ApiError):
        client.correct("Why?", "Because.")
    assert len(scripted.requests) == 1


def test_a_write_that_was_turned_away_is_sent_again_but_not_for_ever(client, scripted):
    scripted.script(busy(429), SAVED, *[busy(429)] * 4)
    assert client.correct("Why?", "Because.").status == "live"
    with pytest.raises(ApiError, match="Not now"):
        client.correct("Why?", "Because.")
    assert len(scripted.requests) == 2 + 3


def test_a_long_wait_is_left_to_the_caller(client, scripted):
    scripted.script(busy(429, 3_600), MISS)
    with pytest.raises(ApiError) as raised:
        client.lookup("Why?")
    assert (raised.value.status, raised.value.code, raised.value.retry_after) == (429, "busy", 3_600)


def test_silence_is_a_time_out_and_is_not_waited_for_twice(scripted):
    scripted.script(silence(), MISS)
    with pytest.raises(Unreachable) as raised:
        Client(scripted.url, timeout=0.2).lookup("Why?")
    assert raised.value.code == "timeout"


def test_a_server_that_is_not_there_is_unreachable():
    with socket.socket() as closed, pytest.raises(Unreachable, match="errata serve"):
        closed.bind(("127.0.0.1", 0))
        Client(f"http://127.0.0.1:{closed.getsockname()[1]}", retries=0).ask("Why?")


@pytest.mark.parametrize(
    "reply", [Reply(b"<html>\xff"), Reply({"hello": 1}), Reply(b"[]", 404), Reply(b"", 302, {"Location": "/v1/other"})]
)
def test_another_kind_of_server_is_named_as_such_and_no_redirect_is_followed(client, scripted, reply):
    scripted.script(reply, MISS)
    with pytest.raises(ApiError, match="check ERRATA_URL"):
        client.lookup("Why?")


@pytest.mark.parametrize("hang_up", [False, True])
def test_a_stream_without_its_end_is_never_taken_for_a_whole_answer(client, scripted, hang_up):
    events = [b": keep-alive\r\n\r\n", b'data: {"type": "text",\r\ndata: "text": "Hold"}\r\n\r\n', b'data: {"ty']
    scripted.script(Reply(events=events, hang_up=hang_up))
    pieces = []
    with pytest.raises(Unreachable) as raised:
        pieces.extend(client.stream("Why?"))
    assert (pieces, raised.value.code, len(scripted.requests)) == (["Hold"], "interrupted", 1)


def test_a_stream_that_falls_silent_is_a_time_out(scripted):
    scripted.script(Reply(events=[{"type": "text", "text": "Hold"}, threading.Event()]))
    with pytest.raises(Unreachable) as raised:
        list(Client(scripted.url, timeout=0.3).stream("Why?"))
    assert raised.value.code == "timeout"


def test_a_stream_that_was_left_does_not_spoil_the_next_call(client, scripted):
    scripted.script(Reply(events=[{"type": "text", "text": "Hold"}, threading.Event()]), MISS)
    with client.stream("Why?") as stream:
        assert next(iter(stream)) == "Hold"
    assert client.lookup("Why?").source == "none"
