"""/v1/responses in front of an upstream that has chat completions only, and of one that has its own."""

import json

import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from tests.support.app import local_only
from tests.support.events import events_of
from tests.support.upstream import MODEL, Reply, chunk, completion, failure, streamed, tool_calls, with_fields

PATH = "/v1/responses"
QUESTION, FIX = "How do I pair the speaker with a phone?", "Hold the round button."
TOOL = {"type": "function", "name": "weather", "parameters": {"type": "object"}, "strict": False}
SEARCH = [{"type": "web_search"}]
EVENT = TypeAdapter(ResponseStreamEvent)


@pytest.fixture
def client(model_app):
    return model_app.app_client()


def create(client, **body):
    """The response, checked against OpenAI's own types."""
    reply = client.send("POST", PATH, {"input": QUESTION} | body)
    assert reply.status == 200, reply.body
    if not body.get("stream"):
        return Response.model_validate(reply.json)
    events = [EVENT.validate_python(event) for event in events_of(reply.body)]
    assert [event.sequence_number for event in events] == list(range(len(events)))
    response = events[-1].response
    assert "".join(event.delta for event in events if event.type.endswith("output_text.delta")) == response.output_text
    assert [event.item for event in events if event.type == "response.output_item.done"] == response.output
    return response


def said(request):
    return [(turn["role"], turn["content"]) for turn in request.messages if turn["role"] != "system"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_conversation_goes_on_by_id_from_a_correction_through_a_tool(model_app, client, upstream, stream):
    model_app.admin.correct(QUESTION, FIX)
    upstream.script(tool_calls(weather={"city": "Oslo"}), "Take a coat.")
    first = create(client, stream=stream)
    assert (first.output_text, first.errata["verified"], first.usage.total_tokens) == (FIX, True, 0)
    second = create(client, input="Will it rain in Oslo?", previous_response_id=first.id, tools=[TOOL], stream=stream)
    (call,) = second.output
    assert (call.name, json.loads(call.arguments), second.usage.input_tokens) == ("weather", {"city": "Oslo"}, 11)
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "4 mm"}
    third = create(client, input=[result], previous_response_id=second.id, tools=[TOOL], stream=stream)
    assert (third.output_text, third.errata["shared"]) == ("Take a coat.", False)
    turns = [("user", QUESTION), ("assistant", FIX), ("user", "Will it rain in Oslo?"), ("assistant", None)]
    assert said(upstream.requests[-1]) == [*turns, ("tool", "4 mm")]
    assert upstream.requests[-1].messages[-2] == tool_calls(weather={"city": "Oslo"}).body["choices"][0]["message"]
    client.vote({"answer_id": third.id}, "up")


@local_only
def test_earlier_output_may_be_sent_back_or_referred_to(client, upstream):
    first = create(client, cache=False)
    (item,) = first.output
    for given in (item.model_dump(exclude_none=True), {"type": "item_reference", "id": item.id}):
        create(
            client, input=[{"role": "user", "content": QUESTION}, given, {"role": "user", "content": "Name a song."}]
        )
        assert upstream.requests[-1].messages[-2] == {"role": "assistant", "content": first.output_text}


@local_only
def test_what_was_not_kept_or_is_anothers_cannot_be_continued(model_app, client):
    long = [{"role": "user", "content": "word " * 90_000}]
    gone = [create(client, store=False), create(client, input=long), create(model_app.app_client("other"))]
    for earlier in [*gone, create(client, user="ann")]:
        response = client.send("POST", PATH, {"input": "And?", "previous_response_id": earlier.id, "user": "bo"})
        assert (response.status, response.json["error"]["code"]) == (400, "previous_response_not_found")


