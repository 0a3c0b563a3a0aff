import json
import re
from datetime import date, timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner

from errata.client import ApiError, Client
from errata_cli.main import cli
from tests.support.app import DAY, local_only
from tests.support.upstream import completion, failure

QUESTION, RIGHT, WRONG = "How long is the warranty?", "Two years.", "One year."


@pytest.fixture
def app(make_app, upstream):
    return make_app(**upstream.settings, moderation="review")


@pytest.fixture
def path(app):
    return f"/api/corrections/{app.admin.correct(QUESTION, RIGHT, wrong_answer=WRONG, tags=['terms'])['id']}/check"


@pytest.fixture
def errata(app, monkeypatch):
    def request(self, method, path, body=None, **query):
        response = app.admin.send(method, path, body, **query)
        if response.status != 200:
            raise ApiError(response.status, response.json["error"]["code"], response.message)
        return response.json

    monkeypatch.setattr(Client, "request", request)
    return lambda *arguments: CliRunner().invoke(cli, ["check", *arguments], catch_exceptions=False)


def fair_grader(*right):
    def reply(request):
        rows = map(json.loads, request.question.splitlines()[3:-1])
        return "\n".join(f"{row['answer']} {'right' if row['text'] in right else 'wrong'}" for row in rows)

    return reply


def test_a_regression_is_reported_until_it_is_accepted(app, path, upstream):
    upstream.script(WRONG, RIGHT, RIGHT, WRONG, WRONG, WRONG)
    results = [app.admin.post(path) for _ in range(5)]
    assert [result["outcome"] for result in results] == ["wrong", "learned", "right", "regressed", "regressed"]
    assert (results[-1]["answer"], results[-1]["last_pass"]["model"]) == (WRONG, results[2]["model"])
    app.admin.delete(path)
    assert app.admin.post(path)["outcome"] == "wrong"


@local_only
def test_the_model_has_its_prompt_and_documents_and_nothing_from_memory(make_app, upstream, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/terms.md").write_text("# Warranty\n\nHow long the warranty lasts is printed on the box.")
    app = make_app(**upstream.settings, system_prompt="You sell speakers.", docs_dir=tmp_path / "docs")
    id = app.admin.correct(QUESTION, RIGHT, wrong_answer=WRONG)["id"]
    app.admin.correct("How long is the warranty on cables?", "Ninety days.")
    app.drain()
    upstream.script(WRONG)
    app.admin.post(f"/api/corrections/{id}/check")
    app.drain()
    (request,) = upstream.requests
    shown = [text in request.prompt for text in ("You sell speakers.", "on the box", QUESTION, RIGHT, "Ninety")]
    assert shown == [True, True, True, False, False]
    assert (app.admin.items("/cache/entries"), app.admin.stats()["totals"]["questions"]) == ([], 0)


@local_only
def test_other_words_are_graded_by_the_model_unless_it_cannot_grade(app, path, upstream):
    def graded(*replies):
        upstream.script(*replies)
        result = app.admin.post(path)
        return result["outcome"], result["graded_by"]

    assert graded("A couple of years.", fair_grader(RIGHT, "A couple of years.")) == ("learned", "model")
    assert graded("Two years ago it ended.", fair_grader(RIGHT)) == ("regressed", "model")
    assert graded("Six months.", "1 right\n2 right\n3 right") == ("regressed", "words")
    assert graded("It lasts 2 years.", "Happy to help!") == ("right", "words")


@local_only
def test_a_new_answer_starts_afresh_and_a_new_tag_does_not(app, path, upstream):
    upstream.script(RIGHT, WRONG, WRONG)
    app.admin.post(path)
    app.admin.patch(path.removesuffix("/check"), {"tags": ["legal"]})
    assert app.admin.post(path)["outcome"] == "regressed"
    app.admin.patch(path.removesuffix("/check"), {"correct_answer": "Three years."})
    assert app.admin.post(path)["outcome"] == "wrong"


@local_only
@pytest.mark.parametrize(
    "replies", [[failure(400)], [completion("", finish_reason="length")], ["Six months.", failure(400)]]
)
def test_a_failing_model_is_an_error_and_no_grade(app, path, upstream, replies):
    upstream.script(RIGHT, *replies, RIGHT)
    app.admin.post(path)
    assert app.admin.send("POST", path).status >= 400
    assert app.admin.post(path)["outcome"] == "right"


@local_only
def test_only_a_live_correction_of_this_space_is_checked_and_not_by_a_visitor(app, path, upstream):
    assert app.visitor().send("POST", path).status == 401
    assert [app.admin.send(method, path, space="other").status for method in ("POST", "DELETE")] == [404, 404]
    proposed = app.admin.correct("Is it free?", "Yes.", user="pat")["id"]
    assert (app.admin.send("POST", f"/api/corrections/{proposed}/check").status, upstream.requests) == (409, [])


@local_only
def test_the_command_prints_what_the_manual_shows_and_exits_with_1(app, errata, upstream):
    app.admin.correct("Is there wifi?", "Yes.", wrong_answer="No.")
    app.admin.correct(QUESTION, RIGHT, wrong_answer=WRONG, tags=["terms"])
    upstream.default = lambda request: RIGHT if request.question == QUESTION else "No."
    assert (errata().exit_code, errata("--tag", "terms").stdout) == (0, "1 right.\n")

    upstream.default = lambda request: WRONG if request.question == QUESTION else "Yes."
    result = errata()
    manual = (Path(__file__).parents[2] / "docs/check.md").read_text()
    shown = re.search(r"\$ errata check\n(.*?)```", manual, re.DOTALL)[1]
    assert re.fullmatch(".*".join(map(re.escape, shown.split("…"))), result.stdout), result.stdout
    assert [result.exit_code, errata().exit_code, errata("--accept").exit_code] == [1, 1, 0]
    report = json.loads(errata("--json").stdout)
    assert (report["ok"], [item["outcome"] for item in report["items"]]) == (True, ["wrong", "right"])
    assert errata(report["items"][1]["id"][:12]).stdout == "1 right.\n"
    assert errata("--tag", "misspelt").exit_code == 1


@local_only
def test_an_answer_whose_successor_has_taken_over_is_no_regression(app, path, errata, upstream):
    app.admin.correct(QUESTION, "Three years.", valid_from=(date.today() + timedelta(5)).isoformat())
    upstream.script(RIGHT, "Three years.")
    assert errata().stdout.endswith("1 learned, 1 skipped.\n")
    app.clock.advance(10 * DAY)
    assert errata().stdout.endswith("1 learned, 1 skipped.\n")


@local_only
def test_the_command_fails_and_stops_early_when_the_model_is_down(app, errata, upstream):
    for number in range(20):
        app.admin.correct(f"Where is room {number}?", "Upstairs.")
    upstream.default = failure(400, "No such model.")
    result = errata("--jobs", "1")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (1, "5 failed, 15 unchecked.")
    assert "No such model." in result.stdout
    assert len(upstream.requests) < 10
