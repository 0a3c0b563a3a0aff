"""Whatever people do, and however late the jobs run: no private text reaches another, and no retired text is served."""

import json
import random
from dataclasses import dataclass, field
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from errata.storage.outbox import OUTBOX, Job
from errata.storage.reader import decode, walk_partition
from errata.workflows.jobs import run_jobs
from tests.support.app import DAY
from tests.support.transfer import download, restore

QUESTIONS = [
    "How do I reset a router to factory settings?",
    "How can I reset a router to the factory settings?",
    "What wipes the configuration of a router?",
]
users, scopes, homes = st.sampled_from(["ann", "bo"]), st.sampled_from([None, "eu"]), st.sampled_from([0, 0, 1])
questions, picks = st.sampled_from(QUESTIONS), st.integers(0, 99)


@dataclass
class Said:
    home: int
    reply: dict
    owner: str | None  # of a private answer
    retired: bool = False
    kept: bool = True


@dataclass
class History:
    said: list[Said] = field(default_factory=list)
    marks: dict[str, tuple[int, str | None]] = field(default_factory=dict)  # who may see each: a space, and a user


def test_no_private_text_reaches_another_and_no_retired_text_is_served(make_app, upstream, backend):
    app = make_app(**upstream.settings, memo_recall="before", memo_threshold=0, memo_top_k=5)
    numbers, reached = count(), set()
    upstream.default = lambda request: f"Answer {mark()}."

    def mark():
        return f"mark{next(numbers)}x"

    class Users(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            names = [f"space-{next(numbers)}" for _ in range(2)]
            self.apps, self.admins = list(map(app.app_client, names)), list(map(app.admin_in, names))
            self.past, self.backup, self.backed_up, self.began = History(), None, 0, app.clock()

        @initialize(user=users, question=questions)
        def begin_with_memory(self, user, question):
            for shared in (True, False):
                self.record(0, user, None, question, shared)
                self.up_vote(len(self.past.said) - 1)
            app.drain()
            self.first = question

        def note(self, home, reply, owner):
            self.past.said.append(Said(home, reply, owner))
            self.past.marks[reply["answer"]] = (home, owner)

        def check(self, home, user, seen):
            seen = json.dumps(seen)
            for text, audience in self.past.marks.items():
                assert text not in seen or audience in ((home, None), (home, user)), f"{text} reached {user}"
            for said in self.past.said:
                assert not (said.retired and said.reply["answer"] in seen), f"{said.reply['answer']} came back"

        def pick(self, pick):
            kept = [said for said in self.past.said if said.kept]
            return kept[pick % len(kept)]

        @rule(home=homes, user=users, scope=scopes, question=questions, cache=st.booleans())
        def ask(self, home, user, scope, question, cache):
            upstream.requests.clear()
            reply = self.apps[home].chat(question, user=user, scope=scope, cache=cache)
            self.check(home, user, [reply, [request.prompt for request in upstream.requests]])
            reached.update([reply["source"], *("memo" for _ in reply["memos"])])
            if reply["source"] == "model":
                drew_on_private = any(self.past.marks[memo["text"]][1] for memo in reply["memos"])
                self.note(home, reply, user if drew_on_private or not cache else None)

        @rule(home=homes, user=users, scope=scopes, question=questions, shared=st.booleans())
        def record(self, home, user, scope, question, shared):
            if not shared:
                self.past.marks[name := mark()] = (home, user)
                question = f"{question} I am {name}."
            reply = self.apps[home].record(question, f"Answer {mark()}.", user=user, scope=scope, shared=shared)
            self.note(home, reply, None if shared else user)

        @rule(pick=picks)
        def up_vote(self, pick):
            said = self.pick(pick)
            self.apps[said.home].vote(said.reply, "up", user=said.owner or "ann")

        @rule(pick=picks)
        def vote_out(self, pick):
            said = self.pick(pick)
            for voter in ("ann", "bo", "cy", "di"):
                self.apps[said.home].vote(said.reply, "down", user=voter)
            said.retired = True

        @rule(pick=picks)
        def correct(self, pick):
            said = self.pick(pick)
            body = {"answer_id": said.reply["answer_id"], "correct_answer": f"Fix {mark()}."}
            self.admins[said.home].post("/api/feedback/correct", body)
            self.past.marks[body["correct_answer"]], said.retired = (said.home, None), True

        @rule(home=homes)
        def delete(self, home):
            admin = self.admins[home]
            for entry in admin.items("/cache/entries")[:1]:
                admin.delete(f"/cache/entries/{entry['id']}")
                next(said for said in self.past.said if said.reply["answer"] == entry["answer"]).retired = True
            for correction in admin.items("/api/corrections")[:1]:
                admin.delete(f"/api/corrections/{correction['id']}")

        @rule(seed=picks)
        def run_some_jobs_out_of_order(self, seed):
            refs = [decode(Job, item).ref for item in walk_partition(app.ports.store, OUTBOX)]
            for ref in random.Random(seed).sample(refs, min(len(refs), 1 + seed % 5)):
                run_jobs(app.ports, [ref], float("inf"))

        @precondition(lambda self: app.clock() - self.began < 16 * DAY)
        @rule()
        def let_the_cache_expire(self):
            app.clock.advance(8 * DAY)

        @rule(replace=st.booleans())
        def back_up_or_restore(self, replace):
            if self.backup:
                assert restore(app.admin, self.backup, replace=replace).json["phase"] == "done"
                reached.add("restore")
                # Replacing takes the later answers' records away, but not the duty to keep their texts out.
                for said in self.past.said[self.backed_up :] if replace else []:
                    said.kept = False
            else:
                self.backup, self.backed_up = download(app.admin, "/api/backup"), len(self.past.said)

        @invariant()
        def the_first_question_is_safe_to_ask(self):
            for user in ("ann", "bo"):
                reply = self.apps[0].lookup(self.first, user=user)
                memos = self.apps[0].post("/api/memos/recall", {"query": self.first, "user": user})["items"]
                self.check(0, user, [reply, memos])
                reached.update([reply["source"], *("memo" for _ in memos)])

    examples = 8 if backend == "local" else 2
    run_state_machine_as_test(Users, settings=settings(max_examples=examples, stateful_step_count=20))
    assert backend != "local" or reached >= {"model", "cache", "correction", "memo", "restore"}
