"""Memos as the admin sees them."""

from collections.abc import Sequence

from pydantic import Field

from errata.memos.records import KIND, Memo, Origin, Status
from errata.memos.rendering import shown
from errata.memos.shapes import ShownMemo
from errata.ports import Space
from errata.stats.counting import uses
from errata_functions.http.fields import Moment, Reply


class MemoStatus(Reply):
    id: str
    status: Status
    awaits_review: bool = Field(description="While true, the memo stays pending.")


class MemoView(MemoStatus, ShownMemo):
    error: str | None = Field(description="Why it failed; or, if it is completed, why it has no search phrases.")
    phrases: list[str] = Field(description="Queries that should find it, by the model or the admin.")
    origin: Origin = Field(description="Whether the first up-vote was on a fresh answer or on a cached one.")
    answer_ids: list[str] = Field(description="The up-voted answers, each after the earlier turns that led to it.")
    shared: bool = Field(description="If false, only the person who was given the answer can recall it.")
    scope: str | None = Field(description="Null for every scope.")
    prompt_public: bool
    up_votes: int
    times_recalled: int
    last_recalled: Moment | None
    created_by: str
    created_at: Moment
    expires_at: Moment


def memo_views(space: Space, memos: Sequence[Memo]) -> list[MemoView]:
    recalled = uses(space, KIND, [memo.life for memo in memos])
    views = []
    for memo in memos:
        counter = recalled.get(memo.life)
        derived = {
            "prompt": memo.prompt,
            "times_recalled": counter.values["count"] if counter else 0,
            "last_recalled": counter.stamp if counter else None,
        }
        views.append(MemoView.model_validate(dict(memo) | dict(shown(memo)) | derived))
    return views


def memo_view(space: Space, memo: Memo) -> MemoView:
    return memo_views(space, [memo])[0]
