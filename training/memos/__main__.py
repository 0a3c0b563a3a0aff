"""Trains the embedder for memos' gists, and writes the three files that the package ships."""

import argparse
import gzip
from pathlib import Path

import numpy as np
import onnx
import torch

from errata.adapters.models.gist import NETWORK, PIECES, TOKENIZER, GistPieces
from training.memos.export import export
from training.memos.fine_tune import centre, fine_tune
from training.memos.network import PIECE_VECTORS, REPOSITORY, Network
from training.memos.tasks import read_domains
from training.packing import pack
from training.pretrained import pretrained_file, pretrained_weights


def write_vocabulary(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / TOKENIZER).write_bytes(gzip.compress(pretrained_file("tokenizer.json", REPOSITORY).read_bytes(), mtime=0))
    np.savez(folder / PIECES, **pack(pretrained_weights({}, REPOSITORY)[PIECE_VECTORS].numpy()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.memos", description=__doc__)
    parser.add_argument("output", type=Path, help="a folder")
    parser.add_argument("--domains", type=int, help="train on only this many, for a trial")
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    write_vocabulary(arguments.output)
    network, pieces = Network.pretrained(), GistPieces(arguments.output)
    domains = [domain for domain in read_domains() if not domain.held_out][: arguments.domains]
    centre(network, pieces, domains)
    fine_tune(network, pieces, domains)
    onnx.save(export(network), arguments.output / NETWORK)


if __name__ == "__main__":
    main()
