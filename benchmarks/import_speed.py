"""How long import, export, backup and restore take, through the `errata` command and a laptop's server.

    python -m benchmarks.import_speed [--rows 10000]

Each import goes to a new server, which embeds the rows in the background meanwhile, as it would for a user.
"""

import argparse
import csv
import json
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support.server import Server
from tests.support.transfer import workbook

WORDS = ["router", "cable", "plan", "invoice", "speaker", "battery", "account", "password", "signal", "refund"]


def table(count: int) -> list[list[str]]:
    generator = random.Random(1)

    def words(length: int) -> str:
        return " ".join(generator.choices(WORDS, k=length))

    rows = [[f"How do I {words(5)} {n}?", f"{words(45)}.", f"Help with {words(4)} {n}", words(1)] for n in range(count)]
    return [["Question", "Answer", "Variants", "Tags"], *rows]


def write_files(folder: Path, rows: list[list[str]]) -> None:
    with (folder / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    objects = (dict(zip(rows[0], row, strict=True)) for row in rows[1:])
    (folder / "rows.jsonl").write_text("".join(f"{json.dumps(one)}\n" for one in objects))
    (folder / "rows.xlsx").write_bytes(workbook(FAQ=rows))


@contextmanager
def serving(folder: Path, name: str) -> Iterator[Server]:
    (folder / "no-docs").mkdir(exist_ok=True)
    server = Server(folder / name, [], {"docs_dir": folder / "no-docs"}).start()
    try:
        yield server
    finally:
        server.stop(kill=True)


def measure(label: str, server: Server, *arguments: str | Path) -> None:
    began = time.perf_counter()
    done = server.cli(*arguments)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    print(f"{label:<22}{time.perf_counter() - began:6.1f} s   {done.stdout.splitlines()[-1][:90]}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    count = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, table(count))
        for format in ("xlsx", "jsonl"):
            with serving(folder, format) as server:
                measure(f"import {format}", server, "import", folder / f"rows.{format}")
        with serving(folder, "csv") as server:
            measure("import csv, dry run", server, "import", folder / "rows.csv", "--dry-run")
            measure("import csv", server, "import", folder / "rows.csv")
            measure("import csv again", server, "import", folder / "rows.csv")
            for format in ("csv", "xlsx"):
                measure(f"export {format}", server, "export", folder / f"export.{format}")
            measure("backup", server, "backup", folder / "backup.jsonl")
        with serving(folder, "restored") as server:
            measure("restore, not indexed", server, "restore", folder / "backup.jsonl", "--no-wait")


if __name__ == "__main__":
    main()
