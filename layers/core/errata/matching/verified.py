"""The default matcher: k-NN proposes, and the verifier decides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from errata.language.normalise import same_answer
from errata.matching import DEFAULT_THRESHOLD
from errata.matching.alignment import respelled
from errata.matching.nearness import Near, by_nearness, cosine_between
from errata.matching.tokens import FUNCTION_WORDS, nearly_identical, signs_of_english, tokens
from errata.matching.verifier import Fit, Verifier, objection
from errata.ports.search import MAX_RELATED, Assessment, Candidate, Encoder, Outcome

ENTRIES_CHECKED = 3
WORTH_CHECKING = 0.08  # the chance, from nearness alone
SURELY_NOT, SURELY_SAME = 0.08, 0.97  # from word alignment
RELATED_COSINE = 0.33
_PROMISING = 0.7
_SURE_READING = 1.75  # in log-odds
_PLAUSIBLE = 0.3
_ABOUT_EQUAL = 0.1


@dataclass
class _Case:
    near: Near
    fit: Fit
    blocked: bool = False


class VerifiedMatcher:
    def __init__(self, verifier: Verifier, threshold: float = DEFAULT_THRESHOLD) -> None:
        self.verifier = verifier
        self.threshold = threshold
        # The candidates are part of the key, so nothing that is remembered can be out of date.
        self._remembered = lru_cache(maxsize=1024)(self._decide)

    def assess(self, question: str, candidates: Sequence[Candidate]) -> list[Assessment]:
        return list(self._remembered(question, tuple(candidates), True))

    def glance(self, question: str, candidates: Sequence[Candidate]) -> list[Assessment]:
        return list(self._remembered(question, tuple(candidates), False))

    def _decide(self, question: str, candidates: tuple[Candidate, ...], closely: bool) -> list[Assessment]:
        if not candidates:
            return []
        nears = by_nearness(question, candidates, self.verifier.encoder)
        cases = [self._first_look(question, near) for near in nears]
        if closely and not any(self._fits(case) for case in cases):
            self._check(question, cases)
        cases.sort(key=self._rank, reverse=True)
        return self._assessments(cases)

    def _fits(self, case: _Case) -> bool:
        return case.fit.checked and not case.blocked and case.fit.confidence >= self.threshold

    def _rank(self, case: _Case) -> tuple[bool, float, float]:
        # Among entries that ask something else, the nearest is the likeliest to help the model.
        plausible = case.fit.checked and (case.fit.confidence >= _PLAUSIBLE or self._fits(case))
        return self._fits(case), case.fit.confidence if plausible else 0.0, case.near.cosine

    def _first_look(self, question: str, near: Near) -> _Case:
        """Without a model: the rules, on every wording."""
        nearest = near.wordings[0][0]
        if example := _reported(question, near, self.verifier.encoder):
            return _Case(near, Fit(nearest, 0.0, f"reported as a wrong match for: {example}"), blocked=True)
        if twin := next((text for text in near.candidate.wordings if nearly_identical(text, question)), None):
            fit = Fit(twin, 1.0, "nearly identical")
        elif allowed := _allowed(question, near):
            wording, cosine = allowed[0]
            chance = self.verifier.glance.probability(near.features(cosine))
            fit = Fit(wording, chance, "not near enough to check", checked=False)
        else:
            fit = Fit(nearest, 0.0, objection(nearest, question) or "", checked=False)
        return _Case(near, fit)

    def _check(self, question: str, cases: Sequence[_Case]) -> None:
        chosen = [case for case in cases if case.fit.confidence >= WORTH_CHECKING][:ENTRIES_CHECKED]
        for case in chosen:
            # Once a pair has been read in vain, another must look promising. A rival to a match is read regardless.
            in_vain = any(other.fit.read for other in chosen) and not any(map(self._fits, chosen))
            case.fit = self._fit(question, case.near, 0, _PROMISING if in_vain else SURELY_NOT)
        if chosen and sum(case.fit.read for case in chosen) < 2:
            best = max(chosen, key=lambda case: case.fit.confidence)
            if _PLAUSIBLE <= best.fit.confidence < self.threshold and len(_allowed(question, best.near)) > 1:
                best.fit = max(best.fit, self._fit(question, best.near, 1, _PROMISING), key=lambda fit: fit.confidence)

    def _fit(self, question: str, near: Near, place: int, floor: float) -> Fit:
        wording, cosine = _allowed(question, near)[place]
        encoder = self.verifier.encoder
        if (mended := respelled(question, wording, encoder)) != question:
            question, cosine = mended, cosine_between(mended, wording, encoder)
        if _may_differ_in_language(wording, question, self.verifier):
            return Fit(wording, 0.0, "they may be in different languages", checked=False)
        unsure = min(floor, self.threshold), max(SURELY_SAME, self.threshold)
        return self.verifier.fit(wording, question, near.features(cosine), unsure)

    def _assessments(self, cases: Sequence[_Case]) -> list[Assessment]:
        best = cases[0]
        rival = next((case for case in cases[1:] if _ties(best, case)), None)
        assessments, related = [], 0
        for case in cases:
            outcome: Outcome = "miss"
            fit = case.fit
            if case is best and self._fits(case) and not rival:
                outcome = "serve"
                fit = fit if fit.confidence == 1 else replace(fit, reason="asks the same in other words")
            elif self._fits(case):
                other = rival if case is best and rival else best
                how = "about as well" if rival in (case, other) else "better"
                fit = replace(fit, reason=f"another entry fits {how}: {other.fit.wording}")
            near_enough = case.near.cosine >= RELATED_COSINE or self._fits(case)
            if outcome == "miss" and near_enough and not case.blocked and related < MAX_RELATED:
                outcome, related = "related", related + 1
            candidate = case.near.candidate
            cosine = candidate.cosines.get(fit.wording, max(candidate.cosines.values()))
            assessments.append(
                Assessment(
                    candidate.id,
                    fit.wording,
                    cosine,
                    fit.confidence,
                    outcome,
                    fit.reason,
                    case.near.cosine,
                    blocked=case.blocked,
                )
            )
        return assessments


def _allowed(question: str, near: Near) -> list[tuple[str, float]]:
    return [(wording, cosine) for wording, cosine in near.wordings if not objection(wording, question)]


def _ties(best: _Case, other: _Case) -> bool:
    return (
        other.fit.checked
        and not other.blocked
        and other.fit.confidence > best.fit.confidence - _ABOUT_EQUAL
        and not same_answer(best.near.candidate.answer, other.near.candidate.answer)
    )


def _reported(question: str, near: Near, encoder: Encoder) -> str | None:
    """The counter-example that the question is, or rewords.

    The models once took that example for the entry, so they cannot tell the two apart: the words that differ must.
    """
    entry, asked = near.candidate, _content(question)
    stored = [_content(wording) for wording in entry.wordings] if entry.counter_examples else []
    for example in entry.counter_examples:
        theirs = _content(example)
        if nearly_identical(example, question) or (asked == theirs and asked not in stored):
            return example
        if asked == theirs and _pads(question, example) and not any(_pads(question, each) for each in entry.wordings):
            return example
        only_theirs, only_ours = set(theirs).difference(*stored), set(_content(near.wordings[0][0])) - set(theirs)
        takes_its_side = len(only_theirs.intersection(asked)) > len(only_ours.intersection(asked))
        if takes_its_side and cosine_between(question, example, encoder) > near.cosine:
            return example
    return None


def _may_differ_in_language(wording: str, question: str, verifier: Verifier) -> bool:
    """The embedder aligns words across languages. The cross-encoder reads only English, so in doubt it must be sure."""
    encoder, pairs = verifier.encoder, [(question, wording), (wording, question)]
    if any(_seems_foreign(*pair, encoder) for pair in pairs):
        return True
    words = [({*encoder.encode(text).words}, {*encoder.encode(other).words}) for text, other in pairs]
    in_doubt = any(not signs_of_english(own) and len(own - other) > 2 * len(own & other) for own, other in words)
    return in_doubt and verifier.reader.read(wording, question) < _SURE_READING


def _seems_foreign(text: str, other: str, encoder: Encoder) -> bool:
    """A terse text has no small words to tell its language by, only words that English lacks."""
    encoding, known = encoder.encode(text), {*encoder.encode(other).words}
    strange = [word for word, rarity in zip(encoding.words, encoding.rarities, strict=True) if rarity == 1]
    is_terse = FUNCTION_WORDS.isdisjoint(encoding.words)
    return is_terse and 2 * sum(word not in known for word in strange) >= len(encoding.words)


def _pads(question: str, text: str) -> bool:
    """Whether it has every word of the text."""
    return set(tokens(text)) <= set(tokens(question))


def _content(text: str) -> list[str]:
    return [token for token in tokens(text) if token not in FUNCTION_WORDS]
