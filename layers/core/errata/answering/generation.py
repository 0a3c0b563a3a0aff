"""Calls to the chat model, all of one request within one deadline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from errata.access.quotas import spend_model_call
from errata.answering.history import prompt_of, without_answer_ids
from errata.answering.shapes import Ask
from errata.conversation.messages import bypasses_memory, text_of
from errata.conversation.prompt import build_prompt
from errata.corrections.records import Correction
from errata.memos.records import Reach
from errata.ports import Space
from errata.ports.models import ModelReply, ModelRequest, Passage
from errata.provenance import ANY_DOCUMENT, ANY_NEW_DOCUMENT
from errata.telemetry import degradable

if TYPE_CHECKING:
    from errata.memos.ranking import Scored

_RETRIEVAL_CHARS = 2_000


@dataclass(frozen=True)
class Generated:
    reply: ModelReply
    sources: list[str]
    memos: "Sequence[Scored]" = ()
    interrupted: bool = False  # the model still wanted a memo when its rounds ran out
    uncited: Sequence[str] = ()  # stands for the documents that could yet change the answer


def generate(
    space: Space, ask: Ask, reach: Reach, question: str | None, related: Sequence[Correction], deadline: float
) -> Generated:
    from errata.memos.dialogue import INSTRUCTION, Dialogue  # a hit needs none of it

    settings, dialogue = space.settings, Dialogue(space, reach, partial(call_model, space))
    passages = _retrieve(space, question or _recent_user_text(ask))
    turns = without_answer_ids(ask.messages)
    has_memos = settings.memos_enabled and space.ports.model.generates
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
    reply = dialogue.run(request, rounds, ask.messages) if space.ports.model.generates else call_model(space, request)
    sources = [passage.source for passage in passages] if reply.sources is None else reply.sources
    uncited = [ANY_NEW_DOCUMENT if sources else ANY_DOCUMENT] if settings.docs_dir else []
    return Generated(reply, list(dict.fromkeys(sources)), dialogue.shown, dialogue.interrupted, uncited)


def call_model(space: Space, request: ModelRequest) -> ModelReply:
    model = space.ports.model
    if model.generates:
        spend_model_call(space.ports)
    reply = model.complete(request)
    # A model's JSON may hold half a surrogate pair, which UTF-8 cannot carry.
    return replace(reply, text=reply.text.encode(errors="replace").decode())


def _retrieve(space: Space, query: str) -> list[Passage]:
    with degradable("retriever"):
        if query.strip() and (retriever := space.ports.retriever):
            return retriever.retrieve(query)
    return []


def _recent_user_text(ask: Ask) -> str:
    turns = [text_of(message) for message in ask.messages if message.get("role") == "user"]
    return "\n".join(turn[-_RETRIEVAL_CHARS:] for turn in turns[-2:])
