"""Embeddings from an OpenAI-compatible server."""

from typing import Any

from errata.adapters.models.openai_http import OpenAIServer


class OpenAIEmbeddings:
    # Servers do not say how much they read, and some cut silently. Small local models read 256 to 512 tokens.
    def __init__(self, server: OpenAIServer, model: str, dimension: int) -> None:
        self._server = server
        self._model = model
        self._dimension = dimension
        self._ask_for_dimension = False
        self.max_bytes = 8_000 if "text-embedding-" in model else 1_000

    def fetch(self, text: str, deadline: float) -> Any:
        asked = self._ask_for_dimension
        body: dict[str, Any] = {"model": self._model, "input": text, "encoding_format": "float"}
        reply = self._server.post("embeddings", body | ({"dimensions": self._dimension} if asked else {}), deadline)
        match reply:
            case {"data": [{"embedding": list(numbers)}, *_]}:
                # Models of a fixed size refuse `dimensions`, so it is sent only to one whose vectors are too long.
                if len(numbers) > self._dimension and not asked:
                    self._ask_for_dimension = True
                    return self.fetch(text, deadline)
                return numbers
        return None
