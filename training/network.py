"""DeBERTa-v3-xsmall as a pair classifier, written to be cheap on short texts.

The reference code projects 512 relative positions in every layer, which costs more than a pair of
questions does. This projects only the distances in use, and in the last layer only the first token.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from training.pretrained import pretrained_weights

WIDTH, HEADS, LAYERS = 384, 6, 12
HEAD_WIDTH = WIDTH // HEADS
SPAN = 48  # tokens further apart than this count as this far apart
EPSILON = 1e-7
SCALE = 1 / math.sqrt(3 * HEAD_WIDTH)
CONTRADICTION, ENTAILMENT, NEUTRAL = range(3)

_PRETRAINED_NAMES = {
    "deberta.embeddings.LayerNorm": "input_norm",
    "deberta.encoder.rel_embeddings.weight": "distances",
    "deberta.encoder.LayerNorm": "distance_norm",
    "deberta.encoder.layer": "layers",
    "attention.self.query_proj": "query",
    "attention.self.key_proj": "key",
    "attention.self.value_proj": "value",
    "attention.output.dense": "mix",
    "attention.output.LayerNorm": "mix_norm",
    "intermediate.dense": "up",
    "output.dense": "down",
    "output.LayerNorm": "down_norm",
    "pooler.dense": "pool",
}


def by_head(rows: Tensor) -> Tensor:
    return rows.reshape(*rows.shape[:-1], HEADS, HEAD_WIDTH).transpose(-2, -3)


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.mix_norm, self.down_norm = (nn.LayerNorm(WIDTH, EPSILON) for _ in range(2))

    def forward(self, tokens: Tensor, wanted: int, distances: Tensor, apart: Tensor, padding: Tensor) -> Tensor:
        """New vectors for the first `wanted` tokens."""
        out = tokens[:, :wanted]
        query, key = by_head(self.query(out)), by_head(self.key(tokens))
        apart = apart[:wanted].expand(len(tokens), HEADS, -1, -1)
        to_place = torch.einsum("bhid,hrd->bhir", query, by_head(self.key(distances)))
        from_place = torch.einsum("bhjd,hrd->bhjr", key, by_head(self.query(distances)))
        scores = query @ key.mT + to_place.gather(-1, apart) + from_place.gather(-1, apart.mT).mT
        read = (scores * SCALE + padding).softmax(-1) @ by_head(self.value(tokens))
        out = self.mix_norm(out + self.mix(read.transpose(1, 2).flatten(2)))
        result: Tensor = self.down_norm(out + self.down(gelu(self.up(out))))
        return result


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.input_norm, self.distance_norm = (nn.LayerNorm(WIDTH, EPSILON) for _ in range(2))
        self.distances = nn.Parameter(torch.zeros(2 * SPAN + 1, WIDTH))
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.pool, self.classifier = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 3)

    @classmethod
    def pretrained(cls) -> "Network":
        network, weights = cls(), pretrained_weights(_PRETRAINED_NAMES)
        middle = len(weights["distances"]) // 2
        weights["distances"] = weights["distances"][middle - SPAN : middle + SPAN + 1]
        network.load_state_dict({name: weights[name] for name in network.state_dict()})
        return network

    def forward(self, vectors: Tensor, present: Tensor) -> Tensor:
        """The log-odds that each pair shares an answer."""
        length = vectors.shape[1]
        span = min(SPAN, length - 1)
        places = torch.arange(length)
        apart = (places[:, None] - places).clamp(-span, span) + span
        distances = self.distance_norm(self.distances[SPAN - span : SPAN + span + 1])
        padding = torch.where(present, 0.0, -1e4)[:, None, None]
        tokens = self.input_norm(vectors)
        for number, layer in enumerate(self.layers, start=1):
            tokens = layer(tokens, 1 if number == LAYERS else length, distances, apart, padding)
        labels: Tensor = self.classifier(gelu(self.pool(tokens[:, 0])))
        return labels[:, ENTAILMENT] - labels[:, [CONTRADICTION, NEUTRAL]].logsumexp(-1)
