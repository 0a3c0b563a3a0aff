"""Runs what `sam build` made as Lambda does: on Python 3.13 under awslambdaric, with the template's environment."""

import json
import os
import queue
import subprocess
import tempfile
import time
import uuid
from http.client import parse_headers
from pathlib import Path

from tests.support.aws_server import QuietHandler, QuietServer
from tests.support.aws_template import ACCOUNT, REGION, ROOT
from tests.support.needs import missing

_PATIENCE_SECONDS = 120


def build_dir():
    folder = Path(os.environ.get("ERRATA_TEST_BUILD", ROOT / ".aws-sam/build"))
    if not (folder / "CoreLayer").is_dir():
        missing("run `sam build` first")
    return folder


def lambda_python():
    python = os.environ.get("ERRATA_TEST_LAMBDA_PYTHON")
    if not python:
        missing("set ERRATA_TEST_LAMBDA_PYTHON to a Python 3.13 that has requirements/runtime.txt and nothing else")
    return python


class BuiltFunction:
    """One execution environment. Call it like a handler. Its access key is its name, so the server knows its calls."""

    def __init__(self, name, backend, handler=None, **variables):
        properties = backend.stack.function(name)
        task, layer = build_dir() / f"{name.title()}Function", build_dir() / "CoreLayer"
        python = lambda_python()
        self._api = RuntimeApi(name, properties["Timeout"])
        self._output = tempfile.NamedTemporaryFile("w+")  # noqa: SIM115

        def deployed(value):
            return value.replace("/opt/", f"{layer}/").replace("/var/task/", f"{task}/")

        environment = {
            **{key: deployed(str(value)) for key, value in properties["Environment"].items()},
            "AWS_LAMBDA_RUNTIME_API": self._api.url.removeprefix("http://"),
            "AWS_LAMBDA_FUNCTION_NAME": name,
            "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(properties["MemorySize"]),
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ACCESS_KEY_ID": name,
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_ENDPOINT_URL": backend.server.url,
            "AWS_EC2_METADATA_DISABLED": "true",
            "HOME": os.devnull,  # Lambda has no home to write to
            "LAMBDA_TASK_ROOT": str(task),
            "LANG": "C.UTF-8",
            **variables,
        }
        command = [python, "-B", "-s", "-m", "awslambdaric", handler or properties["Handler"]]
        if wrapper := environment.get("AWS_LAMBDA_EXEC_WRAPPER"):
            command.insert(0, wrapper)
        else:
            environment.setdefault("PYTHONPATH", str(layer / "python"))  # Lambda's bootstrap adds the layer
        self._process = subprocess.Popen(command, cwd=task, env=environment, stdout=self._output, stderr=self._output)

    def __call__(self, event, context=None):
        self._api.events.put(event)
        give_up = time.monotonic() + _PATIENCE_SECONDS
        while self._process.poll() is None and time.monotonic() < give_up:
            try:
                outcome, reply = self._api.replies.get(timeout=0.5)
            except queue.Empty:
                continue
            assert outcome == "response", f"{reply}\n{self.log()}"
            return reply
        raise AssertionError(f"the function did not answer:\n{self.log()}")

    def cpu_seconds(self):
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def log(self):
        return Path(self._output.name).read_text()

    def close(self):
        self._process.kill()
        self._process.wait()
        self._api.events.put(None)
        self._api.close()
        self._output.close()


class RuntimeApi(QuietServer):
    def __init__(self, name, timeout):
        self.arn = f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:{name}"
        self.function_timeout = timeout
        self.events, self.replies = queue.Queue(), queue.Queue()
        super().__init__(_RuntimeHandler)


class _RuntimeHandler(QuietHandler):
    def do_GET(self):
        if (event := self.server.events.get()) is not None:
            headers = {
                "Lambda-Runtime-Aws-Request-Id": uuid.uuid4(),
                "Lambda-Runtime-Deadline-Ms": int((time.time() + self.server.function_timeout) * 1000),
                "Lambda-Runtime-Invoked-Function-Arn": self.server.arn,
            }
            self.reply(200, event, headers)

    def do_POST(self):
        outcome = self.path.split("/")[-1]
        if self.headers["Lambda-Runtime-Function-Response-Mode"] != "streaming":
            self.server.replies.put((outcome, json.loads(self.read_body())))
        elif not self._pass_on_stream(outcome):
            self.close_connection = True
            return
        self.reply(202, {"status": "OK"})

    def _pass_on_stream(self, outcome):
        assert self.headers["Content-Type"] == "application/vnd.awslambda.http-integration-response"
        assert self.headers["Transfer-Encoding"] == "chunked"
        prelude, delimiter, rest = self._chunk().partition(b"\0" * 8)
        assert (delimiter, rest) == (b"\0" * 8, b"")
        reply = StreamedReply(json.loads(prelude))
        self.server.replies.put((outcome, reply))
        while chunk := self._chunk():
            if reply.abandoned:
                return False
            reply.chunks.put(chunk)
        reply.trailers = dict(parse_headers(self.rfile))
        reply.chunks.put(None)
        return True

    def _chunk(self):
        size = int(self.rfile.readline() or b"0", 16)
        return self.rfile.read(size + 2)[:-2] if size else b""


class StreamedReply:
    """Iterate over it for the body's chunks as they arrive."""

    def __init__(self, prelude):
        self.prelude, self.chunks, self.trailers, self.abandoned = prelude, queue.Queue(), None, False

    def __iter__(self):
        return iter(lambda: self.chunks.get(timeout=_PATIENCE_SECONDS), None)
