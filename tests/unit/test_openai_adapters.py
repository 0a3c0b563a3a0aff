import subprocess
import sys
import time
from email.utils import formatdate
from types import SimpleNamespace

import numpy as np
import pytest

from errata.adapters.models import catalogue
from errata.adapters.models.openai import OpenAIEmbeddings
from errata.adapters.models.openai_server import OpenAIServer
from errata.adapters.models.remote import RemoteEmbedder
from errata.errors import StartupError, Unavailable, UpstreamError
from errata.ports.models import ModelRequest
from errata.settings import Settings
from errata.wiring import models
from tests.support.upstream import MODEL, USAGE, Reply, completion, embedding, failure, silence, tool_calls

KEY = "key-for-the-upstream"
MESSAGES = [{"role": "user", "content": "How do I pair?"}]


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(time=time.time, sleep=taken.append))
    return taken


@pytest.fixture
def settings():
    return {}


@pytest.fixture
def ask(upstream, pauses, settings):
    chat = models.model(Settings(**upstream.settings, **settings, upstream_api_key=KEY))
    return lambda model=None, within=20, **parameters: chat.complete(
        ModelRequest(MESSAGES, time.monotonic() + within, model, parameters)
    )


def error_of(call, **arguments):
    with pytest.raises(UpstreamError) as raised:
        call(**arguments)
    return raised.value


def test_parameters_pass_through_but_for_streaming(upstream, ask):
    upstream.script("Hold the button.")
    reply = ask("other", temperature=0.2, top_k=5, max_completion_tokens=9, stream=True, stream_options={})
    sent = {"model": "other", "messages": MESSAGES, "temperature": 0.2, "top_k": 5, "max_completion_tokens": 9}
    assert upstream.requests[0].body == sent
    assert upstream.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert (reply.text, reply.finish_reason, reply.usage, reply.choices) == ("Hold the button.", "stop", USAGE, ())


def test_no_token_limit_is_added(upstream, ask):
    ask()
    assert upstream.requests[0].body == {"model": MODEL, "messages": MESSAGES}


