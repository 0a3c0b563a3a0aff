"""Granite's small English embedder, a ModernBERT. Texts are laid end to end, so no time goes on padding."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, scaled_dot_product_attention

from training.pretrained import pretrained_weights

REPOSITORY = "ibm-granite/granite-embedding-small-english-r2"
PIECE_VECTORS = "embeddings.tok_embeddings.weight"
WIDTH, HEADS, LAYERS = 384, 12, 12
HEAD_WIDTH = WIDTH // HEADS
REACH = 64  # of a token's attention, in the layers that are not global
EPSILON = 1e-5
START, END = 50_281, 50_282

_PRETRAINED_NAMES = {
    "embeddings.norm": "input_norm",
    "attn.Wqkv": "project",
    "attn.Wo": "mix",
    "attn_norm": "project_norm",
    "mlp.Wi": "up",
    "mlp.Wo": "down",
    "mlp_norm": "up_norm",
}


def _norm() -> nn.LayerNorm:
    return nn.LayerNorm(WIDTH, EPSILON, bias=False)


class Layer(nn.Module):
    def __init__(self, number: int) -> None:
        super().__init__()
        self.is_global = number % 3 == 0
        self.project_norm, self.up_norm = _norm() if number else None, _norm()
        self.project, self.mix = nn.Linear(WIDTH, 3 * WIDTH, bias=False), nn.Linear(WIDTH, WIDTH, bias=False)
        self.up, self.down = nn.Linear(WIDTH, 8 * WIDTH, bias=False), nn.Linear(4 * WIDTH, WIDTH, bias=False)

    def angles(self, length: int) -> Tensor:
        """By which each place turns each pair of a head's values."""
        base = 80_000 if self.is_global else 10_000
        return torch.outer(torch.arange(length), base ** -(torch.arange(0, HEAD_WIDTH, 2) / HEAD_WIDTH))

    def forward(self, tokens: Tensor, rows: Tensor, present: Tensor, first_only: bool) -> Tensor:
        """`rows` says which of the tokens each text has at each place."""
        projected = self.project(self.project_norm(tokens) if self.project_norm else tokens)
        query, key, value = projected[rows].unflatten(-1, (3, HEADS, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        angles, places = self.angles(rows.shape[1]), torch.arange(rows.shape[1])
        seen = present[:, None, None] & (((places[:, None] - places).abs() <= REACH) | self.is_global)
        read = scaled_dot_product_attention(_turned(query, angles), _turned(key, angles), value, seen)
        read = read.transpose(1, 2).flatten(2)
        tokens = tokens[rows[:, 0]] + self.mix(read[:, 0]) if first_only else tokens + self.mix(read[present])
        wide, gate = self.up(self.up_norm(tokens)).chunk(2, -1)
        result: Tensor = tokens + self.down(gelu(wide) * gate)
        return result


def _turned(heads: Tensor, angles: Tensor) -> Tensor:
    first, second = heads.chunk(2, -1)
    return torch.cat([first * angles.cos() - second * angles.sin(), second * angles.cos() + first * angles.sin()], -1)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # The pieces around every text are part of the network: four bits would spoil them.
        self.ends = nn.Parameter(torch.zeros(2, WIDTH))
        self.input_norm, self.final_norm = _norm(), nn.LayerNorm(WIDTH, EPSILON)
        self.layers = nn.ModuleList(Layer(number) for number in range(LAYERS))

    @classmethod
    def pretrained(cls) -> "Network":
        network, weights = cls(), pretrained_weights(_PRETRAINED_NAMES, REPOSITORY)
        weights["ends"] = weights[PIECE_VECTORS][[START, END]]
        weights["final_norm.bias"] = torch.zeros(WIDTH)
        network.load_state_dict({name: weights[name] for name in network.state_dict()})
        return network

    def forward(self, texts: Sequence[Tensor]) -> Tensor:
        """A vector for each text, from the vectors of its pieces."""
        lengths = torch.tensor([len(text) + 2 for text in texts])
        places = torch.arange(int(lengths.max()))
        present = places < lengths[:, None]
        rows = ((lengths.cumsum(0) - lengths)[:, None] + places) * present
        tokens = self.input_norm(torch.cat([part for text in texts for part in (self.ends[:1], text, self.ends[1:])]))
        for number, layer in enumerate(self.layers, start=1):
            tokens = layer(tokens, rows, present, number == LAYERS)
        vectors: Tensor = self.final_norm(tokens)
        return vectors
