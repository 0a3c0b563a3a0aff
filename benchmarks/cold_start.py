"""Times the built chat function from the start of its process to its first hash hit, beside bare imports.

    sam build && python -m benchmarks.cold_start [ROUNDS]

Needs ERRATA_TEST_OPENSEARCH_URL and ERRATA_TEST_LAMBDA_PYTHON. Each baseline is a handler that only imports, from the
same layer under the same runtime client. The rounds are interleaved, so a busy machine slows all alike.
"""

import json
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from errata_cli.server.gateway import http_event
from tests.support.aws import fresh_backend
from tests.support.aws_deployment import Deployment
from tests.support.aws_lambda import BuiltFunction, build_dir

QUESTION = "How do I reset my password?"
BASELINES = {
    "imports alone": "import boto3, pydantic, aws_lambda_powertools",
    # Those three load most of themselves lazily. This is what the usual Powertools function starts with.
    "imports of the parts used, and one client": (
        "import boto3\nfrom pydantic import BaseModel\nfrom aws_lambda_powertools import Logger, Metrics\n"
        "from aws_lambda_powertools.event_handler import APIGatewayHttpResolver\nboto3.client('dynamodb')"
    ),
}


def first_reply(backend, event, **options):
    began = time.perf_counter()
    with closing(BuiltFunction("chat", backend, **options)) as function:
        reply = function(event)
        figures = time.perf_counter() - began, function.cpu_seconds()
    if reply and not json.loads(reply["body"])["verified"]:
        raise SystemExit(f"not a hit: {reply}")
    return figures


def main(rounds):
    with fresh_backend() as backend, tempfile.TemporaryDirectory() as folder:
        with closing(Deployment(backend)) as stack:
            stack.admin.correct(QUESTION, "Use the reset link.")
            stack.drain()
            headers = [("authorization", f"Bearer {stack.app_client().token}")]

        def asking(question):
            return http_event("POST", "/chat", "", headers, json.dumps({"question": question}).encode(), "127.0.0.1")

        cases = {}
        for number, (name, imports) in enumerate(BASELINES.items()):
            Path(folder, f"baseline{number}.py").write_text(f"{imports}\ndef handler(event, context): pass\n")
            path = f"{build_dir()}/CoreLayer/python:{folder}"
            cases[name] = {"event": {}, "handler": f"baseline{number}.handler", "PYTHONPATH": path}
        cases["chat, first hash hit"] = {"event": asking(QUESTION)}
        cases["chat, first hit by meaning"] = {"event": asking("How can I reset my password?")}
        runs = [{name: first_reply(backend, **case) for name, case in cases.items()} for _ in range(rounds)]

    medians = {name: [statistics.median(run[name][n] for run in runs) for n in (0, 1)] for name in cases}
    base_wall, base_cpu = medians["imports alone"]
    print(f"| Median of {rounds} | Wall ms | × imports | CPU ms | × imports |\n|---|---|---|---|---|")
    for name, (wall, cpu) in medians.items():
        print(f"| {name} | {wall * 1000:.0f} | {wall / base_wall:.2f} | {cpu * 1000:.0f} | {cpu / base_cpu:.2f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 15)
