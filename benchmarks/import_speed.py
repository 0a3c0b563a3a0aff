"""How the time and memory of import, export, undo, backup and restore grow with the number of rows.

    python -m benchmarks.import_speed [--rows 10000 100000] [--only reading|commands]

Each format is first read alone, beside the library that only parses it. Then the `errata` command runs against a new
laptop's server, which embeds the rows in the background meanwhile, as it would for a user.
"""

import argparse
import csv
import io
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from tests.support.server import ADMIN_TOKEN, ERRATA, Server, environment
from tests.support.transfer import workbook

WORDS = ["router", "cable", "plan", "invoice", "speaker", "battery", "account", "password", "signal", "refund"]
HEADER = ["Question", "Answer", "Variants", "Tags"]
Table = list[list[str]]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def table(count: int) -> Table:
    generator = random.Random(1)

    def words(length: int) -> str:
        return " ".join(generator.choices(WORDS, k=length))

    return [[f"How do I {words(5)} {n}?", f"{words(25)}.", f"Help with {words(4)} {n}", words(1)] for n in range(count)]


def as_csv(rows: Table) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([HEADER, *rows])
    return text.getvalue().encode()


def as_lines(shape: Callable[..., str], first: str = "") -> Callable[[Table], bytes]:
    return lambda rows: (first + "".join(shape(*row) for row in rows)).encode()


# How each is written, and a peer that parses `text` or `path` and keeps the result.
FORMATS = {
    "CSV": (as_csv, "list(csv.reader(io.StringIO(text)))"),
    "JSONL": (
        as_lines(lambda *row: json.dumps(dict(zip(HEADER, row, strict=True))) + "\n"),
        "list(map(json.loads, text.splitlines()))",
    ),
    "xlsx": (
        lambda rows: workbook(FAQ=[HEADER, *rows]),
        "list(openpyxl.load_workbook(open(path, 'rb'), read_only=True).active.values)",
    ),
    "Azure TSV": (
        as_lines(
            lambda q, a, v, t: f"{q}\t{a}\ttag:{t}\t{q.split()[-1]}\n{v}\t{a}\ttag:{t}\t{q.split()[-1]}\n",
            "Question\tAnswer\tMetadata\tQnaId\n",
        ),
        "list(csv.reader(io.StringIO(text), delimiter='\\t'))",
    ),
    "qna": (
        as_lines(lambda q, a, v, t: f"# ? {q}\n- {v}\n```\n{a}\n```\n\n"),
        "markdown_it.MarkdownIt().parse(text)",
    ),
    "Markdown": (as_lines(lambda q, a, v, t: f"## {q}\n\n{a}\n\n"), "markdown_it.MarkdownIt().parse(text)"),
    "CSV with HTML": (
        lambda rows: as_csv([[q, f"<p><b>Yes:</b> {a}</p>", v, t] for q, a, v, t in rows]),
        "[markdownify.markdownify(row[1]) for row in csv.reader(io.StringIO(text))]",
    ),
}
# Prints the processor's seconds and the megabytes that an expression adds to those of the imports.
ALONE = """
import csv, io, json, sys, time, markdown_it, markdownify, openpyxl
from errata.transfer.files import read_file
from errata.transfer.options import BY_COMMAND, Options
def used():
    peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
    return time.process_time(), int(peak.split()[1]) / 1024
path, before = sys.argv[1], used()
data = open(path, "rb").read()
text = "" if "read_file" in sys.argv[2] else data.decode(errors="replace")
eval(sys.argv[2])
print(*(after - was for after, was in zip(used(), before)))
"""
ERRATA_READS = "read_file(data, Options(), BY_COMMAND).rows[-1].entry"


def alone(file: Path, expression: str) -> Cost:
    done = subprocess.run([sys.executable, "-c", ALONE, file, expression], stdout=subprocess.PIPE, check=True)
    return Cost(*map(float, done.stdout.split()))


def reading(folder: Path, counts: list[int]) -> Iterator[str]:
    for name, (write, peer) in tqdm(FORMATS.items(), desc="Reading", disable=None, leave=False):
        costs = []
        for count in counts:
            (folder / "rows").write_bytes(write(table(count)))
            costs.append(alone(folder / "rows", ERRATA_READS))
        yield f"{line(f'read {name}', costs)} {costs[-1].seconds / alone(folder / 'rows', peer).seconds:.1f} |"


@contextmanager
def serving(folder: Path) -> Iterator[Server]:
    (folder / "no-docs").mkdir(parents=True)
    server = Server(folder, [], {"docs_dir": folder / "no-docs"}).start()
    try:
        yield server
    finally:
        server.stop(kill=True)


def command(server: Server, *arguments: str | Path) -> Cost:
    """By the clock, with the command's own peak of memory. Its progress bar shows."""
    began, settings = time.perf_counter(), environment(url=server.url, admin_token=ADMIN_TOKEN)
    process, peak = subprocess.Popen([*ERRATA, *arguments], env=settings, stdout=subprocess.DEVNULL), 0.0
    while process.poll() is None:
        peak = max(peak, peak_megabytes(process.pid))
        time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"errata {arguments[0]} failed.")
    return Cost(time.perf_counter() - began, peak)


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) / 1024 for line in status if line.startswith("VmHWM")), 0)


def commands(folder: Path, count: int) -> dict[str, Cost]:
    file, costs = folder / "rows.csv", {}
    file.write_bytes(as_csv(table(count)))
    with serving(folder / f"first-{count}") as server:
        costs["dry run"] = command(server, "import", file, "--dry-run")
        costs["import"] = command(server, "import", file)
        costs["import again"] = command(server, "import", file)
        for format in ("csv", "xlsx"):
            costs[f"export {format}"] = command(server, "export", folder / f"export.{format}")
        costs["backup"] = command(server, "backup", folder / "backup.jsonl")
        costs["undo"] = command(server, "imports", "undo", server.call("GET", "/api/imports")["items"][0]["id"])
        costs["all those; the server's memory"] = Cost(
            sum(one.seconds for one in costs.values()), peak_megabytes(server.process.pid)
        )
    with serving(folder / f"second-{count}") as server:
        costs["restore, not yet indexed"] = command(server, "restore", folder / "backup.jsonl", "--no-wait")
    return costs


def line(label: str, costs: list[Cost]) -> str:
    figures = " | ".join(f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB" for cost in costs)
    growth = ", ".join(f"{last / max(first, 0.01):.1f}" for first, last in zip(costs[0], costs[-1], strict=True))
    return f"| {label} | {figures} | {growth} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--only", choices=["reading", "commands"])
    options = parser.parse_args()
    sizes = " | ".join(f"{count:,} rows" for count in options.rows)
    print(f"| | {sizes} | Growth of time, memory | Time beside the parser alone |", flush=True)
    with tempfile.TemporaryDirectory() as name:
        for text in () if options.only == "commands" else reading(Path(name), options.rows):
            tqdm.write(text)
        runs = [] if options.only == "reading" else [commands(Path(name), count) for count in options.rows]
    for label in runs[0] if runs else ():
        print(f"{line(label, [run[label] for run in runs])} |")


if __name__ == "__main__":
    main()
