"""Whether a question's own wording shows that it needs earlier turns. In doubt, it does."""

import re

from errata.language import words as english
from errata.language.words import stem, word_set


def _any_of(choices: frozenset[str]) -> str:
    return f"(?:{'|'.join(sorted(choices))})"


_AUXILIARY = _any_of(english.AUXILIARIES)
_PREPOSITION = _any_of(english.PREPOSITIONS)

_CONTINUES = re.compile(
    r"(?:(?:ok|okay|oh|well|hmm+|thanks|thank you|great|cool|right|sorry|got it|i see) (?:[,.!] )?){0,3}"
    r"(?:and|but|so|or|also|then|plus|now|yes|yeah|yep|no|nope|not|actually|wait|only|even|just|still|because|besides"
    r"|otherwise|alternatively|instead|same|what about|how about|what if|what else|i mean|i meant|suppose|assuming)\b"
)
_POINTS_BACK = re.compile(
    r"\b(?:former|latter|aforementioned|above(?! \d)|earlier|previously|instead(?! of)|else|again|as well|also"
    r"|such(?! as)"
    r"|too(?= [,.?!]|$)|both(?! \w+ (?:\w+ )?and)|either(?! \w+ (?:\w+ )?or)"
    r"|neither|others|the other|any other|the rest"
    r"|the same(?! time)|(?:do|doing|did|if|how) so|in (?:that|which) case|afterwards?|thereafter|anyway|otherwise"
    r"|(?<!no )ones?(?= (?:[,.?!]|" + _AUXILIARY + "|" + _PREPOSITION + r"|that)\b| [,.?!]|$)|(?:which|the|each) ones?"
    r"|(?:you|we) (?:just |have |had )?(?:said|say|mean|meant|mention\w*|suggested|recommended|described|listed|gave"
    r"|told|wrote|showed|discussed|sent)|your (?:last |previous |first )?(?:answer|reply|example|suggestion|code)"
    r"|(?:step|option|point|item|number|part|method|line) (?:\d{1,2}|one|two|three|four|five|[abc])\b(?! of)"
    r"|(?:first|second|third|fourth|last|next|previous|final) (?:step|option|point|item|part|method|example|one|thing)"
    r"|(?:then|more|next|another|first|second|third|different|similar|further|here)(?= [.?!]|$))\b"
)
# Things that an earlier turn showed, unless the question goes on to say which: "the query", but "the code for…".
_SHOWN_EARLIER = re.compile(
    r"\bthe (?:answer|button|code|command|error|example|formula|function|link|list|option|output|query|result|script"
    rf"|snippet|steps?|table|text)(?= (?:[,.?!]|in|into|{_AUXILIARY})\b| [,.?!]|$)"
)
# Included in what? Allowed where? Still, after what? How often should I water what?
_OMITS_A_COMPLEMENT = re.compile(
    r"\b(?:included|allowed|permitted|required|needed|available|covered|supported|compatible|eligible|suitable)"
    r"(?= [.?!]|$)|\bstill (?:not|no|\w+ing|does not|do not|can not|will not)\b"
    rf"|^(?:\w+ ){{0,3}}{_AUXILIARY} (?:i|we) (?:(?:have|need) to )?\w+(?: \w+ly)?(?: [.?!])*$"
    r"|\b(?:already (?:tried|did)|(?:tried|did) already)\b"
)
# "It" that stands for nothing: is it safe to…, how long does it take to…, what does it mean when…
_EMPTY_IT = re.compile(
    r"\b(?:(?:is|was) it|it (?:is|was)|(?:will|would) it be) (?:not )?(?:\w+ ){1,2}(?=(?:to|that) \w+ \w|for \w+ to \w)"
    r"|\bit (?:\w+ly )?(?:takes?|costs?) (?=to \w+ \w|for (?:\w+ ){1,4}to \w)"
    r"|\bit (?:means?|matters?) (?=(?:when|if|whether|to) \w)"
)
_JOINING_THAT = re.compile(
    rf"(?<=\w )that (?=(?:{_AUXILIARY}|i|we|you|a|an|the|my|our|your|\w+s|\w+ed) \w)",
)
_BEFORE_POINTING_THAT = english.FUNCTION_WORDS - {"something", "anything", "so"}
_EXISTENTIAL_THERE = re.compile(rf"\b(?:{_any_of(english.BE)} there|there (?:{_AUXILIARY}))\b")
_THIS_PERIOD = re.compile(r"\bthis (?=(?:morning|evening|week|weekend|month|year)\b)")
# A clause that brings in a thing, to which a pronoun in a later clause can refer.
_INTRODUCES = re.compile(
    r"\b(?:my|our) (?:\S+ ){1,12}?(?:[,;.?!]|and|but|if|when|after|before|because|so|while|without|once) "
    r"|^what (?:is|are) (?!the\b)(?:\S+ ){1,4}?(?:, )?and "
)
_COMPARES = re.compile(
    r"\b(?:better|worse|cheaper|faster|slower|bigger|smaller|larger|easier|simpler|shorter|longer|safer|newer|older"
    r"|differences?|differ|compared?|alternatives?|(?:more|less) \w+(?= [.?!]|$))\b"
)
_NAMES_BOTH_SIDES = re.compile(r"\b(?:than|between|or|and|vs|versus|make|(?:to|with|from) \w+)\b")
_DEFINES = re.compile(
    r"(?:what|who) (?:is|are|was|were) (?!the\b)|what (?:does|do) .{1,80} (?:do|mean|stand for)\b"
    r"|how (?:does|do) (?!the\b|i\b|we\b|you\b).{1,80} work\b|(?:define|explain) "
)
# These need a thing to be about: the price of what? Install what?
_NEEDS_A_TOPIC = frozenset(
    stem(word)
    for word in word_set(
        "price cost fee charge rate discount size weight colour color length height width speed limit maximum minimum "
        "range capacity duration deadline date time name address number version type kind model option feature "
        "benefit advantage disadvantage downside drawback pro con risk catch reason cause purpose result effect side "
        "requirement rule exception condition step process procedure detail example source link summary default "
        "syntax command code error message problem issue warranty population capital author history dose extra "
        "get go come take make give put use need want work happen mean try start begin stop finish end continue "
        "keep find see show tell say explain describe list elaborate summarise summarize translate rewrite repeat "
        "know think help fix change set turn install buy pay order cancel apply sign choose pick recommend include "
        "last look check run long often far soon big old good bad best free cheap cheapest expensive safe easy hard "
        "available possible necessary required normal sure true worth usually typically way thing more less most other"
    )
)
_VERBLESS = re.compile(
    rf"(?:how (?:much|many|long|often)(?: \w+)?|{_any_of(english.QUESTION_WORDS)}) (?!to\b){_PREPOSITION}\b"
)
_CLAUSE_STARTERS = english.QUESTION_WORDS | english.AUXILIARIES | english.SPEAKERS


