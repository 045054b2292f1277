"""The Prometheus metrics."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from acegit.serve.database import DatabaseError
from acegit.service.service import Service


def registry_of(service: Service) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_State(service))
    ProcessCollector(registry=registry)
    return registry


class TimeRequests:
    """Counts and times the requests, by route and status."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "acegit_request_seconds", "Requests.", ["route", "status"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        async def observe(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "")
                self._seconds.labels(route, message["status"]).observe(time.perf_counter() - start)
            await send(message)

        await self._app(scope, receive, observe)


class _State(Collector):
    """What is served, and how learning goes. All instances give the same figures on learning."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        served = GaugeMetricFamily(
            "acegit_served", "The commit that is served.", labels=["playbook", "commit"]
        )
        for playbook in self._service.playbooks.values():
            served.add_metric([playbook.name, playbook.offer.book.commit], 1)
        yield served
        upstream = self._service.upstream
        if upstream:
            name = "acegit_last_fetch_timestamp_seconds"
            yield GaugeMetricFamily(name, "When a fetch last worked.", upstream.fetched_at)
        try:
            learning = self._learning()
        except DatabaseError:
            learning = []
        yield GaugeMetricFamily("acegit_database_up", "1 if it answers.", bool(learning))
        yield from learning

    def _learning(self) -> list[Metric]:
        backlog = GaugeMetricFamily(
            "acegit_backlog", "Episodes that are not learned yet.", labels=["playbook", "state"]
        )
        done = CounterMetricFamily(
            "acegit_episodes", "Episodes that left the backlog.", labels=["playbook", "result"]
        )
        tokens = CounterMetricFamily("acegit_tokens", "Spent on learning.", labels=["playbook"])
        for name, playbook in self._service.playbooks.items():
            waiting, failing, _ = playbook.queue.backlog()
            backlog.add_metric([name, "waiting"], waiting)
            backlog.add_metric([name, "failing"], failing)
            totals = playbook.queue.totals()
            done.add_metric([name, "learned"], totals["learned"])
            done.add_metric([name, "skipped"], totals["skipped"])
            tokens.add_metric([name], totals["tokens"])
        unjoined = GaugeMetricFamily(
            "acegit_unjoined_feedback",
            "Episodes with feedback, but without a start or a trace.",
            self._service.episodes.count_unjoined(),
        )
        return [backlog, done, tokens, unjoined]
