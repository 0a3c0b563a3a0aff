"""A correction as a test of the model: does it give the right answer without being shown it?"""

import time
from dataclasses import dataclass
from typing import Literal

from errata.errors import Conflict, UpstreamError
from errata.language.normalise import digest, same_answer
from errata.language.prompt import build_prompt
from errata.matching.grades import Paper, has_the_words_of
from errata.ports import Ports, Space
from errata.ports.models import ModelReply, ModelRequest
from errata.ports.store import Key
from errata.records.base import Record
from errata.records.corrections import Correction
from errata.storage.reader import Reader
from errata.storage.transactions import transact
from errata.storage.wordings import applying, get_correction
from errata.workflows.generation import call_model

Outcome = Literal["learned", "right", "wrong", "regressed"]
Grader = Literal["text", "model", "words"]


class Pass(Record):
    """The last time that the model answered a correction's question rightly by itself. It holds nobody's words."""

    correction_id: str
    answer_digest: str  # a correction with a new answer starts afresh
    model: str
    passed_at: float

    @staticmethod
    def key_of(space: str, correction_id: str) -> Key:
        return Key(f"{space}#pass#{correction_id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.correction_id)


@dataclass(frozen=True)
class Result:
    correction: Correction
    question: str
    answer: str
    model: str
    right: bool
    graded_by: Grader
    earlier: Pass | None

    @property
    def outcome(self) -> Outcome:
        if self.right:
            return "right" if self.earlier else "learned"
        return "regressed" if self.earlier else "wrong"


def check(space: Space, ports: Ports, correction_id: str) -> Result:
    """Only a pass is stored, so a regression is reported again until it is mended or accepted."""
    deadline = time.monotonic() + space.settings.model_deadline
    reader = Reader(space.store)
    correction = get_correction(reader, space.name, correction_id)
    if correction.id not in [each.id for each in applying(space, correction.original_question, correction.context)]:
        raise Conflict("It is not in service today, or a later answer has taken over.", code="not_in_service")
    question = correction.public_wording() or correction.original_question
    reply = _unaided_answer(ports, question, deadline)
    right, graded_by = _grade(ports, correction, question, reply.text, deadline)
    if not right and (reply.finish_reason == "length" or not reply.text.strip()):
        raise UpstreamError("The model's answer was empty or cut off, so it cannot be graded.")

    model, answer_digest = reply.model or ports.model.name, digest(*correction.correct_answer.split())
    earlier = reader.get(Pass, Pass.key_of(space.name, correction.id))
    if earlier and earlier.answer_digest != answer_digest:
        earlier = None
    if right:
        passed = Pass(
            space=space.name,
            correction_id=correction.id,
            answer_digest=answer_digest,
            model=model,
            passed_at=space.now(),
            expires_at=space.in_days(space.settings.correction_ttl_days),
        )
        transact(space, lambda tx: tx.put(passed))
    return Result(correction, question, reply.text, model, right, graded_by, earlier)


def accept(space: Space, correction_id: str) -> None:
    """Forget that the model ever had it right."""
    get_correction(Reader(space.store), space.name, correction_id)
    transact(space, lambda tx: tx.delete(Pass.key_of(space.name, correction_id)))


def _unaided_answer(ports: Ports, question: str, deadline: float) -> ModelReply:
    """With the system prompt and the documents, and nothing from memory. Without its documents it is no fair test."""
    passages = ports.retriever.retrieve(question) if ports.retriever else []
    turns = [{"role": "user", "content": question}]
    messages = build_prompt(turns, system_prompt=ports.settings.system_prompt, passages=passages, related=[])
    return call_model(ports, ModelRequest(messages, deadline, passages=passages))


def _grade(ports: Ports, correction: Correction, question: str, answer: str, deadline: float) -> tuple[bool, Grader]:
    if same_answer(answer, correction.correct_answer):
        return True, "text"
    if not answer.strip() or same_answer(answer, correction.wrong_answer or ""):
        return False, "text"
    if ports.model.generates:
        paper = Paper(question, correction.correct_answer, correction.wrong_answer, answer)
        if (grade := paper.grade_in(call_model(ports, ModelRequest(paper.messages(), deadline)).text)) is not None:
            return grade, "model"
    return has_the_words_of(correction.correct_answer, answer, question), "words"
