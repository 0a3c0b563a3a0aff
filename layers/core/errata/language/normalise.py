"""The form of a question that is hashed. Stored ids depend on it: changing it needs a migration."""

import hashlib
import re
import unicodedata
from functools import lru_cache
from typing import Literal

from errata.language.notation import BEFORE_A_MENTION, fold_prose, is_about_computing, is_code, lines_of

_REPLACEMENTS = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ", "'")
    | dict.fromkeys("“”„‟«»", '"')
    | dict.fromkeys("‐‑‒–—−", "-")
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff", "")
)
# NFKC would turn 10² into 102 and 1½ into 11⁄2.
_RAISED_OR_FRACTION = re.compile("([²³¹¼½¾\u2070-\u209f\u2150-\u215f]+)")
# Unicode's "stream-safe" form. Putting a longer run of marks in order would take quadratic time.
_THIRTY_MARKS = re.compile(r"(?:[^\w\s\x00-\x7f\u034f]|[\uff9e\uff9f]){30}(?!\u034f)")
_END_PUNCTUATION = " ?.!。؟।"
# A factorial, the shell's $? and a path such as `cd ..` end in punctuation that is part of the question.
_MEANINGFUL_ENDING = re.compile(r"(?<=\d)!(?!!)|(?<=\$)[?!]|(?<=/)\.{1,2}(?!\.)| \.\.(?!\.)")
_OPERATOR = re.compile(r" (?:\?\?|!!|\?\.|\.\.\.|!|\.)(?=\s?\??$)")
_NEEDS_AN_OBJECT = BEFORE_A_MENTION - {"do", "to", "with"} | {"what's", "operator"}


@lru_cache(maxsize=1024)  # a request asks for it several times, and for the stored wordings near it
def normalise(question: str) -> str:
    """Fold Unicode forms, case, spacing, quotes and end punctuation, and keep whatever carries meaning."""
    text = question if question.isascii() else _fold_unicode(question)
    computing = is_about_computing(text)
    lines = (line.text if line.is_code else fold_prose(line.text, computing=computing) for line in lines_of(text))
    text = unicode_form("NFC", "\n".join(lines))
    return _without_end_punctuation(text.lstrip(" ¿¡"), computing) or text


def unicode_form(form: Literal["NFC", "NFD", "NFKC"], text: str) -> str:
    """`unicodedata.normalize`, in linear time."""
    return text if text.isascii() else unicodedata.normalize(form, _THIRTY_MARKS.sub("\\g<0>\u034f", text))


def question_id(question: str) -> str:
    return digest(normalise(question))


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def same_answer(first: str, second: str) -> bool:
    return first.split() == second.split()


def _fold_unicode(text: str) -> str:
    pieces = _RAISED_OR_FRACTION.split(text.translate(_REPLACEMENTS))
    pieces[::2] = [unicode_form("NFKC", piece) for piece in pieces[::2]]
    return "".join(pieces).translate(_REPLACEMENTS)


def _without_end_punctuation(text: str, computing: bool) -> str:
    end = len(text.rstrip(_END_PUNCTUATION + "\n"))
    before, last = ["", "", *text[:end].rsplit(maxsplit=2)][-2:]
    if kept := _MEANINGFUL_ENDING.match(text, end) or (last in _NEEDS_AN_OBJECT and _OPERATOR.match(text, end)):
        end = kept.end()
    elif text[end : end + 1] == "!" and _takes_a_bang(before, last, computing):
        end += 1
    return text[:end]


def _takes_a_bang(before: str, word: str, computing: bool) -> bool:
    """As :q!, n! and Ruby's sort! do."""
    is_name = (len(word) == 1 and word.isascii()) or (computing and not is_about_computing(word))
    return is_code(word) or (is_name and before in BEFORE_A_MENTION)
