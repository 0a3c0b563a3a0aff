"""The typed calls."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import datetime
from typing import Any, Literal, Self, TypeAlias, TypedDict, TypeVar, Unpack

from pydantic import ValidationError

from errata.client.connection import ApiError, Connection, Unreachable
from errata.client.replies import Corrected, Correction, Memo, Received, Reply, Voted

Question: TypeAlias = str | Sequence[Mapping[str, Any]]  # a text, or a conversation in OpenAI's format
R = TypeVar("R", bound=Received)


class Options(TypedDict, total=False):
    """The optional fields of a question; docs/api.md describes them."""

    user: str | None
    context: Mapping[str, str] | None
    scope: str | None
    shared: bool | None
    cache: bool | None
    cache_ttl: int | None
    corrections: Literal["auto", "serve", "guide", "off"] | None


class Stream:
    """An answer's text, piece by piece. `answer_id` is set before the first piece, and `reply` after the last."""

    def __init__(self, events: Generator[dict[str, Any], None, None]) -> None:
        self.answer_id: str | None = None
        self.reply: Reply | None = None
        self._pieces = self._read(events)

    def __iter__(self) -> Iterator[str]:
        return self._pieces

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Hang up, which stops the model."""
        self._pieces.close()

    def _read(self, events: Generator[dict[str, Any], None, None]) -> Generator[str, None, None]:
        with closing(events):
            for event in events:
                match event:
                    case {"type": "started", "answer_id": str(answer_id)}:
                        self.answer_id = answer_id
                    case {"type": "text", "text": str(text)}:
                        yield text
                    case {"type": "finished", **reply}:
                        self.reply = _typed(Reply, reply)
                    case {"type": "error", "error": {"code": str(code), "message": str(message)}}:
                        raise ApiError(502, code, message)
        if self.reply is None:
            raise Unreachable(503, "interrupted", "The answer broke off before its end.")


class Client(Connection):
    """Errata, on a laptop or on AWS. Every call raises ApiError when it fails."""

    def lookup(self, question: Question, *, judge: bool | None = None, **options: Unpack[Options]) -> Reply:
        """Answer from memory only. On a miss, `answer` is None. With `judge`, the model settles an unsure match."""
        return _typed(Reply, self.post("/lookup", _asking(question, judge=judge, **options)))

    def ask(self, question: Question, **options: Unpack[Options]) -> Reply:
        """Answer from a correction, else from the cache, else from the model."""
        return _typed(Reply, self.post("/chat", _asking(question, **options)))

    def stream(self, question: Question, **options: Unpack[Options]) -> Stream:
        """As `ask`, with the text as it is written. The question is sent when reading starts."""
        return Stream(self.events("/chat", _asking(question, stream=True, **options)))

    def record(self, question: str, answer: str, *, sources: Sequence[str] = (), **options: Unpack[Options]) -> Reply:
        """Record your own answer, so that it can be voted on and corrected. It is private unless `shared`."""
        body = _given(question=question, answer=answer, sources=sources, **options)
        return _typed(Reply, self.post("/api/answers", body))

    def recall(
        self, query: str, *, top_k: int | None = None, user: str | None = None, scope: str | None = None
    ) -> list[Memo]:
        """The up-voted answers that best fit a task, to show to your own model."""
        found = self.post("/api/memos/recall", _given(query=query, top_k=top_k, user=user, scope=scope))
        return [_typed(Memo, item) for item in found["items"]]

    def vote(
        self,
        answer_id: str,
        vote: Literal["up", "down", "none"],
        *,
        reason: Literal["wrong_answer", "wrong_match"] | None = None,
        comment: str | None = None,
        user: str | None = None,
    ) -> Voted:
        """Vote on an answer. A later vote replaces the earlier one, and "none" withdraws it."""
        body = _given(answer_id=answer_id, vote=vote, reason=reason, comment=comment, user=user)
        return _typed(Voted, self.post("/api/feedback", body))

    def correct(
        self,
        question: str | None,
        answer: str,
        *,
        answer_id: str | None = None,
        variants: Sequence[str] | None = None,
        wrong_answer: str | None = None,
        source: str | None = None,
        tags: Sequence[str] | None = None,
        context: Mapping[str, str] | None = None,
        valid_from: datetime | str | None = None,
        valid_until: datetime | str | None = None,
        user: str | None = None,
    ) -> Corrected:
        """Give the right answer. With an `answer_id`, `question` may be None: it is the one that was asked."""
        body = _given(
            original_question=question,
            correct_answer=answer,
            answer_id=answer_id,
            question_variants=variants,
            wrong_answer=wrong_answer,
            correct_answer_source=source,
            tags=tags,
            context=context,
            valid_from=valid_from,
            valid_until=valid_until,
            user=user,
        )
        return _typed(Corrected, self.post("/api/feedback/correct", body))

    def corrections(
        self, *, status: str | None = None, tag: str | None = None, search: str | None = None
    ) -> Iterator[Correction]:
        """Every correction that fits, most recently changed first. Each page is fetched when it is reached."""
        return (_typed(Correction, item) for item in self.items("/api/corrections", status=status, tag=tag, q=search))


def _asking(question: Question, /, **fields: Any) -> dict[str, Any]:
    return _given(**{"question" if isinstance(question, str) else "messages": question}, **fields)


def _given(**fields: Any) -> dict[str, Any]:
    """What is None is left to the server's default, or the key's."""
    return {name: value for name, value in fields.items() if value is not None}


def _typed(shape: type[R], received: Any) -> R:
    try:
        return shape.model_validate(received)
    except ValidationError as error:
        raise ApiError(502, "unexpected_reply", "The reply is not one of Errata's; check ERRATA_URL.") from error
