"""What `sam build` made, run as Lambda runs it."""

import json
import re
import threading
from itertools import islice

import pytest

from errata_functions.handlers import FUNCTIONS
from tests.support import aws_faults as faults
from tests.support.aws_deployment import Deployment
from tests.support.aws_faults import ALWAYS
from tests.support.aws_lambda import build_dir
from tests.support.aws_template import ROOT, Stack, load
from tests.support.upstream import failure, streamed

LAMBDA_BYTES = 250 * 2**20
QUESTION, PARAPHRASE, ANSWER = "How do I reset my password?", "How can I reset my password?", "Use the reset link."
TASK = "Write a query for total revenue by region"
WORK = "<reasoning>Sum the orders.</reasoning><sql>SELECT region, SUM(revenue) FROM orders GROUP BY region</sql>"


@pytest.fixture
def deploy(aws_backend):
    deployments = []

    def deploy(**parameters):
        deployments.append(Deployment(aws_backend, **parameters))
        return deployments[-1]

    yield deploy
    for deployment in deployments:
        deployment.close()
        assert deployment.refused_calls() == {}


def in_front_of(upstream):
    """A judge's exam would take the scripted replies."""
    return {"UpstreamUrl": upstream.url, "UpstreamModel": "test-model", "Judge": "false"}


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def logs(deployment):
    return "".join(function.log() for function in deployment.functions.values())


def emitted_metrics(deployment):
    records = [json.loads(line) for line in logs(deployment).splitlines() if '"_aws"' in line]
    return {
        (group["Namespace"], metric["Name"], frozenset((name, record[name]) for name in dimensions))
        for record in records
        for group in record["_aws"]["CloudWatchMetrics"]
        for dimensions in group["Dimensions"]
        for metric in group["Metrics"]
    }


@pytest.mark.parametrize("name", [*FUNCTIONS, "stream", "indexer"])
def test_a_function_with_its_layer_fits_lambda(name):
    assert size(build_dir() / f"{name.title()}Function") + size(build_dir() / "CoreLayer") < LAMBDA_BYTES


def test_the_whole_story_of_a_correction_a_cached_answer_and_a_memo(deploy, upstream):
    stack = deploy(**in_front_of(upstream), PublicAccess="true")
    visitor, admin = stack.visitor(), stack.admin
    upstream.script("Call the office.", WORK)

    wrong = visitor.chat(QUESTION)
    proposed = visitor.post("/api/feedback/correct", {"answer_id": wrong["answer_id"], "correct_answer": ANSWER})
    assert (wrong["source"], proposed["status"]) == ("model", "pending")
    admin.post(f"/api/corrections/{proposed['id']}/approve")
    assert visitor.chat(QUESTION.lower())["match"]["kind"] == "exact"
    stack.drain()
    served = visitor.chat(PARAPHRASE)
    assert (served["answer"], served["verified"], served["match"]["kind"]) == (ANSWER, True, "semantic")
    assert served["degraded"] == []

    assert admin.chat(TASK)["source"] == "model"
    stack.drain()
    cached = admin.chat(TASK)
    assert (cached["source"], admin.vote(cached, "up")["feedback_score"]) == ("cache", 1)
    stack.drain()

    upstream.script("<recall>total revenue by region</recall>", "Here it is.")
    assert len(stack.app_client().chat("Write a query for the mean revenue of each region")["memos"]) == 1
    assert "GROUP BY region" in upstream.requests[-1].prompt

    admin.delete(f"/api/corrections/{proposed['id']}")
    admin.post("/api/reindex")
    stack.sweep()
    stack.drain()
    assert not visitor.lookup(PARAPHRASE)["verified"]
    assert admin.stats()["index_backlog"] == 0

    assert set(stack.functions) == {*FUNCTIONS, "indexer"}
    for private in (admin.token, visitor.cookie.partition("=")[2], "my password", "revenue"):
        assert private not in logs(stack)


def test_every_route_reaches_a_function_that_has_it_and_none_crashes(deploy):
    admin = deploy().admin
    for route in (route for function in FUNCTIONS.values() for route in function.routes):
        response = admin.send(route.method, re.sub(r"\{\w+\}", "a" * 32, route.path), {})
        assert response.status < 500, (route.path, response.body)
        assert response.status != 405, route.path
        assert b"No such route" not in response.body, route.path
    assert b"<html" in admin.send("GET", "/").body


