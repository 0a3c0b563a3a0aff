"""Wakes the indexer. Messages carry ids only, and may arrive twice, late or out of order."""

from collections.abc import Sequence
from typing import Protocol


class Queue(Protocol):
    def send(self, bodies: Sequence[str]) -> None:
        """Takes any number of messages. Raises Unavailable if any was not accepted."""
