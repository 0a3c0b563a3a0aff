import base64
import json
import random

from tests.support.app import DAY, local_only

CORRECT = "/api/feedback/correct"
GOOD = {"original_question": "Q?", "correct_answer": "A."}


def incompressible(seed, length):
    generator = random.Random(seed)
    return "".join(chr(generator.randrange(0x4E00, 0x9FFF)) for _ in range(length))


REFUSED = [
    ("/chat", b'{"question": ', 400, "not valid JSON"),
    ("/chat", b'{"question": "\xff"}', 400, "UTF-8"),
    ("/chat", b"[" * 100_000, 400, "nested"),
    ("/chat", b'{"question": ' + b"[" * 100 + b"]" * 100 + b"}", 400, "nested"),
    ("/chat", b'{"question": ' + b"9" * 5_000 + b"}", 400, "not valid JSON"),
    ("/chat", b'{"question": "Q", "user": NaN}', 422, "user"),
    ("/chat", b" " * 1_048_577, 413, "1048576"),
    ("/chat", [], 422, "object"),
    ("/chat", b"", 422, "question or messages"),
    ("/chat", {"question": 5}, 422, "question"),
    ("/chat", {"question": " \n\t"}, 422, "blank"),
    ("/chat", {"question": "\u200b\u00a0"}, 422, "blank"),
    ("/chat", {"question": "a\ud800"}, 422, "question: is not valid Unicode"),
    ("/chat", {"\ud800": 1}, 422, "Unicode"),
    ("/chat", {"question": "a\0b"}, 422, "NUL"),
    ("/chat", {"question": "Q", "cache": "no"}, 422, "cache"),
    ("/chat", {"messages": []}, 422, "messages"),
    ("/chat", {"messages": [{"role": "wizard", "content": "Q"}]}, 422, "messages.0.role"),
    ("/chat", {"messages": [{"role": "assistant", "content": "A"}]}, 422, "role user"),
    ("/chat", {"messages": [{"role": "user", "content": " "}]}, 422, "blank"),
    ("/chat", {"messages": [{"role": "user", "content": [{"type": "text", "text": " "}]}]}, 422, "blank"),
    ("/lookup", {"messages": "Q"}, 422, "messages"),
    (CORRECT, {"correct_answer": "A."}, 422, "original_question"),
    (CORRECT, {"original_question": "Q?"}, 422, "correct_answer"),
    (CORRECT, GOOD | {"original_question": "q" * 8_001}, 422, "8000"),
    (CORRECT, GOOD | {"correct_answer": "a" * 50_001}, 422, "50000"),
    (CORRECT, GOOD | {"question_variants": [str(n) for n in range(51)]}, 422, "50"),
    (CORRECT, GOOD | {"question_variants": ["ok", " "]}, 422, "question_variants.1"),
    (CORRECT, GOOD | {"question_variants": "one"}, 422, "question_variants"),
    (CORRECT, GOOD | {"question_variant": ["misspelt"]}, 422, "question_variant: no such field"),
    (
        CORRECT,
        GOOD
        | {
            "question_variants": [incompressible(n, 8_000) for n in range(21)],
            "correct_answer": base64.b85encode(random.Random(1).randbytes(40_000)).decode(),
        },
        413,
        "limit",
    ),
    (CORRECT, GOOD | {"answer_id": "unknown"}, 404, "answer_id"),
    ("/api/feedback", {"answer_id": "unknown", "vote": "up"}, 404, "answer_id"),
    ("/api/feedback", {"answer_id": "a#b", "vote": "up"}, 422, "answer_id"),
    ("/api/feedback", {"answer_id": "a", "vote": 1}, 422, "vote"),
    ("/api/feedback", {"answer_id": "a", "vote": "up", "comment": "c" * 2_001}, 422, "2000"),
    ("/cache/entries/unknown/feedback", {"vote": "up"}, 404, "unknown"),
    (f"/cache/entries/{'a' * 3_000}/feedback", {"vote": "up"}, 404, "id"),
    ("/api/answers", {"question": "Q", "answer": ""}, 422, "answer"),
    ("/api/keys", {"space": "a#b", "name": "n"}, 422, "space"),
    ("/api/sources/invalidate", {"source": ""}, 422, "source"),
    ("/nowhere", {}, 404, "route"),
    ("/health", {}, 405, "GET"),
]


