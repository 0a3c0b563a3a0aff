"""What Errata adds to a stream, beside LiteLLM's proxy and the bare upstream, with 1,000 corrections stored.

    python -m benchmarks.proxy

The calls are interleaved, so a busy machine slows all alike. Memory is read from Linux's /proc.
"""

import json
import multiprocessing
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks import workload
from tests.support.app import ADMIN_TOKEN
from tests.support.server import Server, eventually
from tests.support.upstream import MODEL, Upstream, streamed

LITELLM = Path(sys.prefix, "litellm/bin/litellm")
CORRECTIONS, MISSES, LONG_STREAMS, CHUNKS, SLOW_STREAMS, HITS = 1_000, 150, 7, 1_000, 200, 1_000
SLOW_PAUSE = 0.5
_EVERYDAY = json.loads((Path(__file__).parent / "sets" / "everyday.json").read_text())
OTHER_TOPICS: list[str] = [row["question"] for row in _EVERYDAY["store"]]
LISTS = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")


@dataclass
class Target:
    name: str
    url: str
    pid: int

    def __post_init__(self) -> None:
        self._kept = self.connect()

    def connect(self) -> HTTPConnection:
        return HTTPConnection(urlsplit(self.url).netloc, timeout=120)

    def send(self, connection: HTTPConnection, question: str, **fields: object) -> None:
        body = {"model": MODEL, "messages": [{"role": "user", "content": question}]} | fields
        headers = {"Authorization": f"Bearer {ADMIN_TOKEN}", "Content-Type": "application/json"}
        connection.request("POST", "/v1/chat/completions", json.dumps(body).encode(), headers)

    def time(self, question: str, **fields: object) -> tuple[float, float, HTTPResponse]:
        """Milliseconds to the first token and to the end."""
        began = time.perf_counter()
        self.send(self._kept, question, **fields)
        response = self._kept.getresponse()
        seen = first_token(response) if fields.get("stream") else b""
        first = time.perf_counter()
        seen += response.read()
        assert response.status == 200 and (b"[DONE]" in seen or not fields.get("stream")), seen[-500:]
        return (first - began) * 1000, (time.perf_counter() - began) * 1000, response

    def reconnect(self) -> None:
        self._kept.close()

    def megabytes(self) -> float:
        return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1024


def first_token(response: HTTPResponse) -> bytes:
    seen = b""
    while b"word" not in seen and (piece := response.read1()):
        seen += piece
    return seen


def serve_upstream(urls: multiprocessing.SimpleQueue) -> None:
    """A request's `max_tokens` picks its reply."""
    words = [f"word{number} " for number in range(CHUNKS)]  # LiteLLM cuts off a model that repeats itself
    slowly = [step for word in words[:600] for step in (word, SLOW_PAUSE)]
    replies = {5: streamed(*words[:5]), CHUNKS: streamed(*words), 600: streamed(*slowly)}
    upstream = Upstream()
    upstream.default = lambda request: replies[request.body["max_tokens"]]
    urls.put(upstream.url)
    upstream.stopped.wait()


@contextmanager
def bare_upstream() -> Iterator[Target]:
    context = multiprocessing.get_context("spawn")
    urls = context.SimpleQueue()
    process = context.Process(target=serve_upstream, args=(urls,))
    process.start()
    try:
        yield Target("upstream", urls.get(), process.pid)
    finally:
        process.kill()


@contextmanager
def litellm(folder: Path, upstream: str) -> Iterator[Target]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    parameters = {"model": f"openai/{MODEL}", "api_base": upstream, "api_key": "none"}
    config = {
        "model_list": [{"model_name": MODEL, "litellm_params": parameters}],
        "litellm_settings": {"telemetry": False},
    }
    (folder / "litellm.yaml").write_text(json.dumps(config | {"general_settings": {"master_key": ADMIN_TOKEN}}))
    # It would fetch its price list and more from the web; the upstream, as its proxy, refuses whatever is left.
    offline = {f"LITELLM_LOCAL_{name}": "True" for name in LISTS}
    offline |= {"HTTPS_PROXY": upstream.removesuffix("/v1"), "NO_PROXY": "127.0.0.1", "LITELLM_LOG": "ERROR"}
    command = [LITELLM, "--config", folder / "litellm.yaml", "--host", "127.0.0.1", "--port", str(port)]
    with (folder / "litellm.log").open("w") as log:
        process = subprocess.Popen(
            command, env={"PATH": os.environ["PATH"]} | offline, stdout=log, stderr=log, cwd=folder
        )
    try:
        yield Target("LiteLLM", f"http://127.0.0.1:{port}", process.pid)
    finally:
        process.kill()


