import numpy as np
import pytest

from errata.adapters.models.verifier import load_verifier
from tests.support.app import shared_granite

PAY = "how do i pay?"


@pytest.fixture(scope="module")
def granite():
    return shared_granite()


@pytest.mark.parametrize("text", [PAY, "", "\ud800", "word " * 5_000], ids=["plain", "empty", "broken", "long"])
def test_a_vector_has_unit_length(granite, text):
    vector = granite.embed(text)
    assert vector.shape == (granite.dimension,)
    assert np.linalg.norm(vector) == pytest.approx(1)


@pytest.mark.parametrize(
    ("first", "second", "cosine"),
    [
        (PAY, "comment puis-je payer ?", 0.961),
        (PAY, "how do i cancel?", 0.759),
        (PAY, "who wrote ulysses?", 0.505),
        ("wie lange dauert der versand?", "配送需要多长时间？", 0.744),
    ],
)
def test_the_converted_model_agrees_with_the_published_one(granite, first, second, cosine):
    """The cosines are those that `transformers` gives at full precision."""
    assert granite.as_published(first).vector @ granite.as_published(second).vector == pytest.approx(cosine, abs=0.025)


def test_unrelated_texts_are_near_zero_and_a_translation_is_near_one(granite):
    asked = granite.embed("How do I reset my password?")
    assert abs(asked @ granite.embed("Which birds migrate at night?")) < 0.15
    assert asked @ granite.embed("Wie setze ich mein Passwort zurück?") > 0.8


def test_a_question_in_capitals_means_what_it_does_without_them(granite):
    assert granite.embed("WHEN WILL MY PARCEL ARRIVE?") @ granite.embed("When will my parcel arrive?") > 0.99


def test_word_pieces_are_joined_and_punctuation_is_dropped(granite):
    encoding = load_verifier(granite).encoder.encode("Is levothyroxine safe, or not?")
    assert encoding.words == ("is", "levothyroxine", "safe", "or", "not")
    assert encoding.word_vectors.shape == (5, granite.dimension)
    assert encoding.rarities[0] < encoding.rarities[2] < encoding.rarities[1] == 1


@pytest.mark.parametrize(
    ("text", "whole"), [("word " * 500, True), ("word " * 600, False), ("สวัสดี 🙏", True), ("𓀀𓀁", False)], ids=range(4)
)
def test_it_knows_when_it_missed_part_of_a_text(granite, text, whole):
    assert granite.reads_whole(text) is whole
