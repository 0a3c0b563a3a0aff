"""The gateway as an ASGI application. Each request runs on a thread of its own, so a slow one blocks no other."""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from errata import limits
from errata_cli.server.gateway import Gateway, HttpReply

Event = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
# Threads start only when all others are busy, and most of these would be waiting for a model.
_THREADS = 512
_BYTES_DRAINED = 64 * limits.REQUEST_BYTES
_STOPPING = HttpReply(
    503,
    [("Content-Type", "application/json"), ("Retry-After", "1")],
    b'{"error": {"code": "unavailable", "message": "Errata is stopping; try again."}}',
)


class Application:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._threads = ThreadPoolExecutor(_THREADS, "errata-request")

    async def __call__(self, scope: Event, receive: Receive, send: Callable[[Event], Awaitable[None]]) -> None:
        body = await _read_body(receive)
        if body is None:
            return
        headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in scope["headers"]]
        headers = [pair for pair in headers if pair[0] != "x-forwarded-proto"] + [
            ("x-forwarded-proto", scope["scheme"])
        ]
        method = "GET" if scope["method"] == "HEAD" else scope["method"]
        address = scope["client"][0] if scope.get("client") else ""
        request = (method, scope["path"], scope["query_string"].decode("latin-1"), headers, body, address)
        try:
            reply = await asyncio.get_running_loop().run_in_executor(self._threads, self._gateway.handle, *request)
        except asyncio.CancelledError:
            reply = _STOPPING
        raw_headers = [(name.encode(), value.encode()) for name, value in reply.headers]
        if reply.status != 204:
            raw_headers.append((b"content-length", b"%d" % len(reply.body)))
        await send({"type": "http.response.start", "status": reply.status, "headers": raw_headers})
        await send({"type": "http.response.body", "body": reply.body})

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


async def _read_body(receive: Receive) -> bytes | None:
    """None if the client left. Only enough of an oversized body is kept for the handler to refuse it.

    The rest is read and dropped, within reason, because a client that is still sending would not see the refusal.
    """
    kept, received = bytearray(), 0
    while True:
        event = await receive()
        if event["type"] == "http.disconnect":
            return None
        chunk = event.get("body", b"")
        received += len(chunk)
        kept += chunk[: limits.REQUEST_BYTES + 1 - len(kept)]
        if not event.get("more_body") or received > _BYTES_DRAINED:
            return bytes(kept)
