"""The queue on SQS."""

from collections.abc import Sequence
from typing import Any

from errata.adapters.aws.clients import AWS_ERRORS, unavailable
from errata.errors import Unavailable

_BATCH = 10
_ATTEMPTS = 2


class SqsQueue:
    def __init__(self, client: Any, url: str) -> None:
        self._client = client
        self._url = url

    def send(self, bodies: Sequence[str]) -> None:
        for start in range(0, len(bodies), _BATCH):
            self._send_batch({str(n): body for n, body in enumerate(bodies[start : start + _BATCH])})

    def _send_batch(self, waiting: dict[str, str]) -> None:
        for _ in range(_ATTEMPTS):
            entries = [{"Id": name, "MessageBody": body} for name, body in waiting.items()]
            try:
                reply = self._client.send_message_batch(QueueUrl=self._url, Entries=entries)
            except AWS_ERRORS as error:
                raise unavailable("SQS", error) from error
            # Messages fail one by one, under HTTP 200.
            waiting = {failed["Id"]: waiting[failed["Id"]] for failed in reply.get("Failed", [])}
            if not waiting:
                return
        raise Unavailable(f"SQS refused a message ({reply['Failed'][0]['Code']}).", retry_after=1)
