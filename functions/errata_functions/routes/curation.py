"""What a reviewer should do next: gaps, a correction's hits, contradictions, and changes in bulk."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from errata import limits
from errata.corrections import contradictions, edits, review
from errata.corrections.proposals import Lesson, teach
from errata.errors import ErrataError, Invalid
from errata.records.corrections import Content, Correction, distinct_questions
from errata.storage.reader import Reader
from errata.storage.transactions import transact
from errata.storage.wordings import get_correction
from errata.workflows import demand
from errata.workflows.demand import Demand
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Id, Moment, Ok, Page, PageQuery, Query, Reply, Tags
from errata_functions.http.routes import Routes
from errata_functions.routes.corrections import CorrectionView, correction_view, correction_views
from errata_functions.routes.proposals import AnswerBody, Corrected, submitted
from errata_functions.routes.review import decide

routes = Routes()
Ids = Annotated[list[Id], Field(min_length=1, max_length=limits.BULK_ITEMS)]


class TopQuery(Query):
    limit: int = Field(20, ge=1, le=limits.PAGE_ITEMS)


class Asked(Reply):
    question: str
    asked: int
    up_votes: int
    down_votes: int
    last_asked: Moment | None


class AskedWording(Asked):
    id: str


class Gap(Asked):
    wordings: list[AskedWording] = Field(description="The most pressing first; no more than one correction holds.")


class Hit(AskedWording):
    served: int
    guided: int
    known_as: Literal["wording", "counter_example"] | None


class WordingsBody(Body):
    wording_ids: Ids


class GapAnswerBody(AnswerBody, WordingsBody):
    pass


class LessonBody(Body):
    make: Lesson


class ContradictionView(Reply):
    id: str
    first: CorrectionView
    second: CorrectionView


class MergeBody(Body):
    other_id: Id


class BulkReviewBody(Body):
    action: Literal["approve", "reject"]
    ids: Ids


class BulkBody(Body):
    action: Literal["approve", "reject", "delete", "tag", "untag"]
    ids: Ids
    tags: Tags = []


class Failure(Reply):
    id: str
    message: str


class BulkOutcome(Reply):
    done: list[str] = []
    failed: list[Failure] = []


@routes.get("/api/gaps", "reviewer")
def list_gaps(call: Call, query: TopQuery) -> Page[Gap]:
    """List groups of like questions that have no correction, the most pressing first."""
    return Page(items=[_gap(group) for group in demand.gaps(call.space, call.ports, query.limit)])


@routes.post("/api/gaps/correct", "reviewer")
def answer_gap(call: Call, body: GapAnswerBody) -> Corrected:
    """Make one correction of these wordings. They stay private, unless `public_question` is one of them."""
    wordings = demand.get_wordings(call.space, body.wording_ids)
    typed = [wording.question for wording in wordings]
    question = body.public_question or typed[0]
    fields = body.model_dump(exclude={"wording_ids", "public_question"}, exclude_none=True)
    offered = Content(original_question=question, question_variants=typed, private_wordings=typed, **fields)
    offered.typed_by = {wording.id: wording.asker for wording in wordings}
    reply = submitted(call, call.caller, offered, body.public_question)
    demand.close_gaps(call.space, body.wording_ids)
    return reply


@routes.post("/api/gaps/dismiss", "reviewer")
def dismiss_gap(call: Call, body: WordingsBody) -> Ok:
    """Take these wordings off the list, until they are asked again."""
    demand.close_gaps(call.space, body.wording_ids)
    return Ok()


@routes.get("/api/corrections/{id}/hits", "reviewer")
def list_hits(call: Call, id: str, query: PageQuery) -> Page[Hit]:
    """List the wordings that a correction was most often served for, or guided, with their votes."""
    correction = get_correction(Reader(call.space.store), call.space.name, id)
    return Page(items=[_hit(correction, each) for each in demand.hits(call.space, id, query.limit)])


@routes.post("/api/corrections/{id}/hits/{wording_id}", "reviewer")
def learn_from_hit(call: Call, id: str, wording_id: str, body: LessonBody) -> CorrectionView:
    """Make a wording that was asked a variant of the correction, or a counter-example."""
    (wording,) = demand.get_wordings(call.space, [wording_id])
    reader = Reader(call.space.store)
    own = get_correction(reader, call.space.name, id).original_question
    if body.make == "counter_example" and not distinct_questions([wording.question], without=[own]):
        raise Invalid("That is the correction's own question, so it cannot be a counter-example.")
    transact(call.space, lambda tx: teach(tx, call.caller, id, body.make, wording.question, wording.asker))
    return correction_view(call.space, get_correction(reader.unwatched(), call.space.name, id))


@routes.get("/api/contradictions", "viewer")
def list_contradictions(call: Call, query: PageQuery) -> Page[ContradictionView]:
    """List pairs of corrections that seem to ask the same thing and answer it differently, newest first."""
    found = contradictions.list_contradictions(call.space, call.resume(query), query.limit)
    pairs = {each.id: correction_views(call.space, contradictions.sides(call.space, each)) for each in found.items}
    items = [ContradictionView(id=id, first=pair[0], second=pair[1]) for id, pair in pairs.items() if pair]
    return call.page(items, found.after)


@routes.delete("/api/contradictions/{id}", "reviewer")
def dismiss_contradiction(call: Call, id: str) -> Ok:
    """Say that the two ask different things."""
    contradictions.dismiss(call.space, id)
    return Ok()


@routes.post("/api/corrections/{id}/merge", "reviewer")
def merge_corrections(call: Call, id: str, body: MergeBody) -> CorrectionView:
    """Keep this correction's answer, take over the other's wordings, and delete the other."""
    return correction_view(call.space, contradictions.merge(call.space, id, body.other_id))


@routes.post("/api/corrections/bulk", "reviewer")
def change_corrections(call: Call, body: BulkBody) -> BulkOutcome:
    """Do the same to several corrections. Each succeeds or fails alone."""
    if body.action in ("approve", "reject"):
        return _each(body.ids, lambda id: review.decide(call.space, id, None, approve=body.action == "approve"))
    if body.action == "delete":
        return _each(body.ids, partial(edits.delete, call.space))
    if not body.tags:
        raise Invalid(f"tags: name the ones to {body.action} them with.")
    return _each(body.ids, lambda id: edits.retag(call.space, id, body.tags, add=body.action == "tag"))


@routes.post("/api/review/bulk", "reviewer")
def decide_items(call: Call, body: BulkReviewBody) -> BulkOutcome:
    """Approve or reject several items of the review queue. Each succeeds or fails alone."""
    return _each(body.ids, lambda id: decide(call, id, approve=body.action == "approve"))


def _each(ids: list[str], change: Callable[[str], object]) -> BulkOutcome:
    outcome = BulkOutcome()
    for id in dict.fromkeys(ids):
        try:
            change(id)
            outcome.done.append(id)
        except ErrataError as error:
            outcome.failed.append(Failure(id=id, message=error.message))
    return outcome


def _asked(each: Demand) -> AskedWording:
    counts = {"asked": each.served + each.unserved, "up_votes": max(each.up, 0), "down_votes": max(each.down, 0)}
    return AskedWording.model_validate(dict(each.wording) | counts | {"last_asked": each.last_asked})


def _gap(group: list[Demand]) -> Gap:
    wordings = [_asked(each) for each in group]
    return Gap(
        question=wordings[0].question,
        asked=sum(each.asked for each in wordings),
        up_votes=sum(each.up_votes for each in wordings),
        down_votes=sum(each.down_votes for each in wordings),
        last_asked=max((each.last_asked for each in wordings if each.last_asked), default=None),
        wordings=wordings[: limits.VARIANTS],
    )


def _hit(correction: Correction, each: Demand) -> Hit:
    is_example = not distinct_questions([each.wording.question], without=correction.counter_examples)
    return Hit(
        **dict(_asked(each)),
        served=each.served,
        guided=each.unserved,
        known_as="wording"
        if correction.wording_with_id(each.wording.id)
        else "counter_example"
        if is_example
        else None,
    )
