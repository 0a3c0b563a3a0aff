"""Trains the verifier's models, and writes the three files that the package ships."""

import argparse
import json
from collections.abc import Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from random import Random

import torch

from errata.adapters.models.granite import load_granite
from errata.adapters.models.verifier import FORESTS, NETWORK, PIECES, CrossEncoder, Pieces, WordEncoder, load_verifier
from errata.matching.verified import VerifiedMatcher
from errata.ports.search import Encoder
from errata.settings import load_settings
from errata.wiring.folders import models_dir
from training.episodes import family_episodes
from training.families import DATA, Family, read_families
from training.forests import fit_forests
from training.network import ENTAILMENT_MODEL, Example, Network, batches, export, fine_tune
from training.pairs import draw_pairs
from training.pool import Intent, intent_pairs, read_intents
from training.vocabulary import shrink_vocabulary

STEPS = 2100
INTENT_PAIRS = {"banking": 1900, "clinc": 1300}  # in each pass


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("output", type=Path, help="a folder")
    parser.add_argument("--pool", type=Path, help='JSON lines of {"set": "banking" or "clinc", "intent", "text"}')
    parser.add_argument("--share", type=float, default=1, help="of the domains and the steps, for a trial")
    parser.add_argument("--forests-only", action="store_true", help="keep the cross-encoder that is in the folder")
    arguments = parser.parse_args()
    output, models = arguments.output, models_dir(load_settings())
    torch.manual_seed(0)
    torch.set_num_threads(1)  # sums then come in one order

    granite = load_granite(models)
    families = some_domains(read_families(), arguments.share)
    intents = read_intents(arguments.pool) if arguments.pool else []
    if not arguments.forests_only:
        output.mkdir(parents=True, exist_ok=True)
        shrink_vocabulary(ENTAILMENT_MODEL.folder(models), output / PIECES)
    pieces = Pieces(output / PIECES)
    encoder = WordEncoder(granite, pieces)
    encoder.encode = cache(encoder.encode)
    if not arguments.forests_only:
        network = Network(ENTAILMENT_MODEL.folder(models))
        train_network(network, families, intents, encoder, output, round(STEPS * arguments.share))
    forests = fit_forests(families, intents, encoder, CrossEncoder(pieces, output / NETWORK))
    (output / FORESTS).write_text(json.dumps(forests, separators=(",", ":")))

    unseen = some_domains(read_families(DATA / "spare"), arguments.share / 4)
    for name, verifier in (("new", load_verifier(granite, output)), ("shipped", load_verifier(granite))):
        print(f"{name}: {measured(VerifiedMatcher(verifier), unseen, encoder)}")


def some_domains(families: Sequence[Family], share: float) -> list[Family]:
    domains = sorted({family.domain for family in families})
    kept = set(Random(0).sample(domains, max(round(len(domains) * share), 1)))
    return [family for family in families if family.domain in kept]


def train_network(
    network: Network, families: Sequence[Family], intents: Sequence[Intent], encoder: Encoder, folder: Path, count: int
) -> None:
    random, pieces, pools = Random(0), Pieces(folder / PIECES), {}
    if seen_intents := [intent for intent in intents if not intent.held_out]:
        export(network, folder / NETWORK)  # as published, it picks the intents' pairs
        teacher = CrossEncoder(pieces, folder / NETWORK)
        pools = {
            source: intent_pairs([each for each in seen_intents if each.source == source], encoder, teacher, random)
            for source in sorted({intent.source for intent in seen_intents})
        }
    steps: list[list[Example]] = []
    while len(steps) < count:
        pairs = list(draw_pairs([family for family in families if not family.held_out], encoder, random))
        for source, pool in pools.items():
            pairs += islice(pool, round(INTENT_PAIRS[source] * count / STEPS))
        print(f"{len(pairs)} pairs, {sum(pair.same > 0 for pair in pairs)} of them the same", flush=True)
        steps += batches(pairs, pieces, random)
    fine_tune(network, pieces, steps[:count])
    export(network, folder / NETWORK)


def measured(matcher: VerifiedMatcher, families: Sequence[Family], encoder: Encoder) -> str:
    lookups = [lookup for episode in family_episodes(families, Random(0)) for lookup in episode.lookups(encoder)]
    firsts = [(ask, matcher.assess(ask.text, candidates)[0]) for ask, candidates in lookups]
    served = [first.id == ask.expect for ask, first in firsts if first.outcome == "serve"]
    rewordings = sum(ask.expect is not None for ask, _ in lookups)
    return f"serves {sum(served)} of {rewordings} unseen rewordings, and {served.count(False)} wrong answers"


if __name__ == "__main__":
    main()
