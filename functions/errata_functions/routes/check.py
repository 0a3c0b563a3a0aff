"""Checking the model against a correction."""

from pydantic import Field

from errata.workflows import check
from errata_functions.http.call import Call
from errata_functions.http.fields import Moment, Ok, Reply
from errata_functions.http.routes import Routes

routes = Routes()


class LastPass(Reply):
    model: str
    passed_at: Moment


class Checked(Reply):
    id: str
    question: str
    correct_answer: str
    answer: str = Field(description="The model's.")
    model: str
    outcome: check.Outcome = Field(description='"learned" and "regressed" say that it has changed.')
    graded_by: check.Grader
    last_pass: LastPass | None = Field(description="When the model last had it right, before this check.")


@routes.post("/api/corrections/{id}/check", "reviewer")
def check_correction(call: Call, id: str) -> Checked:
    """Ask the model a correction's question without the correction, and grade its answer."""
    result = check.check(call.space, call.ports, id)
    return Checked(
        id=id,
        question=result.question,
        correct_answer=result.correction.correct_answer,
        answer=result.answer,
        model=result.model,
        outcome=result.outcome,
        graded_by=result.graded_by,
        last_pass=LastPass.model_validate(result.earlier) if result.earlier else None,
    )


@routes.delete("/api/corrections/{id}/check", "reviewer")
def accept_regression(call: Call, id: str) -> Ok:
    """Accept a regression: forget that the model ever had this right."""
    check.accept(call.space, id)
    return Ok()
