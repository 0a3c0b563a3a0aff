"""Rule-made changes to a question: some keep its meaning, one breaks it."""

import re
from random import Random

OPENERS = (
    "Hi,",
    "Hello!",
    "hey",
    "Hi there, quick question:",
    "Good morning.",
    "Sorry if this has been asked before.",
    "Just wondering,",
    "I couldn't find this anywhere in the help pages.",
    "Hope you can help me with this one.",
    "Please tell me:",
    "ok so",
    "One more thing:",
    "This may be a silly question, but",
    "I've been searching for ages and I'm getting nowhere.",
    "Dear support team,",
    "Can someone help?",
    "I'd like to know:",
    "Hello, I hope you are having a good day. I have a question for you.",
)
CLOSERS = (
    "Thanks!",
    "thanks in advance",
    "Thank you.",
    "please",
    "Please help.",
    "Any help appreciated.",
    "Cheers",
    "Please advise.",
    "I'm a bit lost here.",
    "thx",
    "Let me know, thank you so much.",
    "Sorry to bother you with this.",
)
_LONG_WORD = re.compile(r"\b[a-z]{6,}\b")
_NUMBER = re.compile(r"\d+")


def misspell(text: str, random: Random) -> str:
    words = list(_LONG_WORD.finditer(text))
    if not words:
        return text
    word = random.choice(words)
    at = random.randrange(word.start() + 2, word.end() - 1)
    slip = random.choice([text[at + 1], text[at + 1] + text[at], text[at] + text[at : at + 2]])
    return text[:at] + slip + text[at + 2 :]


def roughen(text: str, random: Random) -> str:
    """The same question as a hurried or a chatty person might type it."""
    if random.random() < 0.06:
        text = misspell(text, random)
    if random.random() < 0.05:
        text = text.replace("'", "").replace(", ", " ")
    # Without this, the models learn that a closing mark tells the kinds of wording apart.
    if random.random() < 0.3:
        text = text.rstrip("?.") if text.endswith(("?", ".")) else text + "?"
    if random.random() < 0.04:
        text = f"{random.choice(OPENERS)} {text}"
    if random.random() < 0.03:
        text = f"{text} {random.choice(CLOSERS)}"
    return text


def change_number(text: str, other: str, random: Random) -> str | None:
    """`text` with one digit changed in a number that `other` has too, if there is one."""
    shared = [found for found in _NUMBER.finditer(text) if found[0] in _NUMBER.findall(other)]
    if not shared:
        return None
    at = random.randrange(*random.choice(shared).span())
    return text[:at] + random.choice("123456789".replace(text[at], "")) + text[at + 1 :]
