"""One loopback address for every AWS service: moto, with what it lacks, and a proxy to the real OpenSearch node.

It records each call, lets a test inject faults, serialises moto's requests, and holds DynamoDB's limits and tokens.
"""

import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from werkzeug.test import Client

from tests.support import opensearch

_TARGETS = {"DynamoDB_20120810": "dynamodb", "AmazonSQS": "sqs", "secretsmanager": "secretsmanager"}


@dataclass(frozen=True)
class Call:
    caller: str  # the access key
    service: str
    operation: str  # such as "PutItem", "_msearch" or "converse"
    body: dict | list  # a list for OpenSearch's line-by-line requests
    method: str
    path: str


@dataclass
class Fault:
    operations: list
    act: Callable
    times: float
    when: Callable
    struck: int = 0

    def is_due(self, call):
        named = {call.operation, call.service, "*"}.intersection(self.operations)
        return bool(named) and call.caller != "harness" and self.struck < self.times and self.when(call)


class QuietServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class QuietHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:  # the client gave up waiting, or was ended
            self.close_connection = True

    def read_body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def reply(self, status, body, headers=()):
        encoded = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(encoded),
            **dict(headers),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(encoded)

    def log_message(self, *_):
        pass


class AwsServer(QuietServer):
    def __init__(self):
        self.calls = []
        self._faults = []
        self._tokens = set()
        self._lock = threading.Lock()
        self._moto_lock = threading.Lock()
        super().__init__(_Handler)

    def inject(self, operations, act, times=1, when=lambda call: True):
        """Answer these operations or services, separated by spaces, with `act(call, forward)`.

        It returns (status, reply), or None to hang up. `forward()` and `forward(another_body)` ask the service.
        """
        self._faults.append(fault := Fault(operations.split(), act, times, when))
        return fault

    def heal(self):
        self._faults.clear()

    def answer(self, call, headers):
        def forward(body=call.body):
            if call.service == "es":
                return opensearch.request(call.method, call.path, body)
            if call.service not in _TARGETS.values():
                return error("UnknownOperationException", 404)
            with self._moto_lock:
                return self._ask_moto(call, body, headers)

        with self._lock:
            self.calls.append(call)
            if fault := next((fault for fault in self._faults if fault.is_due(call)), None):
                fault.struck += 1
        return fault.act(call, forward) if fault else forward()

    def _ask_moto(self, call, body, headers):
        if call.service == "dynamodb" and (problem := _past_a_limit(body)):
            return error("ValidationException", message=problem)
        token = body.get("ClientRequestToken") if call.operation == "TransactWriteItems" else None
        if token in self._tokens:
            return 200, {}
        response = _moto(call.service).post("/", data=json.dumps(body), headers=headers)
        if token and response.status_code == 200:
            self._tokens.add(token)
        return response.status_code, json.loads(response.data or "{}")


class _Handler(QuietHandler):
    def do_POST(self):
        headers = {name: value for name, value in self.headers.items() if name.lower() != "content-length"}
        if answer := self.server.answer(self._call(), headers):
            self.reply(*answer)
        else:
            self.close_connection = True

    do_GET = do_PUT = do_DELETE = do_POST

    def _call(self):
        signed = re.search(r"Credential=([^/]+)/[^/]+/[^/]+/([^/]+)/", self.headers.get("Authorization", ""))
        caller, service = signed.groups() if signed else ("", "es")
        steps = unquote(urlsplit(self.path).path).split("/")
        operation = next((step for step in steps if step.startswith("_")), steps[-1])
        if target := self.headers.get("X-Amz-Target"):
            prefix, _, operation = target.partition(".")
            service = _TARGETS[prefix]
        raw = self.read_body()
        body = [*map(json.loads, raw.splitlines())] if operation in ("_bulk", "_msearch") else json.loads(raw or "{}")
        return Call(caller, service, operation, body, self.command, self.path)


def error(code, status=400, **fields):
    return status, {"__type": code, "message": code, **fields}


@cache
def _moto(service):
    from moto.moto_server.werkzeug_app import create_backend_app

    return Client(create_backend_app(service), use_cookies=False)


def _past_a_limit(body):
    actions = body.get("TransactItems", [])
    if len(actions) > 100 or (actions and len(json.dumps(actions)) * 3 / 4 > 4 * 2**20):  # binaries come as base64
        return "A transaction takes 100 actions and 4 MB"
    if sum(len(table["Keys"]) for table in body.get("RequestItems", {}).values()) > 100:
        return "A batch takes 100 keys"
    for request in [body, *(request for action in actions for request in action.values())]:
        row = request.get("Item", {})
        for name, most in {"pk": 2048, "sk": 1024, "list_name": 2048, "list_order": 1024}.items():
            if name in row and not 0 < len(row[name]["S"].encode()) <= most:
                return f"{name} takes 1 to {most} bytes"
    return None
