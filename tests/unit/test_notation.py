"""Case, symbols and indentation count where they carry meaning, and nowhere else."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata.adapters.models.verifier import load_verified_matcher
from errata.language.normalise import normalise, question_id
from errata.matching.cosine import CosineMatcher
from errata.matching.tokens import nearly_identical
from errata.ports.search import Candidate
from tests.support.app import shared_granite

LOOP = "What does this print?\nfor i in range(3):\n    x = i\n{}print(x)"
DIFFERENT = [
    ("Is Co toxic?", "Is CO toxic?"),
    ("Is Co Toxic?", "Is CO Toxic?"),
    ("What is Hf used for?", "What is HF used for?"),
    ("Is No radioactive?", "Is NO radioactive?"),
    ("Is CoCl2 a gas?", "Is COCl2 a gas?"),
    ("What does g do in vim?", "What does G do in vim?"),
    ("what does a do in vim", "what does A do in vim"),
    ("What does i do in vim?", "What does I do in vim?"),
    ("What does zz do in vim?", "What does ZZ do in vim?"),
    ("What does gu do in vim?", "What does gU do in vim?"),
    ("In less, what happens if I press n?", "In less, what happens if I press N?"),
    ("Was macht g in vim?", "Was macht G in vim?"),
    ("vim里g是什么", "vim里G是什么"),
    ("What is the value of g?", "What is the value of G?"),
    ("What does σ stand for?", "What does Σ stand for?"),
    ("How much is 1 t of sugar?", "How much is 1 T of sugar?"),
    ("What does yyyy-MM-dd print?", "What does yyyy-mm-dd print?"),
    ("Is HH:mm right?", "Is hh:mm right?"),
    ("Is yyyy-MM-dd HH:mm right?", "Is yyyy-mm-dd HH:MM right?"),
    ("What does [A-Z] match?", "What does [a-z] match?"),
    ("What is in $PATH?", "What is in $path?"),
    ("Where is /tmp/Data?", "Where is /tmp/data?"),
    ("Where does bit.ly/aBc go?", "Where does bit.ly/abc go?"),
    ("Why does `True` fail?", "Why does `true` fail?"),
    ("What does Map do in JavaScript?", "What does map do in JavaScript?"),
    ("What is String in Java?", "What is string in Java?"),
    ("Why is toString missing?", "Why is tostring missing?"),
    ("What is MAX_SIZE?", "What is max_size?"),
    ("Is IT down?", "Is it down?"),
    ("Do you ship to US?", "Do you ship to us?"),
    ("What does ?? do in JavaScript?", "What does !! do in JavaScript?"),
    ("In JavaScript, what is ??", "In JavaScript, what is !!"),
    ("What does :q! do?", "What does :q do?"),
    ("When do I need :wq!?", "When do I need :wq?"),
    ("What does sort! return in Ruby?", "What does sort return in Ruby?"),
    ("In Ruby, when should I use save!?", "In Ruby, when should I use save?"),
    ("What does int? mean in C#?", "What does int mean in C#?"),
    ("What does empty? return?", "What does empty return?"),
    ("What does 'a' mean in Java?", 'What does "a" mean in Java?'),
    ("Is 5! larger than 100?", "Is 5 larger than 100?"),
    ("How fast does n! grow?", "How fast does n grow?"),
    ("What is n!", "What is n?"),
    ("Where is f' zero?", "Where is f zero?"),
    ("Does x=1 work in bash?", "Does x = 1 work in bash?"),
    ("Is rm -rf /tmp safe?", "Is rm -rf / tmp safe?"),
    (LOOP.format(""), LOOP.format("    ")),
    ("Is this valid?\na:\n  b: 1\nc: 2", "Is this valid?\na:\n  b: 1\n  c: 2"),
    ("Why no output?\n```\nall:\n\techo hi\n```", "Why no output?\n```\nall:\n    echo hi\n```"),
]
PROSE = [
    "How do I pay?",
    "What is DNS?",
    "Can I get a refund if I am not happy?",
    "Do you ship to the US or the UK?",
    "Is it OK to use my ID in a TV ad?",
    "Can a US citizen pay in US dollars?",
    "Ho perso la carta, cosa faccio?",
    "Is vitamin C good for a cold?",
    "Does the iPhone X work with PayPal over Wi-Fi?",
    "Do you sell a T-shirt in size M?",
    "Is 5G faster than USB-C?",
    "Does it take AA batteries or 12 V?",
    "How do I parse JSON in Python?",
    "How do I sort in C?",
    "Who was John F. Kennedy?",
    "Hi! I'm new. Where is the Q&A?",
    "Is he in, as no one is at home?",
    "Can I write to Pat_Lee@Example.org?",
    "¿Hay envío y devolución a España o no?",
    "Wie hoch ist die Gebühr für E-Bikes?",
    "My question:\n    how do I pay my bill?",
]


@pytest.fixture(scope="module", params=["verified", "cosine"])
def outcome(request):
    granite = shared_granite()
    matcher = load_verified_matcher(granite, 0.0) if request.param == "verified" else CosineMatcher(granite, 0.5)

    def assess(stored, asked):
        cosines = {stored: float(granite.embed(stored) @ granite.embed(asked))}
        return matcher.assess(asked, [Candidate("id", "answer", (stored,), cosines)])[0].outcome

    return assess


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_different_questions_have_different_ids(one, other):
    assert question_id(one) != question_id(other)
    assert not nearly_identical(one, other)


def test_neither_is_served_for_the_other_at_any_threshold(outcome):
    pairs = DIFFERENT + [pair[::-1] for pair in DIFFERENT]
    assert [pair for pair in pairs if outcome(*pair) == "serve"] == []


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("What does G do in vim?", "In vim, what is g for?"),
        ("Is Co toxic?", "How toxic is CO?"),
        ("What does ?? do in JavaScript?", "Explain the !! operator in JavaScript"),
        ("What does sort! return in Ruby?", "In Ruby, what does sort return?"),
        (LOOP.format(""), LOOP.format("    ").replace("What does this print", "What is the output")),
    ],
)
def test_nor_is_a_rewording_of_the_other(outcome, stored, asked):
    assert outcome(stored, asked) != "serve"


@pytest.mark.parametrize("question", PROSE)
def test_prose_folds_however_it_is_capitalised(question):
    title_case = " ".join(word[:1].upper() + word[1:] for word in question.split(" "))
    forms = {normalise(form) for form in (question, question.lower(), question.upper(), title_case)}
    assert forms == {" ".join(question.lower().split()).strip("¿?")}


def test_the_prose_around_notation_still_folds():
    assert normalise("WHAT DOES G DO IN VIM") == normalise("what does  G do in Vim?") == "what does G do in vim"
    assert normalise(LOOP.format("").replace("\n", " \r\n").replace("What", "what")) == normalise(LOOP.format(""))


@given(st.lists(st.sampled_from([*"AIGa5!?.`:\n ", " is ", " Co", " No", " vim ", "x=1", " IT", "\n  "])).map("".join))
def test_a_text_and_its_copy_are_nearly_identical(text):
    assert nearly_identical(text, f" {text} \n")
