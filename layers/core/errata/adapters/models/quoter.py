"""Stands in for a chat model when none is configured."""

from errata.ports.models import ModelReply, ModelRequest

NOTHING_FOUND = "I found nothing about that in the documents."


class QuotingModel:
    name = "errata"
    generates = False

    def complete(self, request: ModelRequest) -> ModelReply:
        if not request.passages:
            return ModelReply(NOTHING_FOUND, model=self.name, sources=(), found=False)
        best = request.passages[0]
        return ModelReply(f"{best.text}\n\nSource: {best.source}", model=self.name, sources=(best.source,))
