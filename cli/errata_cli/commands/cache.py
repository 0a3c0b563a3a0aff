"""`errata cache`."""

import click

from errata_cli.session import Session, command_group, with_session

cache = command_group("cache", "Inspect and delete cached answers.")
_PATH = "/cache/entries"


@cache.command("list")
@click.option("--flagged", is_flag=True, help="Only those that votes have withdrawn.")
@click.option("--search", "-q", help="Words that must all occur.")
@click.option("--limit", type=click.IntRange(1), help="At most this many.")
@with_session
def list_entries(session: Session, flagged: bool, search: str | None, limit: int | None) -> None:
    """List cached answers, newest first."""
    found = session.api.items(_PATH, limit, flagged=flagged or None, q=search)
    session.show_list(found, "id", "feedback_score", "flagged", "question", "answer")


@cache.command()
@click.argument("id")
@with_session
def show(session: Session, id: str) -> None:
    """Show one cached answer."""
    session.show_record(session.api.get(f"{_PATH}/{session.full_id(_PATH, id)}"))


@cache.command()
@click.argument("id")
@with_session
def votes(session: Session, id: str) -> None:
    """List the votes on a cached answer."""
    found = session.api.items(f"{_PATH}/{session.full_id(_PATH, id)}/feedback")
    session.show_list(found, "created_at", "voter", "vote", "feedback_score", "comment")


@cache.command()
@click.argument("id")
@with_session
def delete(session: Session, id: str) -> None:
    """Delete a cached answer."""
    session.show(session.api.request("DELETE", f"{_PATH}/{session.full_id(_PATH, id)}"), "Deleted.")


@cache.command()
@click.option("--scope", help="Only the answers of requests with this scope.")
@click.confirmation_option(prompt="Remove these cached answers?")
@with_session
def clear(session: Session, scope: str | None) -> None:
    """Remove the space's cached answers. Their texts may be cached again."""
    steps = [session.api.post("/cache/clear", {"scope": scope})]
    while cursor := steps[-1]["next_cursor"]:
        steps.append(session.api.post("/cache/clear", {"scope": scope, "cursor": cursor}))
    cleared = sum(step["cleared"] for step in steps)
    session.show({"cleared": cleared}, f"Removed {cleared}.")
