"""Fits the verifier's three forests, whose probabilities are its confidence."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import lightgbm
import numpy as np

from errata.matching.alignment import align
from errata.matching.nearness import as_indexed
from errata.matching.verified import ENTRIES_CHECKED, SURELY_NOT, WORTH_CHECKING
from errata.matching.verifier import Forest, objection
from errata.ports.search import Encoder, PairReader
from training.episodes import Episode, family_episodes, intent_episodes
from training.families import Family
from training.pool import Intent

NEARNESS = ["cosine", "lead", "second_wording", "third_wording", "wordings"]
FINAL = ["odds", "aligned", *NEARNESS]
# More of these may only raise the confidence, or only lower it: that keeps the trees sane on unseen fields.
RISING = (
    "odds",
    "aligned",
    "cosine",
    "lead",
    "second_wording",
    "third_wording",
    "worst",
    "second_worst",
    "mean",
    "absent_worst",
)
FALLING = ("wordings", "shortfall", "rare_shortfall", "negation", "lone", "ask", "crossed", "roles")


@dataclass
class Row:
    source: str
    wording: str
    question: str
    same: bool
    features: dict[str, float]


def rows_of(episodes: Iterable[Episode], encoder: Encoder) -> Iterator[Row]:
    for episode in episodes:
        for ask, candidates in episode.lookups(encoder):
            for near in as_indexed(candidates)[:ENTRIES_CHECKED]:
                allowed = (pair for pair in near.wordings if not objection(pair[0], ask.text))
                if pair := next(allowed, None):
                    yield Row(
                        episode.source, pair[0], ask.text, near.candidate.id == ask.expect, near.features(pair[1])
                    )


def fit(
    rows: Sequence[Row], names: list[str], *, trees: int, depth: int, weights: list[int] | None = None
) -> dict[str, Any]:
    values = np.array([[row.features[name] for name in names] for row in rows])
    settings = {
        "objective": "binary",
        "max_depth": depth,
        "num_leaves": 2**depth,
        "learning_rate": 0.06,
        "min_data_in_leaf": 40,
        "lambda_l2": 5,
        "feature_fraction": 0.7,
        "monotone_constraints": [name.startswith(RISING) - name.startswith(FALLING) for name in names],
        "use_missing": False,
        "num_threads": 1,
        "seed": 0,
        "deterministic": True,
        "verbose": -1,
    }
    booster = lightgbm.train(settings, lightgbm.Dataset(values, [row.same for row in rows], weight=weights), trees)
    asks, cuts, leaves = zip(
        *(_level_by_level(tree["tree_structure"], depth) for tree in booster.dump_model()["tree_info"]), strict=True
    )
    return {"features": names, "asks": asks, "cuts": cuts, "leaves": leaves}


def _level_by_level(root: dict[str, Any], depth: int) -> tuple[list[int], list[float], list[float]]:
    """A leaf above the bottom becomes a fork with itself on both sides."""
    asks, cuts, level = [], [], [root]
    for _ in range(depth):
        asks += [node.get("split_feature", 0) for node in level]
        cuts += [float(f"{node.get('threshold', 0):.4g}") for node in level]
        level = [node.get(side, node) for node in level for side in ("left_child", "right_child")]
    return asks, cuts, [round(node["leaf_value"], 4) for node in level]


def _aligned(rows: Iterable[Row], glance: Forest, encoder: Encoder) -> list[Row]:
    kept = []
    for row in rows:
        if glance.probability(row.features) < WORTH_CHECKING:
            continue
        if features := align(row.wording, row.question, encoder).features:
            row.features |= features
            kept.append(row)
    return kept


def fit_cheap_forests(families: Sequence[Family], intents: Sequence[Intent], encoder: Encoder) -> dict[str, Any]:
    random = Random(0)
    episodes = [*family_episodes(families, random), *intent_episodes(intents, 36, random)]
    rows = list(rows_of(episodes, encoder))
    glance = fit(rows, NEARNESS, trees=80, depth=3)
    rows = _aligned(rows, Forest(glance), encoder)
    return {"glance": glance, "aligned": fit(rows, sorted(rows[0].features), trees=300, depth=5)}


def final_rows(episodes: Iterable[Episode], cheap: dict[str, Any], encoder: Encoder, reader: PairReader) -> list[Row]:
    """The episodes must be new to the other models, or the last forest learns to trust them too much."""
    aligned = Forest(cheap["aligned"])
    rows = _aligned(rows_of(episodes, encoder), Forest(cheap["glance"]), encoder)
    for row in rows:
        row.features["aligned"] = aligned.probability(row.features)
    rows = [row for row in rows if row.features["aligned"] > SURELY_NOT]
    for row in rows:
        row.features["odds"] = reader.read(row.wording, row.question)
    return rows


def unseen_episodes(families: Sequence[Family], intents: Sequence[Intent]) -> list[Episode]:
    random = Random(1)
    spare = [replace(intent, texts=intent.spare) for intent in intents if len(intent.spare) >= 8]
    held_out = [family for family in families if family.held_out]
    return [*family_episodes(held_out, random), *intent_episodes(spare, 10, random)]


def fit_forests(
    families: Sequence[Family], intents: Sequence[Intent], encoder: Encoder, reader: PairReader
) -> dict[str, Any]:
    cheap = fit_cheap_forests([family for family in families if not family.held_out], intents, encoder)
    rows = final_rows(unseen_episodes(families, intents), cheap, encoder, reader)
    # The cross-encoder has met half of these intents, so its mistakes on them are rarer than they will be in use.
    sources = {intent.source for intent in intents}
    weights = [2 if row.source in sources and not row.same else 1 for row in rows]
    return cheap | {"final": fit(rows, FINAL, trees=250, depth=2, weights=weights)}
