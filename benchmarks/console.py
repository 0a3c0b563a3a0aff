"""The console's lists, search and gaps, among 10,000 and 100,000 corrections, cached answers and asked wordings.

    python -m benchmarks.console

Records are written straight to a laptop's store, and routes are called in process. Both sizes are asked in turn.
"""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from tqdm import tqdm

from benchmarks import workload
from benchmarks.scale import LARGE, SMALL, compare
from errata.language.normalise import question_id
from errata.ports import Space
from errata.ports.store import Put
from errata.records.answers import AnswerRecord, Ask
from errata.records.cache import CacheEntry
from errata.records.corrections import Correction
from errata.records.review import ReviewItem
from errata.storage.reader import encode
from errata.workflows.demand import ask_counts, keep_wording
from tests.support.app import App

PRESSING = 1_000  # these are asked twice, so they are the ones that gaps are grouped from
ROUNDS = 7
PAGES = {
    "a page of corrections": ("/api/corrections", {}),
    "a page of the review queue": ("/api/review", {}),
    "a page of cached answers": ("/cache/entries", {}),
    "the overview": ("/api/corrections/stats", {}),
    "gaps": ("/api/gaps", {}),
}
SEARCHES = {
    "search, a rare word": ("/api/corrections", {"q": "zyzzyva"}),
    "search, what is about to end": ("/api/corrections", {"status": "ending"}),
    "search in cached answers": ("/cache/entries", {"q": "zyzzyva"}),
}


def fill(app: App, texts: Sequence[str]) -> None:
    space, real = Space("default", app.ports), app.ports.embedder
    vectors = dict(zip(texts, workload.vectors(texts[:PRESSING]), strict=False))
    embedder = SimpleNamespace(name=real.name, embed=lambda text: vectors.get(text, vectors[texts[0]]))
    for place, text in enumerate(tqdm(texts, desc="storing", leave=False, disable=None)):
        own = {"space": space.name, "id": question_id(text), "created_at": space.now(), "expires_at": space.in_days(99)}
        answer = workload.ANSWER + ("Zyzzyva." if place == 0 else "")
        stamp = {"status": "live", "version": 1, "corrected_by": "admin", "corrected_at": space.now()}
        records = [
            Correction(**own, **stamp, original_question=text, correct_answer=answer),
            CacheEntry(**own, scope="", question=text, answer=answer, answer_id=own["id"]),
            ReviewItem(**own, kind="variant", target_id=own["id"], text=text),
        ]
        space.store.commit([Put(encode(record)) for record in records], durable=False)
        missed = AnswerRecord(**own, source="none", question=text)
        keep_wording(space, SimpleNamespace(embedder=embedder), missed, Ask([], "visitor:1"))
        for _ in range(2 if place < PRESSING else 1):
            space.counters.add(ask_counts(space, missed))


def main() -> None:
    texts = workload.questions(LARGE)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        apps = {size: stack.enter_context(closing(App({"data_dir": folder / str(size)}))) for size in (SMALL, LARGE)}
        for size, app in apps.items():
            fill(app, texts[:size])
        print(f"| p50, ms | {SMALL} | {LARGE} | Ratio | |\n|---|---|---|---|---|")
        for method, routes in (("get", PAGES), ("items", SEARCHES)):
            for name, (path, query) in routes.items():
                calls = {size: partial(getattr(app.admin, method), **query) for size, app in apps.items()}
                compare(name, calls, [path] * ROUNDS, "to the end of the list" if method == "items" else "")


if __name__ == "__main__":
    main()
