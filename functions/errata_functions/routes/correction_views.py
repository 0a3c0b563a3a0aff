"""Corrections and review items as the API shows them."""

from collections.abc import Sequence

from pydantic import Field

from errata.corrections.records import KIND, Correction, Status
from errata.normalise import normalise
from errata.ports import Space
from errata.review import ReviewItem, ReviewKind
from errata.stats.counting import uses
from errata.storage.records import Reader
from errata_functions.http.fields import Moment, Reply


class ContentView(Reply):
    original_question: str
    question_variants: list[str]
    wrong_answer: str | None
    correct_answer: str
    wrong_answer_sources: list[str]
    correct_answer_source: str | None
    tags: list[str]
    private_wordings: list[str] = Field(description="Askers' messages: they match, and no other asker sees them.")


class VersionView(ContentView):
    id: str
    version: int
    corrected_by: str
    corrected_at: Moment
    counter_examples: list[str]


class ReviewItemView(Reply):
    id: str
    kind: ReviewKind
    target_id: str
    created_at: Moment
    supporters: int = Field(description="How many people proposed, or disputed, the same.")
    content: ContentView | None
    text: str | None

    @classmethod
    def of(cls, item: ReviewItem) -> "ReviewItemView":
        return cls.model_validate(dict(item) | {"supporters": len(item.supporters)})


class CorrectionView(VersionView):
    normalized_question: str
    status: Status
    correction_count: int
    times_reused: int
    last_used: Moment | None
    expires_at: Moment | None
    feedback_score: int
    disputed: bool
    stale: bool
    review_items: list[ReviewItemView] = Field(description="What waits for review, oldest first.")


def correction_views(space: Space, corrections: Sequence[Correction]) -> list[CorrectionView]:
    used = uses(space, KIND, [correction.id for correction in corrections])
    item_keys = {c.id: [ReviewItem.key_of(space.name, id) for id in c.reviews] for c in corrections}
    reader = Reader(space.ports.store)
    reader.load([key for keys in item_keys.values() for key in keys])
    views = []
    for correction in corrections:
        counter = used.get(correction.id)
        derived = {
            "normalized_question": normalise(correction.original_question),
            "times_reused": counter.values["count"] if counter else 0,
            "last_used": counter.stamp if counter else None,
            "disputed": "disputed" in correction.reviews.values(),
            "stale": "stale" in correction.reviews.values(),
            "review_items": [ReviewItemView.of(item) for item in reader.get_all(ReviewItem, item_keys[correction.id])],
        }
        views.append(CorrectionView.model_validate(dict(correction) | derived))
    return views


def correction_view(space: Space, correction: Correction) -> CorrectionView:
    return correction_views(space, [correction])[0]
