"""Votes and storing, in any order, against a plain model of the rules."""

from collections import defaultdict
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

QUESTION = "What is a subnet mask?"
WEIGHTS = {"up": 1, "down": -1, "none": 0}


def test_votes_and_storing_follow_the_rules(make_app, backend):
    app = make_app(flag_threshold=-2, auto_delete_threshold=-3, corrections_enabled=False, memos_enabled=False)
    spaces, reached = count(), set()

    class Cache(RuleBasedStateMachine):
        answers = Bundle("answers")

        def __init__(self):
            super().__init__()
            self.client = app.admin_in(f"run{next(spaces)}")
            self.votes = defaultdict(dict)
            self.flagged, self.deleted = set(), set()
            self.stored = self.waiting = None
            self.suppressed = False

        def score(self, text):
            return sum(self.votes[text].values())

        @initialize(target=answers, state=st.sampled_from(["waiting", "stored", "flagged", "rivalled"]))
        def first_answer(self, state):
            given = self.answer("A")
            if state != "waiting":
                self.index()
            if state in ("flagged", "rivalled"):
                self.vote(given, "ab", "down")
            if state == "rivalled":
                self.answer("B")
            return given

        @rule(target=answers, text=st.sampled_from("AB"))
        def answer(self, text):
            self.waiting = text
            return self.client.record(QUESTION, text, shared=True)

        @rule()
        def index(self):
            app.drain()
            free = self.stored is None or self.stored in self.flagged
            if self.waiting and free and not self.suppressed and self.waiting not in self.flagged:
                reached.add("replaced" if self.stored else "stored")
                self.stored = self.waiting
            self.waiting = None

        @rule()
        def let_the_suppression_end(self):
            app.clock.advance(301)
            self.suppressed = False

        @rule(answer=answers, voters=st.sampled_from(["a", "b", "ab", "abc"]), vote=st.sampled_from(["down", *WEIGHTS]))
        def vote(self, answer, voters, vote):
            text = answer["answer"]
            for voter in voters:
                outcome = self.client.vote(answer, vote, user=voter)
                if self.votes[text].get(voter, 0) != WEIGHTS[vote]:
                    self.apply(text, voter, WEIGHTS[vote])
                expected = (self.score(text), text in self.flagged, text in self.deleted)
                assert (outcome["feedback_score"], outcome["flagged"], outcome["deleted"]) == expected

        def apply(self, text, voter, weight):
            self.votes[text][voter] = weight
            if self.score(text) <= -2:
                self.flagged.add(text)
            if self.stored == text and self.score(text) <= -3:
                self.deleted.add(text)
                self.stored = None
                reached.add("deleted")
            elif self.stored != text and self.waiting == text and weight < 0:
                self.waiting, self.suppressed = None, True
                reached.add("suppressed")

        @invariant()
        def only_a_stored_and_unflagged_answer_is_served(self):
            assert self.client.lookup(QUESTION)["answer"] == (None if self.stored in self.flagged else self.stored)
            entries = [(entry["answer"], entry["feedback_score"]) for entry in self.client.items("/cache/entries")]
            assert entries == ([(self.stored, self.score(self.stored))] if self.stored else [])

    runs = 60 if backend == "local" else 8
    run_state_machine_as_test(Cache, settings=settings(max_examples=runs, stateful_step_count=15))
    assert reached >= ({"stored", "replaced", "deleted", "suppressed"} if backend == "local" else {"stored"})
