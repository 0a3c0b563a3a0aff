"""`errata memos`."""

from typing import TextIO

import click

from errata_cli.session import Session, command_group, with_session

memos = command_group("memos", "Inspect, edit and delete memos.")
_PATH = "/api/memos"
_SHOWN_IN_CONTENT = ("reasoning", "sql", "chart", "python", "text")


@memos.command("list")
@click.option("--status", type=click.Choice(["pending", "processing", "completed", "failed", "cancelled"]))
@click.option("--tag", help="Only those with this tag.")
@click.option("--search", "-q", help="Words that must all occur.")
@click.option("--limit", type=click.IntRange(1), help="At most this many.")
@with_session
def list_memos(session: Session, status: str | None, tag: str | None, search: str | None, limit: int | None) -> None:
    """List memos, newest first."""
    found = session.api.items(_PATH, limit, status=status, tag=tag, q=search)
    session.show_list(found, "id", "status", "shared", "up_votes", "times_recalled", "tags", "prompt")


@memos.command()
@click.argument("id")
@with_session
def show(session: Session, id: str) -> None:
    """Show one memo."""
    memo = session.api.get(_path(session, id))
    session.show_record(memo if session.as_json else memo | dict.fromkeys(_SHOWN_IN_CONTENT))


@memos.command()
@click.argument("id")
@click.option("--prompt", help="The task that the memo is an example of.")
@click.option("--content", help="The new content.")
@click.option("--content-file", type=click.File(encoding="utf-8-sig"), help="Read it from a file; - is standard input.")
@with_session
def edit(session: Session, id: str, prompt: str | None, content: str | None, content_file: TextIO | None) -> None:
    """Change a memo's prompt or content."""
    if content_file and content is not None:
        raise click.UsageError("Give --content or --content-file, not both.")
    if content_file:
        try:
            content = content_file.read()
        except UnicodeDecodeError:
            raise click.ClickException(f"{content_file.name} is not UTF-8.") from None
    if prompt is None and content is None:
        raise click.UsageError("Give --prompt, --content or --content-file.")
    session.show(session.api.request("PATCH", _path(session, id), {"prompt": prompt, "content": content}), "Saved.")


@memos.command()
@click.argument("id")
@click.argument("tags", nargs=-1, required=True)
@click.option("--remove", is_flag=True, help="Take these tags off instead.")
@with_session
def tag(session: Session, id: str, tags: tuple[str, ...], remove: bool) -> None:
    """Add tags to a memo."""
    _change_list(session, id, "tags", tags, remove)


@memos.command()
@click.argument("id")
@click.argument("phrases", nargs=-1, required=True)
@click.option("--remove", is_flag=True, help="Take these phrases off instead.")
@with_session
def phrase(session: Session, id: str, phrases: tuple[str, ...], remove: bool) -> None:
    """Add search phrases to a memo: queries that should find it."""
    _change_list(session, id, "phrases", phrases, remove)


@memos.command()
@click.argument("id")
@click.option("--every-scope", is_flag=True, help="Also free it from the scope of its answer.")
@click.option("--with-prompt", is_flag=True, help="Also show others the question that it answered.")
@with_session
def share(session: Session, id: str, every_scope: bool, with_prompt: bool) -> None:
    """Let every asker recall a memo."""
    changes = {"shared": True, "every_scope": every_scope, "prompt_public": with_prompt or None}
    session.show(session.api.request("PATCH", _path(session, id), changes), "Shared.")


@memos.command()
@click.argument("id")
@with_session
def retry(session: Session, id: str) -> None:
    """Queue a memo again that failed, or whose search phrases did."""
    session.show(session.api.post(f"{_path(session, id)}/retry"), "Queued.")


@memos.command()
@click.argument("id")
@with_session
def delete(session: Session, id: str) -> None:
    """Delete a memo."""
    session.show(session.api.request("DELETE", _path(session, id)), "Deleted.")


@memos.command()
@click.argument("query")
@click.option("--top-k", type=click.IntRange(1, 10), help="At most this many.")
@with_session
def recall(session: Session, query: str, top_k: int | None) -> None:
    """Find the memos that a model would be shown for a query."""
    found = session.api.post(f"{_PATH}/recall", {"query": query, "top_k": top_k})
    if found["degraded"]:
        click.echo(f"Degraded: {', '.join(found['degraded'])}.", err=True)
    session.show_list(found["items"], "id", "score", "prompt", "content")


def _change_list(session: Session, id: str, field: str, values: tuple[str, ...], remove: bool) -> None:
    path = _path(session, id)
    others = [each for each in session.api.get(path)[field] if each not in values]
    memo = session.api.request("PATCH", path, {field: others if remove else [*others, *values]})
    session.show(memo, f"{field.capitalize()}: {', '.join(memo[field]) or 'none'}.")


def _path(session: Session, id: str) -> str:
    return f"{_PATH}/{session.full_id(_PATH, id)}"
