"""Nothing acknowledged is lost, nothing deleted comes back, and no question fails while the model can answer."""

import pytest

from errata.adapters.aws import index as search_adapter
from errata.adapters.aws import table
from tests.support import aws_faults as faults
from tests.support.aws import LambdaContext, aws_client
from tests.support.aws_faults import ALWAYS
from tests.support.upstream import silence

pytestmark = pytest.mark.parametrize("backend", ["aws"], indirect=True)

QUESTION, PARAPHRASE, ANSWER = "How do I reset my password?", "How can I reset my password?", "Use the reset link."
OTHER, OTHER_PARAPHRASE = "How do I delete my account?", "How can I delete my account?"
WRITES = "PutItem DeleteItem TransactWriteItems"


@pytest.fixture
def app(model_app):
    return model_app


@pytest.fixture
def few_retries(monkeypatch):
    monkeypatch.setattr(table, "_ATTEMPTS", 2)


def by_meaning(app, question=PARAPHRASE):
    found = app.admin.lookup(question)
    return found["answer"] if found["source"] == "correction" else None


def deliver(app, messages):
    return app.indexer(app.aws.event(messages), LambdaContext())["batchItemFailures"]


def test_with_opensearch_cut_off_hash_hits_and_corrections_work_and_the_index_catches_up(app, server):
    app.admin.correct(QUESTION, ANSWER)
    app.drain()
    server.inject("es", faults.hang_up, ALWAYS)

    assert app.admin.correct(OTHER, "Write to support.")["status"] == "live"
    app.drain()
    for question in (QUESTION, OTHER):
        hit = app.admin.chat(question)
        assert (hit["verified"], hit["degraded"]) == (True, [])
    fallback = app.admin.chat(PARAPHRASE, cache=False)
    assert (fallback["source"], fallback["degraded"]) == ("model", ["search"])
    assert app.admin.stats()["index_backlog"] == 1

    server.heal()
    app.drain()
    assert (by_meaning(app), by_meaning(app, OTHER_PARAPHRASE)) == (ANSWER, "Write to support.")
    assert app.admin.stats()["index_backlog"] == 0


def test_an_outage_that_outlasts_every_redelivery_loses_nothing(app, server):
    server.inject("es", faults.crash, ALWAYS)
    app.admin.correct(QUESTION, ANSWER)
    for _ in range(6):
        app.drain()
    assert len(app.aws.receive("DeadLetterQueue")) == 1
    server.heal()
    app.sweep()
    assert by_meaning(app) == ANSWER


def test_a_silent_opensearch_costs_a_question_one_timeout(app, server, monkeypatch):
    monkeypatch.setattr(search_adapter, "SEARCH_SECONDS", 0.5)
    monkeypatch.setattr(search_adapter, "REST_SECONDS", 3600)
    with faults.silence(server, "es"):
        answers = [app.admin.chat(question) for question in (QUESTION, OTHER)]
    assert [(answer["source"], answer["degraded"]) for answer in answers] == [("model", ["search"])] * 2
    # The first question's searches, for corrections and for cached answers, wait together. No other is sent.
    assert [call.operation for call in server.calls].count("_msearch") <= 2


def test_a_wiped_domain_is_refilled_without_what_was_deleted(app):
    app.admin.correct(QUESTION, ANSWER)
    app.admin.delete(f"/api/corrections/{app.admin.correct(OTHER, 'Write to support.')['id']}")
    app.drain()
    app.aws.wipe_index()
    assert app.admin.chat(QUESTION)["verified"]
    assert by_meaning(app) is None
    app.sweep()
    assert (by_meaning(app), by_meaning(app, OTHER_PARAPHRASE)) == (ANSWER, None)
    app.sweep()
    assert app.admin.get("/health")["index"] == "ready"


def test_a_correction_deleted_while_opensearch_was_down_is_not_served_from_its_old_vectors(app, server):
    correction = app.admin.correct(QUESTION, ANSWER)
    app.drain()
    server.inject("_bulk", faults.crash, ALWAYS)
    app.admin.delete(f"/api/corrections/{correction['id']}")
    app.drain()
    assert app.admin.stats()["index_backlog"] == 1
    assert by_meaning(app) is None


def test_a_document_refused_in_a_batch_is_indexed_on_redelivery(app, server):
    app.admin.correct(QUESTION, ANSWER)
    app.admin.correct(OTHER, "Write to support.")
    server.inject("_bulk", faults.refuse_the_last_document)
    assert app.aws.drain(app.indexer) == 1
    assert app.aws.drain(app.indexer) == 0
    assert (by_meaning(app), by_meaning(app, OTHER_PARAPHRASE)) == (ANSWER, "Write to support.")


