"""Measures the matcher on labelled sets, through the real path, on a laptop back end that is then thrown away."""

import json
import statistics
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from tqdm import tqdm

from errata.corrections.proposals import submit
from errata.errors import Invalid, Unavailable
from errata.language.normalise import question_id
from errata.ports import Space
from errata.records.answers import Ask
from errata.records.callers import ADMIN
from errata.records.corrections import Content, distinct_questions
from errata.settings import Settings
from errata.storage.outbox import backlog
from errata.wiring import Wiring
from errata.workflows.ask import answer
from errata_cli.server.background import deliver_batch
from errata_functions.http.fields import Question, Variants
from errata_functions.http.parsing import check_storable, describe


class _Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Stored(_Row):
    id: str
    question: Question
    variants: Variants = []


class Asked(_Row):
    text: Question
    expect: str | None
    kind: str | None = None


class LabelledSet(_Row):
    store: list[Stored]
    ask: list[Asked]

    @model_validator(mode="after")
    def _expects_what_is_stored(self) -> Self:
        ids = {None, *(row.id for row in self.store)}
        for place, row in enumerate(self.ask):
            if row.expect not in ids:
                raise ValueError(f"ask.{place}.expect: nothing in store has the id {row.expect!r}")
        return self


def read_set(path: Path) -> LabelledSet:
    try:
        data = json.loads(path.read_bytes())
        check_storable(data)
        return LabelledSet.model_validate(data)
    except ValidationError as error:
        raise Invalid(f"{path}: {describe(error)}") from None
    except Invalid as error:
        raise Invalid(f"{path}: {error.message}") from None
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{path} is not valid JSON in UTF-8: {error}.") from None


@dataclass(frozen=True)
class Trial:
    expected: str | None
    served: str | None
    related: tuple[str, ...]
    kind: str | None
    milliseconds: float


def measures(trials: Sequence[Trial]) -> dict[str, float | None]:
    """A measure with nothing to divide by is None."""
    wanted = [trial for trial in trials if trial.expected]
    right = sum(trial.served == trial.expected for trial in wanted)
    times = [trial.milliseconds for trial in trials]
    return {
        "questions": len(trials),
        "recall": _share(right, len(wanted)),
        "precision": _share(right, sum(bool(trial.served) for trial in trials)),
        "false_serves": _share(sum(bool(t.served) for t in trials if not t.expected), len(trials) - len(wanted)),
        "reach": _share(sum(t.expected in (t.served, *t.related) for t in wanted), len(wanted)),
        "p50_ms": statistics.median(times) if times else None,
        "p95_ms": statistics.quantiles(times, n=20, method="inclusive")[-1] if len(times) > 1 else None,
    }


def by_kind(trials: Sequence[Trial]) -> dict[str, dict[str, float | None]]:
    kinds = sorted({trial.kind for trial in trials if trial.kind})
    return {kind: measures([trial for trial in trials if trial.kind == kind]) for kind in kinds}


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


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
                trials[name] = [_ask(Space(_SPACE, ports), ports, row, ids) for row in asked]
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
    if backlog(ports.store):
        raise Unavailable("The set could not be indexed; check the embedder.")
    return ids


def _ask(space: Space, ports: Wiring, row: Asked, ids: dict[str, str]) -> Trial:
    began = time.perf_counter()
    reply = answer(space, ports, Ask([{"role": "user", "content": row.text}], ADMIN.id), call_model=False).answer
    milliseconds = (time.perf_counter() - began) * 1000
    if reply.degraded:
        raise Unavailable(f"A lookup was degraded ({', '.join(reply.degraded)}), so the figures would be wrong.")
    related = tuple(related.correction_id for related in reply.related)
    return Trial(None if row.expect is None else ids[row.expect], reply.correction_id, related, row.kind, milliseconds)
