"""Whatever the order of votes, deletions and indexer runs, a memo lives exactly while an up-vote holds it."""

from itertools import count

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.app import local_only
from tests.support.memos import PROMPT, QUERY, WORK

votes = st.tuples(st.sampled_from(["ann", "bo"]), st.integers(0, 1), st.sampled_from(["up", "up", "down", "none"]))
steps = st.lists(st.one_of(votes, votes, st.sampled_from(["drain", "drain", "delete"])), max_size=14)


@local_only
def test_a_memo_lives_exactly_while_an_up_vote_holds_it(make_app):
    app = make_app(cache_enabled=False)
    spaces = count()

    @settings(max_examples=40)
    @given(steps)
    def check(steps):
        admin = app.admin_in(f"space-{next(spaces)}")
        answers = [admin.record(PROMPT, WORK.replace("1200", total), shared=True) for total in "12"]
        standing, holding, indexed = set(), set(), False
        for step in steps:
            if step == "drain":
                app.drain()
                indexed = True
            elif step == "delete":
                for memo in admin.items("/api/memos"):
                    admin.delete(f"/api/memos/{memo['id']}")
                holding = set()
            else:
                user, place, vote = step
                admin.vote(answers[place], vote, user=user)
                voter = {(user, place)}
                holding = holding | (voter - standing) if vote == "up" else holding - voter
                standing = standing | voter if vote == "up" else standing - voter
            indexed = indexed and bool(holding)
            expected = [(len(holding), "completed" if indexed else "pending")] if holding else []
            assert [(memo["up_votes"], memo["status"]) for memo in admin.items("/api/memos")] == expected
            assert len(admin.post("/api/memos/recall", {"query": QUERY})["items"]) == indexed

    check()
