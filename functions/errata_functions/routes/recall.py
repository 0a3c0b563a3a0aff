"""Memos for apps that run their own loop."""

from pydantic import Field

from errata.memos import search
from errata.memos.content import example_of
from errata.records.answers import Ask
from errata.records.memos import RecalledMemo
from errata.telemetry import degradable, reporting
from errata.workflows.exchange import reach_of
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Context, Name, Page, Question
from errata_functions.http.routes import Routes

routes = Routes()


class RecallBody(Body):
    query: Question
    top_k: int | None = Field(None, ge=1, le=10, description="By default, ERRATA_MEMO_TOP_K.")
    scope: Name | None = Field(None, description="As given to /api/answers.")
    context: Context = {}
    user: Name | None = Field(None, description="The end user, whose private memos then count too.")


class Example(RecalledMemo):
    message: str = Field(description="The block to show to a model: the content, with the prompt that it answered.")


class Recalled(Page[Example]):
    degraded: list[str]


@routes.post("/api/memos/recall", "app")
def recall_memos(call: Call, body: RecallBody) -> Recalled:
    """Find the best memos for a query, and count them as recalled. With memos turned off, there are none."""
    caller, found = call.caller.on_behalf_of(body.user), []
    context = dict(caller.context) | body.context
    reach = reach_of(call.ports.settings, Ask([], caller.id, caller.person, context=context, scope=body.scope))
    with reporting() as report:
        if call.ports.settings.memos_enabled:
            with degradable("search"):
                found = search.find(
                    call.space, call.ports, reach, body.query, body.top_k or call.ports.settings.memo_top_k
                )
        search.count_recalls(call.space, found)
    items = [Example(**dict(each.shown()), message=example_of(each.memo)) for each in found]
    return Recalled(items=items, degraded=report.degraded)
