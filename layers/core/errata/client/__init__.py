"""Errata from Python. docs/python.md is the manual. Importing this loads no model and no server."""

from errata.client.api import Client, Options, Stream
from errata.client.connection import ApiError, Unreachable
from errata.client.memory import Remembered, remember
from errata.client.replies import Corrected, Correction, Match, Memo, Related, Reply, Voted

__all__ = [
    "ApiError",
    "Client",
    "Corrected",
    "Correction",
    "Match",
    "Memo",
    "Options",
    "Related",
    "Remembered",
    "Reply",
    "Stream",
    "Unreachable",
    "Voted",
    "remember",
]
