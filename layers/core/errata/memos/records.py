"""What is stored for a memo."""

from typing import Literal

from errata.errors import NotFound
from errata.normalise import digest
from errata.ports.store import Key, Listing
from errata.storage.records import Model, Reader, Record, in_time_order

KIND = "memo"
PHRASES_JOB = "phrases"
Status = Literal["pending", "processing", "completed", "failed", "cancelled"]
Origin = Literal["model", "cache"]
ElementKind = Literal["reasoning", "sql", "chart", "python", "text"]


class Element(Model):
    kind: ElementKind  # "text" is a plain answer, and then the only element
    text: str
    attributes: str = ""  # as the answer wrote them in the opening tag


class Gist(Model):
    embedder: str
    vector: str  # a signed byte a value, in Base64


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
    gist: Gist | None = None
    status: Status = "pending"
    error: str | None = None
    awaits_review: bool = False
    up_votes: int = 0
    created_by: str
    created_at: float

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
        return self.status == "completed" and not self.phrases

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


def get_memo(reader: Reader, space: str, memo_id: str) -> Memo:
    if memo := reader.get(Memo, Memo.key_of(space, memo_id)):
        return memo
    raise NotFound(f"No memo has the id {memo_id}.")
