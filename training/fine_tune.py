"""Fine-tunes the entailment model to say whether two questions share an answer."""

import time
from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from errata.adapters.models.verifier_pieces import PAD, Pieces
from training.network import Network
from training.pairs import Pair

BATCH = 24
SMOOTHING = 0.02  # the labels are a model's, and some are wrong

Example = tuple[list[int], float]


def batches(pairs: Sequence[Pair], pieces: Pieces, random: Random) -> list[list[Example]]:
    """Shuffled batches of about one length each, so that little time goes on padding."""
    examples = [(pieces.of_pair(pair.first, pair.second), pair.same) for pair in pairs]
    random.shuffle(examples)
    examples.sort(key=lambda example: len(example[0]))
    cut = [examples[start : start + BATCH] for start in range(0, len(examples), BATCH)]
    random.shuffle(cut)
    return cut


def fine_tune(
    network: Network,
    pieces: Pieces,
    steps: Sequence[list[Example]],
    *,
    frozen_layers: int,
    rate: float,
    checkpoint: Path,
) -> None:
    network.requires_grad_(False)
    for part in (*network.layers[frozen_layers:], network.pool, network.classifier):
        part.requires_grad_(True)
    trained = [weight for weight in network.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(trained, rate, weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 30, 1.0, 1.5 * (1 - step / len(steps)))
    )
    losses, started = [], time.monotonic()
    for step, batch in enumerate(steps, start=1):
        longest = max(len(ids) for ids, _ in batch)
        padded = np.array([ids + [PAD] * (longest - len(ids)) for ids, _ in batch])
        odds = network(torch.from_numpy(pieces.vectors(padded)), torch.from_numpy(padded != PAD))
        labels = torch.tensor([same for _, same in batch]).clamp(SMOOTHING, 1 - SMOOTHING)
        loss = binary_cross_entropy_with_logits(odds, labels)
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        losses.append(loss.item())
        if step % 50 == 0 or step == len(steps):
            torch.save(network.state_dict(), checkpoint)
            seconds = time.monotonic() - started
            print(f"{step}/{len(steps)} loss {np.mean(losses[-50:]):.3f} {seconds:.0f}s", flush=True)
