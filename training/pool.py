"""Questions that people wrote, by intent: the training texts of BANKING77 and CLINC150."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np

from errata.matching.conflicts import conflict
from errata.ports.search import Encoder, PairReader
from training.pairs import Pair

TEXTS_AN_INTENT, SPARE_TEXTS = 60, 20
# An intent is broader than a question, so two texts of one intent only probably share an answer.
SAME_INTENT = 0.9


@dataclass(frozen=True)
class Intent:
    source: str
    name: str
    texts: tuple[str, ...]
    spare: tuple[str, ...]  # kept for the last forest

    @property
    def held_out(self) -> bool:
        """Whether the whole intent is kept from the cross-encoder."""
        return zlib.crc32(self.name.encode()) % 2 == 1


def read_intents(path: Path) -> list[Intent]:
    texts = defaultdict(list)
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        texts[row["set"], row["intent"]].append(row["text"])
    random = Random(0)
    intents = []
    for (source, name), found in sorted(texts.items()):
        chosen = random.sample(found, min(TEXTS_AN_INTENT, len(found)))
        others = sorted(set(found) - set(chosen), key=lambda text: zlib.crc32(text.encode()))
        intents.append(Intent(source, name, tuple(chosen), tuple(others[:SPARE_TEXTS])))
    return intents


def intent_pairs(intents: list[Intent], encoder: Encoder, teacher: PairReader, random: Random) -> Iterator[Pair]:
    """Without end: a text with a near one of its intent, then with one of the nearest of another intent."""
    texts = [text for intent in intents for text in intent.texts]
    names = np.array([intent.name for intent in intents for _ in intent.texts])
    vectors = np.array([encoder.encode(text).vector for text in texts])
    while True:
        for anchor in random.sample(range(len(texts)), len(texts)):
            order = np.argsort(-(vectors @ vectors[anchor]))[1:]
            same = names[order] == names[anchor]
            text, near = texts[anchor], texts[random.choice(order[same][:8])]
            # "Timer for tea" and "timer for eggs" share an intent, but must not teach that any noun will do.
            if not conflict(near, text) and teacher.read(near, text) > -4:
                yield Pair(near, text, SAME_INTENT)
            yield Pair(texts[random.choice(order[~same][:3])], text, 0.0)
