"""Trains the cross-encoder, and writes it and its vocabulary to a folder."""

import shutil
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from random import Random

import onnx
import torch

from errata.adapters.models.verifier import NETWORK, PIECES, CrossEncoder
from errata.adapters.models.verifier_pieces import Pieces
from errata.matching.readers import Encoder
from training.export import export
from training.families import Family
from training.fine_tune import Example, batches, fine_tune
from training.network import Network
from training.pairs import draw_pairs
from training.pool import Intent, intent_pairs
from training.shrink_vocabulary import shrink_vocabulary

STEPS = 2100
INTENT_PAIRS = {"banking": 1900, "clinc": 1300}  # in each pass


def train_network(families: Sequence[Family], intents: Sequence[Intent], encoder: Encoder, folder: Path) -> None:
    random, network = Random(0), Network.pretrained()
    teacher = folder / "untrained"
    teacher.mkdir(parents=True, exist_ok=True)
    shrink_vocabulary(folder / PIECES)
    shutil.copy(folder / PIECES, teacher)
    onnx.save(export(network), teacher / NETWORK)

    pools = {
        source: intent_pairs(
            [each for each in intents if each.source == source], encoder, CrossEncoder(teacher), random
        )
        for source in INTENT_PAIRS
    }
    pieces = Pieces(folder / PIECES)
    steps: list[list[Example]] = []
    while len(steps) < STEPS:
        pairs = list(draw_pairs(families, encoder, random))
        for source, count in INTENT_PAIRS.items():
            pairs += islice(pools[source], count)
        print(f"{len(pairs)} pairs, {sum(pair.same > 0 for pair in pairs)} of them the same", flush=True)
        steps += batches(pairs, pieces, random)

    torch.set_num_threads(1)
    fine_tune(network, pieces, steps[:STEPS], frozen_layers=3, rate=7e-5, checkpoint=folder / "checkpoint.pt")
    onnx.save(export(network), folder / NETWORK)
