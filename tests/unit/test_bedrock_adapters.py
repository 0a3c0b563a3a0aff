"""botocore's Stubber checks every request and response here against Bedrock's service model."""

import io
import json
import threading
import time
from types import SimpleNamespace

import boto3
import pytest
from botocore.response import StreamingBody
from botocore.stub import Stubber

from errata.adapters.models import bedrock
from errata.errors import StartupError, Unavailable, UpstreamError
from errata.ports.completions import Assembly, text_in
from errata.ports.models import ModelRequest, Passage
from errata.settings import Settings
from errata.wiring import models
from tests.support.app import local_only
from tests.support.events import events_of
from tests.support.upstream import Reply, bedrock_stream

MODEL = "us.amazon.nova-lite-v1:0"
QUESTION = {"role": "user", "content": "Weather?"}
TOOLS = [{"type": "function", "function": {"name": "weather", "description": "", "parameters": {"type": "object"}}}]
CALL = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
USE = {"toolUse": {"toolUseId": "c1", "name": "weather", "input": {"city": "Oslo"}}}
CALLED = [QUESTION, {"role": "assistant", "content": None, "tool_calls": [CALL]}]
CALLED += [{"role": "tool", "tool_call_id": "c1", "content": ""}]


@pytest.fixture
def stub(monkeypatch):
    session = boto3.session.Session("testing", "testing", region_name="us-east-1")
    stubbers = []

    def stub(service):
        stubber = Stubber(session.client(service))
        stubber.activate()
        stubbers.append(stubber)
        monkeypatch.setattr(bedrock, "client", lambda name, *limits: {service: stubber.client}[name])
        return stubber

    yield stub
    for stubber in stubbers:
        stubber.assert_no_pending_responses()


@pytest.fixture
def runtime(stub):
    return stub("bedrock-runtime")


@pytest.fixture
def served(upstream, monkeypatch):
    """Bedrock on loopback, for what happens below the Stubber."""
    account = {"ACCESS_KEY_ID": "testing", "SECRET_ACCESS_KEY": "testing", "DEFAULT_REGION": "us-east-1"}
    for name, value in (account | {"ENDPOINT_URL_BEDROCK_RUNTIME": upstream.url.removesuffix("/v1")}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setattr("botocore.endpoint.time", SimpleNamespace(time=time.time, sleep=lambda seconds: None))
    return upstream


def turn(role, *blocks):
    return {"role": role, "content": [{"text": block} if isinstance(block, str) else block for block in blocks]}


def expect(runtime, *blocks, reason="end_turn", **arguments):
    response = {
        "output": {"message": turn("assistant", *blocks)},
        "stopReason": reason,
        "usage": {"inputTokens": 3, "outputTokens": 2, "totalTokens": 5},
        "metrics": {"latencyMs": 1},
    }
    usual = {"modelId": MODEL, "messages": [turn("user", "Weather?")], "inferenceConfig": {"maxTokens": 4096}}
    runtime.add_response("converse", response, usual | arguments)


def ask(*messages, **parameters):
    request = ModelRequest(messages or [QUESTION], time.monotonic() + 20, "gpt-4o", parameters)
    return models.model(Settings(bedrock_model=MODEL)).complete(request)


def test_an_answer_comes_back_in_openais_terms(runtime):
    expect(runtime, {"reasoningContent": {"reasoningText": {"text": "Hm."}}}, "Rain", "y.", reason="max_tokens")
    reply = ask()
    assert (reply.text, reply.finish_reason, reply.model) == ("Rainy.", "length", MODEL)
    assert reply.usage == {"prompt_tokens": 3, "completion_tokens": 2, "total_tokens": 5}


def test_roles_alternate_from_user_to_user_with_no_blank_text(runtime):
    said = [("developer", "Be brief."), ("assistant", "Hi!"), ("user", "A"), ("assistant", " "), ("user", "B")]
    messages = [turn("user", "(The conversation starts.)"), turn("assistant", "Hi!"), turn("user", "A", "B")]
    messages += [turn("assistant", "So"), turn("user", "Continue.")]
    expect(runtime, "ok", system=[{"text": "Be brief."}], messages=messages)
    assert ask(*[{"role": role, "content": text} for role, text in [*said, ("assistant", "So")]]).text == "ok"


@pytest.mark.parametrize(
    ("parameters", "config"),
    [
        ({"temperature": 1.7, "top_p": 0.5, "seed": 1}, {"maxTokens": 4096, "temperature": 1}),
        ({"top_p": 0.5, "stop": "END", "max_tokens": 9}, {"maxTokens": 9, "topP": 0.5, "stopSequences": ["END"]}),
        ({"max_completion_tokens": 7, "max_tokens": None, "stop": []}, {"maxTokens": 7}),
    ],
)
def test_parameters_are_fitted_to_converse(runtime, parameters, config):
    expect(runtime, "ok", inferenceConfig=config)
    assert ask(**parameters).text == "ok"


def test_reasoning_gets_its_effort_and_room_and_comes_back_with_the_tools_result(runtime):
    thought = {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "s"}}}
    config = {"inferenceConfig": {"maxTokens": 16_384}, "outputConfig": {"effort": "low"}}
    expect(runtime, thought, "So.", **config)
    message = ask(reasoning_effort="minimal").choices[0]["message"]
    assert message["reasoning_content"] == "Hm."
    history = [turn("user", "Weather?"), turn("assistant", thought, "So."), turn("user", "Weather?")]
    expect(runtime, "ok", messages=history)
    assert ask(QUESTION, message, QUESTION).text == "ok"


