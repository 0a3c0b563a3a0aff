import csv
import json

from tests.support.server import run_errata


def test_an_admin_manages_people_and_webhooks_reads_the_log_and_erases_a_user(start_server, receiver, tmp_path):
    server = start_server(moderation="review", webhook_allowed_networks="127.0.0.1")

    def run(*arguments):
        done = server.cli(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    token = run("people", "add", "Dana", "--role", "reviewer", "--spaces", "shop, docs").split()[-1]
    assert "docs | shop" in run("people")
    assert run("webhooks", "add", receiver.url, "--space", "docs").split()[-1].startswith("whsec_")
    assert run_errata("correct", "Is there wifi?", "Yes.", url=server.url, admin_token=token).returncode == 0
    assert "needs the role admin" in run_errata("people", url=server.url, admin_token=token).stderr
    assert run("audit", "--actor", "Dana").splitlines()[1].split()[1:5] == [
        "docs",
        "person:Dana",
        "created",
        "correction",
    ]

    webhook = run("webhooks", "--space", "docs").splitlines()[1].split()[0]
    receiver.status = 500
    refused = server.cli("webhooks", "ping", webhook, "--space", "docs")
    assert (refused.returncode, refused.stdout) == (1, "The receiver answered 500.\n")
    run("webhooks", "delete", webhook, "--space", "docs")

    for user in ("pat/1", "Zoë+pat/%41@example.org"):
        server.call(
            "POST",
            "/api/answers",
            {"question": f"Where is the parcel of {user}?", "answer": "On its way.", "user": user},
        )
    assert json.loads(run("erase", "pat/1", "--yes", "--json"))["removed"] == 2
    assert server.call("DELETE", "/api/users/Zo%C3%AB%2Bpat%2F%2541%40example.org")["removed"] == 2
    run("people", "remove", server.call("GET", "/api/people")["items"][0]["id"][:8])
    run("audit", "--export", tmp_path / "audit.csv")
    lines = csv.DictReader((tmp_path / "audit.csv").read_text("utf-8-sig").splitlines())
    assert [line["action"] for line in lines][:4] == ["removed", "erased", "erased", "deleted"]
