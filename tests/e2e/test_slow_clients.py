"""No client, and no model, can hold a connection or the server's shutdown."""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from tests.support.app import ADMIN_TOKEN
from tests.support.server import Server, eventually
from tests.support.upstream import silence

IMPATIENT = (
    "from errata_cli.server import connection; connection.SILENCE_SECONDS = 1; from errata_cli.main import main; main()"
)
HEAD = b"POST /lookup HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000\r\n\r\n"
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"


def connect(server):
    return socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=30)


def statuses(server, first, drip=b""):
    """Send `first`, then `drip` whenever the server is quiet, until it hangs up."""
    received = b""
    with connect(server) as client:
        client.sendall(first)
        client.settimeout(0.2)
        for _ in range(150):
            try:
                if not (data := client.recv(65_536)):
                    break
                received += data
            except TimeoutError:
                client.sendall(drip)
            except ConnectionResetError:
                break
        else:
            pytest.fail("the connection is still open")
    return [int(reply[:3]) for reply in received.split(b"HTTP/1.1 ")[1:]]


def test_a_request_that_stalls_or_drips_is_timed_out(tmp_path):
    settings = {"docs_dir": tmp_path, "matcher": "cosine"}
    server = Server(tmp_path / "server", [], settings, [sys.executable, "-c", IMPATIENT]).start()
    cases = [
        (b"", b"", []),
        (HEAD[:30], b"", [408]),
        (HEAD[:30], b"a", [408]),
        (HEAD + b" " * 50_000, b"", [408]),
        (HEAD, b" ", [408]),
        (b"POST /lookup HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", b"1\r\n \r\n", [408]),
        (HEALTH + HEAD[:30], b"", [200, 408]),
        (HEALTH, b"\r\n", [200]),
        (HEAD[:30], b"a" * 40_000, [431]),
        # Slow, but steady: it takes twice the time that a silent client gets.
        (HEAD.replace(b"Host", b"Connection: close\r\nHost"), b" " * 10_000, [422]),
    ]
    try:
        with ThreadPoolExecutor(len(cases)) as clients:
            seen = list(clients.map(lambda case: statuses(server, *case[:2]), cases))
        assert seen == [expected for *_, expected in cases]
        assert server.send("GET", "/health").status == 200
    finally:
        server.stop(kill=True)


def test_the_server_stops_with_half_a_request_and_a_silent_model_in_flight(start_server, upstream):
    upstream.default = lambda request: silence()
    server = start_server(**upstream.settings, model_deadline=600)
    with connect(server) as half, ThreadPoolExecutor(1) as asker:
        half.sendall(HEAD + b"{")
        asked = asker.submit(server.send, "POST", "/chat", {"question": "Is anybody there?"}, ADMIN_TOKEN)
        eventually(lambda: upstream.requests)
        assert server.stop() == 0
        assert (asked.result().status, half.recv(1)) == (503, b"")
    assert "Traceback" not in server.log.read_text()
