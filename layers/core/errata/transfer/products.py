"""Other products' files. Each is told by its columns, has its own names for them, and may need a few lines more."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from errata.language.normalise import same_answer
from errata.transfer.items import ANSWER, QUESTION, Item, Skipped

FOLLOW_UP = "It is only given as a follow-up to another answer, and would be wrong on its own."
_AZURE_ESCAPE = re.compile(r"\\\\|(?:\\r)?\\n")
_QNABOT_OTHER_TYPES = ("quiz", "text", "slottype")
_QNABOT_PROGRAMS = {
    "l": "a Lambda hook",
    "kendraredirectquerytext": "a Kendra query",
    "botroutingspecialtybot": "another bot",
    "elicitresponseresponsebothook": "a dialogue",
    "elicitresponseresponsehook": "a dialogue",
    "conditionalchaining": "a chaining rule",
}


@dataclass(frozen=True)
class Product:
    """Names of columns are as `columns.folded` gives them."""

    name: str
    marks: Sequence[str]  # any of these tells the product: one or more columns that stand together
    columns: Mapping[str, str]  # the field of each, where the common names do not give it
    read: Callable[[Item], None]


def _azure_table(item: Item) -> None:
    for name in (QUESTION, ANSWER):
        item.values[name] = [_AZURE_ESCAPE.sub(_unescaped, text) for text in item.texts(name)]
    _azure(item)


def _unescaped(escape: re.Match[str]) -> str:
    # Answers are Markdown, where a backslash stays doubled.
    return "\n" if escape[0].endswith("n") else escape[0]


def _azure(item: Item) -> None:
    if item.says_yes("follow_up"):
        raise Skipped(FOLLOW_UP)
    pairs = [pair for value in item.values.get("metadata", ()) for pair in _metadata(value)]
    label(item, {name: value for name, value in pairs if not name.startswith("system_metadata")})


def _metadata(value: Any) -> list[tuple[str, str]]:
    """A table has `name:value|name:value`; JSON has a list of names and values."""
    if isinstance(value, str) and value.startswith("["):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, list):
        return [(str(pair.get("name")), str(pair.get("value"))) for pair in value if isinstance(pair, dict)]
    pairs = [pair.partition(":") for pair in value.split("|")] if isinstance(value, str) and value[:1] != "{" else []
    return [(name.strip(), value.strip()) for name, _, value in pairs if name.strip() and value.strip()]


def label(item: Item, pairs: Mapping[str, str]) -> None:
    item.labels |= pairs
    item.values.setdefault("tags", []).append([f"{name}:{value}" for name, value in pairs.items()])


def _qnabot(item: Item) -> None:
    if (kind := item.first("type").lower()) in _QNABOT_OTHER_TYPES:
        raise Skipped(f'A QnABot item of type "{kind}" is not a question with an answer.')
    if any("{{" in answer for answer in (*item.texts(ANSWER), *item.texts("markdown"))):
        raise Skipped("Its answer is a Handlebars template ({{…}}), which only QnABot can fill in.")
    for name, program in _QNABOT_PROGRAMS.items():
        if item.first(name):
            raise Skipped(f"QnABot makes or continues its answer with {program}.")
    item.split("tags", None)
    if topic := item.first("topic"):
        item.values.setdefault("tags", []).append(topic)
        item.labels["topic"] = topic
    if terms := item.first("client_filter"):
        alternatives = terms.split("," if "," in terms else None)
        item.values["contexts"] = [{"client_filter": term.strip()} for term in alternatives if term.strip()]


def _maxkb(item: Item) -> None:
    item.values[QUESTION] = [item.listed(QUESTION)]
    if not item.texts(QUESTION) and (title := item.first("title")):
        item.values[QUESTION] = [title]
        item.remarks.append("It has no question, so its title is taken as one.")


def _weknora(item: Item) -> None:
    if item.says_yes("disabled") or (item.texts("enabled") and not item.says_yes("enabled")):
        raise Skipped("It is disabled in WeKnora.")
    for name in ("question_variants", "counter_examples", ANSWER):
        item.split(name, "##")
    answers = [answer.strip() for answer in item.texts(ANSWER)]
    one_of_them = item.first("strategy") == "random" or ("all" in item.values and not item.says_yes("all"))
    if one_of_them and len(answers) > 1:
        item.remarks.append(f"WeKnora gives any one of its {len(answers)} answers; the first is taken.")
    item.values[ANSWER] = answers[:1] if one_of_them else ["\n\n".join(answers)]


PRODUCTS = (
    Product(
        "Azure question answering",
        marks=("questions answer contextiscontextonly", "questions answer source metadata"),
        columns={"metadata": "metadata", "contextiscontextonly": "follow_up"},
        read=_azure,
    ),
    Product(
        "Azure question answering",
        marks=("qnaid", "iscontextonly", "question answer source metadata"),
        columns={"metadata": "metadata", "iscontextonly": "follow_up", "qnaid": "group"},
        read=_azure_table,
    ),
    Product(
        "QnABot",
        marks=("qid", "clientfiltervalues", "altmarkdown"),
        columns={"qid": "name", "type": "type", "t": "topic", "topic": "topic", "clientfiltervalues": "client_filter"}
        | {name: name for name in _QNABOT_PROGRAMS},
        read=_qnabot,
    ),
    Product(
        "MaxKB",
        marks=("分段内容", "分段內容", "sectioncontent", "问题选填单元格内一行一个", "問題選填單元格內一行一個"),
        columns=dict.fromkeys(("分段内容", "分段內容", "sectioncontent"), ANSWER)
        | dict.fromkeys(("分段标题", "分段標題", "sectiontitle"), "title"),
        read=_maxkb,
    ),
    Product(
        "WeKnora",
        marks=("standardquestion", "机器人回答"),
        columns={
            "机器人回答": ANSWER,
            "answerstrategy": "strategy",
            "是否全部回复": "all",
            "isenabled": "enabled",
            "isdisabled": "disabled",
            "是否停用": "disabled",
        },
        read=_weknora,
    ),
)


def product_with(columns: set[str], *, in_table: bool) -> Product | None:
    # JSON has line ends of its own, so a backslash there is meant.
    fitting = (product for product in PRODUCTS if in_table or product.read is not _azure_table)
    return next((one for one in fitting if any(columns.issuperset(mark.split()) for mark in one.marks)), None)


def joined(items: Iterable[Item]) -> Iterator[Item]:
    """Azure gives each wording a row. Rows of one id are one item; without ids, those that agree in all else."""
    firsts: dict[tuple[str | None, ...], Item] = {}
    held: list[Item] = []
    for item in items:
        if item.product is not _azure_table:
            yield item
            continue
        group, answer = item.first("group").lstrip("0"), item.first(ANSWER)
        alike = (answer, item.first("correct_answer_source"), item.first("metadata"))
        usable = not (item.skipped or item.fault) and (group or answer)
        first = firsts.setdefault((item.sheet, *([group] if group else alike)), item) if usable else item
        if first is not item and (not answer or same_answer(answer, first.first(ANSWER))):
            first.values[QUESTION] += item.values[QUESTION]
            continue
        if first is not item:
            item.fault = f"Its QnaId has another answer on line {first.line}; give it an id of its own."
        held.append(item)
    yield from held
