"""Which column of a table, or key of a JSON object, holds which field."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from errata.errors import Invalid
from errata.transfer.items import ANSWER, QUESTION
from errata.transfer.options import Column, Findings, Options, unknown_columns
from errata.transfer.products import Product, product_with
from errata.transfer.texts import shown

HOW_TO_NAME = "Name them with --question-column and --answer-column"
IGNORE, CONTEXT_PREFIX, REASON = "ignore", "context.", "refused_because"
_NAMES = {
    QUESTION: "originalquestion standardquestion question questions 问题 問題 标准问题 質問 질문 frage fragen pregunta "
    "preguntas pergunta domanda vraag fråga spørgsmål spørsmål kysymys pytanie otázka kérdés întrebare soru вопрос "
    "питання запитання ερώτηση سؤال السؤال שאלה प्रश्न คำถาม câuhỏi pertanyaan",
    ANSWER: "correctanswer answer answers 答案 回答 答え 답변 antwort antworten réponse réponses reponse respuesta "
    "respuestas resposta risposta antwoord svar vastaus odpowiedź odpověď válasz răspuns cevap yanıt ответ відповідь "
    "απάντηση جواب الجواب إجابة الإجابة תשובה उत्तर คำตอบ câutrảlời trảlời jawaban",
    "question_variants": "questionvariants variants variant alternativequestions alternatequestions "
    "similarquestions 相似问题",
    "wrong_answer": "wronganswer rejected",
    "wrong_answer_sources": "wronganswersources",
    "correct_answer_source": "correctanswersource source",
    "tags": "tags tag tagname topic t category 分类 标签",
    "counter_examples": "counterexamples negativequestions 反例问题",
    "private_wordings": "privatewordings",
    "status": "status",
    "context": "context",
    "valid_from": "validfrom",
    "valid_until": "validuntil",
    "markdown": "markdown altmarkdown",
    REASON: "refusedbecause",
    # Exported for the reader's sake, and set anew by an import.
    "bookkeeping": "id correctedby correctedat timesreused",
}
# These count only where no column has one of the names above.
_VAGUE_NAMES = {QUESTION: "q query prompt", ANSWER: "a response reply completion chosen"}
_LISTS = ("question_variants", "wrong_answer_sources", "tags", "counter_examples", "private_wordings")
_SEVERAL_COLUMNS = (*_LISTS, "numbered", "bookkeeping")
_NUMBERED = re.compile(r"(?:question|variant)\d+")  # "question" sorts first, and the first is the question itself
_CONTINUED = re.compile(r"(.+)continued\d+")
_NOTE_IN_BRACKETS = re.compile(r"[(（\[【]")


def folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name[:200]).casefold())


_FIELDS = {folded(name): target for target, names in _NAMES.items() for name in names.split()}
_VAGUE_FIELDS = {name: target for target, names in _VAGUE_NAMES.items() for name in names.split()}


def continuation(name: str, number: int) -> str:
    """The header of a column that holds the rest of a text too long for one cell."""
    return f"{name} (continued {number})"


@dataclass
class Columns:
    names: Sequence[str]
    product: Product | None
    exported: bool  # by Errata, so that spaces and line ends are meant as they stand
    # Positions, from 0. Each field has a list of columns, and each of those a list of its continuations.
    fields: dict[str, list[list[int]]] = field(default_factory=dict)

    @property
    def complete(self) -> bool:
        asks = QUESTION in self.fields or "numbered" in self.fields
        return asks and (ANSWER in self.fields or "markdown" in self.fields)

    def check_unambiguous(self) -> None:
        for target, columns in self.fields.items():
            if len(columns) > 1 and target not in _SEVERAL_COLUMNS:
                rivals = " and ".join(f'"{shown(self.names[at], 40)}" (column {at + 1})' for at, *_ in columns[:3])
                option = {QUESTION: "--question-column", ANSWER: "--answer-column"}.get(target)
                fix = f"choose one with {option}" if option else f"leave one out {how_to_ignore('NAME')}"
                raise unknown_columns(f"{rivals} could each be the {target}; {fix}.")

    def report(self, findings: Findings, samples: Sequence[object]) -> None:
        targets = {at: target for target, columns in self.fields.items() for places in columns for at in places}
        for at, name in enumerate(self.names):
            sample = samples[at] if at < len(samples) else None
            if name.strip():
                findings.add(Column(shown(name.strip()), targets.get(at), shown(str(sample or ""), 80)))
        if self.product:
            findings.note(f"It is read as a file of {self.product.name}.")
        if "markdown" in self.fields:
            findings.note("Where there is a Markdown answer, it is taken instead of the plain one.")


def how_to_ignore(name: str) -> str:
    return f'with --column "{name}={IGNORE}"'


def match_columns(names: Sequence[str], options: Options, *, in_table: bool = True) -> Columns:
    keys = [folded(name) for name in names]
    without_notes = [folded(_NOTE_IN_BRACKETS.split(name, 1)[0]) for name in names]
    product = product_with({*keys, *without_notes}, in_table=in_table)
    known = _FIELDS | dict(product.columns) if product else _FIELDS
    targets = [_context_key(name) or known.get(key) or _numbered(key) for name, key in zip(names, keys, strict=True)]
    strong = {*targets, QUESTION} if "numbered" in targets and "q" not in keys else set(targets)
    for fallback in (known, _VAGUE_FIELDS):
        for place, key in enumerate(without_notes):
            target = fallback.get(key)
            if not (targets[place] or _CONTINUED.fullmatch(keys[place])) and (target in _LISTS or target not in strong):
                targets[place] = target
        strong |= set(targets)
    _apply_mapping(targets, names, keys, options)

    columns = Columns(names, product, exported={"correctanswer", "correctedat"} <= set(keys))
    by_key: dict[str, list[int]] = {}
    for place, (key, found) in enumerate(zip(keys, targets, strict=True)):
        if found:
            by_key[key] = [place]
            columns.fields.setdefault(found, []).append(by_key[key])
        elif (continued := _CONTINUED.fullmatch(key)) and continued[1] in by_key:
            by_key[continued[1]].append(place)
    columns.fields.get("numbered", []).sort(key=lambda at: (keys[at[0]][0], len(keys[at[0]]), keys[at[0]]))
    return columns


def check_mapping(options: Options, findings: Findings) -> None:
    """A slip in a column's name must not pass for a file that lacks the column."""
    keys = [folded(name) for name in findings.columns]
    for wanted in options.columns:
        if not wanted.isdecimal() and folded(wanted) not in keys:
            present = ", ".join(f'"{shown(name, 40)}"' for name in list(findings.columns)[:20]) or "none"
            raise unknown_columns(f'The file has no column "{shown(wanted, 40)}"; it has {present}.')


