"""The model's answer: from the prompt, through the rounds in which it recalls memos, to the last token."""

import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from errata.access.quotas import spend_model_call
from errata.errors import CallerLeft, UpstreamError
from errata.language.messages import prompt_of, text_of, without_answer_ids
from errata.language.prompt import build_prompt
from errata.memos.dialogue import INSTRUCTION, Dialogue
from errata.memos.tag_filter import ChunkFilter
from errata.memos.tags import without_tags
from errata.ports import Ports
from errata.ports.completions import Assembly, summed_usage, text_in, without_roles
from errata.ports.models import Chunk, ModelReply, ModelRequest, Passage
from errata.records.answers import Ask
from errata.records.provenance import ANY_DOCUMENT, ANY_NEW_DOCUMENT
from errata.telemetry import count, degradable, log, reporting
from errata.workflows.exchange import Exchange, Generated

_RETRIEVAL_CHARS = 2_000
# An answer made without these may be worse than the next one.
_SPOIL_AN_ANSWER = ("retriever", "recall")
_PARAGRAPH: Chunk = {"choices": [{"index": 0, "delta": {"content": "\n\n"}, "finish_reason": None}]}


@dataclass(frozen=True)
class Accepted:
    """The provider has taken the call, and chunks follow."""

    headers: Mapping[str, str]


class Private:
    """From here on the model knows something that is for this asker alone."""


Step = Accepted | Private | Chunk | Generated


def generate(ports: Ports, exchange: Exchange, cancelled: Future[None]) -> Generator[Step, None, None]:
    """The last step is `Generated`. Chunks come only if a stream was asked for."""
    ask, settings = exchange.ask, ports.settings
    with reporting() as report:
        dialogue = Dialogue(exchange.space, ports, exchange.reach, ask.messages, _rounds(ports, ask))
        request = _first_request(ports, exchange, dialogue, cancelled)
        usage: Mapping[str, object] = {}
        stream = _Stream(ports)
        while True:
            if not all(memo.shared for memo, _ in dialogue.shown):
                yield Private()
            if ask.stream:
                reply = yield from stream.round(request, may_be_replaced=dialogue.rounds > 0)
            else:
                reply = call_model(ports, request)
            usage = summed_usage(usage, reply.usage)
            if not (ports.model.generates and (turns := dialogue.next_turns(reply.text))):
                break
            request = replace(request, messages=[*request.messages, *turns])
        yield from stream.held_back()
    reply = replace(without_tags(reply) if ports.model.generates else reply, usage=usage)
    sources = [passage.source for passage in request.passages] if reply.sources is None else reply.sources
    yield Generated(
        reply,
        list(dict.fromkeys(sources)),
        began_at=exchange.asked_at,
        memos=dialogue.shown,
        interrupted=dialogue.interrupted,
        uncited=[ANY_NEW_DOCUMENT if sources else ANY_DOCUMENT] if settings.docs_dir else [],
        lacking=[part for part in _SPOIL_AN_ANSWER if part in report.degraded],
        rest=[chunk | {"usage": usage} if chunk.get("usage") else chunk for chunk in stream.ending],
    )


def call_model(ports: Ports, request: ModelRequest) -> ModelReply:
    with _one_call(ports, request):
        return ports.model.complete(request)


def _rounds(ports: Ports, ask: Ask) -> int:
    """With tools, several choices or a set format, a reply is not free text that a tag could stand in for."""
    return ports.settings.memo_rounds if _has_memos(ports, ask) and ask.is_plain else 0


def _has_memos(ports: Ports, ask: Ask) -> bool:
    return ports.settings.memos_enabled and ports.model.generates and ask.api == "chat"


def _first_request(ports: Ports, exchange: Exchange, dialogue: Dialogue, cancelled: Future[None]) -> ModelRequest:
    ask, settings = exchange.ask, ports.settings
    deadline = time.monotonic() + settings.model_deadline
    passages = _retrieve(ports, exchange.question or _recent_user_text(ask))
    turns = without_answer_ids(ask.messages)
    if _has_memos(ports, ask) and settings.memo_recall == "before":
        turns = dialogue.with_memos_first(turns, exchange.question or prompt_of(turns))
    messages = build_prompt(
        turns,
        system_prompt=settings.system_prompt,
        passages=passages,
        related=[(correction.public_wording(), correction.correct_answer) for correction in exchange.guides],
        instructions=[INSTRUCTION] if dialogue.rounds and settings.memo_recall == "tag" else [],
    )
    return ModelRequest(messages, deadline, ask.model, ask.parameters, passages, ask.headers, ask.api, cancelled)


def _retrieve(ports: Ports, query: str) -> list[Passage]:
    with degradable("retriever"):
        if query.strip() and (retriever := ports.retriever):
            return retriever.retrieve(query)
    return []


def _recent_user_text(ask: Ask) -> str:
    turns = [text_of(message) for message in ask.messages if message.get("role") == "user"]
    return "\n".join(turn[-_RETRIEVAL_CHARS:] for turn in turns[-2:])


class _Stream:
    """The chunks of several rounds as one stream, with no tags."""

    def __init__(self, ports: Ports) -> None:
        self._ports = ports
        self._tags = ChunkFilter(goes_on=True)
        self._has_begun = False
        self._has_spoken = False

    @property
    def ending(self) -> Sequence[Chunk]:
        return self._tags.ending

    def round(self, request: ModelRequest, *, may_be_replaced: bool) -> Generator[Step, None, ModelReply]:
        is_first, self._has_begun = not self._has_begun, True
        # The upstream's own Responses API sends events that are passed on untouched.
        self._tags, whole = ChunkFilter(goes_on=not may_be_replaced, filters=request.api == "chat"), Assembly()
        request = replace(request, deadline=time.monotonic() + self._ports.settings.model_deadline)
        with _one_call(self._ports, request):
            stream = self._ports.model.stream(request)
            with closing(stream.chunks):
                yield Accepted(stream.headers)
                if self._has_spoken:
                    self._has_spoken = False
                    yield _PARAGRAPH
                for chunk in stream.chunks:
                    if request.cancelled.done():
                        raise CallerLeft
                    whole.add(chunk)
                    for shown in self._tags.feed(chunk if is_first else without_roles(chunk)):
                        self._has_spoken = self._has_spoken or bool(text_in(shown).strip())
                        yield shown
        return replace(whole.reply(), headers=stream.headers)

    def held_back(self) -> list[Chunk]:
        return self._tags.finish()


@contextmanager
def _one_call(ports: Ports, request: ModelRequest) -> Iterator[None]:
    if request.cancelled.done():
        raise CallerLeft
    if ports.model.generates:
        spend_model_call(ports)
    try:
        yield
    except UpstreamError as error:
        if request.cancelled.done():
            raise CallerLeft from None
        count("ModelFailures")
        log.warning("the model failed: HTTP %s, %s", error.status, error.code)  # its words may quote the question
        raise
