"""A connection that a client cannot hold by sending, or reading, slowly. uvicorn itself times only idle ones."""

import asyncio
import json
from http import HTTPStatus

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from errata import limits

SILENCE_SECONDS = 15
# A request has SILENCE_SECONDS to arrive, and a second more for each of these in its body.
_BYTES_A_SECOND = 8_192
_UNREAD_SECONDS = 60
_HEAD_BYTES = 65_536


class Connection(HttpToolsProtocol):
    _arrival: asyncio.TimerHandle | None = None  # runs while a request is awaited or on its way
    _unread: asyncio.TimerHandle | None = None
    _head_bytes: int | None = None  # None outside a request's line and headers
    _body_bytes = 0
    _began = _last_heard = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()

    def connection_lost(self, exc: Exception | None) -> None:
        for timer in (self._arrival, self._unread):
            if timer:
                timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._await_request()  # blank lines begin no request, but they stop uvicorn's own clock
        self._last_heard = self.loop.time()
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)
        if (self._head_bytes or 0) > _HEAD_BYTES:
            self._refuse(431, "too_large", f"The headers are larger than the limit of {_HEAD_BYTES} bytes.")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._await_request()
        self._head_bytes = 0

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._body_bytes += len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        if self._arrival and not self.cycle.response_complete:
            self._arrival.cancel()
            self._arrival = None

    def pause_writing(self) -> None:
        super().pause_writing()
        self._unread = self.loop.call_later(_UNREAD_SECONDS, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._unread:
            self._unread.cancel()

    def shutdown(self) -> None:
        if self._arrival and not self._is_answering():
            self.transport.close()
        super().shutdown()

    def _await_request(self) -> None:
        if not self._arrival:
            self._began = self._last_heard = self.loop.time()
            self._body_bytes = 0
            self._arrival = self.loop.call_later(SILENCE_SECONDS, self._check_arrival)

    def _check_arrival(self) -> None:
        if self._is_answering():  # the next request was sent early, and waits for its turn
            self._began = self._last_heard = self.loop.time()
        earned = min(self._body_bytes, limits.PROXIED_REQUEST_BYTES) / _BYTES_A_SECOND
        deadline = min(self._last_heard, self._began + earned) + SILENCE_SECONDS
        if self.loop.time() < deadline:
            self._arrival = self.loop.call_at(deadline, self._check_arrival)
        elif self._head_bytes is not None or (self.cycle and not self.cycle.response_started):
            self._refuse(408, "request_timeout", "The request arrived too slowly; send it again.")
        else:
            self.transport.close()

    def _is_answering(self) -> bool:
        return bool(self.pipeline or (self.cycle and not self.cycle.more_body and not self.cycle.response_complete))

    def _refuse(self, status: int, code: str, message: str) -> None:
        body = json.dumps({"error": {"code": code, "message": message}})
        head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: application/json\r\n"
        self.transport.write(f"{head}content-length: {len(body)}\r\nconnection: close\r\n\r\n{body}".encode())
        self.transport.close()
