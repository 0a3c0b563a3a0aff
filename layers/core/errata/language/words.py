"""English words and their stems, for keyword search and for the rules on what may be cached."""

import re

from errata.language.normalise import unicode_form


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


FUNCTION_WORDS = word_set(
    """what which who whom whose when where why how
    am is are was were be been being do does did have has had can could will would shall should may might must
    about across after against among around as at before behind below between by during except for from in inside into
    like near of off on onto out outside over per since than through to towards under until up down upon versus via vs
    with within without and or but if so because while although though unless whether once
    a an the my our your some any each every all no i me we us you myself ourselves yourself mine ours yours
    it its itself they them their theirs themselves he him his himself she her hers herself this that these those
    not never none nor please thanks thank just really exactly actually very ok okay well oh hmm yes yeah hi hello hey
    there here then much many one ones also too else still something anything someone anyone"""
)

_CONTRACTIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\b(?:can'?t|cannot)\b", "can not"),
        (r"\bwon'?t\b", "will not"),
        (r"\b(do|does|did|is|are|was|were|has|have|had|could|would|should)n'?t\b", r"\1 not"),
        (r"\b(what|that|there|where|who|how|when|here)'?s\b|\b(it|he|she)'s\b", r"\1\2 is"),
        (r"\bi'?m\b", "i am"),
        (r"'re\b", " are"),
        (r"'ve\b", " have"),
        (r"'ll\b", " will"),
        (r"'d\b", " would"),
        (r"'s\b", ""),
    ]
]
_WORD_OR_STOP = re.compile(r"\w+(?:[.-]\w+)*[+#]*|[,;:.?!]")
_SUFFIX = re.compile(r"(?<=\w{3})(?:ing|ed|ies|ied|(?<!s)s|es)$")


def tokens(text: str) -> list[str]:
    """Lower-case words and stops, with contractions spelled out."""
    text = unicode_form("NFKC", text).casefold().replace("’", "'")
    for pattern, replacement in _CONTRACTIONS:
        text = pattern.sub(replacement, text)
    return _WORD_OR_STOP.findall(text)


def words(text: str) -> list[str]:
    return [token for token in tokens(text) if token[0] not in ",;:.?!"]


def stem(word: str) -> str:
    """Crude, but equal for the regular inflections of a word."""
    if not word.isalpha() or len(word) > 40:
        return word
    base = _SUFFIX.sub("", word)
    if len(base) > 3 and base[-1] in "ey":
        base = base[:-1]
    return base[:-1] if len(base) > 3 and base[-1] == base[-2] else base
