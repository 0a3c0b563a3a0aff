"""What a request in OpenAI's chat format means for memory."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from errata import limits
from errata.ports.models import Message

INSTRUCTION_ROLES = ("system", "developer")
_ANSWER_ID = "answer_id"
_ANSWERS_BACK = 20
_USER_TURNS_BACK = 4


def text_of(message: Message) -> str:
    content = message.get("content")
    if isinstance(content, list | tuple):
        return "\n".join(part["text"] for part in content if _is_text(part))
    return content if isinstance(content, str) else ""


def turns(messages: Sequence[Message]) -> list[Message]:
    return [message for message in messages if message.get("role") not in INSTRUCTION_ROLES]


def is_blank(message: Message) -> bool:
    """No text, and nothing else, such as an image."""
    content = message.get("content")
    parts = content if isinstance(content, list) else []
    return not text_of(message).strip() and all(part.get("type") == "text" for part in parts)


def instructions_in(messages: Sequence[Message]) -> str:
    return "\n\n".join(text_of(message) for message in messages if message.get("role") in INSTRUCTION_ROLES).strip()


def is_text_alone(message: Message) -> bool:
    content = message.get("content")
    return not message.get("audio") and (not isinstance(content, list | tuple) or all(map(_is_text, content)))


def _is_text(part: Any) -> bool:
    return isinstance(part, Mapping) and part.get("type") == "text" and isinstance(part.get("text"), str)


def earlier_answer_ids(messages: Sequence[Message]) -> list[str]:
    given = (message.get(_ANSWER_ID) for message in messages if message.get("role") == "assistant")
    ids = [id for id in given if isinstance(id, str) and re.fullmatch(r"[0-9a-f]{32}", id)]
    return list(dict.fromkeys(ids))[-_ANSWERS_BACK:]


def without_answer_ids(messages: Sequence[Message]) -> list[Message]:
    """The model's server would refuse the field."""
    return [{name: value for name, value in message.items() if name != _ANSWER_ID} for message in messages]


def prompt_of(messages: Sequence[Message]) -> str:
    """The user's last few turns, for when no question stands alone."""
    texts = (text_of(message).strip() for message in messages if message.get("role") == "user")
    turns = list(filter(None, texts))[-_USER_TURNS_BACK:]
    return "\n".join(turn[: limits.QUESTION_CHARS // len(turns) - 1] for turn in turns)
