"""The second vector of a memo, which ranks what the index proposes."""

import pytest

from errata.errors import StartupError
from errata.ports.store import Put
from errata.records.memos import Memo
from errata.storage.reader import Reader, encode
from tests.support.memos import QUERY, memo_from, recall, remember

LATE = "Which suppliers deliver late most often?", "<sql>SELECT supplier, avg(arrived > due) FROM purchases</sql>"


def stored(app, memo_id):
    return Reader(app.ports.store).get(Memo, Memo.key_of("default", memo_id))


def score(app, query=QUERY):
    return app.admin.post("/api/memos/recall", {"query": query})["items"][0]["score"]


def test_the_gist_finds_a_memo_that_the_indexs_embedder_cannot(make_app, upstream):
    # This embedder only counts shared words, and the query has none of the memo's.
    app = make_app(**upstream.embedder_settings(256), cache_enabled=False, memo_threshold=0.25)
    late, _ = remember(app, *LATE), remember(app)
    assert recall(app, "vendors with poor punctuality") == [late]
    assert recall(app, "knitting a sock heel") == []


@pytest.mark.parametrize("embedder", [None, "an earlier model"])
def test_a_memo_without_a_current_gist_is_still_recalled_and_a_reindex_gives_it_one(app, embedder):
    memo = stored(app, remember(app))
    before, gist = score(app), memo.gist
    memo.gist = embedder and gist.model_copy(update={"embedder": embedder})
    app.ports.store.commit([Put(encode(memo))], durable=False)
    assert recall(app) == [memo.id]
    assert score(app) != pytest.approx(before, abs=1e-3)

    app.admin.post("/api/reindex")
    app.drain()
    assert (stored(app, memo.id).gist, score(app)) == (gist, pytest.approx(before, abs=1e-3))


def test_an_edited_memo_gets_the_gist_of_what_it_now_says(app):
    edited = remember(app)
    app.admin.patch(f"/api/memos/{edited}", {"prompt": LATE[0], "content": LATE[1]})
    twin = remember(app, *LATE)
    assert stored(app, edited).gist == stored(app, twin).gist
    assert recall(app) == []


def test_without_the_gist_model_the_index_still_answers_and_a_new_memo_says_why_it_failed(app, monkeypatch):
    def missing(text):
        raise StartupError("The model file is missing.")

    memo_id = remember(app)
    monkeypatch.setattr(app.ports.gist_embedder, "embed", missing)
    found = app.admin.post("/api/memos/recall", {"query": QUERY})
    assert ([memo["id"] for memo in found["items"]], found["degraded"]) == ([memo_id], ["embedder"])

    _, new = memo_from(app, *LATE)
    app.drain()
    assert (stored(app, new).status, stored(app, new).error) == ("failed", "The model file is missing.")
