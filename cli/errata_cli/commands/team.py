"""`errata people`, `keys`, `audit`, `webhooks` and `erase`."""

import time
from pathlib import Path
from typing import get_args

import click

from errata.records.webhooks import EventType
from errata.settings import ROLES
from errata_cli.commands.files import download, written_whole
from errata_cli.session import Session, command_group, context_option, with_session

people = command_group("people", "Give people personal tokens, and end them.")
webhooks = command_group("webhooks", "Have a space's events posted to other systems.")
_PEOPLE, _WEBHOOKS = "/api/people", "/api/webhooks"
keys = command_group("keys", "Make and revoke app keys.")
_PATH = "/api/keys"


@people.command("list")
@with_session
def list_people(session: Session) -> None:
    """List those who have a token. Blank spaces mean every space."""
    session.show_list(session.api.items(_PEOPLE), "id", "name", "role", "spaces", "created_at", "expires_at")


@people.command("add")
@click.argument("name")
@click.option("--role", type=click.Choice(ROLES), required=True)
@click.option("--spaces", help="Their spaces, separated by commas, or * for all.")
@with_session
def add_person(session: Session, name: str, role: str, spaces: str | None) -> None:
    """Make a personal token. Without --spaces it is for --space; an admin's is then for all of your spaces."""
    limited = {} if spaces is None else {"spaces": [space.strip() for space in spaces.split(",")]}
    made = session.api.post(_PEOPLE, {"name": name, "role": role, **limited})
    where = ", ".join(made["spaces"] or ["every space"])
    session.show(made, f"Token for {made['name']}, {role} in {where}, shown this once:\n{made['token']}")


@people.command("remove")
@click.argument("id")
@with_session
def remove_person(session: Session, id: str) -> None:
    """End a personal token."""
    session.show(session.api.request("DELETE", f"{_PEOPLE}/{session.full_id(_PEOPLE, id)}"), "Removed.")


@click.command()
@click.option("--actor", help="A name, or a key's or token's id.")
@click.option("--thing", help="A kind of thing, such as correction, or one thing's whole id.")
@click.option("--action", help="Such as deleted.")
@click.option("--since", help="A date or time in ISO 8601; UTC unless it names an offset.")
@click.option("--until", help="Likewise; a bare date includes that day.")
@click.option("--limit", type=click.IntRange(min=1), default=50, show_default=True, help="The most to list.")
@click.option("--export", type=click.Path(dir_okay=False, path_type=Path), help="Write all to a .csv or .jsonl file.")
@with_session
def audit(session: Session, limit: int, export: Path | None, **filters: str | None) -> None:
    """List who changed what and when, newest first: in all your spaces, or with --space in one."""
    if not export:
        lines = session.api.items("/api/audit", limit, **filters)
        session.show_list(lines, "at", "space", "actor", "action", "thing", "name", "fields", "thing_id")
        return
    if (format := export.suffix.lower()[1:]) not in ("csv", "jsonl"):
        raise click.BadParameter("must end in .csv or .jsonl.", param_hint="--export")
    with written_whole(export) as file:
        file.writelines(data for data, _ in download(session, "/api/audit/export", format=format, **filters))
    session.show({"ok": True, "file": str(export)}, f"Written to {click.format_filename(export)}.")


@webhooks.command("list")
@with_session
def list_webhooks(session: Session) -> None:
    """List the webhooks, and how their deliveries go."""
    found = (each | {"error": (each["latest_attempt"] or {}).get("error")} for each in session.api.items(_WEBHOOKS))
    session.show_list(found, "id", "url", "events", "waiting", "error")


@webhooks.command("add")
@click.argument("url")
@click.option("--event", "events", type=click.Choice(get_args(EventType)), multiple=True, help="By default, all.")
@with_session
def add_webhook(session: Session, url: str, events: tuple[str, ...]) -> None:
    """Post events to URL."""
    made = session.api.post(_WEBHOOKS, {"url": url, "events": list(events or get_args(EventType))})
    session.show(made, f"The secret that signs its deliveries, shown this once:\n{made['secret']}")


@webhooks.command("ping")
@click.argument("id")
@with_session
def ping_webhook(session: Session, id: str) -> None:
    """Send a test event now. Exits with 1 if the receiver does not take it."""
    attempt = session.api.post(f"{_WEBHOOKS}/{session.full_id(_WEBHOOKS, id)}/ping")
    session.show(attempt, attempt["error"] or "The receiver took it.")
    if attempt["error"]:
        raise SystemExit(1)


@webhooks.command("delete")
@click.argument("id")
@with_session
def delete_webhook(session: Session, id: str) -> None:
    """Delete a webhook."""
    session.show(session.api.request("DELETE", f"{_WEBHOOKS}/{session.full_id(_WEBHOOKS, id)}"), "Deleted.")


@click.command()
@click.argument("user")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@with_session
def erase(session: Session, user: str, yes: bool) -> None:
    """Erase all that USER, as an app of this space names them, said or was told. It cannot be undone."""
    if not yes:
        click.confirm(f"Erase {user} for good?", abort=True, err=True)
    done = session.api.post("/api/erasures", {"user": user})
    while not done["finished"]:
        time.sleep(2)
        done = session.api.get(f"/api/erasures/{done['id']}")
    lines = [f"Records deleted: {done['removed']}. Kept without the name: {done['anonymised']}."]
    if not done["removed"] + done["anonymised"]:
        lines.append("Nothing was stored under that name in this space; check its spelling and --space.")
    if done["to_reword"]:
        lines += ["These have no question but this user's message. Give each a public one, and erase again:"]
        lines += [f"  errata corrections edit {id} --public-question TEXT" for id in done["to_reword"]]
    session.show(done, "\n".join(lines))


@keys.command("list")
@with_session
def list_keys(session: Session) -> None:
    """List the keys of every space, or with --space of one."""
    session.show_list(session.api.items(_PATH), "id", "space", "name", "shared", "corrections", "created_at")


@keys.command()
@click.argument("name")
@click.option("--shared", is_flag=True, help="The app's answers hold nothing personal, and may be served to others.")
@click.option(
    "--corrections",
    type=click.Choice(["auto", "serve", "guide", "off"]),
    default="auto",
    help="Whether the app is served corrections word for word, or its model is guided by them.",
)
@context_option
@with_session
def create(session: Session, name: str, shared: bool, corrections: str, context: dict[str, str] | None) -> None:
    """Make a key for an app, bound to --space."""
    made = session.api.post(
        _PATH, {"name": name, "shared": shared, "corrections": corrections, "context": context or {}}
    )
    session.show(made, f"Key for {made['name']} in space {made['space']}, shown this once:\n{made['key']}")


@keys.command()
@click.argument("id")
@with_session
def revoke(session: Session, id: str) -> None:
    """Revoke a key."""
    session.show(session.api.request("DELETE", f"{_PATH}/{session.full_id(_PATH, id)}"), "Revoked.")
