"""Finds the parts of a message that may ask something: in an email, a RAG template or a string of questions."""

import re
from collections.abc import Iterator

from errata.language.messages import only_greets
from errata.language.notation import lines_of

MAX_PARTS = 8
_PART_CHARS = 400
_END_CHARS = 20_000  # of a longer message only the two ends are read: a template has its question at one of them
_LETTER_CHARS = 2_000
_SENTENCE_END = re.compile(r"(?<=[。？！।؟])|(?<=[?!])\s++|(?<=\w\w\.)(?<!Mr\.|Ms\.|Dr\.|St\.|vs\.)\s++(?![a-z\d])|\n")
_ASKS = re.compile(r"^¿|[?？؟][!\"'”»)]{0,3}$")
_QUESTION_LABEL = (
    "question|query|frage|anfrage|pregunta|consulta|pergunta|domanda|vraag|pytanie|soru|вопрос|запрос|问题|問題|質問"
    "|질문|प्रश्न|سؤال"
)
# "Query: …", "## User question", <question>…</question> or "question": "…". The text may begin on the next line.
_LABELLED = re.compile(
    rf"(?:^[#* ]{{0,8}}(?:\w{{1,12}}[ _])?|[<\"](?:user_)?)(?:{_QUESTION_LABEL})"
    rf"(?:[*\" ]{{0,3}}[:：>]|$)[*\"\s]{{0,8}}+"
    rf"((?:[^\n<]|<(?!/)){{1,{_PART_CHARS}}}+)",
    re.IGNORECASE | re.MULTILINE,
)
_CLAUSE_END = re.compile(r"[,;，；、]\s?(?:(?:and|y|und|et|e|и|और)\s)?|\s(?:and|y|und|et|e|и|और)\s")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_MARKUP = re.compile(r"[:：<>{}`\"“”]|--|==|##")
_WRITER = re.compile(r"\b(?:i|we|my|our)\b", re.IGNORECASE)
# What a writer wants without a question mark, or what takes the question back.
_WISH = re.compile(
    r"\b(?:please|kindly|also|(?:can|could|would|will) you|(?:let|tell|send|give|show|help|call) (?:me|us)|wonder\w*"
    r"|(?:like|want|need|wish|have) to know|(?:i|we)(?:'d| would)? (?:like|want|need)|not (?:asking|my question)"
    r"|instead|ignore|never ?mind|context|translat\w+|classif\w+|summari[sz]\w+|rewrit\w+)\b"
    r"|^(?:how|what|when|where|why|which|who|can|could|do|does|is|are|cancel|refund|send|change|add|remove|use"
    r"|answer|reply|respond)\b",
    re.IGNORECASE,
)


def parts_of(message: str) -> list[str]:
    """The likeliest first, and never the whole message. A plain question has none."""
    text = message if len(message) <= 2 * _END_CHARS else f"{message[:_END_CHARS]}\n{message[-_END_CHARS:]}"
    labelled = [found[1].strip(' *",') for found in _LABELLED.finditer(text)]
    sentences = list(_from_both_ends(_sentences(text)))
    asking = [sentence for sentence in sentences if _ASKS.search(sentence)]
    stating = [sentence for sentence in sentences if not _ASKS.search(sentence) and _length(sentence) >= 3]
    clauses = [clause for sentence in (labelled or asking or stating)[:2] for clause in _clauses(sentence)]
    # Passages and small talk would crowd out the questions, so statements count only where none is marked.
    unmarked = [] if labelled or (len(text) > _LETTER_CHARS and asking) else stating
    parts = dict.fromkeys(part[:_PART_CHARS] for part in [*_from_both_ends(labelled), *asking, *clauses, *unmarked])
    return [part for part in parts if part and part != message.strip() and not only_greets(part)][:MAX_PARTS]


def sole_question(message: str) -> str | None:
    """The one question of a letter that plainly asks nothing else. Only English is read well enough to tell."""
    if is_document(message) or any(line.is_code for line in lines_of(message) if line.text[0] != " "):
        return None
    sentences = _sentences(message)
    asking = [sentence for sentence in sentences if _ASKS.search(sentence) and not only_greets(sentence)]
    rest = [sentence for sentence in sentences if sentence not in asking and not only_greets(sentence)]
    if len(asking) != 1 or len(sentences) == 1:
        return None
    if not rest:
        return asking[0]
    # In a short message, what stands beside the question is a condition of it: "I am 15. Can I open an account?"
    is_letter = len(sentences) >= 4 and any(map(_WRITER.search, rest))
    wants_more = any(_WISH.search(sentence.replace("’", "'")) or _MARKUP.search(sentence) for sentence in rest)
    return asking[0] if is_letter and not wants_more else None


def is_document(message: str) -> bool:
    """Longer than a letter, or a template with a slot for the question: no stored answer is the whole reply to it."""
    return len(message) > _LETTER_CHARS or ("\n" in message.strip() and bool(_LABELLED.search(message)))


def _sentences(text: str) -> list[str]:
    return [sentence for piece in _SENTENCE_END.split(_unwrapped(text)) if (sentence := piece.strip())]


def _unwrapped(text: str) -> str:
    """Mail programs break lines in the middle of a sentence."""
    pieces = []
    for line in map(str.strip, text.splitlines()):
        is_wrapped = len(line) >= 55 and (line[-1].isalnum() or line[-1] == ",") and len(line) <= 80
        pieces += [line, " " if is_wrapped else "\n"]
    return "".join(pieces)


def _from_both_ends(items: list[str]) -> Iterator[str]:
    for place in range(len(items)):
        yield items[place // 2 if place % 2 else -1 - place // 2]


def _clauses(sentence: str) -> list[str]:
    """Two questions may share a sentence."""
    clauses = [clause.strip() for clause in _CLAUSE_END.split(sentence[:_PART_CHARS])]
    whole = [clause for clause in clauses if _length(clause) >= 3]
    return whole if len(whole) > 1 else []


def _length(text: str) -> float:
    """In words. Chinese and its like take about two characters for one."""
    return max(len(text.split()), len(_UNSPACED.findall(text)) / 2)
