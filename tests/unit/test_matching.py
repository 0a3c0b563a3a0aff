import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata.adapters.models.verifier import load_verified_matcher, load_verifier
from errata.errors import StartupError
from errata.matching.alignment import respelled
from errata.matching.verified import VerifiedMatcher
from errata.ports.search import Candidate
from tests.support.app import shared_granite

LOOKALIKES = Path(__file__).parents[2] / "benchmarks" / "sets" / "lookalike.json"
PASSWORD = "How do I reset my password?"


@pytest.fixture(scope="module")
def granite():
    return shared_granite()


@pytest.fixture(scope="module")
def matcher(granite):
    return load_verified_matcher(granite, None)


@pytest.fixture(scope="module")
def entry(granite):
    def candidate(question, *wordings, answer=None, wrong_for=()):
        cosines = {wording: float(granite.embed(wording) @ granite.embed(question)) for wording in wordings}
        return Candidate(wordings[0], answer or wordings[0], wordings, cosines, tuple(wrong_for))

    return candidate


@pytest.fixture(scope="module")
def assess(matcher, entry):
    return lambda question, *wordings, **more: matcher.assess(question, [entry(question, *wordings, **more)])[0]


def outcomes(assessments):
    return [assessment.outcome for assessment in assessments]


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        (PASSWORD, "How can I reset my password?"),
        (PASSWORD, "Hi there, what are the steps to reset my password? Thanks!"),
        (PASSWORD, "how do i reset my pasword"),
        ("Can I park for 2 hours?", "Can I park for 2 hrs?"),
        ("How do I turn on roaming?", "How can I enable roaming?"),
        ("How long does delivery take?", "What is the delivery time?"),
    ],
)
def test_a_paraphrase_is_served(assess, matcher, stored, asked):
    assessment = assess(asked, stored)
    assert assessment.outcome == "serve"
    assert assessment.confidence >= matcher.threshold


@pytest.mark.parametrize(
    ("stored", "asked", "reason"),
    [
        ("How do I turn on roaming?", "How do I turn off roaming?", "words differ: on, off"),
        ("What is 7 + 4?", "What is 7 + 5?", "numbers differ: 4, 5"),
        ("What does a router do?", "What does a modem do?", "words differ: router, modem"),
        ("Which plans include calls?", "Which plans do not include calls?", "only one is negated"),
        ("How do I convert PNG to PDF?", "How do I convert PDF to PNG?", "the same things in another order"),
        ("Can I bring a dog?", "Can I bring a guide dog?", "only the new question says: guide"),
        ("How do I renew my permit?", "When do I renew my permit?", "they ask different things about it"),
    ],
)
def test_a_lookalike_is_only_related_and_the_reason_says_why(assess, stored, asked, reason):
    assessment = assess(asked, stored)
    assert (assessment.outcome, assessment.reason) == ("related", reason)


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("What is sulfate?", "What is sulfite?"),
        ("What is silicon?", "What is silicone?"),
        ("Any dessert?", "Any desert?"),
    ],
)
def test_a_word_one_letter_away_is_not_taken_for_a_slip(matcher, stored, asked):
    assert respelled(asked, stored, matcher.verifier.encoder) == asked


def test_an_unrelated_question_is_a_miss(assess):
    assert assess("What is the capital of Peru?", PASSWORD).outcome == "miss"


def test_no_candidates_get_no_assessments(matcher):
    assert matcher.assess(PASSWORD, []) == []


def test_a_variant_is_matched_when_the_main_wording_conflicts(assess):
    assessment = assess(
        "When does support for version 4 end?",
        "When does support for version 3 end?",
        "When will support for version 4 end?",
    )
    assert (assessment.outcome, assessment.wording) == ("serve", "When will support for version 4 end?")


def test_the_right_one_of_two_stored_lookalikes_is_served(matcher, entry):
    question = "How can I turn off roaming?"
    stored = [entry(question, "How do I turn on roaming?"), entry(question, "How do I turn off roaming?")]
    best, other = matcher.assess(question, stored)
    assert (best.id, best.outcome, other.outcome) == ("How do I turn off roaming?", "serve", "related")


@pytest.mark.parametrize(("second_answer", "expected"), [("Call us.", "related"), ("Use the link.", "serve")])
def test_two_entries_that_fit_equally_are_served_only_if_they_agree(matcher, entry, second_answer, expected):
    question = "How would I reset my password?"
    first = entry(question, PASSWORD, answer="Use the link.")
    second = entry(question, "How can I reset my password?", answer=second_answer)
    assert outcomes(matcher.assess(question, [first, second])) == [expected, "related"]


def test_at_most_five_are_related(matcher, entry):
    question = "What is 7 + 4?"
    assessments = matcher.assess(question, [entry(question, f"What is 7 + {number}?") for number in range(10, 17)])
    assert outcomes(assessments) == ["related"] * 5 + ["miss"] * 2


LONG = "We have been over this in several meetings, and the notes from all of them follow. " * 20


