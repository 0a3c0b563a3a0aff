"""Which column of a table, or key of a JSON object, holds which field."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from errata.transfer.options import Options, unknown_columns
from errata.transfer.texts import shown

QUESTION, ANSWER = "original_question", "correct_answer"
HOW_TO_NAME = "Name them with --question-column and --answer-column, or give --no-header if there is no header row."
_NAMES = {
    QUESTION: "originalquestion question questions 问题 問題 質問 질문 frage fragen pregunta preguntas pergunta "
    "domanda vraag fråga spørgsmål spørsmål kysymys pytanie otázka kérdés întrebare soru вопрос питання запитання "
    "ερώτηση سؤال السؤال שאלה प्रश्न คำถาม câuhỏi pertanyaan",
    ANSWER: "correctanswer answer answers 答案 回答 答え 답변 antwort antworten réponse réponses reponse respuesta "
    "respuestas resposta risposta antwoord svar vastaus odpowiedź odpověď válasz răspuns cevap yanıt ответ відповідь "
    "απάντηση جواب الجواب إجابة الإجابة תשובה उत्तर คำตอบ câutrảlời trảlời jawaban",
    "question_variants": "questionvariants variants variant alternativequestions alternatequestions",
    "wrong_answer": "wronganswer rejected",
    "wrong_answer_sources": "wronganswersources",
    "correct_answer_source": "correctanswersource source",
    "tags": "tags tag topic t category",
    "counter_examples": "counterexamples",
    "status": "status",
    "markdown": "markdown altmarkdown",
    "type": "type",
    "qid": "qid",
    # Exported for the reader's sake, and set anew by an import.
    "bookkeeping": "id correctedby correctedat timesreused",
}
# These count only where no column has one of the names above.
_VAGUE_NAMES = {QUESTION: "q query prompt", ANSWER: "a response reply completion chosen"}
_SEVERAL_COLUMNS = ("question_variants", "wrong_answer_sources", "tags", "counter_examples", "bookkeeping")
_NUMBERED = re.compile(r"(?:question|variant)\d+")  # "question" sorts first, and the first is the question itself
_CONTINUED = re.compile(r"(.+)continued\d+")


def folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name[:200]).casefold())


_FIELDS = {folded(name): target for target, names in _NAMES.items() for name in names.split()}
_VAGUE_FIELDS = {name: target for target, names in _VAGUE_NAMES.items() for name in names.split()}


def field_named(name: str) -> str | None:
    return _FIELDS.get(folded(name))


def continuation(name: str, number: int) -> str:
    """The header of a column that holds the rest of a text too long for one cell."""
    return f"{name} (continued {number})"


@dataclass
class Columns:
    """Positions, from 0. Each field has a list of columns, and each of those a list of its continuations."""

    fields: dict[str, list[list[int]]] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    exported: bool = False  # by Errata, so that spaces and line ends are meant as they stand

    @property
    def complete(self) -> bool:
        asks = QUESTION in self.fields or "numbered" in self.fields
        return asks and (ANSWER in self.fields or "markdown" in self.fields)

    def check_unambiguous(self, names: Sequence[str]) -> None:
        for target, columns in self.fields.items():
            if len(columns) > 1 and target not in (*_SEVERAL_COLUMNS, "numbered"):
                rivals = " and ".join(f'"{shown(names[first], 40)}" (column {first + 1})' for first, *_ in columns[:3])
                option = {QUESTION: "--question-column", ANSWER: "--answer-column"}.get(target)
                fix = f"choose one with {option}" if option else "rename one"
                raise unknown_columns(f"{rivals} could each be the {target}; {fix}.")


def match_columns(names: Sequence[str], options: Options) -> Columns:
    keys = [folded(name) for name in names]
    targets = [_FIELDS.get(key) or ("numbered" if _NUMBERED.fullmatch(key) else None) for key in keys]
    strong = {*targets, QUESTION} if "numbered" in targets and "q" not in keys else set(targets)
    for place, key in enumerate(keys):
        if key in _VAGUE_FIELDS and _VAGUE_FIELDS[key] not in strong:
            targets[place] = _VAGUE_FIELDS[key]
    for target, wanted in ((QUESTION, options.question_column), (ANSWER, options.answer_column)):
        if wanted:
            displaced = (ANSWER, "markdown") if target == ANSWER else (QUESTION,)
            targets = [None if other in displaced else other for other in targets]
            for place in _places(wanted, names, keys):
                targets[place] = target

    columns = Columns(exported={"correctanswer", "correctedat"} <= set(keys))
    by_key: dict[str, list[int]] = {}
    for place, (key, found) in enumerate(zip(keys, targets, strict=True)):
        if found:
            by_key[key] = [place]
            columns.fields.setdefault(found, []).append(by_key[key])
        elif (continued := _CONTINUED.fullmatch(key)) and continued[1] in by_key:
            by_key[continued[1]].append(place)
        elif names[place].strip():
            columns.ignored.append(shown(names[place].strip(), 40))
    columns.fields.get("numbered", []).sort(
        key=lambda places: (keys[places[0]][0], len(keys[places[0]]), keys[places[0]])
    )
    return columns


def _places(wanted: str, names: Sequence[str], keys: Sequence[str]) -> list[int]:
    if wanted.isdecimal():
        return [place for place, name in enumerate(names) if str(place + 1) == wanted and name.strip()]
    exact = [place for place, name in enumerate(names) if name.strip() == wanted]
    return exact or [place for place, key in enumerate(keys) if key and key == folded(wanted)]
