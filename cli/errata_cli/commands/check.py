"""`errata check`."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import click
from tqdm import tqdm

from errata.client import ApiError, Client
from errata_cli.session import SHORT_ID, Session, with_session

_PATH = "/api/corrections"
_OUTCOMES = ("learned", "right", "wrong", "regressed", "accepted", "skipped", "failed", "unchecked")
_MOST_FAILURES_IN_A_ROW = 5
_LONGEST_CHECK_SECONDS = 900


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--tag", help="Only corrections with this tag.")
@click.option("--accept", is_flag=True, help="Accept the regressions found, so that they are not reported again.")
@click.option("--jobs", type=click.IntRange(1, 32), default=4, show_default=True, help="Questions asked at once.")
@click.option("--verbose", "-v", is_flag=True, help="Also list those that have not changed.")
@with_session
def check(session: Session, ids: tuple[str, ...], tag: str | None, accept: bool, jobs: int, verbose: bool) -> None:
    """Test the model against the corrections, or those of IDS.

    It asks each question without its correction. Exits with 1 if the model gets one wrong that it used to get right,
    or if one could not be checked.
    """
    if ids and tag:
        raise click.UsageError("Give IDS or --tag, not both.")
    api = session.api
    named = [api.get(f"{_PATH}/{session.full_id(_PATH, id)}") for id in ids]
    corrections = named or list(api.items(_PATH, status="live", tag=tag))
    if tag and not corrections:
        raise ApiError(404, "not_found", f"No live correction has the tag {tag!r}.")
    api.timeout = _LONGEST_CHECK_SECONDS
    items = list(tqdm(_results(api, corrections, accept, jobs), "Checking", len(corrections), disable=None))
    items += [_result(correction, "unchecked") for correction in corrections[len(items) :]]

    counts = {outcome: sum(item["outcome"] == outcome for item in items) for outcome in _OUTCOMES}
    ok = not (counts["regressed"] or counts["failed"])
    quiet = ("unchecked",) if verbose else ("right", "wrong", "skipped", "unchecked")
    lines = [line for item in items if item["outcome"] not in quiet for line in _described(item)]
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.items() if count)
    lines.append(f"{summary}." if items else "There is no correction to check.")
    if by_words := sum(item.get("graded_by") == "words" for item in items):
        lines.append(f"Graded by their words alone, as the model could not grade them: {by_words}.")
    session.show({"ok": ok, "counts": counts, "items": items}, "\n".join(lines))
    if not ok:
        sys.exit(1)


def _results(api: Client, corrections: list[dict[str, Any]], accept: bool, jobs: int) -> Iterator[dict[str, Any]]:
    """In order. It stops early when the model seems to be down."""
    pool, failures = ThreadPoolExecutor(jobs), 0
    try:
        for item in pool.map(partial(_checked, api, accept), corrections):
            yield item
            failures = failures + 1 if item["outcome"] == "failed" else 0
            if failures == _MOST_FAILURES_IN_A_ROW:
                return
    finally:
        pool.shutdown(cancel_futures=True)


def _checked(api: Client, accept: bool, correction: dict[str, Any]) -> dict[str, Any]:
    path = f"{_PATH}/{correction['id']}/check"
    try:
        item: dict[str, Any] = api.post(path)
        if accept and item["outcome"] == "regressed":
            api.request("DELETE", path)
            return item | {"outcome": "accepted"}
        return item
    except ApiError as error:
        outcome = "skipped" if error.code == "not_in_service" else "failed"
        return _result(correction, outcome) | {"error": {"code": error.code, "message": error.message}}


def _result(correction: dict[str, Any], outcome: str) -> dict[str, Any]:
    return {"id": correction["id"], "question": correction["original_question"], "outcome": outcome}


def _described(item: dict[str, Any]) -> Iterator[str]:
    yield f"{item['outcome']} {item['id'][:SHORT_ID]} {_one_line(item['question'])}"
    if "error" in item:
        yield f"  {item['error']['message']}"
    elif item["outcome"] not in ("learned", "right"):
        yield f"  expected: {_one_line(item['correct_answer'])}"
        yield f"  answered: {_one_line(item['answer'])}"
        if passed := item["last_pass"]:
            yield f"  last right: {passed['passed_at'][:10]}, with {passed['model']}"


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 200 else f"{line[:199]}…"
