"""The overview."""

from dataclasses import dataclass
from datetime import datetime, time

import numpy as np
from sqlalchemy import func, select

from node.console.views.listing import Row, rows_of
from node.console.visit import Visit
from node.ledger import overview
from node.ledger.tables import Run, Study

LATEST_RUNS, LATEST_STUDIES = 200, 8


@dataclass(frozen=True)
class Pace:
    """From the last image to the result, over the latest pushed studies; the wait included."""

    studies: int
    median_seconds: float
    slowest_twentieth_seconds: float


@dataclass(frozen=True)
class Dashboard:
    """How the node is doing."""

    health: overview.Health
    studies_today: int
    pace: Pace | None
    disk_bytes: int
    totals: overview.Totals
    notable: list[Row]


def dashboard(visit: Visit) -> Dashboard:
    """Health, today's work, destinations, disk and schedules."""
    config, site = visit.site.config, visit.site
    midnight = datetime.combine(datetime.now(config.zone), time(), config.zone).timestamp()
    visit.note_view(None, "the list of studies")
    with visit.ledger.reading() as session:
        totals = overview.totals(session, config)
        today = session.scalars(select(func.count()).where(Study.last_object_at >= midnight)).one()
        latest = select(Run.answer_seconds).order_by(Run.id.desc()).limit(LATEST_RUNS)
        seconds = [each for each in session.scalars(latest) if each is not None]
        notable = rows_of(session, overview.notable_studies(session, LATEST_STUDIES))
    pace = Pace(len(seconds), *np.percentile(seconds, (50, 95)).tolist()) if seconds else None
    health = totals.health(site.node.faults())
    return Dashboard(health, today, pace, site.spool.total_bytes, totals, notable)
