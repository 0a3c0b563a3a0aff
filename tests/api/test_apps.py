"""What an app meets on /v1/chat/completions and /chat: guidance, modes, pass-through and the cache's controls."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.app import local_only
from tests.support.events import events_of
from tests.support.memos import PROMPT, QUERY, SQL, WORK
from tests.support.server import eventually
from tests.support.upstream import USAGE, Reply, chunk, completion, failure, streamed, with_fields

pytestmark = local_only

CHAT = "/v1/chat/completions"
QUESTION, REWORDED = "How do I pair the speaker with a phone?", "How can I pair the speaker with a phone?"
FIX = "Hold the round button."
ASKED = {"role": "user", "content": QUESTION}
TOOLS = [{"type": "function", "function": {"name": "manual"}}]
CALLED = {"role": "assistant", "content": None, "tool_calls": [{"id": "1", "type": "function", "function": {}}]}
IMAGE = [{"type": "text", "text": QUESTION}, {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}]
TRANSLATE = {"role": "system", "content": "Translate to French."}
CITED = with_fields(
    completion("See [1].", annotations=[{"type": "url_citation", "url_citation": {"url": "https://example.org"}}]),
    {"X-Provider": "north", "X-Request-Id": "req-1", "Set-Cookie": "theirs=1", "X-Errata-Verified": "true"},
    citations=["https://example.org"],
)


def template(passage):
    text = f"Context information is below.\n-----\n{passage}\n-----\nQuery: {QUESTION}\nAnswer: "
    return [{"role": "user", "content": text}]


@pytest.fixture
def client(model_app):
    return model_app.app_client()


@pytest.fixture
def fix_id(model_app):
    model_app.admin.correct(QUESTION, FIX)
    model_app.drain()
    return model_app.admin.lookup(QUESTION)["correction_id"]


def send(client, headers=None, **body):
    response = client.send("POST", CHAT, {"messages": [ASKED]} | body, headers=headers)
    client.app.drain()
    return response


def source(client, headers=None, **body):
    return send(client, headers, **body).headers["x-errata-source"]


GUIDED_UNLESS_TOLD = [{"tools": TOOLS}, {"messages": [TRANSLATE, ASKED]}]
ALWAYS_GUIDED = [
    {"tools": TOOLS, "tool_choice": "required"},
    {"messages": [ASKED, CALLED, {"role": "tool", "tool_call_id": "1", "content": "p. 4"}], "tools": TOOLS},
    {"messages": [{"role": "user", "content": IMAGE}]},
    {"response_format": {"type": "json_object"}},
    {"n": 2},
]


def test_every_kind_of_call_is_guided_and_otherwise_untouched(client, upstream, fix_id):
    for body in [*GUIDED_UNLESS_TOLD, *ALWAYS_GUIDED, {"messages": template("Tap it twice.")}]:
        response = send(client, **body)
        answer, sent = response.json["errata"], upstream.requests[-1]
        assert (answer["source"], answer["verified"], answer["guided_by"]) == ("model", False, [fix_id]), body
        assert response.headers["x-errata-guided-by"] == fix_id
        assert FIX in sent.messages[0]["content"]
        assert sent.messages[1:] == [turn for turn in body.get("messages", [ASKED]) if turn != TRANSLATE]
        assert {name: sent.body[name] for name in body.keys() - {"messages"}}.items() <= body.items()


def test_what_stored_text_cannot_satisfy_is_not_cached(model_app, client):
    assert {source(client, **body) for body in [{"tools": TOOLS}, *ALWAYS_GUIDED]} == {"model"}
    assert model_app.admin.items("/cache/entries") == []


@pytest.mark.parametrize(
    ("reply", "reworded"), [("Qu'est-ce qu'un masque de sous-réseau ?", "model"), ("Label: networking", "cache")]
)
def test_a_translation_is_not_served_for_other_words(model_app, client, upstream, reply, reworded):
    def asking(text):
        return source(client, messages=[TRANSLATE, {"role": "user", "content": text}])

    upstream.script(reply)
    asking("What is a subnet mask?")
    model_app.drain()
    assert [asking("what is a subnet mask"), asking("What's a subnet mask?")] == ["cache", reworded]


def test_under_a_system_prompt_the_judge_says_whether_a_plain_answer_is_wanted(make_judged_app, judge):
    app = make_judged_app()
    app.admin.correct(QUESTION, FIX)
    app.drain()
    client, desk = app.app_client(), {"role": "system", "content": "You are Aria's help desk."}
    judge.reply = "none"
    assert source(client, messages=[TRANSLATE, ASKED]) == "model"
    judge.reply = "1 sure"
    assert source(client, messages=[desk, ASKED]) == "correction"


def test_serve_overrides_what_a_stored_text_can_satisfy(client, fix_id):
    assert [source(client, corrections="serve", **body) for body in GUIDED_UNLESS_TOLD] == ["correction"] * 2
    assert {source(client, corrections="serve", **body) for body in ALWAYS_GUIDED} == {"model"}


def test_guide_never_serves_and_off_does_not_even_guide(client, upstream, fix_id):
    off, guided = (send(client, corrections=mode).json["errata"] for mode in ("off", "guide"))
    assert [(each["source"], each["guided_by"]) for each in (off, guided)] == [("model", []), ("model", [fix_id])]
    assert [FIX in sent.prompt for sent in upstream.requests] == [False, True]


def test_an_answer_made_with_corrections_off_is_cached_apart(client):
    assert [source(client, corrections=mode) for mode in ("off", "auto", "off", "guide")] == 2 * ["model"] + 2 * [
        "cache"
    ]


def test_a_cached_answer_still_says_what_guided_it(model_app, client):
    model_app.admin.correct("How do I turn on roaming?", "Switch it on under Network.")
    model_app.drain()
    asked = [{"role": "user", "content": "How do I turn off roaming?"}]
    first, again = (send(client, messages=asked).json["errata"] for _ in range(2))
    assert (again["source"], again["guided_by"], len(first["guided_by"])) == ("cache", first["guided_by"], 1)


def test_the_context_comes_from_the_key_a_header_and_the_body_and_parts_the_cache(model_app, client):
    for plan in ("free", "pro"):
        model_app.admin.correct("What does it cost?", f"The {plan} price.", context={"plan": plan, "shop": "eu"})
    client.token = model_app.admin.post("/api/keys", {"context": {"plan": "free", "shop": "eu"}})["key"]
    asked, header = [{"role": "user", "content": "What does it cost?"}], "X-Errata-Context"
    ways = [({}, None), ({header: "plan=pro"}, None), ({header: '{"plan": "pro"}'}, None), ({}, {"plan": "pro"})]
    answers = [send(client, headers, messages=asked, context=given).json["errata"]["answer"] for headers, given in ways]
    assert answers == ["The free price.", *3 * ["The pro price."]]
    assert [source(client, context={"plan": plan}) for plan in ("free", "pro", "free")] == ["model", "model", "cache"]


def test_the_body_wins_over_a_header_and_that_over_the_key(model_app, client, fix_id):
    client.token = model_app.admin.post("/api/keys", {"space": "default", "corrections": "guide"})["key"]
    assert model_app.admin.items("/api/keys")[0].keys() >= {"corrections"}
    assert source(client, cache=False) == "model"
    assert source(client, {"X-Errata-Corrections": "auto"}) == "correction"
    assert source(client, {"X-Errata-Corrections": "auto"}, corrections="off") == "model"


def test_question_says_what_a_template_asks(client, upstream, fix_id):
    messages = [{"role": "system", "content": "Answer from the context."}, *template("Tap it twice.")]
    assert source(client, messages=messages, question=QUESTION) == "correction"
    assert source(client, {"X-Errata-Question": quote(QUESTION)}, messages=messages) == "correction"
    assert client.post("/chat", {"messages": messages, "question": QUESTION})["verified"]
    assert upstream.requests == []


def test_an_answer_from_the_apps_passages_is_private_or_else_cached_for_those_passages_only(client):
    asked = [template(passage) for passage in ("Ann's code is blue.", "Bo's code is red.", "Ann's code is blue.")]
    assert [source(client, messages=each, question=QUESTION) for each in asked] == ["model"] * 3
    assert [source(client, messages=each, question=QUESTION, shared=True) for each in asked] == [
        "model",
        "model",
        "cache",
    ]
    assert source(client) == "model"


def test_a_template_never_gets_the_answer_made_from_other_passages(client):
    passages = ["The code is blue.", "The code is blue!", "The code is navy blue.", "The colour code is blue."]
    assert [source(client, messages=template(passage)) for passage in passages] == ["model"] * 4


@pytest.mark.parametrize(
    "headers",
    [
        {"X-Errata-Corrections": "always"},
        {"X-Errata-Cache-Ttl": "soon"},
        {"X-Errata-Question": "%00"},
        {"X-Errata-Share": "1"},
    ],
)
def test_a_bad_header_is_named(client, upstream, headers):
    response = send(client, headers)
    assert (response.status, upstream.requests) == (422, [])
    assert next(iter(headers)).lower() in response.message.lower()


def test_a_providers_header_goes_upstream_and_erratas_own_secrets_do_not(client, upstream):
    secrets = {"Cookie": "errata_visitor=1", "api-key": "k", "X-Copy": client.token, "X-Forwarded-For": "10.0.0.7"}
    send(client, {"anthropic-beta": "new", "X-Errata-Scope": "faq", "X-Stainless-OS": "Linux"} | secrets, cache_ttl=9)
    sent = upstream.requests[0]
    usual = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
    assert {name: sent.headers[name] for name in sent.headers.keys() - usual} == {"anthropic-beta": "new"}
    assert sent.body.keys() == {"model", "messages"}


def test_a_header_that_is_passed_on_makes_the_answer_private_and_one_that_is_not_does_not(client):
    assert [source(client, {"X-Customer": name}) for name in ("ann", "bo", "ann")] == ["model"] * 3
    assert [source(client, {"X-Stainless-OS": "Linux"}) for _ in range(2)] == ["model", "cache"]
    assert [source(client, {"X-Customer": name}, shared=True, scope="faq") for name in "ab"] == ["model", "cache"]


def test_content_parts_keep_their_fields_beside_what_errata_adds(client, upstream, fix_id):
    marked = {"type": "text", "text": "A long prompt.", "cache_control": {"type": "ephemeral"}}
    user = {"role": "user", "content": [marked | {"text": QUESTION}], "name": "ann"}
    send(client, messages=[{"role": "system", "content": [marked], "name": "rules"}, user])
    system, turn = upstream.requests[0].messages
    assert (system["content"][0], system["name"], turn) == (marked, "rules", user)
    assert FIX in system["content"][1]["text"]


@pytest.mark.parametrize("streams", [(False, False), (True, False), (False, True)])
def test_the_providers_fields_and_headers_come_back_on_a_hit_too(client, upstream, streams):
    upstream.script(CITED)
    responses = [send(client, stream=stream) for stream in streams]
    for response, stream in zip(responses, streams, strict=True):
        body = events_of(response.body)[0] if stream else response.json
        message = body["choices"][0]["delta" if stream else "message"]
        assert (body["citations"], message["annotations"][0]["type"]) == (["https://example.org"], "url_citation")
        assert (response.headers["x-provider"], response.headers["x-errata-verified"]) == ("north", "false")
        assert "set-cookie" not in response.headers
    assert [each.headers.get("x-request-id") for each in responses] == ["req-1", None]
    assert len(upstream.requests) == 1


def test_a_hit_repeats_nothing_about_the_first_asker(client, upstream):
    reply = completion("Hold it.", reasoning_content="They write of a phone.")
    echoes = {"user": "ann-7", "debug": {"for": "account ann-7"}, "prompt": QUESTION, "citations": ["a"]}
    upstream.script(with_fields(reply, {"X-Seen": "tenant-9"}, contact="ann.lee@gmail.com", **echoes))
    send(client, {"X-Tenant": "tenant-9"}, user="ann-7", shared=True)
    hit = send(client, messages=[{"role": "user", "content": REWORDED}])
    assert (hit.headers["x-errata-source"], hit.json["citations"]) == ("cache", ["a"])
    assert [text for text in ("ann", "tenant-9", QUESTION, "They") if text in f"{hit.headers}{hit.body}"] == []


@pytest.mark.parametrize("stream", [False, True])
def test_the_upstreams_errors_keep_their_status_body_and_retry_after(model_app, client, upstream, stream):
    odd = Reply({"detail": [{"msg": "no"}], "trace": "t1"}, 418, {"X-Request-Id": "req-1"})
    for reply in (odd, failure(403), failure(404), failure(500, retry_after=3_000), failure(429, retry_after=3_000)):
        upstream.script(reply)
        response = send(client, stream=stream)
        assert (response.status, response.json) == (reply.status, reply.body)
        assert {name: response.headers[name.lower()] for name in reply.headers} == reply.headers


def test_the_completions_id_is_taken_for_an_answer_id(client):
    reply = send(client)
    given, answer_id = reply.json["id"], reply.headers["x-errata-answer-id"]
    assert client.vote({"answer_id": given}, "up") == client.vote({"answer_id": answer_id}, "up")
    assert client.chat(QUESTION, instead_of=given)["source"] == "model"
    client.post("/api/feedback/correct", {"answer_id": given, "correct_answer": FIX})
    assert source(client) == "correction"


def test_cache_ttl_and_cache_control(model_app, client):
    assert [source(client, cache_ttl=100), source(client)] == ["model", "cache"]
    model_app.clock.advance(60)
    assert source(client, {"Cache-Control": "max-age=90"}) == "cache"
    model_app.clock.advance(60)
    assert [source(client, {"Cache-Control": "no-store"}), source(client, cache_ttl=0)] == ["model", "model"]
    assert source(client) == "model"
    model_app.clock.advance(60)
    assert source(client, {"Cache-Control": "max-age=30"}) == "model"
    fresh = send(client, {"Cache-Control": "No-Cache"}).json["errata"]
    again = send(client).json["errata"]
    assert (fresh["source"], again["source"], again["answer"]) == ("model", "cache", fresh["answer"])


def test_embeddings_are_passed_on(client, upstream):
    upstream.embedding_replies.append(Reply({"data": [], "odd": 1}, headers={"X-Provider": "north"}))
    body = {"model": "small", "input": ["a", "b"], "dimensions": 4, "odd": True}
    response = client.send("POST", "/v1/embeddings", body | {"shared": True}, headers={"X-Title": "Shop"})
    assert (response.json, response.headers["x-provider"]) == ({"data": [], "odd": 1}, "north")
    assert (upstream.embedding_requests[0].body, upstream.embedding_requests[0].headers["x-title"]) == (body, "Shop")
    upstream.embedding_replies.append(failure(404))
    assert client.send("POST", "/v1/embeddings", body).json == failure(404).body
    assert client.app.visitor().send("POST", "/v1/embeddings", body).status == 401


def test_chat_streams_its_events_and_a_hit_does_too(model_app, upstream):
    upstream.script("Hold the button.")
    for pieces, origin in ((["Hold ", "the ", "button."], "model"), (["Hold the button."], "cache")):
        response = model_app.visitor().send("POST", "/chat", {"question": QUESTION, "stream": True})
        started, *texts, finished = events_of(response.body)
        assert started == {"type": "started", "answer_id": finished["answer_id"], "source": origin, "verified": False}
        assert texts == [{"type": "text", "text": piece} for piece in pieces]
        assert (finished["type"], finished["answer"]) == ("finished", "Hold the button.")
        model_app.drain()


@pytest.mark.parametrize("path", ["/chat", CHAT])
def test_a_broken_stream_ends_in_an_error_and_is_not_cached(model_app, client, upstream, path):
    for reply in (streamed("Hold", hang_up=True), streamed("Hold", finish_reason=None)):
        upstream.script(reply)
        body = client.send("POST", path, {"messages": [ASKED], "stream": True}).body
        assert (b"Hold" in body, b"[DONE]" in body, events_of(body)[-1]["error"]["code"]) == (
            True,
            False,
            "upstream_cut_off",
        )
        model_app.drain()
    assert source(client) == "model"


def test_a_stream_hides_recall_tags_and_ends_once(client, upstream):
    usage = {"choices": [], "usage": USAGE}
    asking = streamed(chunk(reasoning_content="Hm."), "<rec", "all>pairing</re", "call> Maybe.", usage)
    upstream.script(asking, streamed("Hold ", b": ping\n\n", "it.<recall/>", usage))
    body = send(client, stream=True, stream_options={"include_usage": True}).body
    choices = [choice for each in events_of(body) for choice in each["choices"]]
    assert "".join(choice["delta"].get("content") or "" for choice in choices) == "Hold it."
    assert [choice["finish_reason"] for choice in choices if choice["finish_reason"]] == ["stop"]
    assert [each["usage"]["total_tokens"] for each in events_of(body) if each.get("usage")] == [36]
    assert (b"recall" in body, b"\n: keep-alive" in body, "Hm." in json.dumps(choices)) == (False, True, True)


def test_what_a_broken_stream_said_can_be_corrected_by_its_id(client, upstream):
    upstream.script(streamed("Tap it", hang_up=True))
    answer_id = send(client, stream=True).headers["x-errata-answer-id"]
    assert client.vote({"answer_id": answer_id}, "up")["memo_id"] is None
    client.post("/api/feedback/correct", {"answer_id": answer_id, "correct_answer": FIX})
    assert client.app.admin.items("/api/corrections")[0]["wrong_answer"] == "Tap it"


def test_words_before_a_recall_and_the_answer_after_it_are_one_message(client, upstream):
    upstream.script(streamed("Let me see. ", "<recall>pairing</recall>"), streamed("Hold it."))
    events = events_of(send(client, stream=True).body)
    deltas = [choice["delta"] for each in events for choice in each["choices"]]
    assert "".join(delta.get("content", "") for delta in deltas) == "Let me see. \n\nHold it."
    assert ([delta["role"] for delta in deltas if "role" in delta], events[-1]["errata"]["answer"]) == (
        ["assistant"],
        "Hold it.",
    )


def test_a_shared_call_stops_being_shared_when_it_recalls_a_private_memo(model_app, upstream):
    ann, bo = model_app.visitor("10.0.0.1"), model_app.visitor("10.0.0.2")
    upstream.script(WORK)
    ann.vote(ann.chat(PROMPT, cache=False), "up")
    model_app.drain()
    gate, body = threading.Event(), {"question": "How is revenue summed by region?", "stream": True}
    upstream.script(streamed(gate, f"<recall>{QUERY}</recall>"))
    upstream.default = lambda request: SQL if SQL in request.prompt else "Add it up."
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(ann.send, "POST", "/chat", body)
        eventually(lambda: len(upstream.requests) == 2)
        threading.Timer(0.5, gate.set).start()
        second = bo.send("POST", "/chat", body)
    assert [events_of(each.body)[-1]["answer"] for each in (first.result(), second)] == [SQL, "Add it up."]
    assert b"SELECT" not in second.body


NAMES = ["type", "text", "content", "role", "id", "name", "function", "arguments", "tool_calls", "tools", "tool_choice"]
NAMES += ["output", "call_id", "refusal", "annotations", "reasoning", "response_format", "metadata", "stream_options"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.sampled_from(["", "Hi", "text", "user", "function", "message"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=3),
    max_leaves=6,
)


def test_no_shape_of_a_request_or_a_reply_is_an_internal_error(client, upstream):
    @settings(max_examples=100)
    @given(
        st.sampled_from([CHAT, "/v1/responses"]),
        st.booleans(),
        *3 * [st.dictionaries(st.sampled_from(NAMES), VALUES, max_size=2)],
    )
    def check(path, stream, fields, turn, message):
        reply = Reply(
            {"choices": [{"index": 0, "message": message}]},
            events=[chunk(**message), chunk(finish_reason="stop")] if stream else None,
        )
        turns = [ASKED | turn]
        body = {"messages" if path == CHAT else "input": turns, "stream": stream, "cache": False} | fields
        upstream.reply_to = lambda request: reply
        assert client.send("POST", path, body).status != 500

    check()
