"""Tells which texts the verifier's models, which know short English, cannot be trusted with."""

import re
import unicodedata
from functools import lru_cache

from errata.matching.tokens import FUNCTION_WORDS, tokens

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
    english = sum(word in FUNCTION_WORDS for word in words if len(word) > 2 or word in ("i", "my", "is"))
    foreign = sum((word in _FOREIGN_WORDS) + (not word.isascii()) for word in words if len(word) > 2 or word.isascii())
    return "not in English" if foreign > max(english, 1) else None


def _is_latin(letter: str) -> bool:
    return letter.isascii() or unicodedata.name(letter, "").startswith(("LATIN", "MICRO", "OHM", "MODIFIER"))


def _lone_greek_letters(text: str) -> int:
    """In "β decay" or "10 kΩ" the letter is a symbol, which the rules compare."""
    return len(re.findall(r"(?<![\u0370-\u03ff])[\u0370-\u03ff](?![\u0370-\u03ff])", text))