@contextmanager
def errata(folder: Path, upstream: str, stored: list[str]) -> Iterator[Target]:
    workload.fill(folder / "data", stored)
    server = Server(folder, [], {"upstream_url": upstream, "model": MODEL, "judge_enabled": False}).start()
    try:
        yield Target("Errata", server.url, server.process.pid)
    finally:
        server.stop(kill=True)


def is_up(target: Target) -> bool:
    with suppress(OSError):
        return bool(target.time("A first question, which loads what is needed.", stream=True, max_tokens=5))
    target.reconnect()
    return False


def added(targets: list[Target], questions: list[str], tokens: int, moment: int) -> list[float]:
    """The median for each target, less the upstream's. Questions that Errata answered itself are left out."""
    rows = []
    for target in targets:
        target.reconnect()
    for question in questions:
        row = []
        for target in targets:
            row.append(target.time(question, stream=True, max_tokens=tokens))
            time.sleep(0.05)  # what a server does afterwards should not slow the next
        if row[-1][2].headers["X-Errata-Source"] == "model":
            rows.append([times[moment] for times in row])
    bare, *others = map(statistics.median, zip(*rows, strict=True))
    return [median - bare for median in others]


@contextmanager
def slow_streams(target: Target, questions: list[str]) -> Iterator[None]:
    """Their chunks fit in the sockets' buffers, so nothing needs to read them."""
    with ExitStack() as stack:
        connections = [target.connect() for _ in questions]
        for connection, question in zip(connections, questions, strict=True):
            stack.callback(connection.close)
            target.send(connection, question, stream=True, max_tokens=600)
        for connection in connections:
            response = stack.enter_context(connection.getresponse())
            assert b"word" in first_token(response) and response.headers.get("X-Errata-Source", "model") == "model"
        yield


def hits(target: Target) -> list[float]:
    """Percentiles of a hit by hash."""
    target.reconnect()
    times = []
    for number in range(HITS):
        _, taken, response = target.time(workload.STORED[number % len(workload.STORED)])
        assert response.headers["X-Errata-Verified"] == "true"
        times.append(taken)
    return statistics.quantiles(times, n=100, method="inclusive")


def main() -> None:
    texts = workload.questions(CORRECTIONS + 2 * MISSES)
    stored, others = texts[:CORRECTIONS], texts[CORRECTIONS:]
    unique = [f"Explain rule {number} of the handbook." for number in range(SLOW_STREAMS)]
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        upstream = stack.enter_context(bare_upstream())
        peer = stack.enter_context(litellm(Path(name), upstream.url))
        ours = stack.enter_context(errata(Path(name), upstream.url, stored))
        targets = [upstream, peer, ours]
        for target in targets:
            eventually(lambda target=target: is_up(target))
        added(targets, others[MISSES : MISSES + 20], 5, 0)  # warms all three
        rows = {
            "Added before the first token, on the stored topics, p50, ms": added(targets, others[:MISSES], 5, 0),
            "Added before the first token, on other topics, p50, ms": added(targets, OTHER_TOPICS, 5, 0),
            f"Added to a stream of {CHUNKS:,} chunks, p50, ms": added(targets, unique[:LONG_STREAMS], CHUNKS, 1),
        }
        idle = hits(ours)
        with slow_streams(ours, unique):
            busy, our_memory = hits(ours), ours.megabytes()
        with slow_streams(peer, unique):
            rows[f"Memory with {SLOW_STREAMS} open streams, MB"] = [peer.megabytes(), our_memory]
    print("| Measure | LiteLLM | Errata | Errata ÷ LiteLLM |\n|---|---|---|---|")
    for measure, (theirs, own) in rows.items():
        print(f"| {measure} | {theirs:.1f} | {own:.1f} | {own / theirs:.2f} |")
    print(
        f"\nA hash hit takes {idle[49]:.1f} ms when idle (p50), and {busy[98]:.1f} ms beside {SLOW_STREAMS} slow"
        f" streams (p99): {busy[98] / idle[49]:.1f} times as long."
    )


if __name__ == "__main__":
    main()
