"""What `errata check` remembers."""

from errata.ports.store import Key
from errata.records.base import Record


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
