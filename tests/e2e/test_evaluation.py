"""`errata eval`, which runs in the command's own process."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from errata.settings import load_settings
from errata_cli.evaluation import measures, read_set, run_set
from errata_cli.main import cli

STORED = "How do I cancel my subscription?"
SET = {
    "store": [
        {"id": "cancel", "question": STORED, "answer": "Choose Cancel under Billing."},
        {"id": "roaming", "question": "How do I turn on roaming?"},
    ],
    "ask": [
        {"text": "How can I enable roaming?", "expect": "roaming"},
        {"text": "I've had enough of paying for the subscription every month, get me out", "expect": "cancel"},
        {"text": "How do I turn off roaming?", "expect": None, "kind": "opposite"},
        {"text": "What is the capital of Peru?", "expect": None},
    ],
}


@pytest.fixture
def evaluate(tmp_path):
    path = tmp_path / "small.json"
    path.write_text(json.dumps(SET))
    return lambda *options: CliRunner().invoke(cli, ["eval", str(path), *options])


def test_it_measures_with_and_without_the_judge_and_on_a_later_turn(evaluate, upstream, judge):
    judge.picks(STORED)
    picking = judge.reply
    judge.reply = lambda request: picking(request) if "had enough" in request.question else "none"
    result = evaluate("--json", "--judge", "--upstream", upstream.url, "--model", "any")
    judged, verified, cosine = json.loads(result.stdout)["results"]
    assert (judged["matcher"], judged["recall"], judged["precision"], judged["judge_calls"]) == ("judged", 1, 1, 0.5)
    assert (verified["recall"], verified["reach"], verified["later_recall"], verified["later_reach"]) == (
        0.5,
        1,
        0.5,
        1,
    )
    assert (cosine["matcher"], cosine["judge_calls"], verified["kinds"]["opposite"]["false_serves"]) == ("cosine", 0, 0)
    assert judge.cases[0][0]["answer"] == "Choose Cancel under Billing."


def test_a_judge_that_is_missing_or_fails_its_exam_is_named(evaluate, upstream):
    assert "--judge needs a chat model" in evaluate("--judge").output
    result = evaluate("--judge", "--upstream", upstream.url, "--model", "babbler", "--sample", "1")
    assert "The judge babbler cannot be measured. It failed its exam" in str(result.exception)


@pytest.mark.parametrize("name", ["everyday", "languages"])
def test_with_no_judge_the_fix_reaches_the_model_and_look_alikes_are_not_served(name):
    labelled = read_set(Path(__file__).parents[2] / "benchmarks" / "sets" / f"{name}.json")
    figures = measures(run_set(labelled, {"verified": load_settings()})["verified"])
    assert min(figures["reach"], figures["later_reach"]) >= 0.93
    assert figures["false_serves"] <= 0.02
