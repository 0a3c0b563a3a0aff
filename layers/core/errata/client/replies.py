"""What the server answers. Fields that a newer server adds are kept, so an older client goes on working."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict


class Received(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)


class Match(Received):
    kind: str
    confidence: float
    question: str | None


class Related(Received):
    """A correction that may bear on the question."""

    correction_id: str
    question: str | None
    answer: str
    confidence: float


class Memo(Received):
    id: str
    prompt: str | None
    content: str
    tags: list[str]
    score: float


class Reply(Received):
    answer: str | None
    source: Literal["correction", "cache", "model", "none"]
    verified: bool
    answer_id: str
    question: str | None = None
    correction_id: str | None = None
    cache_entry_id: str | None = None
    match: Match | None = None
    related: list[Related] = []
    guided_by: list[str] = []
    sources: list[str] = []
    memos: list[Memo] = []
    shared: bool = False
    degraded: list[str] = []
    finish_reason: str | None = None


class Voted(Received):
    feedback_score: int
    flagged: bool
    deleted: bool
    memo_id: str | None = None


class Corrected(Received):
    id: str
    status: Literal["live", "pending"]


class Correction(Received):
    id: str
    version: int
    status: str
    original_question: str
    question_variants: list[str]
    correct_answer: str
    correct_answer_source: str | None
    tags: list[str]
    context: dict[str, str] = {}
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    corrected_by: str
    corrected_at: datetime
    times_reused: int
