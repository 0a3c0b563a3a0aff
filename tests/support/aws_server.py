"""moto on loopback, with what it lacks: one request at a time, DynamoDB's limits and tokens, a record, and faults."""

import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from werkzeug.test import Client

_SERVICES = {"DynamoDB_20120810": "dynamodb", "AmazonSQS": "sqs", "secretsmanager": "secretsmanager"}


@dataclass(frozen=True)
class Call:
    caller: str  # the access key
    service: str
    operation: str
    body: dict


@dataclass
class Fault:
    """`act(call, forward)` returns (status, reply), or None to hang up. `forward(body)` asks moto."""

    operations: tuple
    act: Callable
    times: float
    when: Callable
    struck: int = 0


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

    def read_body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def caller(self):
        signed = re.search(r"Credential=([^/]+)", self.headers.get("Authorization", ""))
        return signed[1] if signed else ""

    def reply(self, status, body, headers=()):
        try:
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(body),
                **dict(headers),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:  # the client gave up waiting
            self.close_connection = True

    def log_message(self, *_):
        pass


class AwsServer(QuietServer):
    def __init__(self):
        self.calls = []
        self._faults = []
        self._tokens = set()
        self._lock = threading.Lock()
        super().__init__(_Handler)

    def inject(self, operations, act, times=1, when=lambda call: True):
        self._faults.append(fault := Fault(tuple(operations.split()), act, times, when))
        return fault

    def heal(self):
        self._faults.clear()

    def answer(self, call, headers):
        def forward(body=call.body):
            with self._lock:
                return self._forward(call, body, headers)

        with self._lock:
            self.calls.append(call)
            due = (f for f in self._faults if call.operation in f.operations and f.struck < f.times and f.when(call))
            if fault := next(due, None):
                fault.struck += 1
        return fault.act(call, forward) if fault else forward()

    def _forward(self, call, body, headers):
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
        target, _, operation = self.headers["X-Amz-Target"].partition(".")
        call = Call(self.caller(), _SERVICES[target], operation, json.loads(self.read_body()))
        headers = {name: value for name, value in self.headers.items() if name.lower() != "content-length"}
        if answer := self.server.answer(call, headers):
            self.reply(answer[0], json.dumps(answer[1]).encode())
        else:
            self.close_connection = True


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