@pytest.mark.parametrize("fault", [faults.refuse_the_first_message, faults.crash])
def test_the_sweep_repairs_a_failed_send(app, server, fault):
    server.inject("sqs", fault, ALWAYS)
    assert app.admin.correct(QUESTION, ANSWER)["status"] == "live"
    app.drain()
    assert app.admin.lookup(QUESTION)["verified"]
    assert by_meaning(app) is None
    server.heal()
    app.sweep()
    assert by_meaning(app) == ANSWER


def test_messages_repeated_and_out_of_order_leave_the_last_version(app):
    correction = app.admin.correct(QUESTION, "An early answer.", question_variants=[OTHER])
    first = app.aws.receive()
    app.admin.patch(f"/api/corrections/{correction['id']}", {"correct_answer": ANSWER, "question_variants": []})
    second = app.aws.receive()
    for messages in (second, first, first + second):
        assert deliver(app, messages) == []
    assert (by_meaning(app), by_meaning(app, OTHER_PARAPHRASE)) == (ANSWER, None)

    app.admin.delete(f"/api/corrections/{correction['id']}")
    for messages in (app.aws.receive(), first, second):
        assert deliver(app, messages) == []
    assert by_meaning(app) is None
    assert app.admin.stats()["index_backlog"] == 0


@pytest.mark.parametrize("body", ["not JSON", '{"space": 1}', "[" * 5000])
def test_a_poison_message_ends_as_a_dead_letter_and_holds_up_nothing(app, body):
    aws_client("sqs").send_message(QueueUrl=app.settings["queue_url"], MessageBody=body)
    app.admin.correct(QUESTION, ANSWER)
    assert app.aws.drain(app.indexer) == 1
    assert by_meaning(app) == ANSWER
    assert [app.aws.drain(app.indexer) for _ in range(5)] == [1, 1, 1, 1, 0]
    assert [message["Body"] for message in app.aws.receive("DeadLetterQueue")] == [body]


@pytest.mark.parametrize("fault", [faults.throttle, faults.conflict, faults.lose_the_reply])
def test_when_every_other_write_fails_each_change_is_still_made_once(app, server, fault):
    seen = set()

    def first_try(call):
        request = str({name: value for name, value in call.body.items() if name != "ClientRequestToken"})
        return request not in seen and not seen.add(request)

    injected = server.inject(f"{WRITES} UpdateItem", fault, ALWAYS, first_try)
    correction = app.admin.correct(QUESTION, ANSWER)
    app.drain()
    assert app.admin.vote(app.admin.chat(PARAPHRASE), "up")["feedback_score"] == 1
    stored = app.admin.get(f"/api/corrections/{correction['id']}")
    assert (stored["version"], stored["correction_count"], stored["times_reused"]) == (1, 1, 1)
    assert injected.struck >= 5


def test_unprocessed_keys_do_not_turn_a_hit_into_a_miss(app, server):
    app.admin.correct(QUESTION, ANSWER)
    server.inject("BatchGetItem", faults.read_only_one_key, ALWAYS)
    assert app.admin.chat(QUESTION)["answer"] == ANSWER


def test_with_writes_throttled_memory_answers_and_a_correction_is_not_acknowledged(app, server, few_retries):
    app.admin.correct(QUESTION, ANSWER)
    server.inject(f"{WRITES} UpdateItem", faults.throttle, ALWAYS)
    hit = app.admin.chat(QUESTION)
    assert (hit["answer"], sorted(hit["degraded"])) == (ANSWER, ["statistics", "store"])
    refusal = app.admin.send("POST", "/api/feedback/correct", {"original_question": OTHER, "correct_answer": "No."})
    assert (refusal.status, refusal.headers["retry-after"]) == (503, "1")
    assert app.admin.lookup(OTHER)["source"] == "none"


def test_with_the_table_the_queue_and_the_domain_down_the_model_still_answers(app, server, few_retries):
    app.restart(rate_limit_per_minute=60, daily_model_calls=100)
    server.inject("dynamodb sqs es", faults.crash, ALWAYS)
    answer = app.visitor().chat(QUESTION)
    assert answer["source"] == "model"
    assert {"store", "search"} <= set(answer["degraded"])


def test_a_model_that_times_out_is_reported_and_memory_still_answers(app, upstream):
    app.restart(model_deadline=1, model_retries=0)
    app.admin.correct(QUESTION, ANSWER)
    upstream.default = lambda request: silence()
    assert app.admin.send("POST", "/chat", {"question": OTHER}).status == 504
    assert app.admin.chat(QUESTION)["answer"] == ANSWER
    app.drain()
    assert app.admin.items("/cache/entries") == []
