"""Picks the embedder, the chat model and the retriever. Adapters are imported only when chosen."""

from collections.abc import Callable

from errata.errors import StartupError
from errata.ports.models import Embedder, Model, Retriever
from errata.settings import Settings
from errata.wiring import aws

# Repeats adapters.models.minilm, which cannot be imported without numpy.
_MINILM = ("all-MiniLM-L6-v2-int8", 384)
_TITAN = ("amazon.titan-embed-text-v2:0", 1_024)
_TITAN_V1 = ("amazon.titan-embed-text-v1", 1_536)


def embedder_identity(settings: Settings) -> tuple[str, int]:
    """The name and dimension that an index is labelled with."""
    if settings.embedder == "minilm":
        return _MINILM
    name = settings.embedder_model or _TITAN[0]
    return name, settings.embedder_dimension or (_TITAN_V1 if _TITAN_V1[0] in name else _TITAN)[1]


def embedder(settings: Settings, minilm: Callable[[], Embedder]) -> Embedder:
    if settings.embedder == "minilm":
        return minilm()
    from errata.adapters.models.remote_embedder import TIMEOUT, RemoteEmbedder

    name, dimension = embedder_identity(settings)
    if settings.embedder == "bedrock":
        from errata.adapters.models.bedrock_client import bedrock_client
        from errata.adapters.models.bedrock_embeddings import TitanEmbeddings

        return RemoteEmbedder(
            name, dimension, TitanEmbeddings(bedrock_client("bedrock-runtime", TIMEOUT), name, dimension)
        )
    from errata.adapters.models.openai_embeddings import OpenAIEmbeddings
    from errata.adapters.models.openai_http import OpenAIServer

    if not settings.embedder_url:
        raise StartupError("ERRATA_EMBEDDER=openai also needs ERRATA_EMBEDDER_URL.")
    server = OpenAIServer(settings.embedder_url, _key(settings.embedder_api_key, settings.embedder_api_key_secret))
    return RemoteEmbedder(name, dimension, OpenAIEmbeddings(server, name, dimension))


def model(settings: Settings) -> Model:
    if settings.upstream_url and settings.model:
        from errata.adapters.models.openai_chat import OpenAIChat
        from errata.adapters.models.openai_http import OpenAIServer

        server = OpenAIServer(settings.upstream_url, _key(settings.upstream_api_key, settings.upstream_api_key_secret))
        return OpenAIChat(server, settings.model, max_tokens=settings.max_tokens, retries=settings.model_retries)
    if settings.bedrock_model:
        from errata.adapters.models.bedrock_chat import BedrockChat
        from errata.adapters.models.bedrock_client import bedrock_client

        client = bedrock_client("bedrock-runtime", settings.model_deadline)
        return BedrockChat(
            client, settings.bedrock_model, max_tokens=settings.max_tokens, retries=settings.model_retries
        )
    # Not checked with the settings: the commands read those too, and do not know the server's --upstream.
    if settings.memo_phrases:
        raise StartupError("ERRATA_MEMO_PHRASES also needs a chat model: --upstream or ERRATA_BEDROCK_MODEL.")
    from errata.adapters.models.quoting import QuotingModel

    return QuotingModel()


def retriever(settings: Settings, embedder: Callable[[], Embedder]) -> Retriever | None:
    if settings.knowledge_base_id:
        from errata.adapters.models.bedrock_client import bedrock_client
        from errata.adapters.models.bedrock_knowledge_base import TIMEOUT, KnowledgeBase

        return KnowledgeBase(bedrock_client("bedrock-agent-runtime", TIMEOUT), settings.knowledge_base_id)
    if settings.docs_dir:
        from errata.adapters.models.docs import DocsRetriever

        return DocsRetriever(settings.docs_dir, embedder, settings.data_dir)
    return None


def _key(given: str | None, secret_id: str | None) -> Callable[[], str | None]:
    return lambda: given if given or not secret_id else aws.read_secret(secret_id)
