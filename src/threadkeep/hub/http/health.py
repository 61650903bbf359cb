"""/healthz and /metrics. They need no token, and tell nothing of what the hub holds."""

import time

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
)
from prometheus_client.process_collector import ProcessCollector
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from threadkeep.base.errors import ThreadkeepError
from threadkeep.hub.hub import Hub
from threadkeep.hub.store.database import one
from threadkeep.web.failures import json_reply

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.5, 1, 2.5, 10)
_LAG = "SELECT extract(epoch FROM now() - queued)::float FROM outbox ORDER BY id LIMIT 1"


class Health:
    def __init__(self, hub: Hub) -> None:
        self._hub, self._registry = hub, CollectorRegistry()
        registry = self._registry
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "threadkeep_hub_requests", "Requests answered.", ("route", "status"), registry=registry
        )
        self._seconds = Histogram(
            "threadkeep_hub_request_seconds",
            "Time to answer.",
            ("route",),
            registry=registry,
            buckets=_BUCKETS,
        )
        self._up = Gauge("threadkeep_hub_up", "1 if that part works.", ("part",), registry=registry)
        self._lag = Gauge(
            "threadkeep_hub_index_lag_seconds", "Age of the oldest write not indexed yet.", registry=registry
        )
        self.routes = [Route("/healthz", self._healthz), Route("/metrics", self._metrics)]

    def measuring(self, app: ASGIApp, paths: set[str]) -> ASGIApp:
        """Wrap an app to measure it. Only known `paths` become labels, as a stranger can make up others."""

        async def measured(scope: Scope, receive: Receive, send: Send) -> None:
            began = time.perf_counter()

            async def counted(message: Message) -> None:
                if message["type"] == "http.response.start":
                    route = scope["path"] if scope["path"] in paths else "other"
                    self._requests.labels(route, message["status"]).inc()
                    self._seconds.labels(route).observe(time.perf_counter() - began)
                await send(message)

            await app(scope, receive, counted)

        return measured

    def _healthz(self, request: Request) -> Response:
        """Report health. Without its index a hub still takes pushes, so a load balancer should keep it."""
        parts = self._probe()
        status = "ok" if all(parts.values()) else "degraded" if parts["database"] else "down"
        return json_reply({"status": status, **parts}, 200 if parts["database"] else 503)

    def _metrics(self, request: Request) -> Response:
        self._probe()
        return Response(generate_latest(self._registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    def _probe(self) -> dict[str, bool]:
        parts = {"database": False, "index": False}
        try:
            with self._hub.database.as_operator() as db:
                generation = one(db, "SELECT generation FROM search_index")
                self._lag.set(one(db, _LAG) or 0)
            parts["database"] = True
            self._hub.engine.count(generation)
            parts["index"] = not self._hub.feeder.problem
        except ThreadkeepError:
            pass
        for part, is_up in parts.items():
            self._up.labels(part).set(is_up)
        return parts
