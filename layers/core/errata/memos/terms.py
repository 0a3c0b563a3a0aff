"""The words of a memo or a query, as the searches take them."""

import re
from functools import lru_cache

from errata.conversation.words import FUNCTION_WORDS, stem, word_set
from errata.normalise import unicode_form

# Nearly every statement has these, so they tell no two memos apart.
_SYNTAX = word_set(
    "select from where group by having limit join left inner right on using as and or not null is in between case "
    "when then else end distinct desc asc with over partition filter interval exists within except import def"
)
_IGNORED = FUNCTION_WORDS | _SYNTAX | word_set("sql query show list give get find tell write need want")
_ORDER_BY = re.compile(r"\border\s+by\b", re.IGNORECASE)  # alone, "order" is a thing that people ask about
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_NAME = re.compile(r"\w+")
_SEAM = re.compile(r"_+|(?<=[a-z])(?=[A-Z])")
_TERM_CHARS = 64


def terms_of(text: str) -> list[str]:
    """Stems; a name such as `order_items` both whole and by its parts; character pairs for scripts without spaces."""
    text = _ORDER_BY.sub(" ", unicode_form("NFKC", text))
    pairs = [run[at : at + 2] for run in _UNSPACED_SCRIPT.findall(text) for at in range(max(1, len(run) - 1))]
    spaced = _ACCENTS.sub("", unicode_form("NFD", _UNSPACED_SCRIPT.sub(" ", text)))
    return [term for name in _NAME.findall(spaced) for term in _terms_of_name(name[:_TERM_CHARS])] + pairs


def names_in(query: str) -> set[str]:
    """The terms of what is spelt like a table or a column: `order_items`, `unitPrice`."""
    return {term for name in _NAME.findall(query) if _SEAM.search(name) for term in terms_of(name)[-1:]}


def code_as_words(code: str) -> str:
    """Its names, spelt out, each once. To an embedder, the syntax makes all SQL look alike."""
    words = (part.lower() for name in _NAME.findall(_ORDER_BY.sub(" ", code)) for part in _SEAM.split(name))
    return " ".join(
        word for word in dict.fromkeys(words) if len(word) > 1 and word not in _SYNTAX and not word.isdigit()
    )


@lru_cache(maxsize=20_000)
def _terms_of_name(name: str) -> tuple[str, ...]:
    parts = [part.lower() for part in _SEAM.split(name) if part]
    words = [*parts, "".join(parts)] if len(parts) > 1 else parts
    return tuple(stem(word) for word in words if len(word) > 1 and word not in _IGNORED)
