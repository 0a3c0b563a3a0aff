"""Tells notation, where case, symbols and indentation carry meaning, from the prose around it.

Stored ids depend on these rules. Where two spellings mean two things, the usual one folds and the rarer one is kept:
"CO" is "co", as "DNS" is "dns", while "Co" stays. In doubt a spelling is kept, which costs at most a hit.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A word between one of each is mentioned rather than used: what does X do, between X and Y.
BEFORE_A_MENTION = _words("does do is are of use using call calling between and or vs versus the explain with to")
AFTER_A_MENTION = _words("do does mean means return returns print prints match matches output work in and or vs versus")
_COMPUTING = re.compile(
    r"(?<![a-z])(?:n?vim?|emacs|regexp?|regular expression|python|java(?:script)?|typescript|js|ruby|rails|perl|php"
    r"|rust|golang|kotlin|scala|haskell|elixir|julia|lisp|clojure|c\+\+|c#|bash|zsh|powershell|git|sed|awk|grep"
    r"|strftime|printf|latex|yaml|makefile)(?![a-z])",
    re.IGNORECASE,
)

_CODE_SIGN = re.compile(r"[_\\\[\]{}=|^]|[^\W\d]\((?!e?s\))|::|->|<\w++>|\$[^\W\d]|^[\"'(]?(?:~?\.{0,2}/|:)[^\W\d]")
_CODE_LINE = re.compile(
    r"[={}]|[^\W\d]\((?!e?s\))|;$|^\s*+(?:- )?[a-z][\w.-]*+:(?: \S++)?$|^\s*+(?:return\b|(?:pass|break|continue|end)$)"
)
_SENTENCE = re.compile(r"\s*+(?:[-*•] |\d++[.)] )?(?:[^\W\d][\w'-]*+[,.?!]?(?: |$)){4}")
_INLINE_CODE = re.compile(r"(`[^`]++`)")
_ADDRESS = re.compile(r"(?:https?://)?[\w-]++(?:\.[\w-]++)++(?=/)", re.IGNORECASE)
_SIGNS = re.compile(
    r"""(
        (?<![\w+-])(?:[-+][A-Za-z]{1,4}|--?[A-Za-z]++)\b  # flags: -f, -F
      | (?<!\d)[%\\][A-Za-z]\b                            # formats and escapes: %m, \D
      | (?<![^\W\d])(?:
            [mM](?:Wh|W|V|A|J|N|Ω)                        # milli or mega, both in use
          | mHz | mPa | MAh | Mg | Mm | [KkMGT]b | [KkMGT]Bps  # the rarer reading; the usual one folds
          | [a-z]{2,}+(?:[A-Z][a-z]++)++                  # toString, but not iPhone or macOS
          | (?<=\w[-/:.])(?i:yy++|mm++|dd++|hh|ss++)++ | (?i:yy++|mm++|dd++|hh|ss++)++(?=[-/:.]\w)  # yyyy-MM-dd
          | yy++(?:MM++|DD++|mm++|dd++|HH|hh|ss)++        # yyyyMMdd
        )(?![^\W\d])
      | (?<![\u0370-\u03ff])[ΓΔΘΛΞΠΣΦΨΩ](?![\u0370-\u03ff])  # Σ is not σ
    )""",
    re.VERBOSE,
)
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WHOLE_WORD = re.compile(rf"(?<![^\s\"'(,{_UNSPACED}])(?<!\w')[A-Za-z0-9]++(?=[\"'),.;:?!]*+(?:$|[{_UNSPACED}]))")
_DOUBLED = re.compile(r"([^AIWXE\d])\1++")  # MM, ZZ; not AA batteries or Elizabeth II
_ELEMENTS = _words(
    "Cl Ar Sc Cr Mn Fe Co Zn Ga Ge Br Kr Rb Sr Zr Nb Mo Tc Ru Rh Pd Ag Sn Sb Xe Cs Ba Nd Gd Dy Yb Hf Ir Pt Hg Tl Pb Bi "
    "Rn Np Pu Cf"
)
# These are words too, in some language, or abbreviations as Title Case leaves them.
_ELEMENTS_OR_WORDS = _words(
    "He Li Be Ne Na Al Si Ca Ti Ni Cu As Se Cd In Te La Ce Pr Pm Eu Tb Ho Er Ta Os Au Po At Ac Pa Am Cm Es No"
)
_FORMULA = re.compile(r"(?:Co|Cs|Hf|Ni|No|Os|Pb|Po|Si|Sn)(?:[A-Z][a-z]?)++\d\w*+")  # CoCl2 is not COCl2
_ALSO_PRONOUNS = _words("US IT WHO")
_DETERMINERS = _words("a an the my our your")
_ONE_LETTER_WORDS = _words("A E I O U Y")  # in English and its neighbours
_BEFORE_THE_LETTER_I = _words("does press pressing hit between the letter")
_ASKS_ABOUT = BEFORE_A_MENTION | _BEFORE_THE_LETTER_I | _words("what when define type")
_LABELLED = _words(
    "vitamin vitamina vitamine hepatitis plan class grade size group category section part appendix schedule form "
    "level tier zone gate terminal platform building block row model series gen generation usb drive"
)


class Line(NamedTuple):
    text: str
    is_code: bool


def lines_of(text: str) -> Iterator[Line]:
    """Each line of a snippet as it is, and the prose between them as one line."""
    lines = [line.rstrip() for line in text.strip().splitlines() if line.strip()]
    is_snippet = len(lines) > 1 and any(map(_opens_code, lines, ["", *lines]))
    prose: list[str] = []
    fenced = False
    for line in lines:
        is_fence = line.lstrip().startswith(("```", "~~~"))
        if is_snippet and (fenced or is_fence or line[0].isspace() or _CODE_LINE.search(line)):
            if prose:
                yield Line(" ".join(prose), False)
            yield Line(line, True)
            prose, fenced = [], fenced != is_fence
        else:
            prose.append(line.strip())
    if prose:
        yield Line(" ".join(prose), False)


def is_about_computing(text: str) -> bool:
    return bool(_COMPUTING.search(text))


def is_code(word: str) -> bool:
    return bool(_CODE_SIGN.search(word))


def fold_prose(text: str, *, computing: bool) -> str:
    """With single spaces, and in lower case but for the notation."""
    pieces = _INLINE_CODE.split(text)
    prose = " ".join(pieces[::2])
    style = _Style(computing, prose.isupper(), prose.isupper() or _is_title_case(prose.split()))
    pieces[::2] = [_fold_words(re.split(r"\s++", piece), style) for piece in pieces[::2]]
    return "".join(pieces)


@dataclass(frozen=True)
class _Style:
    computing: bool
    shouted: bool
    capitalised: bool  # shouted, or in Title Case: a capital then says nothing


def _opens_code(line: str, previous: str) -> bool:
    opens_a_block = previous.endswith(":") and line[0].isspace() and not _SENTENCE.match(line)
    return opens_a_block or line.lstrip().startswith(("```", "~~~")) or bool(_CODE_LINE.search(line))


def _is_title_case(words: list[str]) -> bool:
    later = [word for word in words[1:] if word[0].isalpha() and len(word.rstrip(",.?!")) > 1]
    small = [word for word in later if word[0].islower()]  # Title Case may leave short words alone
    return len(later) - len(small) > len(small) and all(len(word) <= 4 for word in small)


def _fold_words(words: list[str], style: _Style) -> str:
    neighbours = zip(["", *words], words, [*words[1:], ""], strict=False)
    return " ".join(
        word if word.islower() else _fold_word(before, word, after, style) for before, word, after in neighbours
    )


def _fold_word(before: str, word: str, after: str, style: _Style) -> str:
    if address := _ADDRESS.match(word):
        return address[0].lower() + word[address.end() :]
    if is_code(word) and "@" not in word:
        return word
    folded, position = [], 0
    for whole in _WHOLE_WORD.finditer(word):
        is_initial = word == f"{whole[0]}." and bool(after)
        if not is_initial and _keeps_its_case(before, whole[0], after, style):
            folded += [_fold_around_signs(word[position : whole.start()]), whole[0]]
            position = whole.end()
    return "".join([*folded, _fold_around_signs(word[position:])])


def _fold_around_signs(text: str) -> str:
    pieces = _SIGNS.split(text)
    pieces[::2] = [piece.lower() for piece in pieces[::2]]
    return "".join(pieces)


def _keeps_its_case(before: str, word: str, after: str, style: _Style) -> bool:
    starts_a_sentence = not before or before[-1] in ".?!:"
    is_telling = not (style.capitalised or starts_a_sentence)
    if before[-1:].isdigit() and len(word) <= 2:
        return word in ("M", "T")  # 2 L is 2 l, but 2 M is not 2 m
    if len(word) == 1:
        return _is_a_symbol(before, word, is_telling, style)
    if word in _ALSO_PRONOUNS:
        is_attribute = before.lower() in _DETERMINERS or (word == "US" and len(after) > 3)  # the US, US dollars
        return not (style.shouted or is_attribute)
    if word in _ELEMENTS or _FORMULA.fullmatch(word) or (word in _ELEMENTS_OR_WORDS and is_telling):
        return True
    if _DOUBLED.fullmatch(word) and (style.computing or word[0] in "YMDHS"):
        return len(word) == 2 or not style.shouted
    is_mentioned = before.lower() in BEFORE_A_MENTION and after.lower().rstrip(",.?!") in AFTER_A_MENTION
    is_abbreviation = word.isupper() and len(word) > 2
    return style.computing and is_mentioned and is_telling and not (is_abbreviation or is_about_computing(word))


def _is_a_symbol(before: str, letter: str, is_telling: bool, style: _Style) -> bool:
    """As in "what does G do". Not a word such as "I", or a label such as "vitamin C"."""
    lead = before.lower()
    if letter == "I":
        return is_telling and lead in _BEFORE_THE_LETTER_I
    if letter in _ONE_LETTER_WORDS and not is_telling:
        return False
    if letter in "CR" and lead in ("in", "learn", "learning"):
        return False
    follows_a_name = before.isalpha() and len(before) > 3 and not before.islower() and lead not in _ASKS_ABOUT
    return style.computing or not (lead in _LABELLED or follows_a_name)
