"""`errata stats`, `tune`, `invalidate`, `release` and `reindex`."""

import time
from typing import Any

import click
from tqdm import tqdm

from errata.client import ApiError
from errata_cli.session import Session, table, with_session

_STALLED_SECONDS = 300


@click.command()
@click.option("--days", type=int, default=30, show_default=True)
@with_session
def stats(session: Session, days: int) -> None:
    """Report on use and on the index."""
    reply = session.api.get("/api/corrections/stats", days=days)
    report = reply["stats"]
    totals = report["totals"]
    lines = [
        f"Space {report['space']}: {report['corrections']} live corrections, kept for {report['ttl_days']} days",
        f"Last {days} days: {totals['questions']} questions; {totals['correction']} answered by corrections, "
        f"{totals['cache']} by the cache, {totals['model']} by the model (hit rate {report['hit_rate']:.0%})",
        f"Matcher: {report['matcher']}, threshold {report['threshold']}; embedder {report['embedder']}",
        f"Index: {report['index']}, backlog {report['index_backlog']}",
    ]
    for name in ("most_reused", "tags", "wrong_sources"):
        if report[name]:
            lines += ["", table(("count", name), [[str(row["count"]), row["name"]] for row in report[name]])]
    session.show(reply, "\n".join(lines))


@click.command()
@click.option(
    "--precision", type=float, default=0.95, show_default=True, help="The share of serves that must be right."
)
@with_session
def tune(session: Session, precision: float) -> None:
    """Recommend a match threshold from this deployment's votes."""
    advice = session.api.get("/api/tune", precision=precision)
    session.show(advice, advice["message"])


@click.command()
@click.argument("source")
@with_session
def invalidate(session: Session, source: str) -> None:
    """Say that a SOURCE document has changed."""
    total = {"ok": True, "cache_entries": 0, "memos": 0, "corrections": 0, "finished": False}
    while not total["finished"]:
        step = session.api.post("/api/sources/invalidate", {"source": source})
        total = step | {name: total[name] + step[name] for name in ("cache_entries", "memos", "corrections")}
    session.show(
        total, f"Cached answers dropped: {total['cache_entries']}. Corrections marked stale: {total['corrections']}."
    )


@click.command()
@click.option("--only", type=click.Choice(["cache", "memos"]), help="Only this kind.")
@click.option("--dry-run", is_flag=True, help="Count them, and change nothing.")
@with_session
def release(session: Session, only: str | None, dry_run: bool) -> None:
    """Let all askers have the cached answers and memos that an earlier release stored.

    It did not record whom an answer was for, so first check that none is personal.
    """
    body, total = {"dry_run": dry_run} | ({"kinds": [only]} if only else {}), {"cache": 0, "memos": 0}
    step: dict[str, Any] = {"next_cursor": None}
    while True:
        step = session.api.post("/api/release", body | {"cursor": step["next_cursor"]})
        total = {name: count + step[name] for name, count in total.items()}
        if not step["next_cursor"]:
            break
    done = "Held" if dry_run else "Released"
    session.show({"ok": True, **total}, f"{done}: {total['cache']} cached answers and {total['memos']} memos.")


@click.command()
@click.option("--wait/--no-wait", default=True, help="Whether to follow it to the end.  [default: wait]")
@with_session
def reindex(session: Session, wait: bool) -> None:
    """Rebuild the index from the store, for every space."""
    session.api.post("/api/reindex")
    if wait:
        wait_for_index(session)
    session.show({"ok": True, "finished": wait}, "The index is rebuilt." if wait else "The rebuild has started.")


def wait_for_index(session: Session) -> None:
    previous, moved_at = 0, time.monotonic()
    with tqdm(desc="Indexing", total=0, unit=" entries", disable=None) as bar:
        while True:
            report = session.api.get("/api/corrections/stats", days=1)["stats"]
            backlog = report["index_backlog"]
            bar.total += max(0, backlog - previous)
            bar.update(max(0, previous - backlog))
            if not backlog and report["index"] != "rebuilding":
                return
            if backlog != previous:
                previous, moved_at = backlog, time.monotonic()
            elif time.monotonic() - moved_at > _STALLED_SECONDS:
                message = f"The index still lacks {backlog} writes and is not catching up; see the log."
                raise ApiError(503, "index_behind", message)
            time.sleep(0.5)
