import asyncio
import inspect
import socket

import pytest

from errata.client import Client, Remembered, remember
from tests.support.upstream import Reply, failure, silence

QUESTION = "How do I pair my headphones?"
MISS = Reply({"answer": None, "source": "none", "verified": False, "answer_id": "1"})


@pytest.fixture
def calls():
    return []


@pytest.fixture
def answer(calls):
    def answer(question, language="en"):
        calls.append(question)
        return f"Answer {len(calls)} in {language}."

    return answer


def test_a_correction_takes_the_functions_place(client, admin, answer, calls):
    remembered = remember(client=client)(answer)
    first = remembered(QUESTION)
    admin.correct(None, "Hold both buttons.", answer_id=first.reply.answer_id)
    second = remembered(question=QUESTION)
    assert (first, first.reply.verified) == ("Answer 1 in en.", False)
    assert (second, second.reply.verified, len(calls)) == ("Hold both buttons.", True, 1)
    assert inspect.signature(remembered) == inspect.signature(answer)


def test_answers_are_private_by_default(wait_for_index, client, answer):
    remembered = remember(client=client)(answer)
    first = remembered("order status")
    client.vote(first.reply.answer_id, "up")
    wait_for_index()
    assert remembered("order status") == "Answer 2 in en."
    assert client.recall("order status", user="sam") == []


def test_shared_answers_are_cached_for_that_function_and_those_arguments_only(wait_for_index, client, answer):
    remembered = remember(client=client, shared=True)(answer)
    assert remembered(QUESTION, "fr") == "Answer 1 in fr."
    assert remembered(QUESTION) == "Answer 2 in en."
    wait_for_index()
    assert remembered(QUESTION) == "Answer 2 in en."
    assert remembered(QUESTION, language="de") == "Answer 3 in de."
    assert remember(client=client, shared=True)(lambda text: text.upper())(QUESTION) == QUESTION.upper()


def test_an_async_method_is_given_the_related_corrections(wait_for_index, client, admin):
    class Assistant:
        @remember(client=client, per_call=lambda self, name, question: {"user": name})
        async def reply(self, name, question, related=()):
            return f"{name}: {[correction.answer for correction in related]}"

    admin.correct("How do I enable dark mode?", "Tap the moon.")
    wait_for_index()
    assert asyncio.run(Assistant().reply("Pat", "How do I enable dark mode?")) == "Tap the moon."
    assert asyncio.run(Assistant().reply("Pat", "How do I disable dark mode?")) == "Pat: ['Tap the moon.']"


@pytest.mark.parametrize("result", [None, "", {"text": "Hello"}, "x" * 60_000])
def test_what_cannot_be_recorded_comes_back_untouched(client, result):
    assert remember(client=client)(lambda question: result)(QUESTION) is result


@pytest.mark.parametrize("question", ["", None, "x" * 2_000_000, "caf\udce9"], ids=["blank", "none", "long", "broken"])
def test_what_cannot_be_looked_up_goes_to_the_function(client, answer, calls, question):
    assert remember(client=client)(answer)(question) == "Answer 1 in en."
    assert calls == [question]


def test_the_functions_own_errors_are_its_callers(client):
    with pytest.raises(ZeroDivisionError):
        remember(client=client)(lambda question: 1 / 0)(QUESTION)


def test_a_generator_is_refused():
    with pytest.raises(TypeError, match="whole answer"):
        remember(lambda question: (yield question))


def test_the_function_is_called_as_before_when_errata_is_down(answer, caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        text = remember(client=Client(f"http://127.0.0.1:{closed.getsockname()[1]}"))(answer)(QUESTION)
    assert (text, isinstance(text, Remembered)) == ("Answer 1 in en.", False)
    assert "Cannot reach Errata" in caplog.text


@pytest.mark.parametrize(
    "replies", [[failure(401, code="no")], [Reply(b"<html>")], [Reply(hang_up=True)], [MISS, failure(503, code="no")]]
)
def test_the_function_is_called_once_whatever_fails(scripted, answer, calls, replies):
    scripted.script(*replies)
    assert remember(client=Client(scripted.url))(answer)(QUESTION) == "Answer 1 in en."
    assert (len(calls), len(scripted.requests)) == (1, len(replies))


def test_a_silent_server_is_waited_for_once(scripted, answer):
    scripted.default = silence()
    client = Client(scripted.url)
    remembered = remember(client=client, timeout=0.5)(answer)
    assert [remembered(QUESTION) for _ in range(3)][-1] == "Answer 3 in en."
    assert (len(scripted.requests), client.timeout) == (1, 120)
