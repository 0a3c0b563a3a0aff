"""`errata keys`."""

import click

from errata_cli.session import Session, command_group, context_option, with_session

keys = command_group("keys", "Make and revoke app keys.")
_PATH = "/api/keys"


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
