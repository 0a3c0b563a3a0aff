"""Passages from a Bedrock Knowledge Base."""

import time
from collections.abc import Mapping
from typing import Any

from errata.adapters.models.bedrock_client import bedrock_failures
from errata.adapters.models.retrying import call_with_retries
from errata.errors import Unavailable, UpstreamError
from errata.limits import QUESTION_CHARS
from errata.ports.models import Passage

TIMEOUT = 5.0
TOP_PASSAGES = 4


class KnowledgeBase:
    def __init__(self, client: Any, knowledge_base_id: str) -> None:
        self._client = client
        self._id = knowledge_base_id

    def retrieve(self, question: str) -> list[Passage]:
        try:
            results = call_with_retries(
                lambda: self._results(question),
                deadline=time.monotonic() + TIMEOUT,
                retries=1,
                who="The knowledge base",
            )
        except UpstreamError as error:
            raise Unavailable(error.message) from error
        return [Passage(self._source(result), text) for result in results if (text := result["content"].get("text"))]

    def _results(self, question: str) -> Any:
        with bedrock_failures():
            return self._client.retrieve(
                knowledgeBaseId=self._id,
                retrievalQuery={"text": question[:QUESTION_CHARS]},
                retrievalConfiguration={"vectorSearchConfiguration": {"numberOfResults": TOP_PASSAGES}},
            )["retrievalResults"]

    def _source(self, result: Mapping[str, Any]) -> str:
        """Each kind of data source has a location of its own shape."""
        places = [place for place in result.get("location", {}).values() if isinstance(place, Mapping)]
        return next((str(place[key]) for place in places for key in ("uri", "url", "id") if place.get(key)), self._id)
