"""The official `openai` client against a running `errata serve`."""

import json

import openai
import pytest

from tests.support.server import Server
from tests.support.upstream import MODEL, USAGE, Upstream, completion, failure, tool_calls

TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}} for name in ("rain", "wind")
]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    upstream = Upstream()
    settings = upstream.settings | {
        "moderation": "open",
        "memos_enabled": False,
        "upstream_api_key": "the-operators-key",
    }
    server = Server(tmp_path_factory.mktemp("openai"), [], settings).start()
    yield server, upstream
    server.stop()
    upstream.stop()


@pytest.fixture
def server(running):
    return running[0]


@pytest.fixture
def upstream(running):
    running[1].requests.clear()
    running[1].replies.clear()
    return running[1]


@pytest.fixture
def space(request):
    return f"space-{request.session.items.index(request.node)}"


@pytest.fixture
def client(server, space):
    key = server.call("POST", "/api/keys", {"space": space})["key"]
    # Strict validation makes the client check every reply against OpenAI's own types.
    with openai.OpenAI(
        base_url=f"{server.url}/v1", api_key=key, max_retries=0, _strict_response_validation=True
    ) as made:
        yield made


def ask(client, question="How do I pair the speaker?", **parameters):
    return client.chat.completions.create(
        **{"model": MODEL, "messages": [{"role": "user", "content": question}]} | parameters
    )


