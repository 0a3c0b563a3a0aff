"""What a request in OpenAI's chat format means for memory."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from errata import limits
from errata.ports.models import Message

INSTRUCTION_ROLES = ("system", "developer")
_ANSWER_ID = "answer_id"
_ANSWERS_BACK = 20
_USER_TURNS_BACK = 4
_TURNS_BACK = 4
_TURN_CHARS = 200
_LONGEST = 200
_WORD = re.compile("[\u3040-\u30ff\u3400-\u9fff]|[^\\s\u3040-\u30ff\u3400-\u9fff.,;:!?¿¡()~。，、！？।،؟-]+")
# A closed vocabulary, so that no name, fact or instruction can pass for a greeting.
_COURTESIES = """
hello hi hey hiya howdy there again everyone welcome back greetings, good morning afternoon evening day, thanks thank
how are you doing, how's it going, i'm i am fine well great, and for asking, nice glad to meet see hear, ok okay
how can could i help assist you with today, what do you need, what would you like to know, what's on your mind
i have a quick question, is anyone here, sure, of course, go ahead, ask away, ask me anything, you're welcome, please
hola buenos días buenas tardes noches gracias, cómo estás, en qué puedo ayudarte ayudarle ayudar hoy
hallo guten abend moin servus willkommen danke, wie geht's, wie kann ich dir ihnen heute helfen weiterhelfen
was womit für sie dich tun, bonjour bonsoir salut bienvenue merci, ça va, comment puis je vous aider t'aider aujourd'hui
ciao salve buongiorno buonasera grazie, come posso aiutarti aiutarla oggi, olá oi boa tarde noite obrigado
obrigada, como posso ajudar hoje, hoi goedemorgen goedemiddag bedankt, hoe waarmee ik je u helpen, hej hei
cześć dzień dobry, w czym mogę pomóc, merhaba selam, size nasıl yardımcı olabilirim
привет здравствуйте добрый день вечер доброе утро спасибо, чем как я могу вам помочь
नमस्ते नमस्कार धन्यवाद, मैं आपकी कैसे क्या मदद सहायता कर सकता सकती हूँ हूं
مرحبا مرحباً أهلا أهلاً السلام عليكم شكرا، كيف يمكنني مساعدتك اليوم
你好 您好 嗨 早上好 谢谢 在吗 请问有什么我可以帮助你的吗 能为您做呢
こんにちは おはようございます こんばんは ありがとう 何かお手伝いできることはありますか
안녕 안녕하세요 감사합니다 무엇을 어떻게 도와드릴까요
"""
_VOCABULARY = frozenset(_WORD.findall(_COURTESIES))
# Each has a word that alone may be a name: "Hi, I'm May".
_SET_PHRASES = re.compile(r"\b(?:may i|happy to|qué tal|guten (?:tag|morgen)|bom dia|kan ik|jak mogę)\b")
_SMILES = re.compile("[👋🙂😊😀😃😄☺🙏👍\ufe0f]")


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


def only_greets(text: str) -> bool:
    if len(text) > _LONGEST:
        return False
    plain = _SMILES.sub(" ", text.lower().replace("’", "'"))
    return _VOCABULARY.issuperset(_WORD.findall(_SET_PHRASES.sub(" ", plain)))
