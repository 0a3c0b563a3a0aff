"""What the index holds for a memo: one part for the whole, and for a long one a part for each stretch."""

from collections.abc import Callable, Iterator

from errata.memos.records import Memo
from errata.memos.terms import terms_of
from errata.ports.index import Part
from errata.ports.models import Vector

# About what the smallest embedder reads of SQL, which takes more tokens than prose.
STRETCH_CHARS = 600
_PROMPT_WEIGHT = 1.0
_PROSE_WEIGHT = 0.5
_CODE_WEIGHT = 1.0


def parts_of(memo: Memo, embed: Callable[[str], Vector] | None) -> list[Part]:
    """With no `embed`, they are found by keyword only."""
    fields = _fields(memo)
    openings = [(weight, text[:STRETCH_CHARS]) for weight, text in fields]
    stretches = [each for _, text in fields if len(text) > STRETCH_CHARS for each in _stretches(text)]
    parts = [Part("whole", embed and _blend(openings, embed), _keywords(" ".join(text for _, text in openings)))]
    return parts + [Part(str(at), embed and embed(text), _keywords(text)) for at, text in enumerate(stretches)]


def searchable_text(memo: Memo) -> str:
    return "\n".join(text for _, text in _fields(memo))


def _fields(memo: Memo) -> list[tuple[float, str]]:
    # Beside SQL, a chart or a script mostly says how to draw its result.
    sql, other_code = memo.text_of("sql"), memo.text_of("python", "chart")
    fields = [
        (_PROMPT_WEIGHT, memo.prompt),
        (_PROSE_WEIGHT, memo.text_of("reasoning", "text")),
        (_CODE_WEIGHT, sql),
        (0.0 if sql else _CODE_WEIGHT, other_code),
    ]
    return [(weight, " ".join(text.split())) for weight, text in fields if text.strip()]


def _blend(fields: list[tuple[float, str]], embed: Callable[[str], Vector]) -> Vector:
    first, *others = (embed(text) * weight for weight, text in fields if weight)
    total = sum(others, first)
    unit: Vector = total / float(total @ total) ** 0.5
    return unit


def _stretches(text: str) -> Iterator[str]:
    while len(text) > STRETCH_CHARS:
        cut = text.rfind(" ", STRETCH_CHARS // 2, STRETCH_CHARS) + 1 or STRETCH_CHARS
        yield text[:cut]
        text = text[cut:]
    yield text


def _keywords(text: str) -> str:
    return " ".join(terms_of(text))
