import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata.language.normalise import normalise


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "How do I reset it?",
            "  how do  I\nRESET it ",
            "How do I reset it ?!",
            "Ｈｏｗ do I reset it？",
            "How do I reset it…",
        ],
        ["What's “this”?", 'what’s "this"'],
        ["¿Dónde está el café?", "do\u0301nde esta\u0301 el cafe\u0301"],
        ["Wi‑Fi o\u00adff", "wi-fi off"],
        ["Is 5 GB enough at 100 Mbps and 2 GHz?", "is 5 gb enough at 100 mbps and 2 ghz"],
        ["Как сбросить роутер?", "как сбросить РОУТЕР"],
        ["如何重置路由器？", "如何重置路由器。"],
        ["Is E-Mail on?", "is e-mail on"],
    ],
)
def test_spellings_of_one_question_fold_together(spellings):
    assert len({normalise(spelling) for spelling in spellings}) == 1


@pytest.mark.parametrize(
    "questions",
    [
        ["What is C?", "What is C++?", "What is C#?"],
        ["Is 1.5 enough?", "Is 15 enough?", "Is -15 enough?", "Is 1½ enough?", "Is 1⁵ enough?"],
        ["x > 1", "x < 1"],
        ["What does tail -f do?", "What does tail -F do?"],
        ["ls -lr", "ls -lR"],
        ["Is 5 mW safe?", "Is 5 MW safe?"],
        ["Is 8Gb a lot?", "Is 8GB a lot?"],
        ["What is %m?", "What is %M?"],
        ["What is 5!", "What is 5?"],
        ["cd ..", "cd"],
        ["如何打开", "如何关闭"],
        ["résumé", "resume"],
        ["👍", "👎", "?", "!"],
    ],
)
def test_what_carries_meaning_is_kept(questions):
    assert len({normalise(question) for question in questions}) == len(questions)


@given(st.text() | st.text("aFmMWb5 -+%$/.!?…¿’²\u0301\u200bİΣ"))
def test_normalising_twice_changes_nothing_more(text):
    assert normalise(normalise(text)) == normalise(text)


@given(st.from_regex(r"[a-z]{3,8}( [a-z]{3,8}){0,5}", fullmatch=True), st.sampled_from(["", "?", " ?", "...", "?!"]))
def test_case_spacing_and_end_punctuation_never_matter_in_prose(text, ending):
    assert normalise(f" {text.upper().replace(' ', '  ')}{ending}\n") == text
