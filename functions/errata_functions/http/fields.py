"""The building blocks of request and response models."""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, Generic, TypeVar

from pydantic import (
    AfterValidator,
    AliasChoices,
    AliasGenerator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    WithJsonSchema,
)
from pydantic.alias_generators import to_camel

from errata import limits
from errata.language.normalise import normalise
from errata.records.corrections import read_moment
from errata.settings import SPACE_PATTERN

T = TypeVar("T")
ID_PATTERN = r"^[A-Za-z0-9._-]{1,200}$"
_EITHER_SPELLING = AliasGenerator(validation_alias=lambda name: AliasChoices(name, to_camel(name)))


class Body(BaseModel):
    """Strict about types. Unknown fields are refused, so that a misspelt one loses nothing silently."""

    model_config = ConfigDict(strict=True, extra="forbid", alias_generator=_EITHER_SPELLING)

    def __repr__(self) -> str:
        """Powertools writes a route's arguments into a debug line, and users' text belongs in no log."""
        return f"{type(self).__name__}(…)"


class Query(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Reply(BaseModel):
    model_config = ConfigDict(from_attributes=True)


def _not_blank(text: str) -> str:
    if not (text.strip() if text.isascii() else normalise(text)):
        raise ValueError("must not be blank")
    return text


def _none_if_blank(text: str | None) -> str | None:
    return text if text and text.strip() else None


def _moment(value: object, *, end: bool) -> float | None:
    if value in (None, ""):
        return None
    try:
        return read_moment(value if isinstance(value, str) else "", end=end)
    except ValueError:
        raise ValueError("must be a date such as 2027-01-31, or a time such as 2027-01-31T09:00:00+01:00") from None


NotBlank = AfterValidator(_not_blank)
_Trimmed = AfterValidator(lambda text: text.strip())
_Optional = AfterValidator(_none_if_blank)

Id = Annotated[str, StringConstraints(pattern=ID_PATTERN)]
# The id of a completion or a response holds its answer's.
AnswerId = Annotated[Id, AfterValidator(lambda given: given.removeprefix("chatcmpl-").removeprefix("resp_"))]
SpaceName = Annotated[str, StringConstraints(pattern=SPACE_PATTERN)]
Name = Annotated[str, StringConstraints(max_length=limits.NAME_CHARS), NotBlank]
Question = Annotated[str, StringConstraints(max_length=limits.QUESTION_CHARS), NotBlank, _Trimmed]
AnswerText = Annotated[str, StringConstraints(max_length=limits.ANSWER_CHARS), NotBlank]
Source = Annotated[str, StringConstraints(max_length=limits.SOURCE_CHARS), NotBlank, _Trimmed]
Tag = Annotated[str, StringConstraints(max_length=limits.TAG_CHARS), NotBlank, _Trimmed]
Phrase = Annotated[str, StringConstraints(max_length=limits.PHRASE_CHARS), NotBlank, _Trimmed]
Variants = Annotated[list[Question], Field(max_length=limits.VARIANTS)]
Sources = Annotated[list[Source], Field(max_length=limits.SOURCES)]
Tags = Annotated[list[Tag], Field(max_length=limits.TAGS)]
Phrases = Annotated[list[Phrase], Field(max_length=limits.PHRASES)]
Context = Annotated[
    dict[Tag, Annotated[Name, _Trimmed]],
    Field(max_length=limits.CONTEXT_PAIRS, description='What an answer depends on, such as {"plan": "pro"}.'),
]
Shared = Annotated[
    bool | None,
    Field(description="Whether the answer holds nothing personal, and so may be served to others."),
]
PublicQuestion = Annotated[
    Question | None,
    Field(description="From a reviewer: a wording for all to see. A new one becomes a variant."),
]
_ISO_8601 = WithJsonSchema(
    {"anyOf": [{"type": "string"}, {"type": "null"}], "description": "ISO 8601; UTC by default."}
)
ValidFrom = Annotated[float | None, BeforeValidator(partial(_moment, end=False)), _ISO_8601]
ValidUntil = Annotated[float | None, BeforeValidator(partial(_moment, end=True)), _ISO_8601]
# A form's empty optional box means "none".
OptionalAnswer = Annotated[Annotated[str, StringConstraints(max_length=limits.ANSWER_CHARS)] | None, _Optional]
OptionalSource = Annotated[Annotated[str, StringConstraints(max_length=limits.SOURCE_CHARS)] | None, _Optional]
Comment = Annotated[Annotated[str, StringConstraints(max_length=limits.COMMENT_CHARS)] | None, _Optional]
# Read from epoch seconds, and written as ISO 8601 in UTC.
Moment = Annotated[datetime, AfterValidator(lambda moment: moment.astimezone(UTC))]


class PageQuery(Query):
    limit: int = Field(50, ge=1, le=limits.PAGE_ITEMS, description=f"From 1 to {limits.PAGE_ITEMS}; by default 50.")
    cursor: str | None = Field(None, max_length=4_000)


class Page(Reply, Generic[T]):
    items: list[T]
    next_cursor: str | None = None


class Ok(Reply):
    ok: bool = True


class ErrorDetails(Reply):
    code: str
    message: str


class Error(Reply):
    error: ErrorDetails


def given_fields(body: BaseModel) -> dict[str, Any]:
    return {name: getattr(body, name) for name in body.model_fields_set}
