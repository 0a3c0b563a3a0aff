"""The form in which memory may see a question that comes after earlier turns."""

import time

from errata.errors import RateLimited
from errata.language.follow_ups import accept_rewrite, confirms_leaning, leans_on_earlier_turns, rewrite_messages
from errata.ports import Ports
from errata.ports.models import ModelReply, ModelRequest
from errata.records.answers import Ask, Asked
from errata.telemetry import degradable
from errata.workflows.generation import call_model

_REWRITE_SHARE = 0.3
_REWRITE_TOKENS = 200


def standing_alone(ports: Ports, ask: Ask, question: str, deadline: float | None) -> Asked | None:
    """None if it must skip memory. With no deadline, the model is not asked to restate it."""
    if not leans_on_earlier_turns(question, ask.messages):
        return Asked(question)
    reply = _restated(ports, ask, deadline) if deadline and ports.model.generates else None
    if reply and reply.finish_reason == "stop" and (rewrite := accept_rewrite(question, ask.messages, reply.text)):
        return Asked(rewrite)
    if leans_on_earlier_turns(question) or (reply and confirms_leaning(question, reply.text)):
        return None
    # Its wording is whole. Only the earlier turns raised a doubt, and the model did not bear it out.
    return Asked(question, in_doubt=True)


def _restated(ports: Ports, ask: Ask, deadline: float) -> ModelReply | None:
    now = time.monotonic()
    parameters = {"max_tokens": _REWRITE_TOKENS}  # and no temperature, which reasoning models refuse
    request = ModelRequest(
        rewrite_messages(ask.messages), now + (deadline - now) * _REWRITE_SHARE, ask.model, parameters
    )
    with degradable("rewrite"):
        try:
            return call_model(ports, request)
        except RateLimited:
            pass
    return None
