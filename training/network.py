"""The cross-encoder: an entailment model, fine-tuned to say whether two questions share an answer."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import AutoModelForSequenceClassification

from errata.adapters.models.catalogue import DIMENSION, Published
from errata.adapters.models.verifier import PAD, Pieces
from training.pairs import Pair

ENTAILMENT_MODEL = Published(
    "nli-deberta-v3-xsmall",
    "cross-encoder/nli-deberta-v3-xsmall",
    "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    {
        "config.json": "8d9f07bf7ba54a6fc3b1962483056f94c39dcf188db4cf61843e1c88f94b2342",
        "tokenizer.json": "5124ef2ead1a10a717703bc436de7f353da76d6340e4587719b42b1693707964",
        "model.safetensors": "4e4fc4977f8d29d2a164255c8f69b9d6c158deeb309bb5e70445b94666ccd9e9",
    },
)
CONTRADICTION, ENTAILMENT, NEUTRAL = range(3)
SPAN = 48  # pieces further apart than this count as this far apart
FROZEN_LAYERS = 3
BATCH = 24
RATE = 7e-5
SMOOTHING = 0.02  # the labels are a model's, and some are wrong

Example = tuple[list[int], float]


class Network(nn.Module):
    def __init__(self, published: Path) -> None:
        super().__init__()
        self.model = AutoModelForSequenceClassification.from_pretrained(published).eval()
        # Projecting all 512 distances in every layer would cost more than reading a pair of questions does.
        encoder = self.model.deberta.encoder
        distances = encoder.rel_embeddings.weight.detach()
        middle = len(distances) // 2
        encoder.rel_embeddings = nn.Embedding.from_pretrained(distances[middle - SPAN : middle + SPAN])
        encoder.position_buckets = -1
        for layer in encoder.layer:
            layer.attention.self.position_buckets, layer.attention.self.pos_ebd_size = -1, SPAN

    def forward(self, vectors: Tensor, present: Tensor | None = None) -> Tensor:
        """The log-odds that each pair shares an answer. With no `present`, the vectors are those of one pair."""
        labels = self.model(inputs_embeds=vectors[None] if present is None else vectors, attention_mask=present).logits
        return labels[:, ENTAILMENT] - labels[:, [CONTRADICTION, NEUTRAL]].logsumexp(-1)


def batches(pairs: Sequence[Pair], pieces: Pieces, random: Random) -> list[list[Example]]:
    """Shuffled batches of about one length each, so that little time goes on padding."""
    examples = [(pieces.of_pair(pair.first, pair.second), pair.same) for pair in pairs]
    random.shuffle(examples)
    examples.sort(key=lambda example: len(example[0]))
    cut = [examples[start : start + BATCH] for start in range(0, len(examples), BATCH)]
    random.shuffle(cut)
    return cut


def fine_tune(network: Network, pieces: Pieces, steps: Sequence[list[Example]]) -> None:
    model = network.model.requires_grad_(False)
    for part in (model.deberta.encoder.layer[FROZEN_LAYERS:], model.pooler, model.classifier):
        part.requires_grad_(True)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(trained, RATE, weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 30, 1.0, 1.5 * (1 - step / len(steps)))
    )
    losses, started = [], time.monotonic()
    for step, batch in enumerate(steps, start=1):
        longest = max(len(ids) for ids, _ in batch)
        padded = np.array([ids + [PAD] * (longest - len(ids)) for ids, _ in batch])
        odds = network(torch.from_numpy(pieces.vectors[padded]), torch.from_numpy(padded != PAD))
        labels = torch.tensor([same for _, same in batch]).clamp(SMOOTHING, 1 - SMOOTHING)
        loss = binary_cross_entropy_with_logits(odds, labels)
        loss.backward()
        nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        losses.append(loss.item())
        if step % 50 == 0 or step == len(steps):
            seconds = time.monotonic() - started
            print(f"{step}/{len(steps)} loss {np.mean(losses[-50:]):.3f} {seconds:.0f}s", flush=True)


def export(network: Network, target: Path) -> None:
    """As an int8 ONNX graph that scores one pair."""
    with tempfile.TemporaryDirectory() as folder:
        whole = Path(folder, "whole.onnx")
        torch.onnx.export(
            network.eval(),
            (torch.zeros(20, DIMENSION),),
            whole,
            input_names=["vectors"],
            dynamic_axes={"vectors": [0]},
            dynamo=False,
        )
        # Without VNNI, products of full-range int8 weights overflow the processor's 16-bit sums.
        quantize_dynamic(whole, target, per_channel=True, reduce_range=True, op_types_to_quantize=["MatMul"])
