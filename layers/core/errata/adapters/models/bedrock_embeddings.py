"""Embeddings from Amazon Titan."""

import json
from typing import Any

from errata.adapters.models.bedrock_client import bedrock_failures
from errata.errors import StartupError

_V2_DIMENSIONS = (256, 512, 1_024)


class TitanEmbeddings:
    max_bytes = 8_000

    def __init__(self, client: Any, model: str, dimension: int) -> None:
        if "titan-embed-text-v2" in model and dimension not in _V2_DIMENSIONS:
            raise StartupError(f"Bad setting: ERRATA_EMBEDDER_DIMENSION must be 256, 512 or 1024 for {model}.")
        self._client = client
        self._model = model
        self._options = {} if "titan-embed-text-v1" in model else {"dimensions": dimension, "normalize": True}

    def fetch(self, text: str, deadline: float) -> Any:
        with bedrock_failures():
            response = self._client.invoke_model(
                modelId=self._model,
                body=json.dumps({"inputText": text} | self._options),
                contentType="application/json",
                accept="application/json",
            )
            body = response["body"].read()
        try:
            return json.loads(body)["embedding"]
        except (ValueError, KeyError, TypeError):
            return None
