import numpy as np
import pytest

from tests.support.app import shared_minilm


@pytest.fixture(scope="module")
def minilm():
    return shared_minilm()


def test_a_vector_has_unit_length(minilm):
    vector = minilm.embed("How do I pair my earbuds?")
    assert vector.shape == (minilm.dimension,)
    assert np.linalg.norm(vector) == pytest.approx(1)


def test_word_pieces_are_joined_and_punctuation_is_dropped(minilm):
    encoding = minilm.encode("Is levothyroxine safe, or not?")
    assert encoding.words == ("is", "levothyroxine", "safe", "or", "not")
    assert encoding.word_vectors.shape == (5, minilm.dimension)
    assert encoding.rarities[0] < encoding.rarities[2] < encoding.rarities[1] == 1


@pytest.mark.parametrize(("text", "whole"), [("word " * 200, True), ("word " * 300, False), ("สวัสดี 🙏", False)])
def test_it_knows_when_it_missed_part_of_a_text(minilm, text, whole):
    assert minilm.reads_whole(text) is whole
