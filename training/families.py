"""Reads the model-written question families in training/data."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

DATA = Path(__file__).parent / "data"
LOOKALIKE_KINDS = frozenset(
    {"opposite", "negation", "number", "unit-or-time", "entity", "scope", "direction", "ask", "symbol"}
)


@dataclass(frozen=True)
class Meaning:
    """Wordings that share an answer, and how they differ from their family's base."""

    kind: str
    wordings: tuple[str, ...]


@dataclass(frozen=True)
class Family:
    """A base question, first, and its look-alikes. No two of them share an answer."""

    domain: str
    meanings: tuple[Meaning, ...]

    @property
    def held_out(self) -> bool:
        """Whether the whole domain is kept from the cross-encoder."""
        return zlib.crc32(self.domain.encode()) % 6 == 0


def read_families(folder: Path = DATA) -> list[Family]:
    return [family for path in sorted(folder.glob("*.txt")) for family in _read(path)]


def _read(path: Path) -> Iterator[Family]:
    domain = ""
    meanings: list[Meaning] = []
    for line in [*path.read_text(encoding="utf-8").splitlines(), ""]:
        kind, _, rest = line.partition(": ")
        if meanings and kind not in LOOKALIKE_KINDS:
            yield Family(domain, tuple(meanings))
            meanings = []
        if line.startswith("#"):
            domain = line.lstrip("# ").strip()
        elif kind in (LOOKALIKE_KINDS if meanings else {"base"}):
            meanings.append(Meaning(kind, tuple(part.strip() for part in rest.split(" | "))))
        elif line.strip():
            raise ValueError(f"{path.name}: expected `kind: wording | wording`, found {line!r}")