@pytest.mark.parametrize("settings", [{"max_tokens": 1024}])
def test_the_operators_token_limit_is_renamed_for_a_model_that_asks_so(upstream, ask):
    upstream.script(failure(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."))
    ask()
    ask()
    limits = [{name: value for name, value in sent.body.items() if "max" in name} for sent in upstream.requests]
    assert limits == [{"max_tokens": 1024}] + 2 * [{"max_completion_tokens": 1024}]


def test_tool_calls_and_further_choices_are_kept(upstream, ask):
    upstream.script(tool_calls(weather={"city": "Oslo"}), completion("One", "Two"))
    called, two = ask(), ask(n=2)
    assert (called.text, called.choices[0]["message"]["tool_calls"][0]["id"]) == ("", "call_weather")
    assert (two.text, len(two.choices)) == ("One", 2)


@pytest.mark.parametrize(
    ("path", "called"),
    [("", ""), ("/v1/", ""), ("/v1/chat/completions", ""), ("/v1?api-version=1", "?api-version=1")],
)
def test_the_url_may_be_given_in_the_usual_forms(upstream, path, called):
    chat = models.model(Settings(upstream_url=upstream.url.removesuffix("/v1") + path, model=MODEL))
    chat.complete(ModelRequest(MESSAGES, time.monotonic() + 20))
    assert upstream.requests[0].path == f"/v1/chat/completions{called}"
    assert "authorization" not in upstream.requests[0].headers


def test_azure_gets_its_key_in_its_own_header(upstream, ask):
    ask()
    azure = Settings(upstream_url=upstream.url.replace("/v1", "/openai/v1/"), model=MODEL, upstream_api_key=KEY)
    models.model(azure).complete(ModelRequest(MESSAGES, time.monotonic() + 20))
    assert [sent.headers.get("api-key") for sent in upstream.requests] == [None, KEY]


def test_passing_failures_are_retried_when_the_server_says(upstream, ask, pauses):
    upstream.script(failure(429, retry_after=7), Reply(status=503, headers={"retry-after-ms": "1500"}), "At last.")
    assert ask().text == "At last."
    assert pauses == [7, 1.5]


def test_a_dropped_connection_is_retried(upstream, ask):
    upstream.script(Reply(hang_up=True), "Second time.")
    assert ask().text == "Second time."


@pytest.mark.parametrize("as_date", [False, True])
def test_a_wait_past_the_deadline_is_left_to_the_caller(upstream, ask, pauses, as_date):
    upstream.script(failure(429, retry_after=formatdate(time.time() + 3600, usegmt=True) if as_date else 3600))
    error = error_of(ask)
    assert (error.status, error.retry_after, pauses) == (429, pytest.approx(3600, abs=60), [])


@pytest.mark.parametrize(
    ("reply", "status", "code", "words", "attempts"),
    [
        (failure(400, "Too long.", code="context_length_exceeded"), 400, "context_length_exceeded", "Too long.", 1),
        (failure(401, f"Bad key {KEY[:9]}", code="invalid_api_key"), 502, "upstream_credentials", "Errata's own", 1),
        (failure(400, f"Bad key {KEY}"), 400, "upstream_error", "Bad key [key]", 1),
        (failure(404, "No such model.", code="model_not_found"), 502, "upstream_error", "HTTP 404: No such model.", 1),
        (failure(429, "Pay up.", code="insufficient_quota"), 429, "insufficient_quota", "Pay up.", 1),
        (failure(429), 429, "upstream_rate_limited", "HTTP 429", 3),
        (Reply({"error": "out of memory"}, 500), 502, "upstream_error", "HTTP 500: out of memory", 3),
        (Reply(b"<html>nginx</html>", 503), 503, "upstream_error", "HTTP 503: no details", 3),
        (Reply(status=307, headers={"Location": "/v1/chat/completions"}), 502, "upstream_error", "HTTP 307", 1),
        (Reply({"error": {"message": "Provider down."}}), 502, "upstream_error", "Provider down.", 1),
        (Reply(b"<html>"), 502, "upstream_bad_reply", "not a JSON object", 1),
        (Reply({"choices": []}), 502, "upstream_bad_reply", "not a chat completion", 1),
        (Reply(b" " * 5_000_001), 502, "upstream_bad_reply", "5 MB", 1),
    ],
)
def test_failures_are_told_truthfully(upstream, ask, reply, status, code, words, attempts):
    upstream.default = reply
    error = error_of(ask)
    assert (error.status, error.code, len(upstream.requests)) == (status, code, attempts)
    assert words in error.message
    assert KEY[:9] not in error.message


def test_a_model_that_the_caller_named_is_the_callers_mistake(upstream, ask):
    upstream.script(failure(404))
    error = error_of(ask, model="gpt-0")
    assert (error.status, error.code) == (404, "model_not_found")


def test_a_server_that_is_gone_is_unreachable(upstream, ask):
    upstream.stop()
    error = error_of(ask)
    assert (error.status, error.code) == (502, "upstream_unreachable")
    assert "127.0.0.1" not in error.message


@pytest.mark.parametrize("reply", [silence(), Reply(trickle=True)])
def test_the_deadline_ends_a_reply_that_never_does(upstream, ask, reply):
    upstream.default = reply
    error = error_of(ask, within=0.2)
    assert (error.status, error.code) == (504, "upstream_timeout")


def test_a_key_that_cannot_be_sent_stops_start_up(upstream):
    with pytest.raises(StartupError, match="API key"):
        models.model(Settings(**upstream.settings, upstream_api_key="one\ntwo"))


def test_a_key_is_read_from_its_secret_even_once_rotated(upstream, monkeypatch):
    secrets = {"the-secret": "the old key"}
    monkeypatch.setattr("errata.wiring.aws.read_secret", secrets.get)
    chat = models.model(Settings(**upstream.settings, upstream_api_key_secret="the-secret"))
    secrets["the-secret"] = KEY
    chat.complete(ModelRequest(MESSAGES, time.monotonic() + 20))
    assert upstream.requests[0].headers["authorization"] == f"Bearer {KEY}"


def embedder_of(upstream, dimension):
    return models.embedder(Settings(**upstream.embedder_settings(dimension)), local=None)


@pytest.mark.parametrize("dimension", [3, 1_024, 1_536])
def test_a_text_is_embedded_once_as_a_unit_vector(upstream, dimension):
    embedder = embedder_of(upstream, dimension)
    vector = embedder.embed("How do I pair?")
    assert (vector.shape, vector.dtype, np.linalg.norm(vector)) == ((dimension,), np.float32, pytest.approx(1))
    assert embedder.embed("How do I pair?") is vector
    assert len(upstream.embedding_requests) == 1


def test_a_size_is_asked_for_only_from_a_model_that_gives_more(upstream):
    embedder = embedder_of(upstream, 256)
    upstream.dimension = 1_536
    assert [len(embedder.embed(text)) for text in ("one", "two")] == [256, 256]
    assert [sent.body.get("dimensions") for sent in upstream.embedding_requests] == [None, 256, 256]


def test_a_long_text_is_cut_and_known_to_be(upstream):
    embedder, text = embedder_of(upstream, 8), "長" * 400
    embedder.embed(text)
    assert upstream.embedding_requests[0].body["input"] == text[:333]
    assert (embedder.reads_whole(text), embedder.reads_whole(text[:333])) == (False, True)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (failure(401), "credentials"),
        (embedding([1, 2]), "gives 2 dimensions, but ERRATA_EMBEDDER_DIMENSION is 3"),
        (embedding([0, 0, 0]), "no direction"),
        (embedding([1, float("nan"), 0]), "no vector"),
        (Reply({"data": []}), "no vector"),
    ],
)
def test_a_failed_embedding_is_unavailable_and_not_remembered(upstream, reply, words):
    embedder = embedder_of(upstream, 3)
    upstream.embedding_replies.append(reply)
    with pytest.raises(Unavailable, match=words):
        embedder.embed("one")
    assert len(embedder.embed("one")) == 3


def test_after_a_timeout_the_next_caller_does_not_wait(upstream):
    upstream.default_embedding = silence()
    embedder = RemoteEmbedder("m", 3, OpenAIEmbeddings(OpenAIServer(upstream.url, lambda: None), "m", 3), timeout=0.2)
    for text in ("one", "two"):
        with pytest.raises(Unavailable, match="in time"):
            embedder.embed(text)
    assert "two" not in [sent.body["input"] for sent in upstream.embedding_requests]


def test_the_embedder_is_named_without_loading_it():
    code = "import sys, errata.wiring.models; print({'onnxruntime', 'boto3', 'urllib3'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert models.embedder_identity(Settings()) == (catalogue.GRANITE.name, catalogue.DIMENSION)
