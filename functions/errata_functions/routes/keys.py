"""App keys."""

from pydantic import Field

from errata.access import keys
from errata.ports import Space
from errata.records.callers import CorrectionsMode
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Context, Moment, Name, Ok, Page, PageQuery, Reply, SpaceName
from errata_functions.http.routes import Routes

routes = Routes()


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
    record, secret = keys.create_key(space, body.name, **defaults)
    return NewKey.model_validate(dict(record) | {"key": secret})


@routes.get("/api/keys", "admin")
def list_keys(call: Call, query: PageQuery) -> Page[KeyView]:
    """List the keys of all your spaces, or with ?space= of one."""
    found = keys.list_keys(call.ports.store, call.listed_spaces, call.resume(query), query.limit)
    return call.page([KeyView.model_validate(key) for key in found.items], found.after)


@routes.delete("/api/keys/{id}", "admin")
def revoke_key(call: Call, id: str) -> Ok:
    """Revoke a key. On AWS it stops working within five seconds."""
    keys.revoke_key(call.space, call.ports.recent, call.caller, id)
    return Ok()
