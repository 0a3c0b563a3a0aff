"""Takes the user's last message out of a request, with what was said before it."""

from collections.abc import Sequence
from dataclasses import dataclass

from errata.language.greetings import only_greets
from errata.language.messages import is_text_alone, text_of, turns
from errata.ports.models import Message

_TURNS_BACK = 4
_TURN_CHARS = 200


@dataclass(frozen=True)
class Turn:
    text: str
    earlier: Sequence[Message] = ()  # less those that only greet
    is_all: bool = True  # False with an image beside the text, or a tool's result after it

    def in_context(self) -> list[str]:
        """The message behind the user's one before, and behind the last few turns: a follow-up's subject is there."""
        asked = [turn for turn in self.earlier if turn.get("role") == "user"]
        contexts = (asked[-1:], self.earlier[-_TURNS_BACK:])
        texts = ([text_of(turn)[:_TURN_CHARS] for turn in context] for context in contexts if context)
        return list(dict.fromkeys(" ".join([*before, self.text[:_TURN_CHARS]]) for before in texts))


def last_turn(messages: Sequence[Message], question: str | None = None) -> Turn:
    """`question` is what the user really asked, when the message is a template."""
    spoken = turns(messages)
    places = [place for place, turn in enumerate(spoken) if turn.get("role") == "user"]
    if not places:
        return Turn((question or "").strip(), is_all=not spoken)
    last = spoken[places[-1]]
    earlier = [turn for turn in spoken[: places[-1]] if not _only_greets(turn)]
    return Turn((question or text_of(last)).strip(), earlier, is_all=last is spoken[-1] and is_text_alone(last))


def _only_greets(turn: Message) -> bool:
    is_speech = turn.get("role") in ("user", "assistant") and is_text_alone(turn)
    return is_speech and not (turn.get("tool_calls") or turn.get("function_call")) and only_greets(text_of(turn))