@local_only
def test_parameters_are_translated_and_unknown_ones_pass(client, upstream):
    image = {"type": "input_image", "image_url": "data:image/png;base64,AA==", "detail": "low"}
    content = [{"type": "input_text", "text": "What is it?", "cache_control": {}}, image]
    text = {"format": {"type": "json_schema", "name": "thing", "schema": {}}}
    given = {"max_output_tokens": 50, "reasoning": {"effort": "low"}, "top_k": 5, "include": [], "text": text}
    forced = {"tools": [TOOL], "tool_choice": {"type": "function", "name": "weather"}}
    create(client, instructions="Be brief.", input=[{"role": "user", "content": content}], **given, **forced)
    parts = [
        content[0] | {"type": "text"},
        {"type": "image_url", "image_url": {"url": image["image_url"], "detail": "low"}},
    ]
    assert upstream.requests[0].body == {
        "model": MODEL,
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": parts}],
        "max_tokens": 50,
        "reasoning_effort": "low",
        "top_k": 5,
        "response_format": {"type": "json_schema", "json_schema": {"name": "thing", "schema": {}}},
        "tools": [
            {"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}, "strict": False}}
        ],
        "tool_choice": {"type": "function", "function": {"name": "weather"}},
    }


@local_only
@pytest.mark.parametrize("stream", [False, True])
def test_reasoning_citations_and_unknown_fields_come_back_on_a_hit_too(model_app, client, upstream, stream):
    citation = {"url": "https://example.org", "title": "Manual", "start_index": 0, "end_index": 3}
    more = {
        "annotations": [{"type": "url_citation", "url_citation": citation}],
        "reasoning_content": "Hm.",
        "mood": "calm",
    }
    upstream.script(with_fields(completion("See it.", **more), citations=["a"]))
    for origin in ("model", "cache"):
        response = create(client, stream=stream)
        thought, message = response.output
        assert (response.errata["source"], response.citations, message.mood) == (origin, ["a"], "calm")
        assert (thought.summary[0].text, message.content[0].annotations[0].url) == ("Hm.", citation["url"])
        model_app.drain()


@local_only
def test_a_cut_off_answer_is_incomplete_and_a_broken_one_failed(client, upstream):
    upstream.script(completion("Hold", finish_reason="length"), streamed(chunk("Hold"), hang_up=True))
    response = create(client, stream=True)
    assert (response.status, response.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    *_, error, failed = events_of(client.send("POST", PATH, {"input": QUESTION, "stream": True}).body)
    assert (error["type"], error["code"], failed["response"]["status"]) == ("error", "upstream_cut_off", "failed")


@local_only
@pytest.mark.parametrize(
    "body",
    [
        {},
        {"input": " "},
        {"input": []},
        {"input": [{"type": "function_call_output"}]},
        {"input": [{"role": "user", "content": [7]}]},
        {"input": [{"role": "robot", "content": "Hi"}]},
        {"input": [{"role": "user", "content": 7}]},
        {"input": "Hi", "tools": [7]},
        {"input": "Hi", "text": {"format": {"name": "thing"}}},
        {"input": "Hi", "reasoning": "low"},
        {"input": "Hi", "background": True},
    ],
)
def test_a_bad_request_never_reaches_the_model(client, upstream, body):
    assert (client.send("POST", PATH, body).status, upstream.requests) == (422, [])


def own_response(text, *, stream):
    part = {"type": "output_text", "text": text, "annotations": []}
    output = [{"type": "web_search_call", "id": "ws_1"}, {"type": "message", "id": "msg_1", "content": [part]}]
    response = {"id": "resp_theirs", "status": "completed", "output": output, "odd": 1}
    events = [
        {"type": "response.created", "response": {"id": "resp_theirs"}},
        {"type": "response.web_search_call.searching"},
    ]
    events += [
        {"type": "response.output_text.delta", "delta": text},
        {"type": "response.completed", "response": response},
    ]
    return Reply(events=events) if stream else Reply(response)


@local_only
@pytest.mark.parametrize("stream", [False, True])
def test_hosted_tools_go_to_the_upstreams_own_api_guided(model_app, client, upstream, stream):
    model_app.admin.correct(QUESTION, FIX)
    upstream.has_responses, upstream.default = True, own_response("Found it.", stream=stream)
    reply = client.send(
        "POST", PATH, {"input": QUESTION, "instructions": "Be brief.", "tools": SEARCH, "stream": stream}
    )
    response = events_of(reply.body)[-1]["response"] if stream else reply.json
    assert (response["odd"], response["output"][0]["id"], response["errata"]["answer"]) == (1, "ws_1", "Found it.")
    assert (b"resp_theirs" in reply.body, b"searching" in reply.body) == (False, stream)
    sent = upstream.requests[0]
    assert (sent.path, sent.body["tools"]) == (PATH, SEARCH)
    assert sent.body["instructions"].startswith("Be brief.") and FIX in sent.body["instructions"]
    client.send("POST", PATH, {"input": "Name a song.", "previous_response_id": response["id"], "stream": stream})
    assert (upstream.requests[-1].path, upstream.requests[-1].body["previous_response_id"]) == (PATH, "resp_theirs")


@local_only
def test_a_model_that_is_offered_on_that_api_only_is_asked_there(client, upstream):
    upstream.has_responses = True
    refusal = failure(404, "This model is only supported in v1/responses and not in v1/chat/completions.")
    upstream.script(refusal, own_response("Here.", stream=False))
    assert client.post(PATH, {"input": QUESTION, "model": "pro"})["errata"]["answer"] == "Here."
