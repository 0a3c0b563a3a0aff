"""The API as an ASGI application. Each request runs on a thread of its own, so a slow one blocks no other."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterator, MutableMapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from errata import limits
from errata.telemetry import log
from errata_cli.server.gateway import HttpReply, http_event
from errata_functions.app import Api, BrokenStream, is_stream
from errata_functions.http.parsing import most_bytes
from errata_functions.http.routes import KEEP_ALIVE, KEEP_ALIVE_SECONDS

Event = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]
# Threads start only when all others are busy, and most of these would be waiting for a model.
_THREADS = 4_096
_CHUNKS_AHEAD = 256  # of a client that reads slowly
_BYTES_DRAINED = 64 * limits.REQUEST_BYTES
_STOPPING = HttpReply(
    503,
    [("Content-Type", "application/json"), ("Retry-After", "1")],
    b'{"error": {"code": "unavailable", "message": "Errata is stopping; try again."}}',
)


class Application:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._threads = ThreadPoolExecutor(_THREADS, "errata-request")

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        body = await _read_body(receive, most_bytes(scope["path"]))
        if body is None:
            return
        exchange = _Exchange(send)
        self._threads.submit(exchange.run, self._api, _event(scope, body))
        watching = asyncio.create_task(exchange.watch(receive))
        try:
            finished = await exchange.relay()
        except asyncio.CancelledError:
            finished = False
            if not exchange.started:
                await exchange.send_whole(_STOPPING)
        watching.cancel()
        if not finished:
            self._threads.submit(exchange.left.set_result, None)  # what it sets off may block

    def close(self) -> None:
        self._threads.shutdown(wait=False)


class _Exchange:
    """One reply, on its way from the request's thread to the event loop."""

    def __init__(self, send: Send) -> None:
        self.left: Future[None] = Future()
        self.started = False
        self._send = send
        self._loop = asyncio.get_running_loop()
        # A whole reply; or a stream's head, its chunks and True. False says that there will be no proper end.
        self._parts: asyncio.Queue[HttpReply | bytes | bool] = asyncio.Queue()
        self._room = threading.Semaphore(_CHUNKS_AHEAD)
        self.left.add_done_callback(lambda _: self._room.release())

    def run(self, api: Api, event: dict[str, Any]) -> None:
        last: HttpReply | bool = False
        try:
            with api.open(event, self.left) as reply:
                if is_stream(reply):
                    self._post(HttpReply.head_of(reply))
                    self._post_chunks(reply["body"])
            last = True if is_stream(reply) else HttpReply.of(reply)
        except BrokenStream:
            pass
        except Exception:
            log.exception("unexpected failure")
        self._post(last)

    def _post_chunks(self, chunks: Iterator[bytes]) -> None:
        for chunk in chunks:
            self._room.acquire()
            if self.left.done():
                return
            self._post(chunk)

    def _post(self, part: HttpReply | bytes | bool) -> None:
        self._loop.call_soon_threadsafe(self._parts.put_nowait, part)

    async def watch(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self._parts.put_nowait(False)

    async def relay(self) -> bool:
        """Whether the reply was sent to its end. uvicorn cuts the connection if it was not."""
        reply = await self._parts.get()
        if not isinstance(reply, HttpReply):
            return False
        if reply.body is not None:
            await self.send_whole(reply)
            return True
        await self._start(reply)
        while True:
            parts = await self._waiting_parts()
            chunks = [part for part in parts if isinstance(part, bytes)]
            ends = [part for part in parts if isinstance(part, bool)]
            finished = bool(ends) and all(ends)
            await self._send({"type": "http.response.body", "body": b"".join(chunks), "more_body": not finished})
            if ends:
                return finished
            self._room.release(len(chunks))

    async def send_whole(self, reply: HttpReply) -> None:
        await self._start(reply)
        await self._send({"type": "http.response.body", "body": reply.body})

    async def _start(self, reply: HttpReply) -> None:
        self.started = True
        headers = [(name.encode(), value.encode()) for name, value in reply.headers]
        if reply.body is not None and reply.status != 204:
            headers.append((b"content-length", b"%d" % len(reply.body)))
        await self._send({"type": "http.response.start", "status": reply.status, "headers": headers})

    async def _waiting_parts(self) -> list[HttpReply | bytes | bool]:
        try:
            async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                first = await self._parts.get()
        except TimeoutError:
            return [KEEP_ALIVE]
        return [first, *(self._parts.get_nowait() for _ in range(self._parts.qsize()))]


def _event(scope: Event, body: bytes) -> dict[str, Any]:
    headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in scope["headers"]]
    headers = [(name, scope["scheme"] if name == "x-forwarded-proto" else value) for name, value in headers]
    method = "GET" if scope["method"] == "HEAD" else scope["method"]
    address = scope["client"][0] if scope.get("client") else ""
    path, query = (scope[part].decode("latin-1") for part in ("raw_path", "query_string"))
    return http_event(method, path, query, headers, body, address)


async def _read_body(receive: Receive, limit: int) -> bytes | None:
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
        kept += chunk[: limit + 1 - len(kept)]
        if not event.get("more_body") or received > _BYTES_DRAINED:
            return bytes(kept)
