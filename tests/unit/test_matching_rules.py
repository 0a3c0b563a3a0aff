import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata.matching.conflicts import conflict
from errata.matching.tokens import illegible, nearly_identical
from errata.matching.verifier import Forest


@pytest.mark.parametrize(
    ("stored", "asked", "reason"),
    [
        ("What is 7 + 4?", "What is 7 + 5?", "numbers differ: 4, 5"),
        ("Does it support Bluetooth 5.0?", "is bluetooth 5.4 supported", "numbers differ: 5.0, 5.4"),
        ("What is new in Python 3.1?", "What is new in Python 3.10?", "numbers differ: 3.1, 3.10"),
        ("Is 1.5 enough?", "Is 15 enough?", "numbers differ: 1.5, 15"),
        ("A table for four", "A table for 6", "numbers differ: four, 6"),
        ("Will it start at -5?", "Will it start at 5?", "numbers differ: -5, 5"),
        ("Is 50 mg safe?", "Is 50mcg safe?", "numbers differ: 50 mg, 50 mcg"),
        ("Notice after 2 years?", "Notice after two months?", "numbers differ: 2 years, two months"),
        ("Are you open at 7 am?", "Are you open at 7pm?", "numbers differ: 7 am, 7 pm"),
        ("Who owns 10.0.0.1?", "Who owns 10.0.0.2?", "numbers differ: 10.0.0.1, 10.0.0.2"),
        ("What does tail -f do?", "Explain tail -F", "case differs: -f, -F"),
        ("Convert mW to dBm", "Convert MW to dBm", "case differs: mW, MW"),
        ("How do I sort in C?", "sorting in C++", "symbols differ: c, c++"),
        ("How do I sort in C#?", "sorting in C++", "symbols differ: c#, c++"),
        ("Who can receive AB+ blood?", "Who can receive AB- blood?", "symbols differ: ab+, ab-"),
        ("What if x > y?", "What happens when x < y?", "symbols differ: >, <"),
        ("What does ls -a show?", "ls -l output", "symbols differ: -a, -l"),
        ("Can I send $100?", "Can I send £100?", "symbols differ: $, £"),
        ("What does 🙏 mean?", "What does 🔥 mean?", "symbols differ: 🙏, 🔥"),
        ("What is 8 / 4?", "What is 8 - 4?", "symbols differ: /, -"),
        ("What is (2 + 3) * 4?", "What is 2 + 3 * 4?", "symbols differ: ( + ) *, + *"),
    ],
)
def test_a_conflict_is_named(stored, asked, reason):
    assert conflict(stored, asked) == reason
    assert conflict(asked, stored) is not None


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Can I stay 2 hours?", "Can I stay for 120 minutes?"),
        ("Is 0.5 kg enough?", "Is 500g enough?"),
        ("Can I borrow 25,000?", "Can I borrow twenty-five thousand?"),
        ("Can I borrow 6000?", "Can I borrow 6k?"),
        ("Are you open at 7 pm?", "Are you open at 19:00?"),
        ("Is there a 30-day trial?", "Is there a trial of thirty days?"),
        ("Which one has 2 ports?", "The first model with two ports"),
        ("How do I reset it?", "I have tried 3 times. How do I reset it?"),
        ("What does rm -f do?", "What does rm --force do?"),
        ("How do I reset it?", "How do I reset it? 🙏"),
    ],
)
def test_other_ways_of_writing_the_same_do_not_conflict(stored, asked):
    assert conflict(stored, asked) is None


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Why won't my full-time pay show?", "why wont my full time pay show", True),
        ('What does "idle" mean, exactly?', "What does idle mean exactly", True),
        ("如何打开漫游？", "如何 打开 漫游", True),
        ("如何打开漫游", "如何关闭漫游", False),
        ("काम कैसे करें", "कम कैसे करें", False),
        ("Is 1,5 enough?", "Is 1 5 enough?", False),
        ("Will a 6' board fit?", 'Will a 6" board fit?', False),
        ("What does ; do?", "What does , do?", False),
        ("From Oslo to Rome", "From Rome to Oslo", False),
    ],
)
def test_nearly_identical_forgives_only_the_punctuation_of_prose(first, second, expected):
    assert nearly_identical(first, second) is expected


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("word " * 65, "too long"),
        ("x" * 401, "too long"),
        ("Как включить роуминг?", "in another script"),
        ("What does 漫游 mean?", "in another script"),
        ("Wie aktiviere ich das Roaming?", "not in English"),
        ("¿Cómo activo el roaming?", "not in English"),
        ("Is the café in Zürich open?", None),
        ("10 kΩ resistor for β decay counter", None),
        ("MIT licence terms", None),
    ],
)
def test_text_that_the_models_cannot_read_is_recognised(text, fault):
    assert illegible(text) == fault


@given(st.text() | st.text("0123456789.,:-+ kamps٣²"))
def test_no_text_conflicts_with_itself(text):
    assert conflict(text, text) is None


@pytest.mark.parametrize(("x", "y", "above_half"), [(0, 0, False), (0, 9, True), (9, 0, True), (9, 9, False)])
def test_a_forest_walks_its_trees(x, y, above_half):
    either = Forest({"features": ["x", "y"], "asks": [[0, 1, 1]], "cuts": [[5, 5, 5]], "leaves": [[-1, 1, 1, -1]]})
    assert (either.probability({"x": x, "y": y}) > 0.5) is above_half
