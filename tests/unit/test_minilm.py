import hashlib

import numpy as np
import pytest

from errata.adapters.models import download
from errata.adapters.models.download import ModelFile, fetch
from errata.errors import StartupError
from tests.support.app import shared_minilm

FILE = ModelFile("maker/model", "weights.bin", hashlib.sha256(b"weights").hexdigest())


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


@pytest.fixture
def published(tmp_path, monkeypatch):
    """The file as a model hub in a local folder holds it."""
    monkeypatch.setattr(download, "model_hub", (tmp_path / "hub").as_uri)
    path = tmp_path / "hub/maker/model/resolve/main/weights.bin"
    path.parent.mkdir(parents=True)
    return path


def test_a_file_is_downloaded_once(published, tmp_path):
    published.write_bytes(b"weights")
    fetch(FILE, tmp_path / "models")
    published.unlink()
    assert fetch(FILE, tmp_path / "models").read_bytes() == b"weights"


def test_a_file_with_another_digest_is_not_kept(published, tmp_path):
    published.write_bytes(b"something else")
    with pytest.raises(StartupError, match="not the expected one"):
        fetch(FILE, tmp_path / "models")
    assert list((tmp_path / "models/maker/model").iterdir()) == []
