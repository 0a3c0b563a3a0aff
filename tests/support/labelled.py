"""Reads a file of texts, one a line, under `[label]` lines."""

from pathlib import Path

DATA = Path(__file__).parents[1] / "unit" / "data"


def labelled(name):
    groups = {}
    for line in (DATA / name).read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            texts = groups.setdefault(line.strip("[]"), [])
        elif line and not line.startswith("#"):
            texts.append(line)
    return groups
