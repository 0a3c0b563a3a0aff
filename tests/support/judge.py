"""A judge behind the scripted upstream: it knows the exam by heart, and says what a test tells it to about the rest."""

import pytest

from errata.matching.judge import EXAM, messages_for

_EXAM_REPLIES = {messages_for(task.case)[-1]["content"]: task.right for task in EXAM}


def exam_reply(request):
    """None unless the request is part of the exam."""
    if request.question not in _EXAM_REPLIES:
        return None
    right = _EXAM_REPLIES[request.question]
    return "none" if right is None else f"{right + 1} sure"


class Judge:
    def __init__(self, upstream):
        self.reply = "none"  # a reply of the upstream's, or a function of the request
        self.cases = []
        upstream.default = self._respond

    def picks(self, question, certainty="sure"):
        """From now on, the candidate that has this stored question."""

        def reply(request):
            numbers = [row["candidate"] for row in request.case if question in row.get("questions", ())]
            return f"{numbers[0]} {certainty}" if numbers else "none"

        self.reply = reply

    def _respond(self, request):
        if request.case is None:
            return "From the model."
        if reply := exam_reply(request):
            return reply
        self.cases.append(request.case)
        return self.reply(request) if callable(self.reply) else self.reply


@pytest.fixture
def judge(upstream):
    return Judge(upstream)


@pytest.fixture
def make_judged_app(make_app, upstream, judge):
    """The exam is sat once a correction has been made and the queue drained."""
    return lambda **settings: make_app(**upstream.settings | {"judge_enabled": True} | settings)
