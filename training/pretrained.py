"""The published models that training starts from."""

from collections.abc import Mapping
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor

REPOSITORY = "cross-encoder/nli-deberta-v3-xsmall"  # for the cross-encoder


def pretrained_file(name: str, repository: str = REPOSITORY) -> Path:
    return Path(hf_hub_download(repository, name))


def pretrained_weights(our_names: Mapping[str, str], repository: str = REPOSITORY) -> dict[str, Tensor]:
    """`our_names` says what to put for each part of a published name."""
    weights = {}
    for name, weight in load_file(pretrained_file("model.safetensors", repository)).items():
        for theirs, ours in our_names.items():
            name = name.replace(theirs, ours)
        weights[name] = weight.float()
    return weights
