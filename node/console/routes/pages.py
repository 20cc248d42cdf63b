"""Each view as a page, and under /api as JSON."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from fastapi import APIRouter, Response

from node.console.rendering import render
from node.console.views.dashboard import dashboard
from node.console.views.devices import devices
from node.console.views.finding import finding_view
from node.console.views.listing import listing
from node.console.views.study import own_reading, standing, study_view
from node.console.visit import Visit

RESULT = "/studies/{number}/revisions/{revision}"
FINDING = RESULT + "/images/{image}/findings/{finding}"

router = APIRouter()


def _offer(path: str, view: Callable[..., object], template: str, api_path: str = "") -> None:
    @wraps(view)
    def page(**arguments: Any) -> Response:
        return render(arguments["visit"].request, template, view=view(**arguments))

    router.get(path, response_model=None, include_in_schema=False)(page)
    router.get(f"/api{api_path or path}")(view)


_offer("/", dashboard, "dashboard.html", "/overview")
_offer("/studies", listing, "studies.html")
_offer("/studies/{number}", study_view, "study.html")
_offer("/studies/{number}/standing", standing, "standing.html")
_offer(FINDING, finding_view, "finding.html")
_offer("/devices", devices, "devices.html")
router.get(f"/api{RESULT}/reading")(own_reading)


@router.get("/try", include_in_schema=False)
def try_it(visit: Visit) -> Response:
    """The page that takes files."""
    return render(visit.request, "try.html")
