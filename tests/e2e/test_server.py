import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.app import ADMIN_TOKEN
from tests.support.server import eventually, run_errata
from tests.support.upstream import held

QUESTION = "How do I pair my headphones?"
PARAPHRASE = "How can I pair my headphones?"


def one_sentence(result):
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    return line


def test_what_was_acknowledged_survives_a_kill(start_server):
    server = start_server()
    server.call("POST", "/api/feedback/correct", {"original_question": QUESTION, "correct_answer": "Hold both."})
    server.stop(kill=True)
    server.start()
    assert server.call("POST", "/chat", {"question": QUESTION})["verified"]
    eventually(lambda: server.call("POST", "/lookup", {"question": PARAPHRASE})["verified"])
    assert server.stop() == 0


def test_a_changed_document_drops_the_answer_that_quoted_it(start_server, tmp_path):
    document = tmp_path / "docs" / "pairing.md"
    document.parent.mkdir()
    document.write_text("# Pairing\n\nTo pair the headphones, hold the power button for two seconds.\n")
    server = start_server("--docs", document.parent)

    def ask():
        return server.call("POST", "/chat", {"question": QUESTION})

    assert ask()["sources"] == ["pairing.md#1"]
    assert "two seconds" in eventually(lambda: (reply := ask())["source"] == "cache" and reply)["answer"]
    document.write_text("# Pairing\n\nTo pair the headphones, hold the power button for seven seconds.\n")
    eventually(lambda: "seven seconds" in ask()["answer"])


def test_a_slow_request_blocks_no_other_and_none_sees_anothers_data(start_server, upstream):
    release = threading.Event()
    upstream.default = lambda request: held(f"About: {request.question}", release)
    server = start_server(**upstream.settings)
    for number in range(8):
        body = {"original_question": QUESTION, "correct_answer": f"Of space {number}."}
        server.call("POST", f"/api/feedback/correct?space=s{number}", body)

    def ask(question, space):
        return server.call("POST", f"/chat?space=s{space}", {"question": question, "cache": False})["answer"]

    with ThreadPoolExecutor(40) as slow, ThreadPoolExecutor(16) as quick:
        waiting = [slow.submit(ask, f"What is topic {number}?", 0) for number in range(40)]
        eventually(lambda: len(upstream.requests) == 40)
        answers = list(quick.map(lambda number: ask(QUESTION, number % 8), range(200)))
        release.set()
    assert answers == [f"Of space {number % 8}." for number in range(200)]
    assert [each.result() for each in waiting] == [f"About: What is topic {number}?" for number in range(40)]


def test_the_log_is_json_without_tokens_or_questions_and_oversized_or_rebound_requests_are_refused(start_server):
    server = start_server()
    server.call("POST", "/chat", {"question": "Is the zebra secret?"})
    assert server.send("POST", "/chat", {"question": "a" * 5_000_000}).status == 413
    assert server.send("HEAD", "/health").status == 200
    assert server.http.request("GET", f"{server.url}/health", headers={"Host": "evil.example"}).status == 403
    log = server.log.read_text()
    lines = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    assert [line["status"] for line in lines if line["message"] == "request"] == [200, 413, 200, 403]
    assert "zebra" not in log
    assert ADMIN_TOKEN not in log


def test_a_forwarded_address_counts_only_from_a_trusted_proxy(start_server):
    def statuses(server):
        def send(number):
            headers = {"X-Forwarded-For": f"192.0.2.{number}"}
            return server.http.request("POST", f"{server.url}/lookup", json={"question": "Q"}, headers=headers).status

        return {send(number) for number in range(3)}

    assert statuses(start_server(rate_limit_per_minute=1)) == {200, 429}
    assert statuses(start_server(rate_limit_per_minute=1, trusted_proxies="127.0.0.1")) == {200}


def test_a_generated_token_is_shown_kept_and_found_by_the_command(start_server):
    server = start_server(admin_token=None)
    token = (server.data / "admin-token").read_text().strip()
    assert f"Admin token: {token}" in server.log.read_text()
    assert server.cli("stats").returncode == 0
    assert "Another Errata is using" in one_sentence(run_errata("serve", "--port", 0, "--data", server.data))


def test_what_stops_the_start_gets_one_plain_sentence(tmp_path, monkeypatch):
    def serve(*arguments, **settings):
        return one_sentence(run_errata("serve", "--data", tmp_path / "data", "--port", 0, *arguments, **settings))

    assert "ERRATA_CACHE_TTL_DAYS" in serve(cache_ttl_days="soon")
    assert "nowhere" in serve("--docs", tmp_path / "nowhere", matcher="cosine")
    (tmp_path / "file").touch()
    assert "Cannot use" in serve("--data", tmp_path / "file")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is already in use" in serve("--port", port)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert "Could not download" in serve(models_dir=tmp_path / "models")


def test_a_first_correction_from_the_machine_itself_is_live_at_once(start_server):
    body = {"original_question": "Is there wifi?", "correct_answer": "Yes."}
    assert start_server().call("POST", "/api/feedback/correct", body, token=None)["status"] == "live"
