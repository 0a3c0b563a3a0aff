"""`errata corrections`."""

import click

from errata_cli.session import Session, command_group, terms, with_session

corrections = command_group("corrections", "List and edit corrections.")
_PATH = "/api/corrections"


def _path(session: Session, id: str) -> str:
    return f"{_PATH}/{session.full_id(_PATH, id)}"


@corrections.command("list")
@click.option(
    "--status",
    type=click.Choice(["live", "pending", "rejected", "flagged", "disputed", "stale", "scheduled", "ending", "ended"]),
)
@click.option("--tag")
@click.option("--search", "-q", help="Words that must all occur.")
@click.option("--limit", type=click.IntRange(1), help="At most this many.")
@with_session
def list_corrections(
    session: Session, status: str | None, tag: str | None, search: str | None, limit: int | None
) -> None:
    """List corrections, most recently changed first."""
    found = session.api.items(_PATH, limit, status=status, tag=tag, q=search)
    session.show_list(found, "id", "status", "times_reused", "original_question", "correct_answer")


@corrections.command()
@click.argument("id")
@with_session
def show(session: Session, id: str) -> None:
    """Show one correction."""
    session.show_record(session.api.get(_path(session, id)))


@corrections.command()
@click.argument("id")
@click.option("--answer", help="The new answer.")
@click.option("--variant", "variants", multiple=True, help="Replaces all variants; repeatable.")
@click.option("--tag", "tags", multiple=True, help="Replaces all tags; repeatable.")
@click.option("--source", help="Where the right answer comes from.")
@click.option("--public-question", help="A wording that all askers may see, for one made from an asker's message.")
@terms
@click.option("--renew", is_flag=True, help="Start its time to live again.")
@with_session
def edit(
    session: Session,
    id: str,
    answer: str | None,
    variants: tuple[str, ...],
    tags: tuple[str, ...],
    source: str | None,
    public_question: str | None,
    renew: bool,
    context: dict[str, str] | None,
    valid_from: str | None,
    valid_until: str | None,
) -> None:
    """Change a correction. An empty --variant, --tag, --context or date clears it."""
    lists = {"question_variants": variants, "tags": tags}
    texts = {"correct_answer": answer, "correct_answer_source": source, "public_question": public_question}
    others = {"context": context, "valid_from": valid_from, "valid_until": valid_until}
    body = {name: [value for value in values if value] for name, values in lists.items() if values}
    changes = body | {name: value for name, value in (texts | others).items() if value is not None}
    if not (changes or renew):
        raise click.UsageError("Give at least one option to change.")
    session.show_record(session.api.request("PATCH", _path(session, id), changes | {"renew": renew}))


@corrections.command()
@click.argument("ids", nargs=-1, required=True)
@with_session
def delete(session: Session, ids: tuple[str, ...]) -> None:
    """Delete corrections with their history."""
    if len(ids) > 1:
        session.change_all(_PATH, ids, action="delete")
    else:
        session.show(session.api.request("DELETE", _path(session, ids[0])), "Deleted.")


@corrections.command()
@click.argument("id")
@with_session
def history(session: Session, id: str) -> None:
    """List a correction's versions."""
    versions = session.api.items(f"{_path(session, id)}/history")
    session.show_list(versions, "version", "corrected_at", "corrected_by", "correct_answer")


@corrections.command()
@click.argument("id")
@click.argument("version", type=int, required=False)
@with_session
def revert(session: Session, id: str, version: int | None) -> None:
    """Put an earlier VERSION, by default the previous one, back in service."""
    session.show_record(session.api.post(f"{_path(session, id)}/revert", {"version": version}))


@corrections.command()
@click.argument("ids", nargs=-1, required=True)
@with_session
def approve(session: Session, ids: tuple[str, ...]) -> None:
    """Approve what waits for review on corrections."""
    if len(ids) > 1:
        session.change_all(_PATH, ids, action="approve")
    else:
        session.show_record(session.api.post(f"{_path(session, ids[0])}/approve"))


@corrections.command()
@click.argument("ids", nargs=-1, required=True)
@with_session
def reject(session: Session, ids: tuple[str, ...]) -> None:
    """Reject what waits for review on corrections."""
    if len(ids) > 1:
        session.change_all(_PATH, ids, action="reject")
    else:
        session.show_record(session.api.post(f"{_path(session, ids[0])}/reject"))


@corrections.command("tag")
@click.argument("ids", nargs=-1, required=True)
@click.option("--tag", "tags", multiple=True, required=True, help="Repeatable.")
@click.option("--remove", is_flag=True, help="Take the tags off.")
@with_session
def retag(session: Session, ids: tuple[str, ...], tags: tuple[str, ...], remove: bool) -> None:
    """Add tags to corrections, or take them off."""
    session.change_all(_PATH, ids, action="untag" if remove else "tag", tags=tags)


@corrections.command()
@click.argument("id")
@with_session
def siblings(session: Session, id: str) -> None:
    """List all answers to a correction's question, by context and date."""
    found = session.api.items(f"{_path(session, id)}/siblings")
    session.show_list(found, "id", "context", "valid_from", "valid_until", "correct_answer")


@corrections.command()
@click.argument("id")
@with_session
def hits(session: Session, id: str) -> None:
    """List the wordings that a correction was served for, or guided."""
    found = session.api.items(f"{_path(session, id)}/hits")
    session.show_list(found, "id", "served", "guided", "up_votes", "down_votes", "known_as", "question")


@corrections.command()
@click.argument("id")
@click.argument("wording")
@click.argument("make", type=click.Choice(["variant", "counter_example"]))
@with_session
def learn(session: Session, id: str, wording: str, make: str) -> None:
    """Make a WORDING, by its id under `hits`, a variant or a counter-example."""
    path = f"{_path(session, id)}/hits"
    session.show_record(session.api.post(f"{path}/{session.full_id(path, wording)}", {"make": make}))


@corrections.command()
@click.argument("kept")
@click.argument("other")
@with_session
def merge(session: Session, kept: str, other: str) -> None:
    """Give KEPT the wordings of OTHER, and delete OTHER."""
    session.show_record(session.api.post(f"{_path(session, kept)}/merge", {"other_id": session.full_id(_PATH, other)}))
