"""Accepts a legacy code page only where the file leaves no doubt, as a wrong one would spoil every row."""

import re

from errata.charsets.code_pages import guess_code_page
from errata.transfer.columns import field_named
from errata.transfer.options import ambiguous_encoding

_EXAMPLES = 4


def detect_code_page(data: bytes) -> str:
    guess = guess_code_page(data, _has_known_header)
    if guess.code_page:
        return guess.code_page
    examples = _examples(dict(list(guess.readings.items())[:_EXAMPLES]))
    raise ambiguous_encoding(
        f"The file is not UTF-8, and its encoding is not clear: {examples}. "
        "Name the right one with --encoding, or save the file as UTF-8."
    )


def _has_known_header(text: str) -> bool:
    return any(field_named(cell) for cell in re.split(r"[,;|\t\n]", text[:500]) if re.search(r"[^\W\x00-\x7f]", cell))


def _examples(readings: dict[str, str]) -> str:
    """The readings at the first place where they differ."""
    columns = enumerate(zip(*readings.values(), strict=False))
    at = next((place for place, chars in columns if len(set(chars)) > 1), 0)
    around = {name: " ".join(text[max(0, at - 12) : at + 12].split()) for name, text in readings.items()}
    return ", ".join(f'{name} gives "{text}"' for name, text in around.items())
