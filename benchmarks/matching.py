"""Plots recall against precision for the verifier, the cosine rule and GPTCache, all on the same embedder.

    python -m benchmarks.matching docs/images/matching.png SET...

It needs the packages in training/requirements.txt. Search is exact here; `errata eval` measures the real path.
"""

import argparse
import atexit
import json
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from gptcache import Cache
from gptcache.adapter.api import get, put
from gptcache.manager import manager_factory
from gptcache.processor.pre import get_prompt
from gptcache.similarity_evaluation import SearchDistanceEvaluation
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from platformdirs import user_cache_path

from errata.adapters.models.granite import Granite, load_granite
from errata.adapters.models.verifier import load_verifier
from errata.matching import DEFAULT_THRESHOLD
from errata.matching.cosine import DEFAULT_COSINE
from errata.matching.verified import VerifiedMatcher
from errata.ports.search import PairReader
from training.episodes import Ask, Episode

Point = tuple[float, float]  # recall and precision, in per cent
Curve = tuple[Point, list[Point]]  # at the default threshold, and over a range of them
FEWEST_SERVES = 20  # precision over fewer is noise
GPTCACHE_THRESHOLDS = (0.8, 0.85, 0.9, 0.925, 0.95, 0.975)  # its default comes first


class RememberingReader:
    def __init__(self, reader: PairReader) -> None:
        self._read = cache(reader.read)

    def read(self, wording: str, question: str) -> float:
        return self._read(wording, question)


def read_set(path: Path) -> Episode:
    labelled = json.loads(path.read_bytes())
    store = {row["id"]: (row["question"], *row["variants"]) for row in labelled["store"]}
    return Episode(path.stem, store, [Ask(row["text"], row["expect"], row.get("kind", "")) for row in labelled["ask"]])


def point(asks: Sequence[Ask], served: Sequence[str | None]) -> Point:
    right = sum(entry is not None and entry == ask.expect for ask, entry in zip(asks, served, strict=True))
    return 100 * right / sum(ask.expect is not None for ask in asks), 100 * right / max(sum(map(bool, served)), 1)


def sweep(asks: Sequence[Ask], best: Sequence[tuple[str | None, float]], thresholds: Iterable[float]) -> list[Point]:
    serves = ([entry if score >= threshold else None for entry, score in best] for threshold in thresholds)
    return [point(asks, served) for served in serves if sum(map(bool, served)) >= FEWEST_SERVES]


def verifier_curve(episode: Episode, granite: Granite) -> Curve:
    verifier = load_verifier(granite)
    verifier = replace(verifier, reader=RememberingReader(verifier.reader))

    def best(threshold: float) -> list[tuple[str | None, float]]:
        matcher = VerifiedMatcher(verifier, threshold)
        firsts = (matcher.assess(ask.text, candidates)[0] for ask, candidates in episode.lookups(verifier.encoder))
        return [(first.id if first.outcome == "serve" else None, first.confidence) for first in firsts]

    default = point(episode.asks, [entry for entry, _ in best(DEFAULT_THRESHOLD)])
    return default, sweep(episode.asks, best(0.3), np.arange(0.3, 0.995, 0.01))


def cosine_curve(episode: Episode, granite: Granite) -> Curve:
    best = [
        (nearest.id, max(nearest.cosines.values()))
        for _, (nearest, *_) in episode.lookups(load_verifier(granite).encoder)
    ]
    return sweep(episode.asks, best, [DEFAULT_COSINE])[0], sweep(episode.asks, best, np.arange(0.5, 0.995, 0.01))


def gptcache_curve(episode: Episode, granite: Granite) -> Curve:
    folder, peer = tempfile.mkdtemp(), Cache()
    atexit.register(shutil.rmtree, folder)  # runs after GPTCache, which writes its index at exit
    peer.init(
        pre_embedding_func=get_prompt,
        embedding_func=lambda text, **_: granite.embed(text),
        data_manager=manager_factory("sqlite,faiss", folder, max_size=10**6, vector_params={"dimension": 384}),
        similarity_evaluation=SearchDistanceEvaluation(),
    )
    for entry, wordings in episode.store.items():
        for wording in wordings:
            put(wording, entry, cache_obj=peer)
    points = []
    for threshold in GPTCACHE_THRESHOLDS:
        peer.config.similarity_threshold = threshold
        points.append(point(episode.asks, [get(ask.text, cache_obj=peer) for ask in episode.asks]))
    return points[0], points


def draw(axes: Axes, episode: Episode, granite: Granite) -> None:
    for label, curve, colour, style in (
        ("Errata's verifier", verifier_curve, "#0b6e4f", "-"),
        ("cosine threshold", cosine_curve, "#666666", "-"),
        ("GPTCache", gptcache_curve, "#d1600f", "x"),
    ):
        (recall, precision), points = curve(episode, granite)
        print(f"{episode.source}: {label}: recall {recall:.1f}%, precision {precision:.1f}%", flush=True)
        axes.plot(*zip(*points, strict=True), style, color=colour, label=label)
        axes.plot(recall, precision, "o", color=colour, markersize=8)
    axes.set(title=episode.source, xlabel="recall, %", ylabel="precision, %", xlim=(0, 100), ylim=(20, 101))
    axes.grid(alpha=0.25)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("image", type=Path)
    parser.add_argument("sets", type=Path, nargs="+")
    arguments = parser.parse_args()

    granite = load_granite(user_cache_path("errata") / "models")
    rows = (len(arguments.sets) + 1) // 2
    figure = Figure(figsize=(9, 3.3 * rows + 0.5), layout="constrained")
    for place, path in enumerate(arguments.sets, start=1):
        draw(figure.add_subplot(rows, 2, place), read_set(path), granite)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=3, title="A dot marks each default", frameon=False)
    figure.savefig(arguments.image, dpi=110)


if __name__ == "__main__":
    main()
