"""Figures for Prometheus. They come from the store, so every process and every function gives the same."""

from collections.abc import Iterable, Iterator

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from errata import webhooks
from errata.ports import Ports, Space
from errata.stats import today, waiting_for_review
from errata.storage.counts import spaces_in_use
from errata.storage.outbox import backlog, current_state, webhooks_of
from errata_functions.http.call import Call
from errata_functions.http.routes import Response, Routes

routes = Routes()


@routes.get("/metrics", "viewer")
def metrics(call: Call) -> Response:
    """Figures in Prometheus's text format: of all your spaces, or with ?space= of one."""
    figures = _Figures(call.ports, call.listed_spaces or spaces_in_use(call.ports.counters))
    return Response(200, CONTENT_TYPE_PLAIN_0_0_4, generate_latest(figures).decode())


class _Figures:
    def __init__(self, ports: Ports, spaces: Iterable[str]) -> None:
        self._ports = ports
        self._spaces = [Space(name, ports) for name in spaces]

    def collect(self) -> Iterator[Metric]:
        yield from self._by_space()
        ready = current_state(self._ports, self._ports.embedder_id) == "ready"
        yield GaugeMetricFamily("errata_index_ready", "1 while the index is whole.", ready)
        yield GaugeMetricFamily("errata_index_backlog", "Jobs that wait in the queue.", backlog(self._ports.store))

    def _by_space(self) -> list[Metric]:
        questions = _daily("questions", "Questions, by what answered them", "source")
        degraded = _daily("degraded_answers", "Answers given while a part had failed")
        votes = _daily("votes", "Votes", "vote")
        corrected = _daily("new_corrections", "Answers that were corrected")
        live = GaugeMetricFamily("errata_live_corrections", "Corrections in service.", labels=["space"])
        review = GaugeMetricFamily("errata_review_waiting", "Items in the review queue, up to 500.", labels=["space"])
        unsent = GaugeMetricFamily(
            "errata_webhook_backlog", "Events that receivers have yet to take.", labels=["space"]
        )
        for space in self._spaces:
            name, (counts, corrections) = space.name, today(space)
            for source in ("correction", "cache", "model", "none"):
                questions.add_metric([name, source], getattr(counts, source))
            degraded.add_metric([name], counts.degraded)
            votes.add_metric([name, "up"], counts.up_votes)
            votes.add_metric([name, "down"], counts.down_votes)
            corrected.add_metric([name], counts.new_corrections)
            live.add_metric([name], corrections)
            review.add_metric([name], waiting_for_review(space, 500))
            unsent.add_metric(
                [name], sum(webhooks.waiting(space.store, each.id) for each in webhooks_of(space.store, name))
            )
        return [questions, degraded, votes, corrected, live, review, unsent]


def _daily(name: str, meaning: str, *labels: str) -> CounterMetricFamily:
    """Prometheus takes the fall to zero for a restart, so rate() and increase() are right across it."""
    return CounterMetricFamily(f"errata_{name}", f"{meaning}, since midnight UTC.", labels=["space", *labels])
