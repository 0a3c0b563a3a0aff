"""Tells which legacy code page a file is in, where its letters leave no doubt."""

import re
from contextlib import suppress

from errata.transfer.columns import field_named
from errata.transfer.options import ambiguous_encoding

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


def detect_code_page(data: bytes) -> str:
    sample = b"\n".join(line for line in data.splitlines() if not line.isascii())
    sample = sample[: max(sample.find(b"\n", _SAMPLE_BYTES), 0) or None]
    readings: dict[str, str] = {}
    for name in (*_LATIN, *_OTHER_SCRIPTS, *_EAST_ASIAN):
        with suppress(UnicodeDecodeError):
            if (text := sample.decode(name)) not in readings.values():
                readings[name] = text
    named = [name for name, text in readings.items() if _has_known_header(text)]
    if len(named) == 1:
        return named[0]
    readings = {name: text[:_SAMPLE_BYTES] for name, text in readings.items() if name in named or not named}
    eastern = [name for name in _EAST_ASIAN if _has_frequent(readings.get(name, ""), _EAST_ASIAN[name])]
    if len(eastern) == 1:
        return eastern[0]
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
        return ranked[0]
    if best < _GOOD_FIT - 0.2:
        ranked = [*(name for name in _EAST_ASIAN if name in readings), *ranked]
    examples = _examples({name: readings[name] for name in (ranked or list(readings))[:4]})
    raise ambiguous_encoding(
        f"The file is not UTF-8, and its encoding is not clear: {examples}. "
        "Name the right one with --encoding, or save the file as UTF-8."
    )


def _has_known_header(text: str) -> bool:
    return any(field_named(cell) for cell in re.split(r"[,;|\t\n]", text[:500]) if re.search(r"[^\W\x00-\x7f]", cell))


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


def _examples(readings: dict[str, str]) -> str:
    """The readings at the first place where they differ."""
    columns = enumerate(zip(*readings.values(), strict=False))
    at = next((place for place, chars in columns if len(set(chars)) > 1), 0)
    around = {name: " ".join(text[max(0, at - 12) : at + 12].split()) for name, text in readings.items()}
    return ", ".join(f'{name} gives "{text}"' for name, text in around.items())
