"""Amazon Bedrock: chat through Converse, embeddings from Titan, and passages from a Knowledge Base."""

import json
import logging
import re
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

import boto3
import urllib3
from botocore import exceptions
from botocore.config import Config
from botocore.eventstream import ParserError

from errata.adapters.models import converse, remote
from errata.errors import StartupError, Unavailable, UpstreamError
from errata.limits import QUESTION_CHARS
from errata.ports.models import Chunk, ModelReply, ModelRequest, ModelStream, Passage, RawReply

logger = logging.getLogger(__name__)

RETRIEVAL_SECONDS = 5.0
_KNOWLEDGE_BASE = "The knowledge base"
_TOP_PASSAGES = 4
_MANAGED = "managedSearchConfiguration"
_V2_DIMENSIONS = (256, 512, 1_024)
_TOKEN_CEILING = re.compile(r"model limit of ([0-9]{1,9})")
_STREAM_STATUS = {"validationException": 400, "throttlingException": 429, "serviceUnavailableException": 503}


def client(service: str, timeout: float, retries: int = 1) -> Any:
    config = Config(
        connect_timeout=min(timeout, remote.CONNECT_SECONDS),
        read_timeout=timeout,
        retries={"mode": "standard", "max_attempts": retries},
        max_pool_connections=256,
    )
    try:
        return boto3.session.Session().client(service, config=config)
    except exceptions.NoRegionError:
        raise StartupError("Bedrock needs a region: set AWS_DEFAULT_REGION.") from None


class BedrockChat:
    """Always calls the configured model, whatever a request names: it is the one that the role may invoke."""

    generates = True

    def __init__(self, client: Any, name: str, *, max_tokens: int | None) -> None:
        self.name = name
        self._client = client
        self._max_tokens = max_tokens
        self._quirks = converse.Quirks()

    def complete(self, request: ModelRequest) -> ModelReply:
        response = self._call(self._client.converse, request)
        if response["stopReason"].startswith("malformed"):  # a matter of chance, which boto3 takes for a success
            response = self._call(self._client.converse, request)
        return replace(converse.reply_of(response, self.name), headers=_headers(response))

    def stream(self, request: ModelRequest) -> ModelStream:
        response = self._call(self._client.converse_stream, request)
        events = response["stream"]
        request.cancelled.add_done_callback(lambda _: _interrupt(events))
        with_usage = bool((request.parameters.get("stream_options") or {}).get("include_usage"))
        return ModelStream(_headers(response), self._chunks(events, with_usage=with_usage))

    def embeddings(self, request: ModelRequest) -> RawReply:
        raise remote.unsupported("Embeddings are passed on to an OpenAI-compatible upstream only, not to Bedrock.")

    def _call(self, operation: Callable[..., Any], request: ModelRequest) -> Any:
        quirks = self._quirks
        arguments = converse.arguments_of(request, self._max_tokens, quirks)
        try:
            with _failures(remote.MODEL):
                return remote.within(request.deadline, lambda: operation(modelId=self.name, **arguments))
        except UpstreamError as error:
            if error.status != 400 or (learnt := _learn(quirks, error.message)) == quirks:
                raise
            self._quirks = learnt
            return self._call(operation, request)

    def _chunks(self, events: Any, *, with_usage: bool) -> Generator[Chunk, None, None]:
        with closing(events), _failures(remote.MODEL):
            # A client that did not ask for the usage may expect a choice in every chunk.
            yield from (chunk for chunk in converse.chunks_of(events, self.name) if with_usage or chunk["choices"])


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
        self._search = "vectorSearchConfiguration"

    def retrieve(self, question: str) -> list[Passage]:
        try:
            results = remote.within(
                time.monotonic() + RETRIEVAL_SECONDS, lambda: self._results(question), _KNOWLEDGE_BASE
            )
        except UpstreamError as error:
            raise Unavailable(error.message) from error
        return [Passage(self._source(result), text) for result in results if (text := result["content"].get("text"))]

    def _results(self, question: str) -> Any:
        search = self._search
        try:
            with _failures(_KNOWLEDGE_BASE):
                return self._client.retrieve(
                    knowledgeBaseId=self._id,
                    retrievalQuery={"text": question[:QUESTION_CHARS]},
                    retrievalConfiguration={search: {"numberOfResults": _TOP_PASSAGES}},
                )["retrievalResults"]
        except UpstreamError as error:
            # Only its refusal tells a managed knowledge base from the other kind, without a further permission.
            if search == _MANAGED or _MANAGED not in error.message:
                raise
            self._search = _MANAGED
            return self._results(question)

    def _source(self, result: Mapping[str, Any]) -> str:
        """Each kind of data source has a location of its own shape."""
        places = [place for place in result.get("location", {}).values() if isinstance(place, Mapping)]
        return next((str(place[key]) for place in places for key in ("uri", "url", "id") if place.get(key)), self._id)


def _learn(quirks: converse.Quirks, refusal: str) -> converse.Quirks:
    """No call tells what a model takes; its refusals do."""
    if ceiling := _TOKEN_CEILING.search(refusal):
        return replace(quirks, most_tokens=int(ceiling[1]))
    if re.search(r"temperature|top_?p", refusal, re.IGNORECASE) and re.search(r"deprecated|support", refusal):
        return replace(quirks, takes_sampling=False)
    return quirks


def _headers(response: Mapping[str, Any]) -> dict[str, str]:
    request_id = response.get("ResponseMetadata", {}).get("RequestId")
    return {"x-request-id": request_id} if request_id else {}


def _interrupt(events: Any) -> None:
    """Wakes the thread that waits for the next event, which `events.close()` would wait for."""
    with suppress(OSError, RuntimeError, ValueError):  # it has ended already
        events._raw_stream.shutdown()


@contextmanager
def _failures(who: str) -> Iterator[None]:
    try:
        yield
    except exceptions.ClientError as error:
        details, metadata = error.response.get("Error", {}), error.response.get("ResponseMetadata", {})
        wait = metadata.get("HTTPHeaders", {}).get("retry-after", "")
        status = metadata.get("HTTPStatusCode") or _STREAM_STATUS.get(details.get("Code"), 500)
        if status in (401, 403):  # the caller is not told which permission is missing, so the operator must be
            logger.error("Bedrock refused the call: %s", error)
        words = f"{details.get('Code')}: {details.get('Message')}"
        original = remote.openai_error(status, str(details.get("Message")), details.get("Code"))
        raise remote.refusal(who, original, words, None, float(wait) if wait.isdecimal() else None) from error
    except exceptions.ParamValidationError as error:
        raise remote.unsupported(f"Bedrock cannot be sent that: {error}") from error
    except (exceptions.ReadTimeoutError, urllib3.exceptions.ReadTimeoutError) as error:
        raise remote.too_late(who) from error
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError) as error:
        message = f"{who} needs AWS credentials, and none were found."
        raise UpstreamError(message, code="upstream_credentials") from error
    except (urllib3.exceptions.HTTPError, ParserError) as error:  # botocore does not translate those of a stream
        raise remote.cut_off() from error
    except exceptions.BotoCoreError as error:
        raise remote.unreachable(who, type(error).__name__) from error
