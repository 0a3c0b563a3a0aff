import shutil
import threading

import numpy as np
import pytest

from errata.adapters.models.quoter import QuotingModel
from errata.adapters.models.retriever import DocsRetriever
from errata.errors import StartupError, Unavailable
from errata.ports.models import ModelRequest
from tests.support.app import shared_granite
from tests.support.labelled import DATA, labelled
from tests.support.upstream import bag_of_words


class WordEmbedder:
    name, dimension = "words", 256

    def __init__(self):
        self.texts = []
        self.before = lambda text: None

    def embed(self, text):
        self.before(text)
        self.texts.append(text)
        vector = np.array(bag_of_words(text, self.dimension), dtype=np.float32)
        return vector / np.linalg.norm(vector)

    def reads_whole(self, text):
        return text.isascii()


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(DATA / "speaker_docs", tmp_path / "docs")


@pytest.fixture
def embedder():
    return WordEmbedder()


def opened(folder, embedder, data_dir=None):
    retriever = DocsRetriever(folder, lambda: embedder, data_dir)
    retriever.refresh()
    return retriever


def best(retriever, question):
    return next((passage.source for passage in retriever.retrieve(question)), "nothing")


def test_questions_find_their_passage_and_others_find_nothing(folder):
    retriever = opened(folder, shared_granite())
    questions = [(source, text) for source, texts in labelled("speaker_questions.txt").items() for text in texts]
    assert len([text for source, text in questions if best(retriever, text) != source]) <= 2


def test_the_best_passage_is_quoted_with_its_source(folder, embedder):
    reply = QuotingModel().complete(ModelRequest([], 0, passages=opened(folder, embedder).retrieve("factory reset")))
    assert reply.text.startswith("Factory reset\n\nHold the power and minus buttons")
    assert reply.text.endswith("Source: pairing.md#4")
    assert reply.sources == ("pairing.md#4",)


def test_an_empty_folder_has_nothing_to_quote(tmp_path, embedder):
    reply = QuotingModel().complete(ModelRequest([], 0, passages=opened(tmp_path, embedder).retrieve("anything")))
    assert (reply.found, reply.sources) == (False, ())


def test_a_script_that_the_embedder_cannot_read_is_found_by_keyword(folder, embedder):
    (folder / "zh.md").write_text("# 保修\n\n保修期为两年。", encoding="utf-8")
    assert best(opened(folder, embedder), "保修期？") == "zh.md#1"


@pytest.mark.parametrize(("name", "problem"), [("absent", "does not exist"), ("care.md", "is not a folder")])
def test_a_wrong_folder_stops_start_up(folder, embedder, name, problem):
    with pytest.raises(StartupError, match=f"{name} {problem}"):
        opened(folder / name, embedder)


def test_a_refresh_follows_edits_and_embeds_only_them(folder, embedder):
    retriever = opened(folder, embedder)
    before = retriever.fingerprints()
    embedder.texts.clear()
    (folder / "pairing.md").unlink()
    (folder / "care.md").touch()
    (folder / "policies/returns.txt").write_text("Vouchers only.")
    retriever.refresh()
    after = retriever.fingerprints()
    assert embedder.texts == ["returns\nVouchers only."]
    assert {name for name in before if before[name] != after.get(name)} == {"pairing.md", "policies/returns.txt"}
    assert (best(retriever, "vouchers"), best(retriever, "factory reset")) == ("policies/returns.txt#1", "nothing")


def test_questions_are_answered_during_a_refresh(folder, embedder):
    retriever = opened(folder, embedder)
    entered, release = threading.Event(), threading.Event()
    embedder.before = lambda text: "Vouchers" in text and (entered.set(), release.wait(10))
    (folder / "pairing.md").write_text("Vouchers only.")
    refreshing = threading.Thread(target=retriever.refresh)
    refreshing.start()
    assert entered.wait(10)
    assert best(retriever, "factory reset") == "pairing.md#4"
    release.set()
    refreshing.join()


def test_a_restart_embeds_nothing_unless_the_embedder_changed(folder, embedder, tmp_path):
    opened(folder, embedder, tmp_path / "data")
    again, other = WordEmbedder(), WordEmbedder()
    other.name = "other"
    opened(folder, again, tmp_path / "data")
    opened(folder, other, tmp_path / "data")
    assert (again.texts, sorted(other.texts)) == ([], sorted(embedder.texts))


def test_damaged_files_cost_a_warning_each(folder, embedder, tmp_path, caplog):
    (tmp_path / "docs-vectors.sqlite3").write_text("not a database" * 100)
    (folder / "photo.txt").write_bytes(bytes(range(256)))
    retriever = opened(folder, embedder, tmp_path)
    retriever.refresh()
    assert best(retriever, "factory reset") == "pairing.md#4"
    assert [caplog.text.count(name) for name in ("photo.txt", "docs-vectors.sqlite3")] == [1, 1]


def test_keywords_serve_while_the_embedder_is_down_and_vectors_catch_up(folder, embedder):
    def fail(text):
        raise Unavailable("down")

    embedder.before = fail
    retriever = opened(folder, embedder)
    assert best(retriever, "factory reset") == "pairing.md#4"
    embedder.before = lambda text: None
    retriever.refresh()
    assert len(embedder.texts) == 11
