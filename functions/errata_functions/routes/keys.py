"""App keys."""

from pydantic import Field

from errata.access import keys
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Moment, Name, Ok, Page, PageQuery, Reply, SpaceName
from errata_functions.http.routes import Routes

routes = Routes()


class NewKeyBody(Body):
    space: SpaceName | None = None
    name: Name = "unnamed"
    shared: bool = Field(False, description="Its answers hold nothing personal, unless a request says otherwise.")


class KeyView(Reply):
    id: str
    space: str
    name: str
    shared: bool
    created_at: Moment


class NewKey(KeyView):
    key: str = Field(description="Shown this once; only its hash is stored.")


@routes.post("/api/keys", "admin")
def create_key(call: Call, body: NewKeyBody) -> NewKey:
    """Make a key for an app, bound to one space."""
    record, secret = keys.create_key(call.ports, body.space or call.space_name, body.name, shared=body.shared)
    return NewKey.model_validate(dict(record) | {"key": secret})


@routes.get("/api/keys", "admin")
def list_keys(call: Call, query: PageQuery) -> Page[KeyView]:
    """List the keys of every space, or with ?space= of one."""
    space = call.space_name if "space" in call.event.query_string_parameters else None
    found = keys.list_keys(call.ports, space, call.resume(query), query.limit)
    return call.page([KeyView.model_validate(key) for key in found.items], found.after)


@routes.delete("/api/keys/{id}", "admin")
def revoke_key(call: Call, id: str) -> Ok:
    """Revoke a key. On AWS it stops working within five seconds."""
    keys.revoke_key(call.ports, id)
    return Ok()
