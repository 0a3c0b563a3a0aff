"""Picks the embedder, the chat model and the retriever. Adapters are imported only when chosen."""

from collections.abc import Callable

from errata.adapters.models.catalogue import DIMENSION, GRANITE
from errata.errors import StartupError
from errata.ports.models import Embedder, Model, Retriever
from errata.settings import Settings
from errata.wiring import aws

_TITAN = ("amazon.titan-embed-text-v2:0", 1_024)
_TITAN_V1 = ("amazon.titan-embed-text-v1", 1_536)


def embedder_identity(settings: Settings) -> tuple[str, int]:
    """The name and dimension that an index is labelled with."""
    if settings.embedder == "granite":
        return GRANITE.name, DIMENSION
    name = settings.embedder_model or _TITAN[0]
    return name, settings.embedder_dimension or (_TITAN_V1 if _TITAN_V1[0] in name else _TITAN)[1]


def embedder(settings: Settings, local: Callable[[], Embedder]) -> Embedder:
    if settings.embedder == "granite":
        return local()
    from errata.adapters.models.remote import TIMEOUT, RemoteEmbedder

    name, dimension = embedder_identity(settings)
    if settings.embedder == "bedrock":
        from errata.adapters.models import bedrock

        titan = bedrock.TitanEmbeddings(bedrock.client("bedrock-runtime", TIMEOUT), name, dimension)
        return RemoteEmbedder(name, dimension, titan)
    from errata.adapters.models.openai import OpenAIEmbeddings
    from errata.adapters.models.openai_server import OpenAIServer
    from errata.adapters.models.remote import EMBEDDER

    if not settings.embedder_url:
        raise StartupError("ERRATA_EMBEDDER=openai also needs ERRATA_EMBEDDER_URL.")
    key = secret(settings.embedder_api_key, settings.embedder_api_key_secret)
    server = OpenAIServer(settings.embedder_url, key, who=EMBEDDER)
    return RemoteEmbedder(name, dimension, OpenAIEmbeddings(server, name, dimension))


def model(settings: Settings) -> Model:
    if settings.upstream_url and settings.model:
        from errata.adapters.models.openai import OpenAIChat
        from errata.adapters.models.openai_server import OpenAIServer

        key = secret(settings.upstream_api_key, settings.upstream_api_key_secret)
        server = OpenAIServer(settings.upstream_url, key, retries=settings.model_retries)
        return OpenAIChat(server, settings.model, max_tokens=settings.max_tokens)
    if settings.bedrock_model:
        from errata.adapters.models import bedrock

        client = bedrock.client("bedrock-runtime", settings.model_deadline, settings.model_retries)
        return bedrock.BedrockChat(client, settings.bedrock_model, max_tokens=settings.max_tokens)
    from errata.adapters.models.quoter import QuotingModel

    return QuotingModel()


def retriever(settings: Settings, embedder: Callable[[], Embedder]) -> Retriever | None:
    if settings.knowledge_base_id:
        from errata.adapters.models import bedrock

        client = bedrock.client("bedrock-agent-runtime", bedrock.RETRIEVAL_SECONDS)
        return bedrock.KnowledgeBase(client, settings.knowledge_base_id)
    if settings.docs_dir:
        from errata.adapters.models.retriever import DocsRetriever

        return DocsRetriever(settings.docs_dir, embedder, settings.data_dir)
    return None


def secret(given: str | None, secret_id: str | None) -> Callable[[], str | None]:
    return lambda: given if given or not secret_id else aws.read_secret(secret_id)
