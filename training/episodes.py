"""Made-up deployments, each a store and the questions put to it, for fitting the forests."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np

from errata.ports.search import Candidate, Encoder
from training.augment import misspell, roughen
from training.families import Family
from training.pool import Intent

NEAREST_WORDINGS, NEAREST_ENTRIES = 20, 5


class Ask(NamedTuple):
    text: str
    expect: str | None
    kind: str


@dataclass(frozen=True)
class Episode:
    source: str
    store: dict[str, tuple[str, ...]]
    asks: list[Ask]

    def lookups(self, encoder: Encoder) -> Iterator[tuple[Ask, list[Candidate]]]:
        """Each question with the candidates that an exact index would propose."""
        rows = [(entry, wording) for entry, wordings in self.store.items() for wording in wordings]
        vectors = np.array([encoder.encode(wording).vector for _, wording in rows])
        for ask in self.asks:
            cosines = vectors @ encoder.encode(ask.text).vector
            found: dict[str, dict[str, float]] = defaultdict(dict)
            for row in np.argsort(-cosines)[:NEAREST_WORDINGS]:
                found[rows[row][0]][rows[row][1]] = float(cosines[row])
            yield ask, [Candidate(entry, entry, self.store[entry], found[entry]) for entry in found][:NEAREST_ENTRIES]


def family_episodes(families: Sequence[Family], random: Random) -> Iterator[Episode]:
    """A store for each domain. Some entries have variants, and some have a look-alike stored beside them."""
    domains = defaultdict(list)
    for family in families:
        domains[family.domain].append(family)
    for domain, members in domains.items():
        store, asks = {}, []
        for number, family in enumerate(members):
            # Mostly the base is stored, but the look-alikes are as much like it as it is like them.
            main = 0 if random.random() < 0.75 else random.randrange(len(family.meanings))
            for place, meaning in enumerate(family.meanings):
                wordings, entry = list(meaning.wordings), f"{number}.{place}"
                if place != main and random.random() > 0.08:
                    kind = meaning.kind if place else family.meanings[main].kind
                    asks += [Ask(text, None, kind) for text in wordings[: random.choice([1, 2])]]
                    continue
                if random.random() < 0.2:
                    random.shuffle(wordings)
                kept = 3 if len(wordings) > 3 and random.random() < 0.2 else 1
                store[entry] = tuple(wordings[:kept])
                asks += [Ask(text, entry, "paraphrase") for text in wordings[kept:]]
                if random.random() < 0.3:
                    asks.append(Ask(roughen(misspell(wordings[0], random), random), entry, "paraphrase"))
        yield Episode(domain, store, asks)


def intent_episodes(intents: Sequence[Intent], count: int, random: Random) -> Iterator[Episode]:
    """Stores of some intents from one source, asked about those and about the others."""
    sources = sorted({intent.source for intent in intents})
    for number in range(count if sources else 0):
        source = sources[number % len(sources)]
        members = [intent for intent in intents if intent.source == source]
        wordings = random.choice([1, 2, 5, 5, 5])
        store, asks = {}, []
        for intent in members:
            texts = random.sample(intent.texts, wordings + 3)
            if stored := random.random() < 0.55:
                store[intent.name] = tuple(texts[:wordings])
            asks += [Ask(text, intent.name if stored else None, "intent") for text in texts[wordings:]]
        yield Episode(source, store, asks)
