"""32 clients ask, vote and correct, while the server is killed with SIGKILL half-way and started again.

    python -m benchmarks.soak [SECONDS]

Exits with 1 on any 5xx, any acknowledged write that is lost, or any score that is not exact.
"""

import random
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import urllib3

from benchmarks import workload
from tests.support.server import Server, eventually

CLIENTS = 32
WEIGHTS = {"up": 1, "down": -1, "none": 0}
HOT = ["What is a subnet mask?", "How does a heat pump work?", "Why is the sky blue?", "What does DNS stand for?"]


class Client:
    """It repeats a request that the kill cut off, as a real one would, and so knows what the server must hold."""

    def __init__(self, number: int, server: Server, down: threading.Event, texts: list[str]) -> None:
        self.name, self.server, self.down, self.texts = f"client{number}", server, down, texts
        self.chance = random.Random(number)
        self.outcomes: Counter[str] = Counter()
        self.corrected: dict[str, str] = {}
        self.votes: dict[str, int] = {}

    def post(self, path: str, body: dict[str, Any]) -> Any:
        while True:
            was_down = self.down.is_set()
            try:
                response = self.server.send("POST", path, body | {"user": self.name})
            except urllib3.exceptions.HTTPError:
                if not (was_down or self.down.is_set()):
                    raise
                self.outcomes["cut off by the kill"] += 1
                eventually(lambda: not self.down.is_set())
                continue
            self.outcomes[str(response.status)] += 1
            return response.json() if response.status == 200 else None

    def run(self, until: float, hot: list[dict[str, Any]]) -> None:
        while time.monotonic() < until:
            action = self.chance.random()
            if action < 0.15:
                question, text = self.chance.choice(self.texts), f"Answer {self.chance.random()}"
                if self.post("/api/feedback/correct", {"original_question": question, "correct_answer": text}):
                    self.corrected[question] = text
            elif action < 0.45:
                answer, vote = self.chance.choice(hot), self.chance.choice(list(WEIGHTS))
                if self.post("/api/feedback", {"answer_id": answer["answer_id"], "vote": vote}):
                    self.votes[answer["cache_entry_id"]] = WEIGHTS[vote]
            else:
                question = self.chance.choice(self.chance.choice([[*self.corrected, *HOT], workload.PARAPHRASES]))
                reply = self.post("/chat", {"question": question})
                if reply and question in self.corrected and reply["answer"] != self.corrected[question]:
                    self.outcomes["stale read"] += 1


def soak(server: Server, seconds: float) -> bool:
    hot = [
        server.call("POST", "/api/answers", {"question": text, "answer": f"About: {text}", "shared": True})
        for text in HOT
    ]
    server.wait_for_index()
    texts, down = workload.questions(CLIENTS * 100 + len(workload.STORED))[len(workload.STORED) :], threading.Event()
    clients = [Client(number, server, down, texts[number::CLIENTS]) for number in range(CLIENTS)]
    with ThreadPoolExecutor(CLIENTS) as pool:
        running = [pool.submit(client.run, time.monotonic() + seconds, hot) for client in clients]
        time.sleep(seconds / 2)
        down.set()
        server.stop(kill=True)
        server.start()
        down.clear()
        for each in running:
            each.result()
    server.wait_for_index()

    outcomes = sum((client.outcomes for client in clients), Counter())
    corrected = {question: text for client in clients for question, text in client.corrected.items()}
    lost = sum(server.call("POST", "/lookup", {"question": q})["answer"] != text for q, text in corrected.items())
    ids = [answer["cache_entry_id"] for answer in hot]
    expected = [sum(client.votes.get(id, 0) for client in clients) for id in ids]
    scores = [server.call("GET", f"/cache/entries/{id}")["feedback_score"] for id in ids]
    print(f"{CLIENTS} clients for {seconds:g} s: {dict(outcomes)}")
    print(f"Corrected questions lost: {lost} of {len(corrected)}. Scores: {scores}, expected {expected}.")
    return not lost and scores == expected and outcomes.keys() <= {"200", "cut off by the kill"}


def main(seconds: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # Far thresholds keep the entries alive, so that every vote shows in a score.
        server = Server(
            Path(folder), [], {"moderation": "open", "flag_threshold": -1_000, "auto_delete_threshold": -1_000}
        ).start()
        try:
            sys.exit(0 if soak(server, seconds) else 1)
        finally:
            server.stop()


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 120)
