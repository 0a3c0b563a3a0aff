import json
import stat

import pytest
from click.testing import CliRunner

from errata import client
from errata_cli.main import cli
from tests.support.app import local_only
from tests.support.transfer import contents

QUESTION = "How do I reset my router to factory settings?"


@pytest.fixture
def errata(app, monkeypatch):
    """The command in this process, whose connection is lost after `calls` requests."""

    def run(*arguments, calls=1_000):
        allowed = iter(range(calls))

        def request(self, method, path, body=None, **query):
            if next(allowed, None) is None:
                raise client.ApiError(503, "unavailable", "The server is gone.")
            return app.admin.call(method, path, body, **query)

        monkeypatch.setattr(client.Client, "request", request)
        return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)

    return run


def test_a_file_goes_in_and_out_of_one_server_and_a_backup_into_another(start_server, tmp_path):
    first, file = start_server(), tmp_path / "faq.csv"
    file.write_text(f"Question;Answer\n{QUESTION};Hold reset.\nBlank?;\n", encoding="utf-16")
    dry = first.cli("import", file, "--dry-run")
    assert dry.returncode == 1
    assert 'line 3 "Blank?": refused. The answer is missing.' in dry.stdout
    real = first.cli("import", file, "--json")
    assert (real.returncode, [row["outcome"] for row in json.loads(real.stdout)["rows"]]) == (1, ["created", "refused"])
    assert json.loads(first.cli("export").stdout)["correct_answer"] == "Hold reset."

    backup = tmp_path / "backup.jsonl"
    assert first.cli("backup", backup).returncode == 0
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    second = start_server()
    assert json.loads(second.cli("restore", backup, "--json").stdout)["indexed"] is True
    reworded = second.call("POST", "/lookup", {"question": "How can I reset my router to the factory settings?"})
    assert (reworded["answer"], reworded["match"]["kind"]) == ("Hold reset.", "semantic")


@local_only
def test_a_stopped_import_accounts_for_every_row_and_a_second_run_finishes_it(errata, tmp_path):
    file = tmp_path / "plans.csv"
    file.write_text("question,answer\n" + "".join(f"Plan {n}?,Blue.\n" for n in range(300)))
    stopped = errata("import", file, "--json", calls=1)
    rows = json.loads(stopped.stdout)["rows"]
    assert stopped.exit_code == 1
    assert [row["outcome"] for row in rows] == ["created"] * 250 + ["unfinished"] * 50
    assert "from line 252 on" in stopped.stderr
    again = errata("import", file)
    assert (again.exit_code, again.stdout) == (0, "50 created, 0 updated, 250 unchanged, 0 refused, 0 skipped.\n")


@local_only
@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.jsonl"])
def test_an_export_takes_its_format_from_the_files_name(app, errata, tmp_path, name):
    app.admin.correct("=Why?", "Line\u2028and\r\nline")
    assert json.loads(errata("export", tmp_path / name, "--json").stdout)["rows"] == 1
    report = json.loads(errata("import", tmp_path / name, "--json").stdout)
    assert (report["format"], report["counts"]["unchanged"]) == (name[4:].rstrip("l"), 1)


@local_only
def test_a_failed_backup_leaves_the_old_file_and_nothing_else(errata, tmp_path):
    folder = tmp_path / "backups"
    folder.mkdir()
    (folder / "old").write_text("yesterday")
    assert errata("backup", folder / "old", calls=0).exit_code == 1
    assert [(file.name, file.read_text()) for file in folder.iterdir()] == [("old", "yesterday")]
    assert "No such file" in errata("backup", folder / "missing" / "new").stderr
    assert errata("backup", folder / "new", "--space", "shop").exit_code == 2


@local_only
def test_replacing_asks_first_and_an_unfinished_restore_says_so(app, errata, tmp_path):
    errata("backup", tmp_path / "empty")
    app.admin.correct("Kept?", "Yes.")
    assert errata("restore", tmp_path / "empty", "--replace").exit_code == 1
    assert app.admin.lookup("Kept?")["answer"] == "Yes."
    assert "unfinished" in errata("restore", tmp_path / "empty", calls=1).stderr
    assert errata("restore", tmp_path / "empty", "--replace", "--yes", "--no-wait").exit_code == 0
    assert app.admin.lookup("Kept?")["answer"] is None


@local_only
def test_an_unreadable_file_is_an_error_in_json_too(errata, tmp_path):
    (tmp_path / "old.xls").write_bytes(b"\xd0\xcf\x11\xe0")
    result = errata("import", tmp_path / "old.xls", "--json")
    assert (result.exit_code, json.loads(result.stdout)["error"]["code"]) == (1, "unreadable_file")


@local_only
def test_a_file_is_mapped_shown_imported_and_undone(app, errata, tmp_path):
    app.admin.correct("Hours?", "We open at 9.\nWe close at 5.", correct_answer_source="door")
    file, refused = tmp_path / "faq.csv", tmp_path / "refused.csv"
    file.write_text(
        'Ask,Say,Tier\nHours?,"We open at 9.\nWe close at 6.",\nPrice?,<p>$9 &lt;b&gt;a&lt;/b&gt;</p>,pro\nBlank?,,\n'
    )
    mapping = ("--column", "Ask=question", "--column", "say=answer", "--column", "Tier=context.plan")
    shown = errata("import", file, *mapping, "--dry-run").stdout
    assert "      We open at 9.\n    - We close at 5.\n    + We close at 6.\n" in shown
    assert "  context\n    + plan=pro\n" in shown
    assert errata("import", file, "--column", "Ask").exit_code == 2

    before = contents(app.admin)
    done = errata("import", file, *mapping, "--refused", refused)
    assert {(one["correct_answer"], one["correct_answer_source"]) for one in contents(app.admin).values()} == {
        ("We open at 9.\nWe close at 6.", "door"),
        ("$9 <b>a</b>", None),
    }
    assert "On line 5: The answer is missing." in refused.read_text()
    assert "faq.csv" in errata("imports").stdout
    assert errata(*done.stderr.partition("To undo it: errata ")[2].split()).stdout == "1 removed, 1 restored, 0 left.\n"
    assert contents(app.admin) == before
