import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata.language.messages import last_turn, only_greets
from errata.language.parts import MAX_PARTS, is_document, parts_of, sole_question
from errata.limits import REQUEST_BYTES
from errata.matching.tokens import nearly_identical

LETTER = "Hello,\nI moved house last week. The boxes are everywhere. {}\nThanks,\nSam"


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


@pytest.mark.parametrize(
    ("message", "parts"),
    [
        ("Is there wifi?", []),
        ("Hi! Is there wifi? Where do I park?", ["Where do I park?", "Is there wifi?"]),
        ("Is there a pool, and where do I park?", ["Is there a pool", "where do I park?"]),
        ("有无线网吗？在哪里停车？", ["在哪里停车？", "有无线网吗？"]),
        ("Context: Rooms are small.\n\nQuestion: is there wifi\nHelpful Answer:", ["is there wifi"]),
        ("<doc>Rooms are small.</doc>\n<question>\nis there wifi\n</question>", ["is there wifi"]),
        ("Kontext: Die Zimmer sind klein.\nFrage: gibt es WLAN", ["gibt es WLAN"]),
    ],
)
def test_the_parts_are_what_asks(message, parts):
    assert parts_of(message) == parts


def test_a_question_that_a_mail_program_wrapped_is_whole():
    wrapped = "Could you tell me whether the breakfast room on the first floor is\r\nopen on Sundays?"
    assert wrapped.replace("\r\n", " ") in parts_of(f"Dear hotel,\r\n\r\n{wrapped}\r\n\r\nSam")


@pytest.mark.parametrize(
    ("message", "question"),
    [
        (LETTER.format("How do I change my address?"), "How do I change my address?"),
        (LETTER.format("How do I change my address? Is it free?"), None),
        (LETTER.format("How do I change my address? Please cancel my order."), None),
        ("I am 15. Can I open an account?", None),
        ("Translate this for me. I need it today. It is short.\nHow do I change my address?", None),
        ("We are a small hotel. Our rooms are old. We have a bar.\nQuestion: Is there wifi?", None),
    ],
)
def test_only_a_letter_that_asks_nothing_else_has_a_sole_question(message, question):
    assert sole_question(message) == question


@given(st.text(alphabet="ab ?.,\n:。¿<", max_size=300) | st.text(max_size=100))
def test_any_text_has_a_few_parts_none_of_them_blank(message):
    parts = parts_of(message)
    assert len(parts) <= MAX_PARTS
    assert all(part.strip() for part in parts)
    assert sole_question(message) != ""


@pytest.mark.parametrize("unit", ["a", " ", "? ", "\n", "a, ", "Question:", "<question>", "ab. ", "# "])
def test_the_longest_message_is_read(unit):
    """A pattern that backtracked without bound would never get to the end of these."""
    message = "Hello." + unit * (REQUEST_BYTES // len(unit)) + "\nIs there wifi?"
    assert "Is there wifi?" in parts_of(message)
    assert is_document(message)


@pytest.mark.parametrize(
    "text", ["Hi there 👋", "Hallo! Wie kann ich Ihnen helfen?", "你好！有什么可以帮你的吗？", "Привет!"]
)
def test_a_greeting_says_nothing(text):
    assert only_greets(text)


@pytest.mark.parametrize(
    "text", ["Hello, Pat!", "Can you help me in French?", "Hi, I'm 15", "Hi 🇫🇷", "yes", "hi " * 99]
)
def test_a_name_a_fact_or_a_wish_is_no_greeting(text):
    assert not only_greets(text)


@pytest.mark.parametrize(("name", "greeting"), [("May", "How may I help?"), ("Tal", "¿Qué tal?"), ("Dia", "Bom dia!")])
def test_a_word_of_a_greeting_may_also_be_a_name(name, greeting):
    assert [only_greets(text) for text in (greeting, f"Hi, I'm {name}", f"Hello {name}!")] == [True, False, False]


def test_the_last_turn_is_the_users_even_behind_a_tools_result():
    call, result = assistant(None, tool_calls=[{"id": "1"}]), {"role": "tool", "content": "ok"}
    turn = last_turn([{"role": "system", "content": "Be brief."}, user("Hi"), user(" Is there wifi? "), call, result])
    assert (turn.text, turn.earlier, turn.is_all) == ("Is there wifi?", [], False)
    assert last_turn([call, result, user("Is there wifi?")]).earlier == [call, result]


def test_an_image_is_more_than_the_text_beside_it():
    with_image = user([{"type": "text", "text": "Hello"}, {"type": "image_url", "image_url": {"url": "data:,"}}])
    assert not last_turn([with_image]).is_all
    assert last_turn([with_image, user("Is there wifi?")]).earlier == [with_image]


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("¿Cuánto cuesta el envío?", "cuanto cuesta el envio", True),
        ("Où est la gare ?", "ou est la gare", True),
        ("What is rosé?", "What is rose?", False),
        ("¿Qué es un papá?", "¿Qué es un papa?", False),
    ],
)
def test_accents_fold_when_none_was_typed(first, second, same):
    assert nearly_identical(first, second) == nearly_identical(second, first) == same
