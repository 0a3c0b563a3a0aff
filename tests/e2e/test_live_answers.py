"""Tokens, cancelling and shared calls on a running `errata serve`. The upstream waits at gates, so nothing is timed."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.app import ADMIN_TOKEN
from tests.support.events import events_of, read_until
from tests.support.server import Server, eventually
from tests.support.upstream import Upstream, held, silence, streamed, with_fields

CHAT = "/v1/chat/completions"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    upstream = Upstream()
    server = Server(tmp_path_factory.mktemp("live"), [], upstream.settings).start()
    yield server, upstream
    server.stop()
    upstream.stop()


@pytest.fixture
def upstream(running):
    running[1].requests.clear()
    running[1].replies.clear()
    return running[1]


@pytest.fixture
def post(running, request):
    """Returns at the reply's headers. Each test has a space of its own."""
    server, space = running[0], f"space-{request.session.items.index(request.node)}"

    def post(path=CHAT, question="How do I pair the speaker?", timeout=60, **body):
        asked = {"input": question} if "responses" in path else {"messages": [{"role": "user", "content": question}]}
        options = {"headers": {"Authorization": f"Bearer {ADMIN_TOKEN}"}, "preload_content": False, "timeout": timeout}
        return server.http.request("POST", f"{server.url}{path}?space={space}", json=asked | body, **options)

    return post


@pytest.mark.parametrize("path", ["/chat", CHAT, "/v1/responses"])
def test_a_token_leaves_before_the_next_is_made_and_leaving_cancels_the_model(post, upstream, path):
    gate = threading.Event()
    upstream.default = streamed("First ", gate, "second", threading.Event())
    response = post(path, stream=True)
    read_until(response, "First")
    gate.set()
    read_until(response, "second")
    response.close()
    assert upstream.requests[0].hung_up.wait(30)


@pytest.mark.parametrize("cache", [True, False])
def test_giving_up_on_a_plain_answer_cancels_the_model_too(post, upstream, cache):
    upstream.default = silence()
    with pytest.raises(Exception, match="timed out"):
        post(timeout=1, cache=cache)
    assert eventually(lambda: upstream.requests)[0].hung_up.wait(30)


def test_equal_streams_share_a_call_that_outlives_the_first(post, upstream):
    gate = threading.Event()
    upstream.default = streamed("First ", gate, "second")
    first, *others = [post(stream=True) for _ in range(5)]
    seen = [read_until(response, "First") for response in others]
    first.close()
    gate.set()
    ends = [events_of(begun + response.read())[-1]["errata"] for begun, response in zip(seen, others, strict=True)]
    assert ({end["answer"] for end in ends}, len({end["answer_id"] for end in ends})) == ({"First second"}, 4)
    assert len(upstream.requests) == 1


def at_once(post, upstream, text, bodies):
    """The replies to requests that are all made while the model is silent."""
    gate = threading.Event()
    reply = held(text, gate)
    upstream.default = lambda request: type(reply)(
        with_fields(reply, user=request.body.get("user")).body, wait_for=gate
    )
    with ThreadPoolExecutor(len(bodies)) as threads:
        replies = [threads.submit(lambda body=body: post(**body).json()) for body in bodies]
        eventually(lambda: upstream.requests)
        threading.Timer(0.5, gate.set).start()
        return [reply.result() for reply in replies]


def test_fifty_equal_questions_are_paid_for_once(post, upstream):
    replies = at_once(post, upstream, "Hold it.", [{}] * 50)
    assert {reply["choices"][0]["message"]["content"] for reply in replies} == {"Hold it."}
    assert (len(upstream.requests), sum(reply["usage"]["total_tokens"] for reply in replies)) == (1, 18)


def test_users_who_share_an_answer_learn_nothing_of_each_other(post, upstream):
    names = ["ann", "bob", "cyd"]
    replies = at_once(post, upstream, "Hold it.", [{"user": name, "shared": True} for name in names])
    assert len(upstream.requests) == 1
    assert all(reply.get("user", name) == name for reply, name in zip(replies, names, strict=True))


@pytest.mark.parametrize(
    ("text", "bodies"),
    [
        ("Hold it.", [{"user": "ann"}, {"user": "bo"}, {"user": "ann"}]),
        ("Hold it.", [{"cache": False}] * 2 + [{"scope": "a"}, {"scope": "b"}]),
        ("Ring Ann on +44 7700 900123.", [{"user": name, "shared": True} for name in ("ann", "bo")]),
    ],
    ids=["users", "cache and scope", "personal data"],
)
def test_what_would_not_be_cached_is_not_shared_in_flight(post, upstream, text, bodies):
    at_once(post, upstream, text, bodies)
    assert len(upstream.requests) == len(bodies)
