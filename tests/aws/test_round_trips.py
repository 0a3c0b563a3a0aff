"""How many calls to AWS a hit makes, and how many of them in sequence."""

import threading

import pytest

from errata.recent import FRESH_SECONDS
from tests.support.aws_faults import ALWAYS

pytestmark = pytest.mark.parametrize("backend", ["aws"], indirect=True)
QUESTION, VARIANT, CACHED = "How do I reset my password?", "I forgot my password", "What is a vector index?"
# The calls that go out together. The first round also checks the key or the rate limit, and marks the asker as seen.
ROUNDS = {
    QUESTION: ("correction", "exact", [3, 3]),
    VARIANT: ("correction", "exact", [3, 1, 3]),
    "How can I reset my password?": ("correction", "semantic", [3, 3, 1, 3]),
    CACHED: ("cache", "exact", [3, 2, 1, 3]),
    "What's a vector index?": ("cache", "semantic", [3, 3, 2, 3]),
}


def in_rounds(app, sizes, request):
    """Answers no call until its round is full, so a request that needs more rounds gets stuck."""
    barriers = [threading.Barrier(size, timeout=10) for size in sizes]
    places = iter([barrier for barrier in barriers for _ in range(barrier.parties)])

    def hold(call, forward):
        if barrier := next(places, None):
            barrier.wait()
        return forward()

    held = app.aws.server.inject("*", hold, ALWAYS)
    reply = request()
    app.aws.server.heal()
    assert held.struck == sum(sizes)
    return reply


@pytest.mark.parametrize("who", ["visitor", "app_client"])
def test_each_kind_of_hit_takes_its_rounds_of_calls(make_app, upstream, who):
    app = make_app(rate_limit_per_minute=60, **upstream.settings)
    app.admin.correct(QUESTION, "Use the reset link.", question_variants=[VARIANT])
    client = getattr(app, who)()
    client.chat(CACHED)
    app.drain()
    for question, (source, kind, sizes) in ROUNDS.items():
        client.chat(question)  # loads the models, which a held call would have to wait for
        app.clock.advance(FRESH_SECONDS + 1)
        reply = in_rounds(app, sizes, lambda question=question: client.chat(question))
        assert (reply["source"], reply["match"]["kind"], reply["degraded"]) == (source, kind, [])


def test_the_openai_route_takes_no_more(make_app):
    app = make_app()
    app.admin.correct(QUESTION, "Use the reset link.", question_variants=[VARIANT])
    client, body = app.app_client(), {"messages": [{"role": "user", "content": VARIANT}]}
    client.post("/v1/chat/completions", body)
    app.clock.advance(FRESH_SECONDS + 1)
    assert in_rounds(app, [3, 1, 3], lambda: client.post("/v1/chat/completions", body))["errata"]["verified"]
