"""Calls to the chat model, all of one request within one deadline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from errata.access.quotas import spend_model_call
from errata.language.messages import bypasses_memory, prompt_of, text_of, without_answer_ids
from errata.language.prompt import build_prompt
from errata.memos.dialogue import INSTRUCTION, Dialogue
from errata.memos.search import Scored
from errata.ports import Ports, Space
from errata.ports.models import ModelReply, ModelRequest, Passage
from errata.records.answers import Ask
from errata.records.corrections import Correction
from errata.records.memos import Reach
from errata.records.provenance import ANY_DOCUMENT, ANY_NEW_DOCUMENT
from errata.telemetry import degradable

_RETRIEVAL_CHARS = 2_000


@dataclass(frozen=True)
class Generated:
    reply: ModelReply
    sources: list[str]
    memos: Sequence[Scored] = ()
    interrupted: bool = False  # the model still wanted a memo when its rounds ran out
    uncited: Sequence[str] = ()  # stands for the documents that could yet change the answer


def generate(
    space: Space,
    ports: Ports,
    ask: Ask,
    reach: Reach,
    question: str | None,
    related: Sequence[Correction],
    deadline: float,
) -> Generated:
    settings, dialogue = space.settings, Dialogue(space, ports, reach, partial(call_model, ports))
    passages = _retrieve(ports, question or _recent_user_text(ask))
    turns = without_answer_ids(ask.messages)
    has_memos = settings.memos_enabled and ports.model.generates
    # With tools, several choices or a set format, a reply is not free text that a tag could stand in for.
    rounds = settings.memo_rounds if has_memos and not bypasses_memory(ask.messages, ask.parameters) else 0
    if has_memos and settings.memo_recall == "before":
        turns = dialogue.with_memos_first(turns, question or prompt_of(turns))
    messages = build_prompt(
        turns,
        system_prompt=settings.system_prompt,
        passages=passages,
        related=[(correction.public_wording(), correction.correct_answer) for correction in related],
        instructions=[INSTRUCTION] if rounds and settings.memo_recall == "tag" else [],
    )
    request = ModelRequest(messages, deadline, ask.model, ask.parameters, passages)
    reply = dialogue.run(request, rounds, ask.messages) if ports.model.generates else call_model(ports, request)
    sources = [passage.source for passage in passages] if reply.sources is None else reply.sources
    uncited = [ANY_NEW_DOCUMENT if sources else ANY_DOCUMENT] if settings.docs_dir else []
    return Generated(reply, list(dict.fromkeys(sources)), dialogue.shown, dialogue.interrupted, uncited)


def call_model(ports: Ports, request: ModelRequest) -> ModelReply:
    model = ports.model
    if model.generates:
        spend_model_call(ports)
    reply = model.complete(request)
    # A model's JSON may hold half a surrogate pair, which UTF-8 cannot carry.
    return replace(reply, text=reply.text.encode(errors="replace").decode())


def _retrieve(ports: Ports, query: str) -> list[Passage]:
    with degradable("retriever"):
        if query.strip() and (retriever := ports.retriever):
            return retriever.retrieve(query)
    return []


def _recent_user_text(ask: Ask) -> str:
    turns = [text_of(message) for message in ask.messages if message.get("role") == "user"]
    return "\n".join(turn[-_RETRIEVAL_CHARS:] for turn in turns[-2:])
