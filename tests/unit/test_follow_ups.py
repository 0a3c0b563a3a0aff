import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errata.language.follow_ups import accept_rewrite, leans_on_earlier_turns, rewrite_messages
from tests.support.labelled import labelled


def conversation(*turns):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(turns)]


def leans_after(earlier, question):
    return leans_on_earlier_turns(question, conversation(earlier, "An answer.", question))


@pytest.mark.parametrize(
    "question",
    [
        "And how much does it cost?",
        "Does that work on Windows?",
        "Is there a cheaper one?",
        "What did you mean by throttling?",
        "For children under five?",
        "What's the price?",
        "Which is faster?",
        "Is breakfast included?",
        "那多少钱？",
        "?",
    ],
)
def test_each_way_of_leaning_is_noticed(question):
    assert leans_on_earlier_turns(question)


@pytest.mark.parametrize(
    "question",
    [
        "How do I turn on roaming?",
        "What is 7 + 4?",
        "What does a router do?",
        "Is it possible to change my delivery address?",
        "My printer is offline, how do I fix it?",
        "How do I delete a branch that was merged?",
        "Is there a student discount on annual plans?",
    ],
)
def test_a_whole_question_stands_alone_on_any_turn(question):
    assert not leans_after("Tell me about the Hotel Adlon", question)


def test_a_definite_noun_leans_only_once_something_was_singled_out():
    question = "Does the hotel have parking?"
    assert leans_after("Tell me about the Adlon", question)
    assert leans_after("Find me a hotel by the sea", question)
    assert not leans_after("Does the hotel have a pool?", question)


@pytest.mark.parametrize(("name", "missed", "needless"), [("tuning", 15, 5), ("held_out", 7, 3)])
def test_errors_on_labelled_questions_do_not_grow(name, missed, needless):
    def leans(line):
        return leans_after(*line.split(" > ")) if " > " in line else leans_on_earlier_turns(line)

    groups = labelled(f"follow_ups_{name}.txt")
    assert sum(not leans(line) for line in groups["leans"]) <= missed
    assert sum(leans(line) for line in groups["stands alone"]) <= needless


def accepted(question, reply):
    return accept_rewrite(question, conversation("Tell me about the Pro plan", "It has 5 seats.", question), reply)


@pytest.mark.parametrize(
    "reply",
    [
        "How much does the Pro plan cost?",
        '"How much does the Pro plan cost?"\n',
        "Standalone question: How much does the Pro plan cost?",
        "<think>it is the plan</think>\nHow much does the Pro plan cost?",
    ],
)
def test_a_faithful_rewrite_is_accepted(reply):
    assert accepted("And how much does it cost?", reply) == "How much does the Pro plan cost?"


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("And how much does it cost?", ""),
        ("And how much does it cost?", "NONE"),
        ("And how much does it cost?", "And how much does it cost?"),
        ("And how much does it cost?", "How much does it cost?"),
        ("And how much does it cost?", "The Pro plan costs $10."),
        ("And how much does it cost?", "What is the Pro plan?"),
        ("And how much does it cost?", "How much does the Basic plan cost?"),
        ("And how much does it cost?", "How much does the Pro plan cost?\nIt costs $10."),
        ("And how much does it cost?", "When was Rembrandt born?"),
        ("Can I get it with 10 seats?", "Can I get the Pro plan with 5 seats?"),
        ("Why can't I renew it?", "Why can I renew the Pro plan?"),
        ("Why can I renew it?", "Why can't I renew the Pro plan?"),
        ("How do I turn it off?", "How do I turn the Pro plan on?"),
        ("When does it renew?", "How does the Pro plan renew?"),
    ],
)
def test_a_rewrite_that_leans_answers_drops_or_invents_is_refused(question, reply):
    assert accepted(question, reply) is None


def test_a_question_that_is_only_repeated_is_refused():
    assert accepted("Is the limit per person?", "Is the limit per person?") is None


def test_the_rewrite_prompt_holds_recent_turns_and_no_instructions_of_the_apps():
    turns = conversation(*[f"turn {number} " + "x" * 50_000 for number in range(20)], "And then?")
    prompt = rewrite_messages([{"role": "system", "content": "Speak like a pirate."}, *turns])[-1]["content"]
    assert "turn 19" in prompt
    assert "And then?" in prompt
    assert "pirate" not in prompt
    assert len(prompt) < 10_000


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["that", "it", "the", "is", "my", ",", "?", "there"]) | st.text(max_size=5)))
def test_no_question_that_leans_is_accepted_as_its_own_rewrite(words):
    question = " ".join(words)
    assert not (leans_on_earlier_turns(question) and accepted(question, question))
