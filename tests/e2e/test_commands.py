import json
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner

from errata_cli.main import cli
from tests.support.app import ADMIN_TOKEN
from tests.support.server import run_errata

QUESTION = "How do I pair my headphones?"
PARAPHRASE = "How can I pair my headphones?"


@pytest.fixture
def server(start_server, upstream):
    return start_server(moderation="review", **upstream.settings)


@pytest.fixture
def errata(server):
    def run(*arguments, fails=False):
        result = CliRunner().invoke(cli, arguments, env={"ERRATA_URL": server.url, "ERRATA_ADMIN_TOKEN": ADMIN_TOKEN})
        assert result.exit_code == int(fails), result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return run


def test_corrections_from_the_command_line(server, errata):
    assert "[not verified]" in errata("ask", QUESTION)
    id = errata("correct", QUESTION, "Hold \x1b[2Jboth.", "--variant", "Pairing", "--tag", "audio", "--json")["id"]
    server.wait_for_index()
    assert errata("ask", PARAPHRASE).startswith("Hold [2Jboth.\n\n[verified; confidence ")
    assert errata("explain", PARAPHRASE).startswith("serve: ")
    assert id[:12] in errata("corrections")

    edited = errata("corrections", "edit", id[:12], "--answer", "Use the app.", "--tag", "", "--json")
    assert (edited["version"], edited["tags"], edited["question_variants"]) == (2, [], ["Pairing"])
    assert len(errata("corrections", "--json", "history", id)["items"]) == 2
    assert "version: 3" in errata("corrections", "revert", id)
    assert errata("--json", "corrections", "list", "--space", "other")["items"] == []
    assert "1 live corrections" in errata("stats")
    assert "Too few votes" in errata("tune")
    assert errata("reindex", "--json")["finished"]

    errata("corrections", "delete", id)
    assert errata("corrections", "show", id, "--json", fails=True)["error"]["code"] == "not_found"
    assert "correct_answer: must not be blank" in errata("correct", QUESTION, " ", fails=True)


def test_keys_review_and_cache_from_the_command_line(server, errata):
    key = errata("keys", "create", "storefront", "--json")
    body = {"original_question": QUESTION, "correct_answer": "Hold both.", "correct_answer_source": "a.md"}
    server.call("POST", "/api/feedback/correct", body, token=key["key"])
    assert "Hold both." in errata("review")
    errata("review", "approve", errata("review", "--json")["items"][0]["id"][:12])
    assert errata("ask", QUESTION, "--json")["verified"]
    assert errata("invalidate", "a.md", "--json")["corrections"] == 1

    answer = errata("ask", "What is a subnet mask?", "--json")
    server.wait_for_index()
    server.call("POST", "/api/feedback", {"answer_id": answer["answer_id"], "vote": "down", "comment": "Too short"})
    assert "What is a subnet mask?" in errata("cache")
    assert "What is a subnet mask?" in errata("review", "down-voted")
    assert "Too short" in errata("cache", "votes", answer["cache_entry_id"][:12])
    errata("cache", "delete", answer["cache_entry_id"])
    assert errata("cache", "--json")["items"] == []

    errata("keys", "revoke", key["id"][:12])
    assert server.send("POST", "/lookup", {"question": "Q"}, token=key["key"]).status == 401


def test_a_server_that_is_not_there_is_a_plain_error():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = run_errata("stats", url=f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert "Cannot reach Errata" in result.stderr


def test_eval_measures_a_set_beside_the_cosine_rule(tmp_path):
    labelled = {
        "store": [{"id": "pair", "question": QUESTION}, {"id": "sum", "question": "What is 7 + 4?"}],
        "ask": [
            {"text": PARAPHRASE, "expect": "pair", "kind": "light"},
            {"text": "Where do penguins live?", "expect": "sum", "kind": "mislabelled"},
            {"text": "What is 7 - 4?", "expect": None, "kind": "symbol"},
            {"text": "Who won the cup?", "expect": None},
        ],
    }
    (path := tmp_path / "tiny.json").write_text(json.dumps(labelled))
    verified, cosine = json.loads(run_errata("eval", path, "--json").stdout)["results"]
    measured = ("matcher", "recall", "precision", "false_serves", "reach")
    assert [verified[name] for name in measured] == ["verified", 0.5, 1, 0, 0.5]
    assert (cosine["matcher"], cosine["kinds"]["light"]["recall"]) == ("cosine", 1)

    path.write_text(json.dumps(labelled | {"store": []}))
    assert "ask.0.expect" in run_errata("eval", path).stderr


def test_a_reviewers_round_from_the_command_line(server, errata):
    errata("ask", QUESTION, "--lookup")
    errata("ask", PARAPHRASE, "--lookup")
    (gap,) = errata("gaps", "--json")["items"]
    id = errata("gaps", "correct", gap["id"][:12], "Hold both buttons.", "--json")["id"]
    assert errata("gaps") == "None.\n"

    errata("correct", gap["question"], "Use the app.", "--context", "model=x1", "--valid-until", "2090-01-01")
    assert errata("ask", PARAPHRASE, "--context", "model=x1").startswith("Use the app.")
    assert '{"model": "x1"}' in errata("corrections", "siblings", id)

    rival = errata("correct", "How do I pair the headphones?", "Shake them.", "--json")["id"]
    server.wait_for_index()
    assert rival[:12] in errata("contradictions")
    assert "Done: 2 of 3." in errata("corrections", "tag", id, rival, "0" * 64, "--tag", "audio", fails=True)
    assert errata("corrections", "merge", id, rival, "--json")["tags"] == ["audio"]

    errata("ask", "How do I unpair my headphones?")
    (hit,) = errata("corrections", "hits", id, "--json")["items"]
    assert "unpair" in errata("corrections", "learn", id, hit["id"][:12], "counter_example")
    assert errata("cache", "clear", "--yes").startswith("Removed ")


def test_asking_loads_no_model_and_no_spreadsheet_library():
    code = "import sys; from errata_cli.main import cli; cli.get_command(None, 'ask'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "errata_cli.commands.questions" in loaded
    assert not {"onnxruntime", "openpyxl", "mcp", "uvicorn"} & set(loaded)