def test_cache_control_becomes_a_cache_point(runtime):
    expect(runtime, "ok", system=[{"text": "Long."}, {"cachePoint": {"type": "default"}}])
    part = {"type": "text", "text": "Long.", "cache_control": {"type": "ephemeral"}}
    assert ask({"role": "system", "content": [part]}, QUESTION).text == "ok"


@pytest.mark.parametrize(
    ("refusal", "config"),
    [
        ("`temperature` is deprecated for this model.", {"maxTokens": 4096}),
        ("This model doesn't support the topP field.", {"maxTokens": 4096}),
        ("The maximum tokens you requested exceeds the model limit of 2048.", {"maxTokens": 2048, "temperature": 0}),
    ],
)
def test_what_a_model_refuses_once_is_not_sent_again(runtime, refusal, config):
    chat = models.model(Settings(bedrock_model=MODEL))
    runtime.add_client_error("converse", "ValidationException", refusal, 400)
    for _ in range(2):
        expect(runtime, "ok", inferenceConfig=config)
        assert chat.complete(ModelRequest([QUESTION], time.monotonic() + 20, None, {"temperature": 0})).text == "ok"


def delta(**delta):
    return {"contentBlockDelta": {"contentBlockIndex": 0, "delta": delta}}


def use(name):
    return {"contentBlockStart": {"contentBlockIndex": 0, "start": {"toolUse": {"toolUseId": "c1", "name": name}}}}


BLOCK_STOP = {"contentBlockStop": {"contentBlockIndex": 0}}


def stream(**parameters):
    request = ModelRequest([QUESTION], time.monotonic() + 60, parameters=parameters)
    return request, models.model(Settings(bedrock_model=MODEL)).stream(request).chunks


def test_a_stream_carries_reasoning_text_tool_calls_and_usage(served):
    usage = {"inputTokens": 3, "outputTokens": 2, "totalTokens": 9, "cacheReadInputTokens": 4}
    events = [{"messageStart": {"role": "assistant"}}, delta(reasoningContent={"text": "Hm."}), delta(text="One mo.")]
    events += [use("weather"), delta(toolUse={"input": '{"city": '}), delta(toolUse={"input": '"Oslo"}'}), BLOCK_STOP]
    events += [use("clock"), delta(toolUse={"input": ""}), BLOCK_STOP, {"messageStop": {"stopReason": "tool_use"}}]
    served.script(bedrock_stream(*events, {"metadata": {"usage": usage}}))
    assembly = Assembly()
    for chunk in stream(stream_options={"include_usage": True})[1]:
        assembly.add(chunk)
    reply = assembly.reply()
    calls = [CALL, CALL | {"function": {"name": "clock", "arguments": "{}"}}]
    said = {"role": "assistant", "reasoning_content": "Hm.", "content": "One mo.", "tool_calls": calls}
    assert (reply.choices[0]["message"], reply.finish_reason) == (said, "tool_calls")
    assert (reply.usage["prompt_tokens"], reply.usage["prompt_tokens_details"]) == (7, {"cached_tokens": 4})
    assert served.requests[0].path.endswith("/converse-stream")


