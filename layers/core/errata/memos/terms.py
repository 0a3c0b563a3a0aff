"""The keywords of a memo or a query."""

import re
import unicodedata
from functools import lru_cache

from errata.conversation.words import FUNCTION_WORDS, stem, word_set

# Nearly every query has these, so they tell no two memos apart.
_IGNORED = FUNCTION_WORDS | word_set(
    "select join left inner group having limit distinct case end null asc desc import def "
    "sql query show list give get find tell write need want"
)
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_NAME = re.compile(r"\w+")
_SEAM = re.compile(r"_+|(?<=[a-z])(?=[A-Z])")
_TERM_CHARS = 64


def terms_of(text: str) -> list[str]:
    """Stems; a name such as `order_items` both whole and by its parts; character pairs for scripts without spaces."""
    text = unicodedata.normalize("NFKC", text)
    pairs = [run[at : at + 2] for run in _UNSPACED_SCRIPT.findall(text) for at in range(max(1, len(run) - 1))]
    spaced = _ACCENTS.sub("", unicodedata.normalize("NFD", _UNSPACED_SCRIPT.sub(" ", text)))
    return [term for name in _NAME.findall(spaced) for term in _terms_of_name(name[:_TERM_CHARS])] + pairs


@lru_cache(maxsize=20_000)
def _terms_of_name(name: str) -> tuple[str, ...]:
    parts = [part.lower() for part in _SEAM.split(name) if part]
    words = [*parts, "".join(parts)] if len(parts) > 1 else parts
    return tuple(stem(word) for word in words if len(word) > 1 and word not in _IGNORED)
