"""A labelled set: questions to store, and questions to ask with the id that each should get."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from errata.errors import Invalid
from errata_functions.http.fields import Question, Variants
from errata_functions.http.parsing import check_storable, describe


class _Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Stored(_Row):
    id: str
    question: Question
    variants: Variants = []


class Asked(_Row):
    text: Question
    expect: str | None
    kind: str | None = None


class LabelledSet(_Row):
    store: list[Stored]
    ask: list[Asked]

    @model_validator(mode="after")
    def _expects_what_is_stored(self) -> Self:
        ids = {None, *(row.id for row in self.store)}
        for place, row in enumerate(self.ask):
            if row.expect not in ids:
                raise ValueError(f"ask.{place}.expect: nothing in store has the id {row.expect!r}")
        return self


def read_set(path: Path) -> LabelledSet:
    try:
        data = json.loads(path.read_bytes())
        check_storable(data)
        return LabelledSet.model_validate(data)
    except ValidationError as error:
        raise Invalid(f"{path}: {describe(error)}") from None
    except Invalid as error:
        raise Invalid(f"{path}: {error.message}") from None
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{path} is not valid JSON in UTF-8: {error}.") from None
