"""A question as words, numbers and symbols, and whether the verifier, which knows short English, can read them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from errata.language.normalise import normalise, unicode_form
from errata.language.notation import AFTER_A_MENTION, BEFORE_A_MENTION, is_about_computing, is_code, lines_of

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han: one token a character
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_PUNCTUATION = re.compile(
    r"""
        (?<=[^\s,.;:?!$/])[,.;:?!]++$           # closes a clause
      | (?<=[^\W\d])-(?=[^\W\d])                # a hyphen
      | (?<!\S)["'](?=\w) | (?<=\w)["'](?![^\s,.;:?!])(?<!\d.)  # quotes, but not feet or inches
      | [、。¿¡،\ufe0f]
    """,
    re.VERBOSE,
)
# Its punctuation is its own wherever it stands: 5!, n!, f', x-y.
_FORMULA = re.compile(r"(?:\d++|[b-z])!++[,.?]?|[b-z]'++[,.?]?|[a-z]-[a-z][,.?]?")
_LATIN_ACCENTS = re.compile("(?<=[a-zA-Z])[\u0300-\u036f]+")
_APOSTROPHE = re.compile(r"(?<=[^\W\d])'(?=[^\W\d])")
_TOKEN = re.compile(
    rf"""
        (?<![\w)-])--?{_LETTER}+                # a flag
      | (?:(?<![\w)])[-.])?\d+(?:[.,:]\d+)*(?:!(?!=))?  # a number, version, address, time or factorial
      | {_LETTER}+(?:(?:\+\+?|[#!?'-])(?![\w+#=-]))?  # a word, or c++, c#, ab-, sort!
      | [-+*/<>=!&|?.:^%]+                      # an operator
      | \S
    """,
    re.VERBOSE,
)

FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an the this that these those it its i im ive me my mine we us our you your he him his she her they them
        their there is am are was were be been being do does did doing have has had can could should would will shall
        may might must to of for at by as with about from in into and or but if so than then what whats which who whom
        whose how why when where please hi hello hey thanks thank just any some s t m d ll ve re""",
    )
)


@lru_cache(maxsize=1024)
def tokens(text: str) -> tuple[str, ...]:
    """In lower case, except where case carries meaning."""
    return tuple(token for word in _words(text) for token in _TOKEN.findall(word))


@lru_cache(maxsize=1024)
def code_in(text: str) -> tuple[str, ...]:
    """The lines of a snippet with their indentation, else what a question on computing spells with symbols."""
    if lines := tuple(line.text for line in lines_of(normalise(text)) if line.is_code):
        return lines
    return tuple(word for word in _words(text) if not word.isalnum()) if _holds_code(text) else ()


def nearly_identical(first: str, second: str) -> bool:
    """Whether they differ only in case, spacing, the punctuation of prose, and accents that one did not type."""
    ours, theirs = tokens(first), tokens(second)
    same_words = ours == theirs or _is_without_accents(ours, theirs) or _is_without_accents(theirs, ours)
    return same_words and code_in(first) == code_in(second)


def overlap(first: str, second: str) -> float:
    ours, theirs = set(tokens(first)), set(tokens(second))
    return len(ours & theirs) / max(len(ours | theirs), 1)


def _is_without_accents(typed: tuple[str, ...], written: tuple[str, ...]) -> bool:
    """One accent alone may make another word (rose, rosé), unless it is on the word that asks (dónde, où)."""
    accented = [place for place, word in enumerate(written) if not word.isascii()]
    if len(typed) != len(written) or not (len(accented) > 1 or (accented == [0] and len(written) > 2)):
        return False
    return typed == tuple(_LATIN_ACCENTS.sub("", unicode_form("NFD", word)) for word in written)


def _holds_code(text: str) -> bool:
    return is_about_computing(text) or any(map(is_code, text.split()))


@lru_cache(maxsize=1024)
def _words(text: str) -> tuple[str, ...]:
    """Without the punctuation of prose."""
    words, computing = normalise(text).split(), is_about_computing(text)
    kept: list[str] = []
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word == "-" and before and after[:2].isalpha() and len(after) > 1:
            continue  # a dash
        if is_code(word) or _FORMULA.fullmatch(word) or _is_mentioned(before, word, after, computing):
            kept.append(word.removesuffix(",") or word)
        else:
            kept += _PUNCTUATION.sub(" ", _APOSTROPHE.sub("", word)).split()
    return tuple(kept)


def _is_mentioned(before: str, word: str, after: str, computing: bool) -> bool:
    """What does sort! return, what does 'a' mean in Java."""
    if before not in BEFORE_A_MENTION or word.endswith((",", ".")) or is_about_computing(word):
        return False
    if computing:
        return after in AFTER_A_MENTION or (not after and word.endswith("!"))
    return before == "does" and after in AFTER_A_MENTION and word.endswith(("!", "?", ";", ":"))


MAX_TOKENS = 64
MAX_CHARACTERS = 400

# The commonest words of questions in other Latin-script languages, less those that English uses too.
_FOREIGN_WORDS = frozenset(
    re.findall(
        r"\w+",
        """wie ich ist der das und nicht kann ein eine mein meine meinen warum wann welche für mit wo
        je est le les une mon mes pourquoi quel quelle quels quand pas dans pour puis où du des que
        cómo como qué cuál cuánto cuándo dónde puedo el la los las una mi para por es en de se
        não posso meu minha qual uma onde quanto perché il della mio mia che di cosa
        hoe ik het een mijn niet wat waarom hur jag och är inte hvordan jeg ikke hvad hva miten mikä
        jak czy się nie jest nasıl nedir bir için ne bagaimana cara saya apa yang tidak làm không tôi cum""",
    )
)


@lru_cache(maxsize=1024)
def illegible(text: str) -> str | None:
    """What is wrong with the text, or None if the models read it well."""
    if len(text) > MAX_CHARACTERS or len(tokens(text)) > MAX_TOKENS:
        return "too long"
    if not text.isascii() and sum(not _is_latin(each) for each in text if each.isalpha()) > _lone_greek_letters(text):
        return "in another script"
    words = [token for token in tokens(text) if token.isalpha()]
    foreign = sum((word in _FOREIGN_WORDS) + (not word.isascii()) for word in words if len(word) > 2 or word.isascii())
    return "not in English" if foreign > max(signs_of_english(words), 1) else None


def signs_of_english(words: Iterable[str]) -> int:
    """Its small words, but for the shortest, which other languages have too."""
    return sum(word in FUNCTION_WORDS for word in words if len(word) > 2 or word in ("i", "my", "is"))


def _is_latin(letter: str) -> bool:
    return letter.isascii() or unicodedata.name(letter, "").startswith(("LATIN", "MICRO", "OHM", "MODIFIER"))


def _lone_greek_letters(text: str) -> int:
    """In "β decay" or "10 kΩ" the letter is a symbol, which the rules compare."""
    return len(re.findall(r"(?<![\u0370-\u03ff])[\u0370-\u03ff](?![\u0370-\u03ff])", text))
