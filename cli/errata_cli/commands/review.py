"""`errata review`, `gaps` and `contradictions`."""

from typing import Any

import click

from errata_cli.session import SHORT_ID, Session, command_group, terms, with_session

review = command_group("review", "Work through what waits for review.")
_PATH = "/api/review"
gaps = command_group("gaps", "Find the questions that most need a correction.")
contradictions = command_group("contradictions", "Find corrections that answer one question differently.")
_LOOKED_THROUGH = 200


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


@gaps.command("list")
@click.option("--limit", type=click.IntRange(1, 200), default=20, show_default=True)
@with_session
def list_gaps(session: Session, limit: int) -> None:
    """List groups of like questions with no correction, the most pressing first."""
    found = session.api.get("/api/gaps", limit=limit)["items"]
    rows = [
        gap | {"id": gap["wordings"][0]["id"], "questions": [it["question"] for it in gap["wordings"]]} for gap in found
    ]
    session.show_list(rows, "id", "asked", "down_votes", "questions")


@gaps.command("correct")
@click.argument("id")
@click.argument("answer")
@click.option("--public-question", help="A wording that all askers may see. The group's own stay private.")
@terms
@with_session
def correct_gap(session: Session, id: str, answer: str, **fields: Any) -> None:
    """Give a group its ANSWER: one correction, with the group's questions as variants."""
    made = session.api.post(
        "/api/gaps/correct", fields | {"wording_ids": _group(session, id), "correct_answer": answer}
    )
    session.show(made, f"Correction {made['id'][:SHORT_ID]} is {made['status']}.")


@gaps.command("dismiss")
@click.argument("id")
@with_session
def dismiss_gap(session: Session, id: str) -> None:
    """Take a group off the list, until it is asked again."""
    session.show(session.api.post("/api/gaps/dismiss", {"wording_ids": _group(session, id)}), "Dismissed.")


@contradictions.command("list")
@with_session
def list_contradictions(session: Session) -> None:
    """List the pairs, newest first. `errata corrections merge` makes one of two."""
    pairs = list(session.api.items("/api/contradictions"))
    sides = "{id:.12}  {original_question}\n      {correct_answer:.200}".format_map
    lines = [f"{pair['id'][:SHORT_ID]}\n  {sides(pair['first'])}\n  {sides(pair['second'])}" for pair in pairs]
    session.show({"items": pairs, "next_cursor": None}, "\n".join(lines) or "None.")


@contradictions.command("dismiss")
@click.argument("id")
@with_session
def dismiss_contradiction(session: Session, id: str) -> None:
    """Say that a pair asks two different things."""
    path = f"/api/contradictions/{session.full_id('/api/contradictions', id)}"
    session.show(session.api.request("DELETE", path), "Dismissed.")


def _group(session: Session, id: str) -> list[str]:
    groups = (
        [it["id"] for it in gap["wordings"]] for gap in session.api.get("/api/gaps", limit=_LOOKED_THROUGH)["items"]
    )
    named = [ids for ids in groups if any(each.startswith(id) for each in ids)]
    if len(named) != 1:
        raise click.ClickException(f"{len(named) or 'No'} gaps have an id that starts with {id!r}.")
    return named[0]
