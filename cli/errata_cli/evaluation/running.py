"""Runs a set through the real path, on a laptop back end of its own that is then thrown away."""

import tempfile
import time
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from errata.access.callers import ADMIN
from errata.answering.asking import answer
from errata.answering.shapes import Ask
from errata.corrections.proposals import submit
from errata.corrections.records import Content, distinct_questions
from errata.errors import Unavailable
from errata.normalise import question_id
from errata.ports import Space
from errata.settings import Settings
from errata.storage.outbox import backlog
from errata.wiring import Wiring
from errata_cli.evaluation.measures import Trial
from errata_cli.evaluation.sets import Asked, LabelledSet
from errata_cli.server.background import deliver_batch

_SPACE = "eval"


def run_set(labelled: LabelledSet, rules: dict[str, Settings]) -> dict[str, list[Trial]]:
    """The rules differ only in their matcher. Each starts cold, so none gains from what another has embedded."""
    trials, ids = {}, None
    with tempfile.TemporaryDirectory(prefix="errata-eval-") as folder:
        own = {"backend": "local", "data_dir": Path(folder), "corrections_enabled": True, "cache_enabled": False}
        for name, settings in rules.items():
            if ids is None:
                with closing(Wiring(settings.model_copy(update=own))) as ports:
                    ids = _store(ports, labelled)
            with closing(Wiring(settings.model_copy(update=own))) as ports:
                _ = ports.matcher, ports.embedder
                asked = tqdm(labelled.ask, desc=name, leave=False, disable=None)
                trials[name] = [_ask(Space(_SPACE, ports), row, ids) for row in asked]
    return trials


def _store(ports: Wiring, labelled: LabelledSet) -> dict[str, str]:
    """Returns the correction's id for each of the set's. A wording that two rows share stays with the first."""
    ids: dict[str, str] = {}
    owners: dict[str, str] = {}
    for row in tqdm(labelled.store, desc="storing", leave=False, disable=None):
        own_id = question_id(row.question)
        ids[row.id] = owners.get(own_id, own_id)
        if own_id in owners:
            continue
        variants = [text for text in distinct_questions(row.variants) if question_id(text) not in owners]
        content = Content(original_question=row.question, correct_answer=f"Answer {row.id}", question_variants=variants)
        submit(Space(_SPACE, ports), ADMIN, content)
        owners |= dict.fromkeys(map(question_id, content.wordings), own_id)
    while deliver_batch(ports):
        pass
    if backlog(ports):
        raise Unavailable("The set could not be indexed; check the embedder.")
    return ids


def _ask(space: Space, row: Asked, ids: dict[str, str]) -> Trial:
    began = time.perf_counter()
    reply = answer(space, Ask([{"role": "user", "content": row.text}], ADMIN.id), call_model=False).answer
    milliseconds = (time.perf_counter() - began) * 1000
    if reply.degraded:
        raise Unavailable(f"A lookup was degraded ({', '.join(reply.degraded)}), so the figures would be wrong.")
    related = tuple(related.correction_id for related in reply.related)
    return Trial(None if row.expect is None else ids[row.expect], reply.correction_id, related, row.kind, milliseconds)
