"""The default matcher: k-NN proposes, and the verifier decides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from errata.language.normalise import same_answer
from errata.matching import DEFAULT_THRESHOLD
from errata.matching.alignment import respelled
from errata.matching.nearness import Near, as_indexed, by_nearness, cosine_between
from errata.matching.tokens import illegible, nearly_identical, overlap
from errata.matching.verifier import Fit, Verifier, objection
from errata.ports.matcher import MAX_RELATED, Candidate, Judgement, Outcome

ENTRIES_CHECKED = 3
WORTH_CHECKING = 0.08  # the chance, from nearness alone
SURELY_NOT, SURELY_SAME = 0.08, 0.97  # from word alignment
RELATED_COSINE = 0.33
_PROMISING = 0.7
_PLAUSIBLE = 0.3
_ABOUT_EQUAL = 0.1


@dataclass
class _Case:
    near: Near
    fit: Fit
    blocked: bool = False

    def block(self, example: str | None) -> None:
        if example is not None:
            self.fit, self.blocked = Fit(self.fit.wording, 0.0, f"reported as a wrong match for: {example}"), True


@dataclass(frozen=True)
class VerifiedMatcher:
    verifier: Verifier
    threshold: float = DEFAULT_THRESHOLD

    def judge(self, question: str, candidates: Sequence[Candidate]) -> list[Judgement]:
        if not candidates:
            return []
        encoder = self.verifier.encoder
        nears = as_indexed(candidates) if illegible(question) else by_nearness(question, candidates, encoder)
        cases = [self._first_look(question, near) for near in nears]
        if not any(self._fits(case) for case in cases):
            self._check(question, cases)
        cases.sort(key=self._rank, reverse=True)
        return self._judgements(cases)

    def _fits(self, case: _Case) -> bool:
        return case.fit.checked and not case.blocked and case.fit.confidence >= self.threshold

    def _rank(self, case: _Case) -> tuple[bool, float, float]:
        # Among entries that ask something else, the nearest is the likeliest to help the model.
        plausible = case.fit.checked and (case.fit.confidence >= _PLAUSIBLE or self._fits(case))
        return self._fits(case), case.fit.confidence if plausible else 0.0, case.near.cosine

    def _first_look(self, question: str, near: Near) -> _Case:
        """Without a model: the rules, on every wording."""
        nearest = near.wordings[0][0]
        if twin := next((text for text in near.candidate.wordings if nearly_identical(text, question)), None):
            fit = Fit(twin, 1.0, "nearly identical")
        elif allowed := _allowed(question, near):
            wording, cosine = allowed[0]
            chance = self.verifier.glance.probability(near.features(cosine))
            fit = Fit(wording, chance, "not near enough to check", checked=False)
        else:
            fit = Fit(nearest, 0.0, objection(nearest, question) or "", checked=False)
        case = _Case(near, fit)
        case.block(reported(question, near.candidate.counter_examples))
        return case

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
        for case in filter(self._fits, chosen):
            case.block(rewords_one(question, case.fit.wording, case.near.candidate.counter_examples, self.verifier))

    def _fit(self, question: str, near: Near, place: int, floor: float) -> Fit:
        wording, cosine = _allowed(question, near)[place]
        encoder = self.verifier.encoder
        if (mended := respelled(question, wording, encoder)) != question:
            question, cosine = mended, cosine_between(mended, wording, encoder)
        unsure = min(floor, self.threshold), max(SURELY_SAME, self.threshold)
        return self.verifier.fit(wording, question, near.features(cosine), unsure)

    def _judgements(self, cases: Sequence[_Case]) -> list[Judgement]:
        best = cases[0]
        rival = next((case for case in cases[1:] if _ties(best, case)), None)
        judgements, related = [], 0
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
            judgements.append(Judgement(candidate.id, fit.wording, cosine, fit.confidence, outcome, fit.reason))
        return judgements


def _allowed(question: str, near: Near) -> list[tuple[str, float]]:
    return [(wording, cosine) for wording, cosine in near.wordings if not objection(wording, question)]


def _ties(best: _Case, other: _Case) -> bool:
    return (
        other.fit.checked
        and not other.blocked
        and other.fit.confidence > best.fit.confidence - _ABOUT_EQUAL
        and not same_answer(best.near.candidate.answer, other.near.candidate.answer)
    )


_ENCODED = 4
_ODDS_PER_COSINE = 3.0
_BENEFIT_OF_THE_DOUBT = 0.3  # in log-odds; it goes to the person who reported the match


def reported(question: str, examples: Sequence[str]) -> str | None:
    return next((example for example in examples if nearly_identical(example, question)), None)


def rewords_one(question: str, wording: str, examples: Sequence[str], verifier: Verifier) -> str | None:
    """A counter-example that the question is closer to than it is to the entry's own wording."""
    encoder, reader = verifier.encoder, verifier.reader

    def cosine(text: str) -> float:
        return cosine_between(question, text, encoder)

    def closeness(text: str) -> float:
        return _ODDS_PER_COSINE * cosine(text) + reader.read(text, question)

    possible = [example for example in examples if not objection(example, question)]
    possible.sort(key=lambda example: -overlap(example, question))
    nearest = max(possible[:_ENCODED], key=cosine, default=None)
    if nearest is None or closeness(nearest) + _BENEFIT_OF_THE_DOUBT < closeness(wording):
        return None
    return nearest
