"""A scripted OpenAI-compatible server on loopback.

    upstream.script("First answer", failure(429, retry_after=0), completion("Cut o", finish_reason="length"))
    upstream.default = lambda request: f"You asked: {request.question}"

Chat requests take the scripted replies in order, and then `default`. A reply is a text, a `Reply`, or a function of
the request that gives either. Embedding requests have a script and a record of their own.
"""

import json
import re
import threading
import zlib
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

MODEL = "test-model"
USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def question(self):
        return self.messages[-1]["content"]

    @property
    def prompt(self):
        """The text of every message."""
        return "\n".join(str(message.get("content")) for message in self.messages)

    @property
    def is_rewrite(self):
        """Whether Errata is asking for a follow-up to be restated."""
        return str(self.question).startswith("<conversation>")


@dataclass
class Reply:
    body: dict | bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    wait_for: threading.Event | None = None  # say nothing until this is set, or the server stops
    trickle: bool = False  # send a space every few milliseconds, for ever
    hang_up: bool = False


def completion(*texts, finish_reason="stop", **message):
    choices = [
        {"index": index, "message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
        for index, text in enumerate(texts)
    ]
    return Reply({"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "choices": choices, "usage": USAGE})


def tool_calls(**arguments_by_tool):
    calls = [
        {"id": f"call_{name}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for name, arguments in arguments_by_tool.items()
    ]
    return completion(None, finish_reason="tool_calls", tool_calls=calls)


def failure(status, message="The upstream failed.", *, code=None, retry_after=None):
    error = {"message": message, "type": "error", "param": None, "code": code}
    return Reply({"error": error}, status, {} if retry_after is None else {"Retry-After": str(retry_after)})


def silence():
    return Reply(wait_for=threading.Event())


def held(text, until):
    """An answer that is sent once the event `until` is set."""
    return Reply(completion(text).body, wait_for=until)


def embedding(numbers):
    return Reply({"object": "list", "data": [{"object": "embedding", "index": 0, "embedding": numbers}]})


def bag_of_words(text, dimension):
    """Texts that share most of their words get close vectors."""
    numbers = [0.0] * dimension
    for word in re.findall(r"\w+", text.lower()) or [""]:
        numbers[zlib.crc32(word.encode()) % dimension] += 1
    return numbers


class Upstream:
    def __init__(self):
        self.requests = []
        self.replies = deque()
        self.default = lambda request: f"Model answer {len(self.requests)}."
        self.embedding_requests = []
        self.embedding_replies = deque()
        self.dimension = 1_536
        self.default_embedding = lambda request: embedding(
            bag_of_words(request.body["input"], request.body.get("dimensions", self.dimension))
        )
        self.stopped = threading.Event()
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.upstream = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def settings(self):
        """What points Errata at this server."""
        return {"upstream_url": self.url, "model": MODEL}

    def embedder_settings(self, dimension):
        self.dimension = dimension
        model = f"test-embedder-{dimension}"
        return {
            "embedder": "openai",
            "embedder_url": self.url,
            "embedder_model": model,
            "embedder_dimension": dimension,
        }

    def script(self, *replies):
        self.replies.extend(replies)

    def stop(self):
        if not self.stopped.is_set():
            self.stopped.set()
            self._server.shutdown()
            self._server.server_close()

    def reply_to(self, request):
        routes = {
            "/v1/chat/completions": (self.requests, self.replies, self.default),
            "/v1/embeddings": (self.embedding_requests, self.embedding_replies, self.default_embedding),
        }
        path = "/v1/chat/completions" if request.path.startswith("/model/") else request.path  # as Bedrock
        if (route := routes.get(path.partition("?")[0])) is None:
            return failure(404, "No such route.")
        record, script, default = route
        with self._lock:
            record.append(request)
            reply = script.popleft() if script else default
        reply = reply(request) if callable(reply) else reply
        return completion(reply) if isinstance(reply, str) else reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        upstream = self.server.upstream
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = upstream.reply_to(Request(self.path, headers, body))
        while reply.wait_for and not reply.wait_for.wait(0.02) and not upstream.stopped.is_set():
            pass
        if reply.hang_up or upstream.stopped.is_set():
            self.close_connection = True
            return
        try:
            self._send(reply, upstream.stopped)
        except OSError:
            self.close_connection = True

    def _send(self, reply, stopped):
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        length = 1_000_000 if reply.trickle else len(data)
        for name, value in ({"Content-Type": "application/json", "Content-Length": length} | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        while reply.trickle and not stopped.wait(0.02):
            self.wfile.write(b" ")
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def upstream():
    server = Upstream()
    yield server
    server.stop()
