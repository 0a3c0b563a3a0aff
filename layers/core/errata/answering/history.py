"""What the earlier turns of a conversation add to a memo."""

import re
from collections.abc import Sequence

from errata import limits
from errata.conversation.messages import text_of
from errata.ports.models import Message

_ANSWER_ID = "answer_id"
_ANSWERS_BACK = 20
_USER_TURNS_BACK = 4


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
