"""What the judge is asked, what it decided, and whether it may decide at all."""

from typing import Literal

from errata.ports.store import Key
from errata.records.base import Model, Record

VERDICT_JOB, EXAM_JOB = "verdict", "exam"
JUDGE_PREFIX = "judge:"  # which no space's name can begin with
ExamStatus = Literal["sitting", "passed", "failed", "unreachable"]


class Option(Model):
    questions: list[str]
    answer: str


class Case(Model):
    message: str
    options: list[Option]
    earlier: list[tuple[str, str]] = []  # who spoke, and what they said
    app_instructions: str = ""


class Verdict(Model):
    option: int | None = None  # its place among the case's options, from 0
    sure: bool = False


class Hearing(Record):
    """Holds a case only while the queue has yet to finish it, and from then on the verdict alone."""

    id: str  # a hash of the judge, the case and the options' versions
    case: Case | None = None
    verdict: Verdict | None = None

    @staticmethod
    def key_of(hearing_id: str) -> Key:
        return Key(f"{JUDGE_PREFIX}{hearing_id}")

    def key(self) -> Key:
        return self.key_of(self.id)


class Qualification(Record):
    """How far one model has come in the exam. It holds for every space."""

    space: str = "*"
    judge_id: str
    status: ExamStatus = "sitting"
    asked: int = 0
    right: int = 0
    problem: str = ""
    reasons: bool = False  # such a model refuses a temperature, and spends a small token limit on thinking

    @staticmethod
    def key_of(judge_id: str) -> Key:
        return Key(f"{JUDGE_PREFIX}exam", judge_id)

    def key(self) -> Key:
        return self.key_of(self.judge_id)
