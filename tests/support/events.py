"""Reads server-sent events."""

import json


def events_of(body):
    return [json.loads(line[6:]) for line in body.split(b"\n") if line.startswith(b"data: {")]


def read_until(response, text):
    """What a streamed urllib3 response holds up to `text`, which must come without the stream's end."""
    seen = b""
    while text.encode() not in seen:
        piece = response.read1()
        assert piece, seen
        seen += piece
    return seen