def _numbered(key: str) -> str | None:
    return "numbered" if _NUMBERED.fullmatch(key) else None


def _context_key(name: str) -> str | None:
    prefix, _, key = name.strip().partition(".")
    is_azures = key in ("isContextOnly", "prompts")
    return CONTEXT_PREFIX + key.strip() if prefix.lower() == "context" and key.strip() and not is_azures else None


def _apply_mapping(targets: list[str | None], names: Sequence[str], keys: Sequence[str], options: Options) -> None:
    chosen = [(wanted, _field_named(target)) for wanted, target in options.columns.items()]
    chosen += [(one, to) for one, to in ((options.question_column, QUESTION), (options.answer_column, ANSWER)) if one]
    displaced = {target for _, target in chosen if target not in _SEVERAL_COLUMNS}
    displaced |= {"markdown"} if ANSWER in displaced else set()
    targets[:] = [None if target in displaced else target for target in targets]
    for wanted, target in chosen:
        for place in _places(wanted, names, keys):
            targets[place] = target


def _field_named(name: str) -> str | None:
    target = _context_key(name) or _FIELDS.get(folded(name))
    if not target and folded(name) != IGNORE:
        raise Invalid(
            f'columns: "{shown(name, 40)}" is no field; try question, answer, variants, tags, source, status, '
            f"valid_from, valid_until, context.KEY or {IGNORE}."
        )
    return target


def _places(wanted: str, names: Sequence[str], keys: Sequence[str]) -> list[int]:
    if wanted.isdecimal():
        return [place for place, name in enumerate(names) if str(place + 1) == wanted and name.strip()]
    exact = [place for place, name in enumerate(names) if name.strip() == wanted]
    return exact or [place for place, key in enumerate(keys) if key and key == folded(wanted)]