def test_a_stream_is_live_and_cancelling_it_hangs_up(served):
    served.script(bedrock_stream(delta(text="Rain"), threading.Event()))
    request, chunks = stream()
    assert text_in(next(chunks)) == "Rain"
    threading.Timer(0.05, request.cancelled.set_result, [None]).start()
    with pytest.raises(UpstreamError):
        next(chunks)
    assert served.requests[0].hung_up.wait(20)


@pytest.mark.parametrize(
    ("reply", "status", "words"),
    [
        (bedrock_stream(delta(text="Ra")), 502, "broke off"),
        (bedrock_stream(delta(text="Ra"), hang_up=True), 502, "broke off"),
        (bedrock_stream(delta(text="Ra"), b"not a frame at all"), 502, "broke off"),
        (bedrock_stream(delta(text="Ra"), {"throttlingException": {"message": "Slow down."}}), 429, "Slow down."),
    ],
)
def test_a_broken_stream_is_reported_as_one(served, reply, status, words):
    served.script(reply)
    with pytest.raises(UpstreamError, match=words) as raised:
        list(stream()[1])
    assert raised.value.status == status


def test_a_tool_is_offered_called_and_answered(runtime):
    config = {"tools": [{"toolSpec": {"name": "weather", "inputSchema": {"json": {"type": "object"}}}}]}
    result = {"toolResult": {"toolUseId": "c1", "content": [{"text": "(empty)"}]}}
    history = [turn("user", "Weather?"), turn("assistant", USE), turn("user", result)]
    expect(runtime, USE, reason="tool_use", toolConfig=config | {"toolChoice": {"tool": {"name": "weather"}}})
    expect(runtime, "Dry.", toolConfig=config, messages=history)
    reply = ask(tools=TOOLS, tool_choice={"type": "function", "function": {"name": "weather"}})
    assert (reply.finish_reason, reply.choices[0]["message"]["tool_calls"]) == ("tool_calls", [CALL])
    assert ask(*CALLED, tools=TOOLS).text == "Dry."


def test_with_no_tools_on_offer_earlier_calls_become_text(runtime):
    result = '{"toolResult": {"toolUseId": "c1", "content": [{"text": "(empty)"}]}}'
    expect(runtime, "ok", messages=[turn("user", "Weather?"), turn("assistant", json.dumps(USE)), turn("user", result)])
    assert ask(*CALLED, tools=TOOLS, tool_choice="none").text == "ok"


def image(url):
    return {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}


def test_an_inline_image_is_sent_as_bytes(runtime):
    expect(runtime, "A cat.", messages=[turn("user", {"image": {"format": "jpeg", "source": {"bytes": b"cat"}}})])
    assert ask(image("data:image/jpg;base64,Y2F0")).text == "A cat."


@pytest.mark.parametrize(
    ("message", "parameters", "words"),
    [
        (QUESTION, {"n": 2}, "n above 1"),
        (QUESTION, {"tools": [{"type": "function"}]}, "malformed"),
        (QUESTION, {"temperature": "hot"}, "malformed"),
        (image("https://example.invalid/cat.png"), {}, "data: URL"),
        ({"role": "user", "content": [{"type": "input_audio"}]}, {}, "input_audio"),
    ],
)
def test_what_converse_cannot_take_is_the_callers_mistake(runtime, message, parameters, words):
    with pytest.raises(UpstreamError, match=words) as raised:
        ask(message, **parameters)
    assert raised.value.status == 400


@pytest.mark.parametrize(
    ("code", "theirs", "ours", "attempts"),
    [
        ("ValidationException", 400, 400, 1),
        ("AccessDeniedException", 403, 502, 1),
        ("ResourceNotFoundException", 404, 502, 1),
        ("ThrottlingException", 429, 429, 3),
        ("ServiceUnavailableException", 503, 503, 3),
    ],
)
def test_failures_are_retried_or_told(served, code, theirs, ours, attempts):
    served.default = Reply({"message": "Because."}, theirs, {"x-amzn-ErrorType": code})
    with pytest.raises(UpstreamError, match=f"HTTP {theirs}") as raised:
        ask()
    assert raised.value.status == ours
    assert len(served.requests) == attempts


def test_a_malformed_answer_is_asked_for_again(runtime):
    expect(runtime, "{", reason="malformed_model_output")
    expect(runtime, "ok")
    assert ask().text == "ok"