def is_incomplete(question: str) -> bool:
    words = english.words(question)
    text = " ".join(english.tokens(question))
    return (
        not _is_english(question)
        or bool(_CONTINUES.match(text))
        or any(pattern.search(text) for pattern in (_POINTS_BACK, _SHOWN_EARLIER, _OMITS_A_COMPLEMENT))
        or _has_a_loose_pronoun(text)
        or bool(_COMPARES.search(text) and not _NAMES_BOTH_SIDES.search(text))
        or _is_a_fragment(words)
        or _lacks_a_topic(words, text)
    )


def _is_english(text: str) -> bool:
    words = english.words(text)
    # Short function words are shared with other languages: "a", "me", "in", "die".
    telling = sum(
        word in english.FUNCTION_WORDS and (len(word) > 2 or word in ("is", "my", "of", "to")) for word in words
    )
    telling += bool(words) and words[0] in english.AUXILIARIES
    return telling > 0 and sum(word.isascii() for word in words) >= 0.7 * len(words)


def _has_a_loose_pronoun(text: str) -> bool:
    text = _THIS_PERIOD.sub("", _EXISTENTIAL_THERE.sub("is", _EMPTY_IT.sub("is ", text)))
    text = _JOINING_THAT.sub(lambda that: "that " if _points(text, that.start()) else "", text)
    if any(word in english.DEMONSTRATIVES or word == "there" for word in text.split()):
        return True
    introduced = _INTRODUCES.search(text)
    return any(word in english.THIRD_PERSON for word in text[: introduced.end() if introduced else None].split())


def _points(text: str, that_at: int) -> bool:
    return text[max(0, that_at - 20) : that_at].split()[-1] in _BEFORE_POINTING_THAT


def _is_a_fragment(words: list[str]) -> bool:
    if words[0] in english.PREPOSITIONS | english.CONJUNCTIONS | {"the"}:
        return _CLAUSE_STARTERS.isdisjoint(words)
    return len(words) <= 2 or (english.AUXILIARIES.isdisjoint(words) and bool(_VERBLESS.match(" ".join(words))))


def _lacks_a_topic(words: list[str], text: str) -> bool:
    content = [stem(word) for word in words if word not in english.FUNCTION_WORDS]
    if all(word in _NEEDS_A_TOPIC for word in content):
        # "Cancel my order" has its object, where "cancel the order" may be any that was mentioned.
        return len(content) < 2 or {"my", "our"}.isdisjoint(words)
    return len(content) == 1 and not _DEFINES.match(text)
