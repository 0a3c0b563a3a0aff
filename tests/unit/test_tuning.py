from hypothesis import given
from hypothesis import strategies as st

from errata.votes.thresholds import recommend


def test_a_few_perfect_votes_prove_nothing():
    advice = recommend([(0.95, True)] * 51, wanted=0.95, current=0.9)
    assert (advice.status, advice.threshold) == ("too_few_votes", None)
    assert recommend([(0.95, True)] * 52, wanted=0.95, current=0.9).threshold == 0.95


def test_the_threshold_rises_above_where_the_wrong_matches_are():
    verdicts = [(0.99, True)] * 100 + [(0.96, True)] * 100 + [(0.91, True), (0.91, False)] * 50
    advice = recommend(verdicts, wanted=0.95, current=0.9)
    assert (advice.threshold, advice.precision, advice.share_kept) == (0.96, 1.0, 0.8)


def test_wrong_matches_at_every_confidence_put_the_precision_out_of_reach():
    assert recommend([(0.99, True), (0.99, False)] * 100, wanted=0.9, current=0.9).status == "out_of_reach"


@given(st.lists(st.tuples(st.sampled_from([0.9, 0.95, 1.0]), st.sampled_from([True, True, True, False])), min_size=10))
def test_a_recommended_threshold_has_the_wanted_precision_on_the_votes(verdicts):
    threshold = recommend(verdicts, wanted=0.6, current=0.9).threshold
    served = [right for confidence, right in verdicts if threshold and confidence >= threshold]
    assert sum(served) >= 0.6 * len(served)
