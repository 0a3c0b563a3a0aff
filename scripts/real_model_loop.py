"""Runs Errata's loop against a real chat model, through the official `openai` client.

    python scripts/real_model_loop.py http://127.0.0.1:11434/v1 llama3.2

It starts an Errata of its own on a temporary folder. The checks hold whatever the model says; what it said is printed.
"""

import argparse
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from openai import OpenAI

QUESTION = "What is the warranty period of the Aria speaker?"
PARAPHRASE = "What's the warranty period for the Aria speaker?"
LOOK_ALIKE = "What is the warranty period of the Nova speaker?"
CORRECTION = "The Aria speaker has a warranty of 30 months."
FACT = "What is the capital of France?"
STORY = "Describe a walk through a forest in autumn."
BRIEF = "Answer in one short sentence."
FOLLOW_UPS = [
    ("Tell me about the Aria speaker.", "It is a portable speaker.", "And what is its warranty period?"),
    ("Tell me about the Nova speaker.", "It is a portable speaker.", "And what is its warranty period?"),
]


class Loop:
    def __init__(self, client: OpenAI, model: str) -> None:
        self.client = client
        self.model = model
        self.failures = 0

    def run(self) -> None:
        self.check("/v1/models lists the model", [model.id for model in self.client.models.list()] == [self.model])
        self.caching()
        self.correcting()
        self.following_up()
        self.streaming()

    def caching(self) -> None:
        first = self.ask(FACT, stream=True)
        self.check("a new question goes to the model", first["source"] == "model")
        again = self.ask(FACT, stream=True)
        self.check(
            "the same text comes from the cache", (again["source"], again["answer"]) == ("cache", first["answer"])
        )
        for voter in ("one", "two", "three"):
            self.post("/api/feedback", answer_id=again["answer_id"], vote="down", user=voter)
        self.check("after three down-votes the model is asked again", self.ask(FACT)["source"] == "model")
        cut = [self.ask("Why is the sky blue?", max_tokens=3) for _ in range(2)]
        self.check("a cut-off answer says so and is not cached", [a["finish_reason"] for a in cut] == ["length"] * 2)

    def correcting(self) -> None:
        self.post("/api/feedback/correct", answer_id=self.ask(QUESTION)["answer_id"], correct_answer=CORRECTION)
        for name, question in (("question", QUESTION), ("paraphrase", PARAPHRASE)):
            answer = self.ask(question, stream=name == "paraphrase")
            self.check(f"the {name} gets the correction", answer["verified"] and answer["answer"] == CORRECTION)
        self.check("a look-alike does not", not self.ask(LOOK_ALIKE)["verified"])

    def following_up(self) -> None:
        same, other = (self.ask(*turns) for turns in FOLLOW_UPS)
        self.check("a follow-up about another speaker does not", not other["verified"])
        # A small model may fail at this, which costs only a miss.
        print(f"note  the follow-up about the Aria was {'' if same['verified'] else 'not '}served")

    def streaming(self) -> None:
        began, times = time.monotonic(), []
        for event in self.client.responses.create(model=self.model, input=STORY, max_output_tokens=60, stream=True):
            if event.type == "response.output_text.delta":
                times.append(time.monotonic() - began)
        print(f"      {len(times)} pieces, the first after {times[0]:.1f} s and the last after {times[-1]:.1f} s")
        self.check("tokens come one by one, on the Responses API too", len(times) > 5)

    def ask(self, *turns: str, stream: bool = False, max_tokens: int = 150) -> dict[str, Any]:
        self.settle()
        messages: Any = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(turns)]
        reply: Any = self.client.chat.completions.create(
            model=self.model,
            messages=[{"role": "system", "content": BRIEF}, *messages],
            max_tokens=max_tokens,
            stream=stream,
            extra_body={"corrections": "serve"},
        )
        if stream:
            chunks = list(reply)
            text, errata = (
                "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices),
                chunks[-1].errata,
            )
        else:
            text, errata = reply.choices[0].message.content, reply.errata
        print(f"      {turns[-1]} -> [{errata['source']}] {text!r}")
        return {**errata, "answer": text}

    def post(self, path: str, **body: str) -> None:
        self.client.post(self.url(path), body=body, cast_to=object)

    def settle(self) -> None:
        for _ in range(300):
            reply: Any = self.client.get(self.url("/api/corrections/stats"), cast_to=object)
            if not reply["stats"]["index_backlog"]:
                return
            time.sleep(0.1)
        sys.exit("The index did not catch up in 30 seconds.")

    def url(self, path: str) -> str:
        return str(self.client.base_url).removesuffix("/v1/") + path

    def check(self, claim: str, holds: bool) -> None:
        self.failures += not holds
        print(f"{'ok  ' if holds else 'FAIL'}  {claim}")


@contextmanager
def errata_in_front_of(upstream: str, model: str) -> Iterator[OpenAI]:
    token = secrets.token_urlsafe()
    settings = {"ERRATA_ADMIN_TOKEN": token, "ERRATA_LOG_LEVEL": "WARNING", "ERRATA_MODERATION": "open"}
    with tempfile.TemporaryDirectory() as data:
        command = [sys.executable, "-m", "errata_cli", "serve", "--backend", "local", "--port", "0", "--data", data]
        command += ["--upstream", upstream, "--model", model]
        with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True) as server:
            try:
                addresses = (re.search(r"serving at (\S+)", line) for line in server.stdout or ())
                if not (address := next(filter(None, addresses), None)):
                    sys.exit("Errata did not start.")
                yield OpenAI(base_url=f"{address[1]}/v1", api_key=token, max_retries=0)
            finally:
                server.terminate()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("upstream", help="an OpenAI-compatible base URL; its key is ERRATA_UPSTREAM_API_KEY")
    parser.add_argument("model", help="the model's name there")
    arguments = parser.parse_args()
    with errata_in_front_of(arguments.upstream, arguments.model) as client:
        loop = Loop(client, arguments.model)
        loop.run()
    return int(loop.failures > 0)


if __name__ == "__main__":
    sys.exit(main())
