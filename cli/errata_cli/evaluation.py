"""Measures the matcher on labelled sets, through the real lookup, on a laptop back end that is then thrown away."""

import json
import random
import statistics
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from tqdm import tqdm

from errata.corrections.proposals import submit
from errata.errors import Invalid, Unavailable
from errata.language.normalise import question_id
from errata.ports import Space
from errata.ports.models import Message
from errata.records.callers import ADMIN
from errata.records.corrections import Content, distinct_questions
from errata.settings import Settings
from errata.storage.outbox import backlog
from errata.telemetry import reporting
from errata.wiring import Wiring
from errata.workflows import qualification
from errata.workflows.lookup import Query, look_up
from errata_cli.server.background import deliver_batch
from errata_functions.http.fields import AnswerText, Question, Variants
from errata_functions.http.parsing import check_storable, describe


class _Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Stored(_Row):
    id: str
    question: Question
    variants: Variants = []
    answer: AnswerText | None = None  # the judge reads it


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

    def sample(self, size: int | None) -> Self:
        """The same questions on every run."""
        is_all = size is None or size >= len(self.ask)
        return self if is_all else self.model_copy(update={"ask": random.Random(0).sample(self.ask, size or 0)})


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
    judge_calls: int
    later: "Trial | None" = None  # the same question, after an exchange about another

    @property
    def reached(self) -> bool:
        return self.expected in (self.served, *self.related)


def measures(trials: Sequence[Trial]) -> dict[str, float | None]:
    """A measure with nothing to divide by is None."""
    wanted = [trial for trial in trials if trial.expected]
    right = sum(trial.served == trial.expected for trial in wanted)
    later = [trial.later for trial in wanted if trial.later]
    times = [trial.milliseconds for trial in trials]
    return {
        "questions": len(trials),
        "recall": _share(right, len(wanted)),
        "precision": _share(right, sum(bool(trial.served) for trial in trials)),
        "false_serves": _share(sum(bool(t.served) for t in trials if not t.expected), len(trials) - len(wanted)),
        "reach": _share(sum(trial.reached for trial in wanted), len(wanted)),
        "later_recall": _share(sum(trial.served == trial.expected for trial in later), len(later)),
        "later_reach": _share(sum(trial.reached for trial in later), len(later)),
        "judge_calls": _share(sum(trial.judge_calls for trial in trials), len(trials)),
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
    """The rules differ only in their matcher and judge. Each starts cold: none gains from what another has read."""
    with tempfile.TemporaryDirectory(prefix="errata-eval-") as folder:
        # A verdict that would be late reaches the next asker, so it is waited for.
        own = {"backend": "local", "data_dir": Path(folder), "corrections_enabled": True, "judge_deadline": 60}
        no_judge = next(iter(rules.values())).model_copy(update=own | {"judge_enabled": False})
        with closing(Wiring(no_judge)) as ports:
            ids = _store(ports, labelled)
        trials = {}
        for name, settings in rules.items():
            with closing(Wiring(settings.model_copy(update=own))) as ports:
                trials[name] = _run(Space(_SPACE, ports), ports, labelled, ids, name)
        return trials


def _run(space: Space, ports: Wiring, labelled: LabelledSet, ids: dict[str, str], name: str) -> list[Trial]:
    _ = ports.matcher, ports.embedder
    has_judge = bool(qualification.judge_name(space.settings))
    if has_judge:
        _sit_exam(space, ports)
    trials = []
    for place, row in enumerate(tqdm(labelled.ask, desc=name, leave=False, disable=None)):
        trial = _ask(space, ports, row, ids, [])
        others = [stored for stored in labelled.store if stored.id != row.expect]
        if row.expect and others and not has_judge:
            other = others[place % len(others)]
            earlier = [
                {"role": "user", "content": other.question},
                {"role": "assistant", "content": other.answer or "."},
            ]
            trial = replace(trial, later=_ask(space, ports, row, ids, earlier))
        trials.append(trial)
    return trials


def _sit_exam(space: Space, ports: Wiring) -> None:
    qualification.enrol(space)
    while deliver_batch(ports):
        pass
    if (standing := qualification.standing(space, 1)).status != "passed":
        raise Unavailable(f"The judge {standing.model} cannot be measured. {standing.reason}")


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
        answer = row.answer or f"[answer {len(ids)}]"
        content = Content(original_question=row.question, correct_answer=answer, question_variants=variants)
        submit(Space(_SPACE, ports), ADMIN, content)
        owners |= dict.fromkeys(map(question_id, content.wordings), own_id)
    while deliver_batch(ports):
        pass
    if backlog(ports.store):
        raise Unavailable("The set could not be indexed; check the embedder.")
    return ids


def _ask(space: Space, ports: Wiring, row: Asked, ids: dict[str, str], earlier: Sequence[Message]) -> Trial:
    began = time.perf_counter()
    with reporting() as report:
        found = look_up(space, ports, Query([*earlier, {"role": "user", "content": row.text}], may_call_model=True))
    milliseconds = (time.perf_counter() - began) * 1000
    # A judge that fails now and then is measured as it is: those questions go unserved.
    if failed := [part for part in report.degraded if part != "judge"]:
        raise Unavailable(f"A lookup was degraded ({', '.join(failed)}), so the figures would be wrong.")
    return Trial(
        expected=None if row.expect is None else ids[row.expect],
        served=found.correction.id if found.correction else None,
        related=tuple(guide.id for guide in found.guides),
        kind=row.kind,
        milliseconds=milliseconds,
        judge_calls=report.metrics.get("JudgeCalls", 0),
    )
