"""A memo as callers see it. Every question imports this module, so it imports nothing of the memos'."""

from pydantic import Field

from errata.storage.records import Model


class ShownMemo(Model):
    id: str
    prompt: str | None = Field(description="Null for an asker, unless it is their own or a reviewer published it.")
    content: str = Field(description="The <memo> block. The next five fields are its elements, each kind joined.")
    reasoning: str | None
    sql: str | None
    chart: str | None
    python: str | None
    text: str | None = Field(description="A plain answer; null when the memo has any of the other elements.")
    tags: list[str]


class RecalledMemo(ShownMemo):
    score: float = Field(description="Relevance to the query, from 0 to 1.")