def text_of(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def test_the_configured_model_is_listed(client):
    assert [model.id for model in client.models.list()] == [MODEL]


def test_an_answer_is_paid_for_once(client, server, upstream):
    upstream.script("Hold the button.")
    first = ask(client)
    server.wait_for_index()
    again = ask(client)
    assert [reply.choices[0].message.content for reply in (first, again)] == ["Hold the button."] * 2
    assert [reply.errata["source"] for reply in (first, again)] == ["model", "cache"]
    assert [reply.usage.total_tokens for reply in (first, again)] == [USAGE["total_tokens"], 0]
    assert first.id == f"chatcmpl-{first.errata['answer_id']}"
    assert len(upstream.requests) == 1


def test_a_correction_has_the_same_text_and_badge_streamed_or_not(client, server, upstream):
    text = "Hold  ▶ for 3 s.\n\ndata: [DONE]\r\n\u2028Then wait. "
    body = {"answer_id": ask(client).errata["answer_id"], "correct_answer": text}
    server.call("POST", "/api/feedback/correct", body, client.api_key)
    whole, chunks = ask(client), list(ask(client, stream=True))
    assert whole.choices[0].message.content == text_of(chunks) == text
    assert [part.errata["verified"] for part in (whole, chunks[0], chunks[-1])] == [True] * 3
    assert (chunks[0].choices[0].delta.role, chunks[-1].choices[0].finish_reason) == ("assistant", "stop")


def test_a_stream_ends_with_usage_if_asked_and_its_answer_is_cached(client, server, upstream):
    chunks = list(ask(client, stream=True, stream_options={"include_usage": True}))
    assert (chunks[-1].choices, chunks[-1].usage.total_tokens) == ([], USAGE["total_tokens"])
    assert upstream.requests[0].body["stream_options"] == {"include_usage": True}
    server.wait_for_index()
    assert ask(client).errata["source"] == "cache"


def test_the_stream_is_server_sent_events(server):
    response = server.send(
        "POST", "/v1/chat/completions", {"messages": [{"role": "user", "content": "Hi"}], "stream": True}
    )
    assert response.headers["content-type"].startswith("text/event-stream")
    assert response.data.endswith(b"}\n\ndata: [DONE]\n\n")


def test_parameters_reach_the_model_but_erratas_own_and_the_apps_key_do_not(client, upstream):
    given = {"model": "another", "temperature": 0.3, "stop": ["END"], "seed": 7, "max_tokens": 50, "user": "ann"}
    ask(client, "Why?", **given, extra_body={"top_k": 5, "cache": False, "scope": "faq"})
    sent = upstream.requests[0]
    assert sent.body == given | {"top_k": 5, "messages": [{"role": "user", "content": "Why?"}]}
    assert sent.headers["authorization"] == "Bearer the-operators-key"


def test_the_model_errata_means_the_configured_one(client, upstream):
    assert ask(client, model="errata").model == upstream.requests[0].body["model"] == MODEL


def test_a_tool_is_called_and_its_result_is_sent_back(client, upstream):
    upstream.script(tool_calls(rain={"city": "Oslo"}), "Take a coat.")
    messages = [{"role": "user", "content": "Do I need a coat in Oslo?"}]
    choice = ask(client, messages=messages, tools=TOOLS).choices[0]
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
    messages += [choice.message, {"role": "tool", "tool_call_id": choice.message.tool_calls[0].id, "content": "4 mm"}]
    assert ask(client, messages=messages, tools=TOOLS).choices[0].message.content == "Take a coat."
    assert upstream.requests[1].messages[1] == tool_calls(rain={"city": "Oslo"}).body["choices"][0]["message"]


def test_the_clients_stream_helper_assembles_tool_calls(client, upstream):
    upstream.script(tool_calls(rain={"city": "Oslo"}, wind={"city": "Bodø"}))
    with client.chat.completions.stream(
        model=MODEL, messages=[{"role": "user", "content": "Sail?"}], tools=TOOLS
    ) as stream:
        final = stream.get_final_completion()
    calls = {call.function.name: json.loads(call.function.arguments) for call in final.choices[0].message.tool_calls}
    assert calls == {"rain": {"city": "Oslo"}, "wind": {"city": "Bodø"}}
    assert (final.choices[0].finish_reason, final.errata["source"]) == ("tool_calls", "model")


def test_every_choice_comes_back_streamed_or_not(client, upstream):
    upstream.script(*[completion("One", "Two", finish_reason="length")] * 2)
    choices = [(choice.index, choice.message.content, choice.finish_reason) for choice in ask(client, n=2).choices]
    assert choices == [(0, "One", "length"), (1, "Two", "length")]
    parts = [chunk.choices[0] for chunk in ask(client, n=2, stream=True)]
    assert [(part.index, part.delta.content) for part in parts if part.delta.content] == [(0, "One"), (1, "Two")]


def test_a_refusal_is_passed_on(client, upstream):
    upstream.script(completion(None, refusal="I cannot help with that."))
    message = ask(client).choices[0].message
    assert (message.content, message.refusal) == (None, "I cannot help with that.")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("reply", "raised", "code"),
    [
        (failure(400, code="context_length_exceeded"), openai.BadRequestError, "context_length_exceeded"),
        (failure(401, code="invalid_api_key"), openai.InternalServerError, "upstream_credentials"),
        (failure(429, code="slow_down", retry_after=600), openai.RateLimitError, "slow_down"),
    ],
)
def test_the_upstreams_errors_raise_the_clients_own_exceptions(client, upstream, reply, raised, code, stream):
    upstream.script(reply)
    with pytest.raises(raised) as error:
        ask(client, stream=stream)
    assert (error.value.code, set(error.value.body)) == (code, {"message", "type", "param", "code"})


def test_only_a_wrong_key_of_the_callers_is_an_authentication_error(client, server):
    with pytest.raises(openai.AuthenticationError):
        ask(client.with_options(api_key="wrong"))
    assert server.send("GET", "/v1/models", token=None).status == 401


@pytest.mark.parametrize(
    ("parameters", "field"),
    [
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "user", "content": " "}]}, "blank"),
        ({"messages": [{"role": "robot", "content": "Hi"}]}, "role"),
        ({"messages": [{"role": "user", "content": 7}]}, "content"),
        ({"n": 0}, "n:"),
        ({"model": ""}, "model"),
    ],
)
def test_a_bad_request_names_its_field_and_never_reaches_the_model(client, upstream, parameters, field):
    with pytest.raises(openai.UnprocessableEntityError, match=field):
        ask(client, **parameters)
    assert upstream.requests == []
