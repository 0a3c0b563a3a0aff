"""The examples of docs/apps.md, run by the real clients against `errata serve` and a scripted upstream."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.needs import missing
from tests.support.server import Server
from tests.support.upstream import Upstream, tool_calls

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PYTHON = ROOT / ".venv/clients/bin/python"
FIX = "Yes, it is free."
STORY, RAIN, GUIDED = "Ada Berg built it in 1901.", "Take a coat.", "I am told that it is free."


def model(request):
    if request.messages[-1]["role"] == "tool":
        return RAIN if "4 mm" in str(request.question) else "I got no result."
    if request.body.get("tools"):
        return tool_calls(weather={"city": "Oslo"})
    if "Who built" in request.prompt:
        return STORY
    return GUIDED if FIX in request.prompt else "There is no wifi."


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    upstream = Upstream()
    upstream.default = model
    server = Server(tmp_path_factory.mktemp("clients"), [], upstream.settings | {"cache_enabled": False}).start()
    server.call("POST", "/api/feedback/correct", {"original_question": "Is there wifi?", "correct_answer": FIX})
    server.wait_for_index()
    yield {
        "PATH": os.environ["PATH"],
        "OPENAI_BASE_URL": f"{server.url}/v1",
        "OPENAI_API_KEY": server.call("POST", "/api/keys", {"space": "default"})["key"],
        # Should a framework try to call home, it gets no further than this.
        "HTTPS_PROXY": upstream.url.removesuffix("/v1"),
        "LANGSMITH_TRACING": "false",
    }
    server.stop()
    upstream.stop()


def run(heading, environment):
    page = (ROOT / "docs/apps.md").read_text()
    language, code = re.search(rf"^## {heading}\n.*?^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE).groups()
    if language == "js" and not (shutil.which("node") and (HERE / "node_modules").exists()):
        missing("Needs Node.js, and then `make test` to install the Vercel AI SDK.")
    if language == "python" and not PYTHON.exists():
        missing("Needs `make test` to install the frameworks.")
    command = ["node", "--input-type=module"] if language == "js" else [PYTHON, "-"]
    done = subprocess.run(command, input=code, env=environment, cwd=HERE, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("heading", "printed"),
    [
        ("The `openai` package", f"{FIX} True\n{FIX}\n{STORY}{STORY}{RAIN}\n"),
        ("LangChain", f"{FIX} true\n{STORY}{RAIN}\n"),
        ("LlamaIndex", f"{GUIDED}\n{STORY}{FIX}\n4 mm\n"),
        ("The Vercel AI SDK", f"{FIX} true\n{STORY}{RAIN}\n"),
    ],
    ids=["openai", "langchain", "llamaindex", "vercel"],
)
def test_each_client_gets_the_correction_a_stream_and_a_tool_call(environment, heading, printed):
    assert run(heading, environment) == printed
