"""Times hits on the laptop back end beside GPTCache on SQLite and FAISS, with the same embedder and questions.

    python -m benchmarks.speed [CORRECTIONS]

The calls are interleaved, so a busy machine slows all alike. Every process starts with an empty embedding cache.
"""

import atexit
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from gptcache import Cache
from gptcache.adapter.api import get, put
from gptcache.manager import manager_factory
from gptcache.processor.pre import get_prompt
from gptcache.similarity_evaluation import SearchDistanceEvaluation

from benchmarks import workload
from benchmarks.workload import PARAPHRASES, STORED, percentiles, timed
from errata.ports import Ports, Space
from errata.records.answers import Ask
from errata.workflows.ask import answer
from tests.support.server import Server


def gptcache(folder: Path, texts: Sequence[str]) -> Callable[[str], str | None]:
    granite, cache = workload.new_granite(), Cache()
    manager = manager_factory("sqlite,faiss", str(folder), max_size=len(texts) + 1, vector_params={"dimension": 384})
    cache.init(
        pre_embedding_func=get_prompt,
        embedding_func=lambda text, **_: granite.embed(text),
        data_manager=manager,
        similarity_evaluation=SearchDistanceEvaluation(),
    )
    for text in texts:
        put(text, workload.ANSWER, cache_obj=cache)
    granite = workload.new_granite()  # with nothing remembered
    return lambda text: "semantic" if get(text, cache_obj=cache) else None


def in_process(ports: Ports, text: str) -> str | None:
    match = answer(
        Space("default", ports), ports, Ask([{"role": "user", "content": text}], "visitor:1", call_model=False)
    ).answer.match
    return match.kind if match else None


def over_http(server: Server, text: str) -> str | None:
    match = server.call("POST", "/lookup", {"question": text})["match"]
    return match["kind"] if match else None


def measure(folder: Path, size: int) -> dict[tuple[str, str | None], list[float]]:
    texts = workload.questions(size)
    for name in ("own", "served/data"):
        workload.fill(folder / name, texts)
    (folder / "no-docs").mkdir()
    server = Server(folder / "served", ["--docs", folder / "no-docs"], {}).start()
    times = defaultdict(list)
    try:
        with closing(workload.laptop(folder / "own")) as ports:
            errata = {"in process": lambda t: in_process(ports, t), "over HTTP": lambda t: over_http(server, t)}
            lookups = errata | {"GPTCache": gptcache(folder / "peer", texts)}
            for lookup in lookups.values():
                lookup("A first question, which loads the models.")
            for number, text in enumerate(PARAPHRASES):
                asked = [(name, lookup, text) for name, lookup in lookups.items()]
                asked += [(name, lookup, STORED[number % len(STORED)].rstrip("?")) for name, lookup in errata.items()]
                for name, lookup, question in asked:
                    milliseconds, kind = timed(lookup, question)
                    times[name, kind].append(milliseconds)
                milliseconds, kind = timed(errata["in process"], text)
                times["in process, repeated", kind].append(milliseconds)
    finally:
        server.stop()
    return times


def main(size: int) -> None:
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)  # after GPTCache, which writes its index at exit
    times = measure(folder, size)
    peer = percentiles(times["GPTCache", "semantic"])[0]
    print(f"{size} corrections\n\n| Lookup | Count | p50, ms | p95, ms | p50 ÷ GPTCache's |\n|---|---|---|---|---|")
    names = {"exact": "hash hit", "semantic": "hit by meaning", None: "miss"}
    for (where, kind), taken in sorted(times.items(), key=str):
        if len(taken) > 1:
            p50, p95 = percentiles(taken)
            print(f"| {names[kind]}, {where} | {len(taken)} | {p50:.2f} | {p95:.2f} | {p50 / peer:.2f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000)
