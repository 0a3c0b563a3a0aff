"""A client of Lambda's Runtime API that streams replies to a function URL, which Python's own client cannot."""

import base64
import json
import os
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any

from errata.errors import ErrataError
from errata_functions.app import Api, BrokenStream, body_of, is_stream
from errata_functions.handlers import everything
from errata_functions.http.routes import KEEP_ALIVE, KEEP_ALIVE_SECONDS

_INVOCATIONS = "/2018-06-01/runtime/invocation"
_INVOCATION_ID = "Lambda-Runtime-Invocation-Id"
_ERROR_TYPE, _ERROR_BODY = "Lambda-Runtime-Function-Error-Type", "Lambda-Runtime-Function-Error-Body"
_HEADERS = {
    "Content-Type": "application/vnd.awslambda.http-integration-response",
    "Lambda-Runtime-Function-Response-Mode": "streaming",
    "Trailer": f"{_ERROR_TYPE}, {_ERROR_BODY}",
    "Transfer-Encoding": "chunked",
}


class _Invocation:
    """The next event, and the chunked POST that answers it."""

    def __init__(self, runtime: HTTPConnection) -> None:
        runtime.request("GET", f"{_INVOCATIONS}/next")
        given = runtime.getresponse()
        self.event: dict[str, Any] = json.load(given)
        self.left: Future[None] = Future()
        self._runtime, self._given, self._sending = runtime, given.headers, threading.Lock()
        os.environ["_X_AMZN_TRACE_ID"] = given.headers.get("Lambda-Runtime-Trace-Id", "")  # boto3 passes it on

    def reply(self, reply: dict[str, Any]) -> None:
        if not is_stream(reply):
            # A function URL never finishes a reply with no body, such as the one to a browser's preflight.
            self._begin(reply | {"statusCode": 200} if reply["statusCode"] == 204 else reply)
            self._write(body_of(reply) or b"\n")
            return
        self._begin(reply)
        with self._kept_alive():
            for chunk in reply["body"]:
                self._write(chunk)
                if self.left.done():
                    break

    def end(self, error: ErrataError | None = None) -> None:
        trailers = ""
        if error:
            details = json.dumps({"errorType": error.code, "errorMessage": error.message}).encode()
            trailers = f"{_ERROR_TYPE}: {error.code}\r\n{_ERROR_BODY}: {base64.b64encode(details).decode()}\r\n"
        self._send(f"0\r\n{trailers}\r\n".encode())
        with suppress(OSError, HTTPException):
            self._runtime.getresponse().read()

    def _begin(self, reply: dict[str, Any]) -> None:
        path = f"{_INVOCATIONS}/{self._given['Lambda-Runtime-Aws-Request-Id']}/response"
        echoed = {_INVOCATION_ID: self._given[_INVOCATION_ID]} if _INVOCATION_ID in self._given else {}
        self._runtime.request("POST", path, headers=_HEADERS | echoed)
        prelude = {name: reply[name] for name in ("statusCode", "headers", "cookies")}
        self._write(json.dumps(prelude).encode() + b"\0" * 8)

    def _write(self, chunk: bytes) -> None:
        if chunk:  # an empty one would end the reply
            self._send(b"%x\r\n%b\r\n" % (len(chunk), chunk))

    @contextmanager
    def _kept_alive(self) -> Iterator[None]:
        done = threading.Event()

        def beat() -> None:
            while not done.wait(KEEP_ALIVE_SECONDS):
                self._write(KEEP_ALIVE)

        beating = threading.Thread(target=beat, name="errata-keep-alive")
        beating.start()
        try:
            yield
        finally:
            done.set()
            beating.join()

    def _send(self, data: bytes) -> None:
        with self._sending:
            if self.left.done():
                return
            try:
                self._runtime.send(data)
            except OSError:
                self.left.set_result(None)


def answer_next(api: Api, runtime: HTTPConnection) -> None:
    invocation = _Invocation(runtime)
    try:
        with api.open(invocation.event, invocation.left) as reply:
            invocation.reply(reply)
    except BrokenStream as error:
        invocation.end(error)
    else:
        invocation.end()


def main() -> None:
    while True:
        with closing(HTTPConnection(os.environ["AWS_LAMBDA_RUNTIME_API"])) as runtime:
            answer_next(everything, runtime)


if __name__ == "__main__":
    main()
