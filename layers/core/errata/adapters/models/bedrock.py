"""Amazon Bedrock: chat through Converse, embeddings from Titan, and passages from a Knowledge Base."""

import json
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config

from errata.adapters.models import converse, remote
from errata.errors import StartupError, Unavailable, UpstreamError
from errata.limits import QUESTION_CHARS
from errata.ports.models import ModelReply, ModelRequest, Passage

logger = logging.getLogger(__name__)

RETRIEVAL_SECONDS = 5.0
_KNOWLEDGE_BASE = "The knowledge base"
_TOP_PASSAGES = 4
_V2_DIMENSIONS = (256, 512, 1_024)


def client(service: str, timeout: float, retries: int = 1) -> Any:
    config = Config(
        connect_timeout=min(timeout, remote.CONNECT_SECONDS),
        read_timeout=timeout,
        retries={"mode": "standard", "max_attempts": retries},
        max_pool_connections=32,
    )
    try:
        return boto3.session.Session().client(service, config=config)
    except exceptions.NoRegionError:
        raise StartupError("Bedrock needs a region: set AWS_DEFAULT_REGION.") from None


class BedrockChat:
    """Always calls the configured model, whatever a request names: it is the one that the role may invoke."""

    generates = True

    def __init__(self, client: Any, name: str, *, max_tokens: int) -> None:
        self.name = name
        self._client = client
        self._max_tokens = max_tokens

    def complete(self, request: ModelRequest) -> ModelReply:
        arguments = converse.converse_arguments(request, self._max_tokens)
        return converse.reply_of(remote.within(request.deadline, lambda: self._converse(arguments)), self.name)

    def _converse(self, arguments: Mapping[str, Any]) -> Any:
        with _failures(remote.MODEL):
            response = self._client.converse(modelId=self.name, **arguments)
            if response["stopReason"].startswith("malformed"):  # a matter of chance, which boto3 takes for a success
                return self._client.converse(modelId=self.name, **arguments)
            return response


class TitanEmbeddings:
    max_bytes = 8_000

    def __init__(self, client: Any, model: str, dimension: int) -> None:
        if "titan-embed-text-v2" in model and dimension not in _V2_DIMENSIONS:
            raise StartupError(f"Bad setting: ERRATA_EMBEDDER_DIMENSION must be 256, 512 or 1024 for {model}.")
        self._client = client
        self._model = model
        self._options = {} if "titan-embed-text-v1" in model else {"dimensions": dimension, "normalize": True}

    def fetch(self, text: str, deadline: float) -> Any:
        with _failures(remote.EMBEDDER):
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


class KnowledgeBase:
    def __init__(self, client: Any, knowledge_base_id: str) -> None:
        self._client = client
        self._id = knowledge_base_id

    def retrieve(self, question: str) -> list[Passage]:
        try:
            results = remote.within(
                time.monotonic() + RETRIEVAL_SECONDS, lambda: self._results(question), _KNOWLEDGE_BASE
            )
        except UpstreamError as error:
            raise Unavailable(error.message) from error
        return [Passage(self._source(result), text) for result in results if (text := result["content"].get("text"))]

    def _results(self, question: str) -> Any:
        with _failures(_KNOWLEDGE_BASE):
            return self._client.retrieve(
                knowledgeBaseId=self._id,
                retrievalQuery={"text": question[:QUESTION_CHARS]},
                retrievalConfiguration={"vectorSearchConfiguration": {"numberOfResults": _TOP_PASSAGES}},
            )["retrievalResults"]

    def _source(self, result: Mapping[str, Any]) -> str:
        """Each kind of data source has a location of its own shape."""
        places = [place for place in result.get("location", {}).values() if isinstance(place, Mapping)]
        return next((str(place[key]) for place in places for key in ("uri", "url", "id") if place.get(key)), self._id)


@contextmanager
def _failures(who: str) -> Iterator[None]:
    try:
        yield
    except exceptions.ClientError as error:
        details, metadata = error.response.get("Error", {}), error.response.get("ResponseMetadata", {})
        wait = metadata.get("HTTPHeaders", {}).get("retry-after", "")
        status = metadata.get("HTTPStatusCode", 500)
        if status in (401, 403):  # the caller is not told which permission is missing, so the operator must be
            logger.error("Bedrock refused the call: %s", error)
        words = f"{details.get('Code')}: {details.get('Message')}"
        raise remote.refusal(who, status, words, None, float(wait) if wait.isdecimal() else None) from error
    except exceptions.ParamValidationError as error:
        raise remote.refusal(who, 400, str(error), None, None) from error
    except exceptions.ReadTimeoutError as error:
        raise remote.too_late(who) from error
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError) as error:
        message = f"{who} needs AWS credentials, and none were found."
        raise UpstreamError(message, code="upstream_credentials") from error
    except exceptions.BotoCoreError as error:
        raise remote.unreachable(who, type(error).__name__) from error
