"""A scripted OpenAI-compatible server on loopback.

    upstream.script("First answer", failure(429, retry_after=0), completion("Cut o", finish_reason="length"))
    upstream.script(streamed("Hold ", gate, "the button."))   # waits at `gate`, a threading.Event
    upstream.default = lambda request: f"You asked: {request.question}"

Chat requests take the scripted replies in order, and then `default`. A reply is a text, a `Reply`, or a function of
the request that gives either. Embedding requests have a script and a record of their own. A completion is sent
word by word to a request that asks for a stream. Bedrock's paths and /v1/responses share the script of chat.
"""

import json
import re
import selectors
import struct
import sys
import threading
import time
import zlib
from collections import deque
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

MODEL = "test-model"
USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
DONE = b"data: [DONE]\n\n"
_ENVELOPE = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1}


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    port: int = 0  # of the connection that it came on
    hung_up: threading.Event = field(default_factory=threading.Event)  # Errata left before the reply ended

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
    def case(self):
        """What the judge is asked, as a list of rows; None for any other request."""
        lines = str(self.question).splitlines()
        return [json.loads(line) for line in lines[1 : lines.index("</case>")]] if lines[:1] == ["<case>"] else None


@dataclass
class Reply:
    body: dict | bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    wait_for: threading.Event | None = None  # say nothing until this is set, or the server stops
    trickle: bool = False  # send a space every few milliseconds, for ever
    hang_up: bool = False  # at once, or after the events
    events: list | None = None  # of a stream: data, raw bytes, an Event to wait for, or seconds to pause


def completion(*texts, finish_reason="stop", **message):
    choices = [
        {"index": index, "message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
        for index, text in enumerate(texts)
    ]
    return Reply({"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "choices": choices, "usage": USAGE})


def with_fields(reply, headers=None, **fields):
    return Reply(reply.body | fields, headers=headers or {})


def chunk(content=None, finish_reason=None, *, index=0, **delta):
    choice = {"index": index, "delta": delta | ({} if content is None else {"content": content})}
    return _ENVELOPE | {"choices": [choice | {"finish_reason": finish_reason}]}


def streamed(*events, finish_reason="stop", hang_up=False):
    """A text is one chunk. With no `finish_reason`, the stream just stops."""
    events = [chunk("", role="assistant"), *(chunk(event) if isinstance(event, str) else event for event in events)]
    ending = [chunk(finish_reason=finish_reason), DONE] if finish_reason and not hang_up else []
    return Reply(events=events + ending, hang_up=hang_up)


def bedrock_stream(*events, hang_up=False):
    """Each event is `{name: payload}`, or what `Reply.events` can wait for."""
    events = [_bedrock_frame(*next(iter(event.items()))) if isinstance(event, dict) else event for event in events]
    return Reply(headers={"Content-Type": "application/vnd.amazon.eventstream"}, events=events, hang_up=hang_up)


def _bedrock_frame(name, payload):
    kind = "exception" if name.endswith("Exception") else "event"
    pairs = {":message-type": kind, f":{kind}-type": name, ":content-type": "application/json"}
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for key, value in pairs.items()
    )
    data = json.dumps(payload).encode()
    prelude = struct.pack(">II", len(headers) + len(data) + 16, len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + data
    return frame + struct.pack(">I", zlib.crc32(frame))


def _events_of(body, request):
    """A completion, as OpenAI would stream it."""
    events = []
    for choice in body["choices"]:
        message, index = dict(choice["message"]), choice["index"]
        words, calls = re.findall(r"\S+\s*|\s+", message.pop("content") or ""), message.pop("tool_calls", [])
        events += [chunk(index=index, **message), *(chunk(word, index=index) for word in words)]
        for at, call in enumerate(calls):
            arguments = call["function"]["arguments"]
            pieces = [call | {"function": call["function"] | {"arguments": ""}}]
            pieces += [{"function": {"arguments": half}} for half in (arguments[:5], arguments[5:])]
            events += [chunk(index=index, tool_calls=[piece | {"index": at}]) for piece in pieces]
        events.append(chunk(finish_reason=choice["finish_reason"], index=index))
    if (request.body.get("stream_options") or {}).get("include_usage"):
        events.append(_ENVELOPE | {"choices": [], "usage": body["usage"]})
    fields = {name: value for name, value in body.items() if name not in (*_ENVELOPE, "choices", "usage")}
    return [event | fields for event in events] + [DONE]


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


def embedding(*vectors):
    data = [{"object": "embedding", "index": index, "embedding": numbers} for index, numbers in enumerate(vectors)]
    return Reply({"object": "list", "data": data})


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
        self.default_embedding = self._embed
        self.has_responses = False
        self.stopped = threading.Event()
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.upstream = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def settings(self):
        """What points Errata at this server. A judge's exam or a memo's phrases would take the scripted replies."""
        return {"upstream_url": self.url, "model": MODEL, "judge_enabled": False, "memo_phrases": False}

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
        path = request.path.partition("?")[0].removeprefix("/openai")
        if path.startswith("/model/") or (self.has_responses and path == "/v1/responses"):
            path = "/v1/chat/completions"
        if (route := routes.get(path)) is None:
            return failure(404, "No such route.")
        record, script, default = route
        with self._lock:
            record.append(request)
            reply = script.popleft() if script else default
        reply = reply(request) if callable(reply) else reply
        reply = completion(reply) if isinstance(reply, str) else reply
        if request.body.get("stream") and isinstance(reply.body, dict) and reply.body.get("choices"):
            return replace(reply, events=_events_of(reply.body, request))
        return reply

    def _embed(self, request):
        given, dimension = request.body.get("input"), request.body.get("dimensions", self.dimension)
        if given is None or not (isinstance(dimension, int) and 0 < dimension <= 16_000):
            return failure(400, "Give an input, and dimensions that the model has.")
        texts = given if isinstance(given, list) else [given]
        return embedding(*(bag_of_words(str(text), dimension) for text in texts))


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        upstream = self.server.upstream
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, body, self.client_address[1])
        reply = upstream.reply_to(request)
        try:
            if reply.wait_for:
                self._wait_for(reply.wait_for)
            if reply.events is not None:
                self._stream(reply)
            elif not reply.hang_up:
                self._send(reply, upstream.stopped)
        except OSError:
            request.hung_up.set()
        self.close_connection = reply.hang_up or request.hung_up.is_set()

    def _wait_for(self, event):
        with selectors.PollSelector() as selector:
            selector.register(self.connection, selectors.EVENT_READ)
            while not event.wait(0.02):
                if self.server.upstream.stopped.is_set() or selector.select(0):
                    raise ConnectionResetError

    def _stream(self, reply):
        self._begin(reply, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for event in reply.events:
            if isinstance(event, threading.Event):
                self._wait_for(event)
            elif isinstance(event, float):
                time.sleep(event)
            else:
                data = event if isinstance(event, bytes) else f"data: {json.dumps(event)}\n\n".encode()
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if not reply.hang_up:
            self.wfile.write(b"0\r\n\r\n")

    def _send(self, reply, stopped):
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        length = 1_000_000 if reply.trickle else len(data)
        self._begin(reply, {"Content-Type": "application/json", "Content-Length": length})
        while reply.trickle and not stopped.wait(0.02):
            self.wfile.write(b" ")
        self.wfile.write(data)

    def _begin(self, reply, headers):
        self.send_response(reply.status)
        for name, value in (headers | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def upstream():
    server = Upstream()
    yield server
    server.stop()