def test_bad_input_gets_a_4xx_that_names_the_cause_and_writes_nothing(app):
    for path, body, status, cause in REFUSED:
        response = app.admin.send("POST", path, body)
        assert (response.status, cause in response.message) == (status, True), (path, str(body)[:80], response.body)
        assert response.json["error"].keys() == {"code", "message"}
    assert app.stored() == {}
    assert app.admin.stats()["totals"]["questions"] == 0


def test_blank_text_parts_are_refused_on_the_openai_route_too(app):
    message = {"role": "user", "content": [{"type": "text", "text": " "}]}
    response = app.admin.send("POST", "/v1/chat/completions", {"messages": [message]})
    assert (response.status, "blank" in response.message, app.stored()) == (422, True, {})


def test_the_openai_route_takes_an_image_and_a_tool_s_binary_output_but_has_a_limit_too(model_app, upstream):
    def send(image_bytes):
        image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * image_bytes}}
        output = {"role": "tool", "tool_call_id": "1", "content": "a\0b"}
        messages = [output, {"role": "user", "content": [{"type": "text", "text": "What\0 is this?"}, image]}]
        return model_app.admin.send("POST", "/v1/chat/completions", {"messages": messages})

    assert send(3_000_000).status == 200
    assert "a\0b" in upstream.requests[-1].prompt
    refusal = send(21 * 2**20)
    assert (refusal.status, "20 MB" in refusal.message) == (413, True)


@local_only
def test_a_page_of_long_answers_is_cut_to_what_lambda_can_return_and_none_is_skipped(app):
    ids = {app.admin.correct(f"Question {number}?", "答" * 50_000)["id"] for number in range(25)}
    first = app.admin.send("GET", "/api/corrections", limit=200)
    assert len(json.dumps(first.body.decode())) < 6_000_000
    assert sorted(item["id"] for item in app.admin.items("/api/corrections", limit=200)) == sorted(ids)


def test_bad_query_parameters_are_named(app):
    for name, value in [
        ("limit", 0),
        ("limit", "many"),
        ("status", "odd"),
        ("space", "../x"),
        ("space", ""),
        ("q", "\0"),
    ]:
        response = app.admin.send("GET", "/api/corrections", **{name: value})
        assert (response.status, response.message.startswith(name)) == (422, True), response.body


def test_a_cursor_works_only_unchanged_and_on_its_own_list(app):
    for number in range(2):
        app.admin.correct(f"Q{number}", "A")
    cursor = app.admin.get("/api/corrections", limit=1)["next_cursor"]
    for path, query in [
        ("/api/corrections", {"cursor": "A" + cursor}),
        ("/api/corrections", {"cursor": "é.é"}),
        ("/api/corrections", {"cursor": cursor, "space": "other"}),
        ("/cache/entries", {"cursor": cursor}),
    ]:
        response = app.admin.send("GET", path, **query)
        assert (response.status, response.json["error"]["code"]) == (400, "invalid_cursor")


def test_a_question_past_the_limit_goes_straight_to_the_model(model_app):
    answer = model_app.admin.chat("word " * 1_700)
    model_app.drain()
    assert (answer["source"], answer["cache_entry_id"]) == ("model", None)
    assert model_app.admin.items("/cache/entries") == []
    assert (
        model_app.admin.send("POST", CORRECT, {"answer_id": answer["answer_id"], "correct_answer": "A"}).status == 422
    )


def test_votes_that_make_no_sense_are_refused(model_app):
    app = model_app
    miss, answer = app.admin.lookup("What is a subnet?"), app.admin.chat("What is a subnet?")
    for reply, fields in [(miss, {"vote": "up"}), (answer, {"vote": "down", "reason": "wrong_match"})]:
        assert app.admin.send("POST", "/api/feedback", {"answer_id": reply["answer_id"], **fields}).status == 422
    app.clock.advance(31 * DAY)
    assert (
        "30 days" in app.admin.send("POST", "/api/feedback", {"answer_id": answer["answer_id"], "vote": "up"}).message
    )
