"""The id that a question had in format 1. Corrections keep theirs for good, so this never changes."""

import hashlib
import re
import unicodedata

_REPLACEMENTS = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ", "'")
    | dict.fromkeys("“”„‟«»", '"')
    | dict.fromkeys("‐‑‒–—−", "-")
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff", "")
)
# NFKC would turn 10² into 102 and 1½ into 11⁄2.
_RAISED_OR_FRACTION = re.compile("([²³¹¼½¾\u2070-\u209f\u2150-\u215f]+)")
_CASE_MATTERS = re.compile(
    r"""(
        (?<![\w+-])[-+][A-Za-z]{1,4}\b                    # flags: -f, -F
      | (?<!\d)[%\\][A-Za-z]\b                            # formats and escapes: %m, \D
      | (?<![^\W\d])(?:
            [mM](?:Wh|W|V|A|J|N|Ω)                        # milli or mega, both in use
          | mHz | mPa | MAh | Mg | Mm | [KkMGT]b | [KkMGT]Bps  # the rarer reading; the usual one folds
        )(?![^\W\d])
    )""",
    re.VERBOSE,
)
_END_PUNCTUATION = " ?.!。؟।"
# A factorial, the shell's $? and a path such as `cd ..` end in punctuation that is part of the question.
_MEANINGFUL_ENDING = re.compile(r"(?<=\d)!(?!!)|(?<=\$)[?!]|(?<=/)\.{1,2}(?!\.)| \.\.(?!\.)")


def _normalise(question: str) -> str:
    """Fold Unicode forms, case, spacing, quotes and end punctuation, and keep whatever carries meaning."""
    text = question if question.isascii() else _fold_unicode(question)
    pieces = _CASE_MATTERS.split(" ".join(text.split()))
    pieces[::2] = [piece.lower() for piece in pieces[::2]]
    text = unicodedata.normalize("NFC", "".join(pieces))
    return _without_end_punctuation(text) or text


def question_id(question: str) -> str:
    return hashlib.sha256(_normalise(question).encode()).hexdigest()


def _fold_unicode(text: str) -> str:
    pieces = _RAISED_OR_FRACTION.split(text.translate(_REPLACEMENTS))
    pieces[::2] = [unicodedata.normalize("NFKC", piece) for piece in pieces[::2]]
    return "".join(pieces).translate(_REPLACEMENTS)


def _without_end_punctuation(text: str) -> str:
    text = text.lstrip(" ¿¡")
    end = len(text.rstrip(_END_PUNCTUATION))
    kept = _MEANINGFUL_ENDING.match(text, end)
    return text[: kept.end() if kept else end]
