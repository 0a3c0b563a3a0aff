"""Teaches the embedder to put each query nearest its own task, and below one floor for every other domain's."""

from collections.abc import Sequence
from random import Random

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from errata.adapters.models.gist import GistPieces
from training.memos.network import Network
from training.memos.tasks import Domain

PASSES, RATE, WARM_UP_STEPS, FROZEN_LAYERS = 2, 1.5e-4, 8, 4
SHARPNESS = 18
FIRST_FLOOR, FLOOR_RATE = 0.27, 5e-3
UNRELATED_WEIGHT = 0.5


@torch.no_grad()
def centre(network: Network, pieces: GistPieces, domains: Sequence[Domain]) -> None:
    """The pretrained vectors share one large part, which keeps every cosine above 0.7."""
    texts = [text for domain in domains for text in (domain.tasks[0].prompt, domain.tasks[0].queries[0])]
    network.final_norm.bias -= _vectors(network, pieces, texts).mean(0)


def fine_tune(network: Network, pieces: GistPieces, domains: Sequence[Domain]) -> None:
    random = Random(0)
    orders = [random.sample(domains, len(domains)) for _ in range(PASSES)]
    steps = [pair for order in orders for pair in zip(order[::2], order[1::2], strict=False)]
    network.requires_grad_(False)
    for part in (*network.layers[FROZEN_LAYERS:], network.final_norm):
        part.requires_grad_(True)
    trained = [weight for weight in network.parameters() if weight.requires_grad]
    floor = torch.tensor(FIRST_FLOOR, requires_grad=True)
    groups = [{"params": trained}, {"params": [floor], "lr": FLOOR_RATE}]
    optimiser = torch.optim.AdamW(groups, RATE, weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / WARM_UP_STEPS, 1.0, 1.3 * (1 - step / len(steps)))
    )
    for step, pair in enumerate(steps, start=1):
        loss = _loss(network, pieces, pair, floor)
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        print(f"{step}/{len(steps)} loss {loss.item():.3f}", flush=True)


def _loss(network: Network, pieces: GistPieces, domains: Sequence[Domain], floor: Tensor) -> Tensor:
    tasks = [task for domain in domains for task in domain.tasks]
    domain_of = torch.tensor([number for number, domain in enumerate(domains) for _ in domain.tasks])
    wanted = torch.tensor([number for number, task in enumerate(tasks) for _ in task.queries])
    gists = normalize(_vectors(network, pieces, [task.text for task in tasks]))
    queries = normalize(_vectors(network, pieces, [query for task in tasks for query in task.queries]))
    cosines, none = queries @ gists.T, floor.expand(len(queries), 1)
    # With its own domain taken away, the right choice for a query is none.
    elsewhere = cosines.masked_fill(domain_of[wanted][:, None] == domain_of, -1e3)
    found = cross_entropy(SHARPNESS * torch.cat([cosines, none], 1), wanted)
    refused = cross_entropy(SHARPNESS * torch.cat([none, elsewhere], 1), torch.zeros_like(wanted))
    return found + UNRELATED_WEIGHT * refused


def _vectors(network: Network, pieces: GistPieces, texts: Sequence[str]) -> Tensor:
    vectors: Tensor = network([torch.from_numpy(pieces.vectors(text)) for text in texts])
    return vectors
