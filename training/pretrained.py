"""The entailment model that the cross-encoder starts from."""

from pathlib import Path

from huggingface_hub import hf_hub_download

REPOSITORY = "cross-encoder/nli-deberta-v3-xsmall"


def pretrained_file(name: str) -> Path:
    return Path(hf_hub_download(REPOSITORY, name))
