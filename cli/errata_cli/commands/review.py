"""`errata review`."""

from typing import Any

import click

from errata_cli.session import Session, command_group, with_session

review = command_group("review", "Work through what waits for review.")
_PATH = "/api/review"


@review.command("list")
@click.option("--kind", type=click.Choice(["correction", "variant", "counter_example", "memo", "disputed", "stale"]))
@with_session
def list_items(session: Session, kind: str | None) -> None:
    """List the review queue, newest first."""
    items = map(_summarised, session.api.items(_PATH, kind=kind))
    session.show_list(items, "id", "kind", "supporters", "question", "proposal")


@review.command()
@click.argument("ids", nargs=-1, required=True)
@with_session
def approve(session: Session, ids: tuple[str, ...]) -> None:
    """Put or keep an item's content in service."""
    if len(ids) > 1:
        session.change_all(_PATH, ids, action="approve")
    else:
        session.show(session.api.post(f"{_PATH}/{session.full_id(_PATH, ids[0])}/approve"), "Approved.")


@review.command()
@click.argument("ids", nargs=-1, required=True)
@with_session
def reject(session: Session, ids: tuple[str, ...]) -> None:
    """Drop a proposal, or withdraw a disputed or stale correction."""
    if len(ids) > 1:
        session.change_all(_PATH, ids, action="reject")
    else:
        session.show(session.api.post(f"{_PATH}/{session.full_id(_PATH, ids[0])}/reject"), "Rejected.")


@review.command("down-voted")
@with_session
def down_voted(session: Session) -> None:
    """List the most down-voted answers that have no correction yet."""
    session.show_list(session.api.items(f"{_PATH}/down-voted"), "down_votes", "question", "answer")


def _summarised(item: dict[str, Any]) -> dict[str, Any]:
    if memo := item["memo"]:
        return item | {"question": memo["prompt"], "proposal": memo["content"]}
    question = item["correction"]["original_question"] if item["correction"] else None
    return item | {
        "question": question,
        "proposal": item["content"]["correct_answer"] if item["content"] else item["text"],
    }
