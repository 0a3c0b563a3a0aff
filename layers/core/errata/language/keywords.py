"""What a person types into a search box, whatever its case, accents or style of quotes."""

import re
import unicodedata

# Accents, and the vowel marks that Hebrew and Arabic are mostly typed without.
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u0652\u00ad\u200b-\u200f]")
_PLAIN = {"'": "‘’‚‛′ʼ", '"': "“”„‟«»", "-": "‐–—−", "o": "ø", "l": "ł", "d": "đ", "i": "ı", "ae": "æ", "oe": "œ"}
_LOOK_ALIKES = {character: plain for plain, characters in _PLAIN.items() for character in characters}
_LOOK_ALIKE = re.compile(f"[{''.join(_LOOK_ALIKES)}]")


class Keywords:
    def __init__(self, typed: str | None) -> None:
        self._words = folded(typed or "").replace('"', " ").split()

    def __bool__(self) -> bool:
        return bool(self._words)

    def occur_in(self, *texts: str) -> bool:
        """Whether each word is part of one of the texts."""
        content = "\n".join(map(folded, texts)) if self._words else ""
        return all(word in content for word in self._words)


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _MARKS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _LOOK_ALIKE.sub(lambda found: _LOOK_ALIKES[found[0]], bare)


def has_tag(tags: list[str], typed: str | None) -> bool:
    """True if none was typed."""
    return not typed or folded(typed.strip()) in map(folded, tags)
