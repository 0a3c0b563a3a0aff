"""Trains the verifier's models, and writes the three files that the package ships."""

import argparse
import json
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from errata.adapters.models.minilm import load_minilm
from errata.adapters.models.verifier import FORESTS, CrossEncoder
from training.families import read_families
from training.fit_forests import fit_forests
from training.pool import read_intents
from training.train_network import train_network


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("pool", type=Path, help='JSON lines of {"set": "banking" or "clinc", "intent", "text"}')
    parser.add_argument("output", type=Path, help="a folder")
    parser.add_argument("--forests-only", action="store_true", help="keep the cross-encoder that is in the folder")
    arguments = parser.parse_args()

    encoder = load_minilm(user_cache_path("errata") / "models")
    encoder.encode = cache(encoder.encode)
    families, intents = read_families(), read_intents(arguments.pool)
    if not arguments.forests_only:
        seen_families = [family for family in families if not family.held_out]
        train_network(seen_families, [intent for intent in intents if not intent.held_out], encoder, arguments.output)
    forests = fit_forests(families, intents, encoder, CrossEncoder(arguments.output))
    (arguments.output / FORESTS).write_text(json.dumps(forests, separators=(",", ":")))


if __name__ == "__main__":
    main()