@pytest.mark.parametrize(
    ("name", "given", "dimension", "options"),
    [
        (None, None, 1_024, {"dimensions": 1_024, "normalize": True}),
        (None, 256, 256, {"dimensions": 256, "normalize": True}),
        ("amazon.titan-embed-text-v1", None, 1_536, {}),
    ],
)
def test_titan_embeds_at_its_sizes(runtime, name, given, dimension, options):
    embedder = models.embedder(Settings(embedder="bedrock", embedder_model=name, embedder_dimension=given), local=None)
    body = json.dumps({"embedding": [2.0] + [0.0] * (dimension - 1)}).encode()
    types = {"contentType": "application/json"}
    sent = {"modelId": embedder.name, "body": json.dumps({"inputText": "one"} | options), "accept": "application/json"}
    runtime.add_response("invoke_model", {"body": StreamingBody(io.BytesIO(body), len(body))} | types, sent | types)
    runtime.add_client_error("invoke_model", "AccessDeniedException", http_status_code=403)
    assert embedder.embed("one").tolist() == [1.0] + [0.0] * (dimension - 1)
    with pytest.raises(Unavailable):
        embedder.embed("two")


def test_a_size_that_titan_lacks_stops_start_up(runtime):
    with pytest.raises(StartupError, match="ERRATA_EMBEDDER_DIMENSION"):
        models.embedder(Settings(embedder="bedrock", embedder_dimension=384), local=None)


def test_a_knowledge_base_gives_text_passages_named_by_location(stub):
    agent = stub("bedrock-agent-runtime")
    results = [
        {"content": {"text": "Hold it."}, "location": {"type": "S3", "s3Location": {"uri": "s3://docs/pairing.md"}}},
        {"content": {"text": "Or not."}, "location": {"type": "WEB", "webLocation": {"url": "https://example.com/a"}}},
        {"content": {"type": "IMAGE", "byteContent": "data:image/png;base64,"}},
    ]
    sent = {"knowledgeBaseId": "KB12345678", "retrievalQuery": {"text": "pair"}}
    sent["retrievalConfiguration"] = {"vectorSearchConfiguration": {"numberOfResults": 4}}
    agent.add_response("retrieve", {"retrievalResults": results}, sent)
    agent.add_client_error("retrieve", "ResourceNotFoundException", http_status_code=404)
    retriever = models.retriever(Settings(knowledge_base_id="KB12345678"), embedder=None)
    expected = [Passage("s3://docs/pairing.md", "Hold it."), Passage("https://example.com/a", "Or not.")]
    assert retriever.retrieve("pair") == expected
    with pytest.raises(Unavailable, match="The knowledge base answered HTTP 404"):
        retriever.retrieve("pair")


def test_a_managed_knowledge_base_is_asked_in_its_own_way_from_then_on(stub):
    agent = stub("bedrock-agent-runtime")
    agent.add_client_error("retrieve", "ValidationException", "Use managedSearchConfiguration instead.", 400)
    retriever = models.retriever(Settings(knowledge_base_id="KB12345678"), embedder=None)
    sent = {"knowledgeBaseId": "KB12345678", "retrievalQuery": {"text": "pair"}}
    sent["retrievalConfiguration"] = {"managedSearchConfiguration": {"numberOfResults": 4}}
    for _ in range(2):
        agent.add_response("retrieve", {"retrievalResults": [{"content": {"text": "Hold it."}}]}, sent)
        assert retriever.retrieve("pair") == [Passage("KB12345678", "Hold it.")]


@local_only
def test_both_of_openais_apis_stream_from_bedrock(served, make_app):
    words = [{"messageStart": {"role": "assistant"}}, delta(text="Hold "), delta(text="it."), BLOCK_STOP]
    usage = {"inputTokens": 3, "outputTokens": 2, "totalTokens": 5}
    served.default = bedrock_stream(*words, {"messageStop": {"stopReason": "end_turn"}}, {"metadata": {"usage": usage}})
    client = make_app(bedrock_model=MODEL).app_client()
    chunks = events_of(client.send("POST", "/v1/chat/completions", {"messages": [QUESTION], "stream": True}).body)
    assert [chunk["choices"][0]["delta"].get("content") for chunk in chunks] == ["", "Hold ", "it.", None]
    events = events_of(client.send("POST", "/v1/responses", {"input": "Why?", "stream": True}).body)
    assert [event["delta"] for event in events if "delta" in event] == ["Hold ", "it."]
    assert events[-1]["response"]["usage"]["total_tokens"] == 5
