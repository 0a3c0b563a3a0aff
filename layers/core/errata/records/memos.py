"""What is stored for a memo, and how callers see one."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from pydantic import Field

from errata.language.normalise import digest
from errata.ports.store import Key, Listing
from errata.records.base import Model, Record, in_time_order
from errata.records.provenance import Provenance, text_id

KIND = "memo"
PHRASES_JOB = "phrases"
Status = Literal["pending", "processing", "completed", "failed", "cancelled"]
Origin = Literal["model", "cache"]
ElementKind = Literal["reasoning", "sql", "chart", "python", "text"]


class Element(Model):
    kind: ElementKind  # "text" is a plain answer, and then the only element
    text: str
    attributes: str = ""  # as the answer wrote them in the opening tag


def audience_of(scope: str | None, owner: str | None) -> str:
    return digest(scope or "", owner or "")[:32] if scope or owner else ""


class Reach(NamedTuple):
    """Who is recalling, and in which scope and context."""

    scope: str
    person: str | None = None
    context: Mapping[str, str] = {}

    @property
    def audiences(self) -> list[str]:
        owners = [None, self.person] if self.person else [None]
        return [audience_of(scope, owner) for owner in owners for scope in (None, self.scope)]


class Memo(Record):
    id: str
    life: str  # new whenever this id is made anew, so that an earlier life's votes and recalls do not count
    prompt: str
    elements: list[Element]
    origin: Origin
    answer_ids: list[str] = []
    question_ids: list[str] = []  # of the wordings that got this answer; none if the prompt does not stand alone
    tags: list[str] = []
    phrases: list[str] = []  # queries that it should be found by
    phrases_by_admin: bool = False  # then an edit keeps them
    status: Status = "pending"
    error: str | None = None
    awaits_review: bool = False
    up_votes: int = 0
    created_by: str
    created_at: float
    made_from: Provenance = Provenance()
    shared: bool = False
    owner: str | None = None  # of one that is not shared: the only person who may recall it
    scope: str | None = None  # None: every scope
    prompt_public: bool = False  # whether a reviewer has published the asker's words
    held: bool = False  # stored by format 1, which did not record whom an answer was for

    @staticmethod
    def key_of(space: str, memo_id: str) -> Key:
        return Key(f"{space}#memo#{memo_id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)

    def listing(self) -> Listing:
        return Listing(f"{self.space}#memos", in_time_order(self.created_at, self.id))

    @property
    def recallable(self) -> bool:
        """One that could not be embedded is still found by keyword."""
        return self.status in ("completed", "failed")

    @property
    def lacks_phrases(self) -> bool:
        """A private memo is not sent to the model for them."""
        return self.shared and self.status == "completed" and not self.phrases

    @property
    def edition(self) -> str:
        """Changes whenever an answer that was written from it must no longer be served."""
        work = (each.model_dump_json() for each in self.elements)
        return digest(self.life, self.audience, self.public_prompt or "", *work)[:32]

    @property
    def audience(self) -> str:
        """Whom it is for, as the index files it."""
        return audience_of(self.scope, None if self.shared or self.held else self.owner or "nobody")

    @property
    def public_prompt(self) -> str | None:
        """As those who may recall it are shown it. A private memo's prompt is its owner's own."""
        return self.prompt if self.prompt_public or not self.shared else None

    @classmethod
    def upgraded(cls, fields: dict[str, Any]) -> dict[str, Any]:
        plain = [text_id(each["text"]) for each in fields["elements"] if each["kind"] == "text"]
        return {"made_from": Provenance(made_at=fields["created_at"], texts=[fields["life"], *plain]), "held": True}

    def says_the_same(self, other: "Memo") -> bool:
        return (self.prompt, self.elements) == (other.prompt, other.elements)

    def text_of(self, *kinds: ElementKind) -> str:
        return "\n\n".join(each.text or each.attributes for each in self.elements if each.kind in kinds)


class Hold(Record):
    """One standing up-vote's hold on a memo."""

    id: str
    memo_id: str
    life: str

    @staticmethod
    def id_of(target_id: str, ballot: str, voter: str) -> str:
        return digest(target_id, ballot, voter)[:32]

    @staticmethod
    def key_of(space: str, hold_id: str) -> Key:
        return Key(f"{space}#hold#{hold_id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)


class ShownMemo(Model):
    id: str
    prompt: str | None = Field(description="Null for an asker, unless it is their own or a reviewer published it.")
    content: str = Field(description="The <memo> block. The next five fields are its elements, each kind joined.")
    reasoning: str | None
    sql: str | None
    chart: str | None
    python: str | None
    text: str | None = Field(description="A plain answer; null when the memo has any of the other elements.")
    tags: list[str]


class RecalledMemo(ShownMemo):
    score: float = Field(description="Relevance to the query, from 0 to 1.")
