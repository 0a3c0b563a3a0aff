"""Tells which legacy code page a file is in, and whether its letters leave any doubt."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

_LATIN = ("windows-1252", "windows-1250", "windows-1254", "windows-1257", "iso-8859-2", "mac_roman", "cp850")
_OTHER_SCRIPTS = ("windows-1251", "windows-1253", "windows-1255", "windows-1256", "koi8_r", "cp866", "cp874")
# With characters that are frequent in any real text, and rare among the thousands that a wrong reading gives.
_KANA = "のにはをがでてとしすまたかなるいれんうっーンスル"
_EAST_ASIAN = {
    "cp932": _KANA,
    "euc_jp": _KANA,
    "gb18030": "的是不了在有我你您一个这为以可要用么吗何如请无时到能中法件文",
    "cp950": "的是不了在有我你您一個這為以可要用麼嗎何如請無時到能中法件檔",
    "cp949": "이다는을를에의가니하습요어로지한수합세나없있",
}
_COMMON = (
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "koi8_r", "mac_roman"),
    *("cp932", "euc_jp", "gb18030", "big5", "cp949"),
)
# The letters beyond ASCII that one language commonly uses. Read in a wrong code page, a text fits none of them.
_ALPHABETS = (
    *("àâçéèêëîïôùûœ", "äöüßé", "áéíóúñü", "áàâãçéêíóôõú", "àèéìòù", "éëïèöü", "åäöé", "æøåé", "áðéíóúýþæö"),
    *("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíľňóôšťúýž", "áéíóöőúüű", "ăâîşţ", "čćđšž"),
    *("çğıİöşüâ", "ąčęėįšųūž", "āčēģīķļņšūž", "äöõüšž"),
)
_SIGNS = "\u00a0–—…‘’‚“”„«»€£¥¢°©®™§•·×±½¼µ²¿¡ºª"
_SIGNS_INSIDE_WORDS = "\u00a0–—…’"
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]")
_SAMPLE_BYTES = 100_000
_GOOD_FIT = 0.9
_CLEAR_LEAD = 0.1


class Guess(NamedTuple):
    code_page: str | None  # None if it is not clear
    readings: dict[str, str]  # then the ones to show to a person, by code page


def guess_code_page(data: bytes, makes_sense: Callable[[str], bool] = lambda text: False) -> Guess:
    """`makes_sense` spots words that the caller expects, which outweigh the statistics."""
    sample = b"\n".join(line for line in data.splitlines() if not line.isascii())
    sample = sample[: max(sample.find(b"\n", _SAMPLE_BYTES), 0) or None]
    readings: dict[str, str] = {}
    for name in (*_LATIN, *_OTHER_SCRIPTS, *_EAST_ASIAN):
        with suppress(UnicodeDecodeError):
            if (text := sample.decode(name)) not in readings.values():
                readings[name] = text
    named = [name for name, text in readings.items() if makes_sense(text)]
    if len(named) == 1:
        return Guess(named[0], {})
    readings = {name: text[:_SAMPLE_BYTES] for name, text in readings.items() if name in named or not named}
    eastern = [name for name in _EAST_ASIAN if _has_frequent(readings.get(name, ""), _EAST_ASIAN[name])]
    if len(eastern) == 1:
        return Guess(eastern[0], {})
    beyond_ascii = len(re.findall(rb"[\x80-\xff]", sample[:_SAMPLE_BYTES]))
    if sum(map(len, re.findall(rb"[\x80-\xff]{3,}", sample[:_SAMPLE_BYTES]))) > beyond_ascii / 2:
        scores, lead = _script_scores(sample, [name for name in readings if name in _OTHER_SCRIPTS]), _CLEAR_LEAD
    else:
        scores = {name: _alphabet_fit(text) for name, text in readings.items() if name in _LATIN}
        # One foreign name must not tip a file into a rare code page, but is enough to confirm the usual one.
        lead = 0.5 / beyond_ascii if scores and max(scores, key=scores.__getitem__) == _LATIN[0] else 1.5 / beyond_ascii
    ranked = sorted(scores, key=lambda name: -scores[name])
    best, second, *_ = [*(scores[name] for name in ranked), 0, 0]
    if best >= _GOOD_FIT and best - second >= lead:
        return Guess(ranked[0], {})
    if best < _GOOD_FIT - 0.2:
        ranked = [*(name for name in _EAST_ASIAN if name in readings), *ranked]
    return Guess(None, {name: readings[name] for name in ranked} or readings)


def likeliest_code_page(data: bytes) -> str:
    """For when nobody can be asked."""
    if clear := guess_code_page(data).code_page:
        return clear
    from charset_normalizer import from_bytes

    guesses = from_bytes(data, cp_isolation=list(_COMMON))
    best = guesses.best()
    # A few accents in Latin text fit many code pages equally well, and Windows-1252 is by far the most common.
    if not best or any("cp1252" in guess.could_be_from_charset and guess.chaos <= best.chaos for guess in guesses):
        return "cp1252"
    return best.encoding


def _has_frequent(text: str, frequent: str) -> bool:
    found = sum(map(text.count, frequent))
    return found >= max(3, len(_BEYOND_ASCII.findall(text)) / 12)


def _alphabet_fit(text: str) -> float:
    """The share of the characters beyond ASCII that one language explains."""
    letters, signs, total = [], 0, 0
    for found in _BEYOND_ASCII.finditer(text):
        char, before, after = found[0], text[found.start() - 1 : found.start()], text[found.end() : found.end() + 1]
        total += 1
        if char in _SIGNS:
            signs += char in _SIGNS_INSIDE_WORDS or not (before.isalpha() and after.isalpha())
        elif not (char.isupper() and before.islower()):
            letters.append(char)
    fitting = max(sum(map((alphabet + alphabet.upper()).__contains__, letters)) for alphabet in _ALPHABETS)
    return (fitting + signs) / max(total, 1)


def _script_scores(sample: bytes, names: list[str]) -> dict[str, float]:
    """Only a reading with the letter frequencies of a real language reaches a good fit."""
    from charset_normalizer import from_bytes

    scores = {}
    words = b" ".join(word for word in sample.split() if not word.isascii())
    for name in names:
        if guess := from_bytes(words, cp_isolation=[name], enable_fallback=False).best():
            scores[name] = _GOOD_FIT - 0.3 + guess.coherence - guess.chaos
    return scores