@pytest.mark.parametrize(
    ("stored", "different", "nearly_identical"),
    [
        (LONG + "Should we sign?", LONG + "Should we sue?", LONG.replace(",", "") + "Should we sign?"),
        ("如何打开漫游", "如何关闭漫游", "如何 打开 漫游"),
        ("Wie aktiviere ich das, bitte?", "Wie deaktiviere ich das, bitte?", "Wie aktiviere ich das bitte?"),
    ],
    ids=["long", "chinese", "german"],
)
def test_illegible_text_is_served_only_when_nearly_identical(assess, stored, different, nearly_identical):
    refused = assess(different, stored)
    assert refused.outcome != "serve"
    assert "must be nearly identical" in refused.reason
    assert assess(nearly_identical, stored).outcome == "serve"


def test_a_counter_example_blocks_its_rewordings_but_not_the_entrys(granite, entry):
    lenient = load_verified_matcher(granite, 0.0)
    stored, wrong = "How do I close my account?", "How do I close my savings account?"

    def outcome(question, wrong_for):
        return lenient.assess(question, [entry(question, stored, wrong_for=wrong_for)])[0].outcome

    for question in (wrong, "How can I close my savings account?", "steps to close my savings account"):
        assert (outcome(question, []), outcome(question, [wrong])) == ("serve", "miss")
    for question in ("How can I close my account?", "steps for closing my account"):
        assert outcome(question, [wrong]) == "serve"


def test_a_counter_example_is_not_offered_as_related(assess):
    question = "How do I reset my username?"
    assert assess(question, PASSWORD).outcome == "related"
    assert assess(question, PASSWORD, wrong_for=[question]).outcome == "miss"


@pytest.mark.parametrize("question", ["How can I reset my password?", "How do I reset my router?"])
@pytest.mark.parametrize("cosine", [0.2, 0.99])
def test_another_embedders_cosines_do_not_change_the_decision(matcher, entry, question, cosine):
    ours = entry(question, PASSWORD)
    (expected,) = matcher.assess(question, [ours])
    assert matcher.assess(question, [replace(ours, cosines={PASSWORD: cosine})]) == [replace(expected, cosine=cosine)]


def test_a_stricter_threshold_turns_a_match_into_related(granite, entry):
    question = "How can I reset my password?"
    assert outcomes(load_verified_matcher(granite, 1.0).assess(question, [entry(question, PASSWORD)])) == ["related"]


def test_a_clear_case_needs_no_cross_encoder(granite, entry):
    matcher = VerifiedMatcher(replace(load_verifier(granite), reader=object()))
    for question, expected in [("How, do I reset my password", "serve"), ("Is it raining?", "miss")]:
        assert outcomes(matcher.assess(question, [entry(question, PASSWORD)])) == [expected]


def test_threads_get_the_same_assessments(granite, entry):
    matcher = load_verified_matcher(granite, None)
    questions = [f"What are the steps to {verb} my password?" for verb in ("reset", "change", "see", "recover")] * 2

    def assess(question):
        return matcher.assess(question, [entry(question, PASSWORD)])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(assess, questions)) == [assess(question) for question in questions]


@given(question=st.text(min_size=1, max_size=30), stored=st.text(min_size=1, max_size=30))
def test_any_text_gets_a_confidence_and_a_reason(assess, question, stored):
    assessment = assess(question, stored)
    assert 0 <= assessment.confidence <= 1
    assert assessment.reason


def test_a_missing_model_file_stops_start_up(granite, tmp_path):
    with pytest.raises(StartupError, match="is missing"):
        load_verifier(granite, tmp_path)


def test_the_default_threshold_loads_no_models():
    code = (
        "import sys; from errata.matching import DEFAULT_THRESHOLD; print({'numpy', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_lookalike_set_meets_its_bars(matcher, entry):
    labelled = json.loads(LOOKALIKES.read_text(encoding="utf-8"))
    ids = {row["question"]: row["id"] for row in labelled["store"]}
    right = wrong = 0
    for ask in labelled["ask"]:
        nearest = sorted((entry(ask["text"], text) for text in ids), key=lambda each: -each.cosines[each.id])[:5]
        best = matcher.assess(ask["text"], nearest)[0]
        if best.outcome == "serve":
            right += ids[best.id] == ask["expect"]
            wrong += ids[best.id] != ask["expect"]
    paraphrases = sum(ask["expect"] is not None for ask in labelled["ask"])
    assert right / paraphrases >= 0.65
    assert wrong / (len(labelled["ask"]) - paraphrases) <= 0.03


def test_a_counter_example_that_only_rewords_the_entry_blocks_itself_alone(assess):
    reported = ["How can I reset my password?"]
    assert assess("Hi, how can I reset my password please?", PASSWORD, wrong_for=reported).blocked
    for question in ("How would I reset my password?", "Hi, how do I reset my password please?"):
        assert assess(question, PASSWORD, wrong_for=reported).outcome == "serve"
