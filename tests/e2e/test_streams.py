"""A route's events leave as they are made: from the laptop's server, and through Lambda's Runtime API."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection, IncompleteRead
from types import SimpleNamespace

import pytest
import uvicorn

from errata.settings import Settings
from errata.wiring import Wiring
from errata_cli.server import asgi
from errata_cli.server.connection import Connection
from errata_cli.server.gateway import http_event
from errata_functions import stream_runtime
from errata_functions.app import Api
from errata_functions.http.routes import EVENT_STREAM, KEEP_ALIVE, Response, Routes
from tests.support.aws_lambda import RuntimeApi
from tests.support.server import eventually

FIRST, LAST = b"data: first\n\n", b"data: last\n\n"
ORIGIN = "https://help.example.com"


class Model:
    """Routes that stand in for a model, which is silent after its first words until told to go on, or cancelled."""

    def __init__(self):
        self.go_on, self.closed, self.made = threading.Event(), threading.Event(), 0
        routes = Routes()
        for path, events in [("/slow", self.slow), ("/broken", self.broken), ("/endless", self.endless)]:
            routes.get(path, "open")(self.route(events))
        routes.get("/hit", "open")(lambda call: Response(200, "text/plain", "hit"))
        self.api = Api(routes).using(Wiring(Settings(allowed_origins=ORIGIN)))

    def route(self, events):
        def stream(call):
            call.left.add_done_callback(lambda _: self.go_on.set())
            try:
                yield from events()
            finally:
                self.closed.set()

        return lambda call: Response(200, EVENT_STREAM, stream(call), {"X-Errata-Source": "model"})

    def slow(self):
        yield FIRST
        yield b""
        self.go_on.wait(60)
        yield LAST

    def broken(self):
        yield FIRST
        raise RuntimeError("a bug")

    def endless(self):
        while True:
            self.made += 1
            yield b"data: " + b"x" * 10_000 + b"\n\n"


@pytest.fixture
def model(monkeypatch):
    for module in (asgi, stream_runtime):
        monkeypatch.setattr(module, "KEEP_ALIVE_SECONDS", 0.2)
    model = Model()
    yield model
    model.go_on.set()


@pytest.fixture
def get(model):
    """Sends a request to the laptop's server."""
    application = asgi.Application(model.api)
    server = uvicorn.Server(uvicorn.Config(application, http=Connection, lifespan="off", ws="none", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as thread, ExitStack() as clients:
        thread.submit(server.run, [listener])

        def get(path):
            client = clients.enter_context(closing(HTTPConnection(*listener.getsockname(), timeout=30)))
            client.request("GET", path, headers={"Origin": ORIGIN, "Connection": "close"})
            return clients.enter_context(client.getresponse())

        yield get
        server.should_exit = True
    application.close()


@pytest.fixture
def invoke(model):
    """Hands an event to the streaming runtime client, and returns the reply as the Runtime API sees it."""
    with closing(RuntimeApi("stream", 900)) as lambda_, ThreadPoolExecutor(1) as thread:
        runs = []

        def run():
            with closing(HTTPConnection(lambda_.url.removeprefix("http://"))) as runtime:
                stream_runtime.answer_next(model.api, runtime)

        def invoke(path, method="GET"):
            runs.append(thread.submit(run))
            lambda_.events.put(http_event(method, path, "", [], b"", "127.0.0.1"))
            return lambda_.replies.get(timeout=30)[1]

        yield invoke
        assert [run.result(30) for run in runs] == [None] * len(runs)


def test_events_and_keep_alives_arrive_while_the_model_is_silent(model, get):
    reply = get("/slow")
    assert reply.headers["Access-Control-Expose-Headers"] == "Retry-After, X-Errata-Source"
    eventually(lambda: FIRST in reply.read1())
    assert reply.read1().startswith(KEEP_ALIVE)
    model.go_on.set()
    assert reply.read().replace(KEEP_ALIVE, b"") == LAST


def test_a_client_that_leaves_cancels_a_silent_model(model, get):
    reply = get("/slow")
    assert not model.closed.is_set()
    reply.close()
    assert model.closed.wait(20)


def test_a_client_that_does_not_read_holds_the_model_back(model, get):
    reply = get("/endless")
    eventually(lambda: (made := model.made) and not model.closed.wait(0.3) and model.made == made)
    assert model.made < 5_000
    reply.close()
    assert model.closed.wait(20)


def test_a_stream_that_breaks_does_not_look_whole(get):
    with pytest.raises(IncompleteRead) as cut:
        get("/broken").read()
    assert FIRST in cut.value.partial


def test_hundreds_of_open_streams_hold_up_no_other_request(model, get):
    replies = [get("/slow") for _ in range(300)]
    assert (get("/hit").read(), model.closed.is_set()) == (b"hit", False)
    model.go_on.set()
    assert {reply.read().replace(KEEP_ALIVE, b"") for reply in replies} == {FIRST + LAST}


def test_lambda_gets_the_status_then_events_and_keep_alives_while_the_model_is_silent(model, invoke):
    reply = invoke("/slow")
    chunks = iter(reply)
    assert (reply.prelude["statusCode"], reply.prelude["headers"]["X-Errata-Source"]) == (200, "model")
    assert FIRST in chunks
    assert next(chunks) == KEEP_ALIVE
    model.go_on.set()
    assert ([chunk for chunk in chunks if chunk != KEEP_ALIVE], reply.trailers) == ([LAST], {})


def test_lambda_is_told_of_a_broken_stream_and_the_next_request_is_answered(invoke):
    reply = invoke("/broken")
    assert FIRST in list(reply)
    assert reply.trailers["Lambda-Runtime-Function-Error-Type"] == "internal_error"
    assert b"hit" in list(invoke("/hit"))
    assert invoke("/nowhere").prelude["statusCode"] == 404


def test_lambda_gets_a_body_even_for_a_preflight(invoke):
    reply = invoke("/hit", "OPTIONS")
    assert (reply.prelude["statusCode"], list(reply)) == (200, [b"\n"])


def test_the_model_is_cancelled_when_lambda_hangs_up(model, invoke):
    invoke("/slow").abandoned = True
    assert model.closed.wait(20)


def test_behind_the_gateway_a_stream_comes_whole_or_says_that_it_took_too_long(model):
    def ask(milliseconds):
        context = SimpleNamespace(get_remaining_time_in_millis=lambda: milliseconds)
        return model.api(http_event("GET", "/slow", "", [], b"", "127.0.0.1"), context)

    late = ask(2_050)
    assert (late["statusCode"], late["headers"]["Content-Type"]) == (504, "application/json")
    assert "StreamUrl" in json.loads(late["body"])["error"]["message"]
    assert ask(29_000)["body"] == (FIRST + LAST).decode()
