"""The team's people and their sign-in, apps' keys, and erasing an end user."""

from typing import Annotated, Literal
from urllib.parse import unquote

from aws_lambda_powertools.event_handler.openapi.params import Path
from pydantic import Field

from errata import limits
from errata.access import credentials
from errata.ports import Space
from errata.records.callers import CorrectionsMode, Person
from errata.records.erasures import Erasure
from errata.settings import Role
from errata.storage.counts import spaces_in_use
from errata.workflows import erasure, sign_in
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Context, Moment, Name, Ok, Page, PageQuery, Reply, SpaceName
from errata_functions.http.routes import Routes

routes = Routes()
_Spaces = Annotated[list[str] | None, Field(description="Null for every space.")]


class NewPersonBody(Body):
    name: Name
    role: Role
    spaces: Annotated[list[SpaceName | Literal["*"]], Field(min_length=1, max_length=limits.SPACES)] | None = Field(
        None, description='["*"] or null for every space. Left out: this space, or for an admin all of yours.'
    )

    def granted(self, call: Call) -> list[str] | None:
        if "spaces" in self.model_fields_set:
            return None if self.spaces is None or "*" in self.spaces else self.spaces
        spaces = call.listed_spaces if self.role == "admin" else [call.space_name]
        return None if spaces is None else list(spaces)


class Me(Reply):
    name: str
    role: Role
    spaces: _Spaces


class PersonView(Me):
    id: str
    created_at: Moment
    expires_at: Moment | None = Field(description="Set for a token that the company's sign-in gave.")


class NewPerson(PersonView):
    token: str = Field(description="Shown this once; only its hash is stored.")

    @classmethod
    def of(cls, person: Person, token: str) -> "NewPerson":
        return cls.model_validate(dict(person) | {"token": token})


class Spaces(Reply):
    items: list[str]


class SignInOptions(Reply):
    company: bool = Field(description="Whether the company's sign-in is set up.")


class StartBody(Body):
    redirect_uri: str = Field(max_length=limits.URL_CHARS, description="One that the provider has registered.")


class Started(Reply):
    url: str = Field(description="Send the browser here.")
    ticket: str = Field(description="Keep it until the browser is back.")


class FinishBody(Body):
    ticket: str = Field(max_length=20_000)
    code: str = Field(max_length=8_000)
    state: Name


@routes.post("/api/people", "admin")
def add_person(call: Call, body: NewPersonBody) -> NewPerson:
    """Make a personal token for a viewer, a reviewer or an admin."""
    spaces = body.granted(call)
    credentials.check_may_grant(call.caller, spaces)
    return NewPerson.of(*credentials.add_person(call.space, body.name.strip(), body.role, spaces))


@routes.get("/api/people", "admin")
def list_people(call: Call, query: PageQuery) -> Page[PersonView]:
    """List those who have a token and no space beyond yours."""
    found = credentials.list_people(call.ports.store, call.caller, call.resume(query), query.limit)
    return call.page([PersonView.model_validate(person) for person in found.items], found.after)


@routes.delete("/api/people/{id}", "admin")
def remove_person(call: Call, id: str) -> Ok:
    """End a personal token. On AWS it stops working within five seconds."""
    credentials.remove_person(call.space, call.ports.recent, call.caller, id)
    return Ok()


@routes.get("/api/me", "viewer")
def me(call: Call) -> Me:
    """Say who the caller is."""
    caller = call.caller
    return Me.model_validate({"name": caller.id.removeprefix("person:"), "role": caller.role, "spaces": caller.spaces})


@routes.get("/api/spaces", "viewer")
def list_spaces(call: Call) -> Spaces:
    """List the caller's spaces."""
    return Spaces(items=list(call.caller.spaces or spaces_in_use(call.ports.counters)))


@routes.get("/api/sign-in", "open")
def sign_in_options(call: Call) -> SignInOptions:
    """Say how people can sign in, besides with a token."""
    return SignInOptions(company=bool(call.ports.settings.oidc_issuer))


