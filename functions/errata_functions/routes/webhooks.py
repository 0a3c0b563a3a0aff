"""Webhooks."""

from typing import get_args

from pydantic import Field

from errata import limits, webhooks
from errata.records.webhooks import EventType, Webhook
from errata.storage.outbox import webhooks_of
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Moment, Ok, Page, Reply
from errata_functions.http.routes import Routes

routes = Routes()


class NewWebhookBody(Body):
    url: str = Field(max_length=limits.URL_CHARS)
    events: list[EventType] = Field(list(get_args(EventType)), min_length=1, max_length=10)


class AttemptView(Reply):
    at: Moment
    error: str | None = Field(description="Null if the receiver took it.")


class WebhookView(Reply):
    id: str
    space: str
    url: str
    events: list[EventType]
    created_at: Moment
    waiting: int = Field(0, description="Events that the receiver has yet to take.")
    latest_attempt: AttemptView | None = None


class NewWebhook(WebhookView):
    secret: str = Field(description="Signs every delivery. Shown this once.")


@routes.post("/api/webhooks", "admin")
def create_webhook(call: Call, body: NewWebhookBody) -> NewWebhook:
    """Have this space's events posted to a URL."""
    return NewWebhook.model_validate(
        webhooks.create(call.space, call.ports.webhook_sender, body.url.strip(), body.events)
    )


@routes.get("/api/webhooks", "admin")
def list_webhooks(call: Call) -> Page[WebhookView]:
    """List this space's webhooks, and how their deliveries go."""
    found = sorted(webhooks_of(call.ports.store, call.space_name), key=lambda webhook: -webhook.created_at)
    return call.page([_view(call, webhook) for webhook in found], None)


@routes.delete("/api/webhooks/{id}", "admin")
def delete_webhook(call: Call, id: str) -> Ok:
    """Delete a webhook. What waits for it is not sent."""
    webhooks.delete(call.space, id)
    return Ok()


@routes.post("/api/webhooks/{id}/ping", "admin")
def ping_webhook(call: Call, id: str) -> AttemptView:
    """Send a webhook a "ping" event now, and say how that went."""
    return AttemptView.model_validate(webhooks.ping(call.space, call.ports.webhook_sender, id))


def _view(call: Call, webhook: Webhook) -> WebhookView:
    store = call.ports.store
    state = {
        "waiting": webhooks.waiting(store, webhook.id),
        "latest_attempt": webhooks.latest_attempt(store, webhook.id),
    }
    return WebhookView.model_validate(dict(webhook) | state)