def test_the_stream_url_serves_the_pages_a_visitor_and_the_admin(deploy):
    stack = deploy(PublicAccess="true")
    correction = {"original_question": QUESTION, "correct_answer": ANSWER}
    assert stack.stream("POST", "/api/feedback/correct", correction, stack.admin.token).prelude["statusCode"] == 200
    hit = stack.stream("POST", "/chat", {"question": QUESTION})
    assert (json.loads(b"".join(hit))["answer"], len(hit.prelude["cookies"])) == (ANSWER, 1)
    assert stack.stream("GET", "/api/corrections").prelude["statusCode"] == 401
    assert ANSWER.encode() in b"".join(stack.stream("GET", "/api/corrections", token=stack.admin.token))
    assert b"<html" in b"".join(stack.stream("GET", "/"))
    assert "Questions" in {name for _, name, _ in emitted_metrics(stack)}


def test_the_models_first_words_leave_the_stream_url_while_it_still_thinks(deploy, upstream):
    stack = deploy(**in_front_of(upstream))
    asked = {"messages": [{"role": "user", "content": TASK}], "stream": True}
    for path, end in [("/v1/chat/completions", b"data: [DONE]"), ("/chat", b'"type":"finished"')]:
        upstream.script(streamed("Sum ", go_on := threading.Event(), "the orders."))
        reply = stack.stream("POST", path, asked | {"cache": False}, stack.admin.token)
        assert reply.prelude["headers"]["Content-Type"].startswith("text/event-stream")
        chunks = iter(reply)
        assert any(b"Sum" in chunk for chunk in islice(chunks, 6))
        go_on.set()
        rest = b"".join(chunks)
        assert (b"the orders." in rest, end in rest, reply.trailers) == (True, True, {})
    whole = stack.admin.send("POST", "/v1/chat/completions", asked)
    assert whole.body.endswith(b"data: [DONE]\n\n")


def test_bedrock_answers_embeds_and_retrieves_with_the_stacks_permissions(deploy, server):
    stack = deploy(
        BedrockModel="amazon.nova-lite-v1:0",
        KnowledgeBaseId="ABCDE12345",
        Embedder="bedrock",
        EmbedderModel="amazon.titan-embed-text-v2:0",
        EmbedderDimension="256",
        Judge="false",
    )
    passage = {"content": {"text": "Call."}, "location": {"type": "S3", "s3Location": {"uri": "s3://docs/a.md"}}}
    message = {"role": "assistant", "content": [{"text": "Call the office."}]}
    usage = {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}
    replies = {
        "invoke": {"embedding": [1 / 16] * 256},
        "retrieve": {"retrievalResults": [passage | {"score": 0.9}]},
        "converse": {"output": {"message": message}, "stopReason": "end_turn", "usage": usage},
    }
    server.inject("bedrock", lambda call, forward: (200, replies[call.operation]), ALWAYS)

    answer = stack.admin.chat(QUESTION)
    assert (answer["answer"], answer["sources"], answer["degraded"]) == ("Call the office.", ["s3://docs/a.md"], [])
    memo_id = stack.admin.vote(answer, "up")["memo_id"]
    stack.drain()
    assert stack.admin.get(f"/api/memos/{memo_id}")["phrases"] == ["Call the office."]
    stack.admin.correct(QUESTION, ANSWER)
    stack.drain()
    assert stack.admin.chat(PARAPHRASE)["answer"] == ANSWER


def test_an_outage_emits_the_metrics_that_the_alarms_watch(deploy, server, upstream):
    stack = deploy(**in_front_of(upstream))
    upstream.script(failure(400, "No such model.", code="model_not_found"))
    assert stack.admin.send("POST", "/chat", {"question": TASK}).status >= 400
    assert "model_not_found" in logs(stack)
    server.inject("es", faults.hang_up, ALWAYS)
    stack.admin.correct(QUESTION, ANSWER)
    stack.admin.lookup(PARAPHRASE)
    stack.backend.drain(stack.function("indexer"))
    stack.sweep()

    path = "infra/monitoring.yaml"
    monitoring = Stack(dict.fromkeys(load(path)["Parameters"], stack.backend.stack.known["AWS::StackName"]), path)
    alarms = [monitoring.properties(name) for name in monitoring.names("AWS::CloudWatch::Alarm")]
    watched = {
        (alarm["Namespace"], alarm["MetricName"], frozenset((d["Name"], d["Value"]) for d in alarm["Dimensions"]))
        for alarm in alarms
        if not alarm["Namespace"].startswith("AWS/")
    }
    assert watched
    assert watched <= emitted_metrics(stack)


def test_the_sample_events_run(deploy):
    stack = deploy(PublicAccess="true", Moderation="open")
    events = {path.stem: json.loads(path.read_text()) for path in (ROOT / "infra/events").glob("*.json")}

    assert stack.function("corrections")(events["correct"])["statusCode"] == 200
    assert stack.function("indexer")(events["sweep"]) == {}
    assert json.loads(stack.function("chat")(events["chat"])["body"])["verified"]