@routes.post("/api/sign-in/start", "open")
def start_sign_in(call: Call, body: StartBody) -> Started:
    """Begin signing in through the company's provider."""
    url, ticket = sign_in.start(call.ports, body.redirect_uri)
    return Started(url=url, ticket=ticket)


@routes.post("/api/sign-in/finish", "open")
def finish_sign_in(call: Call, body: FinishBody) -> NewPerson:
    """Exchange the provider's code for a personal token that expires."""
    call.admit_stranger()  # each costs a call to the provider
    return NewPerson.of(*sign_in.finish(call.ports, body.ticket, body.code, body.state))


@routes.post("/api/sign-out", "viewer")
def sign_out(call: Call) -> Ok:
    """End the caller's token, if the company's sign-in gave it."""
    token = call.headers["authorization"].split()[-1]
    person = credentials.find_person(call.ports.store, call.ports.recent, token, call.ports.now())
    if person and person.subject:
        credentials.remove_person(call.space, call.ports.recent, call.caller, person.id)
    return Ok()


class NewKeyBody(Body):
    space: SpaceName | None = None
    name: Name = "unnamed"
    shared: bool = Field(False, description="Its answers hold nothing personal, unless a request says otherwise.")
    corrections: CorrectionsMode = Field("auto", description="The default for its requests.")
    context: Context = {}


class KeyView(Reply):
    id: str
    space: str
    name: str
    shared: bool
    corrections: CorrectionsMode
    context: dict[str, str]
    created_at: Moment


class NewKey(KeyView):
    key: str = Field(description="Shown this once; only its hash is stored.")


@routes.post("/api/keys", "admin")
def create_key(call: Call, body: NewKeyBody) -> NewKey:
    """Make a key for an app, bound to one space."""
    space = Space(body.space or call.space_name, call.ports, call.caller.actor)
    call.caller.check_space(space.name)
    defaults = body.model_dump(include={"shared", "corrections", "context"})
    record, secret = credentials.create_key(space, body.name, **defaults)
    return NewKey.model_validate(dict(record) | {"key": secret})


@routes.get("/api/keys", "admin")
def list_keys(call: Call, query: PageQuery) -> Page[KeyView]:
    """List the keys of all your spaces, or with ?space= of one."""
    found = credentials.list_keys(call.ports.store, call.listed_spaces, call.resume(query), query.limit)
    return call.page([KeyView.model_validate(key) for key in found.items], found.after)


@routes.delete("/api/keys/{id}", "admin")
def revoke_key(call: Call, id: str) -> Ok:
    """Revoke a key. On AWS it stops working within five seconds."""
    credentials.revoke_key(call.space, call.ports.recent, call.caller, id)
    return Ok()


class EraseBody(Body):
    user: Name


class Erased(Ok):
    id: str
    finished: bool = Field(description="If false, the queue finishes it; GET /api/erasures/{id} says when.")
    removed: int = Field(description="Records deleted.")
    anonymised: int = Field(description="Records that stay, without the name and the private words.")
    to_reword: list[str] = Field(description="Corrections that had no question but this user's message.")

    @classmethod
    def of(cls, state: Erasure) -> "Erased":
        return cls.model_validate(dict(state) | {"finished": bool(state.finished_at)})


@routes.delete("/api/users/{user}", "admin")
def erase_user(call: Call, user: Annotated[str, Path(max_length=12 * limits.NAME_CHARS)]) -> Erased:
    """Erase all that an end user of this space said or was told."""
    return Erased.of(erasure.erase(call.space, unquote(user)))


@routes.post("/api/erasures", "admin")
def start_erasure(call: Call, body: EraseBody) -> Erased:
    """Erase an end user, named in the body: there any character will do, and no proxy logs it."""
    return Erased.of(erasure.erase(call.space, body.user))


@routes.get("/api/erasures/{id}", "admin")
def get_erasure(call: Call, id: str) -> Erased:
    """Say how far an erasure has come."""
    return Erased.of(erasure.progress(call.space, id))
