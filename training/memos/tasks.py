"""Reads the model-written tasks in training/memos/data."""

import zlib
from dataclasses import dataclass
from pathlib import Path

from errata.memos.gists import gist_text

DATA = Path(__file__).parent / "data"


@dataclass(frozen=True)
class Task:
    prompt: str
    reasoning: str
    names: str
    queries: tuple[str, ...]

    @property
    def text(self) -> str:
        return gist_text(self.prompt, self.reasoning, self.names)


@dataclass(frozen=True)
class Domain:
    """Tasks on the same tables, so each is a hard rival to the others."""

    name: str
    tasks: list[Task]

    @property
    def held_out(self) -> bool:
        """Kept from training, for comparing recipes."""
        return zlib.crc32(self.name.encode()) % 16 == 0


def read_domains(folder: Path = DATA) -> list[Domain]:
    domains: list[Domain] = []
    for path in sorted(folder.glob("*.txt")):
        for line in filter(str.strip, path.read_text(encoding="utf-8").splitlines()):
            fields = [field.strip() for field in line.split(" | ")]
            if line.startswith("#"):
                domains.append(Domain(line.lstrip("# "), []))
            elif len(fields) > 3 and domains:
                domains[-1].tasks.append(Task(fields[0], fields[1], fields[2].strip("-"), tuple(fields[3:])))
            else:
                raise ValueError(f"{path.name}: expected `request | reasoning | names | query…`, found {line!r}")
    return domains
