import pytest

from errata.workflows.lookup import LIMIT_BY_HASH, LIMIT_BY_MEANING, LIMIT_FOR_THE_CACHE
from tests.support.app import shared_leaning
from tests.support.labelled import labelled


@pytest.mark.parametrize(
    "message", ["Can I return it?", "and for kids?", "Was kostet das?", "Et pour les enfants ?", "А сколько это стоит?"]
)
def test_a_follow_up_leans_in_any_language(message):
    assert shared_leaning()(message) >= LIMIT_BY_HASH


@pytest.mark.parametrize(
    "message",
    ["Is it safe to pay online?", "How long does it take to boil an egg?", "Was kostet das Ticket?", "如何重置密码？"],
)
def test_a_whole_question_does_not(message):
    assert shared_leaning()(message) < LIMIT_BY_MEANING


def test_on_questions_that_the_limits_were_not_chosen_on():
    following, alone = (
        sum(shared_leaning()(line.partition(" > ")[2]) >= LIMIT_FOR_THE_CACHE for line in lines)
        for lines in labelled("follow_ups_held_out.txt").values()
    )
    assert following >= 27
    assert alone <= 4
