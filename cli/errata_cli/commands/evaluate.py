"""`errata eval`."""

import json
from pathlib import Path
from typing import Any

import click

from errata.settings import load_settings
from errata_cli.session import table

_SHARES = ("recall", "precision", "false_serves", "reach", "later_recall", "later_reach", "judge_calls")


@click.command("eval")
@click.argument("sets", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--threshold", type=float, help="Instead of ERRATA_MATCH_THRESHOLD.")
@click.option("--judge", is_flag=True, help="Measure with the judge too. It costs up to one model call a question.")
@click.option("--upstream", "upstream_url", metavar="URL", help="The judge's OpenAI-compatible base URL.")
@click.option("--model", metavar="NAME", help="The upstream's model.")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Ask only this many questions of each set.")
@click.option("--json", "as_json", is_flag=True, help="Print machine-readable output.")
def evaluate(
    sets: tuple[Path, ...], threshold: float | None, judge: bool, sample: int | None, as_json: bool, **model: Any
) -> None:
    """Measure the matcher on labelled SETS, beside the cosine rule. Your own data is not touched."""
    from errata_cli.evaluation import by_kind, measures, read_set, run_set  # the other commands start sooner without

    settings = load_settings(match_threshold=threshold, judge_enabled=False, **model)
    if judge and not (settings.upstream_url or settings.bedrock_model):
        raise click.UsageError("--judge needs a chat model: --upstream and --model, or ERRATA_BEDROCK_MODEL.")
    rules = {"judged": settings.model_copy(update={"judge_enabled": True})} if judge else {}
    rules[settings.matcher] = settings
    rules.setdefault("cosine", settings.model_copy(update={"matcher": "cosine", "match_threshold": None}))
    results = []
    for path, labelled in [(path, read_set(path).sample(sample)) for path in sets]:
        for rule, trials in run_set(labelled, rules).items():
            results.append({"set": path.stem, "matcher": rule, **measures(trials), "kinds": by_kind(trials)})
    as_json = as_json or click.get_current_context().meta.get("as_json", False)
    click.echo(json.dumps({"results": results}, indent=2) if as_json else _tables(results))


def _tables(results: list[dict[str, Any]]) -> str:
    def row(name: str, rule: str, figures: dict[str, Any]) -> list[str]:
        shares = ["-" if figures[share] is None else f"{figures[share]:.1%}" for share in _SHARES]
        times = ["-" if figures[time] is None else f"{figures[time]:.1f}" for time in ("p50_ms", "p95_ms")]
        return [name, rule, str(figures["questions"]), *shares, *times]

    columns = ("matcher", "questions", *_SHARES, "p50_ms", "p95_ms")
    text = table(("set", *columns), [row(result["set"], result["matcher"], result) for result in results])
    kinds = [row(f"{r['set']}: {kind}", r["matcher"], figures) for r in results for kind, figures in r["kinds"].items()]
    return f"{text}\n\n{table(('kind', *columns), sorted(kinds, key=lambda cells: cells[0]))}" if kinds else text
