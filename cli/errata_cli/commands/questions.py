"""`errata ask`, `correct` and `explain`."""

from typing import Any

import click

from errata.client import Reply
from errata_cli.session import SHORT_ID, Session, context_option, table, terms, with_session


@click.command()
@click.argument("question")
@click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
@click.option("--lookup", is_flag=True, help="Answer from memory only.")
@context_option
@with_session
def ask(session: Session, question: str, no_cache: bool, lookup: bool, context: dict[str, str] | None) -> None:
    """Ask a question."""
    reply = (session.api.lookup if lookup else session.api.ask)(question, cache=not no_cache, context=context)
    lines = [reply.answer or "Nothing in memory answers that.", "", f"[{_badge(reply)}]"]
    lines += [f"Related: {related.question or related.answer[:200]}" for related in reply.related]
    if reply.degraded:
        lines.append(f"Degraded: {', '.join(reply.degraded)}")
    session.show(reply.model_dump(mode="json"), "\n".join(lines))


@click.command()
@click.argument("question")
@click.argument("answer")
@click.option("--variant", "variants", multiple=True, help="Another wording of the question; repeatable.")
@click.option("--wrong", help="The wrong answer that was given.")
@click.option("--source", help="Where the right answer comes from.")
@click.option("--tag", "tags", multiple=True, help="A tag; repeatable.")
@terms
@with_session
def correct(
    session: Session,
    question: str,
    answer: str,
    variants: tuple[str, ...],
    wrong: str | None,
    source: str | None,
    tags: tuple[str, ...],
    **terms: Any,
) -> None:
    """Give the right ANSWER to a QUESTION."""
    corrected = session.api.correct(
        question, answer, variants=variants, wrong_answer=wrong, source=source, tags=tags, **terms
    )
    session.show(corrected.model_dump(), f"Correction {corrected.id[:SHORT_ID]} is {corrected.status}.")


@click.command()
@click.argument("question")
@click.option("--judge", is_flag=True, help="Let the judge, a model, decide an unsure match.")
@with_session
def explain(session: Session, question: str, judge: bool) -> None:
    """Say why a question would hit or miss."""
    reply = session.api.post("/api/explain", {"question": question, "judge": judge})
    columns = ("decision", "confidence", "cosine", "kind", "question", "reason")
    rows = [[str(candidate[name]) for name in columns] for candidate in reply["candidates"]]
    lines = [f"{reply['decision']}: {reply['reason']}"]
    if reply["degraded"]:
        lines.append(f"Degraded: {', '.join(reply['degraded'])}")
    session.show(reply, "\n".join([*lines, "", table(columns, rows)] if rows else lines))


def _badge(reply: Reply) -> str:
    parts = [{"correction": "verified", "cache": "cached", "model": "not verified", "none": "miss"}[reply.source]]
    if match := reply.match:
        parts.append(f"confidence {match.confidence:.2f}")
        parts += [f'matched "{match.question}"'] if match.question else []
    if reply.sources:
        parts.append(f"from {', '.join(reply.sources)}")
    return "; ".join(parts)
