"""`/health` and `/metrics`. They hold nothing of any patient, so they need no login."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from prometheus_client import REGISTRY, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_LATEST

from node.config.root import Config
from node.ledger import overview
from node.ledger.database import Ledger
from node.ledger.states import DeliveryState, StudyState


@dataclass(frozen=True)
class _LedgerGauges:
    totals: Callable[[], overview.Totals]

    def collect(self) -> Iterator[Metric]:
        totals = self.totals()
        yield GaugeMetricFamily("mammocad_disk_free_bytes", "Free.", totals.free_bytes)
        yield GaugeMetricFamily("mammocad_requests", "Studies to reprocess.", totals.requests_left)
        studies = GaugeMetricFamily("mammocad_studies", "By state.", labels=["state"])
        for state in StudyState:
            studies.add_metric([state], totals.studies.get(state, 0))
        objects = GaugeMetricFamily(
            "mammocad_deliveries", "Objects, by state.", labels=["destination", "state"]
        )
        is_up = GaugeMetricFamily(
            "mammocad_destination_up", "0 while sending to it fails.", labels=["destination"]
        )
        for queue in totals.destinations:
            is_up.add_metric([queue.name], not queue.outage)
            for each in DeliveryState:
                objects.add_metric([queue.name, each], queue.objects.get(each, 0))
        yield from (studies, objects, is_up)


def monitoring(config: Config, ledger: Ledger, faults: Callable[[], list[str]]) -> APIRouter:
    """Return the routes. `faults` names what keeps the node itself from working."""

    def totals() -> overview.Totals:
        with ledger.reading() as session:
            return overview.totals(session, config)

    router, gauges = APIRouter(), CollectorRegistry()
    gauges.register(_LedgerGauges(totals))

    @router.get("/health")
    def health() -> JSONResponse:
        """Whether the node works, and what needs a person."""
        found = totals().health(faults())
        return JSONResponse(asdict(found), 503 if found.status == "failing" else 200)

    @router.get("/metrics")
    def metrics() -> Response:
        """For Prometheus."""
        content = generate_latest(REGISTRY) + generate_latest(gauges)
        return Response(content, media_type=CONTENT_TYPE_LATEST)

    return router
