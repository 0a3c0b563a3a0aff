"""The questions that the speed benchmarks store and ask, and a laptop back end filled with them."""

import json
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from errata.adapters.models.granite import Granite, load_granite
from errata.corrections.proposals import submit
from errata.language.normalise import digest
from errata.ports import Space
from errata.ports.models import Vector
from errata.records.callers import ADMIN
from errata.records.corrections import Content, distinct_questions
from errata.settings import Settings, load_settings
from errata.wiring import Wiring
from errata.wiring.folders import models_dir
from errata_cli.server.background import deliver_batch
from training.families import read_families

# The verifier never trained on this set, so its fast path is not flattered.
_SET = json.loads((Path(__file__).parent / "sets" / "lookalike.json").read_text())
STORED: list[str] = [row["question"] for row in _SET["store"]]
PARAPHRASES: list[str] = [row["text"] for row in _SET["ask"] if row["expect"]]
ANSWER = "This is the corrected answer, about as long as a support reply usually is. " * 4


def new_granite() -> Granite:
    """With nothing in its cache."""
    return load_granite(models_dir(load_settings()))


def questions(count: int) -> list[str]:
    """STORED, then the training families' wordings, each used about three times under different headings."""
    families = read_families()
    wordings = [text for family in families for meaning in family.meanings for text in meaning.wordings]
    domains, chance = sorted({family.domain for family in families}), random.Random(1)
    filler = wordings + [f"{chance.choice(domains)}, {chance.choice(domains)}: {text}" for text in wordings * 3]
    chance.shuffle(filler)
    return distinct_questions(STORED + filler)[:count]


def vectors(texts: Sequence[str]) -> Vector:
    """Kept between runs in the temporary folder: 100,000 of them take minutes."""
    granite, blocks = new_granite(), []
    folder = Path(tempfile.gettempdir(), "errata-bench")
    folder.mkdir(exist_ok=True)
    for start in tqdm(range(0, len(texts), 1_000), desc="embedding", unit=" thousand", leave=False, disable=None):
        block = texts[start : start + 1_000]
        path = folder / f"{digest(granite.name, *block)[:32]}.npy"
        if not path.exists():
            np.save(path, np.stack([granite.embed(text) for text in block]))
        blocks.append(np.load(path))
    return np.concatenate(blocks)


class _Precomputed:
    def __init__(self, texts: Sequence[str]) -> None:
        self.embed = dict(zip(texts, vectors(texts), strict=True)).__getitem__


def laptop(folder: Path) -> Wiring:
    return Wiring(Settings(data_dir=folder, models_dir=models_dir(load_settings()), rate_limit_per_minute=0))


def fill(folder: Path, texts: Sequence[str]) -> None:
    """Through the real write path and the indexer."""
    with closing(laptop(folder)) as ports:
        vars(ports)["embedder"] = _Precomputed(texts)
        for text in tqdm(texts, desc="storing", leave=False, disable=None):
            submit(Space("default", ports), ADMIN, Content(original_question=text, correct_answer=f"{ANSWER}{text}"))
        while deliver_batch(ports):
            pass


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """Milliseconds, and the result."""
    began = time.perf_counter()
    result = call(*arguments)
    return (time.perf_counter() - began) * 1000, result


def percentiles(times: Iterable[float]) -> tuple[float, float]:
    """p50 and p95."""
    cuts = statistics.quantiles(times, n=20, method="inclusive")
    return cuts[9], cuts[18]
