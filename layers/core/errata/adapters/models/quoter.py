"""Stands in for a chat model when none is configured."""

from errata.adapters.models import remote
from errata.ports.completions import chunks_of
from errata.ports.models import ModelReply, ModelRequest, ModelStream, RawReply

NOTHING_FOUND = "I found nothing about that in the documents."


class QuotingModel:
    name = "errata"
    generates = False

    def complete(self, request: ModelRequest) -> ModelReply:
        if not request.passages:
            return ModelReply(NOTHING_FOUND, model=self.name, sources=(), found=False)
        best = request.passages[0]
        return ModelReply(f"{best.text}\n\nSource: {best.source}", model=self.name, sources=(best.source,))

    def stream(self, request: ModelRequest) -> ModelStream:
        return ModelStream({}, chunks_of(self.complete(request)))

    def embeddings(self, request: ModelRequest) -> RawReply:
        raise remote.unsupported("Embeddings are passed on to an OpenAI-compatible upstream, and none is configured.")
