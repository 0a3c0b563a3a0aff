"""The people of the team: who they are, and how they sign in."""

from typing import Annotated, Literal

from pydantic import Field

from errata import limits
from errata.access import people
from errata.records.people import Person
from errata.settings import Role
from errata.storage.counts import spaces_in_use
from errata.workflows import sign_in
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Moment, Name, Ok, Page, PageQuery, Reply, SpaceName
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
    people.check_may_grant(call.caller, spaces)
    return NewPerson.of(*people.add_person(call.space, body.name.strip(), body.role, spaces))


@routes.get("/api/people", "admin")
def list_people(call: Call, query: PageQuery) -> Page[PersonView]:
    """List those who have a token and no space beyond yours."""
    found = people.list_people(call.ports.store, call.caller, call.resume(query), query.limit)
    return call.page([PersonView.model_validate(person) for person in found.items], found.after)


@routes.delete("/api/people/{id}", "admin")
def remove_person(call: Call, id: str) -> Ok:
    """End a personal token. On AWS it stops working within five seconds."""
    people.remove_person(call.space, call.ports.recent, call.caller, id)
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
    person = people.find_person(call.ports.store, call.ports.recent, token, call.ports.now())
    if person and person.subject:
        people.remove_person(call.space, call.ports.recent, call.caller, person.id)
    return Ok()
